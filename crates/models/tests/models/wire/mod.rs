//! Tests at the HTTP wire, against a server on loopback.

mod anthropic;
mod endings;
mod failures;
mod gemini;
mod mock;
mod ollama;
mod openai;
mod pace;
mod responses;
mod schemas;
mod sdks;
mod settings;

use std::sync::Mutex;
use std::time::Duration;

use axum::response::Response;
use serde_json::{Value, json};
use workforce_core::model::{Message, Model, ModelError, Progress, Reply, Request, ToolResult, UserMessage};
use workforce_core::tool::ToolSpec;

/// The built-in provider of each format.
const PROVIDERS: [&str; 5] = ["openai-responses", "openai", "anthropic", "gemini", "ollama"];

/// A whole reply of `text`, in the format of `provider`.
fn says(provider: &str, text: &str) -> Response {
    mock::ok(match provider {
        "openai-responses" => responses::says(text),
        "anthropic" => anthropic::says(text),
        "gemini" => gemini::says(text),
        "ollama" => ollama::says(text),
        _ => openai::says(text),
    })
}

/// A 400 with this message.
fn objection(message: &str) -> Response {
    mock::status(400, &[], json!({"error": {"message": message}}))
}

/// The schema of the tool in [`request`].
fn parameters() -> Value {
    json!({"type": "object", "properties": {"q": {"type": "integer"}}})
}

/// A call's outcome, and the progress that it reported.
struct Heard {
    outcome: Result<Reply, ModelError>,
    /// The text streamed since the last retry.
    text: String,
    retries: Vec<(String, Duration)>,
    warnings: Vec<String>,
}

impl Heard {
    fn error(&self) -> String {
        self.outcome.as_ref().unwrap_err().to_string()
    }
}

async fn listen(model: &dyn Model, request: &Request) -> Heard {
    let heard = Mutex::new((String::new(), Vec::new(), Vec::new()));
    let progress = |progress: Progress<'_>| {
        let (text, retries, warnings) = &mut *heard.lock().unwrap();
        match progress {
            Progress::Text(piece) => text.push_str(piece),
            Progress::Retry(reason, wait) => {
                text.clear();
                retries.push((reason.to_owned(), wait));
            }
            Progress::Warning(warning) => warnings.push(warning.to_owned()),
            _ => {}
        }
    };
    let outcome = model.reply(request, &progress).await;
    let (text, retries, warnings) = heard.into_inner().unwrap();
    Heard { outcome, text, retries, warnings }
}

fn request() -> Request {
    let mut request = Request::default();
    request.system = "Be brief.".into();
    request.messages = vec![Message::User(UserMessage::new("Refund?"))];
    request.tools = vec![ToolSpec::new("web_search", "Searches.", parameters())];
    request
}

/// Calls the model, then adds its reply and a result for each call, as a turn does. Every second call fails.
async fn step(model: &dyn Model, request: &mut Request) -> Reply {
    let mut reply = listen(model, request).await.outcome.unwrap();
    for (position, call) in reply.message.calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
        call.id = format!("call_{}_{position}", request.messages.len());
    }
    let stored = serde_json::to_string(&Message::Assistant(reply.message.clone())).unwrap();
    request.messages.push(serde_json::from_str(&stored).unwrap());
    for (call, outcome) in reply.message.calls.iter().zip([Ok("found"), Err("broke")].into_iter().cycle()) {
        request.messages.push(Message::Tool(ToolResult::new(call, outcome.map(Into::into).map_err(Into::into))));
    }
    reply
}

fn tokens(reply: &Reply) -> [u64; 3] {
    [reply.usage.input_tokens, reply.usage.cached_tokens, reply.usage.output_tokens]
}

/// Adds a reply as release 0.1 stored it, with one call and its result.
fn add_stored_reply(request: &mut Request, provider_data: Value) {
    let call = json!({"id": "a", "name": "web_search", "arguments": {}});
    let reply = json!({"role": "assistant", "text": "Looking.", "calls": [call], "provider_data": provider_data});
    let result = json!({"role": "tool", "call_id": "a", "name": "web_search", "content": "found"});
    request.messages.extend([reply, result].map(|message| serde_json::from_value::<Message>(message).unwrap()));
}
