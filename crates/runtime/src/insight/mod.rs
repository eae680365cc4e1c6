//! What a team can tell of itself with no model call: what an edit changes, what it lacks, and what it costs.

mod diff;
mod gaps;
mod powers;
mod usage;
mod uses;

pub use self::diff::{Baseline, Change, Diff, Rerouted, WorkerDiff};
pub use self::gaps::{Gaps, gaps};
pub use self::powers::{Kind, Power};
pub use self::usage::{By, Spent, UsageRow, largest, usage};
pub use self::uses::{Uses, uses};
