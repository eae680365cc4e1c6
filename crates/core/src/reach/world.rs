//! The catalog together with the inventory: who can run at this moment.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use workforce_roster::{Patterns, Worker};
use workforce_search::{Document, Index, Mode, Subset};

use crate::catalog::{Catalog, Profile};
use crate::inventory::{HireDefinition, InventoryState, Refusal};
use crate::remote::{Health, RemoteState};
use crate::text::{one_line, suggest};
use crate::tool::names::OWN_TOOL_NAMES;

/// An immutable view of everything. A reload, a hire or a fire makes a new one.
pub struct World {
    /// What the files declare.
    pub catalog: Arc<Catalog>,
    /// What the inventory holds.
    pub inventory: Arc<InventoryState>,
    /// What other programs add.
    pub remote_state: RemoteState,
    pub(crate) staff: Vec<Arc<Profile>>,
    index: OnceLock<Index>,
    delegates: Mutex<HashMap<String, Arc<Subset>>>,
    everyone: OnceLock<Arc<Subset>>,
}

impl World {
    /// Its workers are those that are both registered and declared, the hires whose hirers are, and the remote ones
    /// that answer.
    pub fn new(catalog: Arc<Catalog>, inventory_state: Arc<InventoryState>, remote_state: RemoteState) -> Arc<Self> {
        let registered = |profile: &&Arc<Profile>| inventory_state.workers.contains_key(profile.id());
        let mut staff: Vec<_> = catalog.profiles().filter(registered).cloned().collect();
        let (by_operator, by_workers): (Vec<_>, Vec<_>) =
            inventory_state.hires().partition(|(.., hire)| hire.hirer.is_none());
        // The operator's hires come first, because they can be hirers.
        for hires in [by_operator, by_workers] {
            let admitted = hires.into_iter().filter_map(|(id, held, definition)| {
                let hire = &definition.hire;
                let mut worker = Worker::new(id.as_str(), &hire.description, hire.instructions.as_str());
                worker.tools = hire.tools.iter().flatten().collect();
                match &definition.hirer {
                    None => catalog.admit_unfiled(worker, &held.digest),
                    Some(hirer) => {
                        Some(staff[position(&staff, hirer)?].hire(worker, hire.tools.as_deref(), &held.digest))
                    }
                }
            });
            let admitted: Vec<_> = admitted.map(Arc::new).collect();
            staff.extend(admitted);
            staff.sort_by(|a, b| a.id().cmp(b.id()));
        }
        let remotes =
            remote_state.remotes.iter().flat_map(|group| &**group).filter(|remote| remote.health != Health::Inactive);
        // A remote never stands in for a declared worker, even one that is kept out.
        let remotes =
            remotes.filter(|remote| !catalog.roster.workers.contains_key(remote.id.as_str()) && !remote.id.is_empty());
        staff.extend(remotes.filter_map(Profile::remote).map(Arc::new));
        staff.sort_by(|a, b| a.id().cmp(b.id()));
        staff.dedup_by(|later, first| later.id() == first.id());
        let (index, delegates, everyone) = Default::default();
        Arc::new(Self { catalog, inventory: inventory_state, remote_state, staff, index, delegates, everyone })
    }

    /// Everyone who can run, in order of id.
    pub fn staff(&self) -> &[Arc<Profile>] {
        &self.staff
    }

    /// One who can run.
    pub fn profile(&self, id: &str) -> Option<&Arc<Profile>> {
        position(&self.staff, id).map(|at| &self.staff[at])
    }

    /// Refuses a hire that could not run as asked: one whose hirer has gone, or that names a tool out of its reach.
    pub fn check_hire(&self, definition: &HireDefinition) -> Result<(), Refusal> {
        let hirer = definition
            .hirer
            .as_ref()
            .map(|id| self.profile(id).ok_or_else(|| Refusal::Unknown(format!("`{id}` is gone"))));
        let mut everything = Worker::new(definition.id(), "", "");
        everything.tools = Patterns::all();
        let most = match hirer.transpose()? {
            Some(hirer) => Some(hirer.hire(everything, None, "")),
            None => self.catalog.admit_unfiled(everything, ""),
        };
        let tools = || most.iter().flat_map(|profile| &profile.tools).map(|tool| tool.spec.name.as_str());
        let is_served = |name: &str| {
            name.starts_with("mcp__")
                && most.as_ref().is_some_and(|most| !most.servers.is_empty() && most.picks_served(&[name]))
        };
        let may_have = |name: &str| {
            OWN_TOOL_NAMES.contains(&name) || name.contains('*') || is_served(name) || tools().any(|tool| tool == name)
        };
        match definition.hire.tools.iter().flatten().find(|name| !may_have(name)) {
            Some(name) => Err(Refusal::Invalid(format!(
                "a hire cannot have the tool `{}`: {}",
                one_line(name, 80),
                suggest(name, tools())
            ))),
            None => Ok(()),
        }
    }

    /// Fills the vectors of its workers, skills and resources, and returns when that is done or cannot be.
    pub async fn warm(self: Arc<Self>) {
        if self.catalog.grants.ranker.is_none() {
            return;
        }
        // Building a large index would hold up an async thread.
        let world = self.clone();
        let build = move || [world.index().mode(), world.catalog.library.skill_index.get().mode()];
        drop(tokio::task::spawn_blocking(build).await);
        let library = &self.catalog.library;
        self.index().warm().await;
        library.skill_index.get().warm().await;
        library.resource_index.get().await.warm().await;
    }

    /// How its workers, skills and resources are ranked at present: as the least ready of them is.
    pub fn search_mode(&self) -> Mode {
        let unbuilt = if self.catalog.grants.ranker.is_some() { Mode::Warming } else { Mode::Lexical };
        let library = &self.catalog.library;
        let modes = [self.index.get().map(Index::mode), library.skill_index.mode(), library.resource_index.mode()];
        modes.iter().map(|mode| mode.unwrap_or(unbuilt)).min().unwrap_or(unbuilt)
    }

    pub(crate) fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let documents = self.staff.iter().map(|profile| {
                let Worker { id, description, tags, examples, .. } = &*profile.worker;
                Document { id, description, tags, examples }
            });
            Index::with_ranker(documents, self.catalog.grants.ranker.as_ref())
        })
    }

    pub(crate) fn everyone(&self) -> Arc<Subset> {
        self.everyone.get_or_init(|| Arc::new(Subset::all(self.staff.len()))).clone()
    }

    /// The staff that `profile` may delegate to.
    pub(crate) fn delegates_of(&self, profile: &Profile) -> Arc<Subset> {
        let mut known = self.delegates.lock();
        if let Some(subset) = known.get(profile.id()) {
            return subset.clone();
        }
        let open = (0..self.staff.len()).filter(|&number| profile.may_delegate_to(&self.staff[number]));
        let subset = Arc::new(Subset::of(self.staff.len(), open));
        known.insert(profile.id().to_owned(), subset.clone());
        subset
    }
}

pub(crate) fn position(staff: &[Arc<Profile>], id: &str) -> Option<usize> {
    staff.binary_search_by(|profile| profile.id().cmp(id)).ok()
}
