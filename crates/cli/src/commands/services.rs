//! `workforce services`.

use std::io::ErrorKind;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use workforce::agentfield::Health;
use workforce::services::{Places, Service};
use workforce_connect::services::{Pinned, Summary, Survey, pin};
use workforce_roster::{McpServer, write_atomically};
use workforce_runtime::runs::Runs;

use super::runs::with_runs;
use crate::args::Global;
use crate::failure::{Done, Exit, Failure};
use crate::output::{
    counted, safe, {self},
};

#[derive(Args)]
pub(crate) struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    /// Connect to each service that is in use and trusted, and list its tools
    #[arg(long)]
    health: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Add a service to workforce.toml by reference, or accept a change to it
    Use {
        /// The service's id
        id: String,
        /// The name that its tools go by [default: the one that its source gives]
        #[arg(long)]
        name: Option<String>,
    },
}

pub(super) async fn run(global: &Global, options: Options) -> Done {
    // The editors' servers are listed even where there is no tree, or a broken one.
    let plugins = global.builder().read().map(|snapshot| snapshot.catalog.roster.plugins.clone()).unwrap_or_default();
    let places = Places::new(project(global)?).with_plugins(&plugins);
    match options.action {
        Some(Action::Use { id, name }) => adopt(global, &places, &id, name.as_deref()).await,
        None => with_runs(global, async |state| list(global, state, places, options.health).await).await,
    }
}

/// The folder that holds the root, which need not exist.
fn project(global: &Global) -> Result<PathBuf, Failure> {
    let root = std::path::absolute(&global.root).map_err(Failure::at(&global.root))?;
    Ok(workforce::Workforce::builder(root).folder())
}

/// The servers that the settings name. Settings that lack trust name none.
fn trusted_servers(global: &Global) -> Result<Vec<McpServer>, Failure> {
    if !global.root.exists() {
        return Ok(Vec::new());
    }
    Ok(global.builder().read()?.catalog.roster.config.mcp.values().cloned().collect())
}

async fn list(global: &Global, state: &Runs, places: Places, health: bool) -> Done {
    let chosen = health.then(|| trusted_servers(global)).transpose()?;
    let Survey { services, problems } =
        Survey::take(places, state.store.clone(), chosen).await.map_err(Failure::said)?;
    problems.iter().for_each(output::warn);

    if global.json {
        output::json(&services.iter().map(Summary::of).collect::<Vec<_>>());
    } else if services.is_empty() {
        output::line("No MCP server was found in the settings of ARES, Claude, Cursor or VS Code, or on PATH.");
    } else {
        output::table("", services.iter().map(row));
    }
    let unchecked = services.iter().filter(|service| service.health() == Health::Unknown).count();
    if health && unchecked > 0 {
        let adopt = global.command("services use ID");
        let trust = global.command("trust");
        let left = counted(unchecked, "service");
        output::warn(format_args!(
            "{left} not checked: one is started or contacted only after `{adopt}` and `{trust}`"
        ));
    }
    for service in services.iter().filter(|service| health && service.health() == Health::Inactive) {
        let why = service.checkup().map_or("", |checkup| &checkup.message);
        output::warn(format_args!("`{}` does not answer: {why}", service.id()));
    }
    Ok(Exit::Success)
}

fn row(service: &Service) -> [String; 6] {
    let best = service.best();
    let note = match (service.checkup(), best.unresolved()) {
        (_, Some(why)) if service.health() == Health::Unknown => format!("unresolved: {why}"),
        (Some(checkup), _) if checkup.health != Health::Unknown => {
            format!("{}: {}", checkup.health.as_str(), checkup.message)
        }
        _ => "not checked".to_owned(),
    };
    let name = output::brief(service.name(), 40);
    let sources = service.sources().join(", ");
    [service.id(), &name, best.transport(), &sources, &best.confidence().percent().to_string(), &note]
        .map(str::to_owned)
}

async fn adopt(global: &Global, places: &Places, id: &str, name: Option<&str>) -> Done {
    if !global.root.is_dir() {
        let root = global.root.display();
        return Err(Failure::said(format_args!("there is no tree at {root}; `workforce init` writes one")));
    }
    let file = global.root.join("workforce.toml");
    if file.is_symlink() {
        return Err(Failure::at(&file)("it is a link, which writing would replace; run this in the tree that owns it"));
    }
    let before = match std::fs::read_to_string(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => read.map_err(Failure::at(&file))?,
    };
    let Pinned { text, name, record } = pin(&before, id, name, places).await.map_err(Failure::said)?;
    let changed = text != before;
    if changed {
        // A new file takes the usual permissions, which a temporary one lacks.
        let written =
            if file.exists() { write_atomically(&file, text.as_bytes()) } else { std::fs::write(&file, &text) };
        written.map_err(Failure::at(&file))?;
    }
    if global.json {
        output::json(&json!({"name": name, "service": id, "digest": record.digest(), "changed": changed}));
    } else {
        let file = file.display();
        let origin = record.origin().unwrap_or_default();
        let trust = global.command("trust");
        let verb = if changed { "now uses" } else { "already uses" };
        output::line(safe(&format!("[mcp.{name}] in {file} {verb} `{}`, as {origin} defines it.", record.endpoint())));
        output::line(format_args!("Next, run `{trust}`, and add `mcp__{name}` to a worker's `tools:`."));
    }
    Ok(Exit::Success)
}
