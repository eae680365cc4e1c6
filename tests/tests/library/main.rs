//! The library, through its public API.
#![allow(clippy::unwrap_used)]

mod approvals;
mod budgets;
mod conversations;
mod coordinators;
mod discovery;
mod door;
mod files;
mod flows;
mod hiring;
mod inventory;
mod journal;
mod models;
mod offline;
mod reach;
mod reload;
mod schemas;
#[cfg(unix)]
mod shell;
mod skills;
mod support;
mod turns;
