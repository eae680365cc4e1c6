//! A project in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use workforce::{Builder, Workforce};

/// A folder with a tree in `workforce/`. It is removed when this is dropped.
pub struct Project(TempDir);

impl Project {
    /// A project with these files, by their paths from the tree's root.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.root()).unwrap();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// The folder that holds the root.
    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// The tree's root.
    pub fn root(&self) -> PathBuf {
        self.folder().join("workforce")
    }

    /// The default state file.
    pub fn state(&self) -> PathBuf {
        self.folder().join(".workforce/state.db")
    }

    /// Writes a file, by its path from the root.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Writes the worker `id`, with these lines of front matter after its description.
    pub fn worker(self, id: &str, description: &str, keys: &str) -> Self {
        let folder = id
            .split_once('.')
            .map_or(format!("org/workers/{id}"), |(team, name)| format!("teams/{team}/workers/{name}"));
        self.write(
            &format!("{folder}/WORKER.md"),
            &format!("---\ndescription: {description}\n{keys}\n---\nYou are {id}.\n"),
        );
        self
    }

    /// Writes an org-level skill, whose body is `Body of <name>.`
    pub fn skill(self, name: &str, description: &str, keys: &str) -> Self {
        self.write(
            &format!("org/skills/{name}/SKILL.md"),
            &format!("---\ndescription: {description}\n{keys}\n---\nBody of {name}.\n"),
        );
        self
    }

    /// A builder on this tree and its default state.
    pub fn builder(&self) -> Builder {
        Workforce::builder(self.root())
    }
}

/// Waits until `look` gives something. The deadline is only there to end a test that has failed.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(120), "it never came about that {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// The folder in which `.ci/install-peers` put other people's clients and servers.
pub fn peers() -> PathBuf {
    std::env::var_os("WORKFORCE_PEERS").expect("set WORKFORCE_PEERS to what .ci/install-peers prints").into()
}
