//! Stops reading an error's body that goes on and on.
//!
//! genai gathers that body out of reach, so its bytes cannot be counted. The reads that it waits for can.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use reqwest::StatusCode;

use super::failure::Failure;

/// A provider's error takes one or two, and a proxy's page a few more.
const MAX_READS: usize = 64;

tokio::task_local! {
    static ERROR_STATUS: Cell<Option<StatusCode>>;
}

/// Retries nothing. It is the one hook that sees a status before genai reads the body.
pub(super) fn note_status() -> reqwest::retry::Builder {
    reqwest::retry::never().classify_fn(|exchange| {
        let _ = ERROR_STATUS.try_with(|noted| noted.set(exchange.status().filter(|status| !status.is_success())));
        exchange.success()
    })
}

/// Runs an `attempt` whose client has [`note_status`].
pub(super) async fn bounded<T>(attempt: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let (mut attempt, mut reads) = (pin!(attempt), 0);
    let counted = poll_fn(|context| {
        let outcome = attempt.as_mut().poll(context);
        let Some(status) = ERROR_STATUS.with(Cell::get).filter(|_| outcome.is_pending()) else { return outcome };
        reads += 1;
        if reads <= MAX_READS {
            return Poll::Pending;
        }
        let said = format!("the error's body is over the limit of {MAX_READS} reads");
        Poll::Ready(Err(Failure::from_response(status, &Default::default(), &said)))
    });
    // A set polls a future only when that one was woken, so other runs in this task do not count.
    ERROR_STATUS.scope(Cell::new(None), FuturesUnordered::from_iter([counted]).select_next_some()).await
}
