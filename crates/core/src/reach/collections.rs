//! The built-in domains, as views of a reach or of the whole world.

use std::sync::Arc;

use workforce_search::Subset;

use super::Reach;
use crate::caller::Caller;
use crate::catalog::RESOURCE_SCHEME;
use crate::discovery::collection::{Collection, CollectionIndex, Fetched};
use crate::discovery::{Discovered, Door, Entry, MEMORIES, Query, RESOURCES, SKILLS, TOOLS, WORKERS, skill_purpose};
use crate::reach::World;

/// A worker's reach, or with none, the operator's view.
#[derive(Clone)]
struct View {
    world: Arc<World>,
    reach: Option<Reach>,
}

struct Workers(View);
struct Skills(View);
struct Resources(View);

impl Collection for Workers {
    fn size(&self) -> usize {
        self.0.world.staff.len()
    }

    fn visible(&self) -> Arc<Subset> {
        self.0.reach.as_ref().map_or_else(|| self.0.world.everyone(), Reach::delegate_set)
    }

    fn index(&self) -> CollectionIndex<'_> {
        CollectionIndex::Descriptions(self.0.world.index())
    }

    fn tags(&self, number: usize) -> &[String] {
        &self.0.world.staff[number].worker.tags
    }

    fn entry(&self, number: usize) -> Entry {
        let profile = &self.0.world.staff[number];
        let mut entry =
            Entry::new(profile.id(), "worker", &profile.worker.description).contract("flow", &*profile.flow.name);
        if let Some(remote) = &profile.remote {
            entry = entry.contract("health", remote.health.as_str());
        }
        for (field, schema) in [("input", &profile.input), ("output", &profile.output)] {
            if let Some(schema) = schema {
                entry = entry.contract(field, schema.json().clone());
            }
        }
        entry
    }
}

impl Collection for Skills {
    fn size(&self) -> usize {
        self.0.world.catalog.roster.skills.len()
    }

    fn visible(&self) -> Arc<Subset> {
        match &self.0.reach {
            Some(reach) => reach.loadable_set().cloned().unwrap_or_default(),
            None => self.0.world.catalog.library.skills.open(),
        }
    }

    fn index(&self) -> CollectionIndex<'_> {
        CollectionIndex::Descriptions(self.0.world.catalog.library.skill_index.get())
    }

    fn tags(&self, number: usize) -> &[String] {
        &self.0.world.catalog.roster.skills[number].tags
    }

    fn entry(&self, number: usize) -> Entry {
        let skill = &self.0.world.catalog.roster.skills[number];
        let id = if self.0.reach.is_some() { &skill.name } else { &skill.id };
        let entry = Entry::new(&**id, "skill", skill_purpose(skill)).contract("files", skill.files.clone());
        match &skill.argument_hint {
            Some(hint) => entry.contract("argumentHint", hint.as_str()),
            None => entry,
        }
    }

    fn order(&self) -> Option<&[usize]> {
        self.0.reach.is_none().then(|| self.0.world.catalog.library.skills.by_id())
    }
}

impl Collection for Resources {
    fn size(&self) -> usize {
        self.0.world.catalog.roster.resources.len()
    }

    fn visible(&self) -> Arc<Subset> {
        match &self.0.reach {
            Some(reach) => reach.resource_set().cloned().unwrap_or_default(),
            None => self.0.world.catalog.library.resources.open(),
        }
    }

    fn index(&self) -> CollectionIndex<'_> {
        CollectionIndex::Passages(&self.0.world.catalog.library.resource_index)
    }

    fn tags(&self, number: usize) -> &[String] {
        &self.0.world.catalog.roster.resources[number].tags
    }

    fn entry(&self, number: usize) -> Entry {
        let resource = &self.0.world.catalog.roster.resources[number];
        Entry::new(&*resource.id, "resource", &resource.description)
            .contract("uri", format!("{RESOURCE_SCHEME}{}", resource.id))
    }
}

impl View {
    fn door(self) -> Door {
        let collections: Vec<(_, Arc<dyn Collection + Send + Sync>)> = vec![
            (WORKERS, Arc::new(Workers(self.clone()))),
            (SKILLS, Arc::new(Skills(self.clone()))),
            (RESOURCES, Arc::new(Resources(self.clone()))),
        ];
        let grants = &self.world.catalog.grants;
        Door { collections, known: grants.flows.domains.clone(), ranker: grants.ranker.clone(), ..Door::default() }
    }
}

pub(crate) fn operator_door(world: &Arc<World>) -> Door {
    let mut door = View { world: world.clone(), reach: None }.door();
    for (domain, sources) in world.catalog.grants.flows.by_name.values().flat_map(|granted| &granted.flow.parts.sources)
    {
        let known = door.sources.entry(domain.clone()).or_default();
        // Flows share sources, and each is read once.
        let new: Vec<_> =
            sources.iter().filter(|new| !known.iter().any(|old| Arc::ptr_eq(old, new))).cloned().collect();
        known.extend(new);
    }
    door
}

impl Reach {
    /// A door to all its workers, skills and resources, whichever domains its model may search.
    pub(super) fn whole_door(&self) -> Door {
        View { world: self.world.clone(), reach: Some(self.clone()) }.door()
    }

    pub(super) fn door(&self) -> Door {
        let parts = &self.profile.flow.flow.parts;
        let mut door = self.whole_door();
        door.collections.retain(|(domain, _)| self.sees(domain));
        door.collections.extend(
            self.tool_entries().map(|entries| (TOOLS, Arc::new(Fetched::new(entries, door.ranker.clone())) as Arc<_>)),
        );
        door.sources = parts.sources.clone();
        door.sources.retain(|domain, _| self.sees(domain));
        door.sources.extend(self.searchable_memories().map(|source| (MEMORIES.to_owned(), vec![source.clone()])));
        door.timeout = parts.door.as_ref().and_then(|grant| grant.timeout);
        door
    }
}

impl World {
    /// The operator's view: every worker, every skill and resource that is open to models, and every flow's sources.
    pub async fn discover(self: &Arc<Self>, query: &Query) -> Discovered {
        operator_door(self).answer(query, &Caller::default()).await
    }
}
