//! Every skill and resource, those that are hidden from models too.

use std::collections::HashMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::Query;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workforce_core::reach::{Reach, RunContext};
use workforce_roster::{Resource, Skill};
use workforce_runtime::insight;

use crate::problem::{ApiResult, Problem, parse};
use crate::shared::State;

const PAGE: usize = 50;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Paging {
    /// How many to skip.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Named {
    /// `skill` or `resource`.
    kind: String,
    /// Its id, or a skill's name.
    id: String,
}

/// A skill or a resource.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "LibraryItem")]
pub(super) struct Item {
    /// `skill` or `resource`.
    kind: &'static str,
    id: String,
    description: String,
    /// Whether it is hidden from models.
    hidden: bool,
}

/// Up to 50 items, the skills first.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "LibraryPage")]
pub(super) struct Page {
    total: usize,
    items: Vec<Item>,
}

/// A skill or a resource, in full.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "LibraryText")]
pub(super) struct Whole {
    #[serde(flatten)]
    item: Item,
    path: String,
    text: String,
    /// The files that a skill bundles.
    files: Vec<String>,
    /// The workers that can use it.
    workers: Vec<String>,
}

fn of_skill(skill: &Skill) -> Item {
    let hidden = skill.disable_model_invocation;
    Item { kind: "skill", id: skill.id.to_string(), description: skill.description.clone(), hidden }
}

fn of_resource(resource: &Resource) -> Item {
    let hidden = !resource.llm_readable;
    Item { kind: "resource", id: resource.id.to_string(), description: resource.description.clone(), hidden }
}

pub(super) async fn list(shared: State, Query(Paging { offset }): Query<Paging>) -> Json<Page> {
    let snapshot = shared.host().world.snapshot();
    let roster = &snapshot.catalog.roster;
    let all = roster.skills.iter().map(|it| of_skill(it)).chain(roster.resources.iter().map(|it| of_resource(it)));
    let items = all.skip(offset.unwrap_or_default()).take(PAGE).collect();
    Json(Page { total: roster.skills.len() + roster.resources.len(), items })
}

pub(super) async fn read(shared: State, Query(Named { kind, id }): Query<Named>) -> ApiResult<Json<Whole>> {
    let world = shared.host().world.current().await?;
    let roster = &world.catalog.roster;
    let workers = |has_it: &dyn Fn(&Reach) -> bool| {
        let staff = world.staff().iter().filter(|it| has_it(&Reach::new(world.clone(), it, RunContext::default())));
        staff.map(|profile| profile.id().to_owned()).collect()
    };
    let by_name = || roster.skills.iter().find(|it| *it.name == id);
    let skill =
        roster.skills.iter().find(|it| *it.id == id).or_else(by_name).filter(|_| kind == "skill").map(|skill| Whole {
            item: of_skill(skill),
            path: skill.path.display().to_string(),
            text: skill.body.to_string(),
            files: skill.files.clone(),
            workers: workers(&|reach| {
                reach.skill(&skill.name).into_iter().chain(reach.active_skills()).any(|it| it.id == skill.id)
            }),
        });
    let resource = roster.resources.iter().find(|it| kind == "resource" && *it.id == id).map(|resource| Whole {
        item: of_resource(resource),
        path: resource.path.display().to_string(),
        text: resource.body.to_string(),
        files: Vec::new(),
        workers: workers(&|reach| reach.resource(&id).is_some()),
    });
    skill.or(resource).map(Json).ok_or_else(|| Problem::not_found(format!("there is no {kind} `{id}`")))
}

/// Some skills and resources, by id.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "UsesRequest")]
pub(super) struct Counted {
    #[serde(default)]
    skills: Vec<String>,
    #[serde(default)]
    resources: Vec<String>,
    /// The earliest time that counts, in RFC 3339.
    #[schemars(with = "Option<String>")]
    since: Option<jiff::Timestamp>,
}

/// How often each was used, in the order asked for.
#[derive(Serialize, JsonSchema)]
pub(super) struct Uses {
    skills: Vec<usize>,
    resources: Vec<usize>,
}

pub(super) async fn uses(shared: State, body: Bytes) -> ApiResult<Json<Uses>> {
    let Counted { skills, resources, since } = parse(&body)?;
    let host = shared.host();
    let all = insight::uses(&*host.runs.store, &host.world.current().await?, since.unwrap_or_default()).await?;
    let pick = |ids: Vec<String>, counts: HashMap<String, usize>| {
        ids.iter().map(|id| counts.get(id).copied().unwrap_or_default()).collect()
    };
    Ok(Json(Uses { skills: pick(skills, all.skills), resources: pick(resources, all.resources) }))
}
