//! Reading, cancelling and pruning runs. None of it needs the files.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use workforce_core::text::one_line;
use workforce_core::{
    Ending, Record, RunFilter, RunRecord, Status, Step, Store, Turn, Usage, child_run_id, is_within, now, top_run_id,
};

use super::active::Active;
use super::feed::{Feed, Word};
use crate::api::event::{Remark, stored};
use crate::{Approval, Error, Event, Outcome, Result};

/// How long `cancel` waits for the driver to act on it. The request stays stored after that.
const CANCEL_WAIT: Duration = Duration::from_secs(10);
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(25);

/// The runs in a store.
pub struct Ledger {
    /// The store.
    pub store: Arc<dyn Store>,
    pub(crate) feed: Arc<Feed>,
    pub(crate) active: Active,
}

/// What `run` and the runs under it, among `runs`, have used.
pub(crate) fn usage_within(runs: &[RunRecord], run: &str) -> Usage {
    runs.iter().filter(|other| is_within(&other.id, run)).fold(Usage::default(), |mut total, other| {
        total += other.usage;
        total
    })
}

impl Ledger {
    /// The ledger of `store`.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { feed: Feed::of(&*store), store, active: Active::default() }
    }

    /// Stores a step as the store does, and passes word of it on.
    pub(crate) async fn append(&self, record: Record, knows: Option<u32>) -> Result<Option<Record>> {
        // Whoever follows the run may exit as soon as its end is stored.
        if matches!(record.step, Step::Ended(_)) {
            workforce_tools::remove_scratch(&record.run).await;
        }
        let position = self.store.append_step(record.clone(), knows).await?;
        Ok(position.map(|position| Record { position, ..record }).inspect(|record| self.feed.stepped(record)))
    }

    pub(crate) async fn cancel_under(&self, run: &str) -> Result<Vec<Record>> {
        let endings = self.store.cancel_under(run).await?;
        for ending in &endings {
            workforce_tools::remove_scratch(&ending.run).await;
            self.feed.stepped(ending);
        }
        Ok(endings)
    }

    /// Passes on what happened in `run` since its step at the position `after`.
    pub(crate) fn remark(&self, run: &RunRecord, after: u64, remark: impl FnOnce() -> Remark) {
        let word =
            || Word::Remarked { run: run.id.clone(), worker: run.worker.clone(), after, at: now(), remark: remark() };
        self.feed.say(word);
    }

    /// One run's row.
    pub async fn record(&self, run: &str) -> Result<RunRecord> {
        self.store.run(run).await?.ok_or_else(|| unknown(run))
    }

    /// The rows of `run` and of the runs under it, the earliest first.
    pub(crate) async fn tree(&self, run: &str) -> Result<Vec<RunRecord>> {
        let mut runs = self.store.runs(&RunFilter::within(run)).await?;
        runs.reverse();
        if runs.first().is_some_and(|first| first.id == run) { Ok(runs) } else { Err(unknown(run)) }
    }

    /// Where a run stands.
    pub async fn outcome(&self, run: &str) -> Result<Outcome> {
        let runs = self.tree(run).await?;
        let approvals = self.approvals(&runs).await?;
        Ok(Outcome::new(runs[0].clone(), usage_within(&runs, run), approvals))
    }

    /// The top runs that `filter` keeps, the latest first, each followed by the runs under it.
    pub async fn list(&self, filter: RunFilter) -> Result<Vec<Outcome>> {
        let mut listed = Vec::new();
        for top in self.store.runs(&RunFilter { top_only: true, ..filter }).await? {
            let mut runs = self.store.runs(&RunFilter::within(&top.id)).await?;
            runs.sort_by_cached_key(|run| {
                run.id.split('.').map(|part| part.parse().unwrap_or(0)).collect::<Vec<u64>>()
            });
            let approvals = self.approvals(&runs).await?;
            for run in &runs {
                let under =
                    approvals.iter().filter(|approval| is_within(&approval.id, &run.id) && approval.id != run.id);
                listed.push(Outcome::new(run.clone(), usage_within(&runs, &run.id), under.cloned().collect()));
            }
        }
        Ok(listed)
    }

    /// The calls of `runs` that wait for a person.
    pub(crate) async fn approvals(&self, runs: &[RunRecord]) -> Result<Vec<Approval>> {
        let mut approvals = Vec::new();
        for run in runs.iter().filter(|run| !run.status.is_finished()) {
            let steps: Vec<Step> = self.store.steps(&run.id).await?.into_iter().map(|record| record.step).collect();
            let turn: Turn = steps.iter().collect();
            let held = steps.into_iter().filter_map(|step| if let Step::Held(note) = step { Some(note) } else { None });
            let mut waiting: Vec<_> = held.filter(|note| turn.is_pending(note.call)).collect();
            waiting.sort_by_key(|note| note.call);
            approvals.extend(waiting.into_iter().map(|note| {
                let (id, worker) = (child_run_id(&run.id, note.call), run.worker.clone());
                Approval { id, worker, tool: note.tool, arguments: note.arguments, warning: note.warning }
            }));
        }
        Ok(approvals)
    }

    /// The stored events of `run` and of the runs under it whose position is after `after`.
    pub async fn events(&self, run: &str, after: u64) -> Result<Vec<Event>> {
        // The steps come first, so that every one of them has its run.
        let steps = self.store.steps_within(run, after).await?;
        let runs = self.tree(run).await?;
        let by_id: HashMap<&str, &RunRecord> = runs.iter().map(|run| (run.id.as_str(), run)).collect();
        Ok(steps.iter().filter_map(|record| Some(stored(by_id.get(record.run.as_str())?, record))).collect())
    }

    /// Waits until nobody drives `run`, whichever process does now.
    pub async fn settled(&self, run: &str) -> Result<Outcome> {
        let mut words = self.feed.of_tree(run);
        while self.record(run).await?.status == Status::Running {
            words.step(|other, stops| stops && other == run).await;
        }
        self.outcome(run).await
    }

    /// Cancels a run and the runs under it. One that is cancelled already is no error.
    pub async fn cancel(&self, id: &str) -> Result<Outcome> {
        let status = self.record(id).await?.status;
        if matches!(status, Status::Completed | Status::Failed) {
            return Err(Error::Conflict(format!("the run {id} has {status}, so it cannot be cancelled")));
        }
        self.store.request_cancel(id).await?;
        let asked = Instant::now();
        loop {
            self.active.cancel(id);
            let run = self.record(id).await?;
            if run.status.is_finished() || asked.elapsed() > CANCEL_WAIT {
                return self.outcome(id).await;
            }
            if run.in_cluster {
                // Its nodes see it end, and nothing more of theirs can be stored.
                self.cancel_idle(&run).await?;
                continue;
            }
            match self.store.claim(top_run_id(id)).await? {
                Some(_claim) => self.cancel_idle(&run).await?,
                None => tokio::time::sleep(LOOK_AGAIN_AFTER).await,
            }
        }
    }

    /// Cancels a run that no one process is driving.
    pub(crate) async fn cancel_idle(&self, run: &RunRecord) -> Result<()> {
        self.end(&run.id, run.worked_ms, Ending::Cancelled).await?;
        // The runs above no longer wait for it, so they are left to be resumed.
        if let Some(parent) = run.parent() {
            self.append(Record::new(top_run_id(parent), 0, Step::Resumed), None).await?;
        }
        Ok(())
    }

    /// Ends a run from outside, and cancels the runs under it.
    pub(crate) async fn end(&self, run: &str, worked_ms: u64, ending: Ending) -> Result<()> {
        self.cancel_under(run).await?;
        self.append(Record::new(run, worked_ms, Step::Ended(ending)), None).await?;
        // Another node may have started a delegate in between.
        self.cancel_under(run).await.map(drop)
    }

    /// The events of `steps`, but for those whose runs have been pruned.
    pub(crate) async fn told(&self, steps: &[Record]) -> Result<Vec<Event>> {
        let (mut runs, mut events) = (HashMap::new(), Vec::new());
        for step in steps {
            if !runs.contains_key(&step.run) {
                runs.insert(&step.run, self.store.run(&step.run).await?);
            }
            events.extend(runs[&step.run].as_ref().map(|run| stored(run, step)));
        }
        Ok(events)
    }

    /// Drops the finished runs whose last step is older than `age`.
    pub async fn prune(&self, age: Duration) -> Result<u64> {
        Ok(self.store.prune(Timestamp::now().checked_sub(age).unwrap_or(Timestamp::UNIX_EPOCH)).await?)
    }
}

fn unknown(run: &str) -> Error {
    Error::NotFound(format!("there is no run `{}`; `workforce runs` lists them", one_line(run, 80)))
}
