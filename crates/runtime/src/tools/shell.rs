//! `shell`. It is no sandbox: a command can do whatever the user can.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use workforce_roster::ToolSettings;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// How much of each end of a long output is kept.
const KEPT_BYTES: usize = 24 * 1024;
/// How long to go on reading after the command has ended, in case something that it started holds the pipe open.
const DRAIN_TIME: Duration = Duration::from_millis(200);
const ALLOWED_VARIABLES: [&str; 14] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_ALL",
    "TZ",
    "TERM",
    "TMPDIR",
    "SYSTEMROOT",
    "COMSPEC",
    "PATHEXT",
    "TEMP",
    "USERPROFILE",
];

/// Run a shell command in the project's folder, and get its output and exit code.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    command: String,
}

pub(super) struct Shell {
    folder: PathBuf,
    timeout: Duration,
    variables: Vec<String>,
}

impl Shell {
    pub(super) fn new(folder: &Path, settings: &ToolSettings) -> Self {
        let timeout = settings.shell_timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let variables = ALLOWED_VARIABLES.map(str::to_owned).into_iter().chain(settings.shell_env.clone()).collect();
        Self { folder: folder.to_owned(), timeout: timeout.unwrap_or(DEFAULT_TIMEOUT), variables }
    }

    pub(super) async fn run(self: Arc<Self>, arguments: Arguments) -> Result<String, String> {
        let mut command = command(&arguments.command);
        command.current_dir(&self.folder).env_clear().kill_on_drop(true);
        command.envs(self.variables.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(|fault| format!("the shell cannot be started: {fault}"))?;
        let (group, _lifeline) = (Group::of(&child), child.stdin.take());
        let mut stdout = child.stdout.take().ok_or("the shell has no output")?;

        let mut output = Output::default();
        let ended = tokio::time::timeout(self.timeout, async {
            tokio::select! {
                status = child.wait() => status,
                () = output.read(&mut stdout) => child.wait().await,
            }
        });
        let ended = ended.await;
        drop(group);
        let _ = tokio::time::timeout(DRAIN_TIME, output.read(&mut stdout)).await;
        let text = output.into_text();
        match ended {
            Ok(Ok(status)) if status.success() => Ok(if text.is_empty() { "[no output]".to_owned() } else { text }),
            Ok(Ok(status)) => Err(format!("{text}\n[{status}]")),
            Ok(Err(fault)) => Err(format!("{text}\n[the shell failed: {fault}]")),
            Err(_) => {
                Err(format!("{text}\n[stopped after {:?}, which `shell_timeout` under [tools] sets]", self.timeout))
            }
        }
    }
}

/// The command runs in a process group of its own, beside a watchdog that kills the group when its stdin closes. That
/// happens however this process ends, `kill -9` included.
#[cfg(unix)]
fn command(line: &str) -> Command {
    const LAUNCHER: &str = r#"exec 3<&0 </dev/null
(read _ <&3; kill -KILL 0) >/dev/null 2>&1 &
exec "$(command -v bash || echo /bin/sh)" -c "$1" 3<&- 2>&1"#;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", LAUNCHER, "sh", line]).process_group(0);
    command
}

#[cfg(not(unix))]
fn command(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.arg("/C").raw_arg(format!("({line}) <NUL 2>&1"));
    command
}

/// Kills everything that the command started, when it is dropped.
struct Group(Option<u32>);

impl Group {
    fn of(child: &Child) -> Self {
        Self(child.id())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(group) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            // The watchdog keeps the group alive until now, so its id cannot have been reused.
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}

/// Both ends of an output of any length.
#[derive(Default)]
struct Output {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
}

impl Output {
    async fn read(&mut self, from: &mut (impl AsyncRead + Unpin)) {
        let mut buffer = vec![0; 8192];
        while let Ok(count @ 1..) = from.read(&mut buffer).await {
            let (head, tail) = buffer[..count].split_at(count.min(KEPT_BYTES - self.head.len()));
            self.head.extend(head);
            self.tail.extend(tail);
            self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
            self.total += count;
        }
    }

    fn into_text(mut self) -> String {
        let left_out = self.total - self.head.len() - self.tail.len();
        if left_out > 0 {
            self.head
                .extend(format!("\n[{left_out} bytes left out; send the output to a file to read it all]\n").bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}
