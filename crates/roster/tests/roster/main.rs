//! The roster's behaviour, through its public API, on trees in temporary folders.
#![allow(clippy::unwrap_used, reason = "a failed step of a fixture fails its test")]

mod authoring;
mod cases;
mod config;
mod corpus;
mod diagnostics;
mod fix;
mod imports;
mod limits;
#[cfg(unix)]
mod links;
mod outside;
mod project;
mod properties;
mod reference;
mod reload;
mod resources;
mod settings;
mod templates;
mod tree;
mod trust;
mod watcher;
