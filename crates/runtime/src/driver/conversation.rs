//! A conversation is a series of top runs. Its history is folded from their steps.

use workforce_core::text::one_line;
use workforce_core::{Message, RunFilter, Status, Step, Store, transcript};

use crate::engine::ledger::Ledger;
use crate::{Error, Result};

const MAX_ID_BYTES: usize = 256;

fn turns_of(conversation: &str) -> RunFilter {
    RunFilter { conversation: Some(conversation.to_owned()), ..RunFilter::default() }
}

/// Refuses an id that a caller made up, if it is unfit to be stored and shown.
pub(super) fn check_id(what: &str, id: &str) -> Result<()> {
    match id.trim().is_empty() || id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
        true => Err(Error::Invalid(format!(
            "the {what} `{}` must be 1 to {MAX_ID_BYTES} bytes of printable text",
            one_line(id, 40)
        ))),
        false => Ok(()),
    }
}

/// The number of the next turn. A turn that was interrupted is cancelled, since the conversation has moved on.
pub(super) async fn next_turn(ledger: &Ledger, conversation: &str, worker: &str) -> Result<u32> {
    let latest = ledger.store.runs(&RunFilter { limit: Some(1), ..turns_of(conversation) }).await?;
    let Some(last) = latest.first() else { return Ok(0) };
    let busy = |why: String| Err(Error::Conflict(format!("the conversation `{conversation}` {why}")));
    match last.status {
        _ if last.worker != worker => return busy(format!("is with `{}`; start another for `{worker}`", last.worker)),
        Status::Running => return busy(format!("is still on its last turn, the run {}", last.id)),
        Status::Waiting => return busy(format!("waits for approval; approve, deny or cancel the run {}", last.id)),
        Status::Interrupted => drop(ledger.cancel(&last.id).await?),
        _ => {}
    }
    Ok(last.conversation.as_ref().map_or(0, |(_, turn)| turn + 1))
}

/// The messages before the turn `turn`. Only the turns since the last compaction are read.
pub(super) async fn history(store: &dyn Store, conversation: &str, turn: u32) -> Result<Vec<Message>> {
    let mut turns: Vec<Vec<Step>> = Vec::new();
    for run in store.runs(&turns_of(conversation)).await? {
        if run.conversation.is_some_and(|(_, earlier)| earlier < turn) {
            turns.push(store.steps(&run.id).await?.into_iter().map(|record| record.step).collect());
        }
        if turns.last().is_some_and(|steps| steps.iter().any(|step| matches!(step, Step::Compacted { .. }))) {
            break;
        }
    }
    Ok(turns.iter().rev().fold(Vec::new(), transcript))
}
