use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Config, Places, Skill, Trust, Worker, WorkerId};

/// Whom a skill or a resource is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// Everyone.
    Org,
    /// The workers of one team.
    Team(Arc<str>),
    /// One worker.
    Worker(WorkerId),
}

/// A team: a folder below `teams/`.
#[derive(Clone, Debug)]
pub struct Team {
    /// The name of its folder.
    pub id: Arc<str>,
    /// A label.
    pub name: Option<String>,
    /// What the team does.
    pub description: Option<String>,
    /// Its TEAM.md, or its folder where it has none.
    pub path: Arc<Path>,
    /// Where each key stands in the file.
    pub places: Places,
}

/// A document that workers may read.
#[derive(Clone, Debug)]
pub struct Resource {
    /// Its path below `resources/` without the extension, after the prefix of its team or worker. A table or a PDF
    /// that has the name of another resource keeps its extension.
    pub id: Arc<str>,
    /// Whom it is for.
    pub scope: Scope,
    /// The file, as a path that opens from the current folder.
    pub path: Arc<Path>,
    /// What it holds.
    pub description: String,
    /// Labels for ranking and filtering.
    pub tags: Vec<String>,
    /// The text, as Markdown. A table is a pipe table, and a PDF has a `## Page N` section for each page with text.
    pub body: Arc<str>,
    /// Whether any model may see it.
    pub llm_readable: bool,
    /// Where each key stands in the file.
    pub places: Places,
}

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
            && same(self.workers.values(), other.workers.values())
            && same(self.teams.values(), other.teams.values())
            && same(self.skills.iter(), other.skills.iter())
            && same(self.resources.iter(), other.resources.iter())
    }
}
