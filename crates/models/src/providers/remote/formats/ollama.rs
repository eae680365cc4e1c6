//! Ollama's own `/api/chat`, which streams one JSON object on each line.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_roster::Effort;

use super::Call;
use super::chat::Tool;
use super::draft::{Draft, DraftCall};
use super::history::{
    Block, Fields, Turn, {self},
};
use super::media::{self, Base64};
use crate::providers::remote::failure::Failure;
use crate::providers::remote::quirks::Quirk;

/// The window of a model that `[context]` does not name. Ollama's own default can be as small as 4,096.
pub(crate) const OLLAMA_CONTEXT_TOKENS: u64 = 32_768;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Vec<Message<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    stream: bool,
    /// Unless both are off, Ollama drops old messages or tokens in silence when the context is full.
    truncate: bool,
    shift: bool,
    options: Options,
    #[serde(skip_serializing_if = "Option::is_none")]
    think: Option<Think>,
}

#[derive(Serialize)]
struct Options {
    num_ctx: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    num_predict: Option<u32>,
}

/// Some models take a level, and others only on or off.
#[derive(Serialize)]
#[serde(untagged)]
enum Think {
    Level(Effort),
    Switch(bool),
}

#[derive(Default, Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Cow<'a, str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<Base64<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_name: Option<&'a str>,
    #[serde(flatten)]
    fields: Fields,
}

#[derive(Serialize)]
struct ToolCall<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a Value,
}

impl<'a> Message<'a> {
    fn new(role: &'static str, content: impl Into<Cow<'a, str>>) -> Self {
        Self { role, content: content.into(), ..Self::default() }
    }
}

pub(super) fn encode(call: &Call<'_>) -> serde_json::Result<Vec<u8>> {
    let mut messages = Vec::from_iter(call.system().map(|system| Message::new("system", system)));
    messages.extend(history::turns(call).into_iter().map(message));
    let think = call.settings.effort.map(|effort| match effort {
        Effort::None => Think::Switch(false),
        _ if call.has(Quirk::OtherEffortForm(effort)) => Think::Switch(true),
        level => Think::Level(level),
    });
    media::to_json(
        call.request,
        &Body {
            model: &call.endpoint.model,
            messages,
            tools: call.request.tools.iter().map(Tool::new).collect(),
            stream: true,
            truncate: false,
            shift: false,
            options: Options {
                num_ctx: call.request.context_tokens.unwrap_or(OLLAMA_CONTEXT_TOKENS),
                temperature: call.settings.temperature,
                num_predict: call.settings.max_tokens,
            },
            think,
        },
    )
}

fn message(turn: Turn<'_>) -> Message<'_> {
    match turn {
        Turn::User(text, files) => {
            Message { images: files.into_iter().map(Base64).collect(), ..Message::new("user", text) }
        }
        Turn::Result(result) => {
            Message { tool_name: Some(&result.name), ..Message::new("tool", result.content.as_str()) }
        }
        Turn::Assistant(reply) => {
            let calls = reply.blocks.into_iter().filter_map(|block| match block {
                Block::Call(call, _) => {
                    Some(ToolCall { function: Function { name: &call.name, arguments: &call.arguments } })
                }
                _ => None,
            });
            Message { tool_calls: calls.collect(), fields: reply.fields, ..Message::new("assistant", reply.text) }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    message: Delta,
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: Option<String>,
    thinking: Option<String>,
    tool_calls: Option<Vec<ReplyCall>>,
}

#[derive(Deserialize)]
struct ReplyCall {
    id: Option<String>,
    function: ReplyFunction,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReplyFunction {
    name: String,
    arguments: Value,
}

pub(super) fn decode(line: &str, draft: &mut Draft) -> Result<(), Failure> {
    let line: Line = serde_json::from_str(line)?;
    if let Some(error) = &line.error {
        return Err(Failure::in_stream(error));
    }
    draft.push_text(line.message.content.as_deref().unwrap_or_default());
    if let Some(piece) = line.message.thinking.filter(|piece| !piece.is_empty()) {
        draft.push_field("thinking", &piece);
    }
    for call in line.message.tool_calls.into_iter().flatten() {
        let ReplyFunction { name, arguments } = call.function;
        draft.push_call(DraftCall { id: call.id.unwrap_or_default(), name, arguments, ..DraftCall::default() })?;
    }
    if line.done {
        draft.usage.input_tokens = line.prompt_eval_count.unwrap_or(0);
        draft.usage.output_tokens = line.eval_count.unwrap_or(0);
        draft.truncated = line.done_reason.as_deref() == Some("length");
        draft.is_complete = true;
        draft.is_closed = true;
    }
    Ok(())
}
