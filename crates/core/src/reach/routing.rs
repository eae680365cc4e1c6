//! How a coordinator chooses without judgment: its replies are made by rule, and journalled as a model's are.

use std::sync::Arc;

use serde_json::json;

use crate::catalog::Profile;
use crate::extensions::Extensions;
use crate::model::Attachment;
use crate::model::{AssistantMessage, Message, Purpose, Request, ToolCall, ToolResult, UserMessage};
use crate::reach::Reach;
use crate::reach::prompt::worker_line;
use crate::remote::REMOTE_TOOL;
use crate::wording;

/// The most workers that a model is asked to choose from.
const MAX_CHOICES: usize = 30;

/// What ranking makes of a task.
pub enum BestFit {
    /// One worker is clearly best.
    Sure(String),
    /// A model should choose: this is the call, and these are the ids that it may name.
    Unsure(Box<Request>, Vec<String>),
}

impl Reach {
    /// The coordinator's `fallback`, if it is in reach.
    pub fn fallback(&self) -> Option<&Arc<Profile>> {
        self.delegate(self.profile().policy.fallback.as_deref()?)
    }

    /// The delegates that take turns or all get a task: in the file's order, and without one that is only a fallback.
    pub fn rota(&self) -> Vec<&Arc<Profile>> {
        let own = self.profile();
        let mut rota = self.delegates();
        rota.retain(|other| other.hirer().is_some() || own.file_admits(other));
        if let Some(named) = &own.policy.delegates {
            rota.sort_by_key(|other| {
                named.iter().position(|pattern| other.ids().any(|id| workforce_roster::pattern_matches(pattern, id)))
            });
        }
        rota
    }

    /// The steps of a sequence. A pattern stands for those in reach that it matches, and a name stays as it is written.
    pub fn sequence(&self) -> Vec<String> {
        let rota = self.rota();
        let mut steps = Vec::new();
        for named in self.profile().policy.delegates.iter().flat_map(workforce_roster::Patterns::iter) {
            if named.contains('*') {
                let matching = rota.iter().filter(|other| workforce_roster::pattern_matches(named, other.id()));
                steps.extend(matching.map(|other| other.id().to_owned()));
            } else {
                steps.push(named.to_owned());
            }
        }
        steps
    }

    /// Ranks the delegates for `task`.
    pub async fn best_fit(&self, task: &str) -> BestFit {
        let ranking = self.world.index().find(task, &self.delegate_set(), MAX_CHOICES).await;
        let ranked: Vec<_> = ranking.hits.iter().map(|hit| &self.world.staff[hit.document]).collect();
        let best = ranking.hits.first().filter(|hit| !hit.is_weak).map(|_| ranked[0].id().to_owned());
        if let Some(best) = best.as_ref().filter(|_| ranking.is_clear) {
            return BestFit::Sure(best.clone());
        }

        let mut choices = ranked.clone();
        let unranked = self.delegates().into_iter().filter(|other| ranked.iter().all(|hit| hit.id() != other.id()));
        choices.extend(unranked.take(MAX_CHOICES - choices.len()));
        let lines: Vec<String> = choices.iter().map(|other| worker_line(other)).collect();
        let request = Request {
            system: wording::choose_worker(&lines.join("\n")),
            messages: vec![Message::User(UserMessage::new(task))],
            caller: self.caller(),
            extensions: Extensions::of(self.clone()),
            purpose: Purpose::Routing { best },
            ..Request::default()
        };
        BestFit::Unsure(Box::new(request), choices.iter().map(|other| other.id().to_owned()).collect())
    }
}

/// The first of `choices` that `reply` names as a whole word.
pub fn chosen<'a>(reply: &str, choices: &'a [String]) -> Option<&'a String> {
    let words = reply.split(|c: char| !(c.is_alphanumeric() || matches!(c, '.' | '-' | '_')));
    words.map(|word| word.trim_matches('.')).find_map(|word| choices.iter().find(|id| id.eq_ignore_ascii_case(word)))
}

/// A reply that hands `task` and its `attachments` to each of `workers`.
pub fn hand_over(workers: &[String], task: &str, attachments: &[Attachment]) -> AssistantMessage {
    let call = |worker| {
        let mut arguments = json!({"worker": worker, "task": task});
        if !attachments.is_empty() {
            arguments["attachments"] = attachments.iter().map(|attachment| attachment.name.as_str()).collect();
        }
        ToolCall::new("", "delegate", arguments)
    };
    AssistantMessage { calls: workers.iter().map(call).collect(), ..AssistantMessage::default() }
}

/// The reply of a remote worker's run, which calls the program that runs it with these `arguments`.
pub fn call_remote(arguments: serde_json::Value) -> AssistantMessage {
    AssistantMessage { calls: vec![ToolCall::new("", REMOTE_TOOL, arguments)], ..AssistantMessage::default() }
}

/// One answer from the results of the calls of [`hand_over`]. With `named`, each stands under its worker's id, and it
/// fails only if all of them did.
pub fn gather(calls: &[ToolCall], results: &[&ToolResult], named: bool) -> Result<String, String> {
    let part = |(call, result): (&ToolCall, &&ToolResult)| {
        if named {
            format!("## {}\n\n{}", call.arguments["worker"].as_str().unwrap_or_default(), result.content)
        } else {
            result.content.clone()
        }
    };
    if results.iter().all(|result| result.is_error) {
        return Err(results.iter().map(|result| result.content.as_str()).collect::<Vec<_>>().join("; "));
    }
    Ok(calls.iter().zip(results).map(part).collect::<Vec<_>>().join("\n\n"))
}
