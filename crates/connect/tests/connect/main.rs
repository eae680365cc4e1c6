//! The clients, against servers on loopback.
#![allow(clippy::unwrap_used)]

mod ard;

mod mcp;

mod net;

mod remote;

mod services;
