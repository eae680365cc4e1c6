//! Clients of MCP servers, remote workers and ARD registries, and service discovery.
//!
//! This crate is internal. Apps use the `workforce` crate.

pub mod ard;

pub mod mcp;
pub mod mcp_servers;

pub mod net;

pub mod remote;

pub mod services;
