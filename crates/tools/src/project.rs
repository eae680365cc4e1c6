//! The project, and the paths in it that the file tools and the sandbox both keep away from.

use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use workforce_roster::Roster;

use crate::HoldsSecret;

/// Paths from the project where editors keep agents and MCP servers.
const EDITOR_PATHS: [&str; 5] =
    [".github/agents", ".github/skills", ".vscode/mcp.json", ".vscode/settings.json", ".cursor/mcp.json"];
/// What SQLite and the store add to the state's name for the files beside it.
const STATE_SUFFIXES: [&str; 5] = ["", "-wal", "-shm", "-journal", "-owners"];

pub(crate) struct Project {
    pub(crate) roster: Arc<Roster>,
    /// Where declarations, the default state and the record of trust are read from. Some may not exist yet.
    pub(crate) own_folders: Vec<PathBuf>,
    /// The state's files, shared instructions, and editors' settings.
    pub(crate) other_settings: Vec<PathBuf>,
    pub(crate) holds_secret: HoldsSecret,
}

impl Project {
    pub(crate) fn new(roster: Arc<Roster>, state: Option<&Path>, holds_secret: HoldsSecret) -> Self {
        let mut own_folders = roster.declaration_paths.clone();
        own_folders.push(roster.project.join(".workforce"));
        own_folders.extend(workforce_roster::user_folder());
        if real_or_same(&roster.root) == roster.project {
            own_folders.extend(["org", "teams"].map(|part| roster.project.join(part)));
        }
        let mut other_settings = Vec::from(EDITOR_PATHS.map(|path| roster.project.join(path)));
        other_settings.extend(roster.config.import_instructions.iter().map(|file| roster.project.join(file)));
        other_settings.extend(roster.config.openapi.values().map(|api| roster.project.join(&api.spec)));
        if let Some(state) = state.map(real_or_same) {
            let beside = |suffix: &str| PathBuf::from([state.as_os_str(), suffix.as_ref()].join(OsStr::new("")));
            other_settings.extend(STATE_SUFFIXES.map(beside));
        }
        Self { roster, own_folders, other_settings, holds_secret }
    }

    /// The canonical folder of the project.
    pub(crate) fn folder(&self) -> &Path {
        &self.roster.project
    }

    /// `path` as the settings or a model write it: from the project, from `/`, or from `~`.
    pub(crate) fn expand(&self, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), dirs::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.folder().join(path),
        }
    }
}

/// `path` with its links resolved as far as it exists.
pub(crate) fn real(path: &Path) -> io::Result<PathBuf> {
    let is_dead_end = |error: &io::Error| {
        matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::PermissionDenied)
    };
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Err(error), _) if is_dead_end(&error) && path.is_symlink() => {
            Err(io::Error::other("it is a link to something that does not exist"))
        }
        (Err(error), Some((parent, name))) if is_dead_end(&error) => Ok(real(parent)?.join(name)),
        (resolved, _) => resolved,
    }
}

/// `path` made absolute, with its links resolved if they can be.
pub(crate) fn real_or_same(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    real(&path).unwrap_or(path)
}

/// `path` with each `..` taken out, and no link followed.
pub(crate) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

/// Whether the way to `path` has a link that stands in `writable` and leads out of it. A command could have made that
/// link, so the settings that name `path` do not vouch for where it leads.
pub(crate) fn leaves_by_link(path: &Path, writable: &Path) -> bool {
    let stands_inside = |step: &Path| step.parent().is_some_and(|parent| real_or_same(parent).starts_with(writable));
    path.ancestors().any(|step| step.is_symlink() && stands_inside(step) && !real_or_same(step).starts_with(writable))
}
