//! OpenAI's Responses. The provider stores nothing, so its reasoning comes encrypted and is carried back.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_core::model::Attachment;
use workforce_core::tool::ToolSpec;
use workforce_roster::Effort;

use super::chat::{TokenDetails, read_details};
use super::draft::{Draft, DraftCall};
use super::history::{
    Block, Fields, Part, Turn, {self},
};
use super::media::{self, DataUrl};
use super::{Call, schema};
use crate::providers::remote::failure::Failure;
use crate::providers::remote::quirks::Quirk;

const MAX_CALL_ID_BYTES: usize = 64;
/// OpenAI refuses a lower limit.
const MIN_OUTPUT_TOKENS: u32 = 16;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
    input: Vec<Item<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    stream: bool,
    store: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'static str; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Reasoning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parallel_tool_calls: Option<bool>,
}

#[derive(Serialize)]
struct Reasoning {
    effort: Effort,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Cow<'a, Value>,
    /// Left unsaid, the provider may make every optional argument required.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Content<'a>,
    },
    /// A message of this provider's own, whose `fields` hold its id and its phase.
    #[serde(rename = "message")]
    OutputMessage {
        role: &'static str,
        status: &'static str,
        content: [OutputText<'a>; 1],
        #[serde(flatten)]
        fields: Fields,
    },
    FunctionCall {
        call_id: Cow<'a, str>,
        name: &'a str,
        arguments: String,
        #[serde(flatten)]
        fields: Fields,
    },
    FunctionCallOutput {
        call_id: Cow<'a, str>,
        output: Content<'a>,
    },
    #[serde(untagged)]
    Opaque(Fields),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "output_text")]
struct OutputText<'a> {
    text: &'a str,
    annotations: [(); 0],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Input<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type")]
enum Input<'a> {
    #[serde(rename = "input_text")]
    Text { text: Cow<'a, str> },
    #[serde(rename = "input_image")]
    Image { image_url: DataUrl<'a>, detail: &'static str },
    #[serde(rename = "input_file")]
    File { filename: &'a str, file_data: DataUrl<'a> },
}

impl<'a> Content<'a> {
    fn new(text: impl Into<Cow<'a, str>>, files: Vec<&'a Attachment>) -> Self {
        if files.is_empty() {
            return Self::Text(text.into());
        }
        let input = |file: &'a Attachment| {
            if file.is_pdf() {
                Input::File { filename: &file.name, file_data: DataUrl(file) }
            } else {
                Input::Image { image_url: DataUrl(file), detail: "auto" }
            }
        };
        Self::Parts(files.into_iter().map(input).chain([Input::Text { text: text.into() }]).collect())
    }
}

pub(super) fn encode(call: &Call<'_>) -> serde_json::Result<Vec<u8>> {
    let mut input = Vec::new();
    for turn in history::turns(call) {
        match turn {
            Turn::User(text, files) => input.push(Item::Message { role: "user", content: Content::new(text, files) }),
            Turn::Assistant(mut reply) => {
                history::trim(&mut reply.blocks);
                input.extend(reply.blocks.into_iter().map(item));
            }
            Turn::Result(result) => {
                let output = Content::new(&result.content, result.attachments.iter().collect());
                input.push(Item::FunctionCallOutput { call_id: call_id(&result.call_id), output });
            }
        }
    }
    media::to_json(
        call.request,
        &Body {
            model: &call.endpoint.model,
            instructions: call.system(),
            input,
            tools: call.request.tools.iter().map(tool).collect(),
            stream: true,
            store: false,
            include: (!call.has(Quirk::NoEncryptedReasoning)).then_some(["reasoning.encrypted_content"]),
            temperature: call.settings.temperature,
            max_output_tokens: call.settings.max_tokens.map(|tokens| tokens.max(MIN_OUTPUT_TOKENS)),
            reasoning: call.settings.effort.map(|effort| Reasoning { effort }),
            parallel_tool_calls: call.parallel_tool_calls(),
        },
    )
}

fn tool(tool: &ToolSpec) -> Tool<'_> {
    let parameters = schema::portable(&tool.parameters);
    Tool { name: &tool.name, description: &tool.description, parameters, strict: false }
}

fn item(block: Block<'_>) -> Item<'_> {
    match block {
        Block::Opaque(reasoning) => Item::Opaque(reasoning),
        Block::Text(text, fields) if fields.contains_key("id") => {
            let content = [OutputText { text, annotations: [] }];
            Item::OutputMessage { role: "assistant", status: "completed", content, fields }
        }
        Block::Text(text, _) => Item::Message { role: "assistant", content: Content::Text(text.into()) },
        Block::Call(call, fields) => {
            let arguments = call.arguments.to_string();
            Item::FunctionCall { call_id: call_id(&call.id), name: &call.name, arguments, fields }
        }
    }
}

fn call_id(id: &str) -> Cow<'_, str> {
    history::call_id(id, (1..=MAX_CALL_ID_BYTES).contains(&id.len()))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    delta: Value,
    item: Fields,
    response: Response,
    error: Option<Value>,
}

/// A response's `output` is not read, since each item has had its own events.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    usage: Option<Counts>,
    incomplete_details: Value,
    error: Value,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<TokenDetails>,
    output_tokens_details: Option<TokenDetails>,
}

pub(super) fn decode(data: &str, draft: &mut Draft) -> Result<(), Failure> {
    let event: Event<'_> = serde_json::from_str(data)?;
    if let Some(error) = &event.error {
        return Err(Failure::in_stream(error));
    }
    match &*event.kind {
        "response.output_text.delta" => draft.push_text(event.delta.as_str().unwrap_or_default()),
        "response.refusal.delta" => draft.push_refusal(event.delta.as_str().unwrap_or_default()),
        "response.function_call_arguments.delta" => {
            if let Some(call) = draft.call_at(None) {
                call.pieces.push_str(event.delta.as_str().unwrap_or_default());
            }
        }
        "response.output_item.added" => start_item(&event.item, draft)?,
        "response.output_item.done" => finish_item(event.item, draft)?,
        "response.completed" | "response.incomplete" | "response.failed" => finish(&event.kind, event.response, draft)?,
        "error" => return Err(Failure::in_stream(&serde_json::from_str(data)?)),
        _ => {}
    }
    Ok(())
}

fn text<'a>(item: &'a Fields, name: &str) -> &'a str {
    item.get(name).and_then(Value::as_str).unwrap_or_default()
}

/// The fields of a message or a call that go back with it.
fn identity(item: &Fields) -> Fields {
    let kept = ["id", "phase"].into_iter().filter(|name| !text(item, name).is_empty());
    kept.map(|name| (name.to_owned(), text(item, name).into())).collect()
}

/// Gives an item its place in the order. Some servers finish all their items at the end.
fn start_item(item: &Fields, draft: &mut Draft) -> Result<(), Failure> {
    match text(item, "type") {
        "message" => draft.start_text(identity(item)),
        "reasoning" => draft.parts.push(Part::Opaque(identity(item))),
        "function_call" => {
            let id = text(item, "call_id").to_owned();
            let name = text(item, "name").to_owned();
            draft.push_call(DraftCall { id, name, fields: identity(item), ..DraftCall::default() })?;
        }
        _ => {}
    }
    Ok(())
}

/// Where `item` was started: among the draft's calls if it is one, and else among its parts.
fn position_of(item: &Fields, draft: &Draft) -> Option<usize> {
    let kind = text(item, "type");
    if kind == "function_call" {
        return draft.calls.iter().rposition(|call| call.id == text(item, "call_id"));
    }
    draft.parts.iter().rposition(|part| match (kind, part) {
        ("message", Part::Text { fields, .. }) => fields.is_empty() || text(fields, "id") == text(item, "id"),
        ("reasoning", Part::Opaque(fields)) => text(fields, "id") == text(item, "id"),
        _ => false,
    })
}

fn finish_item(mut item: Fields, draft: &mut Draft) -> Result<(), Failure> {
    if position_of(&item, draft).is_none() {
        start_item(&item, draft)?;
    }
    let Some(position) = position_of(&item, draft) else { return Ok(()) };
    match text(&item, "type") {
        "function_call" => {
            let call = &mut draft.calls[position];
            text(&item, "name").clone_into(&mut call.name);
            text(&item, "arguments").clone_into(&mut call.pieces);
        }
        "message" => finish_message(&item, position, draft),
        _ => {
            item.retain(|_, value| !value.is_null());
            draft.parts[position] = Part::Opaque(item);
        }
    }
    Ok(())
}

fn finish_message(item: &Fields, position: usize, draft: &mut Draft) {
    let Part::Text { bytes, fields } = &mut draft.parts[position] else { return };
    *fields = identity(item);
    let lacks_text = *bytes == 0 && position + 1 == draft.parts.len();
    let lacks_refusal = draft.refusal.is_none();
    for content in item.get("content").and_then(Value::as_array).into_iter().flatten() {
        if lacks_text {
            draft.push_text(content["text"].as_str().unwrap_or_default());
        }
        if lacks_refusal {
            draft.push_refusal(content["refusal"].as_str().unwrap_or_default());
        }
    }
}

fn finish(kind: &str, response: Response, draft: &mut Draft) -> Result<(), Failure> {
    if let Some(counts) = response.usage {
        draft.usage.input_tokens = counts.input_tokens.unwrap_or(0);
        draft.usage.output_tokens = counts.output_tokens.unwrap_or(0);
        read_details(counts.input_tokens_details, counts.output_tokens_details, &mut draft.usage);
    }
    drop_unusable_reasoning(draft);
    match (kind, response.incomplete_details["reason"].as_str()) {
        ("response.failed", _) => return Err(Failure::in_stream(&response.error)),
        (_, Some(reason @ "content_filter")) => draft.withhold(reason),
        ("response.incomplete", _) | (_, Some(_)) => draft.truncated = true,
        _ => {}
    }
    draft.is_complete = true;
    draft.is_closed = true;
    Ok(())
}

/// Removes reasoning that is only an id, which the provider would look up in a store that holds nothing.
fn drop_unusable_reasoning(draft: &mut Draft) {
    let has_content = |item: &Fields| item.get("content").is_some_and(|content| content.get(0).is_some());
    let count = draft.parts.len();
    draft.parts.retain(|part| match part {
        Part::Opaque(item) => !text(item, "encrypted_content").is_empty() || has_content(item),
        _ => true,
    });
    if draft.parts.len() < count {
        // An item that has its id is refused without the reasoning that led to it.
        draft.calls.iter_mut().for_each(|call| call.fields.clear());
        for part in &mut draft.parts {
            if let Part::Text { fields, .. } = part {
                fields.clear();
            }
        }
    }
}
