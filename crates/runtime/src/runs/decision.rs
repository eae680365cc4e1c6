//! A person's decisions: which of the waiting calls one is for, and storing it once.
//!
//! A decision that is sent again must never reach a later call, which nobody has seen.

use workforce_core::run::{CallId, Record, RunId, Step, Turn};

use super::Runs;
use crate::{Error, Result};

/// What a person says to a call that waits.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// It may run.
    Approve,
    /// It may not. The model reads the reason, unless that is blank.
    Deny(String),
    /// The answer to its question.
    Answer(String),
}

/// A verdict, and the calls that it is for.
#[derive(Clone, Debug)]
pub struct Decision {
    /// The id of one call, or of a run.
    pub id: RunId,
    /// What the person says.
    pub verdict: Verdict,
    /// The idempotency key that it came with, which is stored with it.
    pub key: Option<String>,
    /// Who decides, which is stored with an approval or a denial.
    pub by: Option<String>,
}

impl Decision {
    /// A decision with no idempotency key.
    pub fn new(id: &str, verdict: Verdict) -> Self {
        Self { id: id.into(), verdict, key: None, by: None }
    }

    fn step(&self, call: u32) -> Step {
        let key = self.key.clone();
        let by = self.by.clone();
        match &self.verdict {
            Verdict::Approve => Step::Decided { call, approved: true, reason: None, key, by },
            Verdict::Deny(reason) => {
                let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
                Step::Decided { call, approved: false, reason, key, by }
            }
            Verdict::Answer(answer) => Step::Answered { call, answer: answer.clone(), key },
        }
    }

    fn is_answer(&self) -> bool {
        matches!(self.verdict, Verdict::Answer(_))
    }

    /// The call that `record` decides, if it is a decision of this one's kind.
    fn call_decided_by(&self, record: &Record) -> Option<RunId> {
        match record.step {
            Step::Decided { call, .. } if !self.is_answer() => Some(record.run.child(call)),
            Step::Answered { call, .. } if self.is_answer() => Some(record.run.child(call)),
            _ => None,
        }
    }
}

impl Runs {
    /// Whether `decision` has been stored already, under its key. It fails if the key was used for another.
    pub async fn is_repeated(&self, decision: &Decision) -> Result<bool> {
        let Some(key) = &decision.key else { return Ok(false) };
        for record in self.store.steps_within(&decision.id.top(), 0).await? {
            let (call, is_same) = match (&record.step, &decision.verdict) {
                (Step::Decided { call, approved, key: Some(used), .. }, verdict) if used == key => {
                    (*call, !decision.is_answer() && *approved == (*verdict == Verdict::Approve))
                }
                (Step::Answered { call, key: Some(used), .. }, _) if used == key => {
                    (*call, record.step == decision.step(*call))
                }
                _ => continue,
            };
            let call = record.run.child(call);
            if is_same && call.is_within(&decision.id) {
                return Ok(true);
            }
            let why = format!("the idempotency key `{key}` was used for another decision, on the call {call}");
            return Err(Error::Conflict(why));
        }
        Ok(false)
    }

    /// The waiting calls that `decision` is for. It fails if there are none.
    ///
    /// A call's id stands for that call alone, though a delegate's run has the id of the call that started it. A run's
    /// id stands for the approvals that wait in it or under it, or for its one question, until one has been decided.
    pub(crate) async fn calls_meant(&self, decision: &Decision) -> Result<Vec<CallId>> {
        let id = &decision.id;
        let top = id.top();
        let waits = self.waits(&self.tree(&top).await?).await?.within(&top);
        let approvals = waits.approvals.iter().map(|call| (RunId::from(&call.id), call.tool.as_str()));
        let questions = waits.questions.iter().map(|call| (RunId::from(&call.id), "a question"));
        let waiting: Vec<RunId> = if decision.is_answer() {
            questions.clone().map(|(call, _)| call).collect()
        } else {
            approvals.clone().map(|(call, _)| call).collect()
        };
        if waiting.contains(id) {
            return Ok(CallId::parse(id).into_iter().collect());
        }

        let steps = self.store.steps_within(&top, 0).await?;
        let decided = steps.iter().filter_map(|record| decision.call_decided_by(record));
        let decided: Vec<RunId> = decided.filter(|call| call.is_within(id)).collect();
        let under: Vec<_> = waiting.iter().filter(|call| call.is_within(id)).collect();
        let problem = if decided.contains(id) {
            format!("the call {id} has been decided already")
        } else if under.is_empty() {
            format!("nothing waits for {} in {id}", if decision.is_answer() { "an answer" } else { "approval" })
        } else if !decided.is_empty() {
            format!("a call of the run {id} has been decided, so a decision must now name its call")
        } else if decision.is_answer() && under.len() > 1 {
            format!("the run {id} has several questions, so an answer must name its call")
        } else {
            return Ok(under.into_iter().filter_map(|call| CallId::parse(call)).collect());
        };
        let calls: Vec<String> = approvals.chain(questions).map(|(call, what)| format!("{call} ({what})")).collect();
        let help = if calls.is_empty() {
            format!("`workforce runs show {top}` has its steps")
        } else {
            format!("these calls wait: {}", calls.join(", "))
        };
        Err(Error::Conflict(format!("{problem}; {help}")))
    }

    /// Stores `decision` for `call`, unless that no longer waits. The call's run may be taking other steps meanwhile.
    pub(crate) async fn store_decision(&self, call: &CallId, decision: &Decision) -> Result<Option<Record>> {
        let step = decision.step(call.number);
        loop {
            let steps = self.steps(&call.run).await?;
            if !Turn::from_iter(&steps).awaits(&step) {
                return Ok(None);
            }
            let stored = self.append(Record::new(&call.run, 0, step.clone()), Some(steps.len() as u32)).await?;
            if stored.is_some() {
                return Ok(stored);
            }
        }
    }
}
