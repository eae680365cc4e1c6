//! JSON over HTTP, with faults that say whether the other side may have acted.

use std::time::Duration;

use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde_json::Value;
use url::Url;
use workforce_core::failure::Failure;
use workforce_core::redact::redact;
use workforce_core::remote::{Health, PausedTask, Shortfall};
use workforce_core::text::one_line;
use workforce_core::tool::BoxError;

use crate::net::{MAX_BODY_BYTES, describe, read_body};

/// How long a task may take, unless its remote says otherwise.
pub(super) const TASK_TIMEOUT: Duration = Duration::from_secs(600);
/// How long a request that only reads may take.
pub(super) const READ_TIMEOUT: Duration = Duration::from_secs(10);

const MAX_QUOTED_CHARS: usize = 1000;
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long a task that has started may go unheard of.
const POLL_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// No request arrived.
    Unreachable,
    /// The request was turned away before any work.
    Busy,
    /// The request may have been acted on, and no sound answer came.
    Lost,
    /// There is nothing at that path.
    Missing,
    /// The other side works, and its answer is no.
    Refused,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Fault {
    pub cause: Cause,
    pub message: String,
    /// The kind of the task's failure, where the other side named one.
    pub failure: Option<Failure>,
}

impl Fault {
    pub(super) fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), failure: None }
    }

    /// Takes the kind of failure from the other side's `report`. A server that reports a failed run is itself well.
    pub(super) fn reported_in(self, report: &Value) -> Self {
        if !report["failure"].is_string() {
            return self;
        }
        let failure = serde_json::from_value(report["failure"].clone()).unwrap_or_default();
        Self { cause: Cause::Refused, failure: Some(failure), ..self }
    }

    /// The same fault, as one of the worker `id`.
    pub(super) fn of_worker(self, id: &str) -> Self {
        Self { message: format!("`{id}`: {}", self.message), ..self }
    }

    pub(super) fn refused(message: impl Into<String>) -> Self {
        Self::new(Cause::Refused, message)
    }

    /// Whether the task surely did not start, and so may go to another address.
    pub(super) fn is_unstarted(&self) -> bool {
        matches!(self.cause, Cause::Unreachable | Cause::Busy)
    }

    /// What it says of the other side's health.
    pub(super) fn health(&self) -> Health {
        match self.cause {
            Cause::Unreachable => Health::Inactive,
            Cause::Busy | Cause::Lost | Cause::Missing => Health::Degraded,
            Cause::Refused => Health::Active,
        }
    }
}

/// What a task gave.
pub(super) struct Answer {
    pub text: String,
    /// Whether the other side says that a limit cut it short.
    pub truncated: bool,
    /// The task, if it has stopped for more input. `text` is then empty.
    pub paused: Option<PausedTask>,
}

impl Answer {
    /// `text`, as the other side's `report` describes it.
    pub(super) fn new(text: String, report: &Value) -> Self {
        Self { text, truncated: report["truncated"] == true, paused: None }
    }

    pub(super) fn paused(task: PausedTask) -> Self {
        Self { text: String::new(), truncated: false, paused: Some(task) }
    }
}

/// The end of a task, as a performer returns it.
pub(super) fn performed(outcome: Result<Answer, Fault>) -> Result<String, BoxError> {
    match outcome {
        Ok(Answer { paused: Some(task), .. }) => Err(Shortfall::InputRequired(task).into()),
        Ok(Answer { text, truncated: false, .. }) => Ok(text),
        Ok(Answer { text, truncated: true, .. }) => Err(Shortfall::Truncated(text).into()),
        Err(Fault { failure: Some(failure), message, .. }) => Err(Shortfall::Failed { failure, message }.into()),
        Err(error) => Err(error.into()),
    }
}

/// A base address, with the client and the token for it.
#[derive(Clone)]
pub(super) struct Endpoint {
    pub client: Client,
    pub url: Url,
    pub token: Option<String>,
    /// Whether the token goes in `X-API-Key`, and not as a bearer's.
    pub is_api_key: bool,
}

impl Endpoint {
    pub(super) fn new(client: Client, url: Url, token: Option<String>) -> Self {
        Self { client, url, token, is_api_key: false }
    }

    /// The part of the address that cannot hold a secret.
    pub(super) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// A request to a path below the base. Each segment is escaped, so none can lead elsewhere.
    pub(super) fn request(&self, method: Method, segments: &[&str], query: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let (false, Ok(mut path)) = (segments.is_empty(), url.path_segments_mut()) {
            path.pop_if_empty().extend(segments);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let request = self.client.request(method, url).header(ACCEPT, "application/json");
        let Some(token) = &self.token else { return request };
        let (name, text) = if self.is_api_key {
            (HeaderName::from_static("x-api-key"), token.clone())
        } else {
            (AUTHORIZATION, format!("Bearer {token}"))
        };
        match HeaderValue::from_str(&text) {
            Ok(mut value) => {
                value.set_sensitive(true);
                request.header(name, value)
            }
            // The request then fails as it is sent, without quoting the text.
            Err(_) => request.header(name, text),
        }
    }

    pub(super) fn get(&self, segments: &[&str], query: &[(&str, &str)]) -> RequestBuilder {
        self.request(Method::GET, segments, query).timeout(READ_TIMEOUT)
    }

    pub(super) fn post(&self, segments: &[&str], body: &Value) -> RequestBuilder {
        self.request(Method::POST, segments, &[]).json(body)
    }

    /// The status and the body of a successful reply.
    pub(super) async fn exchange(&self, request: RequestBuilder, most: usize) -> Result<(StatusCode, Vec<u8>), Fault> {
        let response = request.send().await.map_err(|error| {
            if error.is_connect() || error.is_builder() {
                self.fault(Cause::Unreachable, "cannot be reached", &describe(&error))
            } else {
                self.fault(Cause::Lost, "gave no answer", &describe(&error))
            }
        })?;
        let status = response.status();
        let body = read_body(response, most).await;
        let cause = match status.as_u16() {
            200..300 => {
                let body = body.map_err(|why| self.fault(Cause::Lost, "gave an answer that cannot be read", &why))?;
                return Ok((status, body));
            }
            429 | 503 => Cause::Busy,
            404 | 405 => Cause::Missing,
            500.. => Cause::Lost,
            _ => Cause::Refused,
        };
        let body = body.unwrap_or_default();
        let what = format!("answered {status}");
        Err(match serde_json::from_slice(&body) {
            Ok(report) => self.fault(cause, &what, &reason(&report)).reported_in(&report),
            Err(_) => self.fault(cause, &what, &String::from_utf8_lossy(&body)),
        })
    }

    pub(super) async fn json_within(&self, request: RequestBuilder, most: usize) -> Result<Value, Fault> {
        let (_, body) = self.exchange(request, most).await?;
        serde_json::from_slice(&body).map_err(|why| self.fault(Cause::Lost, "did not answer in JSON", &why.to_string()))
    }

    pub(super) async fn json(&self, request: RequestBuilder) -> Result<Value, Fault> {
        self.json_within(request, MAX_BODY_BYTES).await
    }

    /// The other side's words are bounded, and lose the token if they echo it.
    pub(super) fn fault(&self, cause: Cause, what: &str, words: &str) -> Fault {
        let secrets = [self.token.as_deref(), self.url.password(), self.url.query()];
        let words = one_line(&redact(words, secrets.into_iter().flatten()), MAX_QUOTED_CHARS);
        Fault::new(cause, format!("{} {what}{}{words}", self.origin(), if words.is_empty() { "" } else { ": " }))
    }
}

/// The reason in an error's body, wherever the protocol puts it.
pub(super) fn reason(body: &Value) -> String {
    let places = ["/error/message", "/message", "/error_message", "/error", "/detail"];
    let found = places.iter().filter_map(|place| body.pointer(place)).find(|value| !value.is_null());
    found.map(as_text).unwrap_or_default()
}

/// A string as it is, and any other value as JSON.
pub(super) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Gives up on `task` after `limit`, by which time it may have started.
pub(super) async fn within<T>(limit: Duration, task: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    tokio::time::timeout(limit, task).await.unwrap_or_else(|_| {
        let seconds = limit.as_secs_f64();
        Err(Fault::new(Cause::Lost, format!("no answer came within {seconds} seconds; the task may have started")))
    })
}

/// Asks after a task that has started until `ask` gives its end. No fault from here lets it be sent again.
pub(super) async fn poll<T, F>(ask: impl Fn() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<Option<T>, Fault>>,
{
    let mut pause = FIRST_PAUSE;
    let mut last_answer = tokio::time::Instant::now();
    loop {
        tokio::time::sleep(pause).await;
        pause = pause.mul_f64(1.5).min(LONGEST_PAUSE);
        match ask().await {
            Ok(Some(end)) => return Ok(end),
            Ok(None) => last_answer = tokio::time::Instant::now(),
            Err(error)
                if matches!(error.cause, Cause::Refused | Cause::Missing) || last_answer.elapsed() > POLL_PATIENCE =>
            {
                return Err(Fault::new(Cause::Lost, format!("the task started, but its end is unknown: {error}")));
            }
            Err(_) => {}
        }
    }
}
