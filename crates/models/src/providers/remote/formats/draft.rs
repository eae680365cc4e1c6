//! A reply while its stream is being read.

use serde_json::Value;
use workforce_core::model::{Reply, ToolCall, Usage};

use super::history::{Fields, Part, ProviderData};
use crate::providers::remote::failure::Failure;

const MAX_CALLS: usize = 1024;

/// The reply so far.
#[derive(Default)]
pub(crate) struct Draft {
    pub(crate) text: String,
    /// Whether the provider has said why the reply ended. A stream that stops before that was cut off.
    pub(crate) is_complete: bool,
    /// Whether the stream's last event has come.
    pub(crate) is_closed: bool,
    pub(crate) refusal: Option<String>,
    pub(crate) has_unreadable_call: bool,
    pub(super) truncated: bool,
    pub(super) usage: Usage,
    pub(super) calls: Vec<DraftCall>,
    /// The order of the text, the calls and the provider's own blocks.
    pub(super) parts: Vec<Part>,
    /// What the provider added to the message as a whole.
    pub(super) fields: Fields,
}

/// A tool call so far.
#[derive(Default)]
pub(super) struct DraftCall {
    /// The number by which the stream's events refer to it.
    pub(super) index: Option<u64>,
    pub(super) id: String,
    pub(super) name: String,
    /// Whole arguments, which count unless pieces follow.
    pub(super) arguments: Value,
    /// The arguments' JSON text, joined from its pieces.
    pub(super) pieces: String,
    pub(super) fields: Fields,
}

impl Draft {
    /// Starts a block of text, to which the provider added `fields`.
    pub(super) fn start_text(&mut self, fields: Fields) {
        self.parts.push(Part::Text { bytes: 0, fields });
    }

    /// Continues the last block if that is text, and starts one if not.
    pub(super) fn push_text(&mut self, piece: &str) {
        self.text.push_str(piece);
        match self.parts.last_mut() {
            Some(Part::Text { bytes, .. }) => *bytes += piece.len(),
            _ if piece.is_empty() => {}
            _ => self.parts.push(Part::Text { bytes: piece.len(), fields: Fields::new() }),
        }
    }

    pub(super) fn push_refusal(&mut self, piece: &str) {
        if !piece.is_empty() {
            self.refusal.get_or_insert_default().push_str(piece);
        }
    }

    /// Marks the reply as withheld for `reason`, unless the model has refused in its own words.
    pub(super) fn withhold(&mut self, reason: &str) {
        self.refusal.get_or_insert_with(|| format!("the provider withheld the reply: {reason}"));
    }

    pub(super) fn push_call(&mut self, call: DraftCall) -> Result<(), Failure> {
        if self.calls.len() == MAX_CALLS {
            return Err(Failure::permanent(format!("the reply has over {MAX_CALLS} tool calls")));
        }
        self.calls.push(call);
        self.parts.push(Part::Call { fields: Fields::new() });
        Ok(())
    }

    /// The latest call with this index. Some servers give no index, and mean the latest call.
    pub(super) fn call_at(&mut self, index: Option<u64>) -> Option<&mut DraftCall> {
        self.calls.iter_mut().rfind(|call| index.is_none() || call.index == index)
    }

    /// Adds a piece to a text field of the message, such as its reasoning.
    pub(super) fn push_field(&mut self, name: &str, piece: &str) {
        append(&mut self.fields, name, piece);
    }

    pub(super) fn into_reply(mut self) -> (Reply, ProviderData) {
        let mut reply = Reply::text(self.text);
        reply.usage = self.usage;
        reply.truncated = self.truncated;
        reply.refusal = self.refusal;
        reply.has_unreadable_call = self.has_unreadable_call;
        let call_fields = self.parts.iter_mut().filter_map(|part| match part {
            Part::Call { fields } => Some(fields),
            _ => None,
        });
        for (call, fields) in self.calls.into_iter().zip(call_fields) {
            let arguments = if call.pieces.is_empty() { call.arguments } else { Value::String(call.pieces) };
            reply.message.calls.push(ToolCall::new(call.id, call.name, arguments));
            *fields = call.fields;
        }
        (reply, ProviderData::new(self.parts, self.fields))
    }
}

/// Adds `piece` to the text at `name`.
pub(super) fn append(fields: &mut Fields, name: &str, piece: &str) {
    match fields.get_mut(name) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => {
            fields.insert(name.to_owned(), piece.into());
        }
    }
}
