//! What is stored of each trigger, among the operator's items. Each kind has its own writers, so none undoes another's.

use std::collections::HashMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use workforce_core::store::Store;

use crate::Result;

const FIRINGS_KEPT: usize = 50;

/// One time that a trigger was due.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Firing {
    /// When.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// What came of it.
    pub outcome: FiringOutcome,
    /// The run that it started, or the unfinished one for which it was skipped.
    pub run: Option<String>,
    /// How many were missed in a row, from this one on. The count stops at 100,000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    /// Why no run could be started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// What came of a firing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FiringOutcome {
    /// It started a run.
    Started,
    /// The run of an earlier one was unfinished.
    Skipped,
    /// No process was up, and a later one ran in its place.
    Missed,
    /// No run could be started.
    Failed,
}

impl Firing {
    pub(super) fn new(at: Timestamp, outcome: FiringOutcome) -> Self {
        Self { at, outcome, run: None, count: None, error: None }
    }

    pub(super) fn started(at: Timestamp, run: &str) -> Self {
        Self { run: Some(run.to_owned()), ..Self::new(at, FiringOutcome::Started) }
    }
}

pub(super) trait Item: Default + Serialize + DeserializeOwned {
    const KIND: &str;
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    /// The latest first.
    pub(super) firings: Vec<Firing>,
}

impl History {
    /// Several nodes may add the same firing.
    pub(super) fn add(&mut self, firing: Firing) {
        let is_same_run = |known: &Firing| known.outcome == FiringOutcome::Started && known.run == firing.run;
        if firing.outcome == FiringOutcome::Started && self.firings.iter().any(is_same_run) {
            return;
        }
        if firing.outcome == FiringOutcome::Started || self.firings.iter().all(|known| known.at != firing.at) {
            self.firings.insert(0, firing);
            self.firings.truncate(FIRINGS_KEPT);
        }
    }
}

impl Item for History {
    const KIND: &str = "trigger-history";
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Pause {
    pub(super) is_paused: bool,
    /// When that last changed.
    pub(super) since: Option<Timestamp>,
}

impl Item for Pause {
    const KIND: &str = "trigger-pause";
}

/// How far a schedule has been seen to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Cursor {
    /// The expression and the zone. Once they are edited, nothing earlier counts as missed.
    pub(super) schedule: String,
    pub(super) until: Timestamp,
}

impl Item for Cursor {
    const KIND: &str = "trigger-cursor";
}

pub(super) async fn all<T: Item>(store: &dyn Store) -> Result<HashMap<String, T>> {
    let items = store.user_items("", T::KIND, None).await?;
    Ok(items.into_iter().filter_map(|(id, item)| Some((id, serde_json::from_value(item).ok()?))).collect())
}

pub(super) async fn read<T: Item>(store: &dyn Store, id: &str) -> Result<T> {
    let item = store.user_items("", T::KIND, Some(id)).await?.pop();
    Ok(item.and_then(|(_, item)| serde_json::from_value(item).ok()).unwrap_or_default())
}

pub(super) async fn write<T: Item>(store: &dyn Store, id: &str, item: &T) -> Result<()> {
    Ok(store.put_user_item("", T::KIND, id, Some(json!(item))).await?)
}
