//! What a tool says of a call before it runs, and the versions of files that keep a write from losing a change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use crate::Step;

/// Whether a call waits for a person, by its tool's own word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wait {
    /// Only if an `approve` names the tool.
    #[default]
    IfNamed,
    /// It has effects, so it waits unless `unattended` names the tool.
    UnlessUnattended,
    /// Whatever the settings say.
    Always,
}

/// A tool's view of a call that has not run yet.
#[derive(Clone, Debug, Default)]
pub struct Review {
    /// Whether it waits for a person.
    pub wait: Wait,
    /// What that person should know.
    pub warning: Option<String>,
    /// The present versions of the files that it would change, by path.
    pub file_versions: BTreeMap<String, String>,
}

/// The versions of files that a call goes by, by path.
#[derive(Clone, Debug, Default)]
pub struct FileVersions {
    /// As the run last read or wrote them.
    pub last_seen: BTreeMap<String, String>,
    /// As they were when the call was put to a person, or as calls that waited with it have left them.
    pub when_held: BTreeMap<String, String>,
    recorded: Arc<Mutex<BTreeMap<String, String>>>,
}

impl FileVersions {
    /// Those of the call with the number `call`, after the `steps` of its run. `path_of` reads a stored path.
    pub fn of_call(steps: &[Step], call: u32, path_of: impl Fn(&str) -> String) -> Self {
        let read = |stored: &BTreeMap<String, String>| -> Vec<_> {
            stored.iter().map(|(path, version)| (path_of(path), version.clone())).collect()
        };
        let mut files = Self::default();
        let mut held_writes = BTreeSet::new();
        for step in steps {
            match step {
                Step::Held(note) if note.call == call => {
                    files.when_held = read(&note.file_versions).into_iter().collect()
                }
                Step::Held(note) if !note.file_versions.is_empty() => drop(held_writes.insert(note.call)),
                Step::Returned { call: other, file_versions, .. } => {
                    for (path, version) in read(file_versions) {
                        // Such a write was made only if nobody else had changed the file.
                        if let Some(expected) = files.when_held.get_mut(&path).filter(|_| held_writes.contains(other)) {
                            expected.clone_from(&version);
                        }
                        files.last_seen.insert(path, version);
                    }
                }
                _ => {}
            }
        }
        files
    }

    /// Notes that the call has read or written this version of a file.
    pub fn record(&self, path: &str, version: &str) {
        self.recorded.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned(), version.to_owned());
    }

    /// What the call has noted.
    pub fn recorded(&self) -> BTreeMap<String, String> {
        self.recorded.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
