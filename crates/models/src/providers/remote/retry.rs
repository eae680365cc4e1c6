//! How long to wait before trying again.

use std::time::Duration;

use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use reqwest::header::HeaderMap;

const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A call fails, or falls back, sooner than wait longer than this.
pub(super) const MAX_WAIT: Duration = Duration::from_secs(300);

/// The headers that say how much of an allowance is left, and when it is whole again.
const RATE_HEADERS: [(&str, &str); 4] = [
    ("x-ratelimit-remaining-requests", "x-ratelimit-reset-requests"),
    ("x-ratelimit-remaining-tokens", "x-ratelimit-reset-tokens"),
    ("anthropic-ratelimit-requests-remaining", "anthropic-ratelimit-requests-reset"),
    ("anthropic-ratelimit-tokens-remaining", "anthropic-ratelimit-tokens-reset"),
];

/// A wait that starts at `first`, and doubles with each of the `earlier` ones.
pub(super) fn backoff(first: Duration, earlier: u32) -> Duration {
    first.saturating_mul(2u32.saturating_pow(earlier)).min(MAX_BACKOFF)
}

/// The time until the provider takes requests again, if its headers say that an allowance is used up.
pub(super) fn until_allowance_returns(headers: &HeaderMap) -> Option<Duration> {
    let used_up = RATE_HEADERS.iter().filter(|(remaining, _)| header(headers, remaining) == Some("0"));
    used_up.filter_map(|(_, reset)| until_reset(header(headers, reset)?)).max()
}

/// Reads OpenAI's `6m0s`, Anthropic's RFC 3339 time, or a number of seconds.
fn until_reset(text: &str) -> Option<Duration> {
    let span = || text.parse::<SignedDuration>().ok()?.try_into().ok();
    seconds(text).or_else(span).or_else(|| text.parse().ok().map(until))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// The wait that a response's headers ask for.
pub(super) fn asked(headers: &HeaderMap) -> Option<Duration> {
    let milliseconds = header(headers, "retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    milliseconds.or_else(|| {
        let text = header(headers, "retry-after")?;
        seconds(text).or_else(|| DateTimeParser::new().parse_timestamp(text).ok().map(until))
    })
}

/// Reads a number of seconds. One too large for a `Duration` is still a long wait.
pub(super) fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

fn until(time: Timestamp) -> Duration {
    Timestamp::now().duration_until(time).try_into().unwrap_or_default()
}
