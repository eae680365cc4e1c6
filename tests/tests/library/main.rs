//! The library, through its public API.
//!
//! `.ci/test-cluster` runs the same tests on PostgreSQL and on Temporal. It leaves out those that open the file
//! (`on_sqlite`) or hundreds of states (`for_any_tree`), and on Temporal those that interrupt a run or need more calls
//! at once than a node makes (`in_process`).
#![allow(clippy::unwrap_used)]

mod approvals;
mod attachments;
mod background;
mod budgets;
mod callers;
mod cases;
mod conversations;
mod coordinators;
mod declarations;
#[cfg(unix)]
mod declared;
mod dialects;
mod discovery;
mod door;
#[cfg(unix)]
mod effects;
mod endings;
mod files;
mod flows;
mod hiring;
mod history;
mod hooks;
mod imported_guards;
mod inventory;
mod journal;
mod models;
mod offline;
mod passages;
mod placement;
mod plugins;
mod reach;
mod reload;
mod renames;
mod replies;
mod schemas;
#[cfg(unix)]
mod shell;
mod skills;
mod support;
mod triggers;
mod turns;
mod users;
mod versions;
mod waits;
mod web;
mod writes;
