//! The conversation as a provider is sent it, with what that provider added to its replies put back.
//!
//! A message's `text` and `calls` are the truth, and may have been changed since the reply came. Its `provider_data`
//! holds only what is opaque, and the order and sizes of the blocks.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use workforce_core::model::Attachment;
use workforce_core::model::{AssistantMessage, Message, ToolCall, ToolResult};
use workforce_core::wording::{FILES_FROM_TOOLS, with_note};
use workforce_roster::Format;

use super::Call;
use crate::providers::remote::endpoint::Endpoint;
use crate::providers::remote::quirks::Quirk;

/// Stands for a blank request, which Anthropic and Gemini refuse.
const BLANK: &str = "(empty)";

/// Fields of a provider's own, under its names.
pub(super) type Fields = Map<String, Value>;

/// One block of a reply, as it is stored.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Part {
    /// A block that only the provider reads, such as signed thinking.
    Opaque(Fields),
    /// The next `bytes` of the message's text.
    Text {
        bytes: usize,
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        fields: Fields,
    },
    /// The message's next call.
    Call {
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        fields: Fields,
    },
}

/// What is kept in a message's `provider_data`, beside the names of the provider and the format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ProviderData {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) parts: Vec<Part>,
    /// What the provider added to the message as a whole.
    #[serde(skip_serializing_if = "Map::is_empty")]
    fields: Fields,
    /// A checksum of all that preceded the message's thinking, where the provider binds thinking to that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) prefix: Option<u32>,
    /// The provider refused the reasoning of the messages before this one, so that is never sent again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) drops_earlier: bool,
}

/// The `provider_data` that release 0.1 stored. It kept no order: reasoning came first, then the text, then the calls.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FirstRelease {
    /// Anthropic's thinking blocks, or OpenRouter's `reasoning_details`.
    blocks: Vec<Fields>,
    /// The `reasoning_content` of Chat Completions servers.
    text: String,
    /// Gemini's signature on the reply's text.
    signature: Option<String>,
    /// Gemini's signatures on calls, each with the call's position.
    call_signatures: Vec<(usize, String)>,
}

impl ProviderData {
    pub(super) fn new(mut parts: Vec<Part>, fields: Fields) -> Self {
        // One text and then the calls is the order in which a message goes back anyway.
        let is_plain = parts.iter().enumerate().all(|(position, part)| match part {
            Part::Opaque(_) => false,
            Part::Text { fields, .. } => position == 0 && fields.is_empty(),
            Part::Call { fields } => fields.is_empty(),
        });
        if is_plain {
            parts.clear();
        }
        Self { parts, fields, ..Self::default() }
    }

    pub(super) fn into_value(self, endpoint: &Endpoint) -> Option<Value> {
        if self.parts.is_empty() && self.fields.is_empty() && !self.drops_earlier {
            return None;
        }
        let mut data = serde_json::to_value(self).ok()?;
        data["provider"] = endpoint.provider.as_str().into();
        data["format"] = format_name(endpoint.format).into();
        Some(data)
    }

    fn read(data: &Value, message: &AssistantMessage) -> Self {
        if data.get("parts").is_some() || data.get("fields").is_some() {
            return Self::deserialize(data).unwrap_or_default();
        }
        let old = FirstRelease::deserialize(data).unwrap_or_default();
        let signed = |signature: Option<&String>| {
            Fields::from_iter(signature.map(|signature| ("thoughtSignature".to_owned(), signature.as_str().into())))
        };
        let mut parts: Vec<_> = old.blocks.into_iter().map(Part::Opaque).collect();
        if !message.text.is_empty() {
            parts.push(Part::Text { bytes: message.text.len(), fields: signed(old.signature.as_ref()) });
        }
        for position in 0..message.calls.len() {
            let signature = old.call_signatures.iter().find(|(signed_at, _)| *signed_at == position);
            parts.push(Part::Call { fields: signed(signature.map(|(_, signature)| signature)) });
        }
        let mut fields = Fields::new();
        if !old.text.is_empty() {
            fields.insert("reasoning_content".to_owned(), old.text.into());
        }
        Self::new(parts, fields)
    }
}

fn format_name(format: Format) -> &'static str {
    match format {
        Format::OpenAi => "openai",
        Format::Responses => "responses",
        Format::Anthropic => "anthropic",
        Format::Gemini => "gemini",
        Format::Ollama => "ollama",
    }
}

/// What the provider at `endpoint` left in `message`. What another left would be refused.
fn own_data<'a>(message: &'a Message, endpoint: &Endpoint) -> Option<&'a Value> {
    let Message::Assistant(message) = message else { return None };
    let data = message.provider_data.as_ref()?;
    (data["provider"] == endpoint.provider && data["format"] == format_name(endpoint.format)).then_some(data)
}

/// The position of the first message whose provider's data may go back.
fn first_with_data(call: &Call<'_>) -> usize {
    let messages = &call.request.messages;
    if call.drops_reasoning || call.has(Quirk::NoAddedFields) {
        return messages.len();
    }
    let drops_earlier = |message| own_data(message, call.endpoint).is_some_and(|data| data["drops_earlier"] == true);
    messages.iter().rposition(drops_earlier).unwrap_or(0)
}

pub(super) fn sends_provider_data(call: &Call<'_>) -> bool {
    call.request.messages[first_with_data(call)..].iter().any(|message| own_data(message, call.endpoint).is_some())
}

/// One message to send.
pub(super) enum Turn<'a> {
    User(String, Vec<&'a Attachment>),
    Assistant(Assistant<'a>),
    Result(&'a ToolResult),
}

/// A reply that goes back.
pub(super) struct Assistant<'a> {
    pub(super) text: &'a str,
    pub(super) blocks: Vec<Block<'a>>,
    pub(super) fields: Fields,
    pub(super) prefix: Option<u32>,
}

/// One block of a reply that goes back, with the fields that the provider added to it.
pub(super) enum Block<'a> {
    Opaque(Fields),
    /// The text may be empty.
    Text(&'a str, Fields),
    Call(&'a ToolCall, Fields),
}

/// The request's messages in a shape that every provider accepts.
///
/// Replies with neither words nor calls are left out. Neighbouring user messages are joined, since many chat templates
/// insist that roles alternate.
pub(super) fn turns<'a>(call: &Call<'a>) -> Vec<Turn<'a>> {
    let messages = &call.request.messages;
    let first_with_data = first_with_data(call);
    let results_hold_files = matches!(call.endpoint.format, Format::Anthropic | Format::Responses);
    let mut from_tools = Vec::new();
    let mut turns = Vec::with_capacity(messages.len());
    for (position, message) in messages.iter().enumerate() {
        match message {
            Message::User(user) => {
                let mut text = user.content();
                if text.trim().is_empty() {
                    text = BLANK.to_owned();
                }
                add_user_turn(&mut turns, text, user.attachments.iter().collect());
            }
            Message::Assistant(reply) if reply.text.trim().is_empty() && reply.calls.is_empty() => {}
            Message::Assistant(reply) => {
                let data = own_data(message, call.endpoint).filter(|_| position >= first_with_data);
                let data = data.map(|data| ProviderData::read(data, reply)).unwrap_or_default();
                let blocks = blocks(reply, data.parts);
                turns.push(Turn::Assistant(Assistant {
                    text: &reply.text,
                    blocks,
                    fields: data.fields,
                    prefix: data.prefix,
                }));
            }
            Message::Tool(result) => {
                turns.push(Turn::Result(result));
                from_tools.extend(result.attachments.iter().filter(|_| !results_hold_files));
                let is_last_result = !matches!(messages.get(position + 1), Some(Message::Tool(_)));
                if is_last_result && !from_tools.is_empty() {
                    add_user_turn(&mut turns, with_note("", FILES_FROM_TOOLS), std::mem::take(&mut from_tools));
                }
            }
            _ => {}
        }
    }
    turns
}

fn add_user_turn<'a>(turns: &mut Vec<Turn<'a>>, text: String, attachments: Vec<&'a Attachment>) {
    match turns.last_mut() {
        Some(Turn::User(earlier_text, earlier_attachments)) => {
            earlier_text.extend(["\n\n", &text]);
            earlier_attachments.extend(attachments);
        }
        _ => turns.push(Turn::User(text, attachments)),
    }
}

/// All of the text and calls of `message`, in the order of `parts` as far as those still describe it.
pub(super) fn blocks(message: &AssistantMessage, parts: Vec<Part>) -> Vec<Block<'_>> {
    let sizes_fit = parts.iter().try_fold(message.text.as_str(), |rest, part| match part {
        Part::Text { bytes, .. } => rest.get(*bytes..),
        _ => Some(rest),
    }) == Some("");
    let mut rest = message.text.as_str();
    let mut calls = message.calls.iter();
    let mut blocks = Vec::new();
    for part in parts {
        match part {
            Part::Opaque(block) => blocks.push(Block::Opaque(block)),
            Part::Text { bytes, fields } => {
                // A text that has changed goes whole into its first block.
                let (text, after) = rest.split_at(if sizes_fit { bytes } else { rest.len() });
                blocks.push(Block::Text(text, fields));
                rest = after;
            }
            Part::Call { fields } => blocks.extend(calls.next().map(|call| Block::Call(call, fields))),
        }
    }
    if !rest.is_empty() {
        let first_call = blocks.iter().position(|block| matches!(block, Block::Call(..)));
        blocks.insert(first_call.unwrap_or(blocks.len()), Block::Text(rest, Fields::new()));
    }
    blocks.extend(calls.map(|call| Block::Call(call, Fields::new())));
    blocks
}

/// Removes blank texts, and reasoning that nothing follows. Anthropic and OpenAI refuse both.
pub(super) fn trim(blocks: &mut Vec<Block<'_>>) {
    blocks.retain(|block| !matches!(block, Block::Text(text, _) if text.trim().is_empty()));
    while blocks.pop_if(|block| matches!(block, Block::Opaque(_))).is_some() {}
}

/// `id` if the provider accepts it. Otherwise nine letters and digits that stand for it, which every provider accepts.
pub(super) fn call_id(id: &str, is_accepted: bool) -> Cow<'_, str> {
    if is_accepted { id.into() } else { format!("c{:08x}", crc32fast::hash(id.as_bytes())).into() }
}
