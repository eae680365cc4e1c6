//! The handle that an app holds.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use workforce_core::caller::Principal;
use workforce_core::discovery::{Discovered, Query};
use workforce_core::inventory::{Hire, InventoryEvent, InventoryKind};
use workforce_core::memory::Memory;
use workforce_core::reach::WorkerVersion;
use workforce_core::run::{Status, estimate_request};
use workforce_core::store::{Erased, EventFilter, Moment, RunFilter, Store};
use workforce_core::tool::ToolSpec;
use workforce_roster::{Declarations, Diagnostic};

use crate::runs::{Decision, Runs, Verdict};
use crate::scheduler::{Recovery, Scheduler, Scope};
use crate::step::Services;
use crate::telemetry::Telemetry;
use crate::triggers::{TriggerStatus, Triggers};
use crate::world::{AppWithFiles, History, LiveWorld};
use crate::{Cluster, Error, Event, Outcome, Result, Run, Task};

/// A team of workers, ready to run. Clones share it.
#[derive(Clone)]
pub struct Workforce(Arc<Host>);

/// The parts of a workforce, for the server and the commands. Each takes the one that it needs.
pub struct Host {
    /// The workers, skills and resources as they are now.
    pub world: Arc<LiveWorld>,
    /// The runs in the state.
    pub runs: Arc<Runs>,
    /// What starts and continues runs.
    pub scheduler: Arc<Scheduler>,
    /// Who counts the work.
    pub telemetry: Arc<Telemetry>,
    /// What starts runs when nobody asks.
    pub triggers: Triggers,
    /// What tells other programs of runs. A process that leaves no trace, such as a team's tests, has none.
    #[cfg(feature = "connect")]
    pub notices: Option<Arc<crate::notices::Notices>>,
    recovery: Option<Recovery>,
}

impl fmt::Debug for Workforce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workforce").field("generation", &self.generation()).finish_non_exhaustive()
    }
}

/// What a worker's model is sent before any message.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prompt {
    /// The system prompt.
    pub system: String,
    /// The tools.
    pub tools: Vec<ToolSpec>,
    /// The message that a task would become, where one was given: the task, and then the framework's note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// An estimate of what the system prompt and the tools cost at each step, at four bytes a token.
    pub tokens: u64,
}

impl Workforce {
    pub(super) async fn open(
        loaded: AppWithFiles,
        store: Arc<dyn Store>,
        cluster: Option<Cluster>,
        recover: bool,
    ) -> Result<Self> {
        #[cfg(feature = "connect")]
        let is_lasting = loaded.opening == crate::world::Opening::Lasting && !loaded.app.is_under_test();
        let world = LiveWorld::open(loaded, store.clone()).await?;
        let runs = Arc::new(Runs::new(store));
        let telemetry = Arc::new(Telemetry::default());
        let services = Services {
            world: world.clone(),
            runs: runs.clone(),
            telemetry: telemetry.clone(),
            supervisors: Default::default(),
            closed: Default::default(),
            counting: Default::default(),
        };
        let scheduler = Scheduler::new(services, recover);
        let scope = if recover { Some(Scope::App) } else { cluster.as_ref().map(|_| Scope::ClusterDelays) };
        let recovery = scope.map(|scope| scheduler.recovery(scope));
        let triggers = Triggers { world: world.clone(), scheduler: scheduler.clone(), store: runs.store.clone() };
        let team = Self(Arc::new(Host {
            #[cfg(feature = "connect")]
            notices: if is_lasting || world.is_durable() {
                Some(crate::notices::Notices::start(world.clone(), runs.clone()).await?)
            } else {
                None
            },
            world,
            runs,
            scheduler,
            telemetry,
            triggers,
            recovery,
        }));
        if let Err(error) = team.start_background_work(cluster).await {
            team.close().await;
            return Err(error);
        }
        Ok(team)
    }

    async fn start_background_work(&self, cluster: Option<Cluster>) -> Result<()> {
        if let Some(cluster) = cluster {
            self.0.scheduler.join(cluster).await?;
        }
        match &self.0.recovery {
            Some(recovery) => recovery.start().await,
            None => Ok(()),
        }
    }

    /// Fires the schedules for as long as this app recovers its runs.
    pub(super) fn keep_time(&self) {
        if let Some(recovery) = self.0.recovery.as_ref().filter(|_| !self.0.world.app.is_under_test()) {
            self.0.triggers.keep_time(recovery, None);
        }
    }

    /// Its parts. They are the runtime's own types, and not stable.
    #[doc(hidden)]
    pub fn host(&self) -> &Host {
        &self.0
    }

    /// Runs `worker` on `task` until it answers or waits for a person. A run that fails, is cancelled, or is
    /// interrupted because its provider is down, is [`Error::Run`].
    ///
    /// Dropping the future interrupts the run, which can then be resumed. In a cluster, the run goes on.
    pub async fn run(&self, worker: &str, task: &str) -> Result<Outcome> {
        let outcome = self.stream(worker, task).await?.outcome().await?;
        match outcome.status {
            Status::Failed | Status::Cancelled | Status::Interrupted => Err(Error::Run(Box::new(outcome))),
            _ => Ok(outcome),
        }
    }

    /// Runs `worker` on `task`, and gives its answer as a `T`. The model is held to the schema of `T`.
    ///
    /// ```
    /// # use workforce_runtime::{Result, Workforce};
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Triage {
    ///     urgent: bool,
    /// }
    ///
    /// # async fn triage(team: &Workforce) -> Result<()> {
    /// let Triage { urgent } = team.ask("front-desk", "My kettle is on fire.").await?;
    /// # Ok(()) }
    /// ```
    pub async fn ask<T: DeserializeOwned + JsonSchema>(&self, worker: &str, task: &str) -> Result<T> {
        self.start(Task::new(worker, task).output::<T>()).await?.outcome().await?.parse()
    }

    /// Starts `worker` on `task`, and gives the run with its events.
    pub async fn stream(&self, worker: &str, task: &str) -> Result<Run> {
        self.start(Task::new(worker, task)).await
    }

    /// Starts a task that has options. The run is stored by the time that this returns.
    pub async fn start(&self, task: Task) -> Result<Run> {
        // Boxing keeps these deep futures out of their callers' types, which are then quicker to compile.
        self.0.scheduler.start(task).boxed().await
    }

    /// Continues an interrupted run, with the runs under it. No finished call is made again.
    pub async fn resume(&self, run: &str) -> Result<Run> {
        self.0.scheduler.resume(&run.into()).boxed().await
    }

    /// Approves the waiting call `id`, and continues the run.
    ///
    /// A run's id stands for every call that waits in or under it, but only until one of its calls has been decided.
    pub async fn approve(&self, id: &str) -> Result<Run> {
        self.0.scheduler.decide(Decision::new(id, Verdict::Approve)).boxed().await
    }

    /// As [`approve`](Self::approve), and records that `person` did so.
    pub async fn approve_as(&self, id: &str, person: &str) -> Result<Run> {
        self.0
            .scheduler
            .decide(Decision { by: Some(person.to_owned()), ..Decision::new(id, Verdict::Approve) })
            .boxed()
            .await
    }

    /// As [`deny`](Self::deny), and records that `person` did so.
    pub async fn deny_as(&self, id: &str, person: &str, reason: &str) -> Result<Run> {
        let denial = Decision::new(id, Verdict::Deny(reason.to_owned()));
        self.0.scheduler.decide(Decision { by: Some(person.to_owned()), ..denial }).boxed().await
    }

    /// Denies what [`approve`](Self::approve) would approve, and continues the run. The model reads `reason`.
    pub async fn deny(&self, id: &str, reason: &str) -> Result<Run> {
        self.0.scheduler.decide(Decision::new(id, Verdict::Deny(reason.to_owned()))).await
    }

    /// Answers the question `id`, and continues the run. A run's id stands for its first question, if that is its only one.
    pub async fn answer(&self, id: &str, answer: &str) -> Result<Run> {
        self.0.scheduler.decide(Decision::new(id, Verdict::Answer(answer.to_owned()))).await
    }

    /// Cancels a run and the runs under it, whichever process drives them.
    pub async fn cancel(&self, run: &str) -> Result<Outcome> {
        self.0.scheduler.cancel(&run.into()).boxed().await
    }

    /// Where a run stands.
    pub async fn outcome(&self, run: &str) -> Result<Outcome> {
        self.0.runs.outcome(&run.into()).await
    }

    /// The stored events of a run and of the runs under it, in order.
    pub async fn events(&self, run: &str) -> Result<Vec<Event>> {
        self.0.runs.events(&run.into(), 0).await
    }

    /// The latest `limit` top runs, the latest first, each followed by the runs under it.
    pub async fn runs(&self, limit: usize) -> Result<Vec<Outcome>> {
        self.0.runs.list(RunFilter { limit: Some(limit), ..RunFilter::default() }).await
    }

    /// Drops the finished runs whose last step is older than `age`, and says how many. The inventory is not touched.
    pub async fn prune(&self, age: Duration) -> Result<u64> {
        self.0.runs.prune(age).await
    }

    /// What the operator can discover: every worker, and every skill and resource that is open to models.
    pub async fn discover(&self, query: &Query) -> Result<Discovered> {
        Ok(self.0.world.current().await?.discover(query).await)
    }

    /// What `worker` would get from its `discover` tool now.
    pub async fn discover_as(&self, worker: &str, query: &Query) -> Result<Discovered> {
        Ok(self.0.world.reach(worker).await?.discover(query).await)
    }

    /// As [`discover_as`](Self::discover_as), for the worker, the user and the context of `task`.
    pub async fn discover_for(&self, task: &Task, query: &Query) -> Result<Discovered> {
        Ok(self.0.world.reach_for(&task.worker, &task.principal).await?.discover(query).await)
    }

    /// Waits until every worker, skill and resource can be ranked by meaning, or until the embedder has failed.
    pub async fn warm(&self) -> Result<()> {
        if self.0.world.snapshot().catalog.grants.ranker.is_some() {
            self.0.world.current().await?.warm().await;
        }
        Ok(())
    }

    /// The system prompt and tools that `worker` would be sent now.
    pub async fn prompt(&self, worker: &str) -> Result<Prompt> {
        self.prompt_for(&Task::new(worker, "")).await
    }

    /// As [`prompt`](Self::prompt), with the message that `task` would become, unless that is empty. No model is called.
    pub async fn prompt_for(&self, task: &Task) -> Result<Prompt> {
        let reach = self.0.world.reach_for(&task.worker, &task.principal).await?;
        let request = reach.opening_request();
        let mut prompt =
            Prompt { tokens: estimate_request(&request), system: request.system, tools: request.tools, message: None };
        if !task.text.is_empty() {
            let message = prompt.message.insert(reach.user_message(&task.text, true).await.content());
            self.0.world.snapshot().secrets.redact(message);
        }
        Ok(prompt)
    }

    /// Replaces all that the app has declared in code, and returns once that is in use. A fault in one text is among the
    /// [`diagnostics`](Self::diagnostics), as a file's is.
    pub async fn declare(&self, declarations: Declarations) -> Result<()> {
        self.0.world.declare(declarations).await
    }

    /// What workers remember of `user`, the earliest first.
    pub async fn memories(&self, user: &str) -> Result<Vec<Memory>> {
        self.0.world.users.memories(user).await
    }

    /// Drops one of those memories.
    pub async fn delete_memory(&self, user: &str, id: &str) -> Result<()> {
        self.0.world.users.delete_memory(user, id).await
    }

    /// Cancels the runs of `user`, and erases those, their conversations, memories and hires. A SQLite file is written
    /// anew, so that none of their text is left in it, and other writes wait meanwhile.
    pub async fn forget_user(&self, user: &str) -> Result<Erased> {
        self.0.runs.forget_user(user).await
    }

    /// Every trigger, with its next time and its last firings.
    pub async fn triggers(&self) -> Result<Vec<TriggerStatus>> {
        self.0.triggers.list().await
    }

    /// Starts the trigger `worker/name` now, even if it is off or paused.
    pub async fn fire_trigger(&self, id: &str) -> Result<Run> {
        self.0.triggers.start(self.0.triggers.by_hand(id, None)?).await
    }

    /// Keeps the trigger `worker/name` from firing, in every process. A worker's id stands for all its triggers.
    pub async fn pause_trigger(&self, id: &str) -> Result<()> {
        self.0.triggers.set_paused(id, true).await
    }

    /// Undoes [`pause_trigger`](Self::pause_trigger).
    pub async fn resume_trigger(&self, id: &str) -> Result<()> {
        self.0.triggers.set_paused(id, false).await
    }

    /// Hires a worker on the default flow, and gives its id. It can be discovered at once, in every process.
    pub async fn hire(&self, hire: Hire) -> Result<String> {
        self.0.world.hire(hire, None, &Principal::default()).await
    }

    /// Fires a hire, and its own hires with it. A worker that a file declares cannot be fired.
    pub async fn fire(&self, worker: &str) -> Result<()> {
        self.0.world.fire(worker, None, &Principal::default()).await.map(drop)
    }

    /// Up to `limit` of the workers' events in the inventory that come after the `seq` `after`. Start from 0.
    pub async fn inventory(&self, after: u64, limit: usize) -> Result<Vec<InventoryEvent>> {
        self.inventory_of(Some(InventoryKind::Worker), after, limit).await
    }

    /// As [`inventory`](Self::inventory), for the events of one kind, or with `None`, of all kinds.
    pub async fn inventory_of(
        &self,
        kind: Option<InventoryKind>,
        after: u64,
        limit: usize,
    ) -> Result<Vec<InventoryEvent>> {
        Ok(self.0.runs.store.events(&EventFilter { kind, after, limit: Some(limit), ..EventFilter::default() }).await?)
    }

    /// What `worker` was told and could use at `moment`, by the inventory alone.
    pub async fn worker_at(&self, worker: &str, moment: Moment) -> Result<WorkerVersion> {
        History(&*self.0.runs.store).worker_at(worker, moment).await
    }

    /// The text of the skill or the resource that had this digest. For a worker or the settings, it is JSON.
    pub async fn text(&self, digest: &str) -> Result<String> {
        History(&*self.0.runs.store).text(digest).await
    }

    /// The system prompts that the model of `run` was sent, in order. There are several if its reach changed meanwhile.
    pub async fn prompts(&self, run: &str) -> Result<Vec<String>> {
        self.0.runs.prompts(&run.into()).await
    }

    /// The definition behind the digest of a run or an inventory event, with the instructions as they were.
    pub async fn definition(&self, digest: &str) -> Result<Option<Value>> {
        Ok(self.0.runs.store.definition(digest).await?)
    }

    /// What the last load of the files found. [`Builder::check`](crate::Builder::check) looks closer.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.0.world.diagnostics()
    }

    /// A number that grows with each reload, from 1.
    pub fn generation(&self) -> u64 {
        self.0.world.generation()
    }

    /// Waits for a generation after `seen`, and gives it. That needs [`Builder::watch`](crate::Builder::watch).
    pub async fn reloaded(&self, seen: u64) -> u64 {
        self.0.world.reloaded(seen).await
    }

    /// Stops watching, and lets go of the state once its pending writes are done. Every clone is closed by this.
    pub async fn close(&self) {
        let Host { world, runs, scheduler, .. } = &*self.0;
        world.stop_watching();
        scheduler.close().await;
        #[cfg(feature = "connect")]
        if let Some(notices) = &self.0.notices {
            notices.close().await;
        }
        world.clients.close().await;
        runs.store.close().await;
    }
}
