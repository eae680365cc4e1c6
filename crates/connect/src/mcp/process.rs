//! A server's process, which never outlives this one.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use workforce_tools::launcher::{Pipes, Program};

const STDERR_BYTES: usize = 4096;
/// How long a server has to end by itself once its stdin is closed.
const GRACE: Duration = Duration::from_secs(2);
/// How long to go on reading stderr after the end, in case something that left the group holds it open.
const DRAIN_TIME: Duration = Duration::from_millis(200);

/// Dropping this kills the program and all that it started.
pub(crate) struct Process {
    kill: CancellationToken,
    ending: watch::Receiver<Option<String>>,
    stderr: Arc<Mutex<Vec<u8>>>,
}

impl Process {
    pub(crate) fn start(program: &Program) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let (mut child, Pipes { stdin, stdout, stderr: errors }) = program.start()?;
        let (ended, ending) = watch::channel(None);
        let process = Self { kill: CancellationToken::new(), ending, stderr: Arc::default() };
        let reading = tokio::spawn(keep_tail(errors, process.stderr.clone()));
        let kill = process.kill.clone();
        tokio::spawn(async move {
            let status = kill.run_until_cancelled(child.wait()).await;
            child.kill().await;
            let _ = timeout(DRAIN_TIME, reading).await;
            ended.send_replace(Some(status.and_then(Result::ok).map_or("stopped".to_owned(), |end| end.to_string())));
        });
        Ok((process, stdout, stdin))
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ending.borrow().is_some()
    }

    async fn ending(&self, patience: Duration) -> Option<String> {
        timeout(patience, self.ending.clone().wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }

    /// How it ended, if it does so soon, and the end of its stderr: to follow a sentence about a failure.
    pub(crate) async fn last_words(&self) -> String {
        let ending = self.ending(DRAIN_TIME * 3).await.map(|status| format!(" ({status})")).unwrap_or_default();
        match String::from_utf8_lossy(&self.stderr.lock()).trim() {
            "" => ending,
            tail => format!("{ending}; its stderr ends: {tail}"),
        }
    }

    /// Waits for the end, which closing its stdin has asked for, and then forces it.
    pub(crate) async fn finish(&self) {
        self.ending(GRACE).await;
        self.kill.cancel();
        self.ending(GRACE).await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill.cancel();
    }
}

/// Keeps the last lines. They are kept whole, because half of a secret could not be found and hidden.
async fn keep_tail(mut from: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = vec![0; STDERR_BYTES];
    let mut in_long_line = false;
    while let Ok(count @ 1..) = from.read(&mut buffer).await {
        let mut tail = tail.lock();
        tail.extend(&buffer[..count]);
        let excess = tail.len().saturating_sub(STDERR_BYTES);
        if excess > 0 || in_long_line {
            let line_end = tail[excess..].iter().position(|byte| *byte == b'\n');
            in_long_line = line_end.is_none();
            let cut = line_end.map_or(tail.len(), |end| excess + end + 1);
            tail.drain(..cut);
        }
    }
}
