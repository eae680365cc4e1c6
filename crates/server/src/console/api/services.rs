//! The MCP servers that this machine's settings name.

use axum::Json;
use serde_json::{Value, json};
use workforce_connect::services::{Places, Service, Summary, Survey};
use workforce_runtime::Error;

use crate::problem::ApiResult;
use crate::shared::{Shared, State};

/// Its summary, with why it cannot be checked, or else what its last check said.
fn noted(service: &Service) -> Value {
    let mut shown = json!(Summary::of(service));
    shown["note"] = service.best().unresolved().or(service.checkup().map(|checkup| &*checkup.message)).into();
    shown
}

async fn survey(shared: &Shared, checks_health: bool) -> ApiResult<Json<Value>> {
    let roster = shared.host().world.snapshot().catalog.roster.clone();
    let chosen = checks_health.then(|| roster.config.mcp.values().cloned().collect());
    let survey = Survey::take(
        Places::new(roster.project.join(".")).with_plugins(&roster.plugins),
        shared.host().runs.store.clone(),
        chosen,
    );
    let Survey { services, problems } = survey.await.map_err(|error| Error::System(error.to_string()))?;
    let problems: Vec<String> = problems.iter().map(ToString::to_string).collect();
    Ok(Json(json!({"services": services.iter().map(noted).collect::<Vec<_>>(), "problems": problems})))
}

pub(super) async fn list(shared: State) -> ApiResult<Json<Value>> {
    survey(&shared, false).await
}

pub(super) async fn check(shared: State) -> ApiResult<Json<Value>> {
    survey(&shared, true).await
}
