//! Ending a run from outside its driver.

use std::time::{Duration, Instant};

use workforce_core::run::{Ending, Record, RunId, RunRecord, Status, Step};

use super::Runs;
use crate::{Error, Outcome, Result};

/// How long `cancel` waits for the driver to act on it. The request stays stored after that.
const CANCEL_WAIT: Duration = Duration::from_secs(10);
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(25);

impl Runs {
    /// Cancels a run and the runs under it. One that is cancelled already is no error.
    pub async fn cancel(&self, id: &RunId) -> Result<Outcome> {
        let status = self.record(id).await?.status;
        if matches!(status, Status::Completed | Status::Failed) {
            return Err(Error::Conflict(format!("the run {id} has {status}, so it cannot be cancelled")));
        }
        self.store.request_cancel(id).await?;
        let asked = Instant::now();
        loop {
            self.active.cancel(id);
            let run = self.record(id).await?;
            if run.status.is_finished() || asked.elapsed() > CANCEL_WAIT {
                return self.outcome(id).await;
            }
            // A cluster's nodes see it end, and can store nothing more. A delegate that waits has no driver.
            if run.in_cluster || (run.status == Status::Waiting && !id.is_top()) {
                self.cancel_idle(&run).await?;
                continue;
            }
            match self.store.claim(&id.top()).await? {
                Some(_claim) => self.cancel_idle(&run).await?,
                None => tokio::time::sleep(LOOK_AGAIN_AFTER).await,
            }
        }
    }

    /// Cancels a run that no one process is driving.
    pub(crate) async fn cancel_idle(&self, run: &RunRecord) -> Result<()> {
        self.end(&run.id, run.worked_ms, Ending::Cancelled).await?;
        // The runs above no longer wait for it. If they are parked, this leaves them to be resumed.
        self.wake_top(&run.id).await
    }

    /// Ends a run, and cancels the runs under it.
    pub(crate) async fn end(&self, run: &RunId, worked_ms: u64, ending: Ending) -> Result<()> {
        self.cancel_under(run).await?;
        self.append(Record::new(run, worked_ms, Step::Ended(ending)), None).await?;
        // Another node may have started a delegate in between.
        self.cancel_under(run).await.map(drop)
    }

    pub(crate) async fn cancel_under(&self, run: &RunId) -> Result<Vec<Record>> {
        let endings = self.store.cancel_under(run).await?;
        for ending in &endings {
            workforce_tools::remove_scratch(&ending.run).await;
            self.feed.stepped(ending);
        }
        Ok(endings)
    }
}
