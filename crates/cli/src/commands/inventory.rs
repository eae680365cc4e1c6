//! `workforce inventory`.

use clap::Subcommand;
use workforce::InventoryEvent;

use super::runs::with_runs;
use super::with_team;
use crate::args::Global;
use crate::failure::{Done, Exit};
use crate::output::{
    local_time, {self},
};

const UP_TO_DATE: &str = "The inventory is up to date.";

#[derive(Subcommand)]
pub(crate) enum Action {
    /// Print the events, the earliest first
    Log {
        /// Only this worker's
        #[arg(long, value_name = "ID")]
        worker: Option<String>,
        /// Only those after this `seq`
        #[arg(long, value_name = "SEQ", default_value_t = 0)]
        after: u64,
    },
    /// Show what `sync` would append, and change nothing
    Plan,
    /// Append the difference between the files and the inventory
    Sync,
}

fn short(digest: &str) -> String {
    digest.trim_start_matches("sha256:").chars().take(12).collect()
}

fn print(global: &Global, events: &[InventoryEvent], none: &str) -> Exit {
    let row = |event: &InventoryEvent| {
        let InventoryEvent { seq, at, event, worker, origin, digest, .. } = event;
        [seq.to_string(), local_time(*at), event.as_str().to_owned(), worker.clone(), short(digest), origin.clone()]
    };
    match events {
        _ if global.json => output::json(&events),
        [] => output::line(none),
        _ => output::table("", events.iter().map(row)),
    }
    Exit::Success
}

pub(super) async fn run(global: &Global, action: Action) -> Done {
    match action {
        Action::Log { worker, after } => {
            with_runs(global, async |state| {
                let mut events = state.store.events(after, usize::MAX).await?;
                events.retain(|event| worker.as_ref().is_none_or(|worker| event.worker == *worker));
                Ok(print(global, &events, "No events."))
            })
            .await
        }
        Action::Sync => {
            with_team(global, async |team| Ok(print(global, &team.host().world.appended_on_open, UP_TO_DATE))).await
        }
        Action::Plan => {
            let (planned, snapshot) = global.builder().plan().await?;
            global.mention(&snapshot.diagnostics);
            match &planned[..] {
                _ if global.json => output::json(&planned),
                [] => output::line(UP_TO_DATE),
                _ => output::table(
                    "",
                    planned
                        .into_iter()
                        .map(|plan| [plan.event.as_str().to_owned(), plan.worker, short(&plan.digest), plan.origin]),
                ),
            }
            Ok(Exit::Success)
        }
    }
}
