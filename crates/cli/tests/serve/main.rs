//! The server, at the HTTP wire: in this process for scripted models, and as the real binary for the rest.
#![allow(clippy::unwrap_used)]

mod a2a;
mod agentfield;
mod agentium;
mod ard;
mod attachments;
mod callers;
mod console;
mod decisions;
mod deploys;
mod endings;
mod guards;
mod mcp;
mod meaning;
mod outside;
mod own_api;
mod peers;
mod process;
mod sign_in;
mod support;
mod telemetry;
mod triggers;
mod users;
mod waits;
