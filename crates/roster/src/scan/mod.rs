//! Finds the files that declare something. It opens folders and links, and never a file.

mod code;
mod disk;
mod imports;
mod names;
mod plugins;
mod skills;
mod tree;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

pub(crate) use self::disk::Disk;
use self::disk::{Entry, FolderEntries, Kind};
pub(crate) use self::imports::{Import, ImportKind};
use crate::config::request::Request;
use crate::declare::Role;
use crate::limits::{MAX_DECLARATIONS, MAX_ENTRIES, MAX_FOLDER_DEPTH};
use crate::paths::resolve;
pub(crate) use crate::scan::disk::is_litter;
use crate::{Code, Declarations, Diagnostic, Place, Plugin};

/// A file to read.
pub(crate) struct Found {
    pub path: Arc<Path>,
    /// The canonical path.
    pub real: PathBuf,
    pub role: Role,
    /// A skill's other files.
    pub bundle: Vec<String>,
    /// The listing that named it. While that stays the same, no event has touched the file. A link has none.
    pub listing: Option<u64>,
    /// What it holds, if an app declared it in code and there is no file.
    pub text: Option<Arc<str>>,
}

impl Found {
    pub(crate) fn new(path: Arc<Path>, real: PathBuf, role: Role, listing: Option<u64>) -> Self {
        Self { path, real, role, bundle: Vec::new(), listing, text: None }
    }
}

/// What a walk saw.
#[derive(Default)]
pub(crate) struct Survey {
    /// The tree's, with each owner before what it owns, and then the imports' in path order.
    pub files: Vec<Found>,
    /// Each team's folder, and whether the team may stand: it may not if its TEAM.md could not be reached.
    pub teams: Vec<(Arc<str>, PathBuf, bool)>,
    pub plugins: Vec<Arc<Plugin>>,
    /// The canonical folder of each import, and where among `files` those that it gave are.
    pub imported: Vec<(Arc<Path>, Range<usize>)>,
    pub diagnostics: Vec<Diagnostic>,
    /// The links out of the project that were not followed.
    pub requests: Vec<Request>,
    pub link_targets: BTreeSet<PathBuf>,
    /// The targets of links that lead nowhere yet.
    pub missing_targets: BTreeSet<PathBuf>,
    /// For each origin, patterns of the workers that may be behind something unreadable.
    pub doubts: BTreeMap<Arc<str>, Vec<String>>,
}

/// A folder, as the user names it and as the disk does.
#[derive(Clone)]
pub(crate) struct Folder {
    pub path: PathBuf,
    pub real: Arc<Path>,
    pub depth: usize,
}

/// What an entry is, once any link is followed.
enum Target {
    Folder(Folder),
    File { real: PathBuf, listing: Option<u64> },
}

pub(crate) struct Walk<'a> {
    disk: &'a mut Disk,
    /// The canonical folders that a link may lead into without trust. `None` once the project is trusted.
    bounds: Option<&'a [PathBuf]>,
    survey: Survey,
    /// The real folders from the top down to the one being read.
    ancestors: Vec<Arc<Path>>,
    entries_seen: usize,
    /// Files in imports that were not taken, though another import may take them.
    passed_over: Vec<(PathBuf, Diagnostic)>,
    /// The folders of the plugins that have hooks.
    hooked: Vec<PathBuf>,
    /// The real paths of the files taken so far. It is filled only if there are imports.
    taken: HashSet<OsString>,
}

impl<'a> Walk<'a> {
    pub(crate) fn run(
        disk: &'a mut Disk,
        root: Option<&Folder>,
        code: Option<&Declarations>,
        imports: &[Import],
        bounds: Option<&'a [PathBuf]>,
    ) -> Result<Survey, Diagnostic> {
        let mut walk = Self {
            disk,
            bounds,
            survey: Survey::default(),
            ancestors: Vec::new(),
            entries_seen: 0,
            passed_over: Vec::new(),
            hooked: Vec::new(),
            taken: HashSet::new(),
        };
        if let Some(root) = root {
            walk.tree(root)?;
        }
        if let Some(declarations) = code {
            walk.code(declarations);
        }
        walk.imports(imports);
        let excess = match walk.survey.files.len() {
            _ if !walk.is_over_limit() => return Ok(walk.survey),
            count if count > MAX_DECLARATIONS => format!("{MAX_DECLARATIONS} declarations"),
            _ => format!("{MAX_ENTRIES} files and folders"),
        };
        let top = root.or(imports.first().map(|import| &import.folder)).map_or(Path::new(""), |top| &top.path);
        Err(Place::file(top).error(
            Code::OverLimit,
            format!("the tree and its imports are over the limit of {excess}"),
            "",
        ))
    }

    fn is_over_limit(&self) -> bool {
        self.survey.files.len() > MAX_DECLARATIONS || self.entries_seen > MAX_ENTRIES
    }

    fn warn(&mut self, path: &Path, code: Code, message: impl Into<String>, help: impl Into<String>) {
        self.survey.diagnostics.push(Place::file(path).warning(code, message, help));
    }

    fn error(&mut self, path: &Path, code: Code, message: impl Into<String>, help: impl Into<String>) {
        self.survey.diagnostics.push(Place::file(path).error(code, message, help));
    }

    fn doubt(&mut self, origin: &str, pattern: String) {
        self.survey.doubts.entry(origin.into()).or_default().push(pattern);
    }

    /// Lists a folder and hands it to `visit`. `None` means that it could not be listed, which has been reported.
    fn inside<T>(&mut self, folder: &Folder, visit: impl FnOnce(&mut Self, &FolderEntries) -> T) -> Option<T> {
        if self.is_over_limit() {
            return None;
        }
        if folder.depth > MAX_FOLDER_DEPTH {
            let message = format!("this folder is past the limit of {MAX_FOLDER_DEPTH} folders deep, and is not read");
            self.error(&folder.path, Code::OverLimit, message, "");
            return None;
        }
        let listing = self
            .disk
            .list(&folder.real)
            .map_err(|error| self.survey.diagnostics.push(unreadable(folder, &error)))
            .ok()?;
        self.entries_seen += listing.entries.len() + 1;
        for name in &listing.garbled {
            self.warn(
                &folder.path.join(name),
                Code::InvalidName,
                "this name is not Unicode, so it is not read",
                "rename it",
            );
        }
        self.ancestors.push(folder.real.clone());
        let result = visit(self, &listing);
        self.ancestors.pop();
        Some(result)
    }

    /// Follows an entry. `None` means a link that is not followed, which has been reported.
    fn open(&mut self, folder: &Folder, listing: &FolderEntries, entry: &Entry) -> Option<Target> {
        self.open_within(folder, listing, entry, None)
    }

    /// As `open`, but a link must stay inside one of `roots`, whatever is trusted.
    fn open_within(
        &mut self,
        folder: &Folder,
        listing: &FolderEntries,
        entry: &Entry,
        roots: Option<&[&Path]>,
    ) -> Option<Target> {
        let below = |real: PathBuf| Folder {
            path: join(&folder.path, &entry.name),
            real: real.into(),
            depth: folder.depth + 1,
        };
        let location = join(&folder.real, &entry.name);
        match entry.kind {
            Kind::Folder => return Some(Target::Folder(below(location))),
            Kind::File => return Some(Target::File { real: location, listing: Some(listing.serial) }),
            Kind::Link => {}
        }
        let path = join(&folder.path, &entry.name);
        let real = match location.canonicalize() {
            Ok(real) => real,
            Err(error) => {
                self.survey.missing_targets.extend(fs::read_link(&location).map(|to| resolve(&folder.real.join(to))));
                self.warn(
                    &path,
                    Code::Unreadable,
                    format!("this link cannot be followed: {error}"),
                    "mend it or remove it",
                );
                return None;
            }
        };
        let is_folder = real.is_dir();
        if is_folder && self.ancestors.iter().any(|ancestor| ancestor.starts_with(&real)) {
            self.warn(&path, Code::LinkCycle, "this link leads to a folder that holds it, and is not followed", "");
            return None;
        }
        if let Some(roots) = roots {
            if !roots.iter().any(|root| real.starts_with(root)) {
                self.error(
                    &path,
                    Code::LinkEscapes,
                    "this link leads out of the tree, and is refused",
                    "copy the file here",
                );
                return None;
            }
        } else if self.bounds.is_some_and(|bounds| !bounds.iter().any(|bound| real.starts_with(bound))) {
            self.survey.requests.push(Request::link(&path, &location, &real));
            return None;
        }
        self.survey.link_targets.insert(real.clone());
        Some(if is_folder { Target::Folder(below(real)) } else { Target::File { real, listing: None } })
    }

    /// Takes the entry that `names::main_file` chose. It returns whether the file could be reached.
    fn take_main(&mut self, folder: &Folder, listing: &FolderEntries, entry: &Entry, name: &str, role: Role) -> bool {
        let path = join(&folder.path, &entry.name);
        if &*entry.name != name {
            let message = format!("`{}` is read as `{name}`", entry.name);
            self.warn(&path, Code::FileNameCase, message, format!("rename it to `{name}`, which other tools look for"));
        }
        for twin in
            listing.entries.iter().filter(|other| other.name != entry.name && other.name.eq_ignore_ascii_case(name))
        {
            let message = format!("this file is not loaded, since `{}` stands beside it", entry.name);
            self.warn(&join(&folder.path, &twin.name), Code::DuplicateId, message, "keep one of them");
        }
        let (real, listing) = match self.open(folder, listing, entry) {
            Some(Target::File { real, listing }) => (real, listing),
            // Reading it says that it is not a file.
            Some(Target::Folder(folder)) => (folder.real.to_path_buf(), None),
            None => return false,
        };
        self.survey.files.push(Found::new(path.into(), real, role, listing));
        true
    }
}

fn unreadable(folder: &Folder, error: &io::Error) -> Diagnostic {
    Place::file(&folder.path).error(Code::Unreadable, format!("this folder cannot be read: {error}"), "")
}

/// `Path::join` with one allocation. A reload does this several times for every file.
fn join(folder: &Path, name: &str) -> PathBuf {
    let mut path = PathBuf::with_capacity(folder.as_os_str().len() + name.len() + 1);
    path.push(folder);
    path.push(name);
    path
}

impl Folder {
    /// A folder in this one that is not a link.
    fn child(&self, name: &str) -> Self {
        Self { path: join(&self.path, name), real: join(&self.real, name).into(), depth: self.depth + 1 }
    }
}
