//! The top runs that this process drives.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use workforce_core::store::Claim;

#[derive(Clone, Default)]
pub(crate) struct Held(Arc<Mutex<HashSet<String>>>);

impl Held {
    fn runs(&self) -> MutexGuard<'_, HashSet<String>> {
        self.0.lock()
    }

    pub(crate) fn contains(&self, run: &str) -> bool {
        self.runs().contains(run)
    }

    /// Holds `run` until the claim is dropped, unless it is held already. `release` runs just before it is let go.
    pub(crate) fn take(&self, run: &str, release: impl Fn(&str) + Send + Sync + 'static) -> Option<Claim> {
        let taken = self.runs().insert(run.to_owned());
        taken.then(|| Box::new(Hold { held: self.clone(), run: run.to_owned(), release }) as Claim)
    }
}

struct Hold<F: Fn(&str)> {
    held: Held,
    run: String,
    release: F,
}

impl<F: Fn(&str)> Drop for Hold<F> {
    fn drop(&mut self) {
        (self.release)(&self.run);
        self.held.runs().remove(&self.run);
    }
}
