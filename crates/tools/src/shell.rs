//! `shell`: a line for the shell, in the sandbox.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use workforce_core::tool::{BoxError, Review, Tool, ToolContext, ToolSpec, Wait};

use crate::launcher::Program;
use crate::output::Output;
use crate::project::Project;
use crate::runner::{Runner, environment};

pub(crate) const NAME: &str = "shell";
const DESCRIPTION: &str = "Run a shell command in the project's folder, and get its output and exit code.";
/// What goes before a command, on its first line so that the shell's errors have the right numbers.
const TELL_OF_JOBS: &str = r#"trap '[ -z "$(jobs -pr 2>/dev/null)" ] || echo "[What ran in the background has been stopped. Start it and use it in one command.]"' EXIT; "#;

pub(crate) struct Shell {
    project: Arc<Project>,
    runner: Runner,
}

impl Shell {
    pub(crate) fn new(project: Arc<Project>) -> Self {
        let seconds = project.roster.config.tools.shell_timeout;
        Self { runner: Runner::new(&project, false, seconds, "`shell_timeout` under [tools]".to_owned()), project }
    }

    fn program(&self, line: &str) -> Program {
        let env = environment(&self.project.roster.config.tools.shell_env);
        let (path, args) = if cfg!(unix) {
            let in_bash = r#"exec "$(command -v bash || echo /bin/sh)" -c "$1" </dev/null 2>&1"#;
            ("/bin/sh", vec!["-c".into(), in_bash.into(), "sh".into(), format!("{TELL_OF_JOBS}{line}").into()])
        } else {
            ("cmd", vec!["/C".into(), format!("({line}) <NUL 2>&1").into()])
        };
        Program { path: path.into(), args, env, folder: self.project.folder().to_owned() }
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
        self.runner.review(Wait::UnlessUnattended).await
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        let program = self.program(arguments["command"].as_str().unwrap_or_default());
        Ok(self.runner.run(program, "", Output::default(), context).await?)
    }
}
