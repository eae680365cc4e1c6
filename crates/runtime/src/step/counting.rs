//! The runs of one tree count in turn. A store may answer them out of order, and a run that had taken the last step
//! but one would then be refused it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};
use workforce_core::run::RunId;

/// A lock for each top run under which something is being counted.
#[derive(Default)]
pub(crate) struct Counting(parking_lot::Mutex<HashMap<RunId, Weak<Mutex<()>>>>);

impl Counting {
    pub(super) async fn turn(&self, run: &RunId) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.0.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let known = locks.entry(run.top()).or_default();
            let lock = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&lock);
            lock
        };
        lock.lock_owned().await
    }
}
