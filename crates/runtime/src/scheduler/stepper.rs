//! A node's side of a cluster: taking one step of any run, from its journal alone.

use std::sync::{Arc, Weak};
use std::time::Duration;

use workforce_core::failure::Failure;
use workforce_core::run::{Ending, RunId, Status};

use super::Scheduler;
use super::restore::{Found, find};
use crate::events::Subscription;
use crate::runs::Runs;
use crate::step::{Driver, Due, Services, Stepped, Stop, Work};
use crate::telemetry::RunWatch;
use crate::{Error, Result};

const HAND_OVER_POLL: Duration = Duration::from_millis(20);

/// Takes steps of any run in the store.
#[derive(Clone)]
pub struct Stepper(Weak<Services>);

impl Stepper {
    pub(super) fn of(scheduler: &Scheduler) -> Self {
        Self(Arc::downgrade(&scheduler.services))
    }

    fn services(&self) -> Result<Arc<Services>> {
        self.0.upgrade().ok_or_else(|| Error::System("the workforce has been closed".to_owned()))
    }

    /// Takes one step. On its `last_try`, it is not passed elsewhere: what this node lacks fails the run or the call.
    pub async fn step(&self, run: &RunId, work: Work, last_try: bool) -> Result<Due> {
        let services = self.services()?;
        let runs = &services.runs;
        let subscription = runs.feed.subscribe(run);
        let (driver, deadline) = match find(&services, run).await? {
            Found::Run(driver, deadline) => (driver, deadline),
            Found::Over(status) => return Ok(Due::Nothing(status)),
            Found::Lacking(_) if !last_try => return Ok(Due::Elsewhere),
            Found::Lacking(mut error) => {
                services.world.snapshot().secrets.redact(&mut error);
                tracing::warn!(run = run.as_str(), "no node could take a step: {error}");
                runs.end(run, 0, Ending::Failed { error, failure: Failure::Other }).await?;
                return Ok(Due::Nothing(Status::Failed));
            }
        };
        if let Work::Call(call) = work
            && !last_try
            && driver.is_behind_for(call).await?
        {
            return Ok(Due::Elsewhere);
        }

        let earlier = driver.log().steps.len();
        let stepped = tokio::select! {
            biased;
            late = deadline.passed() => return late.end(runs).await.map(|()| Due::Advance),
            status = ended(runs, run, subscription) => return Ok(Due::Nothing(status)),
            stepped = driver.step(work) => stepped?,
        };
        if let Work::Call(call) = work {
            driver.leave_delegation(call);
        }
        let stop = match stepped {
            Stepped::Due(due) => return Ok(due),
            Stepped::Stop(stop) => stop,
        };
        if matches!(stop, Stop::Parked(_)) {
            wait_for_hand_over(&driver).await?;
        }
        let due = driver.stop(&stop).await?;
        if due != Due::Advance {
            driver.report(RunWatch::start(driver.recorder(), &driver.run).after(driver.worked()), earlier, &stop);
        }
        Ok(due)
    }

    /// Cancels the run and those under it, unless it is over.
    pub async fn cancel(&self, run: &RunId) -> Result<()> {
        let runs = &self.services()?.runs;
        match runs.store.run(run).await? {
            Some(run) if !run.status.is_finished() => runs.cancel_idle(&run).await,
            _ => Ok(()),
        }
    }

    /// What a run that waited needs, in case no signal came to say so. This takes no step.
    pub async fn look(&self, run: &RunId) -> Result<Due> {
        let status = self.services()?.runs.store.run(run).await?.map_or(Status::Cancelled, |run| run.status);
        Ok(match status {
            _ if status.is_finished() => Due::Nothing(status),
            Status::Interrupted => Due::Advance,
            _ => Due::Wait,
        })
    }
}

/// Returns when something else has ended `run`.
async fn ended(runs: &Runs, run: &RunId, mut subscription: Subscription) -> Status {
    loop {
        subscription.step(|other, stops| stops && other == run).await;
        // A store that cannot be read just now is no reason to drop a tool that is running.
        match runs.store.run(run).await {
            Ok(Some(run)) if run.status.is_finished() => return run.status,
            Ok(None) => return Status::Cancelled,
            _ => {}
        }
    }
}

/// A top run is parked only once the cluster has it. Until then, whoever holds it may still be adding decisions.
async fn wait_for_hand_over(driver: &Driver) -> Result<()> {
    let store = &driver.runs().store;
    let mut run = driver.run.clone();
    while run.id.is_top() && !run.in_cluster && matches!(run.status, Status::Running | Status::Interrupted) {
        let claim = if run.status == Status::Interrupted { store.claim(&run.id).await? } else { None };
        match claim {
            Some(_claim) => store.hand_over(&run.id).await?,
            None => tokio::time::sleep(HAND_OVER_POLL).await,
        }
        run = driver.runs().record(&run.id).await?;
    }
    Ok(())
}
