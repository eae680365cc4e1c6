//! The events of the inventory.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What an event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum InventoryKind {
    /// A declared worker, or a hire.
    Worker,
    /// A skill.
    Skill,
    /// A resource.
    Resource,
    /// Grants, approvals, limits and models.
    Settings,
}

impl InventoryKind {
    /// The name that is stored and printed.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Worker => "worker",
            Self::Skill => "skill",
            Self::Resource => "resource",
            Self::Settings => "settings",
        }
    }
}

/// What happened to a worker, a skill, a resource or the settings.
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
    /// A worker took over the life of another id.
    Renamed,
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
            Self::Renamed => "renamed",
            Self::Hired => "hired",
            Self::Fired => "fired",
        }
    }

    /// Whether it is gone afterwards.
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
    /// To what kind of thing.
    pub kind: InventoryKind,
    /// To which one.
    pub id: String,
    /// The same as `id` for a worker, and otherwise empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub worker: String,
    /// The id that a renamed worker had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// For a worker: `tree`, `agents:<folder>` or `hired`. Otherwise whose it is: `org`, `team:<id>` or `worker:<id>`.
    pub origin: String,
    /// The digest of its definition or its text.
    pub digest: String,
    /// `WORKFORCE_ACTOR`, or else the account of the process that appended it. Events of release 0.1 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// Git's `HEAD`, if the tree was in a repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Whether the tree differed from that commit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dirty: bool,
}

/// Who appends some events, and from which version of the tree. [`InventoryEvent`] says what the fields mean.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "they are an event's fields")]
pub struct Author {
    pub actor: Option<String>,
    pub commit: Option<String>,
    pub dirty: bool,
}

/// An event that is yet to be appended.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlannedEvent {
    /// What happens.
    pub event: InventoryChange,
    /// To what kind of thing.
    pub kind: InventoryKind,
    /// To which one.
    pub id: String,
    /// The id that a renamed worker had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Where it comes from.
    pub origin: String,
    /// The digest of its definition or its text.
    pub digest: String,
    /// Whether it is a skill or a resource that no model may see.
    #[serde(skip)]
    pub is_hidden: bool,
    /// What is kept under the digest, unless it departs.
    #[serde(skip)]
    pub definition: Option<Value>,
}

impl PlannedEvent {
    /// An event with no definition.
    pub fn new(event: InventoryChange, kind: InventoryKind, id: &str, origin: &str, digest: &str) -> Self {
        Self {
            event,
            kind,
            id: id.to_owned(),
            from: None,
            origin: origin.to_owned(),
            digest: digest.to_owned(),
            is_hidden: false,
            definition: None,
        }
    }

    /// The event, once it has a place in the log.
    pub fn appended(&self, seq: u64, at: Timestamp, author: &Author) -> InventoryEvent {
        InventoryEvent {
            seq,
            at,
            event: self.event,
            kind: self.kind,
            id: self.id.clone(),
            worker: if self.kind == InventoryKind::Worker { self.id.clone() } else { String::new() },
            from: self.from.clone(),
            origin: self.origin.clone(),
            digest: self.digest.clone(),
            actor: author.actor.clone(),
            commit: author.commit.clone(),
            dirty: author.dirty,
        }
    }
}

/// Something that stood in the inventory at some moment, as its last event until then left it.
#[derive(Clone, Debug, PartialEq)]
pub struct Standing {
    /// Its id.
    pub id: String,
    /// The `seq` of that event.
    pub seq: u64,
    /// Where it comes from.
    pub origin: String,
    /// The digest of its definition or its text.
    pub digest: String,
    /// Whether it is a skill or a resource that no model may see.
    pub is_hidden: bool,
    /// What is kept under the digest, if that was asked for.
    pub definition: Option<Value>,
}
