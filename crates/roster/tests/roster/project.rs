//! A project in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use workforce_roster::{Diagnostic, LoadOptions, Loaded, Loader, Patterns, Severity, Skill, Worker};

pub(crate) const WORKER: &str = "workforce/org/workers/w/WORKER.md";
pub(crate) const SKILL: &str = "workforce/org/skills/s/SKILL.md";
pub(crate) const CONFIG: &str = "workforce/workforce.toml";
pub(crate) const PLAIN: &str = "---\ndescription: Plain.\n---\nBody.\n";

pub(crate) struct Project {
    folder: PathBuf,
    _temporary: TempDir,
}

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let temporary = TempDir::new().unwrap();
        let folder = temporary.path().canonicalize().unwrap().join("project");
        fs::create_dir(&folder).unwrap();
        let project = Self { folder, _temporary: temporary };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// A path in the project, or with `../` beside it.
    pub(crate) fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("../").map_or_else(|| self.folder.join(path), |outside| self.folder.with_file_name(outside))
    }

    fn prepared(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub(crate) fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.prepared(path), bytes).unwrap();
    }

    pub(crate) fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.prepared(to)).unwrap();
    }

    pub(crate) fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).or_else(|_| fs::remove_dir_all(self.path(path))).unwrap();
    }

    #[cfg(unix)]
    pub(crate) fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(self.path(target), self.prepared(path)).unwrap();
    }

    pub(crate) fn options(&self) -> LoadOptions {
        LoadOptions { root: self.path("workforce"), ..LoadOptions::default() }
    }

    pub(crate) fn loader_with(&self, options: LoadOptions) -> Loader {
        Loader::new(options).with_user_folder(self.path("../user"))
    }

    pub(crate) fn loader(&self) -> Loader {
        self.loader_with(self.options())
    }

    pub(crate) fn load(&self) -> Loaded {
        self.loader().load().unwrap()
    }

    pub(crate) fn import(&self, skills: &[&str], agents: &[&str]) -> Loaded {
        let paths = |folders: &[&str]| folders.iter().map(|folder| self.path(folder)).collect();
        self.loader_with(LoadOptions { skills: paths(skills), agents: paths(agents), ..self.options() }).load().unwrap()
    }
}

pub(crate) fn fenced(header: &str) -> String {
    format!("---\n{header}\n---\nBody.\n")
}

/// A file with a description on line 2, and `keys` from line 3.
pub(crate) fn described(keys: &str) -> String {
    fenced(&format!("description: Plain.\n{keys}"))
}

pub(crate) fn load_file(path: &str, bytes: impl AsRef<[u8]>) -> Loaded {
    let project = Project::new(&[]);
    project.write(path, bytes);
    project.load()
}

pub(crate) fn worker(loaded: &Loaded) -> &Arc<Worker> {
    loaded.roster.workers.values().next().unwrap_or_else(|| panic!("no worker: {:#?}", loaded.diagnostics))
}

pub(crate) fn skill(loaded: &Loaded) -> &Arc<Skill> {
    loaded.roster.skills.first().unwrap_or_else(|| panic!("no skill: {:#?}", loaded.diagnostics))
}

pub(crate) fn worker_ids(loaded: &Loaded) -> Vec<&str> {
    loaded.roster.workers.keys().map(|id| id.as_str()).collect()
}

pub(crate) fn skill_ids(loaded: &Loaded) -> Vec<&str> {
    loaded.roster.skills.iter().map(|skill| &*skill.id).collect()
}

/// The codes with spaces between them, with `!` before that of an error and `~` before that of a note.
pub(crate) fn codes(diagnostics: &[Diagnostic]) -> String {
    let mark = |problem: &Diagnostic| match problem.severity() {
        Severity::Error => "!",
        Severity::Note => "~",
        _ => "",
    };
    diagnostics.iter().map(|problem| format!("{}{}", mark(problem), problem.code())).collect::<Vec<_>>().join(" ")
}

pub(crate) fn items(patterns: &Patterns) -> Vec<&str> {
    patterns.iter().collect()
}

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

pub(crate) fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}
