//! Listing, firing and pausing triggers.

use axum::Json;
use axum::body::Bytes;
use axum::extract::Path;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use workforce_runtime::{Outcome, TriggerStatus};

use crate::problem::{ApiResult, parse};
use crate::runner::TRIGGERS;
use crate::shared::State;

type Named = Path<(String, String)>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Fire {
    /// What follows the task, as a webhook's body would.
    body: Option<Value>,
}

pub(super) async fn list(shared: State) -> ApiResult<Json<Vec<TriggerStatus>>> {
    Ok(Json(shared.team.triggers().await?))
}

pub(super) async fn fire(
    shared: State,
    Path((worker, name)): Named,
    body: Bytes,
) -> ApiResult<(StatusCode, Json<Outcome>)> {
    let Fire { body } = parse(&body)?;
    let triggers = &shared.host().triggers;
    let task = triggers.by_hand(&format!("{worker}/{name}"), body.as_ref())?;
    let started = shared.runner.drive(triggers.start(task.channel(Some(TRIGGERS)))).await?;
    Ok((StatusCode::ACCEPTED, Json(shared.team.outcome(&started.id).await?)))
}

pub(super) async fn pause(shared: State, Path((worker, name)): Named) -> ApiResult<Json<Vec<TriggerStatus>>> {
    shared.team.pause_trigger(&format!("{worker}/{name}")).await?;
    list(shared).await
}

pub(super) async fn resume(shared: State, Path((worker, name)): Named) -> ApiResult<Json<Vec<TriggerStatus>>> {
    shared.team.resume_trigger(&format!("{worker}/{name}")).await?;
    list(shared).await
}
