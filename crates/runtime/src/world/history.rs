//! Asking the inventory about the past. None of it needs the files.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use workforce_core::catalog::{Catalog, HIRED_ORIGIN, Settings};
use workforce_core::inventory::{
    InventoryEvent, InventoryKind, InventoryState, KEPT_OUT, MODEL_OVERRIDE, SETTINGS, Standing,
};
use workforce_core::reach::{Reach, RunContext, TextVersion, WorkerVersion, World};
use workforce_core::store::{Definitions, EventFilter, InventoryStore, Moment};
use workforce_core::text::{one_line, suggest};
use workforce_roster::{Guards, Resource, Roster, Scope, Skill, Worker};

use super::models::Models;
use crate::{Error, Result};

const DIGEST_PREFIX: &str = "sha256:";
const FEWEST_DIGEST_DIGITS: usize = 6;

/// The inventory of a state, to read.
pub struct History<'a>(pub &'a dyn InventoryStore);

/// What stood at one moment, by kind.
struct Past {
    state: InventoryState,
    workers: Vec<Standing>,
    settings: Vec<Standing>,
    skills: Vec<Standing>,
    resources: Vec<Standing>,
}

impl Past {
    fn setting(&self, id: &str) -> Option<&Value> {
        self.settings.iter().find(|it| it.id == id)?.definition.as_ref()
    }

    /// Release 0.1 recorded none.
    fn settings(&self) -> Option<Settings> {
        Settings::deserialize(self.setting(SETTINGS)?).ok()
    }
}

impl History<'_> {
    /// The events that `filter` keeps. A worker's take in those under the ids that it had before.
    pub async fn log(&self, filter: EventFilter) -> Result<Vec<InventoryEvent>> {
        let Some(id) = filter.id.as_deref().filter(|_| filter.kind == Some(InventoryKind::Worker)) else {
            return Ok(self.0.events(&filter).await?);
        };
        let now = self.0.inventory_state().await?;
        let present = now.present_id(id);
        let mut ids: Vec<&str> = now.renames_of(present).map(|rename| rename.from.as_str()).chain([present]).collect();
        ids.sort_unstable();
        ids.dedup();
        let mut events = Vec::new();
        for id in ids {
            events
                .extend(self.0.events(&EventFilter { id: Some(id.to_owned()), limit: None, ..filter.clone() }).await?);
        }
        events.retain(|event| now.id_since(&event.id, event.seq) == present);
        events.sort_by_key(|event| event.seq);
        events.truncate(filter.limit.unwrap_or(usize::MAX));
        Ok(events)
    }

    /// The text that had `digest`, which may be cut short. For a worker or the settings, that is JSON.
    pub async fn text(&self, digest: &str) -> Result<String> {
        let digits = digest.trim().trim_start_matches(DIGEST_PREFIX).to_ascii_lowercase();
        let shown = one_line(digest, 80);
        if digits.len() < FEWEST_DIGEST_DIGITS || !digits.chars().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(Error::Invalid(format!(
                "`{shown}` is no digest: give {FEWEST_DIGEST_DIGITS} or more of its digits"
            )));
        }
        match &self.0.digests_starting_with(&format!("{DIGEST_PREFIX}{digits}")).await?[..] {
            [whole] => {
                let definition = self.0.definition(whole).await?.unwrap_or_default();
                Ok(definition["text"].as_str().map_or_else(|| format!("{definition:#}\n"), str::to_owned))
            }
            [] => Err(Error::NotFound(format!(
                "no text is kept under `{shown}`; that of a resource with `llmReadable: false` never is"
            ))),
            _ => Err(Error::Invalid(format!("several digests start with `{shown}`; give more digits"))),
        }
    }

    /// `worker` as it was at `moment`. It may be named by the id that it had then, or by one from before or since.
    pub async fn worker_at(&self, worker: &str, moment: Moment) -> Result<WorkerVersion> {
        let event = self.event_at(moment).await?;
        let past = self.past(self.0.head_at(moment).await?).await?;
        let id = self.id_then(worker, &past.state, event.seq).await?;
        let Some(settings) = past.settings() else {
            let own = past.workers.iter().find(|standing| standing.id == id).ok_or_else(|| absent(&id, event.seq))?;
            return Ok(WorkerVersion::of_file(&worker_of(own), &own.digest, event));
        };
        let world = self.world_of(&past, settings, past.setting(KEPT_OUT)).await?;
        let profile = world.profile(&id).ok_or_else(|| absent(&id, event.seq))?;

        let config = &world.catalog.roster.config;
        let models = Models::default();
        let default = models.default_names(config);
        let mut version = WorkerVersion::of_file(&profile.worker, &past.state.workers[&id].digest, event);
        version.partial = false;
        version.model = models.choose(profile, config, &[], &default, &default).join(", ");
        version.model_override = past.setting(MODEL_OVERRIDE).cloned();

        let at_delegation_limit = !super::may_delegate(&world.catalog.grants.limits);
        let reach = Reach::new(world.clone(), profile, RunContext { at_delegation_limit, ..RunContext::default() });
        let tools = reach.tools_and_approvals();
        version.approve = tools.iter().filter(|(_, waits)| *waits).map(|(name, _)| name.clone()).collect();
        version.tools = tools.into_iter().map(|(name, _)| name).collect();
        version.delegates = reach.delegates().iter().map(|other| other.id().to_owned()).collect();
        version.skills = versions(reach.skills().chain(reach.active_skills()).map(|it| &*it.id), &past.skills);
        version.resources = versions(reach.resources().map(|it| &*it.id), &past.resources);
        Ok(version)
    }

    /// The declared workers, skills and resources at `moment`.
    pub(crate) async fn catalog_at(&self, moment: Moment) -> Result<Arc<Catalog>> {
        let event = self.event_at(moment).await?;
        let past = self.past(self.0.head_at(moment).await?).await?;
        let Some(settings) = past.settings() else {
            let why = format!("event {} is from release 0.1, which recorded no grants; name a later moment", event.seq);
            return Err(Error::Invalid(why));
        };
        Ok(self.world_of(&past, settings, past.setting(KEPT_OUT)).await?.catalog.clone())
    }

    /// The event that `moment` names, or else the last one until then.
    async fn event_at(&self, moment: Moment) -> Result<InventoryEvent> {
        let seq = if let Moment::Seq(seq) = moment { seq } else { self.0.head_at(moment).await? };
        let filter = EventFilter { after: seq.saturating_sub(1), limit: Some(1), ..EventFilter::default() };
        match self.0.events(&filter).await?.pop() {
            Some(event) if event.seq == seq => Ok(event),
            Some(first) => Err(Error::NotFound(format!("the inventory starts later, with event 1 at {}", first.at))),
            None => Err(Error::NotFound(match self.0.head().await? {
                0 => "the inventory is empty; `workforce inventory sync` records the files".to_owned(),
                head => format!("the inventory has no event {seq}: its last is {head}"),
            })),
        }
    }

    async fn past(&self, head: u64) -> Result<Past> {
        let (workers, settings, mut skills, mut resources, renames) = tokio::try_join!(
            self.0.standing(InventoryKind::Worker, head, Definitions::All),
            self.0.standing(InventoryKind::Settings, head, Definitions::All),
            self.0.standing(InventoryKind::Skill, head, Definitions::OfHires),
            self.0.standing(InventoryKind::Resource, head, Definitions::OfHires),
            self.0.renames(head),
        )?;
        skills.sort_by(|one, other| one.id.cmp(&other.id));
        resources.sort_by(|one, other| one.id.cmp(&other.id));
        Ok(Past { state: InventoryState::new(head, &workers, renames), workers, settings, skills, resources })
    }

    /// The id that `worker` had in `then`.
    async fn id_then(&self, worker: &str, then: &InventoryState, seq: u64) -> Result<String> {
        if then.workers.contains_key(worker) {
            return Ok(worker.to_owned());
        }
        let now = self.0.inventory_state().await?;
        let same = then.workers.keys().find(|id| now.id_since(id, then.head) == now.present_id(worker));
        same.cloned().ok_or_else(|| {
            let others = suggest(worker, then.workers.keys().map(String::as_str));
            Error::NotFound(format!("there was no worker `{}` at event {seq}: {others}", one_line(worker, 200)))
        })
    }

    /// The world is built by the code that builds the live one, so the two cannot differ in what they let a worker do.
    async fn world_of(&self, past: &Past, settings: Settings, kept_out: Option<&Value>) -> Result<Arc<World>> {
        let kept_out = kept_out.and_then(|list| list["workers"].as_array()).map_or(&[][..], Vec::as_slice);
        let could_run = |it: &&Standing| {
            it.origin != HIRED_ORIGIN
                && past.state.workers.contains_key(&it.id)
                && kept_out.iter().all(|id| *id != it.id)
        };
        let workers = past.workers.iter().filter(could_run).map(|standing| Arc::new(worker_of(standing)));
        let resource = |standing: &Standing| {
            let mut resource = Resource::named(&standing.id, Scope::of_origin(&standing.origin));
            resource.llm_readable = !standing.is_hidden;
            Arc::new(resource)
        };
        let mut roster = Roster {
            config: Arc::new(settings.config()),
            workers: workers.map(|worker| (worker.id.clone(), worker)).collect(),
            resources: past.resources.iter().map(resource).collect(),
            ..Roster::default()
        };
        let mut active = settings.active_skills();
        active.extend(roster.workers.values().flat_map(|worker| worker.skills.active.iter().cloned()));
        for standing in &past.skills {
            let mut skill = Skill::named(&standing.id, Scope::of_origin(&standing.origin));
            skill.disable_model_invocation = standing.is_hidden;
            // A skill that is always in a prompt may take tools away.
            if active.contains(&*skill.name) {
                let definition = self.0.definition(&standing.digest).await?.unwrap_or_default();
                skill.guards = Guards::deserialize(&definition["guards"]).unwrap_or_default();
            }
            roster.skills.push(Arc::new(skill));
        }
        roster.skills.sort_by(|one, other| (&one.name, &one.scope).cmp(&(&other.name, &other.scope)));
        let catalog = Catalog::new(Arc::new(roster), settings.into_grants(), None);
        Ok(World::new(Arc::new(catalog), Arc::new(past.state.clone()), Default::default()))
    }
}

fn worker_of(standing: &Standing) -> Worker {
    Worker::from_definition(&standing.id, &standing.origin, standing.definition.as_ref().unwrap_or_default())
}

fn absent(id: &str, seq: u64) -> Error {
    Error::NotFound(format!("`{id}` could not run at event {seq}: a fault kept it out, or its hirer was away"))
}

/// The versions of `ids` among `standing`, which is sorted by id.
fn versions<'a>(ids: impl Iterator<Item = &'a str>, standing: &[Standing]) -> Vec<TextVersion> {
    let mut numbers: Vec<usize> = ids.filter_map(|id| standing.binary_search_by(|it| (*it.id).cmp(id)).ok()).collect();
    numbers.sort_unstable();
    numbers.into_iter().map(|number| TextVersion::new(&standing[number].id, &standing[number].digest)).collect()
}
