//! The team at a glance: a page of workers, who among them may delegate to whom, and the health of remote ones.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Query;
use serde::{Deserialize, Serialize};
use workforce_core::catalog::Profile;
use workforce_core::reach::{Reach, RunContext};
use workforce_core::remote::Health;
use workforce_runtime::Error;

use crate::problem::ApiResult;
use crate::shared::State;
use crate::v1::Worker;

const WORKERS_BY_DEFAULT: usize = 48;
/// This bounds the graph, whose edges grow as its square.
const MOST_WORKERS: usize = 200;

#[derive(Deserialize)]
pub(super) struct Search {
    /// Only the workers whose id, name, description or tags hold each of these words, or a part of a word.
    query: Option<String>,
    /// How many to skip.
    offset: Option<usize>,
    /// 48 by default, and 200 at most.
    limit: Option<usize>,
}

/// A page of the team.
#[derive(Serialize)]
pub(super) struct TeamPage {
    /// How many workers match.
    total: usize,
    /// Those with no team first, then by team and id.
    workers: Vec<Member>,
    /// The descriptions of the teams on this page, by id.
    teams: BTreeMap<String, String>,
    /// The matching remote workers that do not answer, and so are withheld: 200 at most.
    inactive: Vec<Withheld>,
    /// The registered AgentField nodes that match: 200 at most.
    nodes: Vec<NodeHealth>,
    /// Why each remote that is not active is not.
    problems: Vec<String>,
}

/// A worker, and its edges in the delegation graph.
#[derive(Serialize)]
struct Member {
    #[serde(flatten)]
    worker: Worker,
    /// Its delegates on this page.
    delegates: Vec<String>,
    /// How many delegates it has in all.
    delegate_count: usize,
}

#[derive(Serialize)]
struct Withheld {
    id: String,
    description: String,
    protocol: &'static str,
}

#[derive(Serialize)]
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
    found.sort_by_key(|profile| (profile.remote.is_some(), &profile.worker.team));
    let limit = search.limit.unwrap_or(WORKERS_BY_DEFAULT).min(MOST_WORKERS);
    let shown: Vec<_> = found.iter().copied().skip(search.offset.unwrap_or(0)).take(limit).collect();

    let workers = shown.iter().map(|profile| {
        // The host's own reach would start the worker's MCP servers.
        let reach = Reach::new(world.clone(), profile, RunContext::default());
        let delegates = shown.iter().map(|other| other.id()).filter(|id| reach.delegate(id).is_some());
        let delegates = delegates.map(str::to_owned).collect();
        Member { worker: Worker::of(profile), delegates, delegate_count: reach.delegates().len() }
    });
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
