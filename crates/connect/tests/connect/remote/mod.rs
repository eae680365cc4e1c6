//! Remote workers and nodes.

mod a2a;
mod catalogs;
mod failover;
mod mock;
mod nodes;
mod peer;
