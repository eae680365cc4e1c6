//! Opens a workforce and drives its runs.
//!
//! The layers, from the bottom: `world` keeps the files and the inventory live, `events` tells what runs do, `runs`
//! reads and writes the journal, `step` takes one step of a run, `scheduler` decides where and when, and `api` is what
//! an app holds.
//!
//! This crate is internal. Apps use the `workforce` crate.

mod api;
mod cases;
#[cfg(all(feature = "connect", feature = "embeddings"))]
pub mod doctor;
mod error;
mod events;
mod git;
pub mod insight;
mod locks;
#[cfg(feature = "connect")]
pub mod notices;
mod outcome;
pub mod runs;
pub mod scheduler;
mod secrets;
mod step;
pub mod telemetry;
pub mod triggers;
pub mod users;
pub mod world;

pub use api::builder::{Builder, IntoModelChoice};
pub use api::workforce::{Host, Prompt, Workforce};
pub use cases::{CaseReport, CaseResult, Cases};
pub use error::{Error, Result};
pub use events::{Event, EventKind};
pub use outcome::{Approval, Outcome, Question};
pub use scheduler::{Cluster, Run, Task};
pub use triggers::{Firing, FiringOutcome, TriggerStatus};
