//! The runs that this process is driving, so that a request to cancel reaches them from anywhere.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use workforce_core::Store;

/// How often the store is asked for other processes' requests, while anything runs.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone, Default)]
pub(crate) struct Active(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    runs: HashMap<String, CancellationToken>,
    polling: bool,
}

/// A run's place among the active ones, until it is dropped.
pub(crate) struct Presence {
    active: Active,
    run: String,
    pub(crate) cancelled: CancellationToken,
}

impl Active {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn enter(&self, run: &str, store: &Arc<dyn Store>) -> Presence {
        let cancelled = CancellationToken::new();
        let mut state = self.state();
        state.runs.insert(run.to_owned(), cancelled.clone());
        if !std::mem::replace(&mut state.polling, true) {
            tokio::spawn(self.clone().poll(Arc::downgrade(store)));
        }
        Presence { active: self.clone(), run: run.to_owned(), cancelled }
    }

    pub(crate) fn cancel(&self, run: &str) {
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

impl Drop for Presence {
    fn drop(&mut self) {
        self.active.state().runs.remove(&self.run);
    }
}
