//! Anthropic's Messages.

use std::borrow::Cow;
use std::io;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_core::model::Attachment;
use workforce_core::model::{AssistantMessage, Usage};
use workforce_core::tool::ToolSpec;
use workforce_roster::{Effort, ModelSettings};

use super::draft::{Draft, DraftCall, append};
use super::history::{
    Fields, Part, ProviderData, Turn, {self},
};
use super::media::{self, Base64};
use super::{Call, Encoded, schema};
use crate::providers::remote::failure::Failure;
use crate::providers::remote::quirks::Quirk;

/// The format needs a limit on the reply. Every current Claude model allows this one.
const CLAUDE_MAX_TOKENS: u32 = 64_000;
const OTHER_MAX_TOKENS: u32 = 8192;
const MIN_THINKING_BUDGET: u32 = 1024;
/// Earlier models think against a budget of tokens.
const FIRST_WITH_ADAPTIVE_THINKING: (u32, u32) = (4, 6);
const LAST_WITH_TEMPERATURE: (u32, u32) = (4, 6);

/// Asks for everything up to here to be cached.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
pub(super) struct CacheMark {}

pub(super) const CACHE_MARK: CacheMark = CacheMark {};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    max_tokens: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Marked<Block<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Marked<Tool<'a>>>,
    messages: Vec<Message<'a>>,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Thinking>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<AutoToolChoice>,
}

#[derive(Serialize)]
struct Marked<T> {
    #[serde(flatten)]
    item: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheMark>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: Cow<'a, Value>,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Marked<Block<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: Cow<'a, str>,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: &'a str,
        input: &'a Value,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: ResultContent<'a>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    Image {
        source: Source<'a>,
    },
    Document {
        source: Source<'a>,
        title: &'a str,
    },
    #[serde(untagged)]
    Thinking(Fields),
}

#[derive(Serialize)]
#[serde(untagged)]
enum ResultContent<'a> {
    Text(&'a str),
    Blocks(Vec<Block<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: Base64<'a>,
}

/// Claude reads files best when they come before the words about them.
fn with_files<'a>(text: Cow<'a, str>, files: impl IntoIterator<Item = &'a Attachment>) -> Vec<Block<'a>> {
    let block = |file: &'a Attachment| {
        let source = Source { media_type: &file.media_type, data: Base64(file) };
        if file.is_pdf() { Block::Document { source, title: &file.name } } else { Block::Image { source } }
    };
    files.into_iter().map(block).chain([Block::Text { text }]).collect()
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Thinking {
    Adaptive,
    Enabled {
        budget_tokens: u32,
    },
    Disabled,
    /// What some models take in place of `Disabled`.
    BetweenTools,
}

#[derive(Serialize)]
struct OutputConfig {
    effort: Effort,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "auto")]
struct AutoToolChoice {
    disable_parallel_tool_use: bool,
}

/// A running checksum of a request. Claude refuses a thinking block unless all that preceded it is unchanged.
///
/// It needs no strength: if a changed prefix passes, the provider refuses it and the call is made again with no thinking.
#[derive(Clone, Default)]
pub(super) struct Prefix(crc32fast::Hasher);

impl io::Write for Prefix {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Prefix {
    fn add(&mut self, item: &impl Serialize) -> serde_json::Result<()> {
        serde_json::to_writer(self, item)
    }

    /// The checksum of everything before the last thinking block in `blocks`, if they have one.
    fn at_last_thinking(&self, blocks: &[Block<'_>]) -> Option<u32> {
        let last = blocks.iter().rposition(|block| matches!(block, Block::Thinking(_)))?;
        let mut prefix = self.clone();
        prefix.add(&&blocks[..last]).ok()?;
        Some(prefix.0.finalize())
    }

    /// What to store with the reply to this request, so that a later request can tell whether its thinking still holds.
    pub(super) fn binding(&self, reply: &AssistantMessage, data: &ProviderData) -> Option<u32> {
        self.at_last_thinking(&assistant_blocks(history::blocks(reply, data.parts.clone())))
    }
}

/// The version in a name such as `claude-sonnet-4-6` or `claude-3-5-haiku-20241022`.
fn claude_version(model: &str) -> Option<(u32, u32)> {
    let (_, rest) = model.split_once("claude")?;
    let words = rest.split(['-', '.', '@']).filter(|word| word.len() <= 2);
    let mut numbers = words.filter_map(|word| word.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}

fn thinks_by_budget(model: &str) -> bool {
    claude_version(model).is_some_and(|version| version < FIRST_WITH_ADAPTIVE_THINKING)
}

/// `settings` without those that the model's name shows it cannot take.
pub(super) fn supported(model: &str, mut settings: ModelSettings) -> ModelSettings {
    let has_room_to_think = settings.max_tokens.is_none_or(|tokens| tokens > MIN_THINKING_BUDGET);
    if thinks_by_budget(model) && !has_room_to_think {
        settings.effort.take_if(|effort| *effort != Effort::None);
    }
    let thinks = settings.effort.is_some_and(|effort| effort != Effort::None);
    if claude_version(model).is_some_and(|version| thinks || version > LAST_WITH_TEMPERATURE) {
        settings.temperature = None;
    }
    settings
}

pub(super) fn encode(call: &Call<'_>) -> serde_json::Result<Encoded> {
    let model = call.endpoint.model.as_str();
    let system = Vec::from_iter(call.system().map(|text| Block::Text { text: text.into() }));
    let tools: Vec<_> = call.request.tools.iter().map(tool).collect();
    let mut prefix = Prefix::default();
    prefix.add(&system)?;
    prefix.add(&tools)?;
    let messages = messages(call, &mut prefix)?;

    let default_max_tokens = if model.contains("claude") { CLAUDE_MAX_TOKENS } else { OTHER_MAX_TOKENS };
    let max_tokens = call.settings.max_tokens.or(call.output_limit()).unwrap_or(default_max_tokens);
    let thinking = call.settings.effort.map(|effort| thinking(effort, max_tokens, call));
    let adaptive_effort = call.settings.effort.filter(|_| matches!(thinking, Some(Thinking::Adaptive)));
    let one_call_at_a_time = call.parallel_tool_calls() == Some(false);
    let body = media::to_json(
        call.request,
        &Body {
            model,
            max_tokens,
            system: mark_last(system),
            tools: mark_last(tools),
            messages,
            stream: true,
            temperature: call.settings.temperature,
            thinking,
            output_config: adaptive_effort.map(|effort| OutputConfig { effort }),
            tool_choice: one_call_at_a_time.then_some(AutoToolChoice { disable_parallel_tool_use: true }),
        },
    )?;
    Ok(Encoded { body, prefix: Some(prefix) })
}

fn thinking(effort: Effort, max_tokens: u32, call: &Call<'_>) -> Thinking {
    let budget = match effort {
        Effort::None if call.has(Quirk::OtherEffortForm(effort)) => return Thinking::BetweenTools,
        Effort::None => return Thinking::Disabled,
        _ if !thinks_by_budget(&call.endpoint.model) => return Thinking::Adaptive,
        Effort::Low => 2048,
        Effort::Medium => 8192,
        Effort::High => 24_576,
    };
    // The budget is part of `max_tokens`, and the answer needs room too.
    Thinking::Enabled { budget_tokens: budget.min(max_tokens / 2).max(MIN_THINKING_BUDGET) }
}

fn tool(tool: &ToolSpec) -> Tool<'_> {
    Tool { name: &tool.name, description: &tool.description, input_schema: schema::portable(&tool.parameters) }
}

fn unmarked<T>(item: T) -> Marked<T> {
    Marked { item, cache_control: None }
}

fn mark_last<T>(items: Vec<T>) -> Vec<Marked<T>> {
    let mut items: Vec<_> = items.into_iter().map(unmarked).collect();
    if let Some(last) = items.last_mut() {
        last.cache_control = Some(CACHE_MARK);
    }
    items
}

/// The conversation, with only the thinking that was made under `prefix` as it stands at that point.
fn messages<'a>(call: &Call<'a>, prefix: &mut Prefix) -> serde_json::Result<Vec<Message<'a>>> {
    let mut messages: Vec<Message<'a>> = Vec::new();
    for turn in history::turns(call) {
        let (role, blocks) = match turn {
            Turn::User(text, files) => ("user", with_files(text.into(), files)),
            Turn::Result(result) => {
                let tool_use_id = call_id(&result.call_id);
                let content = match &result.attachments[..] {
                    [] => ResultContent::Text(&result.content),
                    files => ResultContent::Blocks(with_files(result.content.as_str().into(), files)),
                };
                ("user", vec![Block::ToolResult { tool_use_id, content, is_error: result.is_error }])
            }
            Turn::Assistant(reply) => {
                let mut blocks = assistant_blocks(reply.blocks);
                // Release 0.1 stored no checksum, and its system prompts were not those of today.
                let is_stale = reply.prefix != prefix.at_last_thinking(&blocks);
                if is_stale && !call.has(Quirk::NeedsReasoning) {
                    blocks.retain(|block| !matches!(block, Block::Thinking(_)));
                }
                ("assistant", blocks)
            }
        };
        prefix.add(&(role, &blocks))?;
        let content = blocks.into_iter().map(unmarked);
        match messages.last_mut() {
            Some(last) if last.role == role => last.content.extend(content),
            _ => messages.push(Message { role, content: content.collect() }),
        }
    }
    if let Some(last) = messages.last_mut().and_then(|message| message.content.last_mut()) {
        last.cache_control = Some(CACHE_MARK);
    }
    Ok(messages)
}

fn assistant_blocks(mut blocks: Vec<history::Block<'_>>) -> Vec<Block<'_>> {
    history::trim(&mut blocks);
    let blocks = blocks.into_iter().map(|block| match block {
        history::Block::Opaque(thinking) => Block::Thinking(thinking),
        history::Block::Text(text, _) => Block::Text { text: text.into() },
        history::Block::Call(call, _) => {
            Block::ToolUse { id: call_id(&call.id), name: &call.name, input: &call.arguments }
        }
    });
    blocks.collect()
}

/// Anthropic refuses ids such as `functions.read:0`, which a conversation may hold from another provider.
fn call_id(id: &str) -> Cow<'_, str> {
    let is_accepted = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    history::call_id(id, is_accepted)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    index: Option<u64>,
    message: Start,
    content_block: Fields,
    delta: Delta,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Start {
    usage: Option<Counts>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    text: Option<String>,
    partial_json: Option<String>,
    thinking: Option<String>,
    signature: Option<String>,
    stop_reason: Option<String>,
    stop_details: Value,
}

/// Each count is a total so far.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    output_tokens_details: Value,
}

pub(super) fn decode(data: &str, draft: &mut Draft) -> Result<(), Failure> {
    let event: Event<'_> = serde_json::from_str(data)?;
    if let Some(error) = &event.error {
        return Err(Failure::in_stream(error));
    }
    if let Some(counts) = event.usage.or(event.message.usage) {
        read_counts(&counts, &mut draft.usage);
    }
    match &*event.kind {
        "content_block_start" => start_block(event.content_block, event.index, draft)?,
        "content_block_delta" => continue_block(event.delta, event.index, draft),
        "message_delta" => read_stop(&event.delta, draft)?,
        "message_stop" => {
            draft.is_complete = true;
            draft.is_closed = true;
        }
        _ => {}
    }
    Ok(())
}

/// Anthropic's `input_tokens` leaves out what was read from the cache or written to it, and ours does not.
fn read_counts(counts: &Counts, usage: &mut Usage) {
    let uncached = usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
    let uncached = counts.input_tokens.filter(|&tokens| tokens > 0).unwrap_or(uncached);
    usage.cached_tokens = usage.cached_tokens.max(counts.cache_read_input_tokens.unwrap_or(0));
    usage.cache_write_tokens = usage.cache_write_tokens.max(counts.cache_creation_input_tokens.unwrap_or(0));
    usage.input_tokens = uncached.saturating_add(usage.cached_tokens).saturating_add(usage.cache_write_tokens);
    usage.output_tokens = counts.output_tokens.unwrap_or(usage.output_tokens);
    usage.reasoning_tokens = counts.output_tokens_details["thinking_tokens"].as_u64().unwrap_or(usage.reasoning_tokens);
}

fn start_block(mut block: Fields, index: Option<u64>, draft: &mut Draft) -> Result<(), Failure> {
    let text = |name: &str| block.get(name).and_then(Value::as_str).unwrap_or_default();
    match text("type") {
        "text" => {
            draft.start_text(Fields::new());
            draft.push_text(text("text"));
        }
        "tool_use" => {
            let id = text("id").to_owned();
            let name = text("name").to_owned();
            let arguments = block.remove("input").unwrap_or_default();
            draft.push_call(DraftCall { index, id, name, arguments, ..DraftCall::default() })?;
        }
        "thinking" | "redacted_thinking" => draft.parts.push(Part::Opaque(block)),
        _ => {}
    }
    Ok(())
}

fn continue_block(delta: Delta, index: Option<u64>, draft: &mut Draft) {
    if let Some(piece) = delta.text {
        draft.push_text(&piece);
    }
    if let Some(piece) = delta.partial_json
        && let Some(call) = draft.call_at(index)
    {
        call.pieces.push_str(&piece);
    }
    for (name, piece) in [("thinking", delta.thinking), ("signature", delta.signature)] {
        if let Some(piece) = piece
            && let Some(Part::Opaque(block)) = draft.parts.iter_mut().rfind(|part| matches!(part, Part::Opaque(_)))
        {
            append(block, name, &piece);
        }
    }
}

fn read_stop(delta: &Delta, draft: &mut Draft) -> Result<(), Failure> {
    match delta.stop_reason.as_deref() {
        Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => draft.truncated = true,
        Some("schema_enforcement_failed") => draft.has_unreadable_call = true,
        Some("refusal") => {
            let words = [draft.text.trim(), delta.stop_details["explanation"].as_str().unwrap_or_default()].join(" ");
            draft.push_refusal(words.trim());
            draft.withhold(delta.stop_details["category"].as_str().unwrap_or("refusal"));
        }
        Some(reason @ "error") => return Err(Failure::abandoned(reason)),
        _ => {}
    }
    Ok(())
}
