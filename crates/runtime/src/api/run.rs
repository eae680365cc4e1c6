//! Asking for a run, and holding one.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::Stream;
use schemars::JsonSchema;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use workforce_core::schema_of;
use workforce_roster::{Effort, ModelSettings};

use crate::{Error, Event, Outcome, Result};

/// A request to a worker, with its options.
#[derive(Clone, Debug)]
pub struct Task {
    pub(crate) worker: String,
    pub(crate) text: String,
    pub(crate) conversation: Option<String>,
    pub(crate) key: Option<String>,
    pub(crate) output: Option<Value>,
    pub(crate) settings: ModelSettings,
    /// The route that a server accepted it on.
    pub(crate) channel: Option<String>,
    /// Whether a leading `/name` invokes a skill. It does not for a caller that may be a model.
    pub(crate) from_person: bool,
}

impl Task {
    /// Asks `worker` to do `text`, which is JSON if the worker has an `input` schema.
    pub fn new(worker: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            worker: worker.into(),
            text: text.into(),
            conversation: None,
            key: None,
            output: None,
            settings: ModelSettings::default(),
            channel: None,
            from_person: true,
        }
    }

    /// Makes it the next turn of a conversation. A new id starts one.
    pub fn conversation(self, id: impl Into<String>) -> Self {
        Self { conversation: Some(id.into()), ..self }
    }

    /// Sets an idempotency key. The same task with the same key gives the first run again, and starts no other.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Sets the model's temperature for this run, whatever the worker's file says. Its delegates keep their own.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.settings.temperature = Some(temperature);
        self
    }

    /// Sets the most tokens in one reply of this run, likewise.
    pub fn max_tokens(mut self, max_tokens: u32) -> Self {
        self.settings.max_tokens = Some(max_tokens);
        self
    }

    /// Sets how much the model reasons in this run, likewise.
    pub fn effort(mut self, effort: Effort) -> Self {
        self.settings.effort = Some(effort);
        self
    }

    /// Asks for the answer as a `T`, unless the worker's file has an `output` schema of its own.
    pub fn output<T: JsonSchema>(self) -> Self {
        Self { output: Some(schema_of::<T>()), ..self }
    }
}

/// A run that is under way, and a [`Stream`] of its events and those of its delegates.
///
/// Dropping it interrupts the run, which can then be resumed. In a cluster, that only stops following it. A slow
/// reader never holds the run up.
///
/// ```
/// # use workforce_runtime::{EventKind, Result, Task, Workforce};
/// # async fn follow(team: &Workforce) -> Result<()> {
/// let mut run = team.start(Task::new("front-desk", "Where is my parcel?").conversation("customer-17")).await?;
/// while let Some(event) = run.next_event().await {
///     if let EventKind::ToolCalled { tool, .. } = &event.kind {
///         println!("{} calls {tool}", event.worker);
///     }
/// }
/// println!("{}", run.outcome().await?);
/// # Ok(()) }
/// ```
#[must_use = "dropping a run interrupts it"]
pub struct Run {
    pub(crate) id: Arc<str>,
    pub(crate) events: mpsc::UnboundedReceiver<Event>,
    pub(crate) work: AbortOnDropHandle<Result<Outcome>>,
}

impl Run {
    /// Its id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its next event, or `None` once it has ended or waits for a person.
    pub async fn next_event(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Waits until it ends, in whatever way, or waits for a person.
    pub async fn outcome(self) -> Result<Outcome> {
        drop(self.events);
        self.work
            .await
            .map_err(|fault| Error::System(format!("the run {} stopped, and can be resumed: {fault}", self.id)))?
    }

    /// Stops driving it, and returns once its tools have been stopped. It can be resumed.
    pub async fn interrupt(self) {
        self.work.abort();
        let _ = self.work.await;
    }

    /// Lets it go on with nobody holding it.
    pub fn detach(self) {
        drop(self.work.detach());
    }
}

impl Stream for Run {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.events.poll_recv(context)
    }
}
