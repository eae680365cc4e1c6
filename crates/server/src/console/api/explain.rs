//! Why a worker's reach and a ranking are as they are.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::Path;
use serde::Serialize;
use workforce_core::caller::Principal;
use workforce_core::discovery::Discovered;
use workforce_core::reach::{Reach, Rule, TermMatch};
use workforce_core::run::estimate_request;
use workforce_core::wording::Placement;
use workforce_roster::CatalogContext;

use crate::problem::{ApiResult, Problem, parse};
use crate::shared::State;
use crate::v1::Asking;

const MOST_IDS_OF_A_RULE: usize = 200;
const MOST_EXPLAINED_WORDS: usize = 200;

/// What a worker cannot reach, and what its skill catalog costs.
#[derive(Serialize)]
pub(super) struct Explained {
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
#[derive(Serialize)]
struct Excluded {
    domain: &'static str,
    rule: Rule,
    reason: String,
    count: usize,
    /// The first 200.
    ids: Vec<String>,
}

fn tokens(reach: &Reach) -> u64 {
    estimate_request(&reach.opening_request())
}

pub(super) async fn reach(shared: State, Path(id): Path<String>) -> ApiResult<Json<Explained>> {
    let reach = shared.host().world.reach(&id).await?;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    reach.exclusions().for_each(|out| groups.entry((out.domain, out.rule)).or_default().push(out.id));
    let excluded = groups.into_iter().map(|((domain, rule), ids)| Excluded {
        domain,
        rule,
        reason: rule.describe(domain),
        count: ids.len(),
        ids: ids.into_iter().take(MOST_IDS_OF_A_RULE).map(str::to_owned).collect(),
    });
    let hidden = reach.with_catalog_context(CatalogContext::Hidden);
    Ok(Json(Explained {
        path: reach.world().catalog.roster.workers.get(id.as_str()).map(|worker| worker.path.display().to_string()),
        models: shared.host().world.models_of(reach.profile()),
        active_skills: reach.active_skills().map(|skill| skill.name.to_string()).collect(),
        excluded: excluded.collect(),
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
#[derive(Serialize)]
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
