//! The driver: it does the I/O that a turn asks for, and stores each step before it takes effect.

mod conversation;
mod decision;
mod delegate;
mod entry;
mod guard;
mod journal;
mod model_call;
mod model_step;
mod route;
mod stepper;
mod taken;
mod tool_step;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use tokio::sync::mpsc;
use tracing::Instrument;
use workforce_core::{
    Bounds, Ending, Failure, Message, Meter, Next, Profile, Reach, RunRecord, Schema, Situation, Status, Step, Usage,
    UserMessage, tree_counter,
};

pub use self::decision::Decision;
pub(crate) use self::entry::{rejoin, resume, start};
use self::journal::Log;
pub use self::stepper::{Due, Stepper};
pub use self::tool_step::read_resource;
use crate::api::event::Remark;
use crate::engine::Engine;
use crate::engine::ledger::usage_within;
use crate::models::{Lineup, alias_settings};
use crate::telemetry::RunWatch;
use crate::{Error, Event, Result};

/// What the runs under one top run share while they are driven.
struct Tree {
    engine: Arc<Engine>,
    listener: mpsc::UnboundedSender<Event>,
    /// The runs that were stored before this driver took over.
    earlier: Vec<RunRecord>,
    /// Those of them that someone asked to cancel meanwhile.
    to_cancel: Vec<String>,
    /// Whether a cluster drives the tree, and this process takes one step of it.
    is_stepwise: bool,
}

impl Tree {
    fn emit(&self, event: impl FnOnce() -> Event) {
        if !self.listener.is_closed() {
            drop(self.listener.send(event()));
        }
    }

    /// Cancels the runs under `run`, which nothing is driving any more.
    async fn cancel_under(&self, run: &str) -> Result<()> {
        let ledger = &self.engine.ledger;
        let endings = ledger.cancel_under(run).await?;
        ledger.told(&endings).await?.into_iter().for_each(|event| self.emit(|| event));
        Ok(())
    }
}

/// Why a run cannot take its next step.
enum Halt {
    /// The run fails, for this reason.
    Fail(Failure, String),
    /// The infrastructure failed. The run is left as it is, to be resumed.
    Broken(Error),
}

impl Halt {
    fn over_budget(error: String) -> Self {
        Self::Fail(Failure::Budget, error)
    }
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(fault: E) -> Self {
        Self::Broken(fault.into())
    }
}

/// Where a driver leaves its run.
enum Stop {
    Ended(Ending),
    Parked,
}

/// Drives one run.
struct Driver {
    tree: Arc<Tree>,
    /// Its row, as it was when this driver took over.
    run: RunRecord,
    profile: Arc<Profile>,
    /// A run keeps the instructions that it started on.
    instructions: Arc<str>,
    output: Option<Schema>,
    /// A coordinator that routes by rule may never need its model, so a fault here waits until it does.
    lineup: Result<Lineup, String>,
    meter: Arc<Meter>,
    /// The earlier turns of its conversation.
    history: Vec<Message>,
    log: Mutex<Log>,
    writing: tokio::sync::Mutex<()>,
    since: Instant,
}

impl Driver {
    /// A driver with no steps. It fails, before anything is stored, if the run could not make its first model call.
    fn new(tree: Arc<Tree>, run: RunRecord, profile: Arc<Profile>, above: &Arc<Meter>) -> Result<Self> {
        let edition = tree.engine.edition();
        let asked_for = || run.setup.output.clone().map(Schema::new).transpose().map_err(Error::Invalid);
        let output = if profile.output.is_some() { profile.output.clone() } else { asked_for()? };
        let lineup = match tree.engine.app.models.line_up(&run.setup.models, &edition.catalog.roster.config) {
            Err(fault) if profile.thinks() => return Err(fault.into()),
            lineup => lineup.map_err(|fault| fault.to_string()),
        };
        let meter = meter_of(&run, &profile, above, &edition.catalog.grants.bounds, &tree.earlier);
        let (instructions, history, log) = (profile.worker.instructions.clone(), Vec::new(), Mutex::default());
        let (writing, since) = (tokio::sync::Mutex::default(), Instant::now());
        Ok(Self { tree, run, profile, instructions, output, lineup, meter, history, log, writing, since })
    }

    /// Takes over a stored run, with the instructions that it started on.
    async fn restore(tree: Arc<Tree>, mut run: RunRecord, profile: Arc<Profile>, above: &Arc<Meter>) -> Result<Self> {
        let engine = tree.engine.clone();
        let (models, store) = (&engine.app.models, &engine.ledger.store);
        if !models.forced.is_empty() {
            run.setup.models =
                models.choose(&profile, &engine.edition().catalog.roster.config, &models.forced, &[], &[]);
            run.setup.forced_model.clone_from(&models.forced);
            run.setup.alias_settings = alias_settings(&models.forced, &engine.edition().catalog.roster.config);
        }
        let mut driver = Self::new(tree, run, profile, above)?;
        if let Some(instructions) =
            store.definition(&driver.run.digest).await?.as_ref().and_then(|json| json["instructions"].as_str())
        {
            driver.instructions = instructions.into();
        }
        if let Some((conversation, turn)) = &driver.run.conversation {
            driver.history = conversation::history(&**store, conversation, *turn).await?;
        }
        driver.catch_up().await?;
        Ok(driver)
    }

    fn engine(&self) -> &Engine {
        &self.tree.engine
    }

    fn worked(&self) -> Duration {
        Duration::from_millis(self.run.worked_ms) + self.since.elapsed()
    }

    /// How many of `what` the tree has taken on every node, before the one that this call takes.
    async fn count(&self, what: &str) -> Result<u32> {
        let taken = self.engine().ledger.store.count(&tree_counter(&self.run.id, what)).await?;
        Ok(u32::try_from(taken).unwrap_or(u32::MAX))
    }

    /// The reach of this run, read afresh.
    async fn reach(&self, at_delegation_limit: impl FnOnce(&Bounds) -> bool) -> Result<Reach> {
        let (world, news) = self.engine().world_for(&self.profile).await?;
        news.into_iter().for_each(|message| self.tell(Remark::Notice(message)));
        let earlier = self.history.iter().filter_map(|message| match message {
            Message::User(user) => user.skill.clone(),
            _ => None,
        });
        let situation = Situation {
            chain: self.run.setup.chain.clone(),
            at_delegation_limit: at_delegation_limit(&world.catalog.grants.bounds),
            invoked: earlier.chain(self.task().skill).collect(),
            loaded: self.loaded_skills(),
            approve: self.run.setup.approve.clone(),
        };
        Ok(Reach::new(world, &self.profile, situation))
    }

    /// The skills that this turn was started with, or has asked for.
    fn loaded_skills(&self) -> Vec<String> {
        let skill_of = |step: &Step| match step {
            Step::Asked(task) => task.skill.clone(),
            Step::Called(call) if call.tool == "loadSkill" => call.arguments["name"].as_str().map(str::to_owned),
            _ => None,
        };
        self.log().steps.iter().filter_map(skill_of).collect()
    }

    fn task(&self) -> UserMessage {
        match self.log().steps.first() {
            Some(Step::Asked(task)) => task.clone(),
            _ => UserMessage::new(&self.run.setup.task),
        }
    }

    /// Drives the run until it ends or waits.
    async fn drive(&self) -> Result<Stop> {
        let (watch, earlier) = (RunWatch::start(self.engine(), &self.run), self.log().steps.len());
        let stop = self.drive_to_stop().instrument(watch.span()).await;
        self.report(watch, earlier, &stop);
        stop
    }

    /// Tells `watch` how the run stopped, and what it used after its first `earlier` steps.
    fn report(&self, watch: RunWatch<'_>, earlier: usize, stop: &Result<Stop>) {
        let mut usage = Usage::default();
        for step in &self.log().steps[earlier..] {
            usage += step.usage();
        }
        match stop {
            Ok(Stop::Ended(ending)) => watch.stopped(Some(ending), usage, millis(self.worked())),
            Ok(Stop::Parked) => watch.stopped(None, usage, millis(self.worked())),
            Err(fault) => watch.broke(fault),
        }
    }

    fn halted(&self, halt: Halt) -> Result<Stop> {
        match halt {
            Halt::Fail(failure, mut error) => {
                self.engine().edition().secrets.redact(&mut error);
                Ok(Stop::Ended(Ending::Failed { error, failure }))
            }
            Halt::Broken(fault) => Err(fault),
        }
    }

    /// It is boxed because a delegation drives a child in the same way.
    fn drive_to_stop(&self) -> BoxFuture<'_, Result<Stop>> {
        Box::pin(async move {
            let ledger = &self.engine().ledger;
            let presence = ledger.active.enter(&self.run.id, &ledger.store);
            if self.tree.to_cancel.contains(&self.run.id) {
                presence.cancelled.cancel();
            } else if self.run.status == Status::Waiting && self.log().turn.next() == Next::WaitForApproval {
                return Ok(Stop::Parked);
            }
            let (stop, was_cut_short) = tokio::select! {
                biased;
                () = presence.cancelled.cancelled() => (Stop::Ended(Ending::Cancelled), true),
                error = self.out_of_time() => {
                    self.check_not_taken_over().await?;
                    (Stop::Ended(Ending::Failed { error, failure: Failure::Budget }), true)
                }
                stop = self.advance() => (stop.or_else(|halt| self.halted(halt))?, false),
            };
            match &stop {
                Stop::Parked => self.record(Step::Parked).await?,
                Stop::Ended(ending) => {
                    if !self.log().turn.open_calls().is_empty() {
                        self.tree.cancel_under(&self.run.id).await?;
                    }
                    let last = Step::Ended(ending.clone());
                    if was_cut_short { self.record_regardless(last).await? } else { self.record(last).await? }
                }
            }
            Ok(stop)
        })
    }

    async fn out_of_time(&self) -> String {
        let Some((limit, message)) = self.meter.time_limit() else { return std::future::pending().await };
        if let Some(left) = limit.checked_sub(self.worked()) {
            tokio::time::sleep(left).await;
        }
        message
    }

    async fn advance(&self) -> Result<Stop, Halt> {
        loop {
            let next = self.log().turn.next();
            match next {
                Next::CallModel => Box::pin(self.model_step()).await?,
                Next::CallTools(calls) => {
                    if Box::pin(self.tool_step(calls)).await? == tool_step::Settled::ChildWaits {
                        return Ok(Stop::Parked);
                    }
                }
                Next::WaitForApproval => return Ok(Stop::Parked),
                Next::Conclude => {
                    if let Some(ending) = self.conclude().await? {
                        return Ok(Stop::Ended(ending));
                    }
                }
                Next::Nothing => return Err(Error::Conflict(format!("the run {} is over", self.run.id)).into()),
            }
        }
    }
}

/// The meter of `run`, which counts what it and the runs under it, among `earlier`, have used.
fn meter_of(
    run: &RunRecord,
    profile: &Profile,
    above: &Arc<Meter>,
    bounds: &Bounds,
    earlier: &[RunRecord],
) -> Arc<Meter> {
    let mut used = usage_within(earlier, &run.id);
    used.steps = run.usage.steps;
    above.run(profile, bounds, used)
}

fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}
