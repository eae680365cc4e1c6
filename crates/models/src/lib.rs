//! Model providers, the offline model and the scripted model of a Workforce.
//!
//! This crate is internal. Apps use the `workforce` crate.

mod offline;
mod providers;
mod scripted;

pub use offline::{OFFLINE, Offline};
pub use providers::{BUILT_IN_PROVIDERS, Providers};
pub use scripted::Scripted;
