//! What runs wait for, as their turns say, and waking them when a time has come.

use std::collections::HashMap;

use workforce_core::run::{CallNote, CallState, Record, RunId, RunRecord, Status, Step, Turn, WaitFor};
use workforce_core::store::RunFilter;

use super::Runs;
use crate::outcome::Waits;
use crate::{Approval, Question, Result};

/// What each unfinished run of a tree itself waits for.
pub(crate) struct TreeWaits(Vec<(RunId, Waits)>);

impl TreeWaits {
    /// Those of `run` and of the runs under it.
    pub(crate) fn within(&self, run: &RunId) -> Waits {
        let mut all = Waits::default();
        for (_, own) in self.0.iter().filter(|(id, _)| id.is_within(run)) {
            all.approvals.extend_from_slice(&own.approvals);
            all.questions.extend_from_slice(&own.questions);
            all.outage = all.outage.or_else(|| own.outage.clone());
            all.retry_at = all.retry_at.into_iter().chain(own.retry_at).min();
        }
        all
    }
}

fn approval(run: &RunRecord, CallNote { call, tool, arguments, warning, replaces, .. }: CallNote) -> Approval {
    Approval { id: run.id.call(call).to_string(), worker: run.worker.clone(), tool, arguments, warning, replaces }
}

fn own_waits(run: &RunRecord, steps: &[Step]) -> Waits {
    let turn: Turn = steps.iter().collect();
    let mut waits = Waits { retry_at: run.wake_at, ..Waits::default() };
    for open in turn.open_calls() {
        let CallState::Waiting(wait) = open.state else { continue };
        let is_request = |step: &&Step| step.call() == Some(open.call) && !step.is_from_outside();
        match steps.iter().rfind(is_request).cloned() {
            Some(Step::Held(note)) if wait == WaitFor::Approval => waits.approvals.push(approval(run, note)),
            Some(Step::Questioned { question, .. }) => waits.questions.push(Question {
                id: run.id.call(open.call).to_string(),
                worker: run.worker.clone(),
                question: question.text,
                choices: question.choices,
            }),
            _ => {}
        }
    }
    let holds = steps.iter().filter_map(Step::hold).filter(|hold| turn.holds().contains(&hold.call));
    waits.approvals.extend(holds.map(|hold| approval(run, hold.clone())));
    let is_progress = |step: &&Step| !matches!(step, Step::Parked { .. } | Step::Woken | Step::Resumed);
    if let Some(Step::Deferred { error, .. }) = steps.iter().rfind(is_progress) {
        waits.outage = Some(error.clone());
    }
    waits
}

impl Runs {
    pub(crate) async fn waits(&self, runs: &[RunRecord]) -> Result<TreeWaits> {
        let mut waits = Vec::new();
        for run in runs.iter().filter(|run| !run.status.is_finished()) {
            waits.push((run.id.clone(), own_waits(run, &self.steps(&run.id).await?)));
        }
        Ok(TreeWaits(waits))
    }

    /// The turns of `run` and of the runs under it, but for those that are over.
    pub(crate) async fn turns_within(&self, run: &RunId) -> Result<HashMap<RunId, Turn>> {
        let mut turns = HashMap::new();
        for run in self.store.runs(&RunFilter::within(run)).await? {
            if !run.status.is_finished() {
                let turn = self.steps(&run.id).await?.iter().collect();
                turns.insert(run.id, turn);
            }
        }
        Ok(turns)
    }

    /// As [`turns_within`](Self::turns_within), for telling what is blocked. The steps of a run that does not wait are
    /// not read, and its turn is given as a new one.
    pub(crate) async fn parked_turns_within(&self, run: &RunId) -> Result<HashMap<RunId, Turn>> {
        let statuses = vec![Status::Running, Status::Interrupted, Status::Waiting];
        let mut turns = HashMap::new();
        for run in self.store.runs(&RunFilter { statuses, ..RunFilter::within(run) }).await? {
            let steps = if run.status == Status::Waiting { self.steps(&run.id).await? } else { Vec::new() };
            turns.insert(run.id, steps.iter().collect());
        }
        Ok(turns)
    }

    /// Ends the delay of the delegate `run`, if it is parked with one. Of several processes that try, one does it.
    pub(crate) async fn end_delay(&self, run: &RunId) -> Result<Option<Record>> {
        let steps = self.steps(run).await?;
        if !matches!(steps.last(), Some(Step::Parked { wake_at: Some(_), .. })) {
            return Ok(None);
        }
        self.append(Record::new(run, 0, Step::Resumed), Some(steps.len() as u32)).await
    }

    /// Tells the top run that a wait has ended in `run`. A driver that has not seen this cannot park the top run, and
    /// one that has been parked shows as interrupted until it is driven again.
    pub(crate) async fn wake_top(&self, run: &RunId) -> Result<()> {
        if !run.is_top() {
            self.append(Record::new(&run.top(), 0, Step::Woken), None).await?;
        }
        Ok(())
    }
}
