//! The command line.

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};
use workforce_roster::Severity;
use workforce_runtime::{Builder, Workforce};
use workforce_store::Location;

use crate::cluster::{self, Role};
use crate::commands::{
    chat, check, discover, doctor, find, init, inventory, new, run, runs, schema, serve, services, staffing, state,
    test, trust,
};
use crate::failure::Failure;
use crate::output::{self, ERROR, counted, safe};
use crate::telemetry::LogFormat;

const DEFAULT_ROOT: &str = "workforce";
const ERRORS_SHOWN: usize = 5;

/// Run a team of LLM workers that is declared in Markdown.
#[derive(Parser)]
#[command(name = "workforce", version, after_help = "Start with `workforce init`.")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// The folder of the tree
    #[arg(long, global = true, value_name = "DIR", default_value = DEFAULT_ROOT)]
    pub(crate) root: PathBuf,
    /// A SQLite file, a `postgres://` URL, or `memory` [default: .workforce/state.db beside the root]
    #[arg(long, global = true, env = "WORKFORCE_STATE", hide_env_values = true)]
    pub(crate) state: Option<PathBuf>,
    /// The model of every worker: `provider/model`, an alias, `offline`, or a comma-separated list to fall back through
    #[arg(long, global = true, value_parser = model_names)]
    pub(crate) model: Option<String>,
    /// Import every SKILL.md below this folder
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) skills: Vec<PathBuf>,
    /// Import every Claude Code or Copilot agent file below this folder
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) agents: Vec<PathBuf>,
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

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write an example team to start from, or with --agents or --skills, settings that import those
    Init(init::Options),
    /// Add a worker, a skill or a team
    #[command(subcommand)]
    New(new::Kind),
    /// Find the problems in the files
    Check(check::Options),
    /// Check the keys, models, trust, MCP servers, embeddings and state, and say how to mend each
    Doctor(doctor::Options),
    /// Run each worker's cases.yaml
    Test(test::Options),
    /// List the workers, skills and resources that the files declare
    Ls,
    /// Show what a worker's model is sent
    Prompt {
        /// The worker's id
        worker: String,
        /// Show the message that this task would make, with what the framework adds to it
        #[arg(long, value_name = "TEXT")]
        task: Option<String>,
    },
    /// Search the workers, skills and resources, as the operator or as a worker would
    Discover(discover::Options),
    /// Search the ARD registries and verify what they list, or install a skill from one
    Find(find::Options),
    /// Give a worker a task
    Run(run::Options),
    /// Talk with a worker, and reload the files as they are saved
    Chat(chat::Options),
    /// List, inspect, resume, approve or cancel runs
    Runs(runs::Options),
    /// Serve the workforce over HTTP, in every protocol
    Serve(serve::Options),
    /// Serve it, and reload the files as they are saved
    Dev(serve::DevOptions),
    /// Print the token that opens this tree's server and its console
    Token,
    /// Serve it to one MCP client on stdio, such as Claude Code, Cursor or VS Code
    Mcp,
    /// Read the log of who joined and left, or bring it up to date
    #[command(subcommand)]
    Inventory(inventory::Action),
    /// Move the state from SQLite to PostgreSQL
    #[command(subcommand)]
    State(state::Action),
    /// Add a worker that has no file
    Hire(staffing::HireOptions),
    /// Remove a hired worker
    Fire {
        /// The hire's id
        worker: String,
    },
    /// List the MCP servers that editors and tools already know, or use one
    Services(services::Options),
    /// Let the project's settings run programs, use keys and reach outside it
    Trust(trust::Options),
    /// Print JSON Schemas of the files, for editors
    Schema(schema::Options),
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Arguments {
    /// Parses the process's arguments. Clap keeps only the last level's values of a repeatable global flag, so those
    /// before the command are added back.
    pub(crate) fn read() -> Self {
        let mut arguments = Self::parse();
        let before =
            Global::augment_args(clap::Command::new("workforce")).allow_external_subcommands(true).try_get_matches();
        for (flag, folders) in [("skills", &mut arguments.global.skills), ("agents", &mut arguments.global.agents)] {
            let earlier = before.iter().flat_map(|matches| matches.get_many::<PathBuf>(flag)).flatten();
            let earlier: Vec<PathBuf> = earlier.filter(|folder| !folders.contains(folder)).cloned().collect();
            folders.splice(0..0, earlier);
        }
        arguments
    }
}

impl Global {
    pub(crate) fn builder(&self) -> Builder {
        let mut builder = Workforce::builder(&self.root);
        builder = self.skills.iter().fold(builder, Builder::skills);
        builder = self.agents.iter().fold(builder, Builder::agents);
        builder = self.state.iter().fold(builder, Builder::state);
        builder = self.model.iter().fold(builder, Builder::model);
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
        workforce_runtime::inside::engine(team).take_news().iter().for_each(crate::output::warn);
        Ok(())
    }

    /// Tells of problems briefly, for a command whose work is something else.
    pub(crate) fn mention(&self, diagnostics: &[workforce_roster::Diagnostic]) {
        let (errors, warnings): (Vec<_>, Vec<_>) = diagnostics
            .iter()
            .filter(|fault| fault.severity() != Severity::Note)
            .partition(|fault| fault.severity() == Severity::Error);
        for fault in errors.iter().take(ERRORS_SHOWN) {
            output::progress(format_args!("{ERROR}{}{ERROR:#}", safe(&fault.to_string())));
        }
        if warnings.iter().any(|fault| fault.code() == "needs-trust") {
            output::warn(format_args!("some settings are off until you run `{}`", self.command("trust")));
        }
        if !errors.is_empty() || !warnings.is_empty() {
            let counts =
                [(errors.len(), "error"), (warnings.len(), "warning")].into_iter().filter(|(count, _)| *count > 0);
            let found = counts.map(|(count, noun)| counted(count, noun)).collect::<Vec<_>>().join(" and ");
            output::warn(format_args!("the files have {found}; see `{}`", self.command("check")));
        }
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
        let imports = self
            .skills
            .iter()
            .map(|dir| ("skills", text(dir)))
            .chain(self.agents.iter().map(|dir| ("agents", text(dir))));
        let flags = root.into_iter().chain(state).chain(imports).chain(self.cluster.flags());
        let flags: String = flags.map(|(flag, value)| format!(" --{flag} {}", shell_word(&value))).collect();
        format!("workforce {words}{flags}{}", if self.trust { " --trust" } else { "" })
    }
}

pub(crate) fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
