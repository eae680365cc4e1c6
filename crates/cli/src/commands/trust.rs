//! `workforce trust`.

use clap::Args;
use serde_json::json;
use workforce_runtime::inside;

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

pub(super) fn run(global: &Global, options: Options) -> Done {
    let edition = inside::read(Global { trust: false, ..global.clone() }.builder())?;
    let trust = &edition.catalog.roster.trust;
    if options.revoke {
        trust.revoke().map_err(Failure::said)?;
    }
    let (trusted, heading) = match options {
        _ if trust.settings.is_empty() => (true, "Nothing in this project needs trust."),
        Options { revoke: true, .. } => (false, "These settings are now off:"),
        Options { show: true, .. } if !trust.trusted => {
            (false, "These settings are off until you run `workforce trust`:")
        }
        Options { show: true, .. } => (true, "These settings are trusted:"),
        Options { .. } => (
            trust.record().map(|_| true).map_err(Failure::said)?,
            "These settings are trusted until one of them changes:",
        ),
    };
    if global.json {
        output::json(&json!({"trusted": trusted, "settings": trust.settings}));
    } else {
        output::line(heading);
        trust.settings.iter().for_each(|setting| output::line(format_args!("  - {setting}")));
    }
    Ok(Exit::Success)
}
