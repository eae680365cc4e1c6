//! Tests of the models, through the public API.
#![allow(clippy::unwrap_used)]

mod names;
#[cfg(feature = "providers")]
mod prices;
mod scripted;
#[cfg(feature = "providers")]
mod wire;
