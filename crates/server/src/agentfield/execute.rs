//! Executing a target, and reading an execution. A reasoner's execution is a run, with the run's id.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use workforce_core::run::now;
use workforce_runtime::{Error, Task};

use super::directory::Call;
use super::webhook::{Webhook, WebhookRequest};
use crate::agentfield::Directory;
use crate::agentfield::execution::{CHANNEL, Execution, Executions, NODE_CHANNEL, find};
use crate::problem::{ApiResult, Problem, parse};
use crate::role::Visitor;
use crate::sessions;
use crate::shared::{Shared, State};

const SYNC_WAIT: Duration = Duration::from_secs(90);
const MOST_IN_A_BATCH: usize = 1000;

#[derive(Deserialize)]
struct Request {
    input: Value,
    webhook: Option<WebhookRequest>,
}

struct Begun {
    id: String,
    kind: &'static str,
    webhook_registered: bool,
    /// Resolves when the execution is over, or waits for a person.
    settled: BoxFuture<'static, ()>,
}

async fn start_run(
    shared: &Shared,
    visitor: &Visitor,
    mut task: Task,
    worker: &str,
    headers: &HeaderMap,
) -> ApiResult<(String, BoxFuture<'static, ()>)> {
    let is_node = shared.host().world.current().await?.profile(worker).is_some_and(|profile| profile.remote.is_some());
    let session = headers.get("x-session-id").and_then(|id| id.to_str().ok()).filter(|id| !id.is_empty() && !is_node);
    if let Some(session) = session {
        task = task
            .conversation(sessions::conversation(shared, visitor, CHANNEL, worker, "`X-Session-ID`", session).await?);
    }
    let started = shared.runner.start_for(visitor, if is_node { NODE_CHANNEL } else { CHANNEL }, task).await?;
    Ok((started.id.clone(), started.outcome(None).map(drop).boxed()))
}

async fn begin(
    shared: &Arc<Shared>,
    visitor: &Visitor,
    target: &str,
    headers: &HeaderMap,
    body: &Bytes,
) -> ApiResult<Begun> {
    let Request { input, webhook } = parse(body)?;
    // The control plane answers 400 for a target that it does not know.
    let refused = |error| if let Error::NotFound(why) = error { Problem::invalid(why) } else { error.into() };
    let call = Directory::of(shared).resolve(target, &input).await.map_err(refused)?;
    let webhook = match webhook {
        Some(asked) => Some(Webhook::vet(asked, shared.guard()?).await?),
        None => None,
    };
    let kind = if matches!(call, Call::Run(..)) { "reasoner" } else { "skill" };
    let (id, settled) = match call {
        Call::Run(task, worker) => start_run(shared, visitor, *task, &worker, headers).await?,
        Call::Body(body) => {
            let execution = Execution::of_skill(visitor).ended(Ok(body.into()));
            shared.memo.get_or_init(Executions::default).keep(execution.clone());
            (execution.execution_id, async {}.boxed())
        }
        Call::NodeSkill(node, skill) => {
            let place = shared.runner.place().await?;
            let execution = Execution::of_skill(visitor);
            let own = shared.clone();
            let id = execution.execution_id.clone();
            shared.memo.get_or_init(Executions::default).keep(execution.clone());
            let work = shared.runner.spawn(async move {
                let outcome =
                    own.host().world.clients.nodes.call_skill(&node, &skill, &input, &execution.execution_id).await;
                own.memo.get_or_init(Executions::default).keep(execution.ended(outcome));
                drop(place);
            });
            (id, work.map(drop).boxed())
        }
    };
    let webhook_registered = webhook.is_some();
    let settled = settled.shared();
    if let Some(webhook) = webhook {
        shared.memo.get_or_init(Executions::default).note(&id, 0, |all| all.with_webhook.extend([id.clone()]));
        webhook.deliver_when_over(shared, visitor.clone(), id.clone(), (target.to_owned(), kind), settled.clone());
    }
    Ok(Begun { id, kind, webhook_registered, settled: settled.boxed() })
}

fn with_ids(status: StatusCode, id: &str, body: Value) -> ApiResult {
    Ok((status, [("x-execution-id", id), ("x-run-id", id)], Json(body)).into_response())
}

fn unknown() -> Problem {
    Problem::not_found("there is no such execution")
}

pub(super) async fn sync(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Path(target): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> ApiResult {
    let Begun { id, settled, .. } = begin(&shared, &visitor, &target, &headers, &body).await?;
    let _ = tokio::time::timeout(SYNC_WAIT, settled).await;
    let Execution { status, result, error, failure, truncated, completed_at, duration_ms, .. } =
        find(&shared, &visitor, &id).await?.ok_or_else(unknown)?;
    let mut answer = json!({
        "execution_id": id, "run_id": id, "status": status, "result": result, "error_message": error,
        "failure": failure, "truncated": truncated, "duration_ms": duration_ms, "finished_at": completed_at,
    });
    answer.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    with_ids(if completed_at.is_some() { StatusCode::OK } else { StatusCode::ACCEPTED }, &id, answer)
}

pub(super) async fn detached(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Path(target): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> ApiResult {
    let (Begun { id, kind, webhook_registered, .. }, at) =
        (begin(&shared, &visitor, &target, &headers, &body).await?, now());
    let answer = json!({
        "execution_id": id, "run_id": id, "workflow_id": id, "status": "queued", "target": target, "type": kind,
        "created_at": at, "enqueued_at": at, "webhook_registered": webhook_registered,
    });
    with_ids(StatusCode::ACCEPTED, &id, answer)
}

pub(super) async fn status(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
) -> ApiResult<Json<Execution>> {
    find(&shared, &visitor, &id).await?.map(Json).ok_or_else(unknown)
}

#[derive(Deserialize)]
struct Batch {
    execution_ids: Vec<String>,
}

pub(super) async fn statuses(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    body: Bytes,
) -> ApiResult<Json<Map<String, Value>>> {
    let Batch { execution_ids } = parse(&body)?;
    if execution_ids.len() > MOST_IN_A_BATCH {
        return Err(Problem::invalid(format!("a batch holds at most {MOST_IN_A_BATCH} ids")));
    }
    let mut statuses = Map::new();
    for id in execution_ids {
        let status = find(&shared, &visitor, &id)
            .await?
            .map_or_else(|| json!({"execution_id": id, "status": "not_found"}), |found| json!(found));
        statuses.insert(id, status);
    }
    Ok(Json(statuses))
}
