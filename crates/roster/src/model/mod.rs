//! What a load produces: plain, immutable values.

mod guards;
mod patterns;
mod scope;
mod settings;
mod skill;
mod team;
mod worker;

pub use guards::Guards;
pub use patterns::{Patterns, pattern_matches};
pub use settings::{Effort, ModelSettings};
pub use skill::Skill;
pub use team::{Resource, Team};
pub use worker::{CatalogContext, Limits, SkillSettings, Worker, WorkerId, digest};

pub use crate::model::scope::Scope;
