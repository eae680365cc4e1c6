//! Gemini's `streamGenerateContent`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_core::model::Attachment;
use workforce_core::tool::ToolSpec;
use workforce_roster::Effort;

use super::draft::{Draft, DraftCall};
use super::history::{
    Block, Fields, Turn, {self},
};
use super::media::{self, Base64};
use super::{Call, schema};
use crate::providers::remote::failure::Failure;

const SIGNATURE: &str = "thoughtSignature";
/// What Google documents as the signature of a call that its model did not make.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";
/// Among a call's stored fields, this says that the call came with an id, and so goes back with one.
const HAS_ID: &str = "has_id";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    system_instruction: Option<Instruction<'a>>,
    contents: Vec<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<[Tools<'a>; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    generation_config: Option<GenerationConfig>,
}

#[derive(Serialize)]
struct Instruction<'a> {
    parts: [Part<'a>; 1],
}

#[derive(Serialize)]
struct Content<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
struct Part<'a> {
    #[serde(flatten)]
    data: Option<Data<'a>>,
    #[serde(flatten)]
    fields: Fields,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Data<'a> {
    Text(Cow<'a, str>),
    #[serde(rename = "inlineData", rename_all = "camelCase")]
    Inline {
        mime_type: &'a str,
        data: Base64<'a>,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        args: &'a Value,
    },
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        response: Outcome<'a>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome<'a> {
    Output(&'a str),
    Error(&'a str),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tools<'a> {
    function_declarations: Vec<Declaration<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Declaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters_json_schema: Cow<'a, Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GenerationConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_config: Option<Thinking>,
}

#[derive(Serialize)]
enum Thinking {
    #[serde(rename = "thinkingLevel")]
    Level(&'static str),
    #[serde(rename = "thinkingBudget")]
    Budget(u32),
}

impl<'a> Part<'a> {
    fn new(data: Data<'a>) -> Self {
        Self { data: Some(data), fields: Fields::new() }
    }
}

pub(super) fn encode(call: &Call<'_>) -> serde_json::Result<Vec<u8>> {
    let settings = call.settings;
    // From version 3 on, models think by level and insist on signatures.
    let is_early_model = ["gemini-1.", "gemini-2."].iter().any(|family| call.endpoint.model.contains(family));
    let function_declarations: Vec<_> = call.request.tools.iter().map(declaration).collect();
    media::to_json(
        call.request,
        &Body {
            system_instruction: call.system().map(|text| Instruction { parts: [Part::new(Data::Text(text.into()))] }),
            contents: contents(call, is_early_model),
            tools: (!function_declarations.is_empty()).then_some([Tools { function_declarations }]),
            generation_config: (!settings.is_empty()).then(|| GenerationConfig {
                temperature: settings.temperature,
                max_output_tokens: settings.max_tokens,
                thinking_config: settings.effort.map(|effort| thinking(effort, is_early_model)),
            }),
        },
    )
}

fn declaration(tool: &ToolSpec) -> Declaration<'_> {
    let parameters_json_schema = schema::portable(&tool.parameters);
    Declaration { name: &tool.name, description: &tool.description, parameters_json_schema }
}

fn thinking(effort: Effort, is_early_model: bool) -> Thinking {
    let (budget, level) = match effort {
        Effort::None => (0, "MINIMAL"),
        Effort::Low => (1024, "LOW"),
        Effort::Medium => (8192, "MEDIUM"),
        Effort::High => (24_576, "HIGH"),
    };
    if is_early_model { Thinking::Budget(budget) } else { Thinking::Level(level) }
}

fn contents<'a>(call: &Call<'a>, is_early_model: bool) -> Vec<Content<'a>> {
    let mut contents: Vec<Content<'a>> = Vec::new();
    let mut sent_ids = Vec::new();
    for turn in history::turns(call) {
        let (role, parts) = match turn {
            // Words never share a turn with results, which must match the calls in number.
            Turn::User(text, files) => {
                let inline = |file: &'a Attachment| Data::Inline { mime_type: &file.media_type, data: Base64(file) };
                let parts = files.into_iter().map(inline).chain([Data::Text(text.into())]);
                contents.push(Content { role: "user", parts: parts.map(Part::new).collect() });
                continue;
            }
            Turn::Assistant(reply) => {
                sent_ids.clear();
                let mut parts: Vec<_> =
                    reply.blocks.into_iter().filter_map(|block| part(block, &mut sent_ids)).collect();
                let first_call = parts.iter_mut().find(|part| matches!(part.data, Some(Data::FunctionCall { .. })));
                if let Some(first_call) = first_call.filter(|_| !is_early_model) {
                    first_call.fields.entry(SIGNATURE).or_insert_with(|| FOREIGN_SIGNATURE.into());
                }
                ("model", parts)
            }
            Turn::Result(result) => {
                let id = Some(result.call_id.as_str()).filter(|id| sent_ids.contains(id));
                let response =
                    if result.is_error { Outcome::Error(&result.content) } else { Outcome::Output(&result.content) };
                ("user", vec![Part::new(Data::FunctionResponse { id, name: &result.name, response })])
            }
        };
        match contents.last_mut() {
            Some(last) if last.role == role => last.parts.extend(parts),
            _ => contents.push(Content { role, parts }),
        }
    }
    contents
}

fn part<'a>(block: Block<'a>, sent_ids: &mut Vec<&'a str>) -> Option<Part<'a>> {
    match block {
        Block::Opaque(fields) => Some(Part { data: None, fields }),
        Block::Text("", fields) if fields.is_empty() => None,
        Block::Text(text, fields) => Some(Part { data: Some(Data::Text(text.into())), fields }),
        Block::Call(call, mut fields) => {
            let id = fields.remove(HAS_ID).map(|_| call.id.as_str());
            sent_ids.extend(id);
            Some(Part { data: Some(Data::FunctionCall { id, name: &call.name, args: &call.arguments }), fields })
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Chunk {
    candidates: Vec<Candidate>,
    prompt_feedback: Value,
    usage_metadata: Option<Counts>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Candidate {
    content: ReplyContent,
    finish_reason: Option<String>,
    finish_message: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReplyContent {
    parts: Vec<Fields>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FunctionCall {
    id: Option<String>,
    name: String,
    args: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    prompt_token_count: u64,
    cached_content_token_count: u64,
    candidates_token_count: u64,
    thoughts_token_count: u64,
}

pub(super) fn decode(event: &str, draft: &mut Draft) -> Result<(), Failure> {
    let chunk: Chunk = serde_json::from_str(event)?;
    if let Some(error) = &chunk.error {
        return Err(Failure::in_stream(error));
    }
    if let Some(counts) = chunk.usage_metadata.filter(|counts| counts.prompt_token_count > 0) {
        draft.usage.input_tokens = counts.prompt_token_count;
        draft.usage.cached_tokens = counts.cached_content_token_count;
        draft.usage.output_tokens = counts.candidates_token_count.saturating_add(counts.thoughts_token_count);
        draft.usage.reasoning_tokens = counts.thoughts_token_count;
    }
    if let Some(reason) = chunk.prompt_feedback["blockReason"].as_str() {
        draft.refusal = Some(format!("the provider blocked the prompt: {reason}"));
        draft.is_complete = true;
    }
    let Some(candidate) = chunk.candidates.into_iter().next() else { return Ok(()) };
    candidate.content.parts.into_iter().try_for_each(|part| read_part(part, draft))?;
    match candidate.finish_reason.as_deref() {
        None | Some("" | "FINISH_REASON_UNSPECIFIED") => return Ok(()),
        Some("STOP") => {}
        Some("MAX_TOKENS" | "CONTINUATION") => draft.truncated = true,
        Some("MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" | "TOO_MANY_TOOL_CALLS") => {
            draft.has_unreadable_call = true
        }
        Some(reason @ ("OTHER" | "MALFORMED_RESPONSE")) => return Err(Failure::abandoned(reason)),
        Some("MISSING_THOUGHT_SIGNATURE") => {
            return Err(Failure::permanent("the provider found a thought signature missing"));
        }
        // All the other reasons name a filter, such as SAFETY, RECITATION or PROHIBITED_CONTENT.
        Some(reason) => match candidate.finish_message {
            Some(message) => draft.withhold(&format!("{reason}: {message}")),
            None => draft.withhold(reason),
        },
    }
    draft.is_complete = true;
    Ok(())
}

fn read_part(mut fields: Fields, draft: &mut Draft) -> Result<(), Failure> {
    fields.retain(|_, value| !value.is_null() && *value != false);
    if let Some(call) = fields.remove("functionCall") {
        let FunctionCall { id, name, args } = serde_json::from_value(call)?;
        if id.is_some() {
            fields.insert(HAS_ID.to_owned(), true.into());
        }
        return draft.push_call(DraftCall {
            id: id.unwrap_or_default(),
            name,
            arguments: args,
            fields,
            ..DraftCall::default()
        });
    }
    if !fields.contains_key("thought")
        && let Some(Value::String(text)) = fields.remove("text")
    {
        // A signature covers its own part, which must not be joined to another.
        let follows_signed =
            matches!(draft.parts.last(), Some(history::Part::Text { fields, .. }) if !fields.is_empty());
        if !fields.is_empty() || follows_signed {
            draft.start_text(fields);
        }
        draft.push_text(&text);
    } else if !fields.is_empty() {
        draft.parts.push(history::Part::Opaque(fields));
    }
    Ok(())
}
