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
use workforce_core::store::{Scan, Scanned, Spending, Store};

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
    /// The day that the run started, in UTC.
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

#[derive(Default)]
struct Table {
    rows: BTreeMap<String, UsageRow>,
    is_daily: bool,
}

fn day_of(time: Timestamp) -> Date {
    time.to_zoned_datetime(TimeZone::UTC).date()
}

impl Table {
    fn add(&mut self, key: String, started_at: Timestamp, runs: usize, spent: Spent) {
        let row = self.rows.entry(key).or_default();
        row.runs += runs;
        row.spent += spent;
        if self.is_daily {
            *row.days.entry(day_of(started_at)).or_default() += spent;
        }
    }

    /// Only its steps say which models a run has called.
    async fn add_by_model(&mut self, store: &dyn Store, time: Timestamp) -> Result<()> {
        let mut runs_of: BTreeMap<String, HashSet<RunId>> = BTreeMap::new();
        let mut add = |Scanned { run, started_at, step, .. }| {
            if let Some(call) = step.model_call() {
                let is_new = runs_of.entry(call.model.clone()).or_default().insert(run);
                self.add(call.model.clone(), started_at, is_new.into(), Spent { usage: step.usage(), failures: 0 });
            } else if step.status() == Status::Failed
                && let Some((model, _)) = runs_of.iter().find(|(_, runs)| runs.contains(&run))
            {
                self.add(model.clone(), started_at, 0, Spent { failures: 1, ..Spent::default() });
            }
        };
        Ok(store.scan(Scan::ModelCalls, time, &mut add).await?)
    }
}

/// What the runs that started since `time` have used, in order of key. With `daily`, each row has its days.
pub async fn usage(store: &dyn Store, by: By, time: Timestamp, daily: bool) -> Result<Vec<UsageRow>> {
    let mut table = Table { is_daily: daily, ..Table::default() };
    if matches!(by, By::Model) {
        table.add_by_model(store, time).await?;
    } else {
        for Spending { worker, user, started_at, runs, failures, usage } in store.spending(time).await? {
            let key = match by {
                By::User => user,
                By::Day => day_of(started_at).to_string(),
                By::Worker | By::Model => worker,
            };
            table.add(key, started_at, runs, Spent { usage, failures });
        }
    }
    Ok(table.rows.into_iter().map(|(key, row)| UsageRow { key, ..row }).collect())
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
