//! The handle that an app holds.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use workforce_core::{
    Discovered, Hire, InventoryEvent, Query, RunFilter, Status, ToolSpec, estimate_request, top_run_id,
};
use workforce_roster::Diagnostic;

use crate::driver::{self, Decision};
use crate::engine::Engine;
use crate::{Builder, Error, Event, Outcome, Result, Run, Task};

/// A team of workers, ready to run. Clones share it.
#[derive(Clone)]
pub struct Workforce(pub(crate) Arc<Engine>);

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
    /// Starts setting up the workforce that the folder `root` declares.
    pub fn builder(root: impl Into<PathBuf>) -> Builder {
        Builder::new(root.into())
    }

    /// Runs `worker` on `task` until it answers or waits for approval. A failed or cancelled run is [`Error::Run`].
    ///
    /// Dropping the future interrupts the run, which can then be resumed. In a cluster, the run goes on.
    pub async fn run(&self, worker: &str, task: &str) -> Result<Outcome> {
        let outcome = self.stream(worker, task).await?.outcome().await?;
        match outcome.status {
            Status::Failed | Status::Cancelled => Err(Error::Run(Box::new(outcome))),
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
        driver::start(&self.0, task).await
    }

    /// Continues an interrupted run, with the runs under it. No finished call is made again.
    pub async fn resume(&self, run: &str) -> Result<Run> {
        driver::resume(&self.0, run, None).await
    }

    /// Approves the waiting call `id`, and continues the run.
    ///
    /// A run's id stands for every call that waits in or under it, but only until one of its calls has been decided.
    pub async fn approve(&self, id: &str) -> Result<Run> {
        driver::resume(&self.0, id, Some(Decision { approved: true, reason: None, key: None })).await
    }

    /// Denies what [`approve`](Self::approve) would approve, and continues the run. The model reads `reason`.
    pub async fn deny(&self, id: &str, reason: &str) -> Result<Run> {
        let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
        driver::resume(&self.0, id, Some(Decision { approved: false, reason, key: None })).await
    }

    /// Cancels a run and the runs under it, whichever process drives them.
    pub async fn cancel(&self, run: &str) -> Result<Outcome> {
        let outcome = self.0.ledger.cancel(run).await?;
        let Some(cluster) = self.0.cluster.get() else { return Ok(outcome) };
        // The journal has it as cancelled, so a cluster that does not hear of it now finds out when it next looks.
        if outcome.parent.is_none() {
            let (cluster, run) = (cluster.clone(), run.to_owned());
            self.0.passing.spawn(async move { cluster.cancel(&run).await });
        } else if self.0.ledger.record(top_run_id(run)).await?.status == Status::Interrupted {
            drop(self.resume(run).await);
        }
        Ok(outcome)
    }

    /// Where a run stands.
    pub async fn outcome(&self, run: &str) -> Result<Outcome> {
        self.0.ledger.outcome(run).await
    }

    /// The stored events of a run and of the runs under it, in order.
    pub async fn events(&self, run: &str) -> Result<Vec<Event>> {
        self.0.ledger.events(run, 0).await
    }

    /// The latest `limit` top runs, the latest first, each followed by the runs under it.
    pub async fn runs(&self, limit: usize) -> Result<Vec<Outcome>> {
        self.0.ledger.list(RunFilter { limit: Some(limit), ..RunFilter::default() }).await
    }

    /// Drops the finished runs whose last step is older than `age`, and says how many. The inventory is not touched.
    pub async fn prune(&self, age: Duration) -> Result<u64> {
        self.0.ledger.prune(age).await
    }

    /// What the operator can discover: every worker, and every skill and resource that is open to models.
    pub async fn discover(&self, query: &Query) -> Result<Discovered> {
        Ok(self.0.world().await?.discover(query).await)
    }

    /// What `worker` would get from its `discover` tool now.
    pub async fn discover_as(&self, worker: &str, query: &Query) -> Result<Discovered> {
        Ok(self.0.reach(worker).await?.discover(query).await)
    }

    /// Waits until every worker, skill and resource can be ranked by meaning, or until the embedder has failed.
    pub async fn warm(&self) -> Result<()> {
        if self.0.edition().catalog.grants.ranker.is_some() {
            self.0.world().await?.warm().await;
        }
        Ok(())
    }

    /// The system prompt and tools that `worker` would be sent now.
    pub async fn prompt(&self, worker: &str) -> Result<Prompt> {
        let request = self.0.reach(worker).await?.opening_request();
        Ok(Prompt { tokens: estimate_request(&request), system: request.system, tools: request.tools, message: None })
    }

    /// As [`prompt`](Self::prompt), with the message that `task` would become. No model is called.
    pub async fn prompt_for(&self, worker: &str, task: &str) -> Result<Prompt> {
        let mut message = self.0.reach(worker).await?.user_message(task, true).await.content();
        self.0.edition().secrets.redact(&mut message);
        Ok(Prompt { message: Some(message), ..self.prompt(worker).await? })
    }

    /// Hires a worker on the default flow, and gives its id. It can be discovered at once, in every process.
    pub async fn hire(&self, hire: Hire) -> Result<String> {
        self.0.hire(hire, None).await
    }

    /// Fires a hire, and its own hires with it. A worker that a file declares cannot be fired.
    pub async fn fire(&self, worker: &str) -> Result<()> {
        self.0.fire(worker, None).await.map(drop)
    }

    /// Up to `limit` events of the inventory that come after the `seq` `after`. Start from 0.
    pub async fn inventory(&self, after: u64, limit: usize) -> Result<Vec<InventoryEvent>> {
        Ok(self.0.ledger.store.events(after, limit).await?)
    }

    /// The definition behind the digest of a run or an inventory event, with the instructions as they were.
    pub async fn definition(&self, digest: &str) -> Result<Option<Value>> {
        Ok(self.0.ledger.store.definition(digest).await?)
    }

    /// What the last load of the files found. [`Builder::check`] looks closer.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.0.diagnostics()
    }

    /// A number that grows with each reload, from 1.
    pub fn generation(&self) -> u64 {
        self.0.generation()
    }

    /// Waits for a generation after `seen`, and gives it. That needs [`Builder::watch`].
    pub async fn reloaded(&self, seen: u64) -> u64 {
        self.0.reloaded(seen).await
    }

    /// Stops watching, and lets go of the state once its pending writes are done. Every clone is closed by this.
    pub async fn close(&self) {
        self.0.close().await;
    }
}
