//! Which of the waiting calls a person's decision is for. A decision that is sent again must never reach a later call,
//! which nobody has seen.

use workforce_core::{Record, Step, child_run_id, is_within, top_run_id};

use crate::engine::ledger::Ledger;
use crate::{Approval, Error, Result};

/// What a person says of the calls that wait.
pub struct Decision {
    /// Whether they may run.
    pub approved: bool,
    /// What the model is told of a denial.
    pub reason: Option<String>,
    /// The idempotency key that it came with, which is stored with it.
    pub key: Option<String>,
}

/// The calls among `waiting` that `id` stands for. It fails if there are none.
///
/// A call's id stands for that call alone, though a delegate's run has the id of the call that started it. A run's id
/// stands for the calls that wait in it or under it, until one call there has been decided.
pub(super) async fn calls_meant(ledger: &Ledger, id: &str, waiting: Vec<Approval>) -> Result<Vec<Approval>> {
    if let Some(call) = waiting.iter().find(|call| call.id == id) {
        return Ok(vec![call.clone()]);
    }
    let top = top_run_id(id);
    let steps = ledger.store.steps_within(top, 0).await?;
    let decided: Vec<String> = steps.iter().filter_map(decided_call).filter(|call| is_within(call, id)).collect();
    let under: Vec<Approval> = waiting.iter().filter(|call| is_within(&call.id, id)).cloned().collect();
    if decided.is_empty() && !under.is_empty() {
        return Ok(under);
    }

    let problem = if decided.iter().any(|call| call == id) {
        format!("the call {id} has been decided already")
    } else if under.is_empty() {
        format!("nothing waits for approval in {id}")
    } else {
        format!("a call of the run {id} has been decided, so a decision must now name its call")
    };
    let calls: Vec<String> = waiting.iter().map(|call| format!("{} ({})", call.id, call.tool)).collect();
    let help = if calls.is_empty() {
        format!("`workforce runs show {top}` has its steps")
    } else {
        format!("these calls wait: {}", calls.join(", "))
    };
    Err(Error::Conflict(format!("{problem}; {help}")))
}

/// The id of the call that `record` decides.
fn decided_call(record: &Record) -> Option<String> {
    match record.step {
        Step::Decided { call, .. } => Some(child_run_id(&record.run, call)),
        _ => None,
    }
}
