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

pub use self::a2a::a2a_client;
pub use self::configured::Remotes;
pub use self::function::Function;
pub use self::nodes::{Node, NodeError, NodeState, Nodes, Sender};
