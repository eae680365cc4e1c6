//! A driver's side of the journal: adding steps to it, and noticing those that others have added.
//!
//! Each write says how many steps its driver knows, and is refused if there are more. That fencing is what keeps a tool
//! from running twice when a process that was given up for dead goes on.

use workforce_core::model::UserMessage;
use workforce_core::run::{Record, RunId, Step, now};
use workforce_core::store::Started;

use super::{Driver, millis};
use crate::events::{Transient, event_of};
use crate::runs::STORE_AGAIN_AFTER;
use crate::{Error, Result};

impl Driver {
    /// Tells whoever follows the run of something that is not stored.
    pub(super) fn emit(&self, transient: Transient) {
        let after = self.log().position;
        self.runs().publish(&self.run, after, &transient);
        self.listener.send(|| Some(transient.into_event(&self.run.id, &self.run.worker, now())));
    }

    /// Tells whoever holds the top run of steps that were stored in other runs.
    pub(crate) async fn announce(&self, steps: &[Record]) -> Result<()> {
        for event in self.runs().events_of(steps).await? {
            self.listener.send(|| Some(event));
        }
        Ok(())
    }

    fn took(&self, record: Record) {
        self.listener.send(|| event_of(&self.run, &record));
        self.log().push(record);
    }

    /// Stores the run with its task. `None` means that the store has it, or its key or turn, already.
    pub(crate) async fn begin(&self, mut task: UserMessage) -> Result<Option<Started>> {
        // The note quotes resources, and one of them may hold a key.
        if let Some(note) = &mut task.note {
            task.is_redacted |= self.secrets().are_in(note);
            self.secrets().redact(note);
        }
        let mut first = Record::new(&self.run.id, 0, Step::Asked(task));
        let Some(started) = self.runs().start(&self.run, &mut first).await? else { return Ok(None) };
        self.took(first);
        for skipped in self.lineup.iter().flat_map(|lineup| &lineup.skipped) {
            self.emit(Transient::Notice(format!("a model of the fallback list is passed over: {skipped}")));
        }
        Ok(Some(started))
    }

    /// Stores a step, unless another driver has overtaken this one.
    pub(crate) async fn record(&self, step: Step) -> Result<()> {
        if self.record_unless_woken(step).await? { Ok(()) } else { Err(self.overtaken()) }
    }

    /// As [`record`](Self::record), but gives `false` if the step no longer holds because a wait has just ended.
    pub(super) async fn record_unless_woken(&self, step: Step) -> Result<bool> {
        let _one_at_a_time = self.writing.lock().await;
        loop {
            let known = self.log().steps.len();
            match self.append(step.clone(), Some(known as u32)).await {
                Ok(true) => return Ok(true),
                Ok(false) => {}
                // Giving up would lose a tool's result, or have a model call paid for again.
                Err(Error::Store(error))
                    if self.services.waits_out_outages() && !self.services.closed.is_cancelled() =>
                {
                    tracing::warn!(run = self.run.id.as_str(), "a step waits to be stored: {error}");
                    tokio::time::sleep(STORE_AGAIN_AFTER).await;
                    continue;
                }
                Err(error) => return Err(error),
            }
            let missed = self.read_new_steps().await?;
            let conflicts: Vec<_> = missed.iter().filter(|missed| !step.holds_after(missed)).collect();
            if missed.is_empty() || conflicts.iter().any(|conflict| !conflict.is_from_outside()) {
                return Err(self.overtaken());
            }
            if !conflicts.is_empty() {
                return Ok(false);
            }
        }
    }

    /// Stores a step whatever has been stored meanwhile, such as by a write of its own that it did not wait for.
    pub(super) async fn record_regardless(&self, step: Step) -> Result<()> {
        if self.append(step, None).await? { Ok(()) } else { Err(self.overtaken()) }
    }

    /// Reads the decisions that have been stored since its last step. It fails if another driver has taken over.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        let _one_at_a_time = self.writing.lock().await;
        let missed = self.read_new_steps().await?;
        let is_overtaken = missed.iter().any(|step| matches!(step, Step::Resumed | Step::Ended(_)));
        if is_overtaken { Err(self.overtaken()) } else { Ok(()) }
    }

    async fn read_new_steps(&self) -> Result<Vec<Step>> {
        let stored = self.runs().store.steps(&self.run.id).await?;
        let known = self.log().steps.len();
        for record in stored.into_iter().skip(known) {
            self.took(record);
        }
        Ok(self.log().steps[known..].to_vec())
    }

    async fn append(&self, step: Step, knows: Option<u32>) -> Result<bool> {
        let record = Record::new(&self.run.id, millis(self.worked()), step);
        let Some(stored) = self.runs().append(record, knows).await? else { return Ok(false) };
        self.took(stored);
        Ok(true)
    }

    /// Cancels the runs under `run`, which nothing is driving any more.
    pub(super) async fn cancel_under(&self, run: &RunId) -> Result<()> {
        self.announce(&self.runs().cancel_under(run).await?).await
    }

    pub(super) fn overtaken(&self) -> Error {
        Error::Conflict(format!("the run {} was ended or taken over by another process", self.run.id))
    }
}
