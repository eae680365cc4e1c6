//! Where the file tools may go: inside the project, and away from whatever configures or records the workforce.

use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use workforce_roster::Roster;

/// Names that are off limits in any folder, in any case. Most are where editors keep agents, hooks and MCP servers.
const PROTECTED_NAMES: [&str; 14] = [
    ".git",
    ".workforce",
    "workforce.toml",
    ".claude",
    ".claude.json",
    ".agents",
    ".cursor",
    ".ares",
    ".mcp.json",
    "mcp.json",
    "mcp-config.json",
    "mcp_config.json",
    "claude_desktop_config.json",
    ".envrc",
];
/// Paths from the project that are off limits, as is whatever they link to.
const PROTECTED_PATHS: [&str; 5] =
    [".github/agents", ".github/skills", ".vscode/mcp.json", ".vscode/settings.json", ".cursor/mcp.json"];
/// What SQLite and the store add to the state's name for the files beside it.
const STATE_SUFFIXES: [&str; 5] = ["", "-wal", "-shm", "-journal", "-owners"];

pub(super) struct Project {
    folder: PathBuf,
    protected: Vec<PathBuf>,
}

/// The project at one moment, with its links resolved.
#[derive(Clone)]
pub(super) struct Opened {
    /// Every read and write goes through this, so a link that changes after a check still cannot lead outside.
    pub(super) dir: std::sync::Arc<Dir>,
    pub(super) folder: PathBuf,
    protected: Vec<PathBuf>,
    /// An import takes in the whole project, so any Markdown file in it is a declaration.
    protects_markdown: bool,
}

fn is_protected_name(name: &OsStr) -> bool {
    // Windows passes over dots and spaces at the end of a name.
    let name = name.to_string_lossy().trim_end_matches(['.', ' ']).to_lowercase();
    PROTECTED_NAMES.contains(&name.as_str()) || name.starts_with(".env.") || name.ends_with(".env")
}

fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

/// `path` with its links resolved as far as it exists.
fn real(path: &Path) -> io::Result<PathBuf> {
    let is_dead_end = |fault: &io::Error| {
        matches!(fault.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::PermissionDenied)
    };
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Err(fault), _) if is_dead_end(&fault) && path.is_symlink() => {
            Err(io::Error::other("it is a link to something that does not exist"))
        }
        (Err(fault), Some((parent, name))) if is_dead_end(&fault) => Ok(real(parent)?.join(name)),
        (resolved, _) => resolved,
    }
}

impl Project {
    pub(super) fn new(roster: &Roster, state: Option<&Path>) -> Self {
        let mut protected = roster.declaration_paths.clone();
        protected.extend(PROTECTED_PATHS.map(|path| roster.project.join(path)));
        protected.extend(workforce_roster::user_folder());
        if let Some(state) = state.and_then(|state| std::path::absolute(state).ok()) {
            let state = real(&state).unwrap_or(state);
            protected
                .extend(STATE_SUFFIXES.map(|suffix| [state.as_os_str(), suffix.as_ref()].join(OsStr::new("")).into()));
        }
        Self { folder: roster.project.clone(), protected }
    }

    pub(super) fn open(&self) -> Result<Opened, String> {
        let unreadable = |fault: io::Error| format!("the project folder cannot be opened: {fault}");
        let folder = self.folder.canonicalize().map_err(unreadable)?;
        let dir = Dir::open_ambient_dir(&folder, cap_std::ambient_authority()).map_err(unreadable)?;
        let named =
            folder.read_dir().map_err(unreadable)?.flatten().filter(|entry| is_protected_name(&entry.file_name()));
        let paths = self.protected.iter().cloned().chain(named.map(|entry| entry.path()));
        let mut protected: Vec<PathBuf> = paths.map(|path| folded(&real(&path).unwrap_or(path))).collect();
        let before = protected.len();
        protected.retain(|path| !folded(&folder).starts_with(path));
        Ok(Opened { dir: dir.into(), protects_markdown: protected.len() < before, folder, protected })
    }
}

impl Opened {
    /// Whether `path`, which is from the project and has no link in it, is off limits.
    pub(super) fn protects(&self, path: &Path) -> bool {
        let whole = folded(&self.folder.join(path));
        path.iter().any(is_protected_name)
            || self.protected.iter().any(|protected| whole.starts_with(protected))
            || (self.protects_markdown && whole.extension() == Some("md".as_ref()))
    }

    /// The path from the project that `given` really names, if the tools may go there.
    pub(super) fn resolve(&self, given: &str) -> Result<PathBuf, String> {
        let outside = || format!("{given} is outside the project");
        let protected = || format!("{given} is protected: it holds declarations, configuration, secrets or state");
        let joined = self.folder.join(given);
        let spelt = joined.strip_prefix(&self.folder).unwrap_or(&joined);
        // The answer must not tell what exists outside, so every fault on such a path reads the same.
        let leaves = spelt.is_absolute() || spelt.components().any(|part| part == Component::ParentDir);
        let resolved = real(&joined).map_err(|fault| if leaves { outside() } else { format!("{given}: {fault}") })?;
        let path = resolved.strip_prefix(&self.folder).map_err(|_| outside())?;
        if self.protects(path) || (!spelt.is_absolute() && spelt.iter().any(is_protected_name)) {
            return Err(protected());
        }
        Ok(if path.as_os_str().is_empty() { ".".into() } else { path.to_owned() })
    }
}
