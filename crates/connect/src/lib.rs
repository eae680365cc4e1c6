//! Tools over HTTP, clients of MCP servers, remote workers and ARD registries, and service discovery.
//!
//! This crate is internal. Apps use the `workforce` crate.

pub mod ard;

mod foreign;
pub mod http_tools;
pub mod mcp;
pub mod mcp_servers;

pub mod net;
mod openapi;

pub mod remote;

pub mod services;
pub mod webhooks;
