//! Driving runs on a cluster: what it must do for this process, and passing a run to it.
//!
//! The cluster only decides which node takes the next step. What has happened is in the journal alone.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use workforce_core::run::{RunId, RunRecord};
use workforce_core::store::Claim;

use super::{Run, Scheduler, Stepper};
use crate::events::{Listener, Transient};
use crate::runs::Follower;
use crate::{Error, Result};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(2);

/// What drives runs in place of this process alone. `Temporal` converts into one.
pub struct Cluster(Box<dyn Connect>);

impl Cluster {
    /// The cluster that `settings` connect to.
    #[doc(hidden)]
    pub fn new(settings: impl Connect) -> Self {
        Self(Box::new(settings))
    }
}

/// The settings of a cluster.
#[async_trait]
pub trait Connect: Send + Sync + 'static {
    /// Joins the cluster, which has this process take steps through `stepper`.
    async fn connect(&self, stepper: Stepper) -> Result<Arc<dyn ClusterClient>>;
}

/// A cluster that this process has joined.
#[async_trait]
pub trait ClusterClient: Send + Sync + 'static {
    /// Has the top run `run` driven until it waits or ends. Asking twice does no harm.
    async fn wake(&self, run: &str) -> Result<()>;

    /// Tells `run`, if it is being driven, that a wait has ended in it or under it.
    async fn notify(&self, run: &str) -> Result<()>;

    /// Tells it that the journal has the top run `run` as cancelled.
    async fn cancel(&self, run: &str) -> Result<()>;

    /// Whether it answers, and has this process take steps.
    async fn check(&self) -> Result<()>;

    /// Takes no more steps, and gives those under way `patience` to finish.
    async fn retire(&self, patience: Duration);
}

impl Scheduler {
    pub(crate) async fn join(self: &Arc<Self>, cluster: Cluster) -> Result<()> {
        let client = cluster.0.connect(Stepper::of(self)).await?;
        let _ = self.cluster.set(client);
        Ok(())
    }

    /// Has the cluster drive `run`, and follows its events after the position `after`.
    pub(super) fn pass_to_cluster(
        self: &Arc<Self>,
        run: RunRecord,
        claim: Option<Claim>,
        follower: Follower,
        after: u64,
    ) -> Run {
        let id = run.id.clone();
        let (listener, events) = Listener::channel();
        // The claim is kept until the cluster has the run. If this process dies first, the run shows as interrupted.
        let passing = self.passing.spawn(self.clone().hand_over(run, claim));
        let followed = follower.forward(id.clone(), after, listener);
        let work = async move {
            let passed = async { passing.await.map_err(|error| Error::System(error.to_string()))? };
            tokio::try_join!(followed, passed).map(|(outcome, ())| outcome)
        };
        Run::spawn(self.runs(), id, after, events, work)
    }

    async fn hand_over(self: Arc<Self>, run: RunRecord, _claim: Option<Claim>) -> Result<()> {
        let runs = self.runs();
        let cluster = self.cluster().ok_or_else(|| Error::System("there is no cluster".to_owned()))?;
        let registration = runs.active.enter(&run.id, &runs.store);
        let woken = async {
            let mut pause = FIRST_RETRY;
            while let Err(error) = cluster.wake(&run.id).await {
                if pause == FIRST_RETRY {
                    let message = format!("{error}; the run is stored, and goes on when that is mended");
                    tracing::warn!(run = run.id.as_str(), "{message}");
                    runs.publish(&run, 0, &Transient::Notice(message));
                }
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(LONGEST_RETRY);
            }
        };
        tokio::select! {
            () = woken => Ok(runs.store.hand_over(&run.id).await?),
            () = registration.cancelled.cancelled() => runs.cancel_idle(&run).await,
            () = self.services.closed.cancelled() => Ok(()),
        }
    }

    /// Tells the runs that a cluster is driving, from `run` up, that a wait has ended. If that is lost, they find out
    /// when their other calls have returned.
    pub(super) fn notify_cluster(&self, run: &RunId) {
        let Some(cluster) = self.cluster().cloned() else { return };
        let above = run.ancestors();
        self.passing.spawn(async move {
            for run in above {
                let _ = cluster.notify(&run).await;
            }
        });
    }
}
