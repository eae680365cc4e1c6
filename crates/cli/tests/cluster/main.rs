//! The real binary on stored states, and as several nodes. Those that need servers run under `.ci/test-cluster`.
#![allow(clippy::unwrap_used)]

#[cfg(feature = "temporal")]
mod chaos;
mod copy;
mod libpq;
mod nodes;
mod pinned;
mod postgres;
mod released;
mod settings;
#[cfg(feature = "temporal")]
mod temporal;
#[cfg(feature = "temporal")]
mod tls;
