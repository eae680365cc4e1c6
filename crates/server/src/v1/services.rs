//! The MCP servers that this machine's settings name.

use axum::Json;
use serde_json::{Value, json};
use workforce_connect::mcp_servers::Standing;
use workforce_connect::services::{Places, Service, Summary, Survey};
use workforce_runtime::Error;

use super::problems::{is_of_untrusted_server, with_help};
use crate::problem::ApiResult;
use crate::shared::{Shared, State};

/// Its summary, with why it cannot be checked, or else what its last check said.
fn noted(service: &Service) -> Value {
    let mut shown = json!(Summary::of(service));
    shown["note"] = service.best().unresolved().or(service.checkup().map(|checkup| &*checkup.message)).into();
    shown["checked_at"] = json!(service.checkup().map(|checkup| checkup.checked_at));
    shown
}

async fn survey(shared: &Shared, checks_health: bool) -> ApiResult<Json<Value>> {
    let roster = shared.host().world.snapshot().catalog.roster.clone();
    let servers = &shared.host().world.clients.servers;
    if checks_health {
        servers.ensure(&roster.config.mcp.keys().cloned().collect::<Vec<_>>()).await;
    }
    let in_use = servers.standings().into_iter().map(|Standing { name, tools, failure, checked_at }| {
        let service = roster.config.mcp.get(&name).and_then(|server| server.service.as_ref());
        json!({"name": name, "service": service, "tools": tools, "failure": failure, "checked_at": checked_at})
    });
    let in_use: Vec<Value> = in_use.collect();
    let chosen = checks_health.then(|| roster.config.mcp.values().cloned().collect());
    let survey = Survey::take(
        Places::new(roster.project.join(".")).with_plugins(&roster.plugins),
        shared.host().runs.store.clone(),
        chosen,
    );
    let Survey { services, problems } = survey.await.map_err(|error| Error::System(error.to_string()))?;
    let untrusted = shared.team.diagnostics().into_iter().filter(is_of_untrusted_server);
    let problems: Vec<String> =
        problems.iter().map(ToString::to_string).chain(untrusted.map(|it| with_help(&it))).collect();
    Ok(Json(
        json!({"in_use": in_use, "services": services.iter().map(noted).collect::<Vec<_>>(), "problems": problems}),
    ))
}

pub(super) async fn list(shared: State) -> ApiResult<Json<Value>> {
    survey(&shared, false).await
}

pub(super) async fn check(shared: State) -> ApiResult<Json<Value>> {
    survey(&shared, true).await
}
