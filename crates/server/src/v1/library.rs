//! Every skill and resource, those that are hidden from models too.

use axum::Json;
use axum::extract::Query;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workforce_core::reach::{Reach, RunContext};
use workforce_roster::{Resource, Skill};

use crate::problem::{ApiResult, Problem};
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
    /// Its id.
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
    let skill = roster.skills.iter().find(|it| kind == "skill" && *it.id == id).map(|skill| Whole {
        item: of_skill(skill),
        path: skill.path.display().to_string(),
        text: skill.body.to_string(),
        files: skill.files.clone(),
        workers: workers(&|reach| {
            reach.skill(&skill.name).into_iter().chain(reach.active_skills()).any(|it| *it.id == id)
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
