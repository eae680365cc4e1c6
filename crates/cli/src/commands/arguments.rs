//! The commands and their arguments.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::args::{Global, OnBehalf};
use crate::commands::{
    call, chat, check, discover, doctor, find, init, inventory, login, new, run, runs, schema, serve, services,
    staffing, state, test, trust, users,
};
use crate::telemetry::Activity;

/// Run a team of LLM workers that is declared in Markdown.
#[derive(Parser)]
#[command(name = "workforce", version, after_help = "Start with `workforce init`.")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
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
        #[command(flatten)]
        on_behalf: OnBehalf,
    },
    /// Search the workers, skills and resources, as the operator or as a worker would
    Discover(discover::Options),
    /// Search the ARD registries and verify what they list, or install a skill from one
    Find(find::Options),
    /// Give a worker a task
    Run(run::Options),
    /// Call one of a worker's tools, with no model
    Call(call::Options),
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
    /// Serve it to one MCP client on stdio, such as Claude Code, Cursor or VS Code, or sign in to a server
    Mcp {
        #[command(subcommand)]
        action: Option<login::Action>,
    },
    /// List the schedules and webhooks with their next times, or fire or pause one
    Triggers {
        #[command(subcommand)]
        action: Option<super::triggers::Action>,
    },
    /// Show who gains or loses what by your edits, and which requests go elsewhere
    Diff(super::diff::Options),
    /// Show what people ask for in vain, what is never used, and which examples would help
    Gaps(super::reports::Since),
    /// Add up tokens and cost by worker, model, user or day
    Usage(super::reports::UsageOptions),
    /// Read the log of who joined and left, or bring it up to date
    #[command(subcommand)]
    Inventory(inventory::Action),
    /// Move the state from SQLite to PostgreSQL
    #[command(subcommand)]
    State(state::Action),
    /// List or delete a user's memories, or erase the user
    #[command(subcommand)]
    Users(users::Action),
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
        for (flag, folders) in [
            ("skills", &mut arguments.global.skills),
            ("agents", &mut arguments.global.agents),
            ("plugins", &mut arguments.global.plugins),
        ] {
            let earlier = before.iter().flat_map(|matches| matches.get_many::<PathBuf>(flag)).flatten();
            let earlier: Vec<PathBuf> = earlier.filter(|folder| !folders.contains(folder)).cloned().collect();
            folders.splice(0..0, earlier);
        }
        arguments
    }
}

impl Command {
    pub(crate) fn activity(&self) -> Activity {
        match self {
            Self::Serve(_) | Self::Dev(_) | Self::Mcp { action: None } => Activity::Serves,
            Self::Run(_)
            | Self::Call(_)
            | Self::Chat(_)
            | Self::Test(_)
            | Self::Runs(_)
            | Self::Triggers { action: Some(super::triggers::Action::Fire { .. }) } => Activity::RunsWorkers,
            _ => Activity::Looks,
        }
    }
}
