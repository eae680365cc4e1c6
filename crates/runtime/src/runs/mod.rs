//! The runs in a store: reading them, deciding on their calls, cancelling and pruning them. None of it needs the files.

mod active;
mod cancel;
mod conversation;
mod decision;
mod follow;
mod sent;
mod waits;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use workforce_core::model::Usage;
use workforce_core::run::{Record, RunId, RunRecord, Status, Step, now};
use workforce_core::store::{Erased, RunFilter, Started, Store, StoreResult};
use workforce_core::text::one_line;

use self::active::Active;
pub use self::decision::{Decision, Verdict};
pub use self::follow::{Follower, Until};
use crate::events::{Event, Feed, Notification, Transient, event_of};
use crate::users::check_id;
use crate::{Error, Outcome, Result};

/// How often a step that could not be stored is tried again.
pub(crate) const STORE_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// The runs in a store.
pub struct Runs {
    /// The store.
    pub store: Arc<dyn Store>,
    pub(crate) feed: Arc<Feed>,
    pub(crate) active: Active,
    /// When the last write failed, unless one has succeeded since.
    failed_at: Mutex<Option<Instant>>,
}

/// What `run` and the runs under it, among `runs`, have used.
pub(crate) fn usage_within(runs: &[RunRecord], run: &RunId) -> Usage {
    let mut total = Usage::default();
    for other in runs.iter().filter(|other| other.id.is_within(run)) {
        total += other.usage;
    }
    total
}

impl Runs {
    /// The runs of `store`.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { feed: Feed::of(&*store), store, active: Active::default(), failed_at: Mutex::default() }
    }

    fn note_write<T>(&self, written: StoreResult<T>) -> Result<T> {
        *self.failed_at.lock() = written.is_err().then(Instant::now);
        Ok(written?)
    }

    /// Whether the store can be read and written. It is written to only if the last write failed.
    pub async fn is_healthy(&self) -> bool {
        let failed_at = *self.failed_at.lock();
        match failed_at {
            None => self.store.head().await.is_ok(),
            // A run that is stuck tries again within this time, and a small write may pass where its step does not.
            Some(time) if time.elapsed() < STORE_AGAIN_AFTER * 2 => false,
            Some(_) => self.note_write(self.store.count("health").await).is_ok(),
        }
    }

    /// Stores a new run as the store does, and publishes its first step.
    pub(crate) async fn start(&self, run: &RunRecord, first: &mut Record) -> Result<Option<Started>> {
        let started = self.note_write(self.store.start_run(run.clone(), first.clone()).await)?;
        if let Some(started) = &started {
            first.position = started.position;
            self.feed.stepped(first);
        }
        Ok(started)
    }

    /// Stores a step as the store does, and publishes it.
    pub(crate) async fn append(&self, record: Record, knows: Option<u32>) -> Result<Option<Record>> {
        // Whoever follows the run may exit as soon as its end is stored.
        if matches!(record.step, Step::Ended(_)) {
            workforce_tools::remove_scratch(&record.run).await;
        }
        let position = self.note_write(self.store.append_step(record.clone(), knows).await)?;
        Ok(position.map(|position| Record { position, ..record }).inspect(|record| self.feed.stepped(record)))
    }

    /// Publishes what happened in `run` since its step at the position `after`.
    pub(crate) fn publish(&self, run: &RunRecord, after: u64, transient: &Transient) {
        self.feed.publish(|| Notification::Transient {
            run: run.id.clone(),
            worker: run.worker.clone(),
            after,
            at: now(),
            transient: transient.clone(),
        });
    }

    /// One run's row.
    pub async fn record(&self, run: &RunId) -> Result<RunRecord> {
        self.store.run(run).await?.ok_or_else(|| unknown(run))
    }

    /// The steps of one run.
    pub(crate) async fn steps(&self, run: &RunId) -> Result<Vec<Step>> {
        Ok(self.store.steps(run).await?.into_iter().map(|record| record.step).collect())
    }

    /// The position of the last step of `run` or of a run under it.
    pub(crate) async fn last_position(&self, run: &RunId) -> Result<u64> {
        Ok(self.store.steps_within(run, 0).await?.last().map_or(0, |step| step.position))
    }

    /// The rows of `run` and of the runs under it, the earliest first.
    pub(crate) async fn tree(&self, run: &RunId) -> Result<Vec<RunRecord>> {
        let mut runs = self.store.runs(&RunFilter::within(run)).await?;
        runs.reverse();
        if runs.first().is_some_and(|first| first.id == *run) { Ok(runs) } else { Err(unknown(run)) }
    }

    /// Where a run stands.
    pub async fn outcome(&self, run: &RunId) -> Result<Outcome> {
        let runs = self.tree(run).await?;
        let waits = self.waits(&runs).await?;
        Ok(Outcome::new(runs[0].clone(), usage_within(&runs, run), waits.within(run)))
    }

    /// The top runs that `filter` keeps, the latest first, each followed by the runs under it.
    pub async fn list(&self, filter: RunFilter) -> Result<Vec<Outcome>> {
        let mut listed = Vec::new();
        for top in self.store.runs(&RunFilter { top_only: true, ..filter }).await? {
            let mut runs = self.store.runs(&RunFilter::within(&top.id)).await?;
            runs.sort_by_cached_key(|run| run.id.path());
            let waits = self.waits(&runs).await?;
            for run in &runs {
                listed.push(Outcome::new(run.clone(), usage_within(&runs, &run.id), waits.within(&run.id)));
            }
        }
        Ok(listed)
    }

    /// The stored events of `run` and of the runs under it whose position is after `after`.
    pub async fn events(&self, run: &RunId, after: u64) -> Result<Vec<Event>> {
        // The steps come first, so that every one of them has its run.
        let steps = self.store.steps_within(run, after).await?;
        let runs = self.tree(run).await?;
        let by_id: HashMap<&RunId, &RunRecord> = runs.iter().map(|run| (&run.id, run)).collect();
        Ok(steps.iter().filter_map(|record| event_of(by_id.get(&record.run)?, record)).collect())
    }

    /// The events of `steps`, but for those whose runs have been pruned.
    pub(crate) async fn events_of(&self, steps: &[Record]) -> Result<Vec<Event>> {
        let mut runs = HashMap::new();
        let mut events = Vec::new();
        for step in steps {
            if !runs.contains_key(&step.run) {
                runs.insert(&step.run, self.store.run(&step.run).await?);
            }
            events.extend(runs[&step.run].as_ref().and_then(|run| event_of(run, step)));
        }
        Ok(events)
    }

    /// Waits until `run` has come as far as `until` says, whichever process drives it.
    pub async fn wait(&self, run: &RunId, until: Until) -> Result<Outcome> {
        let mut subscription = self.feed.subscribe(run);
        while !until.is_reached(&self.record(run).await?) {
            subscription.step(|other, stops| stops && other == run).await;
        }
        self.outcome(run).await
    }

    /// Cancels the runs of `user`, and erases all that is theirs.
    pub async fn forget_user(&self, user: &str) -> Result<Erased> {
        check_id("user", user)?;
        let statuses = vec![Status::Running, Status::Interrupted, Status::Waiting];
        let unfinished = RunFilter { owner: Some(user.to_owned()), top_only: true, statuses, ..RunFilter::default() };
        for run in self.store.runs(&unfinished).await? {
            match self.cancel(&run.id).await {
                // It has just ended by itself.
                Ok(_) | Err(Error::Conflict(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(self.store.erase_user(user).await?)
    }

    /// Drops the finished runs whose last step is older than `age`.
    pub async fn prune(&self, age: Duration) -> Result<u64> {
        Ok(self.store.prune(Timestamp::now().checked_sub(age).unwrap_or(Timestamp::UNIX_EPOCH)).await?)
    }
}

/// The error for a run that does not exist.
pub fn unknown(run: &str) -> Error {
    Error::NotFound(format!("there is no run `{}`; `workforce runs` lists them", one_line(run, 80)))
}
