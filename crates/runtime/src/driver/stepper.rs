//! Driving a run one step at a time, for a cluster that gives each step to any node.
//!
//! Each step starts from the journal and is safe to take twice, even at once: of two that rival, one is stored.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use workforce_core::{ApprovalState, Ending, Failure, Next, OpenCall, Status, Step, Turn, child_run_id};

use super::taken::{Absent, Taken};
use super::tool_step::Settled;
use super::{Driver, Halt, Stop};
use crate::engine::Engine;
use crate::telemetry::RunWatch;
use crate::{Error, Result};

const HAND_OVER_POLL: Duration = Duration::from_millis(20);

/// What a run needs next. A cluster keeps this in its history, so it holds nothing that was said in the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Due {
    /// [`Stepper::advance`].
    Advance,
    /// [`Stepper::call`], for each of these calls.
    Calls(Vec<u32>),
    /// That this delegate's run be driven, and then the same call again.
    Delegate(String),
    /// A person's decision.
    Person,
    /// The same step on another node, since this one lacks something.
    Elsewhere,
    /// Nothing: it is over.
    Nothing(Status),
}

/// Takes steps of any run in the store.
#[derive(Clone)]
pub struct Stepper(pub(crate) Weak<Engine>);

enum Stepped {
    Due(Due),
    Stop(Stop),
}

impl Stepper {
    fn engine(&self) -> Result<Arc<Engine>> {
        self.0.upgrade().ok_or_else(|| Error::System("the workforce has been closed".to_owned()))
    }

    /// Calls the model if that is due, and ends or parks the run if that is.
    ///
    /// On its `last_try`, a step is not passed elsewhere: what this node lacks fails the run or the call.
    pub async fn advance(&self, run: &str, last_try: bool) -> Result<Due> {
        self.step(run, last_try, |driver| Box::pin(driver.advance_once())).await
    }

    /// Settles one tool call, unless that has been done.
    pub async fn call(&self, run: &str, call: u32, last_try: bool) -> Result<Due> {
        self.step(run, last_try, |driver| Box::pin(driver.settle_one(call, last_try))).await
    }

    /// Cancels the run and those under it, unless it is over.
    pub async fn cancel(&self, run: &str) -> Result<()> {
        let ledger = &self.engine()?.ledger;
        match ledger.store.run(run).await? {
            Some(run) if !run.status.is_finished() => ledger.cancel_idle(&run).await,
            _ => Ok(()),
        }
    }

    /// What a run that waited needs, in case no signal came to say so. This takes no step.
    pub async fn look(&self, run: &str) -> Result<Due> {
        let status = self.engine()?.ledger.store.run(run).await?.map_or(Status::Cancelled, |run| run.status);
        Ok(match status {
            _ if status.is_finished() => Due::Nothing(status),
            Status::Interrupted => Due::Advance,
            _ => Due::Person,
        })
    }

    async fn step(
        &self,
        run: &str,
        last_try: bool,
        work: impl FnOnce(&Driver) -> BoxFuture<'_, Result<Stepped, Halt>>,
    ) -> Result<Due> {
        let engine = self.engine()?;
        let (ledger, mut words) = (&engine.ledger, engine.ledger.feed.of_tree(run));
        let Taken { driver, deadline } = match Taken::up(&engine, run).await? {
            Ok(taken) => taken,
            Err(Absent::Over(status)) => return Ok(Due::Nothing(status)),
            Err(Absent::Lacking(_)) if !last_try => return Ok(Due::Elsewhere),
            Err(Absent::Lacking(mut error)) => {
                engine.edition().secrets.redact(&mut error);
                tracing::warn!(run, "no node could take a step: {error}");
                ledger.end(run, 0, Ending::Failed { error, failure: Failure::Other }).await?;
                return Ok(Due::Nothing(Status::Failed));
            }
        };
        let ended_meanwhile = async {
            loop {
                words.step(|other, stops| stops && other == run).await;
                // A store that cannot be read just now is no reason to drop a tool that is running.
                match ledger.store.run(run).await {
                    Ok(Some(run)) if run.status.is_finished() => return run.status,
                    Ok(None) => return Status::Cancelled,
                    _ => {}
                }
            }
        };
        let earlier = driver.log().steps.len();
        let stop = tokio::select! {
            biased;
            late = deadline.passed() => return late.end(ledger).await.map(|()| Due::Advance),
            status = ended_meanwhile => return Ok(Due::Nothing(status)),
            stepped = work(&driver) => match stepped {
                Ok(Stepped::Due(due)) => return Ok(due),
                Ok(Stepped::Stop(stop)) => stop,
                Err(halt) => driver.halted(halt)?,
            },
        };
        let due = match &stop {
            Stop::Parked => driver.park().await.map(|()| Due::Person)?,
            Stop::Ended(ending) => {
                let has_open_calls = !driver.log().turn.open_calls().is_empty();
                driver.record(Step::Ended(ending.clone())).await?;
                if has_open_calls {
                    ledger.cancel_under(run).await?;
                }
                Due::Nothing(Step::Ended(ending.clone()).status())
            }
        };
        driver.report(RunWatch::start(&engine, &driver.run).after(driver.worked()), earlier, &Ok(stop));
        Ok(due)
    }
}

impl Driver {
    async fn advance_once(&self) -> Result<Stepped, Halt> {
        let was_decided = matches!(self.log().steps.last(), Some(Step::Decided { .. })) && self.run.parent().is_some();
        if self.run.status == Status::Waiting || was_decided {
            if self.ready_calls().await?.is_empty() && self.run.status == Status::Waiting {
                return Ok(Stepped::Due(Due::Person));
            }
            self.record(Step::Resumed).await?;
        }
        if self.log().turn.next() == Next::CallModel {
            self.model_step().await?;
        }
        let next = self.log().turn.next();
        Ok(match next {
            Next::Conclude => match self.conclude().await? {
                Some(ending) => Stepped::Stop(Stop::Ended(ending)),
                None => Stepped::Due(Due::Advance),
            },
            Next::CallTools(_) | Next::WaitForApproval => match self.ready_calls().await? {
                ready if ready.is_empty() => Stepped::Stop(Stop::Parked),
                ready => {
                    self.check_budget_for(&ready)?;
                    Stepped::Due(Due::Calls(ready.iter().map(|open| open.call).collect()))
                }
            },
            Next::CallModel | Next::Nothing => Stepped::Due(Due::Advance),
        })
    }

    /// The open calls that wait for no person, here or in a delegate.
    async fn ready_calls(&self) -> Result<Vec<OpenCall>> {
        let (open_calls, mut ready) = (self.log().turn.open_calls().to_vec(), Vec::new());
        for open in open_calls {
            if !self.waits(&self.run.id, &open).await? {
                ready.push(open);
            }
        }
        Ok(ready)
    }

    async fn waits(&self, run: &str, open: &OpenCall) -> Result<bool> {
        let child = child_run_id(run, open.call);
        if !self.tree.earlier.iter().any(|run| run.id == child && run.status == Status::Waiting) {
            return Ok(open.approval == ApprovalState::Pending);
        }
        let steps = self.engine().ledger.store.steps(&child).await?;
        let turn: Turn = steps.iter().map(|record| &record.step).collect();
        for open in turn.open_calls() {
            if !Box::pin(self.waits(&child, open)).await? {
                return Ok(false);
            }
        }
        Ok(!turn.open_calls().is_empty())
    }

    /// A top run is parked only once the cluster has it. Until then, whoever holds it may still be adding decisions.
    async fn park(&self) -> Result<()> {
        let (ledger, id) = (&self.engine().ledger, &self.run.id);
        let mut run = self.run.clone();
        while run.parent().is_none() && !run.in_cluster && matches!(run.status, Status::Running | Status::Interrupted) {
            match if run.status == Status::Interrupted { ledger.store.claim(id).await? } else { None } {
                Some(_claim) => ledger.store.hand_over(id).await?,
                None => tokio::time::sleep(HAND_OVER_POLL).await,
            }
            run = ledger.record(id).await?;
        }
        self.record(Step::Parked).await
    }

    async fn settle_one(&self, call: u32, last_try: bool) -> Result<Stepped, Halt> {
        let open = self.log().turn.open_calls().iter().find(|open| open.call == call).copied();
        Ok(Stepped::Due(match open.filter(|open| open.approval != ApprovalState::Pending) {
            None => Due::Advance,
            Some(open) if !last_try && self.is_for_another_tree(&open).await? => Due::Elsewhere,
            Some(open) => match self.settle(open).await? {
                Settled::Here => Due::Advance,
                Settled::ChildWaits => Due::Delegate(child_run_id(&self.run.id, call)),
            },
        }))
    }

    /// In a rolling deploy, the node that offered the model this call may have had newer files than this one.
    async fn is_for_another_tree(&self, open: &OpenCall) -> Result<bool> {
        let (call, world) = (self.call_of(open)?, self.engine().world().await?);
        let registered = |worker: &str| world.standing.workers.get(worker);
        let is_behind = registered(&self.run.worker).is_some_and(|held| held.digest != self.profile.digest());
        let delegate = call.arguments["worker"].as_str().filter(|_| call.name == "delegate");
        if delegate.is_some_and(|worker| registered(worker).is_some() && world.profile(worker).is_none()) {
            return Ok(true);
        }
        Ok(is_behind && self.reach(|_| false).await?.accept(&call).is_err())
    }
}
