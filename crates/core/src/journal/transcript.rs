//! The messages that a model is sent, folded from steps.

use std::collections::HashSet;

use super::Step;
use crate::{Message, ToolCall, ToolResult};

const NEVER_ANSWERED: &str = "This call was interrupted, and may or may not have taken effect.";

/// The conversation after `steps`, which follow `history`.
///
/// Results stand in call order, whatever order they came in, and a call that never got one is given one.
pub fn transcript<'a>(history: Vec<Message>, steps: impl IntoIterator<Item = &'a Step>) -> Vec<Message> {
    let mut messages = history;
    // The number of the last reply's first call, and where its results start.
    let (mut first_call, mut next_call, mut results_at) = (1, 1, 0);
    for step in steps {
        match step {
            Step::Asked(message) | Step::Corrected(message) => messages.push(Message::User(message.clone())),
            Step::Compacted { history, .. } => messages.clone_from(history),
            Step::Replied { message, .. } => {
                messages.push(Message::Assistant(message.clone()));
                (first_call, results_at) = (next_call, messages.len());
                next_call += message.calls.len();
                let unanswered = |call| Message::Tool(ToolResult::new(call, Err(NEVER_ANSWERED.to_owned())));
                messages.extend(message.calls.iter().map(unanswered));
            }
            Step::Returned { call, result, .. } => {
                let slot =
                    (*call as usize).checked_sub(first_call).and_then(|index| messages.get_mut(results_at + index));
                if let Some(slot) = slot {
                    *slot = Message::Tool(result.clone());
                }
            }
            _ => {}
        }
    }
    messages
}

/// Replaces ids that are empty or already used, which some servers send and others then refuse.
pub fn give_calls_ids(calls: &mut [ToolCall], earlier: &[Message]) {
    let mut used: HashSet<String> = HashSet::from([String::new()]);
    for message in earlier {
        if let Message::Assistant(reply) = message {
            used.extend(reply.calls.iter().map(|call| call.id.clone()));
        }
    }
    for call in calls {
        let mut number = used.len();
        while used.contains(&call.id) {
            call.id = format!("call_{number}");
            number += 1;
        }
        used.insert(call.id.clone());
    }
}
