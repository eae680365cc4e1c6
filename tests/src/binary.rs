//! Runs the real binary in a [`Project`], cut off from the user's own settings and keys.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

use crate::Project;

/// The `workforce` binary, set up to run in one project's folder.
#[derive(Debug, Clone)]
pub struct Binary {
    path: PathBuf,
    folder: PathBuf,
    variables: Vec<(String, String)>,
    home: std::sync::Arc<tempfile::TempDir>,
}

impl Binary {
    /// The binary at `path`, which is `env!("CARGO_BIN_EXE_workforce")`, with a home folder of its own.
    pub fn new(path: impl Into<PathBuf>, project: &Project) -> Self {
        let home = tempfile::tempdir().unwrap().into();
        Self { path: path.into(), folder: project.folder().to_owned(), variables: Vec::new(), home }
    }

    /// Sets a variable for every command that this makes.
    #[must_use]
    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    /// A command with these arguments, no input and piped output.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.path);
        command.args(arguments);
        command
    }

    /// Another program, such as a shell that starts the binary, in the same folder and environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear();
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.home.path()).env("XDG_CONFIG_HOME", self.home.path().join(".config"));
        command.envs(self.variables.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs git in the project, with these arguments as a shell would split them, and gives what it prints.
    pub fn git(&self, arguments: &str) -> String {
        let line =
            format!("git -c user.name=Test -c user.email=test@example.com -c init.defaultBranch=main {arguments}");
        Ran::from(self.program("sh").args(["-c", &line]).output().unwrap()).exits(0).stdout.trim().to_owned()
    }

    /// Runs the binary to its end.
    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }
}

/// What a process left when it ended.
#[derive(Debug, Clone)]
pub struct Ran {
    /// The exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// Its results.
    pub stdout: String,
    /// Its progress and errors.
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that stdout holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "stdout lacks {text:?}\n{self}");
        self
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}\n{self}");
        self
    }

    /// Stdout, which must be exactly one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        let parsed = serde_json::from_str(&self.stdout);
        assert!(parsed.is_ok(), "stdout is not JSON\n{self}");
        parsed.unwrap()
    }
}

impl std::fmt::Display for Ran {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit: {:?}\n--- stdout\n{}--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}
