//! The MCP servers that this machine's settings name.

use axum::Json;
use schemars::JsonSchema;
use serde::Serialize;
use workforce_connect::services::{Discovery, Places, Service, checker_of_chosen, store_over};
use workforce_core::Health;
use workforce_runtime::Error;

use crate::problem::Answer;
use crate::server::{Shared, State};

/// What service discovery found.
#[derive(Serialize, JsonSchema)]
pub(super) struct Services {
    services: Vec<Found>,
    /// The sources that could not be read.
    problems: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    id: String,
    name: String,
    transport: String,
    sources: Vec<String>,
    /// In percent.
    confidence: u32,
    health: Health,
    /// What its last check said, or why it cannot be checked.
    note: Option<String>,
}

impl Found {
    fn of(service: &Service) -> Self {
        let best = service.best();
        let checked = service.checkup().map(|checkup| checkup.message.clone());
        Self {
            id: service.id().to_owned(),
            name: service.name().to_owned(),
            transport: best.transport().to_owned(),
            sources: service.sources().iter().map(ToString::to_string).collect(),
            confidence: best.confidence().percent().into(),
            health: service.health(),
            note: best.unresolved().map(|why| why.to_string()).or(checked),
        }
    }
}

fn failed(fault: impl std::fmt::Display) -> Error {
    Error::System(fault.to_string())
}

async fn survey(shared: &Shared, checks_health: bool) -> Answer<Json<Services>> {
    let roster = shared.engine().edition().catalog.roster.clone();
    let places = Places::new(std::path::absolute(roster.project.join(".")).map_err(failed)?);
    let mut discovery = Discovery::standard(&places).store(store_over(shared.engine().ledger.store.clone()));
    if checks_health {
        let trusted: Vec<_> = roster.config.mcp.values().cloned().collect();
        discovery = discovery.health_checker(checker_of_chosen(places, trusted));
    }
    let problems = discovery.cycle().await.map_err(failed)?.problems.iter().map(ToString::to_string).collect();
    discovery.check_health().await.map_err(failed)?;
    Ok(Json(Services { services: discovery.list().await.map_err(failed)?.iter().map(Found::of).collect(), problems }))
}

pub(super) async fn list(shared: State) -> Answer<Json<Services>> {
    survey(&shared, false).await
}

pub(super) async fn check(shared: State) -> Answer<Json<Services>> {
    survey(&shared, true).await
}
