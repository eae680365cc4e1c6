//! Folders of other products' skills and agents, which have no fixed layout.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk::{Entry, FolderEntries, Kind};
use super::names::{
    SKILL_FILE, is_paperwork, main_file, {self},
};
use super::{Folder, Found, Target, Walk, join};
use crate::declare::Role;
use crate::{Code, Place, Plugin, Scope};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ImportKind {
    Plugins { origin: Arc<str> },
    Skills,
    Agents { origin: Arc<str> },
}

pub(crate) struct Import {
    pub folder: Folder,
    pub kind: ImportKind,
    /// The team that has what it holds.
    pub team: Option<Arc<str>>,
}

pub(super) const MANIFEST_FOLDER: &str = ".claude-plugin";
/// The folders beside a plugin's agents that hold other Markdown files.
const BESIDE_AGENTS: [&str; 4] = ["commands", "hooks", "output-styles", MANIFEST_FOLDER];

/// What a search takes.
#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    Skills,
    Agents { origin: &'a Arc<str> },
    Commands,
}

pub(super) struct Search<'a> {
    wanted: Wanted<'a>,
    team: Option<&'a Arc<str>>,
    plugin: Option<&'a Arc<Plugin>>,
    seen: HashSet<Arc<Path>>,
    /// Whether everything in it could be listed and followed.
    pub complete: bool,
}

impl<'a> Search<'a> {
    pub(super) fn new(wanted: Wanted<'a>, team: Option<&'a Arc<str>>, plugin: Option<&'a Arc<Plugin>>) -> Self {
        Self { wanted, team, plugin, seen: HashSet::new(), complete: true }
    }
}

impl Walk<'_> {
    pub(super) fn imports(&mut self, imports: &[Import]) {
        if imports.is_empty() {
            return;
        }
        self.taken = self.survey.files.iter().map(|found| found.real.clone().into()).collect();
        for Import { folder, kind, team } in imports {
            let first = self.survey.files.len();
            let mut search = |wanted| {
                let mut search = Search::new(wanted, team.as_ref(), None);
                self.search(folder, &mut search, false);
                search.complete
            };
            let is_complete = match kind {
                ImportKind::Skills => search(Wanted::Skills),
                ImportKind::Agents { origin } => search(Wanted::Agents { origin }),
                ImportKind::Plugins { origin } => self.plugins(folder, origin),
            };
            self.survey.imported.push((folder.real.clone(), first..self.survey.files.len()));
            if let ImportKind::Agents { origin } | ImportKind::Plugins { origin } = kind {
                self.survey.doubts.entry(origin.clone()).or_default().extend((!is_complete).then(|| "*".to_owned()));
            }
        }
        self.note_hooks();
        if self.passed_over.is_empty() {
            return;
        }
        let skill_folders: HashSet<&Path> = (self.survey.files.iter())
            .filter_map(|found| if let Role::Skill { folder, .. } = &found.role { Some(&**folder) } else { None })
            .collect();
        let is_used = |real: &Path| {
            self.taken.contains(real.as_os_str()) || real.ancestors().any(|above| skill_folders.contains(above))
        };
        let mut told = HashSet::new();
        let unused = self.passed_over.iter().filter(|(real, _)| !is_used(real) && told.insert(real));
        self.survey.diagnostics.extend(unused.map(|(_, warning)| warning.clone()));
    }

    pub(super) fn search(&mut self, folder: &Folder, search: &mut Search<'_>, in_skill: bool) {
        if search.seen.insert(folder.real.clone()) {
            search.complete &=
                self.inside(folder, |walk, listing| walk.search_in(folder, listing, search, in_skill)).is_some();
        }
    }

    fn search_in(&mut self, folder: &Folder, listing: &FolderEntries, search: &mut Search<'_>, mut in_skill: bool) {
        self.disk.prefetch(&folder.real, listing);
        match (search.wanted, main_file(listing, SKILL_FILE)) {
            (_, None) => {}
            (Wanted::Skills, Some(file)) => {
                in_skill = true;
                self.take_skill(folder, listing, file, search);
            }
            // The other files of a skill are no agents.
            (_, Some(file)) => {
                let (path, real) = (join(&folder.path, &file.name), join(&folder.real, &file.name));
                return self.pass_over(path, real, "import skills with `--skills`");
            }
        }
        let is_plugin = listing.entries.iter().any(|entry| matches!(&*entry.name, "agents" | MANIFEST_FOLDER));
        let skips_other_parts = is_plugin && matches!(search.wanted, Wanted::Agents { .. });
        for entry in &listing.entries {
            if skips_other_parts && BESIDE_AGENTS.contains(&&*entry.name) {
                continue;
            }
            let may_hold_skill =
                || entry.kind == Kind::Link && folder.real.join(&*entry.name).join(SKILL_FILE).exists();
            let is_ignored = entry.kind != Kind::Folder && is_paperwork(&entry.name);
            if is_ignored || (in_skill && entry.kind != Kind::Folder && !may_hold_skill()) {
                continue;
            }
            match self.open(folder, listing, entry) {
                Some(Target::Folder(inner)) => self.search(&inner, search, in_skill),
                Some(Target::File { .. }) if entry.name.starts_with('.') => {}
                Some(Target::File { real, listing }) => {
                    self.take_file(join(&folder.path, &entry.name), real, listing, search);
                }
                None => search.complete = false,
            }
        }
    }

    fn take_skill(&mut self, folder: &Folder, listing: &FolderEntries, file: &Entry, search: &Search<'_>) {
        let name = folder.path.file_name().or(folder.real.file_name()).unwrap_or_default().to_string_lossy();
        let name = search.plugin.map_or_else(|| name.to_string(), |plugin| format!("{}:{name}", plugin.name));
        let (files, diagnostics) = (self.survey.files.len(), self.survey.diagnostics.len());
        let scope = search.team.cloned().map_or(Scope::Org, Scope::Team);
        self.skill(folder, listing, file, &name, &scope, true);
        let Some(found) = self.survey.files.get_mut(files) else { return };
        if let Role::Skill { plugin, .. } = &mut found.role {
            *plugin = search.plugin.cloned();
        }
        if !self.taken.insert(found.real.clone().into()) {
            self.survey.files.truncate(files);
            self.survey.diagnostics.truncate(diagnostics);
        }
    }

    /// Takes a file that is not a skill's, if it is what the search wants.
    pub(super) fn take_file(&mut self, path: PathBuf, real: PathBuf, listing: Option<u64>, search: &Search<'_>) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let role = match search.wanted {
            Wanted::Skills => Err("a skill is a folder that holds a SKILL.md"),
            Wanted::Agents { origin } => names::stem(&name, &["md", "markdown", "toml"])
                .map(|_| Role::Agent {
                    origin: origin.clone(),
                    team: search.team.cloned(),
                    plugin: search.plugin.cloned(),
                })
                .ok_or("an agent is a Markdown or a TOML file"),
            Wanted::Commands => {
                (names::stem(&name, &["md"]).filter(|stem| names::flaw(stem).is_none()).zip(search.plugin))
                    .map(|(stem, plugin)| Role::Command {
                        name: format!("{}:{stem}", plugin.name).into(),
                        plugin: plugin.clone(),
                    })
                    .ok_or("a command is a Markdown file")
            }
        };
        match role {
            Ok(role) if self.taken.insert(real.clone().into()) => {
                self.survey.files.push(Found::new(path.into(), real, role, listing));
            }
            Ok(_) => {}
            Err(help) => self.pass_over(path, real, help),
        }
    }

    fn pass_over(&mut self, path: PathBuf, real: PathBuf, help: &str) {
        self.passed_over.push((real, Place::file(path).warning(Code::StrayFile, "this file is not imported", help)));
    }
}
