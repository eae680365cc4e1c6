//! What a model's reply amounts to. This is decided once, above the providers, so that no non-answer passes as a
//! success whichever model gave it.
//!
//! [`interpret`] reads a reply before it is stored. [`conclude`] and [`repetition`] read the stored steps, so a resumed
//! run decides as the first attempt would have.

mod ending;
mod repetition;
mod stream;
mod text_calls;

pub use self::ending::{Conclusion, conclude, is_summing_up};
pub use self::repetition::{Repetition, repetition};
pub use self::stream::StreamFilter;
use self::text_calls::{MARKUP_OPENERS, TextCalls};
use crate::model::{InlineReasoning, Message, Reply, Request};
use crate::schema::Schema;

const THINK_OPEN: &str = "<think>";
const THINK_CLOSE: &str = "</think>";

/// The `reply` of `model` to `request`, with its reasoning set apart, and calls that it wrote as text taken as calls.
pub fn interpret(mut reply: Reply, model: &str, request: &Request, output: Option<&Schema>) -> Reply {
    let message = &mut reply.message;
    let reasoning: String = message.text.drain(..reasoning_length(&message.text)).collect();
    if !reasoning.is_empty() {
        message.reasoning = Some(InlineReasoning { provider: provider_of(model).to_owned(), text: reasoning });
    }

    // An answer that the schema asked for may well look like a call.
    let is_typed_answer =
        |text: &str| output.is_some_and(|schema| schema.read(text).is_ok_and(|json| !json.is_string()));
    if message.calls.is_empty() && !is_typed_answer(&message.text) {
        let offered: Vec<&str> = request.tools.iter().map(|tool| tool.name.as_str()).collect();
        match text_calls::find(&message.text, &offered) {
            TextCalls::None => {}
            TextCalls::Unreadable => reply.has_unreadable_call = true,
            TextCalls::Whole { start, calls } => {
                message.text.truncate(message.text[..start].trim_end().len());
                message.calls = calls;
            }
        }
    }

    // A call that was cut before its first argument would otherwise run with none.
    let last_call = message.calls.last_mut().filter(|_| reply.truncated);
    if let Some(call) = last_call.filter(|call| call.arguments.as_object().is_some_and(|fields| fields.is_empty())) {
        call.malformed.get_or_insert_default();
    }
    reply
}

/// Puts each `<think>` block back at the start of its reply, if `model` is of the provider that wrote it.
pub fn restore_reasoning(messages: &mut [Message], model: &str) {
    for message in messages {
        if let Message::Assistant(reply) = message
            && let Some(reasoning) = reply.reasoning.take()
            && reasoning.provider == provider_of(model)
        {
            reply.text.insert_str(0, &reasoning.text);
        }
    }
}

fn provider_of(model: &str) -> &str {
    model.split_once('/').map_or(model, |(provider, _)| provider)
}

/// How many bytes at the start of `text` are reasoning, with the white space after it.
fn reasoning_length(text: &str) -> usize {
    let end = text.find(THINK_CLOSE).map(|close| close + THINK_CLOSE.len());
    let end = if text.trim_start().starts_with(THINK_OPEN) {
        end.unwrap_or(text.len())
    } else {
        // Some chat templates open the block themselves, so the reply has only its end, on a line of its own.
        let stands_alone = |end: &usize| {
            let before = &text[..end - THINK_CLOSE.len()];
            let starts_line = before.is_empty() || before.ends_with('\n');
            // A small model may write a stray one after its call.
            let is_call = MARKUP_OPENERS.iter().any(|opener| before.trim_start().starts_with(opener));
            starts_line && !is_call && !before.contains(THINK_OPEN) && !before.contains("```")
        };
        let Some(end) = end.filter(stands_alone) else { return 0 };
        end
    };
    text.len() - text[end..].trim_start().len()
}
