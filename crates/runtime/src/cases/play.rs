//! Playing the turns of one case.

use std::path::Path;
use std::time::Instant;

use serde_json::json;
use workforce_core::run::RunId;
use workforce_core::text::one_line;
use workforce_roster::{Action, Case, digest, pattern_matches};

use super::CaseResult;
use super::canned::Canned;
use super::judge::{self, Seen};
use super::recording::Recorder;
use crate::{Error, Outcome, Result, Task, Workforce};

/// What one worker's cases run on.
pub(super) struct Stage<'a> {
    pub(super) team: &'a Workforce,
    pub(super) worker: &'a str,
    pub(super) path: &'a Path,
    pub(super) recorder: Option<&'a Recorder>,
    pub(super) canned: &'a Canned,
}

/// What the replies to the turn `number` of `case` are recorded under.
fn recording_key(case: &Case, number: usize) -> String {
    if case.then.is_empty() && case.results.is_empty() {
        return case.request.clone();
    }
    let turns: Vec<_> = case.turns().map(|turn| (turn.action as u8, &turn.request)).collect();
    let digest = digest(&json!([turns, case.results]));
    format!("{} (turn {}, {})", case.request, number + 1, &digest[digest.len() - 8..])
}

impl Stage<'_> {
    /// The verdict on one case, and whether a run of it failed for another reason than a stale recording.
    pub(super) async fn play(&self, case: &Case) -> (CaseResult, bool) {
        let started = Instant::now();
        let mut result = CaseResult::new(self.worker, &case.name, self.path, Vec::new());
        let conversation = (!case.then.is_empty()).then(RunId::random);
        let mut last: Option<Seen> = None;
        let mut has_failed = false;
        result.failures.extend(self.canned.load(self.team, case).await.err());

        for (number, turn) in case.turns().enumerate() {
            if !result.failures.is_empty() {
                break;
            }
            if let Some(recorder) = self.recorder.filter(|_| turn.action == Action::Ask) {
                recorder.start_case(&recording_key(case, number));
            }
            let seen = self.take(turn, conversation.as_deref(), last.as_ref()).await;
            has_failed = !seen.as_ref().is_ok_and(|seen| seen.outcome.error.is_none());
            // A decision goes on with the same run, and so with its recording.
            let ends_run = has_failed || case.then.get(number).is_none_or(|next| next.action == Action::Ask);
            let staleness = self.recorder.filter(|_| ends_run).and_then(|recorder| recorder.finish_case(has_failed));
            has_failed &= staleness.is_none();
            result.failures = match (staleness, &seen) {
                (Some(stale), _) => vec![stale],
                (None, Ok(seen)) => judge::failures(self.team, turn, seen).await,
                (None, Err(error)) => vec![error.to_string()],
            };
            if !case.then.is_empty() {
                result.failures.iter_mut().for_each(|failure| *failure = format!("turn {}: {failure}", number + 1));
                // The turns that are not played would be missing from a recording.
                has_failed |= !result.failures.is_empty() && number < case.then.len();
            }
            result.models.extend(seen.as_ref().map(Seen::models).unwrap_or_default());
            last = seen.ok();
        }

        // A replay answers under the name of today's default model, which need not be the one that was recorded.
        let replaying = self.recorder.filter(|recorder| recorder.replays());
        if let Some(recorded) = replaying.map(Recorder::models).filter(|models| !models.is_empty()) {
            result.models = recorded;
        }
        result.models.sort();
        result.models.dedup();
        result.replayed = replaying.is_some();
        result.passed = result.failures.is_empty();
        result.passes = u32::from(result.passed);
        result.seconds = started.elapsed().as_secs_f64();
        (result, has_failed)
    }

    async fn take(&self, turn: &Case, conversation: Option<&str>, last: Option<&Seen>) -> Result<Seen> {
        let Some(last) = last.filter(|_| turn.action != Action::Ask) else {
            let task = conversation.into_iter().fold(Task::new(self.worker, &turn.request), Task::conversation);
            return Seen::after(self.team, self.team.start(task).await?.outcome().await?, None).await;
        };
        let Outcome { approvals, questions, .. } = &last.outcome;
        let run = if turn.action == Action::Answer {
            let question = questions.first().ok_or_else(|| not_waiting("a question", &last.outcome))?;
            self.team.answer(&question.id, &turn.request).await?
        } else {
            let call = approvals.iter().find(|call| pattern_matches(&turn.request, &call.tool));
            let call = call.ok_or_else(|| not_waiting(&format!("a call of `{}`", turn.request), &last.outcome))?;
            if turn.action == Action::Approve {
                self.team.approve(&call.id).await?
            } else {
                self.team.deny(&call.id, "").await?
            }
        };
        Seen::after(self.team, run.outcome().await?, Some(last)).await
    }
}

fn not_waiting(expected: &str, outcome: &Outcome) -> Error {
    let instead = match (outcome.approvals.first(), outcome.questions.first()) {
        (Some(call), _) => format!("`{}` waits for approval", call.tool),
        (None, Some(question)) => format!("it asks: {}", one_line(&question.question, 200)),
        (None, None) => format!("it has answered: {}", one_line(&outcome.text(), 400)),
    };
    Error::Conflict(format!("{expected} was expected to wait, but {instead}"))
}
