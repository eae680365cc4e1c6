//! The messages that a model is sent, folded from steps.

use std::collections::HashSet;

use super::{Ending, Step};
use crate::failure::Failure;
use crate::model::{AssistantMessage, Message, ToolCall, ToolResult, UserMessage};
use crate::wording;

/// The conversation after the `steps` of one run, which follow `history`.
///
/// Results stand in call order, whatever order they came in, and a call that never got one is given one. A turn that
/// ended with no answer is marked as closed, or is left out.
pub fn transcript<'a>(history: Vec<Message>, steps: impl IntoIterator<Item = &'a Step>) -> Vec<Message> {
    let mut fold = Fold { messages: history, ..Fold::default() };
    for step in steps {
        fold.apply(step);
    }
    fold.messages
}

#[derive(Default)]
struct Fold<'a> {
    messages: Vec<Message>,
    request: Option<UserMessage>,
    /// How many calls the replies before the last one made.
    earlier_calls: usize,
    /// The calls of the last reply, and where their results start in `messages`.
    calls: &'a [ToolCall],
    results_at: usize,
    tools_called: Vec<&'a str>,
    /// The results that hooks hold, each after the numbers of its wait and its call.
    held: Vec<(u32, u32, &'a ToolResult)>,
}

impl<'a> Fold<'a> {
    fn apply(&mut self, step: &'a Step) {
        match step {
            Step::Asked(message) => {
                let mut message = message.clone();
                self.messages.append(&mut message.earlier);
                self.request = Some(message.clone());
                self.messages.push(Message::User(message));
            }
            Step::Corrected(message) => self.messages.push(Message::User(message.clone())),
            Step::Reasked { note, .. } => self.add_note(note),
            Step::Compacted { history, .. } => self.messages.clone_from(history),
            Step::Replied { message, .. } => {
                self.messages.push(Message::Assistant(message.clone()));
                self.earlier_calls += self.calls.len();
                self.calls = &message.calls;
                self.results_at = self.messages.len();
                let never_ran = |call| Message::Tool(ToolResult::new(call, Err(wording::CALL_NEVER_RAN.to_owned())));
                self.messages.extend(message.calls.iter().map(never_ran));
            }
            Step::Called(note) => {
                self.tools_called.push(&note.tool);
                if let Some(result) = self.result_of(note.call) {
                    wording::CALL_INTERRUPTED.clone_into(&mut result.content);
                }
            }
            Step::Returned { call, result, hold: None, .. } => self.set_result(*call, result.clone()),
            Step::Returned { call, result, hold: Some(hold), .. } => {
                self.held.push((hold.call, *call, result));
                self.set_result(*call, withheld(result, None));
            }
            Step::Decided { call: number, approved, reason, .. } => {
                if let Some(&(_, call, result)) = self.held.iter().find(|(hold, ..)| hold == number) {
                    self.set_result(call, if *approved { result.clone() } else { withheld(result, reason.as_deref()) });
                }
            }
            Step::Ended(Ending::Failed { failure: Failure::Refusal, .. }) => self.leave_out_turn(),
            Step::Ended(Ending::Failed { .. }) => self.close_turn(wording::TURN_FAILED),
            Step::Ended(Ending::Cancelled) => self.close_turn(wording::TURN_CANCELLED),
            _ => {}
        }
    }

    fn set_result(&mut self, call: u32, result: ToolResult) {
        if let Some(slot) = self.result_of(call) {
            *slot = result;
        }
    }

    fn result_of(&mut self, call: u32) -> Option<&mut ToolResult> {
        let index = (call as usize).checked_sub(self.earlier_calls + 1)?;
        match self.messages.get_mut(self.results_at + index)? {
            Message::Tool(result) => Some(result),
            _ => None,
        }
    }

    /// Some providers refuse a user's message straight after a tool's result, so a note there joins that result.
    fn add_note(&mut self, note: &str) {
        match self.messages.last_mut() {
            Some(Message::Tool(result)) => result.content = wording::with_note(&result.content, note),
            _ => self.messages.push(Message::User(UserMessage::from_framework(note))),
        }
    }

    /// A turn that did nothing is left out, since its request may be what the provider refused.
    fn close_turn(&mut self, mark: &str) {
        if self.earlier_calls + self.calls.len() == 0 {
            return self.leave_out_turn();
        }
        match self.messages.last_mut() {
            Some(Message::Assistant(reply)) => reply.text = format!("{}\n\n{mark}", reply.text),
            _ => {
                self.messages.push(Message::Assistant(AssistantMessage { text: mark.to_owned(), ..Default::default() }))
            }
        }
    }

    fn leave_out_turn(&mut self) {
        let is_request =
            |message: &Message| matches!(message, Message::User(user) if Some(user) == self.request.as_ref());
        let Some(start) = self.messages.iter().rposition(is_request) else { return };
        self.messages.truncate(start);
        if !self.tools_called.is_empty() {
            let note = wording::turn_refused(&self.tools_called.join(", "));
            self.messages.push(Message::User(UserMessage::from_framework(note)));
        }
    }
}

fn withheld(result: &ToolResult, reason: Option<&str>) -> ToolResult {
    let content = wording::result_withheld(reason.unwrap_or(wording::NOT_APPROVED));
    ToolResult { content, is_error: true, failure: Some(Failure::Denied), attachments: Vec::new(), ..result.clone() }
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
