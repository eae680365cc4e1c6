//! What the two kinds of declared tool share, and the kind that runs a command.

use std::ffi::OsString;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use workforce_core::redact::{SHORTEST_REAL_SECRET, redact};
use workforce_core::text::MAX_TOOL_RESULT_BYTES;
use workforce_core::tool::{BoxError, Review, Tool, ToolContext, ToolSpec, Wait};
use workforce_roster::template::{Piece, USER};
use workforce_roster::{Config, CustomTool};

use crate::launcher::Program;
use crate::output::Capture;
use crate::project::Project;
use crate::runner::{Runner, environment};

/// Room for the notes that may follow an output.
const NOTE_BYTES: usize = 1024;
/// How much is read past the limit, so that a secret which the limit would cut in two is still found.
const OVERLAP_BYTES: usize = 8 * 1024;

/// Makes a declared tool's output fit for a model.
#[derive(Clone)]
pub struct OutputFilter {
    secrets: Arc<[String]>,
    most: usize,
}

impl OutputFilter {
    /// A filter that hides the secrets of the tools in `config`.
    pub fn new(config: &Config) -> Self {
        let values = config.tool_secrets().into_iter().filter_map(|name| std::env::var(name).ok());
        let secrets = values.map(|value| value.trim().to_owned()).filter(|value| value.len() >= SHORTEST_REAL_SECRET);
        Self { secrets: secrets.collect(), most: MAX_TOOL_RESULT_BYTES - NOTE_BYTES }
    }

    /// The same, for a tool with this `max_output`.
    pub fn limited(&self, most: Option<u32>) -> Self {
        Self { most: most.map_or(self.most, |most| self.most.min(most as usize)), ..self.clone() }
    }

    /// How many bytes of an output it needs.
    pub fn needs(&self) -> usize {
        self.most + OVERLAP_BYTES
    }

    /// `text` with no secret, and cut to the limit.
    pub fn apply(&self, text: &str) -> String {
        let mut shown = redact(text, self.secrets.iter());
        if text.len() > self.most {
            shown.truncate(shown.floor_char_boundary(self.most));
            shown += &format!("\n[Cut at the limit of {} bytes.]", self.most);
        }
        shown
    }
}

/// The spec of the declared tool `name`.
pub fn spec_of(name: &str, tool: &CustomTool) -> ToolSpec {
    ToolSpec::new(name, &tool.description, tool.input.clone()).declared(tool.read_only)
}

/// When a call of a declared tool waits.
pub fn wait_of(spec: &ToolSpec) -> Wait {
    if spec.read_only { Wait::IfNamed } else { Wait::UnlessUnattended }
}

/// The text that stands for the placeholder `name`, unless the call gives none.
pub fn value_of(name: &str, arguments: &Value, context: &ToolContext) -> Option<String> {
    match &arguments[name] {
        _ if name == USER => context.caller.user.clone(),
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

pub(crate) struct CommandTool {
    name: String,
    tool: CustomTool,
    project: Arc<Project>,
    runner: Runner,
    filter: OutputFilter,
}

impl CommandTool {
    pub(crate) fn new(name: &str, tool: &CustomTool, project: &Arc<Project>) -> Self {
        let setting = format!("`timeout` under [tools.custom.{name}]");
        Self {
            name: name.to_owned(),
            runner: Runner::new(project, tool.network, tool.timeout, setting),
            filter: OutputFilter::new(&project.roster.config).limited(tool.max_output),
            tool: tool.clone(),
            project: project.clone(),
        }
    }

    /// The command with its values in it. An option whose value is not given is left out.
    fn command(&self, arguments: &Value, context: &ToolContext) -> Result<Vec<OsString>, String> {
        let mut items = Vec::new();
        let mut options_ended = false;
        for template in &self.tool.command {
            let mut item = String::new();
            let mut is_whole = true;
            for piece in self.tool.pieces(template) {
                let name = match piece {
                    Piece::Text(text) => {
                        item += text;
                        continue;
                    }
                    Piece::Value(name) => name,
                };
                let value = value_of(name, arguments, context);
                is_whole &= value.is_some();
                let value = value.unwrap_or_default();
                if value.contains('\0') {
                    return Err(format!("`{name}` cannot hold a NUL character"));
                }
                if !options_ended && value.starts_with('-') && item.is_empty() {
                    return Err(format!(
                        "`{name}` cannot start with `-`, since the program would take it for an option"
                    ));
                }
                item += &value;
            }
            options_ended |= template == "--";
            if is_whole || !template.starts_with('-') {
                items.push(item.into());
            }
        }
        Ok(items)
    }

    fn program(&self, arguments: &Value, context: &ToolContext) -> Result<Program, String> {
        let mut env = environment(&self.tool.env);
        if let Some(unset) = self.tool.env.iter().find(|name| !env.contains_key(*name)) {
            return Err(format!("the variable `{unset}`, which `{}` needs, is not set", self.name));
        }
        env.extend(context.caller.user.as_ref().map(|user| ("WORKFORCE_USER".to_owned(), user.into())));
        env.insert("WORKFORCE_CALL".to_owned(), context.call_id.as_str().into());
        let mut args = self.command(arguments, context)?;
        let path = if cfg!(unix) {
            // The shell only joins the two streams. It reads none of the items.
            args.splice(0..0, ["-c", r#"exec "$@" 2>&1"#, "sh"].map(OsString::from));
            "/bin/sh".into()
        } else {
            args.remove(0).into()
        };
        Ok(Program { path, args, env, folder: self.project.folder().to_owned() })
    }
}

/// The start of an output, as it was written.
struct Head<'a>(Vec<u8>, &'a OutputFilter);

impl Capture for Head<'_> {
    fn push(&mut self, bytes: &[u8]) {
        let room = self.1.needs() - self.0.len();
        self.0.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn into_text(self) -> String {
        self.1.apply(&String::from_utf8_lossy(&self.0))
    }
}

#[async_trait]
impl Tool for CommandTool {
    fn spec(&self) -> ToolSpec {
        spec_of(&self.name, &self.tool)
    }

    async fn review(&self, _: &Value) -> Review {
        self.runner.review(wait_of(&self.spec())).await
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        let program = self.program(&arguments, context)?;
        Ok(self.runner.run(program, &format!("{arguments}\n"), Head(Vec::new(), &self.filter), context).await?)
    }
}
