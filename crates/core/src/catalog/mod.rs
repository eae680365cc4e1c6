//! The catalog: one roster, joined to the app's grants. It is immutable; a reload makes a new one.

mod admit;
mod grants;
pub(crate) mod library;
mod lint;
pub(crate) mod profile;
mod references;
mod settings;
pub mod triggers;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

pub use workforce_roster::RESOURCE_SCHEME;
use workforce_roster::{Config, WEB_SEARCH};
use workforce_roster::{Diagnostic, Roster, Worker};

pub use self::grants::{Flows, GrantedFlow, Grants};
use self::library::Library;
pub use self::profile::{CATALOG_BUDGET_CHARS, Profile};
pub use self::settings::Settings;

/// The origin of every hire.
pub const HIRED_ORIGIN: &str = "hired";

/// The workers that the files declare and the app can run.
pub struct Catalog {
    /// What the files say.
    pub roster: Arc<Roster>,
    /// What the app grants.
    pub grants: Grants,
    /// Why workers were kept out, and what their files name in vain.
    pub diagnostics: Vec<Diagnostic>,
    pub(crate) library: Library,
    pub(crate) outsider: Arc<Profile>,
    profiles: Vec<Arc<Profile>>,
    /// Whether it follows a save, which should show before all is learnt from it.
    pub(crate) is_reloaded: bool,
}

/// `worker` with the tool that the settings name in place of `WebSearch`, in each of its lists.
fn with_web_search(worker: &Arc<Worker>, config: &Config) -> Arc<Worker> {
    let Some(search) = config.tools.web_search.as_deref() else { return worker.clone() };
    let mut worker = Worker::clone(worker);
    for list in [&mut worker.tools, &mut worker.disallowed_tools, &mut worker.approve] {
        *list = list.iter().map(|name| if name == WEB_SEARCH { search } else { name }).collect();
    }
    for rule in worker.approve_when.iter_mut().filter(|rule| rule.tool == WEB_SEARCH) {
        search.clone_into(&mut rule.tool);
    }
    Arc::new(worker)
}

impl Catalog {
    /// Joins `roster` to `grants`. Indexes that are still right are taken over from `previous`.
    pub fn new(roster: Arc<Roster>, grants: Grants, previous: Option<&Self>) -> Self {
        let library = Library::new(&roster, grants.ranker.as_ref(), previous.map(|catalog| &catalog.library));
        let mut profiles = Vec::new();
        let mut diagnostics = Vec::new();
        let mut former_ids = HashSet::new();
        let workers: Vec<_> = roster.workers.values().map(|worker| with_web_search(worker, &roster.config)).collect();
        for worker in &workers {
            match admit::admit(worker, &grants, &library, &roster.config) {
                Ok(mut profile) => {
                    let is_free =
                        |id: &&String| !roster.workers.contains_key(id.as_str()) && former_ids.insert((*id).clone());
                    profile.other_ids = worker.renamed_from.iter().filter(is_free).cloned().collect();
                    profiles.push(Arc::new(profile));
                }
                Err(error) => diagnostics.push(error),
            }
        }
        let outsider = Arc::new(Profile::outsider(&roster.config));
        let is_reloaded = previous.is_some();
        let catalog = Self { outsider, roster, grants, diagnostics: Vec::new(), library, profiles, is_reloaded };
        for worker in &workers {
            references::check(&catalog, worker, catalog.profile(&worker.id).map(Arc::as_ref), &mut diagnostics);
        }
        for team in catalog.roster.teams.values() {
            diagnostics.extend(references::check_callers(&catalog, &team.places, team.callers.as_ref()));
        }
        Self { diagnostics, ..catalog }
    }

    /// Its workers, in order of id.
    pub fn profiles(&self) -> impl ExactSizeIterator<Item = &Arc<Profile>> {
        self.profiles.iter()
    }

    /// One of its workers.
    pub fn profile(&self, id: &str) -> Option<&Arc<Profile>> {
        self.profiles.binary_search_by(|profile| profile.id().cmp(id)).ok().map(|at| &self.profiles[at])
    }

    /// The profile of a worker that has no file, on the default flow.
    pub(crate) fn admit_unfiled(&self, worker: Worker, digest: &str) -> Option<Profile> {
        let flow = self.grants.flows.by_name.get(crate::flow::DEFAULT_FLOW)?;
        let profile = Profile::new(Arc::new(worker), flow.clone(), &self.grants.tools, &self.roster.config);
        Some(Profile { digest: OnceLock::from(digest.to_owned()), ..profile })
    }
}
