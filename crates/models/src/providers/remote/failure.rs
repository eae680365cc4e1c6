//! Why one try failed, and whether another is worth making.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::retry;

/// What providers say, in lower case, when a prompt does not fit.
const OVERFLOW_PHRASES: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "exceeds the context",
    "exceed_context_size",
    "maximum model length",
    "maximum prompt length",
    "prompt is too long",
    "prompt too long",
    "prompt exceeds max length",
    "prompt token count of",
    "input is too long",
    "range of input length",
    "reduce the length of the messages",
    "request_too_large",
    "exceeds the maximum number of tokens",
    "exceeded model token limit",
    "token limit exceeded",
    "too many tokens",
];
/// With a 429, this says that one request is over the whole allowance of tokens, so no wait would help.
const OVER_ALLOWANCE_PHRASE: &str = "request too large";
/// What providers say when the account, and not the pace, is the obstacle.
const QUOTA_PHRASES: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "credit balance is too low",
    "insufficient balance",
    "spend_limit",
    "billing_error",
    // In the name of a daily quota of Gemini's.
    "perday",
];
/// Gemini refuses a key with a 400.
const BAD_KEY_PHRASES: &[&str] = &["api_key_invalid", "invalid_api_key", "authentication_error"];
const FILTER_PHRASES: &[&str] = &["\"content_filter\"", "\"content_policy_violation\""];

/// A failed try. Its reason may quote the server, so it is shown only through `Endpoint::printable`.
#[derive(Debug)]
pub(super) struct Failure {
    pub(super) kind: Kind,
    pub(super) reason: String,
}

#[derive(Debug)]
pub(super) enum Kind {
    /// Another try may succeed, after the wait that the server asked for, if it did.
    Transient(Option<Duration>),
    /// As `Transient`, but every call to the provider has to wait.
    RateLimited(Option<Duration>),
    /// The provider objects to something in the request, in these lower-case words.
    Invalid(String),
    /// The prompt does not fit the model's context.
    Overflow,
    /// A filter refused the prompt.
    Filtered,
    BadKey,
    QuotaSpent,
    /// The same request would fail again.
    Permanent,
}

impl Failure {
    pub(super) fn transient(reason: impl Into<String>) -> Self {
        Self { kind: Kind::Transient(None), reason: reason.into() }
    }

    pub(super) fn permanent(reason: impl Into<String>) -> Self {
        Self { kind: Kind::Permanent, reason: reason.into() }
    }

    /// A reply that ended for a `reason` on the provider's side.
    pub(super) fn abandoned(reason: &str) -> Self {
        Self::transient(format!("the provider abandoned the reply: {reason}"))
    }

    /// An error that arrived inside a stream whose status was 200.
    pub(super) fn in_stream(error: &Value) -> Self {
        let text = error.to_string();
        let status = match error["code"].as_u64().and_then(|code| u16::try_from(code).ok()) {
            Some(status @ 400..=599) => status,
            _ if text.contains("rate_limit") => 429,
            _ if text.contains("invalid_request_error") => 400,
            _ => 500,
        };
        let said = message(error).unwrap_or_else(|| text.clone());
        Self { kind: classify(status, &text, None), reason: format!("the reply broke off with an error: {said}") }
    }

    pub(super) fn from_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or(Value::Null);
        let mut asked = retry::asked(headers).or_else(|| gemini_delay(&json));
        if status == StatusCode::TOO_MANY_REQUESTS {
            asked = asked.or_else(|| retry::until_allowance_returns(headers));
        }
        let said = match message(&json) {
            _ if status.is_redirection() => "redirects are not followed; give the final address".to_owned(),
            Some(message) => message,
            None if body.trim().is_empty() => status.canonical_reason().unwrap_or("no message").to_owned(),
            None => body.to_owned(),
        };
        Self { kind: classify(status.as_u16(), body, asked), reason: format!("HTTP {}: {said}", status.as_u16()) }
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::transient(format!("the reply was cut off, or is not in the provider's format: {error}"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl Error for Failure {}

/// The innermost cause. The outer ones are vague, and quote the whole URL.
pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

fn classify(status: u16, body: &str, asked: Option<Duration>) -> Kind {
    let body = body.to_ascii_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    match status {
        401 => Kind::BadKey,
        402 => Kind::QuotaSpent,
        _ if says(QUOTA_PHRASES) => Kind::QuotaSpent,
        _ if says(BAD_KEY_PHRASES) => Kind::BadKey,
        413 => Kind::Overflow,
        400 | 422 | 500 if says(OVERFLOW_PHRASES) => Kind::Overflow,
        400 if says(FILTER_PHRASES) => Kind::Filtered,
        400 | 422 => Kind::Invalid(body),
        429 if says(&[OVER_ALLOWANCE_PHRASE]) => Kind::Overflow,
        429 => Kind::RateLimited(asked),
        408 | 500..=599 => Kind::Transient(asked),
        _ => Kind::Permanent,
    }
}

/// The provider's own words, wherever its error format keeps them.
fn message(body: &Value) -> Option<String> {
    let words = match body {
        Value::String(text) => text.clone(),
        Value::Array(items) => message(items.first()?)?,
        _ => ["error", "message", "detail"].iter().find_map(|key| message(body.get(key)?))?,
    };
    // OpenRouter says only "Provider returned error", and keeps what that provider said here.
    let upstream = match &body["metadata"]["raw"] {
        Value::Null => return Some(words),
        Value::String(raw) => {
            serde_json::from_str(raw).ok().and_then(|raw| message(&raw)).unwrap_or_else(|| raw.clone())
        }
        raw => message(raw).unwrap_or_else(|| raw.to_string()),
    };
    Some(format!("{words}: {upstream}"))
}

/// Gemini puts its wait in the body.
fn gemini_delay(body: &Value) -> Option<Duration> {
    let details = body["error"]["details"].as_array()?;
    details.iter().find_map(|detail| retry::seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}
