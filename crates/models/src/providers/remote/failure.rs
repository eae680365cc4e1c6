//! Why one try failed, and whether another is worth making.

use std::error::Error;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{Settings, retry};

/// What providers say, in lower case, when a prompt does not fit.
const OVERFLOW_PHRASES: &[&str] = &[
    "context_length_exceeded",              // OpenAI
    "exceeds the context",                  // OpenAI, Ollama
    "maximum context length",               // OpenAI, OpenRouter, vLLM
    "maximum model length",                 // vLLM
    "context length is only",               // vLLM
    "prompt is too long",                   // Anthropic
    "exceed context limit",                 // Anthropic
    "request_too_large",                    // Anthropic
    "exceeds the maximum number of tokens", // Gemini
    "exceed_context_size",                  // llama.cpp
    "exceeds the available context size",   // llama.cpp
    "context size has been exceeded",       // llama.cpp
];

/// A failed try. Its reason may quote the server, so it is shown only through `secrets::printable`.
pub(super) struct Failure {
    pub(super) kind: Kind,
    pub(super) reason: String,
}

pub(super) enum Kind {
    /// Another try may succeed, after the wait that the server asked for, if it did.
    Passing(Option<Duration>),
    /// The same request would fail again.
    Lasting,
    /// The prompt does not fit the model's context.
    Overflow,
}

impl Failure {
    pub(super) fn passing(reason: impl Into<String>) -> Self {
        Self { kind: Kind::Passing(None), reason: reason.into() }
    }

    pub(super) fn lasting(reason: impl Into<String>) -> Self {
        Self { kind: Kind::Lasting, reason: reason.into() }
    }

    /// An error that arrived inside a stream whose status was 200.
    pub(super) fn in_stream(body: &Value) -> Self {
        let text = body.to_string();
        let kind = if is_overflow(&text) { Kind::Overflow } else { Kind::Passing(None) };
        Self { kind, reason: format!("the reply broke off with an error: {}", message(body).unwrap_or(&text)) }
    }

    pub(super) fn from_genai(error: &genai::Error, settings: &Settings) -> Self {
        match error {
            genai::Error::HttpError { status, headers, body, .. } => Self::from_response(*status, headers, body),
            genai::Error::ChatResponse { body, .. } => Self::in_stream(body),
            genai::Error::WebStream { error, .. } => match error.downcast_ref() {
                Some(inner) => Self::from_genai(inner, settings),
                None => {
                    Self::passing(format!("the connection to {} failed: {}", settings.origin(), root_cause(&**error)))
                }
            },
            genai::Error::StreamParse { serde_error, .. } => {
                Self::passing(format!("the reply was cut off, or is not JSON: {serde_error}"))
            }
            other => Self::lasting(format!("the exchange does not fit the provider's format: {other}")),
        }
    }

    pub(super) fn from_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or(Value::Null);
        let kind = match status.as_u16() {
            400 | 413 | 422 | 500 if is_overflow(body) => Kind::Overflow,
            408 | 429 | 500..=599 => Kind::Passing(retry::asked(headers).or_else(|| gemini_delay(&json))),
            _ => Kind::Lasting,
        };
        let said = match message(&json) {
            _ if status.is_redirection() => "redirects are not followed; give the final address",
            Some(message) => message,
            None if body.trim().is_empty() => status.canonical_reason().unwrap_or("no message"),
            None => body,
        };
        Self { kind, reason: format!("HTTP {}: {said}", status.as_u16()) }
    }
}

/// The innermost cause. The outer ones are vague, and quote the whole URL.
pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

fn is_overflow(body: &str) -> bool {
    let body = body.to_ascii_lowercase();
    OVERFLOW_PHRASES.iter().any(|phrase| body.contains(phrase))
}

/// The provider's own words, wherever its error format keeps them.
fn message(body: &Value) -> Option<&str> {
    match body {
        Value::String(text) => Some(text),
        Value::Array(items) => items.first().and_then(message),
        _ => ["error", "message", "detail"].iter().find_map(|key| body.get(key).and_then(message)),
    }
}

/// Gemini puts its wait in the body.
fn gemini_delay(body: &Value) -> Option<Duration> {
    let details = body["error"]["details"].as_array()?;
    details.iter().find_map(|detail| retry::seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}
