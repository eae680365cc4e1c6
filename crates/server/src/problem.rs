//! Errors, in the shape of whichever protocol was asked.

use axum::Json;
use axum::body::Bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use workforce_core::store::StoreError;
use workforce_runtime::Error;

/// What an outside caller is told of an internal fault.
pub(crate) const CAUSE_WITHHELD: &str = "the server cannot do this now; its operator's log has the cause";
const RETRY_AFTER_SECONDS: &str = "2";

/// The family of routes that a path belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Protocol {
    /// Ours.
    Own,
    AgentField,
    Agentium,
    A2a,
    Ard,
    Mcp,
    OpenAi,
}

impl Protocol {
    pub(crate) fn of(path: &str) -> Self {
        let mut segments = path.split('/').skip(1);
        match (segments.next(), segments.next()) {
            (Some("api"), _) => Self::AgentField,
            (Some("agents" | "registry"), _) | (Some(".well-known"), Some("agent-cards.json")) => Self::Agentium,
            (Some("a2a"), _) => Self::A2a,
            (Some("ard" | ".well-known"), _) => Self::Ard,
            (Some("mcp"), _) => Self::Mcp,
            (Some("openai"), _) => Self::OpenAi,
            _ => Self::Own,
        }
    }
}

/// A refusal. A handler returns it, and the guard gives it the protocol's shape on the way out.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
    /// For AgentField, which parameter was wrong.
    pub(crate) details: Option<Value>,
}

pub(crate) type ApiResult<T = Response> = Result<T, Problem>;

impl Problem {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), details: None }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    /// The name of its kind, as Google's APIs and ARD spell it.
    fn kind(&self) -> &'static str {
        match self.status.as_u16() {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            409 => "CONFLICT",
            429 => "RATE_LIMIT_EXCEEDED",
            503 => "UNAVAILABLE",
            500.. => "INTERNAL_ERROR",
            _ => "INVALID_ARGUMENT",
        }
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    /// It as OpenAI's API gives an error.
    pub(crate) fn for_openai(&self) -> Value {
        let (kind, code) = match self.status.as_u16() {
            401 => ("invalid_request_error", Some("invalid_api_key")),
            404 => ("invalid_request_error", Some("model_not_found")),
            429 => ("rate_limit_error", Some("rate_limit_exceeded")),
            500.. => ("server_error", None),
            _ => ("invalid_request_error", None),
        };
        json!({"error": {"message": self.message, "type": kind, "param": null, "code": code}})
    }

    pub(crate) fn shaped(mut self, protocol: Protocol, is_for_operator: bool) -> Response {
        if !(protocol == Protocol::Own && is_for_operator) && self.status == StatusCode::INTERNAL_SERVER_ERROR {
            // The cause may name the operator's files and variables.
            tracing::error!("a request failed: {}", self.message);
            CAUSE_WITHHELD.clone_into(&mut self.message);
        }
        let Self { status, message, details } = &self;
        let body = match protocol {
            Protocol::Own => json!({"error": {"code": self.kind().to_lowercase(), "message": message}}),
            Protocol::AgentField => match details {
                Some(details) => json!({"error": "invalid_parameter", "message": message, "details": details}),
                None => json!({"error": self.kind().to_lowercase(), "message": message}),
            },
            Protocol::OpenAi => self.for_openai(),
            Protocol::Agentium => json!({"error": message}),
            Protocol::Ard => json!({"errorCode": self.kind(), "message": message}),
            Protocol::A2a | Protocol::Mcp => {
                let code = if status.is_server_error() { -32603 } else { -32600 };
                json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": message}})
            }
        };
        let extra = match *status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some([(header::RETRY_AFTER, RETRY_AFTER_SECONDS)])
            }
            _ => None,
        };
        // OpenAI's clients repeat a request that failed so, and each try would be a new run, with its effects.
        let is_final = protocol == Protocol::OpenAi && matches!(status.as_u16(), 409 | 500 | 502);
        (*status, extra, is_final.then_some([("x-should-retry", "false")]), Json(body)).into_response()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Limit(_) => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.to_string())
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

/// A JSON body. None at all is read as `{}`.
pub(crate) fn parse<T: DeserializeOwned>(body: &Bytes) -> ApiResult<T> {
    let json: &[u8] = if body.trim_ascii().is_empty() { b"{}" } else { body };
    serde_json::from_slice(json)
        .map_err(|error| Problem::invalid(format!("the body is not what this route takes: {error}")))
}
