//! A model provider on loopback. It speaks the OpenAI and the Anthropic wire, and records what it is sent.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::Uri;
use axum::response::Response;
use serde_json::{Value, json};

use crate::Binary;

/// What the provider does with one request.
#[derive(Clone, Debug)]
pub enum Answer {
    /// Replies with these words.
    Say(String),
    /// Calls this tool, with arguments that are sent as they are.
    Call(String, String),
    /// Refuses with this status and message, and asks for no wait.
    Refuse(u16, String),
    /// Starts on these words, and ends the stream with no finish marker.
    Cut(String),
    /// Never answers.
    Hang,
}

impl Answer {
    /// Words.
    pub fn say(text: &str) -> Self {
        Self::Say(text.to_owned())
    }

    /// A call with valid arguments.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::Call(tool.to_owned(), arguments.to_string())
    }
}

#[derive(Default)]
struct Exchange {
    answers: VecDeque<Answer>,
    requests: Vec<Value>,
    /// What answers when none is queued, and how long each reply takes.
    rule: Option<fn(&Value) -> Answer>,
    delay: Duration,
}

/// A server that gives its answers in order, in the format of the route that is asked. Dropping it stops it.
pub struct Provider {
    address: String,
    exchange: Arc<Mutex<Exchange>>,
    runtime: Option<tokio::runtime::Runtime>,
}

impl Provider {
    /// The key that [`serving`](Self::serving) gives the binary.
    pub const KEY: &str = "sk-test-4f9a1c77e0b2d6358";
    /// A model of each format.
    pub const MODELS: [&str; 2] = ["openai/test", "anthropic/test"];

    /// Starts on threads of its own, so a test can block on a process meanwhile.
    pub fn start(answers: impl IntoIterator<Item = Answer>) -> Self {
        let exchange = Arc::new(Mutex::new(Exchange { answers: answers.into_iter().collect(), ..Exchange::default() }));
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = format!("http://{}/v1", listener.local_addr().unwrap());
        let app = axum::Router::new()
            .fallback(respond)
            .layer(axum::extract::DefaultBodyLimit::disable())
            .with_state(exchange.clone());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await });
        Self { address, exchange, runtime: Some(runtime) }
    }

    /// Answers each request by `rule`, after `delay`.
    pub fn answering(delay: Duration, rule: fn(&Value) -> Answer) -> Self {
        let provider = Self::start([]);
        *provider.exchange.lock().unwrap() = Exchange { rule: Some(rule), delay, ..Exchange::default() };
        provider
    }

    /// Its base URL, in both formats.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// `binary`, with `openai/` and `anthropic/` pointed here and the first as its default model.
    pub fn serving(&self, binary: Binary) -> Binary {
        ["OPENAI", "ANTHROPIC"].iter().fold(binary.env("WORKFORCE_MODEL", Self::MODELS[0]), |binary, name| {
            binary.env(&format!("{name}_BASE_URL"), &self.address).env(&format!("{name}_API_KEY"), Self::KEY)
        })
    }

    /// Queues more answers.
    pub fn then(&self, answers: impl IntoIterator<Item = Answer>) {
        self.exchange.lock().unwrap().answers.extend(answers);
    }

    /// The body of every request so far.
    pub fn requests(&self) -> Vec<Value> {
        self.exchange.lock().unwrap().requests.clone()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}

async fn respond(State(exchange): State<Arc<Mutex<Exchange>>>, uri: Uri, body: Bytes) -> Response {
    let (answer, number, delay) = {
        let mut exchange = exchange.lock().unwrap();
        let request = serde_json::from_slice(&body).unwrap();
        let answer = exchange.answers.pop_front().or_else(|| exchange.rule.map(|rule| rule(&request)));
        exchange.requests.push(request);
        (answer, exchange.requests.len(), exchange.delay)
    };
    tokio::time::sleep(delay).await;
    let stream = if uri.path().ends_with("/messages") { anthropic } else { openai };
    let id = format!("call_{number}");
    let events = match answer.unwrap_or_else(|| Answer::Refuse(418, "no answer is left".to_owned())) {
        Answer::Say(text) => stream(None, &text),
        Answer::Call(tool, arguments) => stream(Some((&id, &tool)), &arguments),
        Answer::Cut(text) => stream(None, &text).into_iter().take(3).collect(),
        Answer::Refuse(status, message) => {
            let body = json!({"error": {"message": message}}).to_string();
            return Response::builder().status(status).header("retry-after", "0").body(body.into()).unwrap();
        }
        Answer::Hang => {
            return Response::new(Body::from_stream(futures::stream::pending::<Result<Bytes, Infallible>>()));
        }
    };
    Response::builder().header("content-type", "text/event-stream").body(events.concat().into()).unwrap()
}

/// Real servers send text and arguments in pieces.
fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

/// The events of a reply that is `content`: words, or the arguments of `call`, which is an id and a tool.
fn openai(call: Option<(&str, &str)>, content: &str) -> Vec<String> {
    let (opening, finish) = match call {
        Some((id, name)) => {
            let call = json!({"index": 0, "id": id, "type": "function", "function": {"name": name, "arguments": ""}});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
        None => (json!({"role": "assistant", "content": ""}), "stop"),
    };
    let [first, second] = halves(content).map(|piece| match call {
        Some(_) => json!({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}),
        None => json!({"content": piece}),
    });
    let deltas = [opening, first, second].map(|delta| json!({"choices": [{"index": 0, "delta": delta}]}));
    let end = [
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}}),
    ];
    let frames = deltas.iter().chain(&end).map(Value::to_string).chain(["[DONE]".to_owned()]);
    frames.map(|frame| format!("data: {frame}\n\n")).collect()
}

/// As [`openai`].
fn anthropic(call: Option<(&str, &str)>, content: &str) -> Vec<String> {
    let (block, stop) = match call {
        Some((id, name)) => (json!({"type": "tool_use", "id": id, "name": name, "input": {}}), "tool_use"),
        None => (json!({"type": "text", "text": ""}), "end_turn"),
    };
    let [first, second] = halves(content).map(|piece| match call {
        Some(_) => json!({"type": "input_json_delta", "partial_json": piece}),
        None => json!({"type": "text_delta", "text": piece}),
    });
    [
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 100}}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": first}),
        json!({"type": "content_block_delta", "index": 0, "delta": second}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}),
        json!({"type": "message_stop"}),
    ]
    .map(|frame| format!("event: {}\ndata: {frame}\n\n", frame["type"].as_str().unwrap()))
    .into()
}
