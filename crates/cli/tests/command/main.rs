//! The binary, as people and scripts run it.
#![allow(clippy::unwrap_used)]

mod authoring;
mod cases;
mod chat;
mod check;
#[cfg(unix)]
mod coding;
#[cfg(unix)]
mod declared;
mod default_state;
mod doctor;
#[cfg(unix)]
mod durability;
mod importing;
mod insight;
#[cfg(target_os = "linux")]
mod limits;
mod manual;
mod meaning;
mod merges;
mod prices;
mod profiles;
mod record;
mod recordings;
mod runs;
#[cfg(target_os = "linux")]
mod sandbox;
mod shapes;
mod shared;
mod support;
mod thinking;
mod waits;
mod wire;
