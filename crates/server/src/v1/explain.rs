//! Why a worker's reach and a ranking are as they are.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workforce_core::caller::Principal;
use workforce_core::catalog::Profile;
use workforce_core::discovery::{Discovered, RESOURCES, SKILLS, WORKERS};
use workforce_core::reach::{Reach, Rule, TermMatch};
use workforce_core::run::estimate_request;
use workforce_core::wording::Placement;
use workforce_roster::CatalogContext;
use workforce_runtime::{Prompt, Task};

use super::catalog::{Asking, Worker};
use super::problems::{is_of_untrusted_server, with_help};
use crate::problem::{ApiResult, Problem, parse};
use crate::shared::{Shared, State};

const MOST_IDS: usize = 100;
const MOST_EXPLAINED_WORDS: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Narrowing {
    /// Lists and counts only the ids that hold this text.
    query: Option<String>,
}

/// What a worker can and cannot reach, and what its skill catalog costs.
#[derive(Serialize, JsonSchema)]
pub(super) struct Explained {
    worker: Worker,
    /// What is wrong with its file or its MCP servers, and what to do.
    problems: Vec<String>,
    /// What is in reach, by domain.
    included: BTreeMap<&'static str, Ids>,
    /// The file that declares it, if one does.
    path: Option<String>,
    /// The models that it would fall back through.
    models: Vec<String>,
    /// The skills that are always in its prompt.
    active_skills: Vec<String>,
    excluded: Vec<Excluded>,
    /// Where its skills are listed now: `prompt`, `door` or `shortlist`. Null if it has none to load.
    listing: Option<&'static str>,
    /// The estimated tokens of its prompt and tools with `catalogContext: true`.
    tokens_listed: u64,
    /// The same with `catalogContext: false`. Null if it could then not find its skills.
    tokens_hidden: Option<u64>,
}

/// What one rule removes from one domain.
#[derive(Serialize, JsonSchema)]
struct Excluded {
    domain: &'static str,
    rule: Rule,
    reason: String,
    #[serde(flatten)]
    ids: Ids,
}

#[derive(Serialize, JsonSchema)]
struct Ids {
    count: usize,
    /// The first 100.
    ids: Vec<String>,
}

impl Ids {
    fn holding<'a>(text: &str, ids: impl IntoIterator<Item = &'a str>) -> Self {
        let ids: Vec<&str> = ids.into_iter().filter(|id| text.is_empty() || id.to_lowercase().contains(text)).collect();
        Self { count: ids.len(), ids: ids.into_iter().take(MOST_IDS).map(str::to_owned).collect() }
    }
}

fn problems(shared: &Shared, profile: &Profile) -> Vec<String> {
    let world = &shared.host().world;
    let failures = world.clients.servers.standings().into_iter().filter(|it| profile.servers.contains(&it.name));
    let failures = failures.filter_map(|it| it.failure).map(|why| {
        format!("Its tools are missing, since {why}. Mend the server or its settings; it is tried again when it is next needed.")
    });
    let wants_servers = profile.worker.tools.iter().any(|tool| tool.starts_with("mcp__") || tool == "*");
    let snapshot = world.snapshot();
    let of_files = snapshot
        .diagnostics
        .iter()
        .filter(|it| it.path() == &*profile.worker.path || (wants_servers && is_of_untrusted_server(it)));
    failures.chain(of_files.map(with_help)).collect()
}

fn tokens(reach: &Reach) -> u64 {
    estimate_request(&reach.opening_request())
}

pub(super) async fn reach(
    shared: State,
    Path(id): Path<String>,
    Query(narrowing): Query<Narrowing>,
) -> ApiResult<Json<Explained>> {
    let text = narrowing.query.unwrap_or_default().trim().to_lowercase();
    let reach = shared.host().world.reach(&id).await?;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    reach.exclusions().for_each(|out| groups.entry((out.domain, out.rule)).or_default().push(out.id));
    let excluded = groups.into_iter().map(|((domain, rule), ids)| Excluded {
        domain,
        rule,
        reason: rule.describe(domain),
        ids: Ids::holding(&text, ids),
    });
    let included = [
        (WORKERS, Ids::holding(&text, reach.delegates().into_iter().map(|it| it.id()))),
        (SKILLS, Ids::holding(&text, reach.skills().map(|it| &*it.id))),
        (RESOURCES, Ids::holding(&text, reach.resources().map(|it| &*it.id))),
    ];
    let hidden = reach.with_catalog_context(CatalogContext::Hidden);
    Ok(Json(Explained {
        worker: Worker::of(reach.profile()),
        problems: problems(&shared, reach.profile()),
        included: included.into(),
        path: reach.world().catalog.roster.workers.get(id.as_str()).map(|worker| worker.path.display().to_string()),
        models: shared.host().world.models_of(reach.profile()),
        active_skills: reach.active_skills().map(|skill| skill.id.to_string()).collect(),
        excluded: excluded.filter(|group| group.ids.count > 0).collect(),
        listing: reach.skill_placement().map(|listing| match listing {
            Placement::Prompt => "prompt",
            Placement::Door => "door",
            Placement::Shortlist => "shortlist",
        }),
        tokens_listed: tokens(&reach.with_catalog_context(CatalogContext::Listed)),
        tokens_hidden: (hidden.skill_placement() != Some(Placement::Prompt)).then(|| tokens(&hidden)),
    }))
}

/// The answer of `discover` in full detail, and why.
#[derive(Serialize, JsonSchema)]
pub(super) struct Ranked {
    #[serde(flatten)]
    answer: Discovered,
    /// By domain, and in the order of its entries: where each holds the words of the query.
    matches: BTreeMap<String, Vec<Vec<TermMatch>>>,
}

pub(super) async fn ranking(shared: State, body: Bytes) -> ApiResult<Json<Ranked>> {
    let Asking { query, worker, user, context } = parse(&body)?;
    let need = query.query.clone().unwrap_or_default();
    let query = query.full();
    if need.split_whitespace().count() > MOST_EXPLAINED_WORDS {
        return Err(Problem::invalid(format!("the query is over the limit of {MOST_EXPLAINED_WORDS} words")));
    }
    let (answer, world, reach) = match worker {
        Some(worker) => {
            let reach = shared.host().world.reach_for(&worker, &Principal { user, context }).await?;
            (reach.discover(&query).await, reach.world().clone(), Some(reach))
        }
        None => {
            let world = shared.host().world.current().await?;
            (world.discover(&query).await, world, None)
        }
    };
    let matches = answer.domains.iter().map(|listing| {
        let why = |entry| world.term_matches(reach.as_ref(), &listing.domain, entry, &need);
        (listing.domain.clone(), listing.entries.iter().map(why).collect())
    });
    Ok(Json(Ranked { matches: matches.collect(), answer }))
}

/// A request that is not run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "PreviewRequest")]
pub(super) struct Draft {
    /// Without one, there is no message.
    #[serde(default)]
    task: String,
    /// The user that it would be for.
    user: Option<String>,
}

pub(super) async fn preview(shared: State, Path(id): Path<String>, body: Bytes) -> ApiResult<Json<Prompt>> {
    let Draft { task, user } = parse(&body)?;
    let task = Task::new(id, task).principal(Principal { user, ..Principal::default() });
    Ok(Json(shared.team.prompt_for(&task).await?))
}
