//! Approving, denying and answering. A decision's idempotency key is stored with it, so a retry finds it on any node.

use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use schemars::JsonSchema;
use serde::Deserialize;
use workforce_runtime::runs::{Decision, Verdict};

use super::runs::{Driven, Waiting, idempotency_key, respond};
use crate::problem::parse;
use crate::shared::{Shared, State};

pub(super) async fn approve(
    shared: State,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
    headers: HeaderMap,
) -> Driven {
    decide(&shared, &id, Verdict::Approve, &headers, waiting).await
}

/// A refusal of what a run waits on.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Denial {
    /// What the model is told.
    #[serde(default)]
    reason: String,
}

pub(super) async fn deny(
    shared: State,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
    headers: HeaderMap,
    body: Bytes,
) -> Driven {
    let Denial { reason } = parse(&body)?;
    decide(&shared, &id, Verdict::Deny(reason), &headers, waiting).await
}

/// The answer to a question that a run waits on.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Answer")]
pub(super) struct AnswerBody {
    /// What the model is told. It need not be one of the question's choices.
    answer: String,
}

pub(super) async fn answer(
    shared: State,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
    headers: HeaderMap,
    body: Bytes,
) -> Driven {
    let AnswerBody { answer } = parse(&body)?;
    decide(&shared, &id, Verdict::Answer(answer), &headers, waiting).await
}

async fn decide(shared: &Shared, id: &str, verdict: Verdict, headers: &HeaderMap, waiting: Waiting) -> Driven {
    let decision = Decision { key: idempotency_key(headers)?, ..Decision::new(id, verdict) };
    respond(shared.runner.drive(shared.host().scheduler.decide(decision)).await?, waiting.wait).await
}
