//! A project in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use workforce::{Builder, Workforce};

use crate::{Servers, unique_name};

/// A folder with a tree in `workforce/`. It is removed when this is dropped.
pub struct Project(TempDir, String);

impl Project {
    /// A project with these files, by their paths from the tree's root.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap(), unique_name());
        fs::create_dir(project.root()).unwrap();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// A copy of the project `examples/<name>`.
    pub fn example(name: &str) -> Self {
        let project = Self::new(&[]);
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples").join(name).join(".");
        let copied = std::process::Command::new("cp").arg("-R").arg(example).arg(project.folder()).status();
        assert!(copied.unwrap().success());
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
        self.write(&file_of(id), &format!("---\ndescription: {description}\n{keys}\n---\nYou are {id}.\n"));
        self
    }

    /// Removes the folder of the worker `id`.
    pub fn without(self, id: &str) -> Self {
        fs::remove_dir_all(self.root().join(file_of(id)).parent().unwrap()).unwrap();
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

    /// A builder on this tree and its lasting state.
    pub fn builder(&self) -> Builder {
        deployed(Workforce::builder(self.root()), &self.1)
    }

    /// A builder on this tree and an empty state of its own.
    pub fn fresh_builder(&self) -> Builder {
        deployed(Workforce::builder(self.root()).state("memory"), &unique_name())
    }
}

fn file_of(worker: &str) -> String {
    match worker.split_once('.') {
        Some((team, name)) => format!("teams/{team}/workers/{name}/WORKER.md"),
        None => format!("org/workers/{worker}/WORKER.md"),
    }
}

/// `WORKFORCE_TEST_ON` moves the same tests to `postgres`, or to that and `temporal`.
fn deployed(builder: Builder, name: &str) -> Builder {
    let Ok(setup) = std::env::var("WORKFORCE_TEST_ON") else { return builder };
    let servers = Servers::shared();
    let builder = builder.state(servers.state(name));
    match setup.as_str() {
        "postgres" => builder,
        #[cfg(feature = "temporal")]
        "temporal" => builder.cluster(workforce::Temporal::new(servers.temporal()).task_queue(name)),
        _ => panic!("this build cannot test on {setup}"),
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

/// The start of a PNG of this size, filled up to `bytes`. Nothing here decodes an image.
pub fn png(width: u32, height: u32, bytes: usize) -> Vec<u8> {
    let mut png = [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &width.to_be_bytes(), &height.to_be_bytes()].concat();
    png.resize(bytes, 7);
    png
}
