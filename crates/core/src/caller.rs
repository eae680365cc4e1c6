//! Who is asking.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The worker on whose behalf a model, tool or source is called.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Caller {
    /// Its id. Empty for the operator, and for a door that stands alone.
    pub worker: String,
    /// Its description.
    pub description: String,
    /// Its tags.
    pub tags: Vec<String>,
    /// Requests that it should get.
    pub examples: Vec<String>,
    /// The workers that delegated to it, from the top down.
    pub chain: Vec<String>,
    /// The user that the run is for. A run with none is the operator's.
    pub user: Option<String>,
    /// What the app attached to the run, or null. No model sees or sets this, or `user`.
    pub context: Value,
    pub(crate) keys: Map<String, Value>,
}

/// Whom a run is for. Its delegates inherit this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Principal {
    /// The user, or none for the operator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// What the app attached, or null.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub context: Value,
}

impl Principal {
    /// Whether it is the operator, with nothing attached.
    pub fn is_empty(&self) -> bool {
        self.user.is_none() && self.context.is_null()
    }

    /// The name that a store keeps its things under, which is empty for the operator.
    pub fn owner(&self) -> &str {
        self.user.as_deref().unwrap_or_default()
    }
}

impl Caller {
    /// The values that its file gives to its flow's own keys, or `None` if they are not a `T`.
    ///
    /// They always are for the type that the flow named in [`Flow::keys`](crate::flow::Flow::keys).
    pub fn keys<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&self.keys).ok()
    }
}
