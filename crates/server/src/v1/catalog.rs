//! Workers, discovery and the inventory.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query as Params};
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_core::caller::Principal;
use workforce_core::catalog::Profile;
use workforce_core::discovery::{Discovered, Query};
use workforce_core::inventory::{InventoryEvent, InventoryKind};
use workforce_core::reach::WorkerVersion;
use workforce_core::remote::Health;
use workforce_core::store::{EventFilter, Moment};
use workforce_runtime::Result;
use workforce_runtime::world::History;

use crate::problem::{ApiResult, Problem, parse};
use crate::shared::{Shared, State};

const EVENTS_BY_DEFAULT: usize = 1000;
const MOST_EVENTS: usize = 10_000;

/// What is loaded.
#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub(super) struct Overview {
    /// It grows with each reload.
    generation: u64,
    workers: usize,
    skills: usize,
    resources: usize,
    /// What loading found. `/v1/problems` looks closer, and may list more.
    problems: usize,
    /// `lexical`, `warming` or `hybrid`.
    search: &'static str,
    /// Whether saves are followed.
    watching: bool,
}

pub(super) async fn overview(shared: &Shared) -> Result<Overview> {
    // The generation is read first, so that the counts are never older than it.
    let generation = shared.team.generation();
    let world = shared.host().world.current().await?;
    let workers = world.staff().len();
    let skills = world.catalog.roster.skills.len();
    let resources = world.catalog.roster.resources.len();
    Ok(Overview {
        generation,
        workers,
        skills,
        resources,
        problems: shared.team.diagnostics().len(),
        search: shared.host().world.search_mode().as_str(),
        watching: shared.host().world.is_watching(),
    })
}

pub(super) async fn status(shared: State) -> ApiResult<Json<Overview>> {
    Ok(Json(overview(&shared).await?))
}

/// The input of the `discover` tool, and who asks.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "DiscoverRequest")]
pub(super) struct Asking {
    #[serde(flatten)]
    pub(super) query: Query,
    /// Get what this worker would. Without it, the operator's view.
    #[serde(rename = "as")]
    pub(super) worker: Option<String>,
    /// With `as`, get it as in a run of this user.
    pub(super) user: Option<String>,
    /// With `as`, get it as in a run with this context.
    #[serde(default)]
    pub(super) context: Value,
}

pub(super) async fn discover(shared: State, body: Bytes) -> ApiResult<Json<Discovered>> {
    let Asking { query, worker, user, context } = parse(&body)?;
    Ok(Json(match worker {
        Some(worker) => {
            shared.host().world.reach_for(&worker, &Principal { user, context }).await?.discover(&query).await
        }
        None => shared.team.discover(&query).await?,
    }))
}

/// A worker that can run.
#[derive(Serialize, JsonSchema)]
pub(super) struct Worker {
    id: String,
    name: Option<String>,
    description: String,
    team: Option<String>,
    tags: Vec<String>,
    /// Its flow, or for a remote worker, its protocol.
    flow: String,
    /// `tree`, `agents:<folder>`, `hired` or `remote`.
    origin: String,
    /// The worker that hired it.
    hirer: Option<String>,
    /// For a remote worker.
    health: Option<Health>,
}

impl Worker {
    pub(super) fn of(profile: &Profile) -> Self {
        let worker = &profile.worker;
        Self {
            id: worker.id.to_string(),
            name: worker.name.clone(),
            description: worker.description.clone(),
            team: worker.team.as_deref().map(str::to_owned),
            tags: worker.tags.clone(),
            flow: profile.flow.name.clone(),
            origin: if profile.remote.is_some() { "remote" } else { &worker.origin }.to_owned(),
            hirer: profile.hirer().map(str::to_owned),
            health: profile.remote.as_ref().map(|remote| remote.health),
        }
    }
}

pub(super) async fn workers(shared: State) -> ApiResult<Json<Vec<Worker>>> {
    Ok(Json(shared.host().world.current().await?.staff().iter().map(|profile| Worker::of(profile)).collect()))
}

/// A worker, what its model is sent, and the ids in its reach.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "WorkerDetail")]
pub(super) struct Detailed {
    #[serde(flatten)]
    worker: Worker,
    digest: String,
    #[schemars(with = "Value")]
    prompt: workforce_runtime::Prompt,
    delegates: Vec<String>,
    skills: Vec<String>,
    resources: Vec<String>,
}

pub(super) async fn worker(shared: State, Path(id): Path<String>) -> ApiResult<Json<Detailed>> {
    let reach = shared.host().world.reach(&id).await?;
    Ok(Json(Detailed {
        worker: Worker::of(reach.profile()),
        digest: reach.profile().digest().to_owned(),
        prompt: shared.team.prompt(&id).await?,
        delegates: reach.delegates().iter().map(|other| other.id().to_owned()).collect(),
        skills: reach.skills().map(|skill| skill.name.to_string()).collect(),
        resources: reach.resources().map(|resource| resource.id.to_string()).collect(),
    }))
}

pub(super) async fn hire(shared: State, body: Bytes) -> ApiResult<(StatusCode, Json<Worker>)> {
    let id = shared.team.hire(parse(&body)?).await?;
    let world = shared.host().world.current().await?;
    let hired = world
        .profile(&id)
        .ok_or_else(|| Problem::new(StatusCode::CONFLICT, format!("`{id}` was fired as soon as it was hired")))?;
    Ok((StatusCode::CREATED, Json(Worker::of(hired))))
}

/// The hire that was fired, and its own hires.
#[derive(Serialize, JsonSchema)]
pub(super) struct Fired {
    fired: Vec<String>,
}

pub(super) async fn fire(shared: State, Path(id): Path<String>) -> ApiResult<Json<Fired>> {
    Ok(Json(Fired { fired: shared.host().world.fire(&id, None, &Principal::default()).await? }))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Paging {
    /// Only the events after this `seq`.
    after: Option<u64>,
    /// 1,000 by default, and 10,000 at most.
    limit: Option<usize>,
    /// The kind of the events. `worker` by default.
    kind: Option<InventoryKind>,
    /// Whether to give the events of every kind.
    all: Option<bool>,
    /// Only the events about this id. A worker's take in those under the ids that it had before.
    id: Option<String>,
}

pub(super) async fn inventory(shared: State, Params(page): Params<Paging>) -> ApiResult<Json<Vec<InventoryEvent>>> {
    let filter = EventFilter {
        after: page.after.unwrap_or(0),
        kind: page.kind.or((page.all != Some(true)).then_some(InventoryKind::Worker)),
        id: page.id,
        limit: Some(page.limit.unwrap_or(EVENTS_BY_DEFAULT).min(MOST_EVENTS)),
        ..EventFilter::default()
    };
    Ok(Json(History(&*shared.host().runs.store).log(filter).await?))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct At {
    /// An event's `seq`, a time in RFC 3339, or a date for the end of that day. The present by default.
    at: Option<String>,
}

pub(super) async fn worker_at(
    shared: State,
    Path(id): Path<String>,
    Params(At { at }): Params<At>,
) -> ApiResult<Json<WorkerVersion>> {
    let moment = at.map_or(Ok(Moment::Now), |at| at.parse()).map_err(|why| Problem::invalid(format!("`at`: {why}")))?;
    Ok(Json(shared.team.worker_at(&id, moment).await?))
}

pub(super) async fn definition(shared: State, Path(digest): Path<String>) -> ApiResult<Json<Value>> {
    shared.team.definition(&digest).await?.map(Json).ok_or_else(|| Problem::not_found("no definition has that digest"))
}
