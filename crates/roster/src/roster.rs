//! All that a tree and its imports declare.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Config, Plugin, Resource, Skill, Team, Trust, Worker, WorkerId};

/// The text of each API's OpenAPI document, or why it cannot be read.
pub(crate) type ApiDocuments = BTreeMap<String, Result<Arc<str>, String>>;

/// Everything that the files declared at one moment.
#[derive(Clone, Debug, Default)]
pub struct Roster {
    /// The root of the tree, as it was given.
    pub root: PathBuf,
    /// The canonical folder that tools work in: see [`project_folder`](crate::project_folder).
    pub project: PathBuf,
    /// `workforce.toml`, without the settings that need trust and lack it.
    pub config: Arc<Config>,
    /// What needs trust, and whether it has it.
    pub trust: Trust,
    /// The workers.
    pub workers: BTreeMap<WorkerId, Arc<Worker>>,
    /// The teams.
    pub teams: BTreeMap<Arc<str>, Arc<Team>>,
    /// The plugins, each of which is a team too.
    pub plugins: Vec<Arc<Plugin>>,
    /// The document of each API in `config`, or why it cannot be read.
    pub api_documents: ApiDocuments,
    /// The skills, sorted by name and then scope. One name may stand at several scopes.
    pub skills: Vec<Arc<Skill>>,
    /// The resources, sorted by id.
    pub resources: Vec<Arc<Resource>>,
    /// The absolute paths that declarations come from: the root, the import folders and the targets of links.
    pub declaration_paths: Vec<PathBuf>,
    /// For each origin that was read, the ids that a file which could not be loaded might have.
    pub doubts: BTreeMap<Arc<str>, crate::Patterns>,
}

impl Roster {
    /// Whether a worker that was once declared under `origin` is known to be gone: that origin was read, and no
    /// broken file or unreadable folder could be it.
    pub fn is_gone(&self, origin: &str, id: &str) -> bool {
        !self.workers.contains_key(id) && self.doubts.get(origin).is_some_and(|doubtful| !doubtful.matches(id))
    }

    /// Whether a reload gave the very same declarations and settings.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        fn same<'a, T: 'a>(one: impl Iterator<Item = &'a Arc<T>>, other: impl Iterator<Item = &'a Arc<T>>) -> bool {
            one.map(Arc::as_ptr).eq(other.map(Arc::as_ptr))
        }
        Arc::ptr_eq(&self.config, &other.config)
            && (&self.project, &self.trust, &self.doubts) == (&other.project, &other.trust, &other.doubts)
            && self.declaration_paths == other.declaration_paths
            && self.plugins == other.plugins
            && self.api_documents == other.api_documents
            && same(self.workers.values(), other.workers.values())
            && same(self.teams.values(), other.teams.values())
            && same(self.skills.iter(), other.skills.iter())
            && same(self.resources.iter(), other.resources.iter())
    }
}
