//! What the targets share.
//!
//! A parser that is private to a crate with a network stack is compiled into its target with `#[path]`. That keeps it
//! private and the build small, at the price of a few stand-ins for its neighbours.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use workforce_roster::{LoadOptions, Loader};

/// A temporary project, which one process uses for all its inputs.
pub struct Project(TempDir);

impl Default for Project {
    fn default() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for folder in ["workforce", "agents", "plugins"] {
            fs::create_dir(project.path(folder)).unwrap();
        }
        project
    }
}

impl Project {
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Reads the tree in `workforce`, and imports `agents` and `plugins`.
    pub fn loader(&self) -> Loader {
        let root = self.path("workforce");
        let agents = vec![self.path("agents")];
        let plugins = vec![self.path("plugins")];
        Loader::new(LoadOptions { root, agents, plugins, ..LoadOptions::default() }).with_user_folder(self.path("user"))
    }
}

/// Stands in for the helper of this name in `workforce_connect::ard`.
pub fn quote(words: &str) -> String {
    format!("`{words}`")
}

/// Likewise.
pub fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
