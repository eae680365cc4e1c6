//! What the end-to-end tests share.
#![allow(clippy::unwrap_used, reason = "a test's helper fails by panicking")]

mod project;

pub use project::{Project, eventually, peers};
