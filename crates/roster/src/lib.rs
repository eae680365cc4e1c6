//! Reads a tree of Markdown declarations into a roster and diagnostics.

mod config;
mod declare;
mod diagnostic;
mod fix;
mod keys;
pub mod limits;
mod load;
mod model;
mod reader;
mod scan;
mod syntax;
mod trust;

pub use config::{Config, Format, Price, Provider, ToolSettings};
pub use diagnostic::{Code, Diagnostic, Place, Places, Severity, nearest, render};
pub use fix::{apply_fixes, is_fixable};
pub use load::{LoadError, LoadOptions, Loaded, Loader};
pub use model::{
    CatalogContext, Limits, Patterns, Resource, Roster, Routing, Scope, Skill, SkillSettings, Team, Worker, WorkerId,
    digest, pattern_matches,
};
pub use trust::Trust;
