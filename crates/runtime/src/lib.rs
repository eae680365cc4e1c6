//! The builder and the in-process driver of a Workforce.
//!
//! This crate is internal. Apps use the `workforce` crate.

mod api;
mod app;
mod cluster;
mod default_state;
#[cfg(all(feature = "connect", feature = "embeddings"))]
pub mod doctor;
mod driver;
mod engine;
mod error;
pub mod inside;
mod models;
mod outside;
mod search;
mod secrets;
mod telemetry;
mod tools;

pub use api::builder::{Builder, IntoModelChoice};
pub use api::event::{Event, EventKind};
pub use api::outcome::{Approval, Outcome};
pub use api::run::{Run, Task};
pub use api::workforce::{Prompt, Workforce};
pub use cluster::Cluster;
pub use error::{Error, Result};
