//! Noticing a model that goes round in circles.

use crate::model::{ToolCall, ToolResult};
use crate::run::{Reask, Step};
use crate::wording;

/// The model is told once this many replies running have made the same call, with the same result.
const TELL_AT: usize = 3;
/// The run fails once this many have, if that call fails.
const FAIL_AT: usize = 6;

/// A call that the last replies have all made, with the same result.
#[derive(Debug, PartialEq)]
pub struct Repetition {
    tool: String,
    times: usize,
    /// What the call answers, if that is an error or a delegate's answer that was cut short.
    error: Option<String>,
}

impl Repetition {
    /// Whether the run should fail. A call that succeeds may be waiting for something to change, so it can go on.
    pub fn is_hopeless(&self) -> bool {
        self.error.is_some() && self.times >= FAIL_AT
    }

    /// The step that tells the model.
    pub fn step(&self) -> Step {
        Step::Reasked { reason: Reask::Repeating, note: wording::repeating(&self.tool, self.times) }
    }

    /// The error of a run of `worker` that ends for this.
    pub fn describe(&self, worker: &str) -> String {
        let Self { tool, times, error } = self;
        let result = match error {
            Some(error) => format!("and it failed each time: {}", crate::text::one_line(error, 600)),
            None => "with the same result".to_owned(),
        };
        format!("`{worker}` is in a loop: it made the same call to `{tool}` {times} times running, {result}")
    }
}

/// One reply's calls, each with its result.
type Round<'a> = Vec<(&'a ToolCall, &'a ToolResult)>;

/// The repetition that the `steps` of a run end in, if there is one that the model should hear of.
pub fn repetition(steps: &[Step]) -> Option<Repetition> {
    let rounds = rounds(steps);
    let repeated = rounds.last()?.iter().map(|(call, result)| {
        let is_same = |(other_call, other_result): &(&ToolCall, &ToolResult)| {
            other_call.name == call.name
                && other_call.arguments == call.arguments
                && other_result.content == result.content
        };
        let times = rounds.iter().rev().take_while(|round| round.iter().any(is_same)).count();
        let error = (result.is_error || result.truncated).then(|| result.content.clone());
        Repetition { tool: call.name.clone(), times, error }
    });
    repeated
        .filter(|repeated| repeated.times >= TELL_AT)
        .max_by_key(|repeated| (repeated.is_hopeless(), repeated.times))
}

fn rounds(steps: &[Step]) -> Vec<Round<'_>> {
    let mut rounds: Vec<Round<'_>> = Vec::new();
    let mut calls: &[ToolCall] = &[];
    for step in steps {
        match step {
            Step::Replied { message, .. } => {
                calls = &message.calls;
                rounds.push(Vec::new());
            }
            Step::Returned { result, .. } => {
                let call = calls.iter().find(|call| call.id == result.call_id);
                if let Some((round, call)) = rounds.last_mut().zip(call) {
                    round.push((call, result));
                }
            }
            _ => {}
        }
    }
    rounds
}
