//! Keeping the writes under one top run in order, over a pool of connections.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;
use workforce_core::run::RunId;
use workforce_core::store::{StoreResult, store_error};

/// For each top run that is being written, the last write's number, and what resolves when that is done.
#[derive(Default)]
struct Queues {
    begun: u64,
    last: HashMap<RunId, (u64, oneshot::Receiver<()>)>,
}

#[derive(Clone)]
pub(super) struct Turns {
    queues: Arc<Mutex<Queues>>,
    /// A claim may be dropped on any thread.
    runtime: tokio::runtime::Handle,
}

impl Turns {
    pub(super) fn new() -> Self {
        Self { queues: Arc::default(), runtime: tokio::runtime::Handle::current() }
    }

    fn queues(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock()
    }

    /// Queues `write` at once. It is done whether or not the future is kept.
    pub(super) fn take<T, F>(&self, run: &str, write: F) -> impl Future<Output = StoreResult<T>> + use<T, F>
    where
        T: Send + 'static,
        F: Future<Output = StoreResult<T>> + Send + 'static,
    {
        let (turns, top, (finished, done)) = (self.clone(), RunId::from(run).top(), oneshot::channel::<()>());
        let (number, earlier) = {
            let mut queues = self.queues();
            queues.begun += 1;
            let number = queues.begun;
            (number, queues.last.insert(top.clone(), (number, done)))
        };
        let task = self.runtime.spawn(async move {
            if let Some((_, earlier)) = earlier {
                let _ = earlier.await;
            }
            let outcome = write.await;
            let mut queues = turns.queues();
            if queues.last.get(&top).is_some_and(|(last, _)| *last == number) {
                queues.last.remove(&top);
            }
            drop(finished);
            outcome
        });
        async { task.await.unwrap_or_else(|_| Err(store_error("the state has been closed"))) }
    }

    /// Waits for every write that is queued.
    pub(super) async fn finish(&self) {
        let queued = std::mem::take(&mut self.queues().last);
        futures::future::join_all(queued.into_values().map(|(_, done)| done)).await;
    }
}
