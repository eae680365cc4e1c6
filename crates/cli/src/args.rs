//! The options that every command takes.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;
use workforce::{Builder, Severity, Task, Workforce};
use workforce_store::Location;

use crate::cluster::{
    Role, {self},
};
use crate::failure::Failure;
use crate::output::{
    ERROR, counted, safe, {self},
};
use crate::telemetry::LogFormat;

const DEFAULT_ROOT: &str = "workforce";
const ERRORS_SHOWN: usize = 5;

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// The folder of the tree
    #[arg(long, global = true, value_name = "DIR", default_value = DEFAULT_ROOT)]
    pub(crate) root: PathBuf,
    /// A SQLite file, a `postgres://` URL, or `memory` [default: .workforce/state.db beside the root]
    #[arg(long, global = true, env = "WORKFORCE_STATE", hide_env_values = true)]
    pub(crate) state: Option<PathBuf>,
    /// Lay `[profile.NAME]` of workforce.toml over its other settings
    #[arg(long, global = true, value_name = "NAME", env = "WORKFORCE_PROFILE")]
    pub(crate) profile: Option<String>,
    /// The model of every worker: `provider/model`, an alias, `offline`, or a comma-separated list to fall back through
    #[arg(long, global = true, value_parser = model_names)]
    pub(crate) model: Option<String>,
    /// Import every SKILL.md below this folder
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) skills: Vec<PathBuf>,
    /// Import every agent file of Claude Code, Copilot, OpenCode, Cursor, Gemini CLI or Codex below this folder
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) agents: Vec<PathBuf>,
    /// Import this Claude Code plugin or marketplace, or each one below this folder
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) plugins: Vec<PathBuf>,
    /// Trust the project's settings for this one call
    #[arg(long, global = true)]
    pub(crate) trust: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// The form of what goes to stderr. WORKFORCE_LOG sets the level
    #[arg(long, global = true, value_name = "FORMAT", env = "WORKFORCE_LOG_FORMAT", default_value = "text")]
    pub(crate) log_format: LogFormat,
    #[command(flatten)]
    pub(crate) cluster: cluster::Options,
}

fn model_names(list: &str) -> Result<String, &'static str> {
    if list.split(',').all(|name| name.trim().is_empty()) { Err("name a model") } else { Ok(list.to_owned()) }
}

impl Global {
    pub(crate) fn builder(&self) -> Builder {
        let mut builder = Workforce::builder(&self.root);
        for folder in &self.skills {
            builder = builder.skills(folder);
        }
        for folder in &self.agents {
            builder = builder.agents(folder);
        }
        for folder in &self.plugins {
            builder = builder.plugins(folder);
        }
        if let Some(state) = &self.state {
            builder = builder.state(state);
        }
        if let Some(profile) = self.profile.as_ref().filter(|name| !name.is_empty()) {
            builder = builder.profile(profile);
        }
        if let Some(model) = &self.model {
            builder = builder.model(model);
        }
        if self.trust { builder.trust() } else { builder }
    }

    /// A builder for a command that runs workers, on Temporal if that is asked for.
    pub(crate) fn driving(&self, role: Role) -> Result<Builder, Failure> {
        self.cluster.join(self.builder(), role)
    }

    /// Opens the workforce, and says what the files have wrong.
    pub(crate) async fn open(&self) -> Result<Workforce, Failure> {
        let team = self.driving(Role::Command)?.wait_for_vectors().open().await?;
        self.mention(&team.diagnostics());
        Ok(team)
    }

    /// Fills the vectors before the work begins, so that no time limit or output is disturbed by that.
    pub(crate) async fn warm(team: &Workforce) -> Result<(), Failure> {
        team.warm().await?;
        team.host().world.take_notices().iter().for_each(crate::output::warn);
        Ok(())
    }

    /// Tells of problems briefly, for a command whose work is something else.
    pub(crate) fn mention(&self, diagnostics: &[workforce_roster::Diagnostic]) {
        let (errors, warnings): (Vec<_>, Vec<_>) = diagnostics
            .iter()
            .filter(|error| error.severity() != Severity::Note)
            .partition(|error| error.severity() == Severity::Error);
        for error in errors.iter().take(ERRORS_SHOWN) {
            output::progress(format_args!("{ERROR}{}{ERROR:#}", safe(&error.to_string())));
        }
        if warnings.iter().any(|error| error.code() == "needs-trust") {
            output::warn(format_args!("some settings are off until you run `{}`", self.command("trust")));
        }
        if !errors.is_empty() || !warnings.is_empty() {
            let counts =
                [(errors.len(), "error"), (warnings.len(), "warning")].into_iter().filter(|(count, _)| *count > 0);
            let found = counts.map(|(count, noun)| counted(count, noun)).collect::<Vec<_>>().join(" and ");
            output::warn(format_args!("the files have {found}; see `{}`", self.command("check")));
        }
    }

    /// The folders of each flag that imports, after its name.
    pub(crate) fn imports(&self) -> [(&'static str, &[PathBuf]); 3] {
        [("agents", &self.agents), ("skills", &self.skills), ("plugins", &self.plugins)]
    }

    /// A command to suggest, with the flags that lead it to the same tree and state.
    pub(crate) fn command(&self, words: &str) -> String {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let root = Some(&self.root).filter(|root| *root != Path::new(DEFAULT_ROOT)).map(|root| ("root", text(root)));
        // A location shows no password, and one that the environment gives needs no flag.
        let state = self
            .state
            .as_ref()
            .filter(|state| std::env::var_os("WORKFORCE_STATE").as_deref() != Some(state.as_os_str()));
        let state = state.and_then(|state| Location::parse(state).ok()).map(|state| ("state", state.to_string()));
        let imports = self.imports().into_iter().flat_map(|(flag, dirs)| dirs.iter().map(move |dir| (flag, text(dir))));
        let profile = self.profile.clone().filter(|name| !name.is_empty()).map(|name| ("profile", name));
        let flags = root.into_iter().chain(profile).chain(state).chain(imports).chain(self.cluster.flags());
        let flags: String = flags.map(|(flag, value)| format!(" --{flag} {}", shell_word(&value))).collect();
        format!("workforce {words}{flags}{}", if self.trust { " --trust" } else { "" })
    }
}

/// `word` as a shell must be given it.
pub(crate) fn shell_word(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

/// Whom a run is for.
#[derive(Args, Clone)]
pub(crate) struct OnBehalf {
    /// The user that it is for. Without it, the operator
    #[arg(long, value_name = "ID")]
    pub(crate) user: Option<String>,
    /// JSON that tools can read, and that no model sees
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
    context: Option<Value>,
}

impl OnBehalf {
    pub(crate) fn task(&self, worker: &str, text: &str) -> Task {
        let task = Task::new(worker, text).context(self.context.clone());
        self.user.iter().fold(task, Task::user)
    }

    /// The flags that say the same again.
    pub(crate) fn flags(&self) -> String {
        let flags = [("user", self.user.clone()), ("context", self.context.as_ref().map(Value::to_string))];
        flags.into_iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", shell_word(&value?)))).collect()
    }
}
