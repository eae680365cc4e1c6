//! What the runs in a store have used.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::AddAssign;

use foldhash::HashSet;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workforce_core::model::Usage;
use workforce_core::run::{RunId, Status};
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
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct UsageRow {
    /// Which one.
    pub key: String,
    /// Its runs, those of delegates included.
    pub runs: usize,
    /// What they used.
    #[serde(flatten)]
    pub spent: Spent,
    /// The same for each day in UTC, where that was asked for.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, Spent>")]
    pub days: BTreeMap<Date, Spent>,
}

/// The model calls of some runs themselves, so that each is counted once, and their failures.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Spent {
    /// The calls.
    #[serde(flatten)]
    pub usage: Usage,
    /// How many of the runs failed.
    pub failures: usize,
}

impl AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        self.usage += other.usage;
        self.failures += other.failures;
    }
}

/// The usage since `time`, in order of key. With `daily`, each row has its days.
pub async fn usage(store: &dyn Store, by: By, time: Timestamp, daily: bool) -> Result<Vec<UsageRow>> {
    let mut totals: BTreeMap<String, (HashSet<RunId>, UsageRow)> = BTreeMap::new();
    let mut add = |Scanned { run, worker, user, at, step }| {
        let day = at.to_zoned_datetime(TimeZone::UTC).date();
        let has_failed = step.status() == Status::Failed;
        let key = match (by, step.model_call()) {
            (By::Worker, _) => Some(worker),
            (By::Model, Some(call)) => Some(call.model.clone()),
            // A failure counts for a model that its run had called.
            (By::Model, None) => {
                totals.iter().find(|(_, (runs, _))| has_failed && runs.contains(&run)).map(|(key, _)| key.clone())
            }
            (By::User, _) => Some(user),
            (By::Day, _) => Some(day.to_string()),
        };
        let Some(key) = key else { return };
        let (runs, row) = totals.entry(key).or_default();
        let spent = Spent { usage: step.usage(), failures: has_failed.into() };
        runs.insert(run);
        row.spent += spent;
        if daily {
            *row.days.entry(day).or_default() += spent;
        }
    };
    store.scan(Scan::ModelCalls, time, &mut add).await?;
    Ok(totals.into_iter().map(|(key, (runs, row))| UsageRow { key, runs: runs.len(), ..row }).collect())
}

/// The `most` rows with the most tokens, the largest first, and then one with the key `*` for all the others.
pub fn largest(mut rows: Vec<UsageRow>, most: usize) -> Vec<UsageRow> {
    rows.sort_by_key(|row| Reverse(row.spent.usage.tokens()));
    let others = rows.split_off(most.min(rows.len())).into_iter().reduce(|mut sum, row| {
        sum.runs += row.runs;
        sum.spent += row.spent;
        row.days.into_iter().for_each(|(day, spent)| *sum.days.entry(day).or_default() += spent);
        sum
    });
    rows.extend(others.map(|others| UsageRow { key: "*".to_owned(), ..others }));
    rows
}
