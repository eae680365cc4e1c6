//! Keeping an app's fault from ending a run.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use workforce_search::BoxError;

/// Awaits the app's code, and turns its error or panic into text for the model.
pub async fn catch_failure<T>(work: impl Future<Output = Result<T, BoxError>>) -> Result<T, String> {
    match AssertUnwindSafe(work).catch_unwind().await {
        Ok(outcome) => outcome.map_err(|error| error.to_string()),
        Err(panic) => {
            let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(format!("it panicked: {}", said.unwrap_or("no message")))
        }
    }
}
