//! What the end-to-end tests share.
#![allow(clippy::unwrap_used, reason = "a test's helper fails by panicking")]

mod binary;
mod project;
mod provider;
mod servers;
mod site;

pub use binary::{Binary, Ran};
pub use project::{Project, eventually, peers, png};
pub use provider::{Answer, Provider};
pub use servers::{Servers, unique_name};
pub use site::{
    Answered, CALLER_TOKEN_VARIABLE, OPERATOR_TOKEN, Process, Site, caller_token, each, events_in, read_until, send,
};

#[cfg(doctest)]
#[doc = include_str!("../../docs/reference/library.md")]
mod library_page {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/guides/rust-app.md")]
mod rust_guide {}
