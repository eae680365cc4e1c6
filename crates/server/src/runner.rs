//! The runs that a server drives: how many at once, resuming them at its start, and draining them at its end.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use workforce_core::{RunFilter, RunRecord, Status};
use workforce_runtime::{Error, Outcome, Result, Run, Task, Workforce, inside};

use crate::problem::{Answer, Problem};

const DEFAULT_MAX_RUNS: u32 = 256;
const DEFAULT_QUEUE: u32 = 256;
/// How long a request waits in the queue for a place.
const QUEUE_TIME: Duration = Duration::from_secs(10);
/// How often a node looks for runs that another node left.
const SWEEP_INTERVAL: Duration = Duration::from_secs(3);
/// A run that stays interrupted is tried again after this many sweeps.
const SWEEPS_BETWEEN_TRIES: u32 = 20;

pub(crate) struct Runner {
    team: Workforce,
    places: Arc<Semaphore>,
    queue: Semaphore,
    tasks: TaskTracker,
    /// Cancelled once the server drives no run any more, which ends every stream.
    pub(crate) drained: CancellationToken,
    interrupt: CancellationToken,
}

/// A run that goes on whether or not anyone waits for it.
pub(crate) struct Started {
    pub(crate) id: String,
    team: Workforce,
    work: JoinHandle<Option<Result<Outcome>>>,
}

impl Started {
    /// Where the run stands when it ends or waits for a person, or else after `patience`.
    pub(crate) async fn outcome(self, patience: Option<Duration>) -> Result<Outcome> {
        match tokio::time::timeout(patience.unwrap_or(Duration::MAX), self.work).await {
            Ok(Ok(Some(outcome))) => outcome,
            _ => self.team.outcome(&self.id).await,
        }
    }
}

impl Runner {
    pub(crate) fn new(team: &Workforce) -> Self {
        let edition = inside::engine(team).edition();
        let settings = &edition.catalog.roster.config.serve;
        let permits = |setting: Option<u32>, default| {
            Semaphore::new((setting.unwrap_or(default) as usize).min(Semaphore::MAX_PERMITS))
        };
        let (places, queue) =
            (permits(settings.max_runs, DEFAULT_MAX_RUNS).into(), permits(settings.queue, DEFAULT_QUEUE));
        let (tasks, drained, interrupt) = Default::default();
        Self { team: team.clone(), places, queue, tasks, drained, interrupt }
    }

    /// One of the places for work, after a bounded wait in a bounded queue.
    pub(crate) async fn place(&self) -> Answer<OwnedSemaphorePermit> {
        let unavailable = |why: &str| Problem::new(StatusCode::SERVICE_UNAVAILABLE, why);
        let busy =
            || unavailable("the server has as many runs as `max_runs` and `queue` under [serve] allow; try again");
        if let Ok(place) = self.places.clone().try_acquire_owned() {
            return Ok(place);
        }
        let _waiting = self.queue.try_acquire().map_err(|_| busy())?;
        let place = tokio::time::timeout(QUEUE_TIME, self.places.clone().acquire_owned()).await.map_err(|_| busy())?;
        place.map_err(|_| unavailable("the server is stopping"))
    }

    /// Starts `task` for the operator.
    pub(crate) async fn start(&self, task: Task) -> Answer<Started> {
        self.drive(self.team.start(inside::accepted(task, Some("v1"), true))).await
    }

    /// Starts `task` for an outside caller, who can then see it on this `channel` alone.
    pub(crate) async fn start_for(&self, channel: &str, task: Task) -> Answer<Started> {
        self.drive(self.team.start(inside::accepted(task, Some(channel), false))).await
    }

    /// Drives the run that `begin` gives, once there is a place for it.
    pub(crate) async fn drive(&self, begin: impl Future<Output = Result<Run>>) -> Answer<Started> {
        let place = self.place().await?;
        Ok(self.hold(begin.await?, Some(place)))
    }

    fn hold(&self, run: Run, place: Option<OwnedSemaphorePermit>) -> Started {
        let id = run.id().to_owned();
        let work = self.spawn(async move {
            let outcome = run.outcome().await;
            drop(place);
            outcome.inspect_err(|fault| tracing::error!("a run stopped: {fault}"))
        });
        Started { id, team: self.team.clone(), work }
    }

    /// Runs `work` in the background. A drain waits for it, and then drops it.
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        self.tasks.spawn(self.interrupt.clone().run_until_cancelled_owned(work))
    }

    /// The top run `id`, if `channel` accepted it. Any other gets the answer of one that does not exist.
    pub(crate) async fn accepted_on(&self, channel: &str, id: &str) -> Result<Option<RunRecord>> {
        let run = inside::engine(&self.team).ledger.store.run(id).await?;
        Ok(run.filter(|run| run.channel.as_deref() == Some(channel)))
    }

    /// The interrupted runs that a server accepted, the earliest first.
    async fn abandoned(&self) -> Result<Vec<String>> {
        let interrupted = RunFilter { top_only: true, statuses: vec![Status::Interrupted], ..RunFilter::default() };
        let runs = inside::engine(&self.team).ledger.store.runs(&interrupted).await?;
        Ok(runs.into_iter().rev().filter(|run| run.channel.is_some()).map(|run| run.id).collect())
    }

    /// It had its place, so it takes none now.
    async fn resume(&self, run: &str) {
        match self.team.resume(run).await {
            Ok(resumed) => drop(self.hold(resumed, None)),
            // Another node got there first.
            Err(Error::Conflict(_)) => {}
            Err(fault) => tracing::warn!("the run {run} cannot be resumed: {fault}"),
        }
    }

    /// Resumes the interrupted runs that a server accepted. One node of several keeps on doing so.
    pub(crate) async fn resume_accepted(self: &Arc<Self>) -> Result<()> {
        for run in self.abandoned().await? {
            self.resume(&run).await;
        }
        if inside::engine(&self.team).is_node() {
            tokio::spawn(Self::sweep(Arc::downgrade(self)));
        }
        Ok(())
    }

    /// A run must be seen twice, since every node seems dead for a moment after the database has restarted.
    async fn sweep(runner: Weak<Self>) {
        let mut seen: HashMap<String, u32> = HashMap::new();
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            let Some(runner) = runner.upgrade().filter(|runner| !runner.is_stopping()) else { return };
            let earlier = std::mem::take(&mut seen);
            for run in runner.abandoned().await.unwrap_or_default() {
                let times = earlier.get(&run).map_or(0, |times| times + 1);
                if times % SWEEPS_BETWEEN_TRIES == 1 {
                    runner.resume(&run).await;
                }
                seen.insert(run, times);
            }
        }
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.places.is_closed()
    }

    pub(crate) async fn drain(&self, mut patience: Duration) {
        self.places.close();
        if let Some(cluster) = inside::engine(&self.team).cluster.get() {
            cluster.retire(std::mem::take(&mut patience)).await;
        }
        self.tasks.close();
        if tokio::time::timeout(patience, self.tasks.wait()).await.is_err() {
            self.interrupt.cancel();
            self.tasks.wait().await;
        }
        self.drained.cancel();
    }
}
