//! The stores, through the `Store` trait.
#![allow(clippy::unwrap_used)]

mod conformance;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;
