//! The events of the inventory.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What happened to a worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum InventoryChange {
    /// Its file was seen for the first time, or again after it was retired.
    Registered,
    /// Its definition or its origin changed.
    Changed,
    /// Its file is gone.
    Retired,
    /// It was hired.
    Hired,
    /// It was fired, or its hirer was.
    Fired,
}

impl InventoryChange {
    /// The name that is stored and printed.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Registered => "registered",
            Self::Changed => "changed",
            Self::Retired => "retired",
            Self::Hired => "hired",
            Self::Fired => "fired",
        }
    }

    /// Whether the worker is gone afterwards.
    pub fn is_departure(self) -> bool {
        matches!(self, Self::Retired | Self::Fired)
    }
}

/// One line of the inventory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct InventoryEvent {
    /// Its place in the log, from 1.
    pub seq: u64,
    /// When it was appended.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// What happened.
    pub event: InventoryChange,
    /// To whom.
    pub worker: String,
    /// `tree`, `agents:<folder>` for an import, or `hired`.
    pub origin: String,
    /// The digest of the worker's definition.
    pub digest: String,
}

/// An event that is yet to be appended.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlannedEvent {
    /// What happens.
    pub event: InventoryChange,
    /// To whom.
    pub worker: String,
    /// Where the worker comes from.
    pub origin: String,
    /// The digest of its definition.
    pub digest: String,
    /// The definition behind the digest, unless the worker departs.
    #[serde(skip)]
    pub definition: Option<Value>,
}

impl PlannedEvent {
    /// The event, once it has a place in the log.
    pub fn appended(&self, seq: u64, at: Timestamp) -> InventoryEvent {
        let Self { event, worker, origin, digest, .. } = self;
        InventoryEvent {
            seq,
            at,
            event: *event,
            worker: worker.clone(),
            origin: origin.clone(),
            digest: digest.clone(),
        }
    }
}
