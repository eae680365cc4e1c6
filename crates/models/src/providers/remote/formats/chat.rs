//! OpenAI's Chat Completions, as OpenAI and the many servers that copy it speak it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_core::model::Attachment;
use workforce_core::model::Usage;
use workforce_core::tool::ToolSpec;
use workforce_roster::Effort;

use super::anthropic::{CACHE_MARK, CacheMark};
use super::draft::{Draft, DraftCall, append};
use super::history::{
    Assistant, Block, Fields, Part, Turn, {self},
};
use super::media::{self, DataUrl};
use super::{Call, schema};
use crate::providers::remote::failure::Failure;
use crate::providers::remote::quirks::Quirk;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Vec<Message<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<Effort>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parallel_tool_calls: Option<bool>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Content<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<Cow<'a, str>>,
    #[serde(flatten)]
    fields: Fields,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Marked([MarkedText<'a>; 1]),
    Parts(Vec<ContentPart<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentPart<'a> {
    Text { text: String },
    ImageUrl { image_url: ImageUrl<'a> },
    File { file: File<'a> },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: DataUrl<'a>,
}

#[derive(Serialize)]
struct File<'a> {
    filename: &'a str,
    file_data: DataUrl<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct MarkedText<'a> {
    text: Cow<'a, str>,
    cache_control: CacheMark,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolCall<'a> {
    id: Cow<'a, str>,
    function: FunctionCall<'a>,
    #[serde(flatten)]
    fields: Fields,
}

#[derive(Serialize)]
struct FunctionCall<'a> {
    name: &'a str,
    arguments: String,
}

/// A tool's declaration, which Ollama's format shares.
#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub(super) struct Tool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Cow<'a, Value>,
}

impl<'a> Tool<'a> {
    pub(super) fn new(tool: &'a ToolSpec) -> Self {
        let parameters = schema::portable(&tool.parameters);
        Self { function: Function { name: &tool.name, description: &tool.description, parameters } }
    }
}

impl<'a> Message<'a> {
    fn new(role: &'static str, text: impl Into<Cow<'a, str>>) -> Self {
        let content = Content::Text(text.into());
        Self { role, content, tool_calls: Vec::new(), tool_call_id: None, fields: Fields::new() }
    }

    fn with_files(text: String, files: Vec<&'a Attachment>) -> Self {
        let part = |file: &'a Attachment| {
            if file.is_pdf() {
                ContentPart::File { file: File { filename: &file.name, file_data: DataUrl(file) } }
            } else {
                ContentPart::ImageUrl { image_url: ImageUrl { url: DataUrl(file) } }
            }
        };
        let parts = files.into_iter().map(part).chain([ContentPart::Text { text }]).collect();
        Self { content: Content::Parts(parts), ..Self::new("user", "") }
    }

    fn mark_for_cache(&mut self) {
        if let Content::Text(text) = &mut self.content
            && !text.trim().is_empty()
        {
            self.content = Content::Marked([MarkedText { text: std::mem::take(text), cache_control: CACHE_MARK }]);
        }
    }
}

pub(super) fn encode(call: &Call<'_>) -> serde_json::Result<Vec<u8>> {
    let endpoint = call.endpoint;
    let mut messages = Vec::from_iter(call.system().map(|system| Message::new("system", system)));
    messages.extend(history::turns(call).into_iter().map(|turn| match turn {
        Turn::User(text, files) if files.is_empty() => Message::new("user", text),
        Turn::User(text, files) => Message::with_files(text, files),
        Turn::Assistant(reply) => assistant_message(reply, call),
        Turn::Result(result) => Message {
            tool_call_id: Some(call_id(&result.call_id, call)),
            ..Message::new("tool", result.content.as_str())
        },
    }));
    // Claude caches only what is marked, and OpenRouter passes the marks on.
    if endpoint.is_openrouter() && endpoint.model.contains("claude") {
        messages.first_mut().into_iter().for_each(Message::mark_for_cache);
        messages.last_mut().into_iter().for_each(Message::mark_for_cache);
    }
    // OpenAI's reasoning models refuse the older name, and many other servers ignore the newer one.
    let uses_newer_name = endpoint.is_openai() || call.has(Quirk::MaxCompletionTokens);
    media::to_json(
        call.request,
        &Body {
            model: &endpoint.model,
            messages,
            tools: call.request.tools.iter().map(Tool::new).collect(),
            stream: true,
            stream_options: (!call.has(Quirk::NoStreamOptions)).then_some(StreamOptions { include_usage: true }),
            temperature: call.settings.temperature,
            max_tokens: call.settings.max_tokens.filter(|_| !uses_newer_name),
            max_completion_tokens: call.settings.max_tokens.filter(|_| uses_newer_name),
            reasoning_effort: call.settings.effort,
            parallel_tool_calls: call.parallel_tool_calls(),
        },
    )
}

fn assistant_message<'a>(reply: Assistant<'a>, call: &Call<'_>) -> Message<'a> {
    let mut message = Message { fields: reply.fields, ..Message::new("assistant", reply.text) };
    let mut details = Vec::new();
    for block in reply.blocks {
        match block {
            Block::Opaque(detail) => details.push(Value::Object(detail)),
            Block::Text(..) => {}
            Block::Call(made, fields) => {
                let function = FunctionCall { name: &made.name, arguments: made.arguments.to_string() };
                message.tool_calls.push(ToolCall { id: call_id(&made.id, call), function, fields });
            }
        }
    }
    if !details.is_empty() {
        message.fields.insert("reasoning_details".to_owned(), details.into());
    }
    if call.has(Quirk::NeedsReasoning) {
        message.fields.entry("reasoning_content").or_insert_with(|| "".into());
    }
    message
}

/// Servers disagree on what an id may be, and some read their own, so ids stay as they are until one is refused.
fn call_id<'a>(id: &'a str, call: &Call<'_>) -> Cow<'a, str> {
    let is_short = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    history::call_id(id, is_short || !call.has(Quirk::ShortCallIds))
}

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    /// A text, or from Mistral a list of blocks.
    content: Value,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
    reasoning_content: Value,
    reasoning: Value,
    reasoning_details: Option<Vec<Fields>>,
    /// Gemini's signature.
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    #[serde(flatten)]
    fields: Fields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FunctionDelta {
    name: Option<String>,
    arguments: Value,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<TokenDetails>,
    completion_tokens_details: Option<TokenDetails>,
}

/// The parts of a count of tokens, which Responses names alike.
#[derive(Default, Deserialize)]
pub(super) struct TokenDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

pub(super) fn read_details(input: Option<TokenDetails>, output: Option<TokenDetails>, usage: &mut Usage) {
    let input = input.unwrap_or_default();
    usage.cached_tokens = input.cached_tokens.unwrap_or(0);
    usage.cache_write_tokens = input.cache_write_tokens.unwrap_or(0);
    usage.reasoning_tokens = output.and_then(|output| output.reasoning_tokens).unwrap_or(0);
}

pub(super) fn decode(event: &str, draft: &mut Draft) -> Result<(), Failure> {
    if event.trim() == "[DONE]" {
        draft.is_complete = true;
        draft.is_closed = true;
        return Ok(());
    }
    let chunk: Chunk = serde_json::from_str(event)?;
    if let Some(counts) = chunk.usage {
        draft.usage.input_tokens = counts.prompt_tokens.unwrap_or(0);
        draft.usage.output_tokens = counts.completion_tokens.unwrap_or(0);
        read_details(counts.prompt_tokens_details, counts.completion_tokens_details, &mut draft.usage);
    }
    let mut choice = chunk.choices.into_iter().flatten().next();
    if let Some(error) = chunk.error.or_else(|| choice.as_mut()?.error.take()) {
        return Err(Failure::in_stream(&error));
    }
    let Some(choice) = choice else { return Ok(()) };
    read_delta(choice.delta.unwrap_or_default(), draft)?;
    match choice.finish_reason.as_deref() {
        None | Some("") => return Ok(()),
        Some("length" | "model_length") => draft.truncated = true,
        // Gemini's endpoint adds its own reason after a colon.
        Some(reason) if reason.to_ascii_lowercase().contains("malformed_function_call") => {
            draft.has_unreadable_call = true
        }
        Some(reason) if reason.starts_with("content_filter") || reason == "refusal" => draft.withhold(reason),
        Some(reason @ ("error" | "abort" | "insufficient_system_resource")) => return Err(Failure::abandoned(reason)),
        Some(_) => {}
    }
    draft.is_complete = true;
    Ok(())
}

fn read_delta(delta: Delta, draft: &mut Draft) -> Result<(), Failure> {
    match &delta.content {
        Value::String(piece) => draft.push_text(piece),
        Value::Array(blocks) => {
            blocks.iter().filter_map(|block| block["text"].as_str()).for_each(|piece| draft.push_text(piece))
        }
        _ => {}
    }
    draft.push_refusal(delta.refusal.as_deref().unwrap_or_default());
    let details = delta.reasoning_details.unwrap_or_default();
    // Each name goes back as it came, since a server that uses one refuses the other. Details repeat the text.
    for (name, piece) in [("reasoning_content", &delta.reasoning_content), ("reasoning", &delta.reasoning)] {
        if let Some(piece) = piece.as_str().filter(|piece| !piece.is_empty() && details.is_empty()) {
            draft.push_field(name, piece);
        }
    }
    details.into_iter().for_each(|detail| read_detail(detail, draft));
    draft.fields.extend(delta.extra_content.map(|extra| ("extra_content".to_owned(), extra)));
    delta.tool_calls.into_iter().flatten().try_for_each(|call| read_call(call, draft))
}

fn read_call(delta: CallDelta, draft: &mut Draft) -> Result<(), Failure> {
    let id = delta.id.unwrap_or_default();
    let function = delta.function.unwrap_or_default();
    let name = function.name.unwrap_or_default();
    // Some servers give every call the same index, or none. A name under a new id then starts a call.
    let continues = |call: &mut DraftCall| name.is_empty() || call.name.is_empty() || id.is_empty() || call.id == id;
    if !draft.call_at(delta.index).is_some_and(continues) {
        draft.push_call(DraftCall { index: delta.index, ..DraftCall::default() })?;
    }
    let Some(call) = draft.call_at(delta.index) else { return Ok(()) };
    if call.id.is_empty() {
        call.id = id;
    }
    if call.name.is_empty() {
        call.name = name;
    }
    match function.arguments {
        Value::Null => {}
        Value::String(piece) => call.pieces.push_str(&piece),
        whole => call.arguments = whole,
    }
    call.fields.extend(delta.fields.into_iter().filter(|(name, value)| name != "type" && !value.is_null()));
    Ok(())
}

/// Joins the pieces of one of OpenRouter's `reasoning_details`, since its signature covers its whole text.
fn read_detail(piece: Fields, draft: &mut Draft) {
    let is_whole = piece.get("type").is_some_and(|kind| kind == "reasoning.encrypted");
    let latest = draft.parts.iter_mut().rev().find_map(|part| match part {
        Part::Opaque(detail) => Some(detail),
        _ => None,
    });
    let is_same = |detail: &&mut Fields| ["type", "index"].iter().all(|key| detail.get(*key) == piece.get(*key));
    let Some(detail) = latest.filter(is_same).filter(|_| !is_whole) else {
        draft.parts.push(Part::Opaque(piece));
        return;
    };
    for (name, value) in piece.into_iter().filter(|(_, value)| !value.is_null() && value != "") {
        match (name.as_str(), &value) {
            ("text" | "summary", Value::String(text)) => append(detail, &name, text),
            _ => {
                detail.insert(name, value);
            }
        }
    }
}
