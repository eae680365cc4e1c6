//! The system's watches, and what their events say about the loader's listings.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use notify::{Config, ErrorKind, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::Message;
use crate::Loader;
use crate::scan::is_litter;

/// inotify needs a watch for each folder, so it gets just those that the scanner listed, and with them its bounds.
/// The other systems watch a whole tree at the cost of one folder.
const WATCHES_EACH_FOLDER: bool = cfg!(any(target_os = "linux", target_os = "android"));

/// How many folders above the root, an import or a link's target are watched. A watched folder reports its own move.
const FOLDERS_ABOVE: usize = 2;
/// The files that programs often save by removing the old one first.
const READ_EXTENSIONS: [&str; 5] = ["md", "toml", "csv", "tsv", "pdf"];

/// The paths that a burst of events named.
#[derive(Default)]
pub(super) struct Hints {
    paths: HashSet<PathBuf>,
    /// Events were lost, or a folder above ours moved.
    everything: bool,
}

impl Hints {
    pub(super) fn is_empty(&self) -> bool {
        self.paths.is_empty() && !self.everything
    }

    /// Returns whether the event is about anything that the loader reads.
    pub(super) fn add(&mut self, event: notify::Result<Event>, loader: &Loader) -> bool {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            self.everything = true;
            return true;
        };
        let mut matters = false;
        for path in event.paths.into_iter().filter(|_| !event.kind.is_access()) {
            let mut from_here = loader.landmarks.range::<Path, _>((Bound::Included(path.as_path()), Bound::Unbounded));
            let holds_landmark = from_here.next().is_some_and(|landmark| landmark.starts_with(&path));
            let is_clean = |above: &&Path| !above.file_name().and_then(OsStr::to_str).is_some_and(is_litter);
            let is_inside = path
                .ancestors()
                .take_while(is_clean)
                .filter_map(Path::parent)
                .any(|above| loader.landmarks.contains(above));
            self.everything |= holds_landmark && !loader.disk.knows(&path) && !path.is_file();
            if holds_landmark || is_inside {
                self.paths.insert(path);
                matters = true;
            }
        }
        matters
    }

    pub(super) fn show_a_removal(&self, loader: &Loader) -> bool {
        let is_ours = |ending: &OsStr| READ_EXTENSIONS.iter().any(|ours| ending.eq_ignore_ascii_case(ours));
        let is_read = |path: &Path| loader.disk.knows(path) || path.extension().is_some_and(is_ours);
        self.everything || self.paths.iter().any(|path| is_read(path) && !path.exists())
    }
}

pub(super) struct Events {
    watcher: RecommendedWatcher,
    watched: HashSet<OsString>,
}

impl Events {
    pub(super) fn new(messages: Sender<Message>) -> notify::Result<Self> {
        // Without access events, the loader's own reads cannot wake it.
        let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        let watcher = RecommendedWatcher::new(move |event| drop(messages.send(Message::Event(event))), config)?;
        Ok(Self { watcher, watched: HashSet::new() })
    }

    /// Drops the listings that the hints put in doubt, and the watches: a folder with an old name may be a new one.
    pub(super) fn invalidate(&mut self, hints: &Hints, loader: &mut Loader) {
        if hints.everything {
            loader.disk.forget_all();
            self.unwatch(|_| true);
            return;
        }
        loader.disk.forget(&hints.paths);
        if hints.paths.iter().any(|path| self.watched.contains(path.as_os_str())) {
            self.unwatch(|folder| folder.ancestors().any(|above| hints.paths.contains(above)));
        }
    }

    /// Watches what the last load depended on. It returns whether anything is new, and so must be looked at again.
    pub(super) fn cover(&mut self, loader: &mut Loader) -> notify::Result<bool> {
        let mut wanted: HashSet<&OsStr> = HashSet::with_capacity(self.watched.len());
        if WATCHES_EACH_FOLDER {
            wanted.extend(loader.disk.folders().map(Path::as_os_str));
        }
        for landmark in &loader.landmarks {
            // The folders above it show when it, or one of them, comes or goes.
            let from = usize::from(WATCHES_EACH_FOLDER);
            let existing = landmark.ancestors().skip(from).filter(|above| loader.disk.knows(above) || above.is_dir());
            wanted.extend(existing.take(FOLDERS_ABOVE + 1 - from).map(Path::as_os_str));
        }
        // After a failed load, the mend may be in any folder that was watched.
        if loader.last.as_ref().is_some_and(Result::is_ok) {
            self.unwatch(|folder| !wanted.contains(folder.as_os_str()));
        }
        let new: Vec<PathBuf> =
            wanted.into_iter().filter(|folder| !self.watched.contains(*folder)).map(Into::into).collect();
        for folder in &new {
            let whole_tree = !WATCHES_EACH_FOLDER && loader.landmarks.contains(folder);
            let mode = if whole_tree { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
            // The folder above tells when one that is gone or closed to us changes.
            self.watcher.watch(folder, mode).or_else(|error| match &error.kind {
                ErrorKind::PathNotFound => Ok(()),
                ErrorKind::Io(cause) if matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied) => Ok(()),
                _ => Err(error),
            })?;
            self.watched.insert(folder.into());
            if whole_tree { loader.disk.forget_all() } else { loader.disk.forget_one(folder) }
        }
        Ok(!new.is_empty())
    }

    fn unwatch(&mut self, is_stale: impl Fn(&Path) -> bool) {
        for folder in self.watched.extract_if(|folder| is_stale(Path::new(folder))) {
            // The system has already dropped the watch of a folder that is gone.
            self.watcher.unwatch(Path::new(&folder)).ok();
        }
    }
}
