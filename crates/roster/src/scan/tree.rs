//! The layout of the tree.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::disk::{Entry, FolderEntries, Kind};
use super::names::{
    SKILL_FILE, TEAM_FILE, WORKER_FILE, main_file, visible, {self},
};
use super::{Folder, Found, Target, Walk, join, unreadable};
use crate::convert::Conversion;
use crate::declare::{Role, TREE};
use crate::diagnostic::{did_you_mean, listed};
use crate::{Code, Diagnostic, Place, Scope, WorkerId, config};

const IN_ROOT: &[&str] = &["org", "teams", config::FILE_NAME];
const IN_ORG: &[&str] = &[TEAM_FILE, "workers", "skills", "resources", "references"];
const IN_TEAM: &[&str] = &[TEAM_FILE, "workers", "skills", "resources", "references"];
const IN_WORKER: &[&str] = &[WORKER_FILE, "skills", "resources", "references", "cases.yaml", "cases.recorded.json"];
const RESOURCE_EXTENSIONS: &[&str] = &["md", "markdown", "mdx", "txt", "text", "csv", "tsv", "pdf"];

impl Walk<'_> {
    pub(super) fn tree(&mut self, root: &Folder) -> Result<(), Diagnostic> {
        self.disk.list(&root.real).map_err(|error| unreadable(root, &error))?;
        self.survey.doubts.entry(TREE.into()).or_default();
        self.inside(root, |walk, listing| {
            for entry in visible(listing) {
                let read = match &*entry.name {
                    "org" => walk.enter(root, listing, entry, Self::org),
                    "teams" => walk.enter(root, listing, entry, Self::teams),
                    config::FILE_NAME => true,
                    _ => walk.stray(root, entry, IN_ROOT),
                };
                if !read {
                    walk.doubt(TREE, "*".into());
                }
            }
        });
        self.separate_namesakes();
        Ok(())
    }

    /// Lets a table or a PDF keep its extension in its id where another resource has the same name, so both load.
    fn separate_namesakes(&mut self) {
        let mut files_by_id: HashMap<Arc<str>, usize> = HashMap::new();
        for found in &self.survey.files {
            if let Role::Resource { id, .. } = &found.role {
                *files_by_id.entry(id.clone()).or_default() += 1;
            }
        }
        for found in &mut self.survey.files {
            if let Role::Resource { id, conversion: Some(_), .. } = &mut found.role
                && files_by_id[id] > 1
            {
                let full_id = format!("{id}.{}", found.path.extension().unwrap_or_default().display());
                let message = format!("another resource is also called `{id}`, so the id of this one is `{full_id}`");
                let help = "rename it for an id without the extension";
                self.survey.diagnostics.push(Place::file(&found.path).note(Code::SharedName, message, help));
                *id = full_id.into();
            }
        }
    }

    /// Visits an entry that should be a folder. It returns false if what the entry holds stays unknown.
    fn enter(
        &mut self,
        parent: &Folder,
        listing: &FolderEntries,
        entry: &Entry,
        visit: impl FnOnce(&mut Self, &Folder, &FolderEntries),
    ) -> bool {
        match self.open(parent, listing, entry) {
            Some(Target::Folder(folder)) => {
                self.inside(&folder, |walk, listing| visit(walk, &folder, listing)).is_some()
            }
            Some(Target::File { .. }) => {
                let help = match parent.path.file_name().and_then(|name| name.to_str()) {
                    Some("workers") => "each worker is a folder that holds a WORKER.md",
                    Some("skills") => "each skill is a folder that holds a SKILL.md",
                    _ => "a folder is expected here",
                };
                self.stray_file(&join(&parent.path, &entry.name), &entry.name, help);
                true
            }
            None => false,
        }
    }

    fn org(&mut self, org: &Folder, listing: &FolderEntries) {
        if let Some(file) = main_file(listing, TEAM_FILE) {
            self.take_main(org, listing, file, TEAM_FILE, Role::Org);
        }
        self.level(org, listing, &Scope::Org);
    }

    fn teams(&mut self, teams: &Folder, listing: &FolderEntries) {
        for entry in visible(listing) {
            let read = self.enter(teams, listing, entry, |walk, folder, listing| {
                let reserved = matches!(&*entry.name, "org" | "hired").then_some("that name is reserved");
                if !walk.accepts_name(folder, "team", reserved.or(owner_flaw(&entry.name))) {
                    return;
                }
                let id: Arc<str> = Arc::from(&*entry.name);
                let file = main_file(listing, TEAM_FILE);
                let stands =
                    file.is_none_or(|file| walk.take_main(folder, listing, file, TEAM_FILE, Role::Team(id.clone())));
                walk.survey.teams.push((id.clone(), folder.path.clone(), stands));
                walk.level(folder, listing, &Scope::Team(id));
            });
            if !read {
                self.doubt(TREE, format!("{}.*", entry.name));
            }
        }
    }

    /// The folder of the org, a team or a worker.
    fn level(&mut self, folder: &Folder, listing: &FolderEntries, scope: &Scope) {
        let (expected, team) = match scope {
            Scope::Org => (IN_ORG, None),
            Scope::Team(team) => (IN_TEAM, Some(team)),
            Scope::Worker(_) => (IN_WORKER, None),
        };
        for entry in visible(listing) {
            match &*entry.name {
                name if name.eq_ignore_ascii_case(expected[0]) => {}
                name if !expected.contains(&name) => drop(self.stray(folder, entry, expected)),
                "workers" => {
                    let read = self
                        .enter(folder, listing, entry, |walk, workers, listing| walk.workers(workers, listing, team));
                    if !read {
                        self.doubt(TREE, worker_id(team, "*"));
                    }
                }
                "skills" => drop(
                    self.enter(folder, listing, entry, |walk, skills, listing| walk.skills(skills, listing, scope)),
                ),
                "resources" | "references" => drop(self.enter(folder, listing, entry, |walk, top, listing| {
                    let tree = walk.ancestors.first().unwrap_or(&top.real).clone();
                    let mut collection = Collection { scope, roots: [&tree, &top.real], seen: HashSet::new() };
                    walk.resources(top, listing, &scope.id_prefix(), &mut collection);
                })),
                _ => {}
            }
        }
    }

    fn workers(&mut self, workers: &Folder, listing: &FolderEntries, team: Option<&Arc<str>>) {
        self.disk.prefetch(&workers.real, listing);
        for entry in visible(listing) {
            let id = WorkerId::from(worker_id(team, &entry.name));
            let mut reached = true;
            let read = self.enter(workers, listing, entry, |walk, folder, listing| {
                if !walk.accepts_name(folder, "worker", owner_flaw(&entry.name)) {
                    return;
                }
                let Some(file) = main_file(listing, WORKER_FILE) else {
                    return walk.lacks(folder, listing, WORKER_FILE);
                };
                reached = walk.take_main(
                    folder,
                    listing,
                    file,
                    WORKER_FILE,
                    Role::Worker { id: id.clone(), team: team.cloned(), origin: TREE },
                );
                walk.level(folder, listing, &Scope::Worker(id.clone()));
            });
            if !(read && reached) {
                self.doubt(TREE, id.to_string());
            }
        }
    }

    fn skills(&mut self, skills: &Folder, listing: &FolderEntries, scope: &Scope) {
        self.disk.prefetch(&skills.real, listing);
        for entry in visible(listing) {
            self.enter(skills, listing, entry, |walk, folder, listing| match main_file(listing, SKILL_FILE) {
                Some(file) => walk.skill(folder, listing, file, &entry.name, scope, false),
                None => walk.lacks(folder, listing, SKILL_FILE),
            });
        }
    }

    fn resources(&mut self, folder: &Folder, listing: &FolderEntries, prefix: &str, collection: &mut Collection<'_>) {
        for entry in visible(listing) {
            let path = join(&folder.path, &entry.name);
            match self.open_within(folder, listing, entry, Some(&collection.roots)) {
                // Links between folders could otherwise multiply the ways to one file without end.
                Some(Target::Folder(inner))
                    if entry.kind == Kind::Link && !collection.seen.insert(inner.real.clone()) => {}
                Some(Target::Folder(inner)) => {
                    let prefix = format!("{prefix}{}/", entry.name);
                    self.inside(&inner, |walk, listing| walk.resources(&inner, listing, &prefix, collection));
                }
                Some(Target::File { real, listing }) => match names::stem(&entry.name, RESOURCE_EXTENSIONS) {
                    Some(stem) if ![WORKER_FILE, TEAM_FILE, SKILL_FILE].contains(&&*entry.name) => {
                        let id = format!("{prefix}{stem}").into();
                        let conversion = Conversion::of_extension(&entry.name[stem.len() + 1..]);
                        let role = Role::Resource { id, scope: collection.scope.clone(), conversion };
                        self.survey.files.push(Found::new(path.into(), real, role, listing));
                    }
                    _ => self.stray_file(
                        &path,
                        &entry.name,
                        "a resource is a `.md`, `.txt`, `.csv`, `.tsv` or `.pdf` file",
                    ),
                },
                None => {}
            }
        }
    }

    pub(super) fn accepts_name(&mut self, folder: &Folder, kind: &str, flaw: Option<&str>) -> bool {
        if let Some(flaw) = flaw {
            let name = folder.path.file_name().unwrap_or_default().display();
            self.error(
                &folder.path,
                Code::InvalidName,
                format!("a {kind} cannot be called `{name}`: {flaw}"),
                "rename the folder",
            );
        }
        flaw.is_none()
    }

    fn lacks(&mut self, folder: &Folder, listing: &FolderEntries, file: &str) {
        let help = format!("it belongs at {}", folder.path.join(file).display());
        self.warn(
            &folder.path,
            Code::MissingFile,
            format!("this folder has no {file}, so nothing in it is loaded"),
            help,
        );
        for entry in visible(listing) {
            self.stray(folder, entry, &[file]);
        }
    }

    /// Reports an entry that the layout has no place for, and any declaration below it. It returns true, as `enter`
    /// does for an entry that hides nothing.
    fn stray(&mut self, parent: &Folder, entry: &Entry, expected: &[&str]) -> bool {
        let path = join(&parent.path, &entry.name);
        let help = (entry.kind == Kind::Folder && &*entry.name == "agents")
            .then(|| "agent files are imported: name this folder with `--agents`".to_owned())
            .or_else(|| did_you_mean(&entry.name, expected.iter().copied()))
            .unwrap_or_else(|| format!("what is read here: {}", listed(expected.iter().copied())));
        if entry.kind == Kind::Folder {
            self.warn(&path, Code::StrayFile, "this folder is no part of the layout, so nothing in it is loaded", help);
            self.find_misplaced(parent, entry);
        } else {
            self.stray_file(&path, &entry.name, &help);
        }
        true
    }

    fn find_misplaced(&mut self, parent: &Folder, entry: &Entry) {
        let folder = parent.child(&entry.name);
        self.inside(&folder, |walk, listing| {
            for entry in visible(listing) {
                if entry.kind == Kind::Folder {
                    walk.find_misplaced(&folder, entry);
                } else if home_of(&entry.name).is_some() {
                    walk.stray_file(&join(&folder.path, &entry.name), &entry.name, "");
                }
            }
        });
    }

    pub(super) fn stray_file(&mut self, path: &Path, name: &str, help: &str) {
        match home_of(name) {
            Some(home) => self.error(
                path,
                Code::MisplacedFile,
                format!("this {name} is in the wrong place, and is not loaded"),
                format!("it belongs at {home}"),
            ),
            None => self.warn(path, Code::StrayFile, "this file is no part of the layout, and is not loaded", help),
        }
    }
}

/// One `resources/` folder that is being read.
struct Collection<'a> {
    scope: &'a Scope,
    /// Where its links may lead.
    roots: [&'a Path; 2],
    seen: HashSet<Arc<Path>>,
}

fn home_of(name: &str) -> Option<&'static str> {
    match name.to_ascii_lowercase().as_str() {
        "worker.md" => Some("`org/workers/<worker>/WORKER.md` or `teams/<team>/workers/<worker>/WORKER.md`"),
        "team.md" => Some("`teams/<team>/TEAM.md`, or `org/TEAM.md` for everyone"),
        "skill.md" => Some("`skills/<skill>/SKILL.md`, in `org/` or in the folder of a team or a worker"),
        config::FILE_NAME => Some("`workforce.toml`, in lower case, at the top of the root"),
        _ => None,
    }
}

fn worker_id(team: Option<&Arc<str>>, name: &str) -> String {
    team.map_or_else(|| name.to_owned(), |team| format!("{team}.{name}"))
}

fn owner_flaw(name: &str) -> Option<&'static str> {
    name.contains('.').then_some("a dot stands between the team and the worker in an id").or(names::flaw(name))
}
