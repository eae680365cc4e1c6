//! `workforce triggers`.

use clap::Subcommand;
use serde_json::Value;
use workforce::{Firing, FiringOutcome, TriggerStatus, Workforce};

use super::run::or_stdin;
use crate::args::Global;
use crate::failure::{Done, Exit, Failure};
use crate::follow::Follower;
use crate::output::{self, local_time};

#[derive(Subcommand)]
pub(crate) enum Action {
    /// Start one now, even if it is off or paused
    Fire {
        /// WORKER/NAME
        trigger: String,
        /// JSON that follows the task as a webhook's body would, or `-` to read it from stdin
        #[arg(long, value_name = "JSON")]
        body: Option<String>,
    },
    /// Keep one from firing, in every process
    Pause {
        /// WORKER/NAME, or WORKER for all of its triggers
        trigger: String,
    },
    /// Let one fire again
    Resume {
        /// WORKER/NAME, or WORKER for all of its triggers
        trigger: String,
    },
}

pub(super) async fn run(global: &Global, team: &Workforce, action: Option<Action>) -> Done {
    match action {
        Some(Action::Fire { trigger, body }) => return fire(global, team, &trigger, body).await,
        Some(Action::Pause { trigger }) => team.pause_trigger(&trigger).await?,
        Some(Action::Resume { trigger }) => team.resume_trigger(&trigger).await?,
        None => {}
    }
    match team.triggers().await? {
        triggers if global.json => output::json(&triggers),
        triggers if triggers.is_empty() => output::line("No worker has `triggers`."),
        triggers => output::table("", triggers.iter().map(row)),
    }
    Ok(Exit::Success)
}

async fn fire(global: &Global, team: &Workforce, trigger: &str, body: Option<String>) -> Done {
    let body = body.map(or_stdin).transpose()?.map(|body| serde_json::from_str::<Value>(&body)).transpose();
    let body = body.map_err(|error| Failure::said(format_args!("the body is not JSON: {error}")))?;
    let triggers = &team.host().triggers;
    let run = triggers.start(triggers.by_hand(trigger, body.as_ref())?).await?;
    let mut follower = Follower::new(global, team);
    let outcome = follower.follow(run).await?;
    Ok(follower.conclude(&outcome))
}

/// A trigger's id, what it is, what comes next and what came last.
pub(super) fn row(trigger: &TriggerStatus) -> [String; 4] {
    let id = format!("{}/{}", trigger.worker, trigger.name);
    let what = match &trigger.schedule {
        Some(schedule) => format!("{schedule} {}", trigger.timezone.as_deref().unwrap_or("UTC")),
        None => format!("POST /hooks/{id}"),
    };
    let next = match (&trigger.off, trigger.next) {
        (Some(why), _) => format!("off: {why}"),
        _ if trigger.paused => "paused".to_owned(),
        (None, Some(next)) => format!("next {}", local_time(next)),
        (None, None) => "on".to_owned(),
    };
    [id, what, next, trigger.last.as_ref().map(last).unwrap_or_default()]
}

fn last(firing: &Firing) -> String {
    let run = firing.run.as_deref().unwrap_or_default();
    let outcome = match firing.outcome {
        FiringOutcome::Started => format!("started {run}"),
        FiringOutcome::Skipped => format!("skipped, since {run} was unfinished"),
        _ => firing.error.clone().unwrap_or_else(|| "missed".to_owned()),
    };
    format!("last {}: {outcome}", local_time(firing.at))
}
