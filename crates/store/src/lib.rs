//! The inventory and run journal of a Workforce: on SQLite, on PostgreSQL or in memory.
//!
//! This crate is internal. Apps use the `workforce` crate.

mod condition;
#[cfg(all(feature = "postgres", feature = "sqlite"))]
mod copy;
mod database_url;
mod held;
mod location;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;

pub use crate::condition::Condition;
#[cfg(all(feature = "postgres", feature = "sqlite"))]
pub use crate::copy::copy;
pub use crate::database_url::DatabaseUrl;
pub use crate::location::Location;
pub use crate::memory::MemoryStore;
