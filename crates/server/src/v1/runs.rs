//! Starting, reading, deciding on and cancelling runs.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use workforce_core::model::Attachment;
use workforce_core::run::{RunId, Status};
use workforce_core::store::RunFilter;
use workforce_roster::Effort;
use workforce_runtime::Error;
use workforce_runtime::runs::{Until, unknown};
use workforce_runtime::{Outcome, Task};

use super::views::{check_own, shown_to, user_meant};
use crate::problem::{ApiResult, Problem, parse};
use crate::role::{Role, Visitor};
use crate::runner::Started;
use crate::shared::State;

const LISTED_BY_DEFAULT: usize = 50;
const MOST_LISTED: usize = 1000;
/// The longest that a request waits for a run. It then gets the run as it stands.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub(super) struct Waiting {
    /// Answer when the run is over or waits for a person, or after ten minutes.
    #[serde(default)]
    pub(super) wait: bool,
}

pub(super) type Driven = ApiResult<(StatusCode, Json<Outcome>)>;

pub(super) async fn respond(visitor: &Visitor, started: Started, wait: bool) -> Driven {
    let outcome = started.outcome(Some(if wait { LONGEST_WAIT } else { Duration::ZERO })).await?;
    Ok((if outcome.is_under_way() { StatusCode::ACCEPTED } else { StatusCode::OK }, Json(shown_to(visitor, outcome))))
}

pub(super) fn idempotency_key(headers: &HeaderMap) -> ApiResult<Option<String>> {
    let key = headers.get("idempotency-key").map(|key| key.to_str().map(str::to_owned)).transpose();
    key.map_err(|_| Problem::invalid("the Idempotency-Key must be ASCII"))
}

/// A task for a worker.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "RunRequest")]
pub(super) struct Start {
    /// The worker's id.
    worker: String,
    /// Text, or what the worker's `input` schema describes.
    task: Value,
    /// Images and PDFs, of 20 MiB each at most.
    #[serde(default)]
    attachments: Vec<File>,
    /// Makes it the next turn of this conversation.
    conversation: Option<String>,
    /// The user that it is for. Only the operator can name one.
    user: Option<String>,
    /// What tools can read, and no model sees. Only the operator can attach it.
    #[serde(default)]
    context: Value,
    /// The model's temperature in this run, whatever the worker's file says.
    #[schemars(range(min = 0))]
    temperature: Option<f64>,
    /// The most tokens in one reply of this run.
    #[schemars(range(min = 1))]
    max_tokens: Option<u32>,
    /// How much the model reasons in this run.
    effort: Option<Effort>,
    /// The same as the query's `wait`.
    #[serde(default)]
    wait: bool,
}

/// An image or a PDF.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Attachment")]
struct File {
    /// What the model knows it by.
    #[serde(default)]
    name: String,
    /// Its content decides, so this may be left out.
    #[expect(dead_code, reason = "files are often misnamed")]
    media_type: Option<String>,
    /// Its bytes, in base64.
    data: String,
}

/// Whether `task` is a provider's message or its parts, with a file among them. As text, no model could read that.
fn has_file_parts(task: &Value) -> bool {
    let parts = task.get("content").unwrap_or(task);
    let is_file = |part: &Value| {
        let is_inline = part["source"]["type"] == "base64" || part["file"]["file_data"].is_string();
        is_inline || matches!(part["type"].as_str(), Some("image_url" | "input_image" | "input_file"))
    };
    parts.as_array().map_or_else(|| is_file(parts), |parts| parts.iter().any(is_file))
}

pub(super) async fn start(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Query(waiting): Query<Waiting>,
    headers: HeaderMap,
    body: Bytes,
) -> Driven {
    let Start { worker, task, attachments, conversation, user, context, temperature, max_tokens, effort, wait } =
        parse(&body)?;
    drop(body);
    let mut principal = visitor.principal();
    principal.user = user_meant(&visitor, user)?;
    if visitor.role == Role::Operator {
        principal.context = context;
    } else if context.is_null() {
        shared.published().await?.worker(&worker)?;
    } else {
        return Err(Problem::forbidden("tools trust a run's `context`, so only the operator can attach one"));
    }
    let mut task = match task {
        Value::Null => return Err(Problem::invalid("`task` is null")),
        Value::String(text) => Task::new(worker, text),
        json if has_file_parts(&json) => {
            return Err(Problem::invalid("`task` has an image or a file among its parts; send that in `attachments`"));
        }
        json => Task::new(worker, json.to_string()),
    };
    for file in attachments {
        task = task.attach(Attachment::from_base64(&file.name, &file.data).map_err(Error::from)?);
    }
    if let Some(conversation) = conversation {
        task = task.conversation(conversation);
    }
    if let Some(key) = idempotency_key(&headers)? {
        task = task.key(key);
    }
    if let Some(temperature) = temperature {
        if temperature < 0.0 {
            return Err(Problem::invalid("`temperature` must be 0 or more"));
        }
        task = task.temperature(temperature);
    }
    if let Some(max_tokens) = max_tokens {
        if max_tokens == 0 {
            return Err(Problem::invalid("`max_tokens` must be 1 or more"));
        }
        task = task.max_tokens(max_tokens);
    }
    if let Some(effort) = effort {
        task = task.effort(effort);
    }
    respond(&visitor, shared.runner.start(task.principal(principal)).await?, wait || waiting.wait).await
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListQuery {
    /// How many top runs: 50 by default, and 1,000 at most.
    limit: Option<usize>,
    /// Only the top runs that stand so.
    status: Option<Status>,
    /// Only this worker's top runs.
    worker: Option<String>,
    /// Only the turns of this conversation.
    conversation: Option<String>,
    /// Only this user's.
    user: Option<String>,
    /// Only those that the trigger with this name started.
    trigger: Option<String>,
    /// Only those that started at this time or later, in RFC 3339.
    #[schemars(with = "Option<String>")]
    since: Option<jiff::Timestamp>,
    /// The last top run of the page before.
    before: Option<String>,
    /// Gives the earliest runs, in place of the latest.
    #[serde(default)]
    earliest: bool,
}

pub(super) async fn list(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Query(listing): Query<ListQuery>,
) -> ApiResult<Json<Vec<Outcome>>> {
    let ListQuery { limit, status, worker, conversation, user, trigger, since, before, earliest } = listing;
    let limit = Some(limit.unwrap_or(LISTED_BY_DEFAULT).min(MOST_LISTED));
    let world = shared.host().world.current().await?;
    let workers = worker.map(|worker| world.ids_of(&worker)).unwrap_or_default();
    let mut filter = RunFilter {
        limit,
        statuses: status.into_iter().collect(),
        workers,
        trigger,
        started_since: since,
        earliest_first: earliest,
        started_before: before.map(Into::into),
        ..RunFilter::default()
    };
    if visitor.role == Role::Approver {
        filter = RunFilter { statuses: vec![Status::Waiting], needs_person: Some(true), owner: user, ..filter };
    } else {
        // Users choose the ids of their conversations, so one id may be several users'.
        filter.owner = user_meant(&visitor, user)?.or_else(|| conversation.as_ref().map(|_| String::new()));
        filter.conversation = conversation;
    }
    let mut runs = shared.host().runs.list(filter).await?;
    runs.retain(|run| visitor.role != Role::Approver || !run.approvals.is_empty());
    Ok(Json(runs.into_iter().map(|run| shown_to(&visitor, run)).collect()))
}

pub(super) async fn prompts(shared: State, Path(id): Path<String>) -> ApiResult<Json<Vec<String>>> {
    Ok(Json(shared.team.prompts(&id).await?))
}

pub(super) async fn read(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
) -> ApiResult<Json<Outcome>> {
    check_own(&shared, &visitor, &id).await?;
    let runs = &shared.host().runs;
    let id = RunId::from(id);
    if waiting.wait && visitor.role != Role::Approver {
        let _ = tokio::time::timeout(
            LONGEST_WAIT,
            shared.runner.drained.run_until_cancelled(runs.wait(&id, Until::Settled)),
        )
        .await;
    }
    let run = runs.outcome(&id).await?;
    if visitor.role == Role::Approver && run.approvals.is_empty() {
        return Err(unknown(&id).into());
    }
    Ok(Json(shown_to(&visitor, run)))
}

pub(super) async fn resume(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
) -> Driven {
    check_own(&shared, &visitor, &id).await?;
    respond(&visitor, shared.runner.drive(shared.team.resume(&id)).await?, waiting.wait).await
}

pub(super) async fn cancel(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
) -> ApiResult<Json<Outcome>> {
    check_own(&shared, &visitor, &id).await?;
    Ok(Json(shown_to(&visitor, shared.team.cancel(&id).await?)))
}
