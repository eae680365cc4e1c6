//! Driving runs on a cluster: what it must do for this process, and passing a run to it.
//!
//! The cluster only decides which node takes the next step. What has happened is in the journal alone.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::TryStreamExt;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use workforce_core::{Claim, RunRecord};

use crate::api::event::Remark;
use crate::driver::Stepper;
use crate::engine::Engine;
use crate::engine::follow::{Follower, Until};
use crate::{Error, Result, Run};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(2);

/// What drives runs in place of this process alone. `Temporal` converts into one.
pub struct Cluster(pub(crate) Box<dyn Connect>);

/// The settings of a cluster.
#[async_trait]
pub trait Connect: Send + Sync + 'static {
    /// Joins the cluster, which has this process take steps through `stepper`.
    async fn connect(&self, stepper: Stepper) -> Result<Arc<dyn Conductor>>;
}

/// A cluster that this process has joined.
#[async_trait]
pub trait Conductor: Send + Sync + 'static {
    /// Has the top run `run` driven until it waits or ends. Asking twice does no harm.
    async fn wake(&self, run: &str) -> Result<()>;

    /// Tells it that the journal has the top run `run` as cancelled.
    async fn cancel(&self, run: &str) -> Result<()>;

    /// Whether it answers, and has this process take steps.
    async fn check(&self) -> Result<()>;

    /// Takes no more steps, and gives those under way `patience` to finish.
    async fn retire(&self, patience: Duration);
}

/// Has the cluster drive `run`, and follows its events after the position `after`.
pub(crate) fn conduct(
    engine: &Arc<Engine>,
    run: RunRecord,
    claim: Option<Claim>,
    follower: Follower,
    after: u64,
) -> Run {
    let (id, (listener, events)): (Arc<str>, _) = (run.id.as_str().into(), mpsc::unbounded_channel());
    // The claim is kept until the cluster has the run. If this process dies first, the run shows as interrupted.
    let passing = engine.passing.spawn(pass_on(engine.clone(), run, claim));
    let (engine, run) = (engine.clone(), id.to_string());
    let work = async move {
        let forwarded = follower.follow(run.clone(), after, Until::Settled).try_for_each(|event| {
            drop(listener.send(event));
            std::future::ready(Ok(()))
        });
        let followed = async {
            tokio::select! { forwarded = forwarded => forwarded, () = listener.closed() => Ok(()) }
        };
        let passed = async { passing.await.map_err(|fault| Error::System(fault.to_string()))? };
        tokio::try_join!(followed, passed)?;
        engine.ledger.settled(&run).await
    };
    Run { id, events, work: AbortOnDropHandle::new(tokio::spawn(work)) }
}

async fn pass_on(engine: Arc<Engine>, run: RunRecord, _claim: Option<Claim>) -> Result<()> {
    let (ledger, cluster) = (&engine.ledger, engine.cluster.get().ok_or_else(|| Error::System("no cluster".into()))?);
    let presence = ledger.active.enter(&run.id, &ledger.store);
    let woken = async {
        let mut pause = FIRST_RETRY;
        while let Err(fault) = cluster.wake(&run.id).await {
            if pause == FIRST_RETRY {
                let message = format!("{fault}; the run is stored, and goes on when that is mended");
                tracing::warn!(run = run.id, "{message}");
                ledger.remark(&run, 0, || Remark::Notice(message));
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_RETRY);
        }
    };
    tokio::select! {
        () = woken => Ok(ledger.store.hand_over(&run.id).await?),
        () = presence.cancelled.cancelled() => ledger.cancel_idle(&run).await,
        () = engine.closed.cancelled() => Ok(()),
    }
}
