//! Running one case, and saying how it fell short.

use std::collections::BTreeSet;

use serde_json::Value;
use workforce_core::catalog::RESOURCE_SCHEME;
use workforce_core::discovery::Discovered;
use workforce_core::discovery::Entry;
use workforce_core::discovery::Query;
use workforce_core::discovery::{MAX_LIMIT, RESOURCES, SKILLS, WORKERS};
use workforce_core::run::Status;
use workforce_core::text::{did_you_mean, one_line, quoted};
use workforce_core::tool::names::{BUILT_IN_TOOL_NAMES, OWN_TOOL_NAMES};
use workforce_models::OFFLINE;
use workforce_roster::{Case, foreign_tool, pattern_matches};

use crate::Event;
use crate::EventKind;
use crate::Outcome;
use crate::Result;
use crate::Workforce;

const RIVALS_SHOWN: usize = 5;

/// What a run and its delegates did.
pub(super) struct Seen {
    pub(super) outcome: Outcome,
    events: Vec<Event>,
}

impl Seen {
    /// What the run of `outcome` has done since it was `last` seen.
    pub(super) async fn after(team: &Workforce, outcome: Outcome, last: Option<&Self>) -> Result<Self> {
        let mut events = team.events(&outcome.run).await?;
        let earlier = last.and_then(|last| last.events.last()?.position);
        events.retain(|event| event.position > earlier);
        Ok(Self { outcome, events })
    }

    pub(super) fn models(&self) -> Vec<String> {
        let models = self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Replied { model, .. } => model.clone(),
            _ => None,
        });
        models.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Each run that started: its worker, its task, and whether it was a delegate.
    fn runs(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Started { task, .. } => Some((event.worker.as_str(), task.as_str(), event.depth() > 0)),
            _ => None,
        })
    }

    /// Each call: its tool, its arguments, and whether it went through. One that waits for approval counts as made.
    fn calls(&self) -> impl Iterator<Item = (&str, &Value, bool)> {
        self.events.iter().filter_map(|event| match &event.kind {
            EventKind::ToolCalled { call, tool, arguments, .. }
            | EventKind::ApprovalNeeded { call, tool, arguments, .. } => {
                let refused = self.events.iter().any(|other| {
                    other.run == event.run
                        && matches!(other.kind, EventKind::ToolReturned { call: of, is_error: true, .. } if of == *call)
                });
                Some((tool.as_str(), arguments, !refused))
            }
            _ => None,
        })
    }

    fn used(&self, wanted: &str, field: &str) -> Vec<&str> {
        let calls = self.calls().filter(|(tool, _, went_through)| *tool == wanted && *went_through);
        calls.filter_map(|(_, arguments, _)| arguments[field].as_str()).map(bare_id).collect()
    }

    /// The resources that were quoted to a language model, after a request or by `discover`. `offline` uses no quote.
    fn quoted_resources(&self) -> Vec<String> {
        let is_by_language_model = |run: &str| {
            let mut replies = self.events.iter().filter(|event| event.run == run);
            replies.any(|it| matches!(&it.kind, EventKind::Replied { model: Some(name), .. } if name != OFFLINE))
        };
        let mut ids = Vec::new();
        for event in self.events.iter().filter(|event| is_by_language_model(&event.run)) {
            match &event.kind {
                EventKind::Started { passages, .. } => ids.extend_from_slice(passages),
                EventKind::ToolReturned { tool, result, .. } if tool == "discover" => {
                    let found: Discovered = serde_json::from_str(result).unwrap_or_default();
                    ids.extend(found.entries().filter(|entry| entry.excerpt.is_some()).map(|entry| entry.id.clone()));
                }
                _ => {}
            }
        }
        ids
    }
}

fn bare_id(uri: &str) -> &str {
    uri.strip_prefix(RESOURCE_SCHEME).unwrap_or(uri)
}

fn instead(actual: &[&str]) -> String {
    let actual: BTreeSet<&str> = actual.iter().copied().collect();
    if actual.is_empty() { "none".to_owned() } else { quoted(actual, ", ") }
}

/// The expectations of `case` that `seen` does not meet.
pub(super) async fn failures(team: &Workforce, case: &Case, seen: &Seen) -> Vec<String> {
    let mut failures: Vec<String> = seen.outcome.error.iter().map(|error| format!("the run failed: {error}")).collect();
    let among = |actual: &[&str], wanted: &str| actual.iter().any(|name| pattern_matches(wanted, name));
    let delegates: Vec<&str> =
        seen.runs().filter(|(.., is_delegate)| *is_delegate).map(|(worker, ..)| worker).collect();
    let tools: Vec<&str> = seen.calls().map(|(tool, ..)| tool).collect();
    let mut skills = seen.used("loadSkill", "name");
    let invoked = case.request.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    if let Ok(reach) = team.host().world.reach(&seen.outcome.worker).await {
        skills.extend(invoked.filter(|name| reach.invocable_skills().any(|skill| *skill.name == **name)));
    }
    let quoted_resources = seen.quoted_resources();
    let mut resources = seen.used("readResource", "uri");
    resources.extend(quoted_resources.iter().map(String::as_str));

    for (wanted, actual, what, domain) in [
        (&case.delegated_to, &delegates, "delegated to", Some(WORKERS)),
        (&case.skill_loaded, &skills, "skills loaded", Some(SKILLS)),
        (&case.resource_read, &resources, "resources read", Some(RESOURCES)),
        (&case.tool_called, &tools, "tools called", None),
    ] {
        for wanted in wanted.iter().map(|wanted| bare_id(wanted)).filter(|wanted| !among(actual, wanted)) {
            let why = match domain {
                Some(domain) => ranking(team, seen, domain, wanted).await,
                None => String::new(),
            };
            failures.push(format!("{what}: {}, but `{wanted}` was expected{why}", instead(actual)));
        }
    }
    for (unwanted, actual, what) in
        [(&case.not_delegated_to, &delegates, "delegated to"), (&case.tool_not_called, &tools, "called")]
    {
        failures.extend(
            unwanted
                .iter()
                .filter(|name| among(actual, name))
                .map(|name| format!("it {what} `{name}`, and should not have")),
        );
    }

    failures.extend(wrong_calls(case, seen));
    failures.extend(slips(team, case));

    // Case and line breaks are a model's whim, so they do not count.
    let plain = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let answer = seen.outcome.text();
    let shown = match seen.outcome.status {
        Status::Waiting => "there is no answer, because the run waits for a person".to_owned(),
        _ => format!("answer: {}", one_line(&answer, 400)),
    };
    for (texts, should_hold, verb) in [(&case.answer_contains, true, "lacks"), (&case.answer_lacks, false, "holds")] {
        let wrong = texts.iter().filter(|text| plain(&answer).contains(&plain(text)) != should_hold);
        failures.extend(wrong.map(|text| format!("the answer {verb} {text:?}\n{shown}")));
    }
    failures
}

/// Whether `actual` has all that `wanted` has. A text may hold `*`, and numbers compare by value.
fn has_all(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, wanted)| has_all(&actual[name], wanted)),
        (Value::String(actual), Value::String(wanted)) => pattern_matches(wanted, actual),
        (Value::Number(actual), Value::Number(wanted)) => actual.as_f64() == wanted.as_f64(),
        _ => actual == wanted,
    }
}

fn wrong_calls(case: &Case, seen: &Seen) -> Vec<String> {
    let mut failures = Vec::new();
    for (calls, should_be_made) in [(&case.called_with, true), (&case.not_called_with, false)] {
        for (tool, wanted) in calls {
            let made: Vec<&Value> = seen.calls().filter(|(name, ..)| name == tool).map(|(_, it, _)| it).collect();
            if made.iter().any(|arguments| has_all(arguments, wanted)) != should_be_made {
                let made: Vec<String> = made.iter().map(|arguments| one_line(&arguments.to_string(), 300)).collect();
                let made = if made.is_empty() { "never".to_owned() } else { made.join(", ") };
                let not = if should_be_made { "" } else { "no " };
                failures.push(format!("expected: {not}`{tool}` with {wanted}\ncalled:   {made}"));
            }
        }
    }
    let mut waiting: Vec<&str> = seen.outcome.approvals.iter().map(|call| call.tool.as_str()).collect();
    waiting.extend(seen.outcome.questions.first().map(|_| "askUser"));
    let missing = case.waits_for.iter().filter(|wanted| !waiting.iter().any(|tool| pattern_matches(wanted, tool)));
    failures.extend(missing.map(|wanted| format!("waiting: {}, but `{wanted}` was expected", instead(&waiting))));
    failures
}

/// Names that are slips for real ones. What must not happen to a misspelt name never does, so its case would always pass.
fn slips(team: &Workforce, case: &Case) -> Vec<String> {
    let snapshot = team.host().world.snapshot();
    let workers = || snapshot.catalog.roster.workers.keys().map(|id| id.as_str());
    let granted = || snapshot.catalog.grants.tool_names();
    let tools = || BUILT_IN_TOOL_NAMES.into_iter().chain(OWN_TOOL_NAMES).chain(granted());
    let mut slips = Vec::new();
    for name in case.delegated_to.iter().chain(&case.not_delegated_to).filter(|name| !name.contains('*')) {
        let is_remote = |remote: &String| name.split('.').next() == Some(remote);
        let comes_later = name.starts_with("hired.") || snapshot.catalog.roster.config.remotes.keys().any(is_remote);
        if !comes_later && workers().all(|id| id != name) {
            slips.extend(did_you_mean(name, workers()).map(|hint| format!("there is no worker `{name}`: {hint}")));
        }
    }
    for name in
        case.tool_called.iter().chain(&case.tool_not_called).chain(case.not_called_with.iter().map(|(it, _)| it))
    {
        if !name.contains('*') && tools().all(|tool| tool != name) {
            let ours = foreign_tool(name).map(|tool| format!("did you mean `{tool}`?"));
            let hint = ours.or_else(|| did_you_mean(name, tools()));
            slips.extend(hint.map(|hint| format!("there is no tool `{name}`: {hint}")));
        }
    }
    slips
}

/// Where `wanted` stood in what each worker of the run could discover for its task.
async fn ranking(team: &Workforce, seen: &Seen, domain: &str, wanted: &str) -> String {
    let mut lines = String::new();
    for (worker, task) in seen.runs().map(|(worker, task, _)| (worker, task)).collect::<BTreeSet<_>>() {
        let Ok(reach) = team.host().world.reach(worker).await else { continue };
        let in_reach = match domain {
            WORKERS => reach.delegate(wanted).is_some(),
            SKILLS => reach.skill(wanted).is_some(),
            _ => reach.resource(wanted).is_some(),
        };
        if !in_reach {
            lines += &format!("\n`{wanted}` is not in the reach of `{worker}`");
            continue;
        }
        let found = reach.discover(&Query::search(task).full().page(0, MAX_LIMIT)).await;
        let same_kind =
            || found.domains.iter().filter(|listing| listing.domain == domain).flat_map(|listing| &listing.entries);
        let own = same_kind().find(|entry| entry.id == wanted);
        let others =
            found.domains.iter().filter(|listing| listing.domain != domain).flat_map(|listing| &listing.entries);
        let above = same_kind()
            .take_while(|entry| entry.id != wanted)
            .chain(others.filter(|entry| entry.fit >= own.and_then(|own| own.fit)));
        let named = |entry: &Entry| format!("{} `{}` (fit {:.2})", entry.kind, entry.id, entry.fit.unwrap_or_default());
        let above: Vec<String> = above.take(RIVALS_SHOWN).map(named).collect();
        let above = if above.is_empty() { "nothing".to_owned() } else { above.join(", ") };
        lines += &match own {
            Some(own) => format!("\nfor `{worker}`, ranked above {}: {above}", named(own)),
            None => format!("\nfor `{worker}`, `{wanted}` shares no word with the request; ranked above it: {above}"),
        };
    }
    lines
}
