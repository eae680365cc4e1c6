//! The in-process driver: it does the I/O that a turn asks for, and stores each step before it takes effect.

mod conversation;
mod delegate;
mod entry;
mod model_step;
mod route;
mod tool_step;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use tokio::sync::mpsc;
use tracing::Instrument;
use workforce_core::{
    Ending, Message, Meter, Next, Profile, Reach, Record, RunRecord, Schema, Situation, Status, Step, Turn, Usage,
    UserMessage,
};

pub(crate) use self::entry::{Decision, resume, start};
pub use self::tool_step::read_resource;
use crate::api::event::{passing, stored};
use crate::engine::Engine;
use crate::engine::ledger::usage_within;
use crate::models::Lineup;
use crate::telemetry::RunWatch;
use crate::{Error, Event, EventKind, Result};

/// What the runs under one top run share while they are driven.
struct Tree {
    engine: Arc<Engine>,
    listener: mpsc::UnboundedSender<Event>,
    /// The runs that were stored before this driver took over.
    earlier: Vec<RunRecord>,
    /// Those of them that someone asked to cancel meanwhile.
    to_cancel: Vec<String>,
}

impl Tree {
    fn emit(&self, event: impl FnOnce() -> Event) {
        let feed = &self.engine.ledger.feed;
        let (own, shared) = (!self.listener.is_closed(), feed.receiver_count() > 0);
        if own || shared {
            let event = event();
            if shared {
                drop(feed.send(Arc::new(event.clone())));
            }
            drop(self.listener.send(event));
        }
    }

    /// Cancels the runs under `run`, which nothing is driving any more.
    async fn cancel_under(&self, run: &str) -> Result<()> {
        let ledger = &self.engine.ledger;
        let endings = ledger.store.cancel_under(run).await?;
        ledger.told(&endings).await?.into_iter().for_each(|event| self.emit(|| event));
        Ok(())
    }
}

/// Why a run cannot take its next step.
enum Halt {
    /// The run fails, for this reason.
    Fail(String),
    /// The infrastructure failed. The run is left as it is, to be resumed.
    Broken(Error),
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

#[derive(Default)]
struct Log {
    steps: Vec<Step>,
    turn: Turn,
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
        let mut used = usage_within(&tree.earlier, &run.id);
        used.steps = run.usage.steps;
        let meter = above.run(profile.id(), profile.seat.limits, &edition.catalog.grants.bounds, used);
        let (instructions, history, log) = (profile.worker.instructions.clone(), Vec::new(), Mutex::default());
        Ok(Self { tree, run, profile, instructions, output, lineup, meter, history, log, since: Instant::now() })
    }

    /// Takes over a stored run, with the instructions that it started on.
    async fn restore(tree: Arc<Tree>, mut run: RunRecord, profile: Arc<Profile>, above: &Arc<Meter>) -> Result<Self> {
        let engine = tree.engine.clone();
        let (models, store) = (&engine.app.models, &engine.ledger.store);
        if !models.forced.is_empty() {
            run.setup.models =
                models.choose(&profile, &engine.edition().catalog.roster.config, &models.forced, &[], &[]);
            run.setup.forced_model.clone_from(&models.forced);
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
        store.steps(&driver.run.id).await?.into_iter().for_each(|record| driver.remember(record.step));
        Ok(driver)
    }

    fn engine(&self) -> &Engine {
        &self.tree.engine
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember(&self, step: Step) {
        let mut log = self.log();
        log.turn.apply(&step);
        log.steps.push(step);
    }

    fn worked(&self) -> Duration {
        Duration::from_millis(self.run.worked_ms) + self.since.elapsed()
    }

    fn tell(&self, kind: EventKind) {
        self.tree.emit(|| passing(&self.run, kind));
    }

    fn took(&self, record: Record) {
        self.tree.emit(|| stored(&self.run, &record));
        self.remember(record.step);
    }

    /// Stores the run with its task. `None` means that the store has it, or its key or turn, already.
    async fn begin(&self, task: UserMessage) -> Result<Option<Option<workforce_core::Claim>>> {
        let first = Record::new(&self.run.id, 0, Step::Asked(task));
        let Some((position, claim)) = self.engine().ledger.store.start_run(self.run.clone(), first.clone()).await?
        else {
            return Ok(None);
        };
        self.took(Record { position, ..first });
        for skipped in self.lineup.iter().flat_map(|lineup| &lineup.skipped) {
            self.tell(EventKind::Notice { message: format!("a model of the fallback list is passed over: {skipped}") });
        }
        Ok(Some(claim))
    }

    async fn record(&self, step: Step) -> Result<()> {
        let record = Record::new(&self.run.id, millis(self.worked()), step);
        match self.engine().ledger.store.append_step(record.clone()).await? {
            Some(position) => self.took(Record { position, ..record }),
            None => return Err(Error::Conflict(format!("the run {} was ended by another process", self.run.id))),
        }
        Ok(())
    }

    /// The reach of this run, read afresh.
    async fn reach(&self, at_delegation_limit: impl FnOnce(&workforce_core::Bounds) -> bool) -> Result<Reach> {
        let (world, news) = self.engine().world_for(&self.profile).await?;
        news.into_iter().for_each(|message| self.tell(EventKind::Notice { message }));
        let earlier = self.history.iter().filter_map(|message| match message {
            Message::User(user) => user.skill.clone(),
            _ => None,
        });
        let situation = Situation {
            chain: self.run.setup.chain.clone(),
            at_delegation_limit: at_delegation_limit(&world.catalog.grants.bounds),
            invoked: earlier.chain(self.task().skill).collect(),
        };
        Ok(Reach::new(world, &self.profile, situation))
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
        let mut usage = Usage::default();
        for step in &self.log().steps[earlier..] {
            if let Step::Replied { by: Some(by), .. } | Step::Compacted { by, .. } = step {
                usage += by.usage;
            }
        }
        match &stop {
            Ok(Stop::Ended(ending)) => watch.stopped(Some(ending), usage, millis(self.worked())),
            Ok(Stop::Parked) => watch.stopped(None, usage, millis(self.worked())),
            Err(fault) => watch.broke(fault),
        }
        stop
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
            let stop = tokio::select! {
                biased;
                () = presence.cancelled.cancelled() => Stop::Ended(Ending::Cancelled),
                error = self.out_of_time() => Stop::Ended(Ending::Failed { error }),
                stop = self.advance() => match stop {
                    Ok(stop) => stop,
                    Err(Halt::Fail(mut error)) => {
                        self.engine().edition().secrets.redact(&mut error);
                        Stop::Ended(Ending::Failed { error })
                    }
                    Err(Halt::Broken(fault)) => return Err(fault),
                },
            };
            match &stop {
                Stop::Parked => self.record(Step::Parked).await?,
                Stop::Ended(ending) => {
                    if !self.log().turn.open_calls().is_empty() {
                        self.tree.cancel_under(&self.run.id).await?;
                    }
                    self.record(Step::Ended(ending.clone())).await?;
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
                Next::Done(reply) => {
                    if let Some(output) = self.conclude(reply).await? {
                        return Ok(Stop::Ended(Ending::Completed { output }));
                    }
                }
                Next::Nothing => return Err(Error::Conflict(format!("the run {} is over", self.run.id)).into()),
            }
        }
    }
}

fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}
