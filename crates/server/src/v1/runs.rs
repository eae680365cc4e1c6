//! Starting, reading, deciding on and cancelling runs.

use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use workforce_core::run::{RunId, Status};
use workforce_core::store::RunFilter;
use workforce_roster::Effort;
use workforce_runtime::runs::Until;
use workforce_runtime::{Outcome, Task};

use crate::problem::{ApiResult, Problem, parse};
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

pub(super) async fn respond(started: Started, wait: bool) -> Driven {
    let outcome = started.outcome(Some(if wait { LONGEST_WAIT } else { Duration::ZERO })).await?;
    Ok((if outcome.is_under_way() { StatusCode::ACCEPTED } else { StatusCode::OK }, Json(outcome)))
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
    /// Makes it the next turn of this conversation.
    conversation: Option<String>,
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

pub(super) async fn start(shared: State, Query(waiting): Query<Waiting>, headers: HeaderMap, body: Bytes) -> Driven {
    let Start { worker, task, conversation, temperature, max_tokens, effort, wait } = parse(&body)?;
    let mut task = match task {
        Value::Null => return Err(Problem::invalid("`task` is null")),
        Value::String(text) => Task::new(worker, text),
        json => Task::new(worker, json.to_string()),
    };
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
    respond(shared.runner.start(task).await?, wait || waiting.wait).await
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
}

pub(super) async fn list(shared: State, Query(listing): Query<ListQuery>) -> ApiResult<Json<Vec<Outcome>>> {
    let ListQuery { limit, status, worker, conversation } = listing;
    let limit = Some(limit.unwrap_or(LISTED_BY_DEFAULT).min(MOST_LISTED));
    let world = shared.host().world.current().await?;
    let workers = worker.map(|worker| world.ids_of(&worker)).unwrap_or_default();
    let filter =
        RunFilter { limit, statuses: status.into_iter().collect(), workers, conversation, ..RunFilter::default() };
    Ok(Json(shared.host().runs.list(filter).await?))
}

pub(super) async fn prompts(shared: State, Path(id): Path<String>) -> ApiResult<Json<Vec<String>>> {
    Ok(Json(shared.team.prompts(&id).await?))
}

pub(super) async fn read(
    shared: State,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
) -> ApiResult<Json<Outcome>> {
    let runs = &shared.host().runs;
    let id = RunId::from(id);
    if waiting.wait {
        let _ = tokio::time::timeout(
            LONGEST_WAIT,
            shared.runner.drained.run_until_cancelled(runs.wait(&id, Until::Settled)),
        )
        .await;
    }
    Ok(Json(runs.outcome(&id).await?))
}

pub(super) async fn resume(shared: State, Path(id): Path<String>, Query(waiting): Query<Waiting>) -> Driven {
    respond(shared.runner.drive(shared.team.resume(&id)).await?, waiting.wait).await
}

pub(super) async fn cancel(shared: State, Path(id): Path<String>) -> ApiResult<Json<Outcome>> {
    Ok(Json(shared.team.cancel(&id).await?))
}
