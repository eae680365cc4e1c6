//! Tests at the HTTP wire, against a server on loopback.

mod anthropic;
mod failures;
mod gemini;
mod mock;
mod ollama;
mod openai;

use std::sync::Mutex;
use std::time::Duration;

use serde_json::json;
use workforce_core::{Message, Model, ModelError, Progress, Reply, Request, ToolResult, ToolSpec, UserMessage};

/// A call's outcome, and the progress that it reported.
struct Heard {
    outcome: Result<Reply, ModelError>,
    /// The text streamed since the last retry.
    text: String,
    retries: Vec<(String, Duration)>,
}

impl Heard {
    fn error(&self) -> String {
        self.outcome.as_ref().unwrap_err().to_string()
    }
}

async fn listen(model: &dyn Model, request: &Request) -> Heard {
    let heard = Mutex::new((String::new(), Vec::new()));
    let progress = |progress: Progress<'_>| {
        let (text, retries) = &mut *heard.lock().unwrap();
        match progress {
            Progress::Text(piece) => text.push_str(piece),
            Progress::Retry(reason, wait) => {
                text.clear();
                retries.push((reason.to_owned(), wait));
            }
            _ => {}
        }
    };
    let outcome = model.reply(request, &progress).await;
    let (text, retries) = heard.into_inner().unwrap();
    Heard { outcome, text, retries }
}

fn request() -> Request {
    let mut user = UserMessage::new("Refund?");
    user.note = Some("Search first.".into());
    let mut request = Request::default();
    request.system = "Be brief.".into();
    request.messages = vec![Message::User(user)];
    request.tools = vec![ToolSpec::new("web_search", "Searches.", json!({"type": "object"}))];
    request
}

/// Calls the model, then adds its reply and a result for each call, as a turn does. Every second call fails.
async fn step(model: &dyn Model, request: &mut Request) -> Reply {
    let reply = listen(model, request).await.outcome.unwrap();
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
