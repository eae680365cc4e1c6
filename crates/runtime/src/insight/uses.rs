//! How often each skill and resource is used.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use workforce_core::catalog::RESOURCE_SCHEME;
use workforce_core::reach::{Reach, RunContext, World};
use workforce_core::run::Step;
use workforce_core::store::{Scan, Scanned, Store};
use workforce_core::tool::names::{LOAD_SKILL, READ_RESOURCE};

use crate::Result;

/// Counts by id.
#[derive(Default)]
pub struct Uses {
    /// How often a skill was loaded or invoked.
    pub skills: HashMap<String, usize>,
    /// How often a resource was read, or a passage of it followed a request.
    pub resources: HashMap<String, usize>,
}

/// The name of the skill that `step` loads or invokes.
pub(super) fn skill_of(step: &Step) -> Option<&str> {
    match step {
        Step::Asked(task) => task.skill.as_deref(),
        Step::Called(call) if call.tool == LOAD_SKILL => call.arguments["name"].as_str(),
        _ => None,
    }
}

/// The ids of the resources that `step` reads.
pub(super) fn resources_of(step: &Step) -> Vec<String> {
    match step {
        Step::Asked(task) => task.passages.clone(),
        Step::Called(call) if call.tool == READ_RESOURCE => {
            Vec::from_iter(call.arguments["uri"].as_str().map(|uri| uri.trim_start_matches(RESOURCE_SCHEME).to_owned()))
        }
        _ => Vec::new(),
    }
}

/// The uses since `time`.
pub async fn uses(store: &dyn Store, world: &Arc<World>, time: Timestamp) -> Result<Uses> {
    let mut uses = Uses::default();
    let mut by_name: HashMap<(String, String), usize> = HashMap::new();
    let mut add = |Scanned { worker, step, .. }| {
        resources_of(&step).into_iter().for_each(|id| *uses.resources.entry(id).or_default() += 1);
        if let Some(name) = skill_of(&step) {
            *by_name.entry((worker, name.to_owned())).or_default() += 1;
        }
    };
    store.scan(Scan::ToolCalls, time, &mut add).await?;

    // A name means the skill that is nearest to the worker.
    for ((worker, name), count) in by_name {
        let Some(profile) = world.profile(&worker) else { continue };
        let reach = Reach::new(world.clone(), profile, RunContext::default());
        if let Some(skill) = reach.skill(&name).or_else(|| reach.invocable_skills().find(|it| *it.name == name)) {
            *uses.skills.entry(skill.id.to_string()).or_default() += count;
        }
    }
    Ok(uses)
}
