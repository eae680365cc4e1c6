//! Reads a tree of Markdown declarations into a roster and diagnostics.

mod config;
mod diagnostic;
mod model;
mod trust;

pub use config::{Config, Format, Price, Provider, ToolSettings};
pub use diagnostic::{Code, Diagnostic, Place, Places, Severity, nearest, render};
pub use model::{
    CatalogContext, Limits, Patterns, Resource, Roster, Routing, Scope, Skill, SkillSettings, Team, Worker, WorkerId,
    digest, pattern_matches,
};
pub use trust::Trust;
