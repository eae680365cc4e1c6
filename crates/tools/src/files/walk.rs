//! The files under a folder, in order of name, less those that git ignores.
//!
//! The `ignore` crate's own walker reads a `.gitignore` of any size, so this walks and the crate only matches.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use workforce_roster::limits::MAX_FILE_BYTES;

use super::access::Access;

/// The files that say what to pass over in their folder. A later one wins.
const RULE_FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];

/// The rules of one folder, and of those above it.
struct Rules {
    own: Gitignore,
    above: Option<Arc<Rules>>,
}

impl Rules {
    fn of(folder: &Path, above: Option<Arc<Self>>) -> Result<Arc<Self>, String> {
        let mut builder = GitignoreBuilder::new(folder);
        for name in RULE_FILES {
            let path = folder.join(name);
            match path.metadata().ok().filter(fs::Metadata::is_file) {
                Some(file) if file.len() > MAX_FILE_BYTES as u64 => {
                    return Err(format!("a {name} is over the limit of 1 MiB"));
                }
                // As in git, a line that is no pattern is passed over.
                Some(_) => drop(builder.add(path)),
                None => {}
            }
        }
        Ok(Arc::new(Self { own: builder.build().unwrap_or_else(|_| Gitignore::empty()), above }))
    }

    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let nearest_first = std::iter::successors(Some(self), |rules| rules.above.as_deref());
        let mut verdicts = nearest_first.map(|rules| rules.own.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

/// Follows no link. A folder further down whose rules cannot be read is left out.
pub(super) struct Walk {
    access: Access,
    /// What is yet to be visited, the next last. A folder has the rules above it.
    pending: Vec<(PathBuf, Option<Arc<Rules>>)>,
    pub(super) passed_over: PassedOver,
}

/// How many files and folders a walk has left out so far, by cause.
#[derive(Default)]
pub(super) struct PassedOver {
    pub(super) protected: usize,
    pub(super) ignored: usize,
    /// Links, special files, and folders that cannot be read.
    pub(super) other: usize,
}

impl Walk {
    pub(super) fn new(start: PathBuf, access: Access) -> Result<Self, String> {
        if !start.is_dir() {
            return Ok(Self { access, pending: vec![(start, None)], passed_over: PassedOver::default() });
        }
        let mut folders: Vec<&Path> = start.ancestors().collect();
        folders.reverse();
        let mut rules = None;
        for folder in folders {
            rules = Some(Rules::of(folder, rules)?);
        }
        let mut walk = Self { access, pending: Vec::new(), passed_over: PassedOver::default() };
        if let Some(rules) = rules {
            walk.enter(&start, &rules);
        }
        Ok(walk)
    }

    fn enter(&mut self, folder: &Path, rules: &Arc<Rules>) {
        let listing = folder.read_dir();
        self.passed_over.other += usize::from(listing.is_err());
        let mut entries: Vec<_> = listing.into_iter().flatten().flatten().collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.file_name()));
        for entry in entries {
            let path = entry.path();
            let Ok(kind) = entry.file_type() else { continue };
            if !self.access.may_read(&path) {
                self.passed_over.protected += 1;
            } else if rules.ignores(&path, kind.is_dir()) {
                self.passed_over.ignored += 1;
            } else if kind.is_file() || kind.is_dir() {
                self.pending.push((path, kind.is_dir().then(|| rules.clone())));
            } else {
                self.passed_over.other += 1;
            }
        }
    }
}

impl Iterator for Walk {
    type Item = PathBuf;

    fn next(&mut self) -> Option<PathBuf> {
        loop {
            let (path, above) = self.pending.pop()?;
            if above.is_none() {
                return Some(path);
            }
            match Rules::of(&path, above) {
                Ok(rules) => self.enter(&path, &rules),
                Err(_) => self.passed_over.other += 1,
            }
        }
    }
}
