//! The runs that this process is driving, so that a request to cancel reaches them from anywhere.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;
use workforce_core::run::RunId;
use workforce_core::store::Store;

/// How often the store is asked for other processes' requests, while anything runs.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone, Default)]
pub(crate) struct Active(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    runs: HashMap<RunId, CancellationToken>,
    polling: bool,
}

/// A run's place among the active ones, until it is dropped.
pub(crate) struct Registration {
    active: Active,
    run: RunId,
    pub(crate) cancelled: CancellationToken,
}

impl Active {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub(crate) fn enter(&self, run: &RunId, store: &Arc<dyn Store>) -> Registration {
        let cancelled = CancellationToken::new();
        let mut state = self.state();
        state.runs.insert(run.clone(), cancelled.clone());
        if !std::mem::replace(&mut state.polling, true) {
            tokio::spawn(self.clone().poll(Arc::downgrade(store)));
        }
        Registration { active: self.clone(), run: run.clone(), cancelled }
    }

    pub(crate) fn cancel(&self, run: &RunId) {
        self.state().runs.get(run).inspect(|token| token.cancel());
    }

    fn keeps_polling(&self) -> bool {
        let mut state = self.state();
        state.polling = !state.runs.is_empty();
        state.polling
    }

    async fn poll(self, store: std::sync::Weak<dyn Store>) {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let Some(store) = store.upgrade().filter(|_| self.keeps_polling()) else { return };
            // A store that cannot be read stops each run at its next step anyway.
            store.cancel_requests().await.unwrap_or_default().iter().for_each(|run| self.cancel(run));
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.active.state().runs.remove(&self.run);
    }
}
