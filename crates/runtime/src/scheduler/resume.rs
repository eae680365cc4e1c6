//! Continuing a run: after an interruption, a person's decision, or a delay.
//!
//! Each is a step that is stored from outside the run, after which someone must drive it. If nobody does, this process
//! claims the run. Otherwise the step itself keeps the present driver from parking it.

use std::sync::Arc;
use std::time::Duration;

use workforce_core::run::{CallId, Meter, Record, RunId, RunRecord, Status, Step, Turn};
use workforce_core::store::Claim;

use super::start::check_size;
use super::{Run, Scheduler};
use crate::events::Listener;
use crate::runs::{Decision, Follower, Until, Verdict, usage_within};
use crate::step::{Driver, meter_of};
use crate::users::check_id;
use crate::world::actor;
use crate::{Error, Outcome, Result};

/// A driver that has just parked its run lets go of it a moment after others can see that.
const CLAIM_AGAIN_AFTER: Duration = Duration::from_millis(10);
const MAX_CLAIM_TRIES: usize = 500;

/// The waits that end as a run goes on.
#[derive(Default)]
struct Ended<'a> {
    decision: Option<(&'a Decision, Vec<CallId>)>,
    /// The delegates whose delays are over.
    delays: Vec<RunId>,
}

impl Scheduler {
    /// Continues the top run that `id` is, or is under, and tries at once whatever waits for a time.
    pub(crate) async fn resume(self: &Arc<Self>, id: &RunId) -> Result<Run> {
        let top = id.top();
        let asked_for = self.runs().record(id).await?;
        if self.cluster().is_some() && asked_for.in_cluster {
            // The cluster has it, but may have lost it, so it is woken again.
            let follower = Follower::of_tree(self.runs(), &top);
            let after = self.runs().last_position(&top).await?;
            return Ok(self.pass_to_cluster(self.runs().record(&top).await?, None, follower, after));
        }
        let Some(claim) = self.claim_unless_driven(&top).await? else {
            if self.cluster().is_some() || self.runs().record(&top).await?.status.is_finished() {
                return Ok(self.onlooker(&top));
            }
            let why = format!("the run {top} is being driven already, by this process, another or a cluster");
            return Err(Error::Conflict(why));
        };
        let tree = self.runs().tree(&top).await?;
        let delayed: Vec<RunId> = tree.iter().filter(|run| run.wake_at.is_some()).map(|run| run.id.clone()).collect();
        let turns = self.runs().turns_within(&top).await?;
        let is_blocked = turns.get(&top).is_none_or(|turn| turn.blocked(&top, &turns).is_some());
        if tree[0].status != Status::Running && is_blocked && delayed.is_empty() {
            return Ok(self.onlooker(&top));
        }
        self.take_over(&top, claim, Ended { delays: delayed, ..Ended::default() }).await
    }

    /// Stores a person's decision, and continues the run. It is taken at once, whatever else is running.
    pub async fn decide(self: &Arc<Self>, mut decision: Decision) -> Result<Run> {
        if let Some(key) = &decision.key {
            check_id("idempotency key", key)?;
        }
        if matches!(&decision.verdict, Verdict::Answer(answer) if answer.trim().is_empty()) {
            return Err(Error::Invalid("the answer is empty".to_owned()));
        }
        if let Verdict::Deny(text) | Verdict::Answer(text) = &mut decision.verdict {
            check_size("an answer or a reason", text)?;
            self.services.world.snapshot().secrets.redact(text);
        }
        decision.by = decision.by.or_else(actor);
        match self.decide_anew(&decision).await {
            Err(Error::Conflict(_)) if self.runs().is_repeated(&decision).await? => {
                self.rejoin(&self.runs().record(&decision.id.top()).await?).await
            }
            decided => decided,
        }
    }

    async fn decide_anew(self: &Arc<Self>, decision: &Decision) -> Result<Run> {
        let top = decision.id.top();
        if self.runs().is_repeated(decision).await? {
            return self.rejoin(&self.runs().record(&top).await?).await;
        }
        let claim = self.claim_unless_driven(&top).await?;
        let calls = self.runs().calls_meant(decision).await?;
        if !matches!(decision.verdict, Verdict::Deny(_)) {
            self.check_can_be_made(&calls).await?;
        }
        let ended = Ended { decision: Some((decision, calls)), ..Ended::default() };
        if let Some(claim) = claim {
            return self.take_over(&top, claim, ended).await;
        }

        let follower = Follower::of_tree(self.runs(), &top);
        let stored = self.store_ended(&ended).await?;
        let after = stored.first().ok_or_else(|| decided_meanwhile(decision))?.position - 1;
        Ok(match self.ensure_driven(&top, &stored).await? {
            Some(run) => run,
            None => self.follow(top, follower, after),
        })
    }

    /// Ends the delay of `run`, and gives its top run if this process has taken that over.
    pub(super) async fn wake(self: &Arc<Self>, run: &RunRecord) -> Result<Option<Run>> {
        let top = run.id.top();
        let claim = self.claim_unless_driven(&top).await?;
        // Another node may have woken it since it was listed.
        if self.runs().record(&run.id).await?.wake_at != run.wake_at {
            return Ok(None);
        }
        let ended = Ended { delays: vec![run.id.clone()], ..Ended::default() };
        match claim {
            Some(claim) => self.take_over(&top, claim, ended).await.map(Some),
            None => self.ensure_driven(&top, &self.store_ended(&ended).await?).await,
        }
    }

    /// Cancels a run, and lets a cluster or the runs above it know.
    pub(crate) async fn cancel(self: &Arc<Self>, id: &RunId) -> Result<Outcome> {
        let outcome = self.runs().cancel(id).await?;
        let Some(cluster) = self.cluster().cloned() else { return Ok(outcome) };
        // The journal has it as cancelled, so a cluster that does not hear of it now finds out when it next looks.
        if id.is_top() {
            let id = id.clone();
            self.passing.spawn(async move { cluster.cancel(&id).await });
        } else if self.runs().record(&id.top()).await?.status == Status::Interrupted {
            drop(self.resume(id).await);
        } else {
            self.notify_cluster(id);
        }
        Ok(outcome)
    }

    /// The claim on the top run `top`, unless it is over or someone drives it.
    async fn claim_unless_driven(&self, top: &RunId) -> Result<Option<Claim>> {
        for _ in 0..MAX_CLAIM_TRIES {
            let status = self.runs().record(top).await?.status;
            if status == Status::Running || status.is_finished() {
                break;
            }
            if let Some(claim) = self.runs().store.claim(top).await? {
                return Ok(Some(claim));
            }
            tokio::time::sleep(CLAIM_AGAIN_AFTER).await;
        }
        Ok(None)
    }

    async fn store_ended(&self, ended: &Ended<'_>) -> Result<Vec<Record>> {
        let mut stored = Vec::new();
        if let Some((decision, calls)) = &ended.decision {
            for call in calls {
                stored.extend(self.runs().store_decision(call, decision).await?);
            }
        }
        for run in ended.delays.iter().filter(|run| !run.is_top()) {
            stored.extend(self.runs().end_delay(run).await?);
        }
        Ok(stored)
    }

    /// Sees to it that the steps which were `stored` while someone drove `top` take effect. That driver may have parked
    /// the run since, and this process then takes it over.
    async fn ensure_driven(self: &Arc<Self>, top: &RunId, stored: &[Record]) -> Result<Option<Run>> {
        if stored.is_empty() {
            return Ok(None);
        }
        for record in stored {
            self.runs().wake_top(&record.run).await?;
            self.notify_cluster(&record.run);
        }
        match self.claim_unless_driven(top).await? {
            Some(claim) => self.take_over(top, claim, Ended::default()).await.map(Some),
            None => Ok(None),
        }
    }

    /// Stores that `top` goes on and which waits have ended, and has it driven.
    async fn take_over(self: &Arc<Self>, top: &RunId, claim: Claim, ended: Ended<'_>) -> Result<Run> {
        let tree = self.runs().tree(top).await?;
        let after = self.runs().last_position(top).await?;
        let (run, stored) = if self.cluster().is_some() {
            let follower = Follower::of_tree(self.runs(), top);
            // The cluster may be taking its steps already, and `Resumed` would fence those off.
            if Turn::from_iter(&self.runs().steps(top).await?).is_parked() {
                self.runs().append(Record::new(top, 0, Step::Resumed), None).await?;
            }
            let stored = self.store_ended(&ended).await?;
            (self.pass_to_cluster(tree[0].clone(), Some(claim), follower, after), stored)
        } else {
            let (listener, events) = Listener::channel();
            // This fails, with nothing stored, if the run's worker or model is gone.
            let driver = self.restore_top(&tree, listener.clone()).await?;
            let to_cancel = self.runs().store.cancel_requests().await?;
            driver.record(Step::Resumed).await?;
            let stored = self.store_ended(&ended).await?;
            let of_delegates: Vec<_> = stored.iter().filter(|record| record.run != *top).cloned().collect();
            driver.announce(&of_delegates).await?;
            driver.catch_up().await?;
            (self.drive_here(driver, Some(claim), to_cancel, after, (listener, events)), stored)
        };
        match ended.decision {
            Some((decision, _)) if stored.is_empty() => {
                run.detach();
                Err(decided_meanwhile(decision))
            }
            _ => Ok(run),
        }
    }

    async fn restore_top(&self, tree: &[RunRecord], listener: Listener) -> Result<Driver> {
        let run = tree[0].clone();
        let world = self.services.world.of(&run.setup.principal).await?;
        let profile = self.services.world.profile(&world, world.inventory.id_since(&run.worker, run.setup.seq))?;
        let limits = &world.catalog.grants.limits;
        let of_tree = Meter::tree(limits, usage_within(tree, &run.id), tree.len() as u32 - 1);
        let meter = meter_of(&run, &profile, &of_tree, limits, tree);
        Driver::restore(self.services.clone(), listener, run, profile, meter).await
    }

    /// A handle, with no events, on a run that this call does not drive.
    pub(super) fn onlooker(&self, top: &RunId) -> Run {
        let runs = self.runs().clone();
        let id = top.clone();
        let work = async move { runs.wait(&id, Until::Stopped).await };
        Run::spawn(self.runs(), top.clone(), 0, Listener::channel().1, work)
    }

    /// A handle on a run that another driver has, with its events after the position `after`.
    fn follow(&self, top: RunId, follower: Follower, after: u64) -> Run {
        let (listener, events) = Listener::channel();
        let work = follower.forward(top.clone(), after, listener);
        Run::spawn(self.runs(), top, after, events, work)
    }
}

fn decided_meanwhile(decision: &Decision) -> Error {
    Error::Conflict(format!("the call {} has been decided already", decision.id))
}
