//! The catalog together with the inventory: who can run at this moment.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use workforce_roster::{Patterns, Worker};
use workforce_search::{Document, Index, Mode, Subset};

use crate::catalog::{Catalog, Profile};
use crate::inventory::{HireDefinition, InventoryState, Refusal, UserHire};
use crate::remote::{Health, RemoteState};
use crate::text::{one_line, suggest};
use crate::tool::names::OWN_TOOL_NAMES;

/// Each has an index of its own, so only this many are kept.
const USER_WORLDS_KEPT: usize = 64;

/// An immutable view of everything. A reload, a hire or a fire makes a new one.
pub struct World {
    /// What the files declare.
    pub catalog: Arc<Catalog>,
    /// What the inventory holds.
    pub inventory: Arc<InventoryState>,
    /// What other programs add.
    pub remote_state: RemoteState,
    pub(crate) staff: Vec<Arc<Profile>>,
    /// The numbers of the renamed workers in `staff`, by their other ids.
    aliases: HashMap<String, usize>,
    index: OnceLock<Index>,
    delegates: Mutex<HashMap<String, Arc<Subset>>>,
    everyone: OnceLock<Arc<Subset>>,
    /// What users see of it, by the digests of their own hires.
    of_users: Mutex<HashMap<Vec<String>, Arc<Self>>>,
}

impl World {
    /// Its workers are those that are both registered and declared, the hires whose hirers are, and the remote ones
    /// that answer.
    pub fn new(catalog: Arc<Catalog>, inventory_state: Arc<InventoryState>, remote_state: RemoteState) -> Arc<Self> {
        let mut staff: Vec<_> =
            catalog.profiles().filter_map(|profile| registered(profile, &inventory_state)).collect();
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
                        let renamed = || staff.iter().position(|profile| profile.other_ids.contains(hirer));
                        let hirer = &staff[position(&staff, hirer).or_else(renamed)?];
                        Some(hirer.hire(worker, hire.tools.as_deref(), &held.digest))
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
        let numbered = staff.iter().enumerate();
        let aliases =
            numbered.flat_map(|(number, it)| it.other_ids.iter().map(move |id| (id.clone(), number))).collect();
        let (index, delegates, everyone, of_users) = Default::default();
        Arc::new(Self {
            catalog,
            inventory: inventory_state,
            remote_state,
            staff,
            aliases,
            index,
            delegates,
            everyone,
            of_users,
        })
    }

    /// The declared workers alone, with no state behind them.
    pub fn of_files(catalog: Arc<Catalog>) -> Arc<Self> {
        let mut staff: Vec<_> = catalog.profiles().cloned().collect();
        staff.sort_by(|a, b| a.id().cmp(b.id()));
        let (inventory, remote_state, aliases, index, delegates, everyone, of_users) = Default::default();
        Arc::new(Self { catalog, inventory, remote_state, staff, aliases, index, delegates, everyone, of_users })
    }

    /// Who ranks first for `request` by words, among the delegates of `worker` or else among everyone, and whether
    /// that is a weak match.
    pub fn first_for(&self, request: &str, worker: Option<&Profile>) -> Option<(&str, bool)> {
        let within = worker.map_or_else(|| self.everyone(), |worker| self.delegates_of(worker));
        let ranking = self.index().search(request, &within, 1);
        ranking.hits.first().map(|hit| (self.staff[hit.document].id(), hit.is_weak))
    }

    /// The world of a user who has these `hires`. What workers hired for anyone else is not in it.
    pub fn of_user(self: &Arc<Self>, hires: &[UserHire]) -> Arc<Self> {
        if hires.is_empty() && self.inventory.hires().all(|(.., hire)| hire.hirer.is_none()) {
            return self.clone();
        }
        let mut known = self.of_users.lock();
        if known.len() >= USER_WORLDS_KEPT {
            known.clear();
        }
        let build =
            || Self::new(self.catalog.clone(), Arc::new(self.inventory.of_user(hires)), self.remote_state.clone());
        known.entry(hires.iter().map(UserHire::digest).collect()).or_insert_with(build).clone()
    }

    /// Everyone who can run, in order of id.
    pub fn staff(&self) -> &[Arc<Profile>] {
        &self.staff
    }

    /// One who can run, by its id or by one that leads to it after a rename.
    pub fn profile(&self, id: &str) -> Option<&Arc<Profile>> {
        self.number_of(id).map(|number| &self.staff[number])
    }

    pub(crate) fn number_of(&self, id: &str) -> Option<usize> {
        position(&self.staff, id).or_else(|| self.aliases.get(id).copied())
    }

    /// Whether `id` meant, when the log's head was `seq`, the worker that `worker` means now.
    pub fn is_same_worker(&self, id: &str, seq: u64, worker: &str) -> bool {
        let worker = self.profile(worker).map_or(worker, |profile| profile.id());
        self.inventory.id_since(id, seq) == self.inventory.present_id(worker)
    }

    /// The ids that the runs of `worker` are stored under, its own first.
    pub fn ids_of(&self, worker: &str) -> Vec<String> {
        self.profile(worker).map_or_else(|| vec![worker.to_owned()], |it| it.ids().map(str::to_owned).collect())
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
            Index::with_ranker(documents, self.catalog.grants.ranker.as_ref()).hurried(self.catalog.is_reloaded)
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

/// `profile` with the ids that lead to it, if it stands in `inventory`. On a node whose files are older than a rename,
/// it stands there under the new id.
fn registered(profile: &Arc<Profile>, inventory: &InventoryState) -> Option<Arc<Profile>> {
    let present = inventory.present_id(profile.id());
    inventory.workers.get(present)?;
    let in_log = inventory.renames_of(present).map(|rename| rename.from.as_str()).chain([present]);
    let leads_here = |id: &&str| {
        let leads_to = inventory.present_id(id);
        *id != profile.id() && (leads_to == present || (leads_to == *id && !inventory.workers.contains_key(*id)))
    };
    let other_ids: BTreeSet<&str> = profile.ids().chain(in_log).filter(leads_here).collect();
    if other_ids.iter().eq(profile.other_ids.iter()) {
        return Some(profile.clone());
    }
    let mut renamed = Profile::clone(profile);
    renamed.other_ids = other_ids.into_iter().map(str::to_owned).collect();
    Some(Arc::new(renamed))
}

pub(crate) fn position(staff: &[Arc<Profile>], id: &str) -> Option<usize> {
    staff.binary_search_by(|profile| profile.id().cmp(id)).ok()
}
