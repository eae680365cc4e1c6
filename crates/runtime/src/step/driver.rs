//! A run that has been loaded to take steps: its worker, its models, its meter and what its journal holds.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use workforce_core::budget::RunLimits;
use workforce_core::catalog::Profile;
use workforce_core::model::{Message, Usage, UserMessage};
use workforce_core::reach::{Instructions, Reach, RunContext};
use workforce_core::run::{Meter, Record, RunRecord, Step, Turn};
use workforce_core::schema::Schema;
use workforce_core::store::tree_counter;
use workforce_core::tool::names::LOAD_SKILL;

use super::{Services, Stop, millis};
use crate::events::{Listener, Transient};
use crate::runs::{Runs, usage_within};
use crate::secrets::Secrets;
use crate::telemetry::{Recorder, RunWatch, ToolWatch};
use crate::world::LiveWorld;
use crate::world::models::{Lineup, alias_settings};
use crate::{Error, Result};

/// What a run that has hooks needs of a process.
pub(super) const HOOKS: &str = "hooks";

/// Takes the steps of one run. In one process it lasts until the run stops, and in a cluster for one step.
pub(crate) struct Driver {
    pub(super) services: Arc<Services>,
    pub(super) listener: Listener,
    /// Its row, as it was when this driver was made.
    pub(crate) run: RunRecord,
    pub(crate) profile: Arc<Profile>,
    /// A run keeps the instructions that it started on.
    pub(super) instructions: Instructions,
    pub(super) output: Option<Schema>,
    /// A coordinator that routes by rule may never need its model, so an error here waits until it does.
    pub(super) lineup: Result<Lineup, String>,
    pub(crate) meter: Arc<Meter>,
    /// The earlier turns of its conversation.
    pub(super) history: Vec<Message>,
    log: Mutex<Log>,
    /// Held from reading the journal until the log has what was read or written.
    pub(super) writing: tokio::sync::Mutex<()>,
    /// The spans of the calls whose delegates are being driven, by the call's number.
    pub(super) delegations: Mutex<HashMap<u32, ToolWatch>>,
    since: Instant,
}

/// The steps of the run that its driver knows.
#[derive(Default)]
pub(crate) struct Log {
    pub(crate) steps: Vec<Step>,
    pub(crate) turn: Turn,
    /// The position of the last step.
    pub(super) position: u64,
}

impl Log {
    pub(super) fn push(&mut self, record: Record) {
        self.turn.apply(&record.step);
        self.position = record.position;
        self.steps.push(record.step);
    }
}

impl Driver {
    /// A driver with no steps. It fails, before anything is stored, if the run could not make its first model call.
    pub(crate) fn new(
        services: Arc<Services>,
        listener: Listener,
        run: RunRecord,
        profile: Arc<Profile>,
        meter: Arc<Meter>,
    ) -> Result<Self> {
        let has = |need: &&String| *need == HOOKS && !services.world.app.hooks.is_empty();
        if let Some(need) = run.setup.needs.iter().find(|need| !has(need)) {
            let why =
                format!("the run {} needs `{need}`, which this process lacks; continue it in its own app", run.id);
            return Err(Error::Conflict(why));
        }
        let snapshot = services.world.snapshot();
        let asked_for = || run.setup.output.clone().map(Schema::new).transpose().map_err(Error::Invalid);
        let output = match &profile.output {
            Some(schema) if run.setup.tool.is_none() => Some(schema.clone()),
            _ => asked_for()?,
        };
        let lineup = match services.world.app.models.line_up(&run.setup.models, &snapshot.catalog.roster.config) {
            Err(error) if profile.thinks() && run.setup.tool.is_none() => return Err(error.into()),
            lineup => lineup.map_err(|error| error.to_string()),
        };
        Ok(Self {
            instructions: Instructions::default(),
            services,
            listener,
            run,
            profile,
            output,
            lineup,
            meter,
            history: Vec::new(),
            log: Mutex::default(),
            writing: Default::default(),
            delegations: Mutex::default(),
            since: Instant::now(),
        })
    }

    /// The driver of a stored run, with the instructions that it started on.
    pub(crate) async fn restore(
        services: Arc<Services>,
        listener: Listener,
        mut run: RunRecord,
        profile: Arc<Profile>,
        meter: Arc<Meter>,
    ) -> Result<Self> {
        let models = &services.world.app.models;
        if !models.forced.is_empty() {
            let snapshot = services.world.snapshot();
            let config = &snapshot.catalog.roster.config;
            run.setup.models = models.choose(&profile, config, &models.forced, &[], &[]);
            run.setup.forced_model.clone_from(&models.forced);
            run.setup.alias_settings = alias_settings(&models.forced, config);
        }
        let mut driver = Self::new(services, listener, run, profile, meter)?;
        driver.load_history().await?;
        driver.restore_instructions().await?;
        for record in driver.runs().store.steps(&driver.run.id).await? {
            driver.log().push(record);
        }
        Ok(driver)
    }

    /// Reads the earlier turns of its conversation.
    pub(crate) async fn load_history(&mut self) -> Result<()> {
        self.history = self.runs().messages_before(&self.run).await?;
        Ok(())
    }

    pub(crate) fn world(&self) -> &LiveWorld {
        &self.services.world
    }

    /// Whether a model writes this run's replies. Otherwise they are made by rule.
    pub(super) fn thinks(&self) -> bool {
        self.profile.thinks() && self.run.setup.tool.is_none()
    }

    pub(crate) fn runs(&self) -> &Runs {
        &self.services.runs
    }

    pub(crate) fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock()
    }

    pub(super) fn secrets(&self) -> Arc<Secrets> {
        self.world().snapshot().secrets.clone()
    }

    pub(crate) fn recorder(&self) -> Recorder {
        Recorder { telemetry: self.services.telemetry.clone(), secrets: self.secrets() }
    }

    pub(crate) fn worked(&self) -> Duration {
        Duration::from_millis(self.run.worked_ms) + self.since.elapsed()
    }

    /// How many of `what` the tree has taken, on every node, before the one that this call takes.
    pub(super) async fn count(&self, what: &str) -> Result<u32> {
        let taken = self.runs().store.count(&tree_counter(&self.run.id, what)).await?;
        Ok(u32::try_from(taken).unwrap_or(u32::MAX))
    }

    /// The reach of this run, read afresh.
    pub(super) async fn reach(&self, at_delegation_limit: impl FnOnce(&RunLimits) -> bool) -> Result<Reach> {
        let (world, notices) = self.world().world_for(&self.profile, &self.run.setup.principal).await?;
        for notice in notices {
            self.emit(Transient::Notice(notice));
        }
        let present_id = |id| world.inventory.id_since(id, self.run.setup.seq);
        let earlier = self.history.iter().filter_map(|message| match message {
            Message::User(user) => user.skill.clone(),
            _ => None,
        });
        let context = RunContext {
            chain: self.run.setup.chain.iter().map(|id| present_id(id).to_owned()).collect(),
            at_delegation_limit: at_delegation_limit(&world.catalog.grants.limits),
            invoked: earlier.chain(self.task().skill).collect(),
            loaded: self.loaded_skills(),
            approve: self.run.setup.approve.clone(),
            approve_when: self.run.setup.approve_when.clone(),
            has_attachments: !self.attachments().is_empty(),
            ..self.world().context_of(&self.run.setup.principal)
        };
        let profile = world.profile(present_id(&self.run.worker)).filter(|it| it.id() != self.profile.id());
        Ok(Reach::new(world.clone(), profile.unwrap_or(&self.profile), context))
    }

    /// The skills that this turn was started with, or has asked for.
    fn loaded_skills(&self) -> Vec<String> {
        let skill_of = |step: &Step| match step {
            Step::Asked(task) => task.skill.clone(),
            Step::Called(call) if call.tool == LOAD_SKILL => call.arguments["name"].as_str().map(str::to_owned),
            _ => None,
        };
        self.log().steps.iter().filter_map(skill_of).collect()
    }

    pub(super) fn task(&self) -> UserMessage {
        match self.log().steps.first() {
            Some(Step::Asked(task)) => {
                let mut task = task.clone();
                task.earlier.clear();
                task
            }
            _ => UserMessage::new(&self.run.setup.task),
        }
    }

    /// Tells `watch` how the run stopped, and what it used after its first `earlier` steps.
    pub(crate) fn report(&self, watch: RunWatch, earlier: usize, stop: &Stop) {
        let mut usage = Usage::default();
        for step in &self.log().steps[earlier..] {
            usage += step.usage();
        }
        let ending = match stop {
            Stop::Ended(ending) => Some(ending),
            Stop::Parked(_) => None,
        };
        watch.stopped(&self.run, ending, usage, millis(self.worked()));
    }
}

/// The meter of `run`, under the meter `above`. It counts what the run and those under it, among `tree`, have used.
pub(crate) fn meter_of(
    run: &RunRecord,
    profile: &Profile,
    above: &Arc<Meter>,
    limits: &RunLimits,
    tree: &[RunRecord],
) -> Arc<Meter> {
    let mut used = usage_within(tree, &run.id);
    used.steps = run.usage.steps;
    above.run(profile, limits, used)
}
