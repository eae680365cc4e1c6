//! The runs that a server drives: how many at once, and draining them at its end.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use workforce_core::run::{RunId, RunRecord};
use workforce_runtime::runs::Until;
use workforce_runtime::scheduler::{Recovery, Scope};
use workforce_runtime::{Outcome, Result, Run, Task, Workforce};

use crate::problem::{ApiResult, Problem};
use crate::role::Visitor;

/// The channel of the runs that triggers start.
pub(crate) const TRIGGERS: &str = "trigger";
const DEFAULT_MAX_RUNS: u32 = 256;
const DEFAULT_QUEUE: u32 = 256;
/// How long a request waits in the queue for a place.
const QUEUE_TIME: Duration = Duration::from_secs(10);

pub(crate) struct Runner {
    team: Workforce,
    places: Arc<Semaphore>,
    queue: Semaphore,
    tasks: TaskTracker,
    recovery: Recovery,
    /// Cancelled once the server drives no run any more, which ends every stream.
    pub(crate) drained: CancellationToken,
    interrupt: CancellationToken,
}

/// A run that goes on whether or not anyone waits for it.
pub(crate) struct Started {
    pub(crate) id: String,
    /// The position in the journal at which it started, or went on.
    pub(crate) after: u64,
    team: Workforce,
    drained: CancellationToken,
    work: JoinHandle<Option<Result<Outcome>>>,
}

impl Started {
    /// Where the run stands when it ends or waits for a person, or else after `patience`.
    pub(crate) async fn outcome(self, patience: Option<Duration>) -> Result<Outcome> {
        let settled = async {
            let id = RunId::from(&self.id);
            match self.work.await {
                // The run holds no task while it waits for a provider, so only its caller waits for it.
                Ok(Some(Ok(outcome))) if outcome.is_under_way() => {
                    self.drained.run_until_cancelled(self.team.host().runs.wait(&id, Until::Settled)).await
                }
                stopped => stopped.ok().flatten(),
            }
        };
        match tokio::time::timeout(patience.unwrap_or(Duration::MAX), settled).await {
            Ok(Some(outcome)) => outcome,
            _ => self.team.outcome(&self.id).await,
        }
    }
}

impl Runner {
    pub(crate) fn new(team: &Workforce) -> Self {
        let snapshot = team.host().world.snapshot();
        let settings = &snapshot.catalog.roster.config.serve;
        let permits = |setting: Option<u32>, default| {
            Semaphore::new((setting.unwrap_or(default) as usize).min(Semaphore::MAX_PERMITS))
        };
        let places = permits(settings.max_runs, DEFAULT_MAX_RUNS).into();
        let queue = permits(settings.queue, DEFAULT_QUEUE);
        let (tasks, drained, interrupt) = Default::default();
        let recovery = team.host().scheduler.recovery(Scope::Server);
        Self { team: team.clone(), places, queue, tasks, recovery, drained, interrupt }
    }

    /// One of the places for work, after a bounded wait in a bounded queue.
    pub(crate) async fn place(&self) -> ApiResult<OwnedSemaphorePermit> {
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

    /// Starts a `task` that came to `/v1`.
    pub(crate) async fn start(&self, task: Task) -> ApiResult<Started> {
        self.drive(self.team.start(task.channel(Some("v1")))).await
    }

    /// Starts `task` for an outside caller, who can then see it on this `channel` alone.
    pub(crate) async fn start_for(&self, visitor: &Visitor, channel: &str, task: Task) -> ApiResult<Started> {
        self.drive(self.team.start(task.principal(visitor.principal()).channel(Some(channel)).by_program())).await
    }

    /// Drives the run that `begin` gives, once there is a place for it.
    pub(crate) async fn drive(&self, begin: impl Future<Output = Result<Run>>) -> ApiResult<Started> {
        let place = self.place().await?;
        Ok(self.hold(begin.await?, place))
    }

    fn hold(&self, run: Run, place: OwnedSemaphorePermit) -> Started {
        let id = run.id().to_owned();
        let after = run.starts_after();
        let work = self.spawn(async move {
            let outcome = run.stopped().await;
            drop(place);
            outcome.inspect_err(|error| tracing::error!("a run stopped: {error}"))
        });
        Started { id, after, team: self.team.clone(), drained: self.drained.clone(), work }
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
        let run = self.team.host().runs.store.run(&id.into()).await?;
        Ok(run.filter(|run| run.channel.as_deref() == Some(channel)))
    }

    /// Has the runtime go on with the runs that a server accepted, now and for as long as this one serves.
    pub(crate) async fn recover(&self) -> Result<()> {
        self.recovery.start().await
    }

    /// Fires the schedules for as long as this server serves.
    pub(crate) fn keep_time(&self) {
        self.team.host().triggers.keep_time(&self.recovery, Some(TRIGGERS));
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.places.is_closed()
    }

    pub(crate) async fn drain(&self, mut patience: Duration) {
        self.places.close();
        if let Some(cluster) = self.team.host().scheduler.cluster() {
            cluster.retire(std::mem::take(&mut patience)).await;
        }
        self.tasks.close();
        let own = async {
            let _ = tokio::time::timeout(patience, self.tasks.wait()).await;
            self.interrupt.cancel();
            self.tasks.wait().await;
        };
        tokio::join!(own, self.recovery.drain(patience));
        self.drained.cancel();
    }
}
