//! A run's events, as the lines of a tree.

use std::collections::HashMap;

use serde_json::Value;
use workforce::{Discovered, Event, EventKind, Status, Usage};
use workforce_core::run::RunId;
use workforce_models::OFFLINE;

use crate::output::{BOLD, DIM, ERROR, GOOD, NAME, WARNING, brief, counted, duration, spent};

const SHOWN_CHARS: usize = 90;

#[derive(Default)]
pub(crate) struct Steps {
    /// Whether model calls and every result get a line too.
    detailed: bool,
    usage: HashMap<String, Usage>,
    last_run: String,
    last_call: Option<u32>,
}

/// The gist of a call's arguments: the values of a few short ones.
fn gist(tool: &str, arguments: &Value) -> String {
    let text = |field: &str| arguments[field].as_str();
    match (tool, arguments.as_object()) {
        ("delegate", _) => format!("→ {}: {}", text("worker").unwrap_or_default(), text("task").unwrap_or_default()),
        ("readResource", _) => text("uri").unwrap_or_default().to_owned(),
        ("loadSkill", _) => text("name").unwrap_or_default().to_owned(),
        ("discover", _) => {
            let query = text("query").map(|query| format!("{query:?}"));
            text("domain").map(str::to_owned).into_iter().chain(query).collect::<Vec<_>>().join(" ")
        }
        (_, Some(fields)) if fields.len() <= 1 => {
            fields.values().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).collect()
        }
        _ => arguments.to_string(),
    }
}

fn found(result: &str) -> String {
    let found: Discovered = serde_json::from_str(result).unwrap_or_default();
    let listed = found.domains.iter().filter(|listing| !listing.entries.is_empty()).map(|listing| {
        let ids: Vec<&str> = listing.entries.iter().take(2).map(|entry| entry.id.as_str()).collect();
        let others = listing.entries.len() + listing.more - ids.len();
        format!(
            "{}: {}{}",
            listing.domain,
            ids.join(", "),
            if others > 0 { format!(" +{others}") } else { String::new() }
        )
    });
    Some(listed.collect::<Vec<_>>().join("; "))
        .filter(|listed| !listed.is_empty())
        .unwrap_or_else(|| "nothing".to_owned())
}

impl Steps {
    pub(crate) fn detailed() -> Self {
        Self { detailed: true, ..Self::default() }
    }

    /// The line for `event`, if it has one.
    pub(crate) fn line(&mut self, event: &Event) -> Option<String> {
        let (branch, text) = self.describe(event)?;
        // Delegates that run at once take turns on the screen, so a line that follows another's says whose it is.
        let run = RunId::from(&event.run);
        let last = RunId::from(&self.last_run);
        let follows_on = run.is_within(&last) || last.is_within(&run) || run.is_top();
        let whose =
            if follows_on { String::new() } else { format!("{DIM}{}:{DIM:#} ", brief(&event.worker, SHOWN_CHARS)) };
        self.last_run.clone_from(&event.run);
        self.last_call = match event.kind {
            EventKind::ToolCalled { call, .. } => Some(call),
            _ => None,
        };
        Some(format!("{DIM}{}{branch}{DIM:#}{whose}{text}", "│  ".repeat(event.depth())))
    }

    /// Sets what `run` has used in all, since the events of a resumed run leave out its earlier steps.
    pub(crate) fn total(&mut self, run: &str, usage: Usage) {
        self.usage.insert(run.to_owned(), usage);
    }

    fn count(&mut self, run: &str, usage: Usage) {
        let above = run.match_indices('.').map(|(at, _)| &run[..at]);
        above.chain([run]).for_each(|run| *self.usage.entry(run.to_owned()).or_default() += usage);
    }

    fn describe(&mut self, event: &Event) -> Option<(&'static str, String)> {
        let short = |text: &str| brief(text, SHOWN_CHARS);
        let call = |tool: &str, arguments| format!("{NAME}{}{NAME:#} {}", short(tool), short(&gist(tool, arguments)));
        let step = |text: String| Some(("├─ ", text));
        match &event.kind {
            EventKind::Started { models, .. } if event.depth() == 0 => Some((
                "",
                format!(
                    "{BOLD}{}{BOLD:#} {DIM}· {} · run {}{DIM:#}",
                    short(&event.worker),
                    short(&models.join(", ")),
                    event.run
                ),
            )),
            EventKind::Resumed if event.depth() == 0 => {
                Some(("", format!("{BOLD}{}{BOLD:#} {DIM}· run {} goes on{DIM:#}", short(&event.worker), event.run)))
            }
            EventKind::Replied { model, usage, millis, truncated, .. } => {
                self.count(&event.run, *usage);
                let cut = if *truncated {
                    format!(" {WARNING}cut short by the model's output limit{WARNING:#}")
                } else {
                    String::new()
                };
                let model = model.as_ref().filter(|model| (self.detailed && *model != OFFLINE) || *truncated)?;
                step(format!("{DIM}{} · {}{DIM:#}{cut}", short(model), spent(*millis, usage)))
            }
            EventKind::Compacted { usage, millis, .. } => {
                self.count(&event.run, *usage);
                step(format!("{DIM}compacted the history · {}{DIM:#}", spent(*millis, usage)))
            }
            EventKind::Discarded { reason, usage, .. } => {
                self.count(&event.run, *usage);
                step(format!("{WARNING}note{WARNING:#} {}", brief(reason, 300)))
            }
            EventKind::Retrying { reason, wait_ms, .. } => {
                step(format!("{WARNING}trying again{WARNING:#} in {}: {}", duration(*wait_ms), brief(reason, 300)))
            }
            EventKind::Notice { message, .. } | EventKind::Corrected { message, .. } => {
                step(format!("{WARNING}note{WARNING:#} {}", brief(message, 300)))
            }
            EventKind::ApprovalNeeded { tool, arguments, .. } => {
                step(format!("{} {WARNING}· needs approval{WARNING:#}", call(tool, arguments)))
            }
            EventKind::ApprovalDecided { approved, call, by, .. } => {
                let by = by.as_ref().map(|by| format!(" by {}", short(by))).unwrap_or_default();
                step(format!("call {call} was {}{by}", if *approved { "approved" } else { "denied" }))
            }
            EventKind::QuestionAsked { question, .. } => step(format!("{WARNING}asks{WARNING:#} {}", short(question))),
            EventKind::QuestionAnswered { call, answer, .. } => {
                step(format!("call {call} was answered: {}", short(answer)))
            }
            EventKind::Delayed => Some(("└─ ", format!("{WARNING}waiting for the provider{WARNING:#}"))),
            EventKind::ToolCalled { tool, arguments, .. } => step(call(tool, arguments)),
            EventKind::ToolReturned { call, tool, result, is_error, millis, .. } => {
                let is_adjacent = self.last_call == Some(*call) && self.last_run == event.run;
                let of = if is_adjacent { String::new() } else { format!("{}: ", short(tool)) };
                let time = if self.detailed { format!(" · {}", duration(*millis)) } else { String::new() };
                let text = match tool.as_str() {
                    _ if *is_error => format!("{ERROR}{of}{}{ERROR:#}{time}", brief(result, 200)),
                    "discover" => format!("{DIM}{of}{}{time}{DIM:#}", brief(&found(result), 140)),
                    "delegate" => return None,
                    _ if self.detailed => format!("{DIM}{of}{}{time}{DIM:#}", short(result)),
                    _ => return None,
                };
                Some(("│  ", text))
            }
            EventKind::Waiting => Some(("└─ ", format!("{WARNING}waiting{WARNING:#}"))),
            EventKind::Ended { status, failure, truncated, millis, .. } => {
                let style = if *status == Status::Completed { GOOD } else { ERROR };
                let usage = self.usage.get(&event.run).copied().unwrap_or_default();
                let calls = counted(usage.steps as usize, "step");
                let how = match failure {
                    Some(failure) => format!(" ({failure})"),
                    None if *truncated => format!(" {WARNING}but cut short{WARNING:#}"),
                    None => String::new(),
                };
                Some((
                    "└─ ",
                    format!("{style}{status}{style:#}{how} {DIM}· {calls} · {}{DIM:#}", spent(*millis, &usage)),
                ))
            }
            _ => None,
        }
    }
}
