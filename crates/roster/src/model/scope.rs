//! Whose a skill or a resource is.

use std::sync::Arc;

use crate::WorkerId;

/// Whom a skill or a resource is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// Everyone.
    Org,
    /// The workers of one team.
    Team(Arc<str>),
    /// One worker.
    Worker(WorkerId),
}
