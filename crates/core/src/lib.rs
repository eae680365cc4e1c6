//! Reach, capabilities, discovery, prompts and the turn of a Workforce. Nothing here does I/O.
//!
//! The layers, from the bottom: [`tool`] and [`model`], [`discovery`], [`flow`], [`catalog`], [`inventory`], [`reach`],
//! [`run`] and [`store`].
//!
//! This crate is internal. Apps use the `workforce` crate.

mod attachment;
pub mod budget;
pub mod caller;
pub mod catalog;
pub mod discovery;
pub mod environment;
pub mod error;
pub mod extensions;
pub mod failure;
pub mod flow;
pub mod hook;
pub mod inventory;
pub mod memory;
pub mod model;
pub mod reach;
pub mod redact;
pub mod remote;
pub mod reply;
pub mod run;
pub mod schema;
pub mod store;
pub mod text;
pub mod tool;
pub mod unwind;
pub mod wording;
