//! The state that a tree has when none is named: a file in `.workforce/` beside its root.
//!
//! Two trees never share one. One that Workforce did not make here is a stranger's, since its hires and waiting runs
//! would run on the user's keys.

use std::path::{Path, PathBuf};
use std::{fs, io};

use workforce_roster::{Trust, is_tree};

use crate::{Error, Result, git};

const FOLDER: &str = ".workforce";
/// Holds the name of the root that `state.db` belongs to.
const OWNER_FILE: &str = "tree";
const USUAL_ROOT: &str = "workforce";

pub(crate) struct DefaultState {
    folder: PathBuf,
    /// The name of the root's folder.
    tree: String,
    profile: Option<String>,
}

impl DefaultState {
    pub(crate) fn of(root: &Path, profile: Option<&str>) -> Self {
        let real = root.canonicalize().unwrap_or_default();
        let tree = root.file_name().or(real.file_name()).unwrap_or_default().to_string_lossy().into_owned();
        Self { folder: beside(root).join(FOLDER), tree, profile: profile.map(str::to_owned) }
    }

    /// `state.db` for the tree that it belongs to, and `state-<root>.db` for any other. A profile adds `@<profile>`.
    pub(crate) fn file(&self) -> PathBuf {
        let profile = self.profile.as_ref().map(|name| format!("@{name}")).unwrap_or_default();
        let own_file = self.folder.join(format!("state-{}{profile}.db", self.tree));
        if own_file.exists() || !self.owns_main_file() {
            own_file
        } else {
            self.folder.join(format!("state{profile}.db"))
        }
    }

    fn owns_main_file(&self) -> bool {
        let owner_file = self.folder.join(OWNER_FILE);
        if let Some(owner) = Some(owner_file).filter(|file| file.is_file()).and_then(|it| fs::read_to_string(it).ok()) {
            return owner.trim() == self.tree.trim();
        }
        // Nobody has claimed it yet, as with a state of release 0.1. The usual root comes first.
        self.tree == USUAL_ROOT || !is_tree(&self.folder.with_file_name(USUAL_ROOT))
    }

    /// Makes the folder, and records whose `state.db` is.
    pub(crate) fn claim(&self) -> io::Result<()> {
        if !self.folder.exists() {
            fs::create_dir_all(&self.folder)?;
            // The state holds conversations, which `git add` must not pick up.
            fs::write(self.folder.join(".gitignore"), "*\n")?;
        }
        let owner_file = self.folder.join(OWNER_FILE);
        let has_own_file = self.file().file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"state-"));
        if !has_own_file && owner_file.symlink_metadata().is_err() {
            workforce_roster::write_atomically(&owner_file, format!("{}\n", self.tree).as_bytes())?;
        }
        Ok(())
    }

    /// Whether the state needs the user's trust, and has it.
    pub(crate) async fn trust(&self) -> Trust {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut reasons = Vec::new();
        for path in entries.chain([self.folder.clone()]) {
            if let Ok(target) = path.read_link() {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                reasons.push((
                    format!("{name} -> {}", target.display()),
                    format!("`{name}` links to {}", target.display()),
                ));
            }
        }
        if self.folder.exists() && self.came_with_clone().await {
            reasons.push(("tracked".to_owned(), "it came with the git repository".to_owned()));
        }
        Trust::of_state(&self.folder, reasons)
    }

    /// Refuses a stranger's state.
    pub(crate) async fn check(&self) -> Result<()> {
        let trust = self.trust().await;
        if trust.trusted {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "the project is not trusted to {}; if you trust it, run `workforce trust`, or else name another state with \
             `--state`, or delete {}",
            trust.settings.join(", or to "),
            self.folder.display()
        )))
    }

    async fn came_with_clone(&self) -> bool {
        let Ok(above) = self.folder.with_file_name(".").canonicalize() else { return false };
        if !git::is_in_repository(&above) {
            return false;
        }
        match git::tracked_files(&above, &format!(":(icase){FOLDER}")).await {
            Ok(files) => files.iter().any(|file| !file.ends_with("/.gitignore")),
            // Workforce makes a state for its owner alone, which a checkout does not.
            Err(_) => is_open_to_others(&self.file()),
        }
    }
}

#[cfg(unix)]
fn is_open_to_others(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o077 != 0)
}

#[cfg(not(unix))]
fn is_open_to_others(file: &Path) -> bool {
    file.exists()
}

/// The folder that holds `root`.
pub(super) fn beside(root: &Path) -> PathBuf {
    match root.parent().filter(|_| root.file_name().is_some()) {
        Some(parent) => parent.to_owned(),
        None => root.join(".."),
    }
}
