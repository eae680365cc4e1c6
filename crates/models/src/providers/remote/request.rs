//! A [`Request`] in genai's terms.

use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ContentPart, MessageContent, ReasoningEffort, Tool,
    ToolResponse,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use serde_json::{Value, json};
use workforce_core::{AssistantMessage, Message, Request, ToolResult, ToolSpec};
use workforce_roster::Format;

use super::Settings;
use super::reasoning::Reasoning;

const ANTHROPIC_VERSION: &str = "2023-06-01";
/// Anthropic's format needs a limit. genai knows those of Claude models; this is for the rest.
const DEFAULT_MAX_TOKENS: u32 = 8192;
/// Stands for a blank request, which Anthropic and Gemini refuse.
const BLANK: &str = "(empty)";

/// The adapter, the URL and the headers, all stated, so that genai guesses nothing and reads no variable.
pub(super) fn target(settings: &Settings) -> ServiceTarget {
    let (adapter, key_header, scheme) = match settings.format {
        Format::OpenAi | Format::Responses => (AdapterKind::OpenAI, "authorization", "Bearer "),
        Format::Anthropic => (AdapterKind::Anthropic, "x-api-key", ""),
        Format::Gemini => (AdapterKind::Gemini, "x-goog-api-key", ""),
        Format::Ollama => (AdapterKind::Ollama, "authorization", "Bearer "),
    };
    let mut headers = Vec::from_iter(settings.key.iter().map(|key| (key_header, format!("{scheme}{key}"))));
    let mut model = settings.model.as_str();
    if settings.format == Format::Anthropic {
        headers.push(("anthropic-version", ANTHROPIC_VERSION.into()));
        // genai would turn thinking on for a name such as `qwen3-max`. `options` puts the whole name back.
        while let (Some(_), stem) = ReasoningEffort::from_model_name(model) {
            model = stem;
        }
    }
    ServiceTarget {
        endpoint: Endpoint::from_owned(settings.url.as_str()),
        auth: AuthData::RequestOverride { url: settings.url.to_string(), headers: headers.into() },
        // genai drops what precedes the first `::`.
        model: ModelIden::new(adapter, format!("model::{model}")),
    }
}

pub(super) fn options(request: &Request, settings: &Settings) -> ChatOptions {
    let mut options = ChatOptions {
        max_tokens: settings.max_tokens,
        temperature: settings.temperature,
        capture_usage: Some(true),
        ..ChatOptions::default()
    };
    let has_tools = !request.tools.is_empty();
    let parallel = settings.parallel_tool_calls.filter(|_| has_tools);
    let mut extra = json!({});
    // Anthropic's and Gemini's tools go in `extra`, since genai takes some names (`web_search`) for hosted tools.
    let declared = |schema_key: &str| -> Value {
        let declare =
            |tool: &ToolSpec| json!({"name": tool.name, "description": tool.description, schema_key: tool.parameters});
        request.tools.iter().map(declare).collect()
    };
    match settings.format {
        Format::OpenAi | Format::Responses => {
            // Neither is sent. The first stops genai cutting `-medium` or `-max` off the model's name,
            // and the second stops it turning automatic caching off for newer models.
            options.reasoning_effort = Some(ReasoningEffort::Budget(0));
            options.cache_control = Some(CacheControl::Ephemeral5m);
            if let Some(parallel) = parallel {
                extra["parallel_tool_calls"] = parallel.into();
            }
        }
        Format::Anthropic => {
            options.capture_reasoning_content = Some(true);
            if !settings.model.contains("claude") {
                options.max_tokens.get_or_insert(DEFAULT_MAX_TOKENS);
            }
            extra["model"] = settings.model.as_str().into();
            if has_tools {
                extra["tools"] = declared("input_schema");
                extra["tools"][request.tools.len() - 1]["cache_control"] = json!({"type": "ephemeral"});
            }
            if parallel == Some(false) {
                extra["tool_choice"] = json!({"type": "auto", "disable_parallel_tool_use": true});
            }
        }
        Format::Gemini => {
            // Not sent either: it stops genai reading an effort from the model's name.
            options.reasoning_effort = Some(ReasoningEffort::Zero);
            if has_tools {
                extra["tools"] = json!([{"functionDeclarations": declared("parametersJsonSchema")}]);
            }
        }
        Format::Ollama => {}
    }
    options.with_extra_body(extra)
}

pub(super) fn chat(request: &Request, settings: &Settings) -> ChatRequest {
    let anthropic = settings.format == Format::Anthropic;
    let mut messages = Vec::with_capacity(request.messages.len() + 1);
    if !request.system.trim().is_empty() {
        messages.push(ChatMessage::system(request.system.as_str()));
        mark_for_cache(&mut messages, settings);
    }
    let together = |a: &Message, b: &Message| anthropic && matches!((a, b), (Message::Tool(_), Message::Tool(_)));
    for group in request.messages.chunk_by(together) {
        match &group[0] {
            Message::User(user) => messages.push(ChatMessage::user(user_part(user.content(), settings))),
            Message::Assistant(assistant) => messages.extend(assistant_message(assistant, settings)),
            _ => {
                let results = group.iter().filter_map(|message| match message {
                    Message::Tool(result) => Some(result_part(result, settings)),
                    _ => None,
                });
                messages.push(ChatMessage::tool(MessageContent::from_parts(Vec::from_iter(results))));
            }
        }
    }
    mark_for_cache(&mut messages, settings);

    let mut chat = ChatRequest::new(messages);
    if matches!(settings.format, Format::OpenAi | Format::Ollama) && !request.tools.is_empty() {
        let declare = |tool: &ToolSpec| {
            Tool::new(tool.name.clone()).with_description(&tool.description).with_schema(tool.parameters.clone())
        };
        chat.tools = Some(request.tools.iter().map(declare).collect());
    }
    chat
}

/// Asks Anthropic to cache everything so far. The other formats cache unasked.
fn mark_for_cache(messages: &mut [ChatMessage], settings: &Settings) {
    if let (Format::Anthropic, Some(last)) = (settings.format, messages.last_mut()) {
        last.options = Some(CacheControl::Ephemeral.into());
    }
}

fn user_part(text: String, settings: &Settings) -> MessageContent {
    let text = if text.trim().is_empty() { BLANK.into() } else { text };
    match settings.format {
        // Always a block, so that a message keeps its shape when the cache mark moves on.
        Format::Anthropic => MessageContent::from_parts(vec![block(json!({"type": "text", "text": text}))]),
        _ => text.into(),
    }
}

/// `None` for a reply with neither words nor calls, which most providers refuse.
fn assistant_message(message: &AssistantMessage, settings: &Settings) -> Option<ChatMessage> {
    let has_text = !message.text.trim().is_empty();
    if !has_text && message.calls.is_empty() {
        return None;
    }
    let Reasoning { blocks, text, signature, call_signatures } = Reasoning::read(message, settings);
    let mut parts: Vec<_> = blocks.into_iter().map(block).collect();
    if !text.is_empty() {
        parts.push(ContentPart::ReasoningContent(text));
    }
    if has_text {
        parts.extend(signature.map(ContentPart::ThoughtSignature));
        parts.push(ContentPart::Text(message.text.clone()));
    }
    for (position, call) in message.calls.iter().enumerate() {
        let signed = call_signatures.iter().find(|(signed, _)| *signed == position);
        parts.push(ContentPart::ToolCall(genai::chat::ToolCall {
            call_id: call_id(&call.id, settings),
            fn_name: call.name.clone(),
            fn_arguments: call.arguments.clone(),
            thought_signatures: signed.map(|(_, signature)| vec![signature.clone()]),
        }));
    }
    Some(ChatMessage::assistant(MessageContent::from_parts(parts)))
}

fn result_part(result: &ToolResult, settings: &Settings) -> ContentPart {
    let id = call_id(&result.call_id, settings);
    if settings.format != Format::Anthropic {
        return ContentPart::ToolResponse(ToolResponse::new(id, &result.content).with_fn_name(&result.name));
    }
    // genai's own tool result has no `is_error`.
    let mut part = json!({"type": "tool_result", "tool_use_id": id, "content": result.content});
    if result.is_error {
        part["is_error"] = true.into();
    }
    block(part)
}

/// Anthropic refuses ids such as `functions.read:0`, which a conversation may hold from another provider.
fn call_id(id: &str, settings: &Settings) -> String {
    match settings.format {
        Format::Anthropic => id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"),
        _ => id.to_owned(),
    }
}

fn block(data: Value) -> ContentPart {
    ContentPart::from_custom(data, None)
}
