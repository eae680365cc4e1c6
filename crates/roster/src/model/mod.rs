//! What a load produces: plain, immutable values.

mod guards;
mod patterns;
mod roster;
mod settings;
mod skill;
mod worker;

pub use guards::Guards;
pub use patterns::{Patterns, pattern_matches};
pub use roster::{Resource, Roster, Scope, Team};
pub use settings::{Effort, ModelSettings};
pub use skill::Skill;
pub use worker::{CatalogContext, Limits, Routing, SkillSettings, Worker, WorkerId, digest};
