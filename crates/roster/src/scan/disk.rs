//! Listings of folders, kept between loads so that a reload lists only those that an event touched.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rayon::prelude::*;

/// With fewer folders than this, sharing the work out costs more than it saves.
const PARALLEL_FOLDERS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    File,
    Folder,
    Link,
}

pub(super) struct Entry {
    pub name: Box<str>,
    pub kind: Kind,
}

pub(super) struct FolderEntries {
    /// Differs each time that the folder is listed.
    pub serial: u64,
    /// Sorted by name, without litter.
    pub entries: Box<[Entry]>,
    /// Names that are not Unicode.
    pub garbled: Box<[OsString]>,
}

#[derive(Default)]
pub(crate) struct Disk {
    /// By canonical path, each with the round that last used it. Bytes hash faster than a path's components.
    listings: HashMap<Box<OsStr>, (Arc<FolderEntries>, u64)>,
    round: u64,
}

impl Disk {
    pub(crate) fn start_round(&mut self) {
        self.round += 1;
    }

    /// Drops the folders that this round did not reach.
    pub(crate) fn end_round(&mut self) {
        self.listings.retain(|_, (_, round)| *round == self.round);
    }

    pub(crate) fn forget_all(&mut self) {
        self.listings.clear();
    }

    /// Forgets the folder that holds each path, and all below a path that was a folder.
    pub(crate) fn forget(&mut self, paths: &HashSet<PathBuf>) {
        if paths.iter().any(|path| self.knows(path)) {
            self.listings.retain(|folder, _| !Path::new(folder).ancestors().any(|above| paths.contains(above)));
        }
        paths.iter().filter_map(|path| path.parent()).for_each(|folder| self.forget_one(folder));
    }

    pub(crate) fn forget_one(&mut self, folder: &Path) {
        self.listings.remove(folder.as_os_str());
    }

    pub(crate) fn knows(&self, folder: &Path) -> bool {
        self.listings.contains_key(folder.as_os_str())
    }

    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.listings.keys().map(Path::new)
    }

    pub(super) fn list(&mut self, folder: &Path) -> io::Result<Arc<FolderEntries>> {
        if let Some((listing, round)) = self.listings.get_mut(folder.as_os_str()) {
            *round = self.round;
            return Ok(listing.clone());
        }
        let listing = Arc::new(read(folder, self.round)?);
        self.listings.insert(folder.as_os_str().into(), (listing.clone(), self.round));
        Ok(listing)
    }

    /// Lists in parallel the folders in a folder that has just been listed, for a walk that will enter them all.
    pub(super) fn prefetch(&mut self, folder: &Path, listing: &FolderEntries) {
        if listing.serial != self.round || listing.entries.len() < PARALLEL_FOLDERS {
            return;
        }
        let folders = listing.entries.par_iter().filter(|entry| entry.kind == Kind::Folder);
        let listed: Vec<_> = folders
            .map(|entry| super::join(folder, &entry.name))
            .filter(|folder| !self.knows(folder))
            .filter_map(|folder| Some((Arc::new(read(&folder, self.round).ok()?), folder.into_os_string())))
            .collect();
        // They count as used only once the walk asks for them.
        self.listings.extend(listed.into_iter().map(|(listing, folder)| (folder.into(), (listing, 0))));
    }
}

fn read(folder: &Path, serial: u64) -> io::Result<FolderEntries> {
    let mut entries = Vec::new();
    let mut garbled = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let kind = match entry.file_type()? {
            kind if kind.is_symlink() => Kind::Link,
            kind if kind.is_dir() => Kind::Folder,
            _ => Kind::File,
        };
        match entry.file_name().into_string() {
            Ok(name) if is_litter(&name) || (kind == Kind::File && name.starts_with('.')) => {}
            Ok(name) => entries.push(Entry { name: name.into(), kind }),
            Err(name) => garbled.push(name),
        }
    }
    entries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
    Ok(FolderEntries { serial, entries: entries.into(), garbled: garbled.into() })
}

/// What editors, package managers and this program leave about. It is not even listed.
pub(crate) fn is_litter(name: &str) -> bool {
    const NAMES: [&str; 11] = [
        ".git",
        ".hg",
        ".svn",
        ".jj",
        ".venv",
        ".workforce",
        "node_modules",
        "__pycache__",
        "__MACOSX",
        "Thumbs.db",
        "desktop.ini",
    ];
    const ENDINGS: [&str; 9] = ["~", ".swp", ".swo", ".swx", ".tmp", ".bak", ".orig", "___jb_tmp___", "___jb_old___"];
    NAMES.contains(&name)
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name.starts_with(".#")
        || (name.starts_with('#') && name.ends_with('#'))
}
