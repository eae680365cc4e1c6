//! A roster's skills and resources: who is near them, and how each is found.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use workforce_roster::{Resource, Roster, Scope, Skill};
use workforce_search::{Ranker, Subset};

use crate::discovery::indexes::{ResourceIndex, SkillIndex};

/// Things of one kind, numbered as in the roster. A reload that leaves them alone keeps it.
pub(crate) struct Collection<T> {
    pub(crate) items: Vec<Arc<T>>,
    by_scope: HashMap<Scope, Vec<usize>>,
    ranker: Option<Arc<Ranker>>,
    open: OnceLock<Arc<Subset>>,
    by_id: OnceLock<Vec<usize>>,
    /// The skills of plugins that are open to models, by their bare names.
    by_bare_name: OnceLock<HashMap<String, Vec<usize>>>,
}

/// What skills and resources have in common.
pub(crate) trait Item {
    fn scope(&self) -> &Scope;
    fn open_to_models(&self) -> bool;
}

impl Item for Skill {
    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn open_to_models(&self) -> bool {
        !self.disable_model_invocation
    }
}

impl Item for Resource {
    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn open_to_models(&self) -> bool {
        self.llm_readable
    }
}

impl<T: Item> Collection<T> {
    fn new(items: &[Arc<T>], ranker: Option<&Arc<Ranker>>, previous: Option<&Arc<Self>>) -> Arc<Self> {
        let same = |previous: &&Arc<Self>| {
            previous.ranker.as_ref().map(Arc::as_ptr) == ranker.map(Arc::as_ptr)
                && previous.items.iter().map(Arc::as_ptr).eq(items.iter().map(Arc::as_ptr))
        };
        if let Some(previous) = previous.filter(same) {
            return previous.clone();
        }
        let mut by_scope: HashMap<Scope, Vec<usize>> = HashMap::new();
        for (number, item) in items.iter().enumerate() {
            by_scope.entry(item.scope().clone()).or_default().push(number);
        }
        let (open, by_id, by_bare_name) = Default::default();
        Arc::new(Self { items: items.to_vec(), by_scope, ranker: ranker.cloned(), open, by_id, by_bare_name })
    }

    pub(crate) fn in_scopes<'a>(&'a self, scopes: &'a [Scope]) -> impl Iterator<Item = usize> + 'a {
        scopes.iter().filter_map(|scope| self.by_scope.get(scope)).flatten().copied()
    }

    pub(crate) fn subset(&self, numbers: impl Iterator<Item = usize>) -> Arc<Subset> {
        Arc::new(Subset::of(self.items.len(), numbers))
    }

    /// Those that are not hidden from every model.
    pub(crate) fn open(&self) -> Arc<Subset> {
        let open = || self.subset((0..self.items.len()).filter(|&number| self.items[number].open_to_models()));
        self.open.get_or_init(open).clone()
    }
}

impl Collection<Skill> {
    /// The skill that `name` means in `scopes`: the nearest one, or else a plugin's.
    pub(crate) fn nearest(&self, name: &str, scopes: &[Scope]) -> Option<usize> {
        self.nearest_by_whole_name(name, scopes).or_else(|| self.by_bare_name(name, scopes))
    }

    /// The skill of the worker's own plugin, or else the only one of any plugin.
    fn by_bare_name(&self, name: &str, scopes: &[Scope]) -> Option<usize> {
        let by_name = self.by_bare_name.get_or_init(|| {
            let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
            for (number, skill) in self.items.iter().enumerate().filter(|(_, skill)| skill.open_to_models()) {
                skill.names().skip(1).for_each(|bare| by_name.entry(bare.to_owned()).or_default().push(number));
            }
            by_name
        });
        let namesakes = by_name.get(name)?;
        let is_own = |number: usize| {
            self.items[number].plugin.as_ref().is_some_and(|plugin| scopes.contains(&Scope::Team(plugin.name.clone())))
        };
        namesakes.iter().copied().find(|&number| namesakes.len() == 1 || is_own(number))
    }

    fn nearest_by_whole_name(&self, name: &str, scopes: &[Scope]) -> Option<usize> {
        let first = self.items.partition_point(|skill| *skill.name < *name);
        let count = self.items[first..].partition_point(|skill| *skill.name == *name);
        let namesakes = &self.items[first..first + count];
        scopes
            .iter()
            .find_map(|scope| namesakes.binary_search_by(|skill| skill.scope.cmp(scope)).ok())
            .map(|at| first + at)
    }

    /// The skills in `scopes` that no nearer one hides.
    pub(crate) fn unshadowed<'a>(&'a self, scopes: &'a [Scope]) -> impl Iterator<Item = usize> + 'a {
        self.in_scopes(scopes).filter(move |&number| {
            let name = &self.items[number].name;
            let neighbours = [number.wrapping_sub(1), number + 1];
            let has_namesake = neighbours.iter().any(|&other| self.items.get(other).is_some_and(|s| s.name == *name));
            !has_namesake || self.nearest(name, scopes) == Some(number)
        })
    }

    /// Every number, in order of the ids that the operator sees.
    pub(crate) fn by_id(&self) -> &[usize] {
        self.by_id.get_or_init(|| {
            let mut numbers: Vec<usize> = (0..self.items.len()).collect();
            numbers.sort_by_key(|&number| &self.items[number].id);
            numbers
        })
    }
}

impl Collection<Resource> {
    pub(crate) fn find(&self, id: &str) -> Option<usize> {
        self.items.binary_search_by(|resource| (*resource.id).cmp(id)).ok()
    }
}

pub(crate) struct Library {
    pub(crate) skills: Arc<Collection<Skill>>,
    pub(crate) resources: Arc<Collection<Resource>>,
    pub(crate) skill_index: Arc<SkillIndex>,
    pub(crate) resource_index: Arc<ResourceIndex>,
}

impl Library {
    pub(super) fn new(roster: &Roster, ranker: Option<&Arc<Ranker>>, previous: Option<&Self>) -> Self {
        let skills = Collection::new(&roster.skills, ranker, previous.map(|library| &library.skills));
        let resources = Collection::new(&roster.resources, ranker, previous.map(|library| &library.resources));
        let skill_index = match previous {
            Some(previous) if Arc::ptr_eq(&previous.skills, &skills) => previous.skill_index.clone(),
            _ => Arc::new(SkillIndex::new(&roster.skills, ranker, previous.is_some())),
        };
        let resource_index = match previous {
            Some(previous) if Arc::ptr_eq(&previous.resources, &resources) => previous.resource_index.clone(),
            _ => Arc::new(ResourceIndex::new(&roster.resources, ranker, previous.map(|it| &*it.resource_index))),
        };
        Self { skills, resources, skill_index, resource_index }
    }
}
