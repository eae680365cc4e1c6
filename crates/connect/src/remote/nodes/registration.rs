//! What a node says of itself, and what follows for its health.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_core::remote::Health;
use workforce_core::text::one_line;

use super::Sender;
use crate::remote::nodes::instance_digest;
use crate::remote::offer::{checked_id, items};
use crate::remote::{Function, NodeError};

const MAX_FUNCTIONS: usize = 500;
const MAX_NODE_BYTES: usize = 1024 * 1024;
const MAX_LABEL_CHARS: usize = 128;
const DEFAULT_TIMEOUT_SECONDS: f64 = 30.0;
const LONGEST_INTERVAL_SECONDS: f64 = 3600.0;

/// An AgentField node, as it registered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Its id.
    pub id: String,
    /// Its group.
    pub team_id: String,
    /// Where it is called.
    pub base_url: String,
    /// Its version.
    pub version: String,
    /// How it is deployed; `long_running` unless it said.
    pub deployment_type: String,
    /// Its reasoners, which are workers.
    pub reasoners: Vec<Function>,
    /// Its skills.
    pub skills: Vec<Function>,
}

impl Node {
    pub(super) fn read(body: &Value) -> Result<Self, String> {
        if !body.is_object() {
            return Err("a registration must be a JSON object".to_owned());
        }
        let id = checked_id(body["id"].as_str().unwrap_or_default()).map_err(|why| format!("`id` {why}"))?;
        if matches!(id, "org" | "hired") {
            return Err(format!("`id` cannot be `{id}`, which local workers use"));
        }
        let label = |key: &str, default: &str| {
            one_line(body[key].as_str().filter(|text| !text.is_empty()).unwrap_or(default), MAX_LABEL_CHARS)
        };
        let base_url = body["base_url"].as_str().ok_or("`base_url` must be the node's address")?;
        let node = Self {
            id: id.to_owned(),
            team_id: label("team_id", "default"),
            base_url: base_url.trim().to_owned(),
            version: label("version", ""),
            deployment_type: label("deployment_type", "long_running"),
            reasoners: functions(body, "reasoners")?,
            skills: functions(body, "skills")?,
        };
        if serde_json::to_vec(&node).is_ok_and(|bytes| bytes.len() <= MAX_NODE_BYTES) {
            Ok(node)
        } else {
            Err(format!("a node's description must be at most {MAX_NODE_BYTES} bytes"))
        }
    }
}

fn functions(body: &Value, key: &str) -> Result<Vec<Function>, String> {
    let list = &body[key];
    if !(list.is_array() || list.is_null()) || items(list).len() > MAX_FUNCTIONS {
        return Err(format!("`{key}` must be a list of at most {MAX_FUNCTIONS}"));
    }
    let mut seen = BTreeSet::new();
    let read = |(at, function)| match Function::read(function, &body["metadata"]["custom"]) {
        Ok(function) if seen.insert(function.id.clone()) => Ok(function),
        Ok(function) => Err(format!("{key}[{at}]: `{}` is given twice", function.id)),
        Err(why) => Err(format!("{key}[{at}]: {why}")),
    };
    items(list).iter().enumerate().map(read).collect()
}

/// A node as it is stored.
#[derive(Serialize, Deserialize)]
pub(super) struct Registration {
    /// New for each registration, so that a reader can tell that it has this one.
    pub revision: String,
    pub node: Arc<Node>,
    /// Whether the guard that admitted it allowed loopback.
    pub loopback: bool,
    /// The seconds between its heartbeats, or 0 if it did not say.
    pub interval: f64,
    /// Who registered it.
    #[serde(default)]
    pub owner: Sender,
    /// The digest of its `instance_id`, if it sent one.
    pub instance: Option<String>,
}

/// The interval in a registration's `body`: a number of seconds, or a text such as `5s`.
pub(super) fn heartbeat_interval(body: &Value) -> f64 {
    let interval = &body["communication_config"]["heartbeat_interval"];
    let spelt = || Some(interval.as_str()?.parse::<SignedDuration>().ok()?.as_secs_f64());
    interval.as_f64().or_else(spelt).unwrap_or_default().clamp(0.0, LONGEST_INTERVAL_SECONDS)
}

/// A node's last heartbeat.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Beat {
    pub at: Timestamp,
    pub lifecycle: String,
}

impl Beat {
    /// A beat that names no lifecycle keeps the `last` one, unless that was `offline`.
    pub(super) fn now(lifecycle: Option<&str>, last: &str) -> Result<Self, String> {
        let said = lifecycle.unwrap_or_default().trim().to_ascii_lowercase();
        let lifecycle = match said.as_str() {
            "" if matches!(last, "starting" | "degraded") => last,
            "" | "ready" | "active" | "healthy" => "ready",
            "starting" | "degraded" | "offline" => &said,
            _ => return Err("the status must be `starting`, `ready`, `degraded` or `offline`".to_owned()),
        };
        Ok(Self { at: Timestamp::now(), lifecycle: lifecycle.to_owned() })
    }

    pub(super) fn health(&self, now: Timestamp, timeout: Option<f64>, interval: f64) -> Health {
        let silence = now.duration_since(self.at).as_secs_f64();
        let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS.max(3.0 * interval));
        // A node that beats on time must not be degraded just before each beat.
        let late = (timeout / 3.0).max(if timeout >= 3.0 * interval { 1.5 * interval } else { 0.0 });
        if self.lifecycle == "offline" || silence > timeout {
            Health::Inactive
        } else if self.lifecycle == "degraded" || silence > late {
            Health::Degraded
        } else {
            Health::Active
        }
    }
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
