//! Approving, denying and answering. A decision's idempotency key is stored with it, so a retry finds it on any node.

use axum::Extension;
use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::Serialize;
use workforce_core::run::{CallId, RunId};
use workforce_runtime::EventKind;
use workforce_runtime::runs::{Decision, Verdict};

use super::runs::{Driven, Waiting, idempotency_key, respond};
use super::views::check_own;
use crate::problem::{ApiResult, Problem, parse};
use crate::role::{Role, Visitor};
use crate::shared::{Shared, State};

pub(super) async fn approve(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
    headers: HeaderMap,
) -> Driven {
    decide(&shared, &visitor, &id, Verdict::Approve, &headers, waiting).await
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
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
    headers: HeaderMap,
    body: Bytes,
) -> Driven {
    let Denial { reason } = parse(&body)?;
    decide(&shared, &visitor, &id, Verdict::Deny(reason), &headers, waiting).await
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
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
    headers: HeaderMap,
    body: Bytes,
) -> Driven {
    let AnswerBody { answer } = parse(&body)?;
    decide(&shared, &visitor, &id, Verdict::Answer(answer), &headers, waiting).await
}

async fn decide(
    shared: &Shared,
    visitor: &Visitor,
    id: &str,
    verdict: Verdict,
    headers: &HeaderMap,
    waiting: Waiting,
) -> Driven {
    check_own(shared, visitor, id).await?;
    if visitor.role == Role::Approver && visitor.owns(&shared.host().runs.record(&RunId::from(id).top()).await?) {
        return Err(Problem::forbidden("nobody approves the calls of their own run"));
    }
    let by = Some(visitor.name.clone().unwrap_or_else(|| "operator".to_owned()));
    let decision = Decision { key: idempotency_key(headers)?, by, ..Decision::new(id, verdict) };
    respond(visitor, shared.runner.drive(shared.host().scheduler.decide(decision)).await?, waiting.wait).await
}

/// How a call was decided.
#[derive(Serialize, JsonSchema)]
pub(super) struct Decided {
    /// Null if nobody has decided it: it waits, or its run was cancelled.
    approved: Option<bool>,
    by: Option<String>,
}

pub(super) async fn decision(shared: State, Path(id): Path<String>) -> ApiResult<Json<Decided>> {
    let call = CallId::parse(&RunId::from(&id)).ok_or_else(|| Problem::not_found(format!("`{id}` is no call's id")))?;
    let events = shared.host().runs.events(&call.run, 0).await?;
    let decided =
        events.into_iter().filter(|event| event.run == call.run.as_str()).find_map(|event| match event.kind {
            EventKind::ApprovalDecided { call: number, approved, by, .. } if number == call.number => {
                Some(Decided { approved: Some(approved), by })
            }
            _ => None,
        });
    Ok(Json(decided.unwrap_or(Decided { approved: None, by: None })))
}
