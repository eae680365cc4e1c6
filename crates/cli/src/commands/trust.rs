//! `workforce trust`.

use clap::Args;
use serde_json::json;
use workforce::services::Places;
use workforce_connect::services::resolve;
use workforce_roster::{Trust, describe_mcp_server};

use crate::args::Global;
use crate::failure::{Done, Exit, Failure};
use crate::output;

#[derive(Args)]
pub(crate) struct Options {
    /// Only show what needs trust, and whether it has it
    #[arg(long)]
    show: bool,
    /// Withdraw trust
    #[arg(long, conflicts_with = "show")]
    revoke: bool,
}

/// What each server that refers to a service would really do. A cloned project can bring the service's file too.
async fn services(global: &Global) -> Result<Vec<String>, Failure> {
    let snapshot = Global { trust: true, ..global.clone() }.builder().read()?;
    let roster = &snapshot.catalog.roster;
    let mut lines = Vec::new();
    for (name, server, id) in
        roster.config.mcp.iter().filter_map(|(name, server)| Some((name, server, server.service.as_ref()?)))
    {
        let resolved = resolve(name, id, server, &Places::new(&roster.project).with_plugins(&roster.plugins)).await;
        let does =
            resolved.map_or_else(|why| format!("cannot be used now: {why}"), |server| describe_mcp_server(&server));
        lines.push(output::safe(&format!("the service of mcp.{name} {does}")).replace('\n', " "));
    }
    Ok(lines)
}

pub(super) async fn run(global: &Global, options: Options) -> Done {
    let snapshot = Global { trust: false, ..global.clone() }.builder().read()?;
    let state = global.builder().state_trust().await;
    let parts: Vec<&Trust> = [&snapshot.catalog.roster.trust].into_iter().chain(&state).collect();
    if options.revoke {
        parts.iter().try_for_each(|part| part.revoke().map(drop)).map_err(Failure::said)?;
    }
    let needed: Vec<&Trust> = parts.into_iter().filter(|part| !part.settings.is_empty()).collect();
    let (trusted, heading) = match options {
        _ if needed.is_empty() => (true, "Nothing in this project needs trust."),
        Options { revoke: true, .. } => (false, "These settings are now off:"),
        Options { show: true, .. } if needed.iter().any(|part| !part.trusted) => {
            (false, "These settings are off until you run `workforce trust`:")
        }
        Options { show: true, .. } => (true, "These settings are trusted:"),
        Options { .. } => {
            needed.iter().try_for_each(|part| part.record().map(drop)).map_err(Failure::said)?;
            (true, "These settings are trusted until one of them changes:")
        }
    };
    let mut settings: Vec<String> = needed.iter().flat_map(|part| part.settings.clone()).collect();
    settings.extend(services(global).await.unwrap_or_default());
    if global.json {
        output::json(&json!({"trusted": trusted, "settings": settings}));
    } else {
        output::line(heading);
        settings.iter().for_each(|setting| output::line(format_args!("  - {setting}")));
    }
    Ok(Exit::Success)
}
