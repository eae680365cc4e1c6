//! A conversation is a series of top runs. Its history is folded from their steps.

use workforce_core::model::Message;
use workforce_core::run::{RunRecord, Status, Step, transcript};
use workforce_core::store::RunFilter;

use super::Runs;
use crate::{Error, Result};

/// How many turns are read at a time, on the way back to the last summary.
const TURNS_AT_ONCE: usize = 16;
/// An app may show this to its customer, so it names no run and no command.
const WAITS_FOR_APPROVAL: &str =
    "Your last request is still waiting for approval. Please write again once it has been answered.";

fn turns_of(owner: &str, conversation: &str, before_turn: Option<u32>, limit: usize) -> RunFilter {
    let owner = Some(owner.to_owned());
    RunFilter {
        owner,
        conversation: Some(conversation.to_owned()),
        before_turn,
        limit: Some(limit),
        ..RunFilter::default()
    }
}

impl Runs {
    /// The last turn of a conversation of `owner`, which is a user's name, or empty for the operator.
    pub async fn last_turn(&self, owner: &str, conversation: &str) -> Result<Option<RunRecord>> {
        Ok(self.store.runs(&turns_of(owner, conversation, None, 1)).await?.pop())
    }

    /// The number of the turn after `last`. One that was interrupted is cancelled, since the conversation has moved on.
    pub(crate) async fn next_turn(&self, last: Option<&RunRecord>) -> Result<u32> {
        let Some(last @ RunRecord { conversation: Some((conversation, turn)), .. }) = last else { return Ok(0) };
        if last.is_under_way() {
            let why = format!("the conversation `{conversation}` is still on its last turn, the run {}", last.id);
            return Err(Error::Conflict(why));
        }
        match last.status {
            Status::Waiting => return Err(Error::Conflict(WAITS_FOR_APPROVAL.to_owned())),
            Status::Interrupted => drop(self.cancel(&last.id).await?),
            _ => {}
        }
        Ok(turn + 1)
    }

    /// The messages before the turn `turn`. Only the turns since the last summary are read.
    pub(crate) async fn history(&self, owner: &str, conversation: &str, turn: u32) -> Result<Vec<Message>> {
        let mut turns: Vec<Vec<Step>> = Vec::new();
        let mut before = turn;
        while before > 0 {
            let page = self.store.runs(&turns_of(owner, conversation, Some(before), TURNS_AT_ONCE)).await?;
            before = page.last().and_then(|run| run.conversation.as_ref()).map_or(0, |(_, turn)| *turn);
            for run in page {
                let steps = self.steps(&run.id).await?;
                let has_summary = steps.iter().any(|step| matches!(step, Step::Compacted { .. }));
                turns.push(steps);
                if has_summary {
                    before = 0;
                    break;
                }
            }
        }
        Ok(turns.iter().rev().fold(Vec::new(), transcript))
    }
}
