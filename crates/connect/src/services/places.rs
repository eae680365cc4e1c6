//! Where providers look.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use workforce_roster::Plugin;

use crate::mcp::{Variables, own_variables};

/// A project's folder and an environment, from which the home folder, the settings folder and `PATH` follow.
#[derive(Clone)]
pub struct Places {
    pub(crate) project: PathBuf,
    pub(crate) variables: Variables,
    pub(super) plugins: Vec<Arc<Plugin>>,
}

impl Places {
    /// `project`, with this process's environment.
    pub fn new(project: impl Into<PathBuf>) -> Self {
        Self::with_variables(project, own_variables())
    }

    /// `project`, with `variables` as the whole environment. With no `HOME` among them, no user's file is read.
    pub fn with_variables(project: impl Into<PathBuf>, variables: BTreeMap<String, String>) -> Self {
        let project = project.into();
        // Digests hold this path, so it must be spelled one way.
        let real = project.canonicalize().ok().filter(|_| cfg!(unix));
        Self {
            project: real.or_else(|| std::path::absolute(&project).ok()).unwrap_or(project),
            variables,
            plugins: Vec::new(),
        }
    }

    /// The same, with the servers of these plugins.
    #[doc(hidden)]
    #[must_use]
    pub fn with_plugins(self, plugins: &[Arc<Plugin>]) -> Self {
        Self { plugins: plugins.to_vec(), ..self }
    }

    fn folder(&self, variable: &str) -> Option<PathBuf> {
        self.variables.get(variable).map(PathBuf::from).filter(|folder| folder.is_absolute())
    }

    pub(super) fn home(&self) -> Option<PathBuf> {
        self.folder("USERPROFILE").filter(|_| cfg!(windows)).or_else(|| self.folder("HOME"))
    }

    /// Where desktop programs keep their settings.
    pub(super) fn settings(&self) -> Option<PathBuf> {
        if cfg!(windows) {
            self.folder("APPDATA")
        } else if cfg!(target_os = "macos") {
            Some(self.home()?.join("Library/Application Support"))
        } else {
            self.folder("XDG_CONFIG_HOME").or_else(|| Some(self.home()?.join(".config")))
        }
    }

    pub(super) fn path(&self) -> Vec<PathBuf> {
        let folders = self.variables.get("PATH").into_iter().flat_map(std::env::split_paths);
        folders.filter(|folder| folder.is_absolute()).collect()
    }
}

impl fmt::Debug for Places {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Places").field("project", &self.project).finish_non_exhaustive()
    }
}
