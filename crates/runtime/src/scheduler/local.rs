//! The scheduler in this process. A run is a future, and a delegate is a future inside its parent's.

use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use futures::future::{BoxFuture, join_all};
use tokio::sync::{Semaphore, mpsc, watch};
use tracing::Instrument;
use workforce_core::failure::Failure;
use workforce_core::model::ModelError;
use workforce_core::run::{Ending, RunId, Step};
use workforce_core::store::Claim;

use super::detached::Detached;
use super::{Run, Scheduler};
use crate::events::{Event, Listener};
use crate::step::{Driver, Due, Services, Stepped, Stop, Work, meter_of};
use crate::telemetry::RunWatch;
use crate::{Error, Result};

/// The most calls of one reply that run at once.
const MAX_PARALLEL_CALLS: usize = 32;

/// What the runs under one top run share while they are driven.
struct Tree {
    services: Arc<Services>,
    listener: Listener,
    /// The runs that someone asked to cancel while nobody drove them.
    to_cancel: Vec<RunId>,
}

/// Calls that run side by side.
struct Group<'a> {
    detached: &'a Detached,
    slots: Semaphore,
    /// How many of them are neither done nor waiting.
    busy: watch::Sender<usize>,
}

impl Scheduler {
    /// Drives a top run on a task of its own, until it stops. Its events start after the position `after`.
    pub(super) fn drive_here(
        &self,
        driver: Driver,
        claim: Option<Claim>,
        to_cancel: Vec<RunId>,
        after: u64,
        (listener, events): (Listener, mpsc::UnboundedReceiver<Event>),
    ) -> Run {
        let id = driver.run.id.clone();
        let tree = Tree { services: self.services.clone(), listener, to_cancel };
        let work = async move {
            let stopped = tree.drive(&driver).await;
            drop(claim);
            match stopped {
                // The journal has the outage, so the outcome tells of it.
                Ok(_) | Err(Error::Model(ModelError::Unavailable(_))) => driver.runs().outcome(&driver.run.id).await,
                Err(error) => Err(error),
            }
        };
        Run::spawn(self.runs(), id, after, events, work)
    }
}

impl Tree {
    /// Drives one run until it stops. This is boxed because a delegate is driven in the same way.
    fn drive<'a>(&'a self, driver: &'a Driver) -> BoxFuture<'a, Result<Stop>> {
        Box::pin(async move {
            let watch = RunWatch::start(driver.recorder(), &driver.run);
            let earlier = driver.log().steps.len();
            let stopped = self.drive_within_limits(driver).instrument(watch.span()).await;
            match &stopped {
                Ok(stop) => driver.report(watch, earlier, stop),
                Err(error) => watch.broke(error),
            }
            stopped
        })
    }

    /// Cancelling a run, or its running out of time, drops its steps and those of its delegates.
    async fn drive_within_limits(&self, driver: &Driver) -> Result<Stop> {
        let runs = &self.services.runs;
        let registration = runs.active.enter(&driver.run.id, &runs.store);
        if self.to_cancel.contains(&driver.run.id) {
            registration.cancelled.cancel();
        }
        let ending = tokio::select! {
            biased;
            () = registration.cancelled.cancelled() => Ending::Cancelled,
            error = out_of_time(driver) => Ending::Failed { error, failure: Failure::Budget },
            stopped = self.take_steps(driver) => return stopped,
        };
        if ending != Ending::Cancelled {
            // A process that was frozen finds its time used up, though another may have gone on with the run since.
            driver.catch_up().await?;
        }
        driver.cut_short(ending.clone()).await?;
        Ok(Stop::Ended(ending))
    }

    /// Takes the steps of a run, and beside them those of its background delegates.
    async fn take_steps(&self, driver: &Driver) -> Result<Stop> {
        let (detached, delegates) = Detached::new();
        let detached = &detached;
        let mut beside = pin!(delegates.for_each_concurrent(None, |delegate| async move {
            detached.stopped(&delegate, self.drive_child(driver, &delegate).await.err());
        }));
        let stopped = tokio::select! {
            biased;
            stopped = self.take_own_steps(driver, detached) => stopped,
            () = &mut beside => Err(Error::System("the background delegates were dropped".to_owned())),
        };
        // A failure has cancelled them. An error lets them finish, so that none of their tools is interrupted.
        if !matches!(stopped, Ok(Stop::Ended(Ending::Failed { .. }))) {
            detached.close();
            beside.await;
        }
        stopped
    }

    async fn take_own_steps(&self, driver: &Driver, detached: &Detached) -> Result<Stop> {
        let id = &driver.run.id;
        let mut subscription = None;
        loop {
            detached.check()?;
            let due = match driver.step(Work::Advance).await? {
                Stepped::Due(due) => detached.take_from(due),
                Stepped::Stop(stop) if driver.stop(&stop).await? != Due::Advance => return Ok(stop),
                Stepped::Stop(_) => Due::Advance,
            };
            match (due, &mut subscription) {
                (Due::Advance, _) => {}
                (Due::Calls(calls), _) => self.settle_all(driver, &calls, detached).await?,
                (Due::Listen, listening) => {
                    match listening {
                        Some(listening) => detached.listen(id, listening).await,
                        // It looks once more, for what was stored before it subscribed.
                        None => *listening = Some(self.services.runs.feed.subscribe(id)),
                    }
                    driver.catch_up().await?;
                }
                _ => return Err(Error::Conflict(format!("the run {id} is parked"))),
            }
        }
    }

    /// An error in one call lets the others finish, so that no tool is interrupted by its sibling.
    async fn settle_all(&self, driver: &Driver, calls: &[u32], detached: &Detached) -> Result<()> {
        let group =
            Group { slots: Semaphore::new(MAX_PARALLEL_CALLS), busy: watch::Sender::new(calls.len()), detached };
        let settling: Vec<_> = calls.iter().map(|call| self.settle(driver, *call, &group)).collect();
        join_all(settling).await.into_iter().collect()
    }

    /// Works on a call until it is done. One that waits is looked at again for as long as a sibling is busy, so that a
    /// decision takes effect at once.
    async fn settle(&self, driver: &Driver, call: u32, group: &Group<'_>) -> Result<()> {
        let mut subscription = None;
        loop {
            let slot = group.slots.acquire().await;
            let due = self.work_on(driver, call).await.map(|due| group.detached.take_from(due));
            drop(slot);
            group.busy.send_modify(|busy| *busy -= 1);
            if due? != Due::Wait || *group.busy.borrow() == 0 {
                return Ok(());
            }
            let own = &driver.run.id;
            let child = own.child(call);
            let subscription = subscription.get_or_insert_with(|| self.services.runs.feed.subscribe(own));
            let mut busy = group.busy.subscribe();
            tokio::select! {
                biased;
                _ = busy.wait_for(|busy| *busy == 0) => return Ok(()),
                () = subscription.step(|run, _| run == own || run.is_within(&child)) => {}
            }
            driver.catch_up().await?;
            group.busy.send_modify(|busy| *busy += 1);
        }
    }

    async fn work_on(&self, driver: &Driver, call: u32) -> Result<Due> {
        loop {
            let child = match driver.step(Work::Call(call)).await? {
                Stepped::Due(Due::Delegate(child)) => child,
                Stepped::Due(due) => return Ok(due),
                Stepped::Stop(_) => return Ok(Due::Advance),
            };
            let driven = self.drive_child(driver, &child).instrument(driver.span_of_delegation(call)).await;
            if let Stop::Parked(_) = driven? {
                driver.leave_delegation(call);
                return Ok(Due::Wait);
            }
        }
    }

    async fn drive_child(&self, parent: &Driver, id: &RunId) -> Result<Stop> {
        match self.restore_and_drive(parent, id).await {
            // It was cancelled just as it went on.
            Err(error @ Error::Conflict(_)) => {
                self.services.runs.record(id).await?.ending().map(Stop::Ended).ok_or(error)
            }
            driven => driven,
        }
    }

    async fn restore_and_drive(&self, parent: &Driver, id: &RunId) -> Result<Stop> {
        let live = &self.services.world;
        let tree = self.services.runs.tree(id).await?;
        let run = tree[0].clone();
        let world = live.of(&run.setup.principal).await?;
        let profile = live.profile_of_run(&world, &run)?;
        let meter = meter_of(&run, &profile, &parent.meter, &world.catalog.grants.limits, &tree);
        let child = Box::new(Driver::restore(self.services.clone(), self.listener.clone(), run, profile, meter).await?);
        let has_had_driver = child.log().steps.len() > 1;
        if has_had_driver {
            child.record(Step::Resumed).await?;
        }
        self.drive(&child).await
    }
}

async fn out_of_time(driver: &Driver) -> String {
    let Some((limit, reached)) = driver.meter.time_limit() else { return std::future::pending().await };
    if let Some(left) = limit.checked_sub(driver.worked()) {
        tokio::time::sleep(left).await;
    }
    reached.to_string()
}
