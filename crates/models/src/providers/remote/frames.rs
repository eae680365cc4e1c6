//! Watches a reply's raw frames, for what genai's events leave out or get wrong.

use std::sync::{Mutex, MutexGuard, PoisonError};

use genai::chat::{ChatFrameSink, FrameCtx, RawFrameRef};
use serde_json::Value;
use tokio::time::Instant;
use workforce_core::Usage;
use workforce_roster::Format;

use super::failure::Failure;

/// A frame carries about 300 bytes for each token, so this is far more than any model writes at once.
const MAX_REPLY_BYTES: usize = 128 << 20;
const MAX_CALLS: usize = 1024;
/// Counted for each frame, so that a flood of empty ones ends too.
const FRAME_OVERHEAD: usize = 16;

pub(super) struct Frames {
    format: Format,
    seen: Mutex<Seen>,
}

#[derive(Default)]
pub(super) struct Seen {
    pub(super) last_frame: Option<Instant>,
    pub(super) failure: Option<Failure>,
    bytes: usize,
    // The rest is for Chat Completions alone.
    /// genai drops calls that have no index, and repeats those whose index does not start at 0.
    pub(super) calls: Vec<PartialCall>,
    /// genai drops `reasoning_details`.
    pub(super) reasoning_details: Vec<Value>,
    /// genai drops usage that comes beside a choice.
    pub(super) usage: Option<Usage>,
    /// genai drops this when no `[DONE]` follows.
    pub(super) finish_reason: Option<String>,
}

#[derive(Default)]
pub(super) struct PartialCall {
    index: Option<u64>,
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: String,
}

impl Frames {
    pub(super) fn new(format: Format) -> Self {
        Self { format, seen: Mutex::default() }
    }

    pub(super) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ChatFrameSink for Frames {
    fn on_frame(&self, _: &FrameCtx, frame: RawFrameRef<'_>) {
        let mut seen = self.seen();
        seen.last_frame = Some(Instant::now());
        seen.bytes += frame.data.len() + FRAME_OVERHEAD;
        if seen.bytes > MAX_REPLY_BYTES {
            seen.failure = Some(Failure::lasting(format!("the reply is over {} MiB", MAX_REPLY_BYTES >> 20)));
        }
        // Most frames are plain text, and are not worth parsing a second time.
        let keys: &[&str] = match self.format {
            Format::OpenAi | Format::Responses => {
                &["\"tool_calls\"", "_tokens\"", "\"reasoning_details\"", "_reason\":\"", "_reason\": \""]
            }
            Format::Gemini => &["\"blockReason\""],
            Format::Ollama => &["\"error\""],
            Format::Anthropic => &[],
        };
        let Some(data) = keys.iter().any(|key| frame.data.contains(key)).then(|| frame.json()).flatten() else {
            return;
        };
        if !data["error"].is_null() {
            seen.failure = Some(Failure::in_stream(&data));
        } else if let Some(reason) = data["promptFeedback"]["blockReason"].as_str() {
            seen.failure = Some(Failure::lasting(format!("the provider blocked the prompt: {reason}")));
        } else {
            seen.read_chunk(&data);
        }
    }
}

impl Seen {
    fn read_chunk(&mut self, chunk: &Value) {
        let choice = &chunk["choices"][0];
        let items = |key: &str| choice["delta"][key].as_array().into_iter().flatten();
        items("tool_calls").for_each(|delta| self.read_call(delta));
        items("reasoning_details").for_each(|delta| self.read_reasoning(delta));
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.into());
        }
        if let counts @ Value::Object(_) = &chunk["usage"] {
            let usage = self.usage.insert(Usage::default());
            usage.input_tokens = counts["prompt_tokens"].as_u64().unwrap_or(0);
            usage.cached_tokens = counts["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0);
            usage.output_tokens = counts["completion_tokens"].as_u64().unwrap_or(0);
        }
    }

    fn read_call(&mut self, delta: &Value) {
        let (index, function) = (delta["index"].as_u64(), &delta["function"]);
        let id = delta["id"].as_str().unwrap_or_default();
        let name = function["name"].as_str().unwrap_or_default();
        // Some servers give every call the same index, or none. A name under a new id then starts a call.
        let continues = |call: &PartialCall| name.is_empty() || call.name.is_empty() || id.is_empty() || call.id == id;
        let position = match self.calls.iter().rposition(|call| call.index == index || index.is_none()) {
            Some(position) if continues(&self.calls[position]) => position,
            _ if self.calls.len() == MAX_CALLS => {
                self.failure = Some(Failure::lasting(format!("the reply has over {MAX_CALLS} tool calls")));
                return;
            }
            _ => {
                self.calls.push(PartialCall { index, ..PartialCall::default() });
                self.calls.len() - 1
            }
        };
        let call = &mut self.calls[position];
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                field.push_str(value);
            }
        }
        match &function["arguments"] {
            Value::Null => {}
            Value::String(piece) => call.arguments.push_str(piece),
            whole => call.arguments = whole.to_string(),
        }
    }

    /// Joins the pieces of one item, since its signature covers its whole text.
    fn read_reasoning(&mut self, delta: &Value) {
        let Value::Object(fields) = delta else { return };
        let same_item = |item: &&mut Value| {
            item["type"] == delta["type"] && item["index"] == delta["index"] && delta["type"] != "reasoning.encrypted"
        };
        let Some(item) = self.reasoning_details.last_mut().filter(same_item) else {
            return self.reasoning_details.push(delta.clone());
        };
        for (key, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match (key.as_str(), &mut item[key], value) {
                ("text" | "summary", Value::String(text), Value::String(piece)) => text.push_str(piece),
                (_, field, _) => *field = value.clone(),
            }
        }
    }
}
