//! How long to wait before trying again.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
const MAX_ASKED: Duration = Duration::from_secs(60);

/// The wait before the next try, or the remark that ends the error when there is to be none.
pub(super) fn wait(asked: Option<Duration>, retried: u32, retries: u32) -> Result<Duration, String> {
    match asked {
        Some(asked) if asked > MAX_ASKED => Err(format!(
            " (Retry-After asks for {} s, and the longest wait is {} s)",
            asked.as_secs(),
            MAX_ASKED.as_secs()
        )),
        _ if retries == 0 => Err(String::new()),
        _ if retried >= retries => Err(format!(" (tried {} times)", u64::from(retried) + 1)),
        Some(asked) => Ok(asked),
        None => {
            let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(retried)).min(MAX_BACKOFF);
            Ok(backoff.mul_f64(0.5 + fastrand::f64() / 2.0))
        }
    }
}

/// The wait that a response's headers ask for.
pub(super) fn asked(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let milliseconds = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    milliseconds.or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
}

/// Reads a number of seconds. One too large for a `Duration` is still a long wait.
pub(super) fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

fn until(date: &str) -> Option<Duration> {
    let date = DateTimeParser::new().parse_timestamp(date).ok()?;
    Some(Timestamp::now().duration_until(date).try_into().unwrap_or_default())
}
