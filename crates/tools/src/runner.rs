//! Running a program for a tool: in the sandbox, or with a person's word where there can be none.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use workforce_core::tool::{Review, ToolContext, Wait};

use crate::launcher::{INHERITED_VARIABLES, Pipes, Program};
use crate::output::Capture;
use crate::project::Project;
use crate::sandbox::{Confinement, Sandbox, explain_failure};

const UNCONFINED: &str = "This command would run unconfined";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// How long to go on reading after the command has ended, in case something that it started holds the pipe open.
const DRAIN_TIME: Duration = Duration::from_millis(200);
/// Where a Rust toolchain is, for those who have moved it.
const TOOLCHAIN_VARIABLES: [&str; 3] = ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];

pub(crate) struct Runner {
    sandbox: Arc<Sandbox>,
    timeout: Duration,
    /// The setting that gives the timeout.
    setting: String,
}

/// The variables that every command gets, and those that are `added`.
pub(crate) fn environment(added: &[String]) -> BTreeMap<String, OsString> {
    let names = INHERITED_VARIABLES.into_iter().chain(TOOLCHAIN_VARIABLES).chain(added.iter().map(String::as_str));
    names.filter_map(|name| Some((name.to_owned(), std::env::var_os(name)?))).collect()
}

impl Runner {
    pub(crate) fn new(project: &Arc<Project>, network: bool, seconds: Option<f64>, setting: String) -> Self {
        let network = network || project.roster.config.tools.sandbox.network;
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(DEFAULT_TIMEOUT);
        Self { sandbox: Arc::new(Sandbox::new(project.clone(), network)), timeout, setting }
    }

    /// A call waits as `usual` says, unless it would run unconfined.
    pub(crate) async fn review(&self, usual: Wait) -> Review {
        let Confinement::Unavailable(why) = self.sandbox.confinement().await else {
            return Review { wait: usual, ..Review::default() };
        };
        let warning = format!(
            "{UNCONFINED}, with your files and the network, because {why}. On a machine that is \
             itself a container, put `enabled = false` under [tools.sandbox] in workforce.toml."
        );
        Review { wait: Wait::Always, warning: Some(warning), ..Review::default() }
    }

    /// The program's output, which ends with how it failed if it did.
    pub(crate) async fn run(
        &self,
        program: Program,
        input: &str,
        output: impl Capture,
        context: &ToolContext,
    ) -> Result<String, String> {
        let was_shown_unconfined = context.approved_warning.as_ref().is_some_and(|shown| shown.contains(UNCONFINED));
        match self.sandbox.confinement().await {
            Confinement::Enforced => {}
            // It was approved on another machine, or before the sandbox was lost.
            Confinement::Unavailable(why) if !was_shown_unconfined => {
                let advice = "call it again to ask a person";
                return Err(format!(
                    "the command did not run: it was allowed to run in the sandbox, but {why}; {advice}"
                ));
            }
            Confinement::Disabled | Confinement::Unavailable(_) => return self.start(&program, input, output).await,
        }
        let sandbox = self.sandbox.clone();
        let context = context.clone();
        let confined = tokio::task::spawn_blocking(move || sandbox.confine(program, &context)).await;
        let confined = confined.map_err(|error| error.to_string())?;
        let mut confined =
            confined.map_err(|error| format!("the sandbox cannot be set up, so nothing ran: {error}"))?;
        let outcome = self.start(&confined.program, input, output).await.map_err(explain_failure);
        match (confined.undo_forbidden_changes(), outcome) {
            (Some(undone), Ok(text) | Err(text)) => Err(format!("{text}\n[{undone}]")),
            (None, outcome) => outcome,
        }
    }

    async fn start(&self, program: &Program, input: &str, mut output: impl Capture) -> Result<String, String> {
        let (mut process, pipes) = program.start().map_err(|error| format!("the shell cannot be started: {error}"))?;
        let Pipes { mut stdin, mut stdout, .. } = pipes;
        // A program need not read its input, so nothing waits for this.
        let feeding = async move {
            let _ = stdin.write_all(input.as_bytes()).await;
            drop(stdin);
            std::future::pending().await
        };
        let ended = tokio::time::timeout(self.timeout, async {
            let running = async {
                tokio::select! {
                    status = process.wait() => status,
                    () = output.read(&mut stdout) => process.wait().await,
                }
            };
            tokio::select! { status = running => status, never = feeding => never }
        });
        let ended = ended.await;
        process.kill().await;
        let _ = tokio::time::timeout(DRAIN_TIME, output.read(&mut stdout)).await;
        let text = output.into_text();
        match ended {
            Ok(Ok(status)) if status.success() => Ok(if text.is_empty() { "[no output]".to_owned() } else { text }),
            Ok(Ok(status)) => Err(format!("{text}\n[{status}]")),
            Ok(Err(error)) => Err(format!("{text}\n[the shell failed: {error}]")),
            Err(_) => Err(format!("{text}\n[stopped after {:?}, which {} sets]", self.timeout, self.setting)),
        }
    }
}
