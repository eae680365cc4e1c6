//! What a load produces: plain, immutable values.

mod definition;
mod digest;
mod guards;
mod patterns;
mod plugin;
mod scope;
mod settings;
mod skill;
mod team;
mod trigger;
mod worker;

pub use digest::{digest, digest_of_bytes};
pub use guards::Guards;
pub use patterns::{Patterns, pattern_matches};
pub use settings::{Effort, ModelSettings};
pub use skill::Skill;
pub use team::{Resource, Team};
pub use trigger::{Schedule, Trigger};
pub use worker::{ApprovalRule, CatalogContext, Limits, SkillSettings, Worker, WorkerId};

pub use self::plugin::{PLUGIN_ROOT, Plugin};
pub use crate::model::scope::Scope;
