//! `workforce usage` and `workforce gaps`.

use std::time::Duration;

use clap::Args;
use jiff::Timestamp;
use workforce_core::reach::World;
use workforce_runtime::insight::{self, By, Gaps, UsageRow};

use super::runs::{age, with_runs};
use crate::args::Global;
use crate::failure::{Done, Exit};
use crate::output::{self, BOLD, brief, counted, safe};

const GROUPS_SHOWN: usize = 20;
const REQUESTS_SHOWN: usize = 5;

#[derive(Args)]
pub(crate) struct Since {
    /// Only what happened within this time, such as `7d` or `12h`
    #[arg(long, value_name = "AGE", value_parser = age)]
    since: Option<Duration>,
}

#[derive(Args)]
pub(crate) struct UsageOptions {
    #[command(flatten)]
    since: Since,
    /// worker, model, user or day
    #[arg(long, default_value = "worker", value_parser = |word: &str| serde_json::from_value::<By>(word.into()))]
    by: By,
}

impl Since {
    fn time(&self) -> Timestamp {
        self.since.and_then(|age| Timestamp::now().checked_sub(age).ok()).unwrap_or(Timestamp::UNIX_EPOCH)
    }
}

pub(super) async fn usage(global: &Global, options: UsageOptions) -> Done {
    with_runs(global, async |state| {
        match insight::usage(&*state.store, options.by, options.since.time(), false).await? {
            rows if global.json => output::json(&rows),
            rows if rows.is_empty() => output::line("No runs."),
            rows => {
                let head = ["", "runs", "model calls", "tokens in", "tokens out", "cost"].map(str::to_owned);
                output::table("", std::iter::once(head).chain(rows.into_iter().map(row)));
            }
        }
        Ok(Exit::Success)
    })
    .await
}

fn row(UsageRow { key, runs, spent, .. }: UsageRow) -> [String; 6] {
    let usage = spent.usage;
    let cost = match usage.known_cost() {
        None => "unknown".to_owned(),
        Some(cost) if usage.unpriced_calls > 0 => format!("at least {cost:.4}"),
        Some(cost) => format!("{cost:.4}"),
    };
    let key = if key.is_empty() { "(the operator)".to_owned() } else { key };
    [
        key,
        runs.to_string(),
        usage.steps.to_string(),
        usage.input_tokens.to_string(),
        usage.output_tokens.to_string(),
        cost,
    ]
}

pub(super) async fn gaps(global: &Global, since: Since) -> Done {
    let files = global.builder().read()?;
    global.mention(&files.diagnostics);
    with_runs(global, async |state| {
        let gaps = insight::gaps(&*state.store, &World::of_files(files.catalog), since.time()).await?;
        if global.json {
            output::json(&gaps)
        } else {
            print_gaps(&gaps)
        }
        Ok(Exit::Success)
    })
    .await
}

fn print_gaps(gaps: &Gaps) {
    let heading = |title: &str, is_empty: bool| {
        output::line(format_args!("{BOLD}{title}:{BOLD:#}{}", if is_empty { " none" } else { "" }))
    };
    heading("Requests that found nobody", gaps.unanswered.is_empty());
    for group in gaps.unanswered.iter().take(GROUPS_SHOWN) {
        let nearest = group.nearest.as_ref().map(|id| format!(", nearest to {}", safe(id))).unwrap_or_default();
        output::line(format_args!("  {}{nearest}", counted(group.requests.len(), "request")));
        group.requests.iter().take(REQUESTS_SHOWN).for_each(|it| output::line(format_args!("    {}", brief(it, 110))));
    }
    heading("Never used", gaps.unused.is_empty());
    gaps.unused.iter().for_each(|id| output::line(format_args!("  {}", safe(id))));
    heading("Examples to add", gaps.suggestions.is_empty());
    for suggestion in &gaps.suggestions {
        let points = suggestion.effect * 100.0;
        output::line(format_args!("  {} ({points:+.1} points on the team's other requests)", safe(&suggestion.worker)));
        suggestion.examples.iter().for_each(|it| output::line(format_args!("    - {}", safe(&format!("{it:?}")))));
    }
}
