//! Executing a target, and reading an execution. A reasoner's execution is a run, with the run's id.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use futures::FutureExt;
use futures::future::BoxFuture;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use workforce_core::{Failure, RunRecord, Status, new_run_id, now};
use workforce_runtime::{Error, Result, Task};

use super::directory::Call;
use super::webhook::{Webhook, WebhookRequest};
use crate::access::Role;
use crate::problem::{Answer, Problem, parse};
use crate::server::{Shared, State};
use crate::sessions;

const CHANNEL: &str = "agentfield";
/// The channel of a node's reasoner, whose answer is JSON that the run holds as text.
const NODE_CHANNEL: &str = "agentfield-node";
const SYNC_WAIT: Duration = Duration::from_secs(90);
const MOST_IN_A_BATCH: usize = 1000;
/// How many skills' executions are remembered, and how many bytes of their results.
const SKILL_EXECUTIONS_KEPT: (usize, usize) = (10_000, 64 * 1024 * 1024);

#[derive(Clone, Serialize)]
pub(super) struct Execution {
    pub(super) execution_id: String,
    run_id: String,
    pub(super) status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) failure: Option<Failure>,
    pub(super) truncated: bool,
    started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) completed_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) duration_ms: Option<u64>,
    webhook_registered: bool,
}

impl Execution {
    fn begun(id: String) -> Self {
        let (result, error, completed_at, duration_ms) = (None, None, None, None);
        let (run_id, status, started_at) = (id.clone(), "running", now());
        Self {
            execution_id: id,
            run_id,
            status,
            result,
            error,
            failure: None,
            truncated: false,
            started_at,
            completed_at,
            duration_ms,
            webhook_registered: false,
        }
    }

    fn ended(self, outcome: Result<Value, String>) -> Self {
        let (status, at) = (if outcome.is_ok() { "succeeded" } else { "failed" }, now());
        let duration_ms = u64::try_from(at.duration_since(self.started_at).as_millis()).ok();
        Self {
            status,
            error: outcome.as_ref().err().cloned(),
            failure: outcome.is_err().then_some(Failure::Other),
            result: outcome.ok(),
            completed_at: Some(at),
            duration_ms,
            ..self
        }
    }

    fn of_run(run: RunRecord) -> Self {
        let status = match run.status {
            Status::Completed => "succeeded",
            Status::Interrupted => "queued",
            other => other.as_str(),
        };
        let is_json = run.channel.as_deref() == Some(NODE_CHANNEL);
        let unwrapped = |output: Value| {
            output.as_str().filter(|_| is_json).and_then(|text| serde_json::from_str(text).ok()).unwrap_or(output)
        };
        let (completed_at, duration_ms) = run.status.is_finished().then_some((run.updated_at, run.worked_ms)).unzip();
        let (result, error, started_at) = (run.output.map(unwrapped), run.error, run.started_at);
        Self {
            status,
            result,
            error,
            failure: run.failure,
            truncated: run.truncated,
            started_at,
            completed_at,
            duration_ms,
            ..Self::begun(run.id)
        }
    }
}

/// What is known of executions beyond the journal. It is lost at a restart.
#[derive(Default)]
pub(crate) struct Executions(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    /// A skill's execution is no run: nothing about it is worth a journal.
    of_skills: HashMap<String, Execution>,
    with_webhook: std::collections::HashSet<String>,
    order: VecDeque<(String, usize)>,
    bytes: usize,
}

impl Executions {
    fn remembered(&self) -> MutexGuard<'_, Remembered> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self, id: &str, bytes: usize, change: impl FnOnce(&mut Remembered)) {
        let mut all = self.remembered();
        while all.order.len() >= SKILL_EXECUTIONS_KEPT.0 || all.bytes > SKILL_EXECUTIONS_KEPT.1 {
            let Some((oldest, bytes)) = all.order.pop_front() else { break };
            all.of_skills.remove(&oldest);
            all.with_webhook.remove(&oldest);
            all.bytes -= bytes;
        }
        all.order.push_back((id.to_owned(), bytes));
        all.bytes += bytes;
        change(&mut all);
    }

    fn keep(&self, execution: Execution) {
        let (id, bytes) =
            (execution.execution_id.clone(), execution.result.as_ref().map_or(0, |result| result.to_string().len()));
        self.note(&id, bytes, |all| drop(all.of_skills.insert(id.clone(), execution)));
    }
}

pub(super) async fn find(shared: &Shared, id: &str) -> Result<Option<Execution>> {
    let (of_skill, webhook_registered) = {
        let all = shared.executions.remembered();
        (all.of_skills.get(id).cloned(), all.with_webhook.contains(id))
    };
    let is_ours = |run: &RunRecord| matches!(run.channel.as_deref(), Some(CHANNEL | NODE_CHANNEL));
    let found = match of_skill {
        Some(execution) => Some(execution),
        None => shared.engine().ledger.store.run(id).await?.filter(is_ours).map(Execution::of_run),
    };
    Ok(found.map(|execution| Execution { webhook_registered, ..execution }))
}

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
    role: Role,
    mut task: Task,
    worker: &str,
    headers: &HeaderMap,
) -> Answer<(String, BoxFuture<'static, ()>)> {
    let is_node = shared.engine().world().await?.profile(worker).is_some_and(|profile| profile.remote.is_some());
    let session = headers.get("x-session-id").and_then(|id| id.to_str().ok()).filter(|id| !id.is_empty() && !is_node);
    if let Some(session) = session {
        task = task.conversation(sessions::conversation(role, CHANNEL, worker, "`X-Session-ID`", session)?);
    }
    let started = shared.runner.start_for(if is_node { NODE_CHANNEL } else { CHANNEL }, task).await?;
    Ok((started.id.clone(), started.outcome(None).map(drop).boxed()))
}

async fn begin(shared: &Arc<Shared>, role: Role, target: &str, headers: &HeaderMap, body: &Bytes) -> Answer<Begun> {
    let Request { input, webhook } = parse(body)?;
    // The control plane answers 400 for a target that it does not know.
    let refused = |fault| if let Error::NotFound(why) = fault { Problem::invalid(why) } else { fault.into() };
    let call = shared.directory.resolve(target, &input).await.map_err(refused)?;
    let webhook = match webhook {
        Some(asked) => Some(Webhook::vet(asked, shared.guard()?).await?),
        None => None,
    };
    let kind = if matches!(call, Call::Run(..)) { "reasoner" } else { "skill" };
    let (id, settled) = match call {
        Call::Run(task, worker) => start_run(shared, role, *task, &worker, headers).await?,
        Call::Body(body) => {
            let execution = Execution::begun(new_run_id()).ended(Ok(body.into()));
            shared.executions.keep(execution.clone());
            (execution.execution_id, async {}.boxed())
        }
        Call::NodeSkill(node, skill) => {
            let (place, execution, own) =
                (shared.runner.place().await?, Execution::begun(new_run_id()), shared.clone());
            let id = execution.execution_id.clone();
            shared.executions.keep(execution.clone());
            let work = shared.runner.spawn(async move {
                let outcome =
                    own.engine().outside.nodes.call_skill(&node, &skill, &input, &execution.execution_id).await;
                own.executions.keep(execution.ended(outcome));
                drop(place);
            });
            (id, work.map(drop).boxed())
        }
    };
    let (webhook_registered, settled) = (webhook.is_some(), settled.shared());
    if let Some(webhook) = webhook {
        shared.executions.note(&id, 0, |all| all.with_webhook.extend([id.clone()]));
        webhook.deliver_when_over(shared, id.clone(), (target.to_owned(), kind), settled.clone());
    }
    Ok(Begun { id, kind, webhook_registered, settled: settled.boxed() })
}

fn with_ids(status: StatusCode, id: &str, body: Value) -> Answer {
    Ok((status, [("x-execution-id", id), ("x-run-id", id)], Json(body)).into_response())
}

fn unknown() -> Problem {
    Problem::not_found("there is no such execution")
}

pub(super) async fn sync(
    shared: State,
    Extension(role): Extension<Role>,
    Path(target): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Answer {
    let Begun { id, settled, .. } = begin(&shared, role, &target, &headers, &body).await?;
    let _ = tokio::time::timeout(SYNC_WAIT, settled).await;
    let Execution { status, result, error, failure, truncated, completed_at, duration_ms, .. } =
        find(&shared, &id).await?.ok_or_else(unknown)?;
    let mut answer = json!({
        "execution_id": id, "run_id": id, "status": status, "result": result, "error_message": error,
        "failure": failure, "truncated": truncated, "duration_ms": duration_ms, "finished_at": completed_at,
    });
    answer.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    with_ids(if completed_at.is_some() { StatusCode::OK } else { StatusCode::ACCEPTED }, &id, answer)
}

pub(super) async fn detached(
    shared: State,
    Extension(role): Extension<Role>,
    Path(target): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Answer {
    let (Begun { id, kind, webhook_registered, .. }, at) =
        (begin(&shared, role, &target, &headers, &body).await?, now());
    let answer = json!({
        "execution_id": id, "run_id": id, "workflow_id": id, "status": "queued", "target": target, "type": kind,
        "created_at": at, "enqueued_at": at, "webhook_registered": webhook_registered,
    });
    with_ids(StatusCode::ACCEPTED, &id, answer)
}

pub(super) async fn status(shared: State, Path(id): Path<String>) -> Answer<Json<Execution>> {
    find(&shared, &id).await?.map(Json).ok_or_else(unknown)
}

#[derive(Deserialize)]
struct Batch {
    execution_ids: Vec<String>,
}

pub(super) async fn statuses(shared: State, body: Bytes) -> Answer<Json<Map<String, Value>>> {
    let Batch { execution_ids } = parse(&body)?;
    if execution_ids.len() > MOST_IN_A_BATCH {
        return Err(Problem::invalid(format!("a batch holds at most {MOST_IN_A_BATCH} ids")));
    }
    let mut statuses = Map::new();
    for id in execution_ids {
        let status = find(&shared, &id)
            .await?
            .map_or_else(|| json!({"execution_id": id, "status": "not_found"}), |found| json!(found));
        statuses.insert(id, status);
    }
    Ok(Json(statuses))
}
