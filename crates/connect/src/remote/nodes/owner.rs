//! Whose a node is, and so who may speak for it.
//!
//! Callers share one token, and a node's id is listed to all of them. So a caller's node keeps the address that it
//! first gave, and it is known by its `instance_id`, which AgentField's SDK draws at random in each process.

use serde::{Deserialize, Serialize};
use serde_json::json;
use workforce_core::Health;
use workforce_roster::digest;

use super::NodeError;
use super::registration::Registration;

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

impl Registration {
    fn refuse(&self, why: &str) -> Result<(), NodeError> {
        Err(NodeError::Taken(format!("the node `{}` {why}", self.node.id)))
    }

    /// Refuses `new` in place of this node, whose health is `health`, unless it comes from the same owner.
    pub(super) fn check_replacement(&self, new: &Self, health: Health) -> Result<(), NodeError> {
        let is_same_instance = match &self.instance {
            Some(_) => self.instance == new.instance,
            None => self.node == new.node,
        };
        if new.owner == Sender::Operator {
            Ok(())
        } else if self.owner == Sender::Operator {
            self.refuse("is the operator's; choose another id")
        } else if self.node.base_url != new.node.base_url {
            let id = &self.node.id;
            self.refuse(&format!(
                "is at another address; the operator can free its id with `DELETE /api/v1/nodes/{id}`"
            ))
        } else if health != Health::Inactive && !is_same_instance {
            self.refuse("is alive; send its `instance_id`, or try again once it is inactive")
        } else {
            Ok(())
        }
    }

    /// Refuses a heartbeat that is not the node's own. The SDK's bare one, with no `lifecycle`, names no instance.
    pub(super) fn check_heartbeat(
        &self,
        sender: Sender,
        lifecycle: Option<&str>,
        instance: Option<&str>,
    ) -> Result<(), NodeError> {
        let is_own = self.instance.is_none() || lifecycle.is_none() || self.instance == instance_digest(instance);
        if !sender.covers(self.owner) {
            self.refuse("is the operator's; send the operator's token")
        } else if sender == Sender::Caller && !is_own {
            self.refuse("takes a status only with the `instance_id` that it registered with")
        } else {
            Ok(())
        }
    }
}
