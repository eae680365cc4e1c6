//! A driver's side of the journal: what it knows of its run's steps, and adding to them.

use std::sync::{MutexGuard, PoisonError};
use std::time::Duration;

use workforce_core::{Claim, Record, Step, Turn, UserMessage};

use super::{Driver, millis};
use crate::api::event::{Remark, passing, stored};
use crate::{Error, Result};

const STORE_AGAIN_AFTER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Log {
    pub(super) steps: Vec<Step>,
    pub(super) turn: Turn,
    /// The position of the last step.
    pub(super) position: u64,
}

impl Driver {
    pub(super) fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember(&self, record: Record) {
        let mut log = self.log();
        log.turn.apply(&record.step);
        log.position = record.position;
        log.steps.push(record.step);
    }

    /// Reads the steps that it does not know yet.
    pub(super) async fn catch_up(&self) -> Result<()> {
        let (steps, known) = (self.engine().ledger.store.steps(&self.run.id).await?, self.log().steps.len());
        steps.into_iter().skip(known).for_each(|record| self.remember(record));
        Ok(())
    }

    pub(super) fn tell(&self, remark: Remark) {
        let after = self.log().position;
        self.engine().ledger.remark(&self.run, after, || remark.clone());
        self.tree.emit(|| passing(&self.run, remark));
    }

    fn took(&self, record: Record) {
        self.tree.emit(|| stored(&self.run, &record));
        self.remember(record);
    }

    /// Stores the run with its task. `None` means that the store has it, or its key or turn, already.
    pub(super) async fn begin(&self, mut task: UserMessage) -> Result<Option<Option<Claim>>> {
        // The note quotes resources, and one of them may hold a key.
        task.is_redacted |= task.note.as_ref().is_some_and(|note| self.engine().edition().secrets.are_in(note));
        task.note.iter_mut().for_each(|note| self.engine().edition().secrets.redact(note));
        let (ledger, first) = (&self.engine().ledger, Record::new(&self.run.id, 0, Step::Asked(task)));
        let Some((position, claim)) = ledger.store.start_run(self.run.clone(), first.clone()).await? else {
            return Ok(None);
        };
        let first = Record { position, ..first };
        ledger.feed.stepped(&first);
        self.took(first);
        for skipped in self.lineup.iter().flat_map(|lineup| &lineup.skipped) {
            self.tell(Remark::Notice(format!("a model of the fallback list is passed over: {skipped}")));
        }
        Ok(Some(claim))
    }

    /// Stores a step, unless another driver has overtaken this one. That is what keeps a tool from running twice when
    /// a process that was given up for dead goes on.
    pub(super) async fn record(&self, step: Step) -> Result<()> {
        let _one_at_a_time = self.writing.lock().await;
        loop {
            let known = self.log().steps.len();
            match self.append(step.clone(), Some(known as u32)).await {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                // A cluster would take the step again, and pay for its model call each time.
                Err(Error::Store(fault)) if self.tree.is_stepwise => {
                    tracing::warn!(run = self.run.id, "a step waits to be stored: {fault}");
                    tokio::time::sleep(STORE_AGAIN_AFTER).await;
                    continue;
                }
                Err(fault) => return Err(fault),
            }
            self.catch_up().await?;
            let log = self.log();
            let missed = &log.steps[known..];
            // In a cluster, a reply's calls are settled side by side. In one process, a run has one driver.
            let may_share = self.tree.is_stepwise || step == Step::Resumed;
            if missed.is_empty() || !may_share || !missed.iter().all(|missed| step.holds_after(missed)) {
                return Err(self.overtaken());
            }
        }
    }

    /// Stores a step whatever has been stored meanwhile, such as by a write of its own that it did not wait for.
    pub(super) async fn record_regardless(&self, step: Step) -> Result<()> {
        if self.append(step, None).await? { Ok(()) } else { Err(self.overtaken()) }
    }

    /// A process that was frozen finds its time used up, though another may have gone on with the run since.
    pub(super) async fn check_not_taken_over(&self) -> Result<()> {
        let known = self.log().steps.len();
        self.catch_up().await?;
        if self.log().steps[known..].contains(&Step::Resumed) { Err(self.overtaken()) } else { Ok(()) }
    }

    async fn append(&self, step: Step, knows: Option<u32>) -> Result<bool> {
        let record = Record::new(&self.run.id, millis(self.worked()), step);
        Ok(self.engine().ledger.append(record, knows).await?.map(|record| self.took(record)).is_some())
    }

    pub(super) fn overtaken(&self) -> Error {
        Error::Conflict(format!("the run {} was ended or taken over by another process", self.run.id))
    }
}
