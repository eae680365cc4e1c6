//! The HTTP routes and the MCP server of a Workforce. Each protocol is a view of the one catalog and the one run API.
//!
//! This crate is internal. Apps use the `workforce` crate.

mod a2a;
mod access;
pub mod agentfield;
mod agentium;
mod ard;
mod connections;
mod console;
mod health;
mod hooks;
mod jwt;
mod listen;
mod mcp;
mod memo;
mod metrics;
mod openai;
mod problem;
mod published;
mod role;
mod runner;
mod server;
mod sessions;
mod shared;
mod streams;
mod token;
mod v1;

pub use crate::role::SignedIn;
pub use mcp::serve_mcp_on_stdio;
pub use server::Server;
pub use token::operator_token;
