//! Taking up any run of a tree for one step, with the limits of the runs above it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;
use workforce_core::{Ending, Failure, Meter, RunFilter, RunRecord, Status, is_within, now, top_run_id};

use super::{Driver, Tree, meter_of, millis};
use crate::engine::Engine;
use crate::engine::ledger::{Ledger, usage_within};
use crate::{Error, Result};

pub(super) struct Taken {
    pub(super) driver: Driver,
    pub(super) deadline: Deadline,
}

/// Why a run cannot be taken up.
pub(super) enum Absent {
    Over(Status),
    /// This node lacks the run, its worker or its model.
    Lacking(String),
}

/// When the first of a run and those above it is out of time.
#[derive(Default)]
pub(super) struct Deadline(Option<(Instant, Late)>);

pub(super) struct Late {
    run: String,
    limit_ms: u64,
    error: String,
}

impl Late {
    /// The run is read again, since it may have waited for a person while this node was frozen.
    pub(super) async fn end(self, ledger: &Ledger) -> Result<()> {
        let run = until_now(&ledger.record(&self.run).await?);
        if run.status == Status::Waiting || run.worked_ms < self.limit_ms {
            return Ok(());
        }
        ledger.end(&run.id, run.worked_ms, Ending::Failed { error: self.error, failure: Failure::Budget }).await
    }
}

impl Deadline {
    fn add(&mut self, run: &RunRecord, meter: &Meter) {
        let Some((limit, error)) = meter.time_limit() else { return };
        let Some(at) = Instant::now().checked_add(limit.saturating_sub(Duration::from_millis(run.worked_ms))) else {
            return;
        };
        if self.0.as_ref().is_none_or(|(first, _)| at < *first) {
            self.0 = Some((at, Late { run: run.id.clone(), limit_ms: millis(limit), error }));
        }
    }

    pub(super) async fn passed(self) -> Late {
        let Some((at, late)) = self.0 else { return std::future::pending().await };
        if at > Instant::now() {
            tokio::time::sleep_until(at).await;
        }
        late
    }
}

/// No one process times a run in a cluster, so it has been working ever since its last step, unless it waits.
fn until_now(run: &RunRecord) -> RunRecord {
    let since = now().duration_since(run.updated_at).try_into().ok().filter(|_| run.status != Status::Waiting);
    RunRecord { worked_ms: run.worked_ms + since.map_or(0, millis), ..run.clone() }
}

impl Taken {
    pub(super) async fn up(engine: &Arc<Engine>, id: &str) -> Result<Result<Self, Absent>> {
        let mut earlier = engine.ledger.store.runs(&RunFilter::within(top_run_id(id))).await?;
        earlier.reverse();
        let mut above: Vec<_> = earlier.iter().filter(|run| is_within(id, &run.id)).map(until_now).collect();
        if let Some(ended) = above.iter().find(|run| run.status.is_finished()) {
            // Whoever ended it may have stopped before it had ended the runs under it.
            if earlier.iter().any(|run| is_within(&run.id, &ended.id) && !run.status.is_finished()) {
                engine.ledger.cancel_under(&ended.id).await?;
            }
            let own = above.last().map(|run| run.status).filter(|status| status.is_finished());
            return Ok(Err(Absent::Over(own.unwrap_or(Status::Cancelled))));
        }
        // A request is left in the store when it comes while a process is passing the run to the cluster.
        let to_cancel = engine.ledger.store.cancel_requests().await?;
        if let Some(unwanted) = above.iter().find(|run| to_cancel.contains(&run.id)) {
            engine.ledger.cancel_idle(unwanted).await?;
            return Ok(Err(Absent::Over(Status::Cancelled)));
        }
        let Some(run) = above.pop().filter(|run| run.id == id) else {
            return Ok(Err(Absent::Lacking(format!("the run {id} is not in this node's state"))));
        };
        match Self::restore(engine, earlier, &above, run).await {
            Err(fault @ (Error::Store(_) | Error::System(_))) => Err(fault),
            taken => Ok(taken.map_err(|fault| Absent::Lacking(fault.to_string()))),
        }
    }

    async fn restore(
        engine: &Arc<Engine>,
        earlier: Vec<RunRecord>,
        above: &[RunRecord],
        run: RunRecord,
    ) -> Result<Self> {
        let world = engine.world().await?;
        let profile = |run: &RunRecord| engine.profile_for_step(&world, &run.worker);
        let (bounds, top) = (&world.catalog.grants.bounds, top_run_id(&run.id));
        let mut meter = Meter::tree(bounds, usage_within(&earlier, top), earlier.len() as u32 - 1);
        let mut deadline = Deadline::default();
        for parent in above {
            meter = meter_of(parent, &*profile(parent)?, &meter, bounds, &earlier);
            deadline.add(parent, &meter);
        }
        let (listener, profile) = (mpsc::unbounded_channel().0, profile(&run)?);
        let tree = Tree { engine: engine.clone(), listener, earlier, to_cancel: Vec::new(), is_stepwise: true };
        let driver = Driver::restore(Arc::new(tree), run, profile, &meter).await?;
        deadline.add(&driver.run, &driver.meter);
        Ok(Self { driver, deadline })
    }
}
