//! Where the file tools may go: inside the project or what `[tools] read` adds, and away from settings and credentials.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use workforce_core::reach::Reach;
use workforce_roster::Skill;

use super::denials::DeniedPaths;
use crate::names::{Protection, protection_of_name, protection_of_path};
use crate::project::{Project, leaves_by_link, real, real_or_same, without_dots};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Read,
    Write,
}

/// The project at one moment, with its links resolved.
#[derive(Clone)]
pub(super) struct Access {
    pub(super) project: Arc<Project>,
    /// In lower case.
    protected: Vec<(PathBuf, Protection)>,
    /// What `[tools] read` names.
    readable: Vec<PathBuf>,
    /// An import takes in the whole project, so any Markdown file in it is a declaration.
    protects_markdown: bool,
    denied_reads: DeniedPaths,
    denied_writes: DeniedPaths,
}

/// A path that the tools may use.
pub(super) struct Place {
    /// Every read and write goes through this, so a link that changes after a check still cannot lead outside.
    pub(super) dir: Arc<Dir>,
    /// The folder that `dir` is.
    pub(super) base: PathBuf,
    /// From `base`, with no link in it.
    pub(super) path: PathBuf,
}

fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

impl Access {
    pub(super) fn new(project: Arc<Project>, reach: Option<&Reach>) -> Result<Self, String> {
        let folder = project.folder();
        let entries = folder.read_dir().map_err(|error| format!("the project folder cannot be opened: {error}"))?;
        // What a protected name at the top links to is protected too.
        let named = entries.flatten().filter_map(|entry| Some((entry.path(), protection_of_name(&entry.path())?)));
        let settings = project.own_folders.iter().chain(&project.other_settings);
        let protected = settings.map(|path| (path.clone(), Protection::Settings)).chain(named);
        let protected: Vec<_> = protected.map(|(path, why)| (folded(&real_or_same(&path)), why)).collect();
        let protects_markdown = protected.iter().any(|(path, _)| folded(folder).starts_with(path));

        let readable = project.roster.config.tools.read.iter().map(|path| project.expand(path));
        let readable = readable.filter(|path| !leaves_by_link(path, folder)).map(|path| real_or_same(&path)).collect();
        let guards = || reach.into_iter().flat_map(Reach::guards);
        let denied_reads = DeniedPaths::new(&project, guards().flat_map(|guards| guards.denied_reads.iter()))?;
        let denied_writes = DeniedPaths::new(&project, guards().flat_map(|guards| guards.denied_writes.iter()))?;
        Ok(Self { project, protected, readable, protects_markdown, denied_reads, denied_writes })
    }

    /// Why `path` is off limits to someone who may use `base`, which holds it. Neither has a link in it.
    fn protection(&self, path: &Path, base: &Path) -> Option<Protection> {
        let project = self.project.folder();
        let folded_path = folded(path);
        let folded_base = folded(base);
        let mut covering = self.protected.iter().filter(|(protected, _)| folded_path.starts_with(protected));
        let by_path = covering.find(|(protected, _)| !folded_base.starts_with(protected)).map(|(_, why)| *why);
        // The only reason to name a folder of the project under `read` is to open the credentials in it.
        let opens_credentials = base != project && base.starts_with(project);
        let names = path.strip_prefix(base).unwrap_or(path).ancestors().filter_map(protection_of_name);
        let mut names = names.filter(|why| *why == Protection::Settings || !opens_credentials);
        let is_declaration = self.protects_markdown && path != base && folded_path.extension() == Some("md".as_ref());
        by_path.or_else(|| names.next()).or(is_declaration.then_some(Protection::Settings))
    }

    /// The item of `[tools] read` that opens `path`.
    fn opened_by_settings(&self, path: &Path) -> Option<&Path> {
        let mut holding = self.readable.iter().filter(|base| path.starts_with(base));
        holding.find(|base| self.protection(path, base).is_none()).map(PathBuf::as_path)
    }

    /// Whether `path`, which is absolute and has no link in it, may be read.
    pub(super) fn may_read(&self, path: &Path) -> bool {
        let project = self.project.folder();
        let is_open = (path.starts_with(project) && self.protection(path, project).is_none())
            || self.opened_by_settings(path).is_some();
        is_open && !self.denied_reads.cover(path)
    }

    fn is_denied(&self, path: &Path, purpose: Purpose) -> bool {
        self.denied_reads.cover(path) || (purpose == Purpose::Write && self.denied_writes.cover(path))
    }

    /// The skill in `reach` that bundles the file `given`, and its name for it. `readResource` reads the same files.
    pub(super) fn bundled<'a>(&self, given: &str, reach: &'a Reach) -> Option<(&'a Skill, String)> {
        let path = real(&self.project.expand(given)).ok().filter(|path| !self.denied_reads.cover(path))?;
        reach.skills_in_reach().find_map(|skill| {
            let file = path.strip_prefix(&skill.folder).ok()?.to_str()?.replace('\\', "/");
            (skill.files.contains(&file) && protection_of_path(Path::new(&file)).is_none()).then_some((&**skill, file))
        })
    }

    /// How `path` is named to a model, and in the journal.
    pub(super) fn display(&self, path: &Path) -> String {
        path.strip_prefix(self.project.folder()).unwrap_or(path).display().to_string()
    }

    /// The place that `given` really names, if the tools may go there.
    pub(super) fn locate(&self, given: &str, purpose: Purpose) -> Result<Place, String> {
        let project = self.project.folder();
        let refuse = |why: &str| match purpose {
            Purpose::Read => {
                format!("{given} {why}; to allow reading it, put `read = [{given:?}]` under [tools] in workforce.toml")
            }
            Purpose::Write => format!("{given} {why}"),
        };
        let outside = || refuse("is outside the project");
        let joined = self.project.expand(given);
        let spelt = joined.strip_prefix(project).unwrap_or(&joined);
        // The answer must not tell what exists outside, so every fault on such a path reads the same.
        let leaves = spelt.is_absolute() || spelt.components().any(|part| part == Component::ParentDir);
        let path = real(&joined).map_err(|error| if leaves { outside() } else { format!("{given}: {error}") })?;
        let unopened = |error: io::Error| format!("{given}: {error}");
        if self.is_denied(&path, purpose) || self.is_denied(&without_dots(&joined), purpose) {
            return Err(format!(
                "{given} is denied by the permissions of an imported agent, skill or `.claude` folder"
            ));
        }

        if let Some(base) = self.opened_by_settings(&path).filter(|_| purpose == Purpose::Read) {
            let base = if base.is_dir() { base } else { base.parent().unwrap_or(base) };
            return Place::open(base, &path).map_err(unopened);
        }
        if !path.starts_with(project) {
            return Err(outside());
        }
        let by_spelling = || protection_of_path(without_dots(&joined).strip_prefix(project).ok()?);
        match self.protection(&path, project).or_else(by_spelling) {
            Some(Protection::Settings) => Err(refuse("is protected: it holds declarations, configuration or state")),
            Some(Protection::Credentials) => Err(refuse("is protected: its name is that of keys or credentials")),
            None => Place::open(project, &path).map_err(unopened),
        }
    }
}

impl Place {
    fn open(base: &Path, whole: &Path) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(base, cap_std::ambient_authority())?;
        let path = whole.strip_prefix(base).map_err(io::Error::other)?;
        let path = if path.as_os_str().is_empty() { ".".into() } else { path.to_owned() };
        Ok(Self { dir: dir.into(), base: base.to_owned(), path })
    }

    pub(super) fn absolute(&self) -> PathBuf {
        self.base.join(&self.path).components().collect()
    }
}
