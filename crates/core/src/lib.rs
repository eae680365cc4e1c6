//! Reach, capabilities, discovery, prompts and the turn of a Workforce. Nothing here does I/O.
//!
//! This crate is internal. Apps use the `workforce` crate.

mod beyond;
mod budget;
mod caller;
mod catalog;
mod door;
mod flow;
mod grants;
mod guard;
mod inventory;
mod journal;
mod model;
mod reach;
pub mod reply;
pub mod routing;
mod schema;
mod store;
pub mod text;
mod tool;
mod turn;
pub mod wording;
mod world;

pub use beyond::*;
pub use budget::*;
pub use caller::Caller;
pub use catalog::*;
pub use door::*;
pub use flow::*;
pub use grants::*;
pub use guard::guarded;
pub use inventory::*;
pub use journal::*;
pub use model::*;
pub use reach::*;
pub use schema::{Schema, schema_of};
pub use store::*;
pub use tool::*;
pub use turn::*;
pub use world::World;
