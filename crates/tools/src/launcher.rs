//! The one way that a program is started: with no variable but those given, and never to outlive this process.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

/// What a program needs to find its files and its language. Keys and tokens are not among them.
pub const INHERITED_VARIABLES: [&str; 18] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LC_ALL",
    "TZ",
    "TERM",
    "TMPDIR",
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "COMSPEC",
    "PATHEXT",
    "TEMP",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
];

/// A program to start.
#[derive(Default)]
pub struct Program {
    /// Its file.
    pub path: PathBuf,
    /// Its arguments.
    pub args: Vec<OsString>,
    /// Its whole environment.
    pub env: BTreeMap<String, OsString>,
    /// The folder that it starts in.
    pub folder: PathBuf,
}

/// The standard streams of a program that has started.
pub struct Pipes {
    /// Dropping this ends the program's input.
    pub stdin: ChildStdin,
    /// Its output.
    pub stdout: ChildStdout,
    /// Its errors.
    pub stderr: ChildStderr,
}

/// A program that has started. Dropping this kills it and all that it started.
pub struct Process {
    child: Child,
    #[cfg(unix)]
    _group: Group,
}

impl Program {
    /// Starts it.
    pub fn start(&self) -> io::Result<(Process, Pipes)> {
        let mut command = Command::new(&self.path);
        command.current_dir(&self.folder).env_clear().envs(&self.env).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        self.add_arguments(&mut command);
        #[cfg(unix)]
        let group = Group::start()?;
        #[cfg(unix)]
        command.process_group(group.id.as_raw_nonzero().get());

        let mut child = command.spawn()?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("it has no pipes"));
        };
        let process = Process {
            child,
            #[cfg(unix)]
            _group: group,
        };
        Ok((process, Pipes { stdin, stdout, stderr }))
    }

    fn add_arguments(&self, command: &mut Command) {
        // `cmd` reads its line by rules of its own, so it must not be quoted for it.
        #[cfg(windows)]
        if self.path.as_os_str() == "cmd" {
            for argument in &self.args {
                command.raw_arg(argument);
            }
            return;
        }
        command.args(&self.args);
    }
}

impl Process {
    /// Waits for the program itself to end. What it started lives until this is dropped.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Kills the program and all that it started, and waits for the program to be gone.
    pub async fn kill(mut self) {
        #[cfg(unix)]
        drop(self._group);
        let _ = self.child.kill().await;
    }
}

/// A process group, led by a watchdog that kills it when its own stdin closes. That happens however this process ends,
/// `kill -9` included.
#[cfg(unix)]
struct Group {
    id: rustix::process::Pid,
    _watchdog: Child,
}

#[cfg(unix)]
impl Group {
    fn start() -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "trap '' HUP INT TERM; read _; kill -KILL 0"]).env_clear().process_group(0);
        let watchdog = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = watchdog.id().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?));
        let id = id.ok_or_else(|| io::Error::other("its watchdog did not start"))?;
        Ok(Self { id, _watchdog: watchdog })
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        // The watchdog has not been reaped, so the group's id cannot have been reused.
        let _ = rustix::process::kill_process_group(self.id, rustix::process::Signal::KILL);
    }
}
