//! What the runs in a store have used.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workforce_core::model::Usage;
use workforce_core::run::RunId;
use workforce_core::store::{Scan, Scanned, Store};

use crate::Result;

/// What to add usage up by.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum By {
    /// The worker that made the call, under the id that it had then.
    #[default]
    Worker,
    /// The model that answered.
    Model,
    /// The user, which is empty for the operator.
    User,
    /// The day, in UTC.
    Day,
}

/// What one worker, model, user or day has used.
#[derive(Debug, Serialize, JsonSchema)]
pub struct UsageRow {
    /// Which one.
    pub key: String,
    /// Its runs, those of delegates included.
    pub runs: usize,
    /// The model calls of those runs themselves, so that each is counted once.
    #[serde(flatten)]
    pub usage: Usage,
}

/// The usage since `time`, in order of key.
pub async fn usage(store: &dyn Store, by: By, time: Timestamp) -> Result<Vec<UsageRow>> {
    let mut totals: BTreeMap<String, (HashSet<RunId>, Usage)> = BTreeMap::new();
    let mut add = |Scanned { run, worker, user, at, step }| {
        let key = match (by, step.model_call()) {
            (By::Worker, _) => worker,
            (By::Model, Some(call)) => call.model.clone(),
            (By::Model, None) => return,
            (By::User, _) => user,
            (By::Day, _) => at.to_zoned_datetime(TimeZone::UTC).date().to_string(),
        };
        let (runs, usage) = totals.entry(key).or_default();
        runs.insert(run);
        *usage += step.usage();
    };
    store.scan(Scan::ModelCalls, time, &mut add).await?;
    Ok(totals.into_iter().map(|(key, (runs, usage))| UsageRow { key, runs: runs.len(), usage }).collect())
}
