//! `shell`: a command in the sandbox, or with a person's word where there can be none.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use workforce_core::tool::{BoxError, Review, Tool, ToolContext, ToolSpec, Wait};

use crate::launcher::{INHERITED_VARIABLES, Pipes, Program};
use crate::output::Output;
use crate::project::Project;
use crate::sandbox::{Confinement, Sandbox, explain_failure};

pub(crate) const NAME: &str = "shell";
const DESCRIPTION: &str = "Run a shell command in the project's folder, and get its output and exit code.";
const UNCONFINED: &str = "This command would run unconfined";
/// What goes before a command, on its first line so that the shell's errors have the right numbers.
const TELL_OF_JOBS: &str = r#"trap '[ -z "$(jobs -pr 2>/dev/null)" ] || echo "[What ran in the background has been stopped. Start it and use it in one command.]"' EXIT; "#;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// How long to go on reading after the command has ended, in case something that it started holds the pipe open.
const DRAIN_TIME: Duration = Duration::from_millis(200);
/// Where a Rust toolchain is, for those who have moved it.
const TOOLCHAIN_VARIABLES: [&str; 3] = ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];

pub(crate) struct Shell {
    project: Arc<Project>,
    sandbox: Arc<Sandbox>,
}

impl Shell {
    pub(crate) fn new(project: Arc<Project>) -> Self {
        Self { sandbox: Arc::new(Sandbox::new(project.clone())), project }
    }

    fn program(&self, line: &str) -> Program {
        let added = self.project.roster.config.tools.shell_env.iter().map(String::as_str);
        let names = INHERITED_VARIABLES.into_iter().chain(TOOLCHAIN_VARIABLES).chain(added);
        let env = names.filter_map(|name| Some((name.to_owned(), std::env::var_os(name)?))).collect();
        let (path, args) = if cfg!(unix) {
            let in_bash = r#"exec "$(command -v bash || echo /bin/sh)" -c "$1" </dev/null 2>&1"#;
            ("/bin/sh", vec!["-c".into(), in_bash.into(), "sh".into(), format!("{TELL_OF_JOBS}{line}").into()])
        } else {
            ("cmd", vec!["/C".into(), format!("({line}) <NUL 2>&1").into()])
        };
        Program { path: path.into(), args, env, folder: self.project.folder().to_owned() }
    }

    /// The program's output, which ends with how it failed if it did.
    async fn run(&self, program: &Program) -> Result<String, String> {
        let seconds = self.project.roster.config.tools.shell_timeout;
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(DEFAULT_TIMEOUT);
        let (mut process, pipes) = program.start().map_err(|error| format!("the shell cannot be started: {error}"))?;
        let Pipes { stdin, mut stdout, .. } = pipes;
        drop(stdin);

        let mut output = Output::default();
        let ended = tokio::time::timeout(timeout, async {
            tokio::select! {
                status = process.wait() => status,
                () = output.read(&mut stdout) => process.wait().await,
            }
        });
        let ended = ended.await;
        process.kill().await;
        let _ = tokio::time::timeout(DRAIN_TIME, output.read(&mut stdout)).await;
        let text = output.into_text();
        match ended {
            Ok(Ok(status)) if status.success() => Ok(if text.is_empty() { "[no output]".to_owned() } else { text }),
            Ok(Ok(status)) => Err(format!("{text}\n[{status}]")),
            Ok(Err(error)) => Err(format!("{text}\n[the shell failed: {error}]")),
            Err(_) => Err(format!("{text}\n[stopped after {timeout:?}, which `shell_timeout` under [tools] sets]")),
        }
    }

    async fn run_confined(&self, program: Program, context: &ToolContext) -> Result<String, String> {
        let sandbox = self.sandbox.clone();
        let context = context.clone();
        let confined = tokio::task::spawn_blocking(move || sandbox.confine(program, &context)).await;
        let confined = confined.map_err(|error| error.to_string())?;
        let mut confined =
            confined.map_err(|error| format!("the sandbox cannot be set up, so nothing ran: {error}"))?;
        let outcome = self.run(&confined.program).await.map_err(explain_failure);
        match (confined.undo_forbidden_changes(), outcome) {
            (Some(undone), Ok(text) | Err(text)) => Err(format!("{text}\n[{undone}]")),
            (None, outcome) => outcome,
        }
    }
}

#[async_trait]
impl Tool for Shell {
    fn spec(&self) -> ToolSpec {
        let parameters =
            json!({"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]});
        let mut spec = ToolSpec::new(NAME, DESCRIPTION, parameters);
        spec.runs_commands = true;
        spec
    }

    async fn review(&self, _: &Value) -> Review {
        let Confinement::Unavailable(why) = self.sandbox.confinement().await else {
            return Review { wait: Wait::UnlessUnattended, ..Review::default() };
        };
        let warning = format!(
            "{UNCONFINED}, with your files and the network, because {why}. On a machine that is \
             itself a container, put `enabled = false` under [tools.sandbox] in workforce.toml."
        );
        Review { wait: Wait::Always, warning: Some(warning), ..Review::default() }
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        let program = self.program(arguments["command"].as_str().unwrap_or_default());
        let was_shown_unconfined = context.approved_warning.as_ref().is_some_and(|shown| shown.contains(UNCONFINED));
        let outcome = match self.sandbox.confinement().await {
            Confinement::Enforced => self.run_confined(program, context).await,
            Confinement::Disabled => self.run(&program).await,
            Confinement::Unavailable(_) if was_shown_unconfined => self.run(&program).await,
            // It was approved on another machine, or before the sandbox was lost.
            Confinement::Unavailable(why) => Err(format!(
                "the command did not run: it was allowed to run in the sandbox, but {why}; call it again to ask a person"
            )),
        };
        Ok(outcome?)
    }
}
