//! Going on with the runs that nobody holds: those whose process is gone, and those whose delay is over.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use workforce_core::run::{RunId, Status, now};
use workforce_core::store::RunFilter;

use super::{APP_CHANNEL, CLUSTER_CHANNEL, Run, Scheduler};
use crate::step::Services;
use crate::{Error, Result};

/// How often the store is asked for runs whose delay is over.
const TICK: Duration = Duration::from_millis(500);
/// Every so many ticks, it is asked for interrupted runs too.
const TICKS_BETWEEN_SWEEPS: u64 = 6;
/// A run that cannot be continued is tried again after this many sweeps, or ticks.
const LOOKS_BETWEEN_TRIES: u32 = 20;
const MAX_WOKEN_AT_ONCE: usize = 1000;

/// Whose runs to go on with. An app's runs may need its tools, so a server that shares its state leaves them alone.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The runs that a server accepted, or that were started for a cluster.
    Server,
    /// The runs that an app with recovery started.
    App,
    /// No interrupted run, and the delays of a cluster's runs.
    ClusterDelays,
}

impl Scope {
    fn resumes(self, channel: Option<&str>) -> bool {
        match self {
            Self::Server => channel.is_some_and(|channel| channel != APP_CHANNEL),
            Self::App => matches!(channel, Some(APP_CHANNEL | CLUSTER_CHANNEL)),
            Self::ClusterDelays => false,
        }
    }

    /// A command's run has no channel, and is delayed if it went on in a process that waits outages out.
    fn wakes(self, channel: Option<&str>) -> bool {
        channel.is_none() || self.resumes(channel) || (self == Self::ClusterDelays && channel != Some(APP_CHANNEL))
    }
}

/// Goes on with runs in the background, until it is dropped. Meanwhile this process's runs wait outages out.
pub struct Recovery {
    services: Arc<Services>,
    sweeper: Sweeper,
}

/// Keeps a run going until it stops, or until a drain interrupts it.
pub(crate) type Hold = Box<dyn Fn(Run) + Send + Sync>;

#[derive(Clone)]
struct Sweeper {
    scheduler: Weak<Scheduler>,
    scope: Scope,
    /// The runs that it has continued.
    runs: TaskTracker,
    /// Cancelled when no more runs are to be continued.
    stop: CancellationToken,
    /// Cancelled when those that are running are to be interrupted.
    interrupt: CancellationToken,
}

impl Scheduler {
    /// Sets up the recovery of the runs in `scope`, which begins with [`Recovery::start`].
    pub fn recovery(self: &Arc<Self>, scope: Scope) -> Recovery {
        self.services.supervisors.fetch_add(1, Ordering::Relaxed);
        let interrupt = self.services.closed.child_token();
        let stop = interrupt.child_token();
        let sweeper = Sweeper { scheduler: Arc::downgrade(self), scope, runs: TaskTracker::new(), stop, interrupt };
        Recovery { services: self.services.clone(), sweeper }
    }
}

impl Recovery {
    /// Resumes the runs that are interrupted now, and then keeps looking.
    pub async fn start(&self) -> Result<()> {
        if let Some(scheduler) = self.sweeper.scheduler.upgrade() {
            for run in self.sweeper.interrupted(&scheduler).await? {
                self.sweeper.hold(&run, scheduler.resume(&run).await.map(Some));
            }
        }
        tokio::spawn(self.sweeper.clone().keep_looking());
        Ok(())
    }

    /// Runs `work` until no more runs are to be continued. It is given a way to have a run held as those are.
    pub(crate) fn beside<F: Future<Output = ()> + Send + 'static>(&self, work: impl FnOnce(Hold) -> F) {
        let sweeper = self.sweeper.clone();
        let hold = Box::new(move |run: Run| sweeper.hold(&run.id().into(), Ok(Some(run))));
        tokio::spawn(self.sweeper.stop.clone().run_until_cancelled_owned(work(hold)));
    }

    /// Continues no more runs, gives those under way `patience` to stop, and then interrupts them.
    pub async fn drain(&self, patience: Duration) {
        let Sweeper { runs, stop, interrupt, .. } = &self.sweeper;
        stop.cancel();
        runs.close();
        let _ = tokio::time::timeout(patience, runs.wait()).await;
        interrupt.cancel();
        runs.wait().await;
    }
}

impl Drop for Recovery {
    fn drop(&mut self) {
        self.sweeper.stop.cancel();
        self.services.supervisors.fetch_sub(1, Ordering::Relaxed);
    }
}

/// How many looks in a row have found each run.
#[derive(Default)]
struct Sightings {
    last: HashMap<RunId, u32>,
    present: HashMap<RunId, u32>,
}

impl Sightings {
    fn next_look(&mut self) {
        self.last = std::mem::take(&mut self.present);
    }

    /// Notes `run`, and says how many looks before this one have found it.
    fn see(&mut self, run: &RunId) -> u32 {
        let times = self.last.get(run).map_or(0, |times| times + 1);
        self.present.insert(run.clone(), times);
        times
    }
}

impl Sweeper {
    async fn keep_looking(self) {
        let mut delayed = Sightings::default();
        let mut interrupted = Sightings::default();
        for tick in 1_u64.. {
            tokio::time::sleep(TICK).await;
            let Some(scheduler) = self.scheduler.upgrade().filter(|_| !self.stop.is_cancelled()) else { return };
            // A store that cannot be read now is read again at the next tick.
            let _ = self.wake_delayed(&scheduler, &mut delayed).await;
            if tick % TICKS_BETWEEN_SWEEPS == 0 {
                let _ = self.resume_interrupted(&scheduler, &mut interrupted).await;
            }
        }
    }

    async fn wake_delayed(&self, scheduler: &Arc<Scheduler>, sightings: &mut Sightings) -> Result<()> {
        let runs = scheduler.runs();
        let due = RunFilter { wakes_by: Some(now()), limit: Some(MAX_WOKEN_AT_ONCE), ..RunFilter::default() };
        let due = runs.store.runs(&due).await?;
        sightings.next_look();
        for run in due {
            if !sightings.see(&run.id).is_multiple_of(LOOKS_BETWEEN_TRIES) || self.stop.is_cancelled() {
                continue;
            }
            let channel = runs.record(&run.id.top()).await?.channel;
            if self.scope.wakes(channel.as_deref()) {
                let woken = scheduler.wake(&run).await;
                if woken.is_ok() {
                    sightings.present.remove(&run.id);
                }
                self.hold(&run.id, woken);
            }
        }
        Ok(())
    }

    /// A run must be seen twice, since every node seems dead for a moment after the database has restarted.
    async fn resume_interrupted(&self, scheduler: &Arc<Scheduler>, sightings: &mut Sightings) -> Result<()> {
        let interrupted = self.interrupted(scheduler).await?;
        sightings.next_look();
        for run in interrupted {
            if sightings.see(&run) % LOOKS_BETWEEN_TRIES == 1 && !self.stop.is_cancelled() {
                self.hold(&run, scheduler.resume(&run).await.map(Some));
            }
        }
        Ok(())
    }

    /// The interrupted runs in its scope, the earliest first.
    async fn interrupted(&self, scheduler: &Scheduler) -> Result<Vec<RunId>> {
        if self.scope == Scope::ClusterDelays {
            return Ok(Vec::new());
        }
        let filter = RunFilter { top_only: true, statuses: vec![Status::Interrupted], ..RunFilter::default() };
        let runs = scheduler.runs().store.runs(&filter).await?.into_iter().rev();
        Ok(runs.filter(|run| self.scope.resumes(run.channel.as_deref())).map(|run| run.id).collect())
    }

    fn hold(&self, id: &RunId, continued: Result<Option<Run>>) {
        match continued {
            Ok(Some(run)) => {
                let stopped =
                    async { run.stopped().await.inspect_err(|error| tracing::error!("a run stopped: {error}")) };
                self.runs.spawn(self.interrupt.clone().run_until_cancelled_owned(stopped));
            }
            // Another process got there first.
            Ok(None) | Err(Error::Conflict(_)) => {}
            Err(error) => tracing::warn!("the run {id} cannot be resumed: {error}"),
        }
    }
}
