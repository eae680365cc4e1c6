//! Workers that other programs run: those that `workforce.toml` names, and AgentField nodes that register themselves.

mod a2a;
mod addresses;
mod agentium;
mod configured;
mod function;
mod http;
mod nodes;
mod offer;
mod plane;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::a2a::a2a_performer;
pub use self::configured::Remotes;
pub use self::function::Function;
pub use self::nodes::{Node, NodeError, NodeState, Nodes, Sender};

/// Each change under these locks is whole, so a panic elsewhere leaves nothing half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
