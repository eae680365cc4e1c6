//! Holding a run.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::Stream;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use workforce_core::run::RunId;

use crate::runs::{Runs, Until};
use crate::{Error, Event, Outcome, Result};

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
    id: RunId,
    /// The position after which its events start.
    after: u64,
    runs: Arc<Runs>,
    events: mpsc::UnboundedReceiver<Event>,
    work: AbortOnDropHandle<Result<Outcome>>,
}

impl Run {
    /// Spawns `work`, which gives the run's outcome once the run has stopped.
    pub(super) fn spawn(
        runs: &Arc<Runs>,
        id: RunId,
        after: u64,
        events: mpsc::UnboundedReceiver<Event>,
        work: impl Future<Output = Result<Outcome>> + Send + 'static,
    ) -> Self {
        let work = AbortOnDropHandle::new(tokio::spawn(work.in_current_span()));
        Self { id, after, runs: runs.clone(), events, work }
    }

    /// The position in the journal after which its events start.
    #[doc(hidden)]
    pub fn starts_after(&self) -> u64 {
        self.after
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its next event, or `None` once it has ended or waits.
    pub async fn next_event(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Waits until it ends, in whatever way, is interrupted, or waits for a person.
    pub async fn outcome(self) -> Result<Outcome> {
        let runs = self.runs.clone();
        let id = self.id.clone();
        let outcome = self.stopped().await?;
        if outcome.is_under_way() { runs.wait(&id, Until::Settled).await } else { Ok(outcome) }
    }

    /// As [`outcome`](Self::outcome), but this also returns when the run is parked until a provider is back.
    pub async fn stopped(self) -> Result<Outcome> {
        drop(self.events);
        let stopped = |error| Error::System(format!("the run {} stopped, and can be resumed: {error}", self.id));
        self.work.await.map_err(stopped)?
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
