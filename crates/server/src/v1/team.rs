//! The team at a glance: a page of workers, a worker's neighbours, and the health of remote ones.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workforce_core::catalog::Profile;
use workforce_core::reach::{Reach, RunContext};
use workforce_core::remote::Health;
use workforce_runtime::Error;

use super::catalog::Worker;
use crate::problem::{ApiResult, Problem};
use crate::shared::State;

const WORKERS_BY_DEFAULT: usize = 48;
const MOST_WORKERS: usize = 200;
const MOST_TEAMS_OF_NEIGHBOURS: usize = 5;
const MOST_NEIGHBOURS_OF_A_TEAM: usize = 5;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Search {
    /// Only the workers whose id, name, description or tags hold each of these words, or a part of a word.
    query: Option<String>,
    /// How many to skip.
    offset: Option<usize>,
    /// 48 by default, and 200 at most.
    limit: Option<usize>,
}

/// A page of the team.
#[derive(Serialize, JsonSchema)]
pub(super) struct TeamPage {
    /// How many workers match.
    total: usize,
    /// One whose id is the query first, then those with no team, and then by team and id.
    workers: Vec<Worker>,
    /// The descriptions of the teams on this page, by id.
    teams: BTreeMap<String, String>,
    /// The matching remote workers that do not answer, and so are withheld: 200 at most.
    inactive: Vec<Withheld>,
    /// The registered AgentField nodes that match: 200 at most.
    nodes: Vec<NodeHealth>,
    /// Why each remote that is not active is not.
    problems: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Withheld {
    id: String,
    description: String,
    protocol: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct NodeHealth {
    id: String,
    health: Health,
    lifecycle: String,
    last_heartbeat: String,
}

fn searched_text(profile: &Profile) -> String {
    let worker = &profile.worker;
    [profile.id(), worker.name.as_deref().unwrap_or_default(), &worker.description, &worker.tags.join(" ")].join(" ")
}

pub(super) async fn page(shared: State, Query(search): Query<Search>) -> ApiResult<Json<TeamPage>> {
    let world = shared.host().world.current().await?;
    let outside = &shared.host().world.clients;
    let nodes = outside.nodes.list().await.map_err(Error::from)?;
    let query = search.query.unwrap_or_default().to_lowercase();
    let matches = |text: &str| {
        let text = text.to_lowercase();
        query.split_whitespace().all(|word| text.contains(word))
    };
    let mut found: Vec<_> = world.staff().iter().filter(|it| query.is_empty() || matches(&searched_text(it))).collect();
    found.sort_by_key(|profile| (profile.id() != query, profile.remote.is_some(), &profile.worker.team));
    let limit = search.limit.unwrap_or(WORKERS_BY_DEFAULT).min(MOST_WORKERS);
    let shown: Vec<_> = found.iter().copied().skip(search.offset.unwrap_or(0)).take(limit).collect();

    let workers = shown.iter().map(|profile| Worker::of(profile));
    let teams = shown.iter().filter_map(|profile| world.catalog.roster.teams.get(profile.worker.team.as_deref()?));
    let remotes = world.remote_state.remotes.iter().flat_map(|group| group.iter());
    let inactive = remotes
        .filter(|it| it.health == Health::Inactive && matches(&format!("{} {}", it.id, it.description)))
        .map(|it| Withheld { id: it.id.clone(), description: it.description.clone(), protocol: it.protocol });
    let nodes = nodes.into_iter().filter(|state| matches(&state.node.id)).map(|state| NodeHealth {
        id: state.node.id.clone(),
        health: state.health,
        lifecycle: state.lifecycle,
        last_heartbeat: state.last_heartbeat.to_string(),
    });
    Ok(Json(TeamPage {
        total: found.len(),
        workers: workers.collect(),
        teams: teams.filter_map(|team| Some((team.id.to_string(), team.description.clone()?))).collect(),
        inactive: inactive.take(MOST_WORKERS).collect(),
        nodes: nodes.take(MOST_WORKERS).collect(),
        problems: outside.remotes.problems(),
    }))
}

/// Who may delegate to a worker, and to whom it may.
#[derive(Serialize, JsonSchema)]
pub(super) struct Neighbours {
    callers: Side,
    delegates: Side,
}

/// Some workers, by team.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "NeighbourSide")]
struct Side {
    count: usize,
    /// The first 5.
    teams: Vec<Group>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "NeighbourTeam")]
struct Group {
    team: Option<String>,
    count: usize,
    /// The first 5.
    workers: Vec<String>,
}

impl Side {
    /// The team of `centre` comes first.
    fn of<'a>(workers: impl Iterator<Item = &'a Profile>, centre: &Profile) -> Self {
        let mut teams = BTreeMap::<_, Vec<_>>::new();
        for profile in workers {
            let team = profile.worker.team.as_deref();
            teams.entry((profile.worker.team != centre.worker.team, team)).or_default().push(profile.id());
        }
        let group = |((_, team), ids): ((_, Option<&str>), Vec<&str>)| Group {
            team: team.map(str::to_owned),
            count: ids.len(),
            workers: ids.into_iter().take(MOST_NEIGHBOURS_OF_A_TEAM).map(str::to_owned).collect(),
        };
        let count = teams.values().map(Vec::len).sum();
        Self { count, teams: teams.into_iter().take(MOST_TEAMS_OF_NEIGHBOURS).map(group).collect() }
    }
}

pub(super) async fn neighbours(shared: State, Path(id): Path<String>) -> ApiResult<Json<Neighbours>> {
    let world = shared.host().world.current().await?;
    let centre = world.profile(&id).ok_or_else(|| Problem::not_found(format!("there is no worker `{id}`")))?;
    // The host's own reach would start the worker's MCP servers.
    let reach = |profile| Reach::new(world.clone(), profile, RunContext::default());
    let callers = world.staff().iter().filter(|other| reach(other).delegate(centre.id()).is_some());
    Ok(Json(Neighbours {
        callers: Side::of(callers.map(|it| &**it), centre),
        delegates: Side::of(reach(centre).delegates().into_iter().map(|it| &**it), centre),
    }))
}
