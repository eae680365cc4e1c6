//! `workforce runs`.

use std::collections::BTreeMap;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;
use workforce::{Event, EventKind, Outcome, Run, Status, Workforce};
use workforce_core::run::RunId;
use workforce_core::store::RunFilter;
use workforce_runtime::runs::Runs;

use super::run::or_stdin;
use super::with_team;
use crate::approving::describe;
use crate::args::Global;
use crate::failure::{Done, Exit};
use crate::follow::{Follower, describe_question};
use crate::output::{
    BOLD, DIM, counted, local_time, safe, {self},
};
use crate::steps::Steps;

const LISTED_BY_DEFAULT: usize = 20;

#[derive(Args)]
pub(crate) struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    /// How many top runs to list [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// List only the top runs that stand so, such as `waiting`
    #[arg(long, value_parser = status)]
    status: Option<Status>,
    /// List only this user's
    #[arg(long, value_name = "ID")]
    user: Option<String>,
}

fn status(word: &str) -> Result<Status, serde_json::Error> {
    serde_json::from_value(word.into())
}

#[derive(Subcommand)]
enum Action {
    /// Print a run's steps, with time, tokens and cost
    Show {
        /// The run's id
        id: String,
        /// Print the instructions that it ran on too
        #[arg(long)]
        instructions: bool,
        /// Print the system prompt that its model was sent too
        #[arg(long)]
        prompt: bool,
    },
    /// Continue a run that was interrupted
    Resume {
        /// The run's id
        id: String,
    },
    /// Stop a run for good, with the runs under it
    Cancel {
        /// The run's id
        id: String,
    },
    /// Allow the calls that a run waits on, and continue it
    Approve {
        /// The run's id, or one call's
        id: String,
    },
    /// Refuse the calls that a run waits on, and continue it
    Deny {
        /// The run's id, or one call's
        id: String,
        /// What the model is told
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        reason: String,
    },
    /// Answer the question that a run waits on, and continue it
    Answer {
        /// The run's id, or the question's
        id: String,
        /// The answer, or `-` to read it from stdin
        text: String,
    },
    /// Drop old finished runs. The inventory is not touched
    Prune {
        /// Such as `30d`, `12h` or `0s`
        #[arg(long, value_name = "AGE", default_value = "30d", value_parser = age)]
        older_than: Duration,
    },
}

pub(super) fn age(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { Some(jiff::Span::new()) } else { text.parse().ok() };
    let age = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    age.and_then(|age| age.try_into().ok()).ok_or("give a number and a unit up to weeks, such as `30d` or `12h`")
}

pub(super) async fn run(global: &Global, options: Options) -> Done {
    let continued = async |team: &Workforce, run: workforce::Result<Run>| {
        let mut follower = Follower::new(global, team);
        let outcome = follower.follow(run?).await?;
        Ok(follower.conclude(&outcome))
    };
    match options.action {
        Some(Action::Resume { id }) => {
            with_team(global, async |team| continued(team, team.resume(&id).await).await).await
        }
        Some(Action::Approve { id }) => {
            with_team(global, async |team| continued(team, team.approve(&id).await).await).await
        }
        Some(Action::Deny { id, reason }) => {
            with_team(global, async |team| continued(team, team.deny(&id, &reason).await).await).await
        }
        Some(Action::Answer { id, text }) => {
            let text = or_stdin(text)?;
            with_team(global, async |team| continued(team, team.answer(&id, &text).await).await).await
        }
        Some(Action::Show { id, instructions, prompt }) => {
            with_runs(global, async |state| show(global, state, &id.into(), instructions, prompt).await).await
        }
        Some(Action::Cancel { id }) if global.cluster.is_on() => {
            with_team(global, async |team| cancelled(global, &team.cancel(&id).await?)).await
        }
        Some(Action::Cancel { id }) => {
            with_runs(global, async |state| cancelled(global, &state.cancel(&id.into()).await?)).await
        }
        Some(Action::Prune { older_than }) => {
            with_runs(global, async |state| prune(global, state, older_than).await).await
        }
        None => {
            with_runs(global, async |state| list(global, state, options.limit, options.status, options.user).await)
                .await
        }
    }
}

/// Opens the state alone for `work`, so that it goes through even when the files are broken or gone.
pub(super) async fn with_runs(global: &Global, work: impl AsyncFnOnce(&Runs) -> Done) -> Done {
    let state = global.builder().open_runs().await?;
    let done = work(&state).await;
    state.store.close().await;
    done
}

async fn list(
    global: &Global,
    state: &Runs,
    limit: Option<usize>,
    status: Option<Status>,
    owner: Option<String>,
) -> Done {
    let limit = limit.or((!global.json).then_some(LISTED_BY_DEFAULT));
    let runs =
        state.list(RunFilter { limit, owner, statuses: status.into_iter().collect(), ..RunFilter::default() }).await?;
    if global.json {
        output::json(&runs);
        return Ok(Exit::Success);
    }
    let row = |run: &Outcome| {
        [run.run.clone(), run.status.to_string(), run.worker.clone(), local_time(run.started_at), run.task.clone()]
    };
    output::table("", runs.iter().map(row));
    match runs.iter().filter(|run| run.parent.is_none()).count() {
        0 => output::line("No runs."),
        shown if Some(shown) == limit => {
            output::progress(format_args!("{DIM}These are the latest {shown}; --limit shows more.{DIM:#}"))
        }
        _ => {}
    }
    Ok(Exit::Success)
}

/// The events of `run`, each delegate's together under the call that started it.
fn depth_first<'a>(events: &'a [Event], run: &RunId, ordered: &mut Vec<&'a Event>) {
    for event in events.iter().filter(|event| event.run == run.as_str()) {
        ordered.push(event);
        if let EventKind::ToolCalled { call, .. } = event.kind {
            depth_first(events, &run.child(call), ordered);
        }
    }
}

async fn show(global: &Global, state: &Runs, id: &RunId, instructions: bool, prompt: bool) -> Done {
    let outcome = state.outcome(id).await?;
    let events = state.events(id, 0).await?;
    let mut definitions = BTreeMap::new();
    for run in state.store.runs(&RunFilter::within(id)).await? {
        definitions.insert(run.digest.clone(), state.store.definition(&run.digest).await?);
    }
    let prompts = if prompt { state.prompts(id).await? } else { Vec::new() };
    if prompt && prompts.is_empty() {
        output::warn("no prompt is stored: the run's replies were made by rule, or release 0.1 made it");
    }
    if global.json {
        let mut shown = json!(outcome);
        (shown["events"], shown["definitions"]) = (json!(events), json!(definitions));
        if prompt {
            shown["prompt"] = json!(prompts.first());
            shown["prompts"] = json!(prompts);
        }
        output::json(&shown);
        return Ok(Exit::Success);
    }
    output::line(format_args!("{BOLD}Task{BOLD:#}\n{}\n", safe(&outcome.task)));
    if let Some(definition) = definitions.get(&outcome.digest).and_then(Option::as_ref).filter(|_| instructions) {
        let text = safe(definition["instructions"].as_str().unwrap_or_default());
        output::line(format_args!("{BOLD}Instructions{BOLD:#} {DIM}{}{DIM:#}\n{text}\n", outcome.digest));
    }
    for (number, prompt) in prompts.iter().enumerate() {
        let heading = if number == 0 { "Prompt" } else { "Prompt, after its reach changed" };
        output::line(format_args!("{BOLD}{heading}{BOLD:#}\n{}\n", safe(prompt)));
    }
    let mut steps = Steps::detailed();
    let mut ordered = Vec::new();
    depth_first(&events, id, &mut ordered);
    ordered.into_iter().filter_map(|event| steps.line(event)).for_each(output::line);
    outcome.approvals.iter().for_each(|approval| output::line(format_args!("\n{}", describe(approval))));
    outcome.questions.iter().for_each(|question| output::line(format_args!("\n{}", describe_question(question))));
    output::line(format_args!("\n{}", safe(&outcome.to_string())));
    Ok(Exit::Success)
}

fn cancelled(global: &Global, outcome: &Outcome) -> Done {
    let id = &outcome.run;
    match outcome.status.is_finished() {
        _ if global.json => output::json(outcome),
        true => output::line(format_args!("The run {id} is {}.", outcome.status)),
        false => output::line(format_args!("The run {id} will be cancelled when its process next looks.")),
    }
    Ok(Exit::Success)
}

async fn prune(global: &Global, state: &Runs, age: Duration) -> Done {
    let pruned = state.prune(age).await?;
    if global.json {
        output::json(&json!({"pruned": pruned}))
    } else {
        output::line(format_args!("Dropped {}.", counted(pruned as usize, "run")))
    }
    Ok(Exit::Success)
}
