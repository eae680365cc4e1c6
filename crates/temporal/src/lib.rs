//! Drives the runs of a Workforce as Temporal workflows.
//!
//! This crate is internal. Apps use the `workforce` crate, with its `temporal` feature.

mod activities;
mod client;
mod settings;
mod worker;
mod workflow;

pub use settings::Temporal;
pub use workflow::Run as RunWorkflow;
