//! Restoring any run of a tree for one step, with the limits of the runs above it.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use workforce_core::failure::Failure;
use workforce_core::run::{Ending, Meter, RunId, RunRecord, Status, now};
use workforce_core::store::RunFilter;

use crate::events::Listener;
use crate::runs::{Runs, usage_within};
use crate::step::{Driver, Services, meter_of, millis};
use crate::{Error, Result};

/// What a node finds of a run.
pub(super) enum Found {
    Run(Box<Driver>, Deadline),
    Over(Status),
    /// This node lacks the run, its worker or its model.
    Lacking(String),
}

/// When the first of a run and those above it is out of time.
#[derive(Default)]
pub(super) struct Deadline(Option<(Instant, Late)>);

pub(super) struct Late {
    run: RunId,
    limit_ms: u64,
    error: String,
}

impl Late {
    /// The run is read again, since it may have waited for a person while this node was frozen.
    pub(super) async fn end(self, runs: &Runs) -> Result<()> {
        let run = until_now(&runs.record(&self.run).await?);
        if run.status == Status::Waiting || run.worked_ms < self.limit_ms {
            return Ok(());
        }
        runs.end(&run.id, run.worked_ms, Ending::Failed { error: self.error, failure: Failure::Budget }).await
    }
}

impl Deadline {
    fn add(&mut self, run: &RunRecord, meter: &Meter) {
        let Some((limit, error)) = meter.time_limit() else { return };
        let Some(at) = Instant::now().checked_add(limit.saturating_sub(Duration::from_millis(run.worked_ms))) else {
            return;
        };
        if self.0.as_ref().is_none_or(|(first, _)| at < *first) {
            self.0 = Some((at, Late { run: run.id.clone(), limit_ms: millis(limit), error: error.to_string() }));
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

pub(super) async fn find(services: &Arc<Services>, id: &RunId) -> Result<Found> {
    let runs = &services.runs;
    let mut tree = runs.store.runs(&RunFilter::within(&id.top())).await?;
    tree.reverse();
    let mut above: Vec<_> = tree.iter().filter(|run| id.is_within(&run.id)).map(until_now).collect();
    if let Some(ended) = above.iter().find(|run| run.status.is_finished()) {
        // Whoever ended it may have stopped before it had ended the runs under it.
        if tree.iter().any(|run| run.id.is_within(&ended.id) && !run.status.is_finished()) {
            runs.cancel_under(&ended.id).await?;
        }
        let own = above.last().map(|run| run.status).filter(|status| status.is_finished());
        return Ok(Found::Over(own.unwrap_or(Status::Cancelled)));
    }
    // A request is left in the store when it comes while a process is passing the run to the cluster.
    let to_cancel = runs.store.cancel_requests().await?;
    if let Some(unwanted) = above.iter().find(|run| to_cancel.contains(&run.id)) {
        runs.cancel_idle(unwanted).await?;
        return Ok(Found::Over(Status::Cancelled));
    }
    let Some(run) = above.pop().filter(|run| run.id == *id) else {
        return Ok(Found::Lacking(format!("the run {id} is not in this node's state")));
    };
    match restore(services, &tree, &above, run).await {
        Err(error @ (Error::Store(_) | Error::System(_))) => Err(error),
        Err(error) => Ok(Found::Lacking(error.to_string())),
        found => found,
    }
}

async fn restore(services: &Arc<Services>, tree: &[RunRecord], above: &[RunRecord], run: RunRecord) -> Result<Found> {
    let world = services.world.of(&run.setup.principal).await?;
    let profile_of = |run: &RunRecord| services.world.profile_of_run(&world, run);
    let limits = &world.catalog.grants.limits;
    let mut meter = Meter::tree(limits, usage_within(tree, &run.id.top()), tree.len() as u32 - 1);
    let mut deadline = Deadline::default();
    for on_the_way in above.iter().chain([&run]) {
        meter = meter_of(on_the_way, &*profile_of(on_the_way)?, &meter, limits, tree);
        deadline.add(on_the_way, &meter);
    }
    let profile = profile_of(&run)?;
    let driver = Driver::restore(services.clone(), Listener::nobody(), run, profile, meter).await?;
    Ok(Found::Run(Box::new(driver), deadline))
}
