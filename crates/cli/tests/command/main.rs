//! The binary, as people and scripts run it.
#![allow(clippy::unwrap_used)]
