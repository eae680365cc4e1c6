//! Folders of other products' skills and agents, which have no fixed layout.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::disk::{FolderEntries, Kind};
use super::names::{
    SKILL_FILE, is_paperwork, main_file, {self},
};
use super::{Folder, Found, Target, Walk, join};
use crate::declare::Role;
use crate::{Code, Place, Scope};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ImportKind {
    Skills,
    Agents { origin: Arc<str> },
}

pub(crate) struct Import {
    pub folder: Folder,
    pub kind: ImportKind,
    /// The team that has what it holds.
    pub team: Option<Arc<str>>,
}

struct Search<'a> {
    kind: &'a ImportKind,
    team: Option<&'a Arc<str>>,
    seen: HashSet<Arc<Path>>,
    /// Whether everything in it could be listed and followed.
    complete: bool,
}

impl Walk<'_> {
    pub(super) fn imports(&mut self, imports: &[Import]) {
        if imports.is_empty() {
            return;
        }
        self.taken = self.survey.files.iter().map(|found| found.real.clone().into()).collect();
        for Import { folder, kind, team } in imports {
            let mut search = Search { kind, team: team.as_ref(), seen: HashSet::new(), complete: true };
            let first = self.survey.files.len();
            self.search(folder, &mut search, false);
            self.survey.imported.push((folder.real.clone(), first..self.survey.files.len()));
            if let ImportKind::Agents { origin } = kind {
                self.survey
                    .doubts
                    .entry(origin.clone())
                    .or_default()
                    .extend((!search.complete).then(|| "*".to_owned()));
            }
        }
        if self.passed_over.is_empty() {
            return;
        }
        let skill_folders: HashSet<&Path> = (self.survey.files.iter())
            .filter_map(|found| if let Role::Skill { folder, .. } = &found.role { Some(&**folder) } else { None })
            .collect();
        let is_used = |real: &Path| {
            self.taken.contains(real.as_os_str()) || real.ancestors().any(|above| skill_folders.contains(above))
        };
        let unused = self.passed_over.iter().filter(|(real, _)| !is_used(real));
        self.survey.diagnostics.extend(unused.map(|(_, warning)| warning.clone()));
    }

    fn search(&mut self, folder: &Folder, search: &mut Search<'_>, in_skill: bool) {
        if search.seen.insert(folder.real.clone()) {
            search.complete &=
                self.inside(folder, |walk, listing| walk.search_in(folder, listing, search, in_skill)).is_some();
        }
    }

    fn search_in(&mut self, folder: &Folder, listing: &FolderEntries, search: &mut Search<'_>, mut in_skill: bool) {
        self.disk.prefetch(&folder.real, listing);
        if let (ImportKind::Skills, Some(file)) = (search.kind, main_file(listing, SKILL_FILE)) {
            in_skill = true;
            let name = folder.path.file_name().or(folder.real.file_name()).unwrap_or_default().to_string_lossy();
            let before = (self.survey.files.len(), self.survey.diagnostics.len());
            let scope = search.team.cloned().map_or(Scope::Org, Scope::Team);
            self.skill(folder, listing, file, &name, &scope, true);
            if self.survey.files.get(before.0).is_some_and(|found| !self.taken.insert(found.real.clone().into())) {
                self.survey.files.truncate(before.0);
                self.survey.diagnostics.truncate(before.1);
            }
        }
        for entry in &listing.entries {
            let is_skill_file = entry.name.eq_ignore_ascii_case(SKILL_FILE);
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
                    let path = join(&folder.path, &entry.name);
                    let help = match search.kind {
                        ImportKind::Skills => "a skill is a folder that holds a SKILL.md",
                        ImportKind::Agents { .. } if is_skill_file => "import skills with `--skills`",
                        ImportKind::Agents { origin } if names::stem(&entry.name, &["md", "markdown"]).is_some() => {
                            if self.taken.insert(real.clone().into()) {
                                let role = Role::Agent { origin: origin.clone(), team: search.team.cloned() };
                                self.survey.files.push(Found::new(path.into(), real, role, listing));
                            }
                            continue;
                        }
                        ImportKind::Agents { .. } => "an agent is a Markdown file",
                    };
                    self.passed_over
                        .push((real, Place::file(path).warning(Code::StrayFile, "this file is not imported", help)));
                }
                None => search.complete = false,
            }
        }
    }
}
