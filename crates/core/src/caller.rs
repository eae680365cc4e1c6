//! Who is asking.

use serde::de::DeserializeOwned;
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
    pub(crate) keys: Map<String, Value>,
}

impl Caller {
    /// The values that its file gives to its flow's own keys, or `None` if they are not a `T`.
    ///
    /// They always are for the type that the flow named in [`Flow::keys`](crate::flow::Flow::keys).
    pub fn keys<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&self.keys).ok()
    }
}
