//! Which processes are alive. Each holds a lock on a file of its own, which the system frees the moment that it dies.

use std::fs::{
    File, TryLockError, {self},
};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;

use crate::held::Held;

/// The owner of a run that a cluster drives.
pub(super) const CLUSTER: &str = "cluster";
/// A younger file may belong to a process that is about to lock it.
const SETTLED: Duration = Duration::from_secs(60);

pub(super) struct Owners {
    folder: PathBuf,
    pub(super) me: String,
    pub(super) held: Held,
    lock: Mutex<Option<File>>,
}

impl Owners {
    pub(super) fn beside(state: &Path) -> Self {
        let mut folder = state.as_os_str().to_owned();
        folder.push("-owners");
        let me = uuid::Uuid::new_v4().simple().to_string();
        Self { folder: folder.into(), me, held: Held::default(), lock: Mutex::new(None) }
    }

    /// Shows that this process is alive, before its name is stored.
    pub(super) fn announce(&self) -> io::Result<()> {
        let mut lock = self.lock.lock();
        if lock.is_none() {
            fs::create_dir_all(&self.folder)?;
            self.sweep();
            let file = File::create(self.folder.join(&self.me))?;
            file.lock()?;
            *lock = Some(file);
        }
        Ok(())
    }

    /// Whether `owner` still drives `top_run`.
    pub(super) fn drives(&self, owner: Option<&str>, top_run: &str) -> bool {
        match owner {
            None => false,
            Some(CLUSTER) => true,
            Some(owner) if owner == self.me => self.held.contains(top_run),
            Some(owner) => is_locked(&self.folder.join(owner)),
        }
    }

    /// Removes the files of processes that were killed.
    fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > SETTLED) && !is_locked(&entry.path()) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    pub(super) fn withdraw(&self) {
        if self.lock.lock().take().is_some() {
            let _ = fs::remove_file(self.folder.join(&self.me));
        }
    }
}

impl Drop for Owners {
    fn drop(&mut self) {
        self.withdraw();
    }
}

/// In doubt, a file counts as locked: a run that waits is better than one that is driven twice.
fn is_locked(path: &Path) -> bool {
    match File::open(path) {
        Ok(file) => matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock | TryLockError::Error(_))),
        Err(error) => error.kind() != io::ErrorKind::NotFound,
    }
}
