//! Taking a lock.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Every lock here guards plain values, which a panic cannot leave half changed.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
