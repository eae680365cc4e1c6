//! The sandbox's file system, and the arguments that make bubblewrap build it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use crate::project::without_dots;

/// What stands at a path.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Mount {
    /// The machine's own, to read.
    Read,
    /// The machine's own, to read and write.
    Write,
    /// An empty folder that cannot be written, or a file that cannot be opened.
    Hidden,
    /// An empty folder that lasts for one command.
    Temporary,
    /// Another path of the machine, to read.
    ReadFrom(PathBuf),
    /// Another path of the machine, to read and write.
    WriteFrom(PathBuf),
    Link(PathBuf),
    Processes,
    Devices,
}

/// Mounts by path, which has no link in it. The nearest mount above a path decides what can be done with it.
#[derive(Default)]
pub(super) struct Mounts(BTreeMap<PathBuf, Mount>);

impl Mounts {
    pub(super) fn set(&mut self, path: impl Into<PathBuf>, mount: Mount) {
        self.0.insert(path.into(), mount);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Path, &Mount)> {
        self.0.iter().map(|(path, mount)| (path.as_path(), mount))
    }

    fn nearest(&self, path: &Path) -> Option<(&PathBuf, &Mount)> {
        path.ancestors().find_map(|above| self.0.get_key_value(above))
    }

    pub(super) fn is_visible(&self, path: &Path) -> bool {
        matches!(self.nearest(path), Some((_, Mount::Read | Mount::Write)))
    }

    pub(super) fn is_writable(&self, path: &Path) -> bool {
        matches!(self.nearest(path), Some((_, Mount::Write)))
    }

    /// Makes `path` readable under its real name and under this one, and gives the real one, if it exists.
    pub(super) fn show(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        if !self.is_visible(&real) {
            self.set(&real, Mount::Read);
        }
        self.alias(path, &real);
        Some(real)
    }

    /// Makes `path` lead to `real`, as it does on the machine.
    pub(super) fn alias(&mut self, path: &Path, real: &Path) {
        let path = without_dots(path);
        let is_free = matches!(self.nearest(&path), None | Some((_, Mount::Temporary | Mount::WriteFrom(_))));
        let holds_mounts = self.0.range(path.clone()..).next().is_some_and(|(next, _)| next.starts_with(&path));
        if path != real && is_free && !holds_mounts {
            self.set(path, Mount::Link(real.to_owned()));
        }
    }

    pub(super) fn hide(&mut self, path: &Path) {
        if self.is_visible(path) && path.exists() {
            self.set(path, Mount::Hidden);
        }
    }

    pub(super) fn forbid_writing(&mut self, path: &Path) {
        if self.is_writable(path) && path.exists() {
            self.set(path, Mount::Read);
        }
    }

    /// For each writable mount, the folders between it and the mounts inside it.
    fn folders_to_pin(&self) -> BTreeMap<&Path, BTreeSet<&Path>> {
        let mut pins: BTreeMap<&Path, BTreeSet<&Path>> = BTreeMap::new();
        for parent in self.0.keys().filter_map(|path| path.parent()) {
            if let Some((writable, Mount::Write)) = self.nearest(parent) {
                let between = parent.ancestors().take_while(|folder| folder != writable);
                pins.entry(writable).or_default().extend(between);
            }
        }
        pins
    }

    pub(super) fn arguments(&self) -> Vec<OsString> {
        let mut arguments = Vec::new();
        let mut add = |option: &str, paths: &[&Path]| {
            arguments.push(OsString::from(option));
            arguments.extend(paths.iter().map(|path| OsStr::new(path).to_owned()));
        };
        let pins = self.folders_to_pin();
        let mut sealed = vec![Path::new("/")];
        for (path, mount) in self.iter() {
            match mount {
                Mount::Read => add("--ro-bind", &[path, path]),
                Mount::Write => {
                    // Renaming a folder would carry the mounts in it away from the paths that they protect. A mount
                    // point cannot be renamed, even when a later mount covers it, so each such folder is made one.
                    if let Some(folders) = pins.get(path).filter(|folders| !folders.is_empty()) {
                        add("--bind", &[path, path]);
                        folders.iter().rev().for_each(|folder| add("--tmpfs", &[folder]));
                    }
                    add("--bind", &[path, path]);
                }
                Mount::Hidden if path.is_dir() => {
                    add("--tmpfs", &[path]);
                    sealed.push(path);
                }
                // Bubblewrap allows no devices on this mount, so opening it is refused.
                Mount::Hidden => add("--ro-bind", &[Path::new("/dev/null"), path]),
                Mount::Temporary => add("--tmpfs", &[path]),
                Mount::ReadFrom(source) => add("--ro-bind", &[source, path]),
                Mount::WriteFrom(source) => add("--bind", &[source, path]),
                Mount::Link(target) => add("--symlink", &[target, path]),
                Mount::Processes => add("--proc", &[path]),
                Mount::Devices => add("--dev", &[path]),
            }
        }
        // These stay writable until now, so that the mount points inside them can be made.
        sealed.into_iter().for_each(|path| add("--remount-ro", &[path]));
        arguments
    }
}

/// Adds `path` to an error.
pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
