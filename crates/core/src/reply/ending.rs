//! The table of endings: what follows a reply that calls no tool.

use crate::failure::Failure;
use crate::model::UserMessage;
use crate::run::{Ending, Reask, Step};
use crate::schema::Schema;
use crate::wording;

/// How often a model is asked again, for each reason, before the run ends as it stands.
const MAX_RETRIES: usize = 2;

impl Step {
    /// The step that asks a delegate for what it has found so far.
    pub fn sum_up() -> Self {
        Self::Reasked { reason: Reask::SumUp, note: wording::SUM_UP.to_owned() }
    }
}

/// What a reply that calls no tool leads to.
#[derive(Debug, PartialEq)]
pub enum Conclusion {
    /// The run is over.
    End(Ending),
    /// The model is called again, once this step is stored.
    AskAgain(Box<Step>),
}

/// Whether the run has been asked for its last reply.
pub fn is_summing_up(steps: &[Step]) -> bool {
    steps.iter().any(|step| matches!(step, Step::Reasked { reason: Reask::SumUp, .. }))
}

/// What follows the last reply among the `steps` of a run of `worker`, whose answer must satisfy `output`.
pub fn conclude(steps: &[Step], worker: &str, output: Option<&Schema>) -> Conclusion {
    let attempt = Attempt::of(steps);
    let is_last_reply = is_summing_up(steps);
    let may_retry = |retries: usize| attempt.is_by_model && retries < MAX_RETRIES && !is_last_reply;
    let ask_again =
        |reason, note: &str| Conclusion::AskAgain(Box::new(Step::Reasked { reason, note: note.to_owned() }));
    let fail = |failure, error| Conclusion::End(Ending::Failed { error, failure });

    if attempt.has_unreadable_call || (attempt.is_by_model && attempt.text.trim().is_empty()) {
        let (note, problem) = if attempt.has_unreadable_call {
            (wording::CALL_WAS_UNREADABLE, "wrote a tool call that could not be read")
        } else if attempt.is_cut {
            (wording::REPLY_WAS_EMPTY, "reached its output limit, `max_tokens`, before it had answered")
        } else {
            (wording::REPLY_WAS_EMPTY, "gave an empty reply")
        };
        if may_retry(attempt.unusable_replies) {
            return ask_again(Reask::Unusable, note);
        }
        if is_last_reply {
            return fail(Failure::Budget, format!("`{worker}` reached its limit of steps, and gave no summary"));
        }
        let tries = attempt.unusable_replies + 1;
        return fail(Failure::Model, format!("the model of `{worker}` {problem}, on the last of {tries} tries"));
    }
    if attempt.is_cut && may_retry(attempt.continuations) {
        return ask_again(Reask::Cut, wording::REPLY_WAS_CUT);
    }

    let truncated = attempt.is_cut || attempt.passes_on_cut_answer || is_last_reply;
    let Some(schema) = output else {
        return Conclusion::End(Ending::Completed { output: attempt.text.into(), truncated });
    };
    let corrections = steps.iter().filter(|step| matches!(step, Step::Corrected(_))).count();
    match schema.read(&attempt.text) {
        Ok(output) => Conclusion::End(Ending::Completed { output, truncated }),
        Err(fault) if may_retry(corrections) && !attempt.is_cut => {
            Conclusion::AskAgain(Box::new(Step::Corrected(UserMessage::from_framework(wording::wrong_output(&fault)))))
        }
        Err(fault) => {
            let cause = match corrections {
                _ if attempt.is_cut => ", since the output limit cut it".to_owned(),
                0 => String::new(),
                _ => format!(" after {} tries", corrections + 1),
            };
            fail(
                Failure::Output,
                format!("the answer of `{worker}` does not satisfy its output schema{cause}: {fault}"),
            )
        }
    }
}

/// The replies since the model last called a tool or was corrected.
#[derive(Default)]
struct Attempt {
    /// The last reply's text, after that of the cut replies which it continues.
    text: String,
    is_by_model: bool,
    is_cut: bool,
    has_unreadable_call: bool,
    /// Whether a coordinator passes on, by rule, a delegate's answer that was cut.
    passes_on_cut_answer: bool,
    unusable_replies: usize,
    continuations: usize,
}

impl Attempt {
    fn of(steps: &[Step]) -> Self {
        let mut attempt = Self::default();
        let mut has_cut_result = false;
        for step in steps {
            match step {
                Step::Replied { message, .. } if !message.calls.is_empty() => attempt = Self::default(),
                Step::Corrected(_) | Step::Reasked { reason: Reask::Background, .. } => attempt = Self::default(),
                Step::Returned { result, .. } => has_cut_result |= result.truncated,
                Step::Reasked { reason: Reask::Cut, .. } => attempt.continuations += 1,
                Step::Reasked { reason: Reask::Unusable, .. } => {
                    attempt = Self { unusable_replies: attempt.unusable_replies + 1, ..Self::default() };
                }
                Step::Replied { message, by, .. } => {
                    // A continuation that adds nothing leaves the answer as cut as it was.
                    let stays_cut = attempt.is_cut && message.text.trim().is_empty();
                    attempt.text += &message.text;
                    attempt.is_by_model = by.is_some();
                    attempt.is_cut = stays_cut || by.as_ref().is_some_and(|by| by.truncated);
                    attempt.has_unreadable_call = by.as_ref().is_some_and(|by| by.has_unreadable_call);
                    attempt.passes_on_cut_answer = by.is_none() && has_cut_result;
                }
                _ => {}
            }
        }
        attempt
    }
}
