//! Whose a node is, and so who may speak for it.
//!
//! Callers share one token, and a node's id is listed to all of them. So a caller's node keeps the address that it
//! first gave, and it is known by its `instance_id`, which AgentField's SDK draws at random in each process.

use serde::{Deserialize, Serialize};
use serde_json::json;
use workforce_roster::digest;

/// Whose token a request about a node came with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sender {
    /// The operator's, which may speak for any node.
    Operator,
    /// The outside callers'.
    #[default]
    Caller,
}

impl Sender {
    /// Whether it may act on what `owner` registered.
    pub(super) fn covers(self, owner: Self) -> bool {
        self == Self::Operator || owner == Self::Caller
    }
}

/// An `instance_id` as it is stored.
pub(super) fn instance_digest(instance: Option<&str>) -> Option<String> {
    instance.filter(|id| !id.is_empty()).map(|id| digest(&json!(id)))
}
