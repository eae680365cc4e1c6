//! One try: sends the request, and gathers the stream into a [`Reply`].

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures::StreamExt;
use genai::chat::{ChatStream, ChatStreamEvent, ContentPart, StopReason, StreamEnd};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use workforce_core::{Reply, Request, ToolCall, Usage};
use workforce_roster::Format;

use super::failure::Failure;
use super::frames::{Frames, Seen};
use super::reasoning::Reasoning;
use super::{Settings, request};

/// How long a finished response is kept open for the end of its body.
const LINGER: Duration = Duration::from_millis(50);

pub(super) async fn attempt(
    client: &genai::Client,
    settings: &Settings,
    request: &Request,
    on_text: &(dyn Fn(&str) + Sync),
) -> Result<Reply, Failure> {
    let frames = Arc::new(Frames::new(settings.format));
    let options = request::options(request, settings).with_raw_frame_sink_arc(frames.clone());
    let response = client.exec_chat_stream(request::target(settings), request::chat(request, settings), Some(&options));
    let mut stream = response.await.map_err(|error| Failure::from_genai(&error, settings))?.stream;
    let mut draft = Draft::default();
    let end = loop {
        match next_event(&mut stream, &frames, settings).await? {
            Some(ChatStreamEvent::Chunk(chunk)) if !chunk.content.is_empty() => {
                on_text(&chunk.content);
                draft.text.push_str(&chunk.content);
            }
            Some(ChatStreamEvent::End(end)) => break Some(end),
            Some(event) => draft.add(event, settings.format),
            None => break None,
        }
    };
    // genai stops reading at the finish marker. Dropped before the body's last bytes, the connection would be closed.
    tokio::spawn(async move {
        tokio::time::sleep(LINGER).await;
        drop(stream);
    });
    let seen = std::mem::take(&mut *frames.seen());
    draft.finish(end, seen, settings)
}

/// Waits for an event for as long as frames keep coming, keep-alive comments included.
async fn next_event(
    stream: &mut ChatStream,
    frames: &Frames,
    settings: &Settings,
) -> Result<Option<ChatStreamEvent>, Failure> {
    let mut since = Instant::now();
    loop {
        let event = poll_fn(|context| {
            let event = stream.poll_next_unpin(context);
            match frames.seen().failure.take() {
                Some(failure) => Poll::Ready(Err(failure)),
                None => event.map(|event| event.transpose().map_err(|error| Failure::from_genai(&error, settings))),
            }
        });
        if let Ok(event) = timeout_at(since + settings.timeout, event).await {
            return event;
        }
        since = frames.seen().last_frame.filter(|&last| last > since).ok_or_else(|| {
            Failure::passing(format!(
                "timed out: {} sent nothing for {} s; WORKFORCE_MODEL_TIMEOUT or the provider's `timeout` sets the limit",
                settings.origin(),
                settings.timeout.as_secs_f64()
            ))
        })?;
    }
}

/// The reply so far.
#[derive(Default)]
struct Draft {
    text: String,
    calls: Vec<genai::chat::ToolCall>,
    reasoning: Reasoning,
}

impl Draft {
    fn add(&mut self, event: ChatStreamEvent, format: Format) {
        match (event, format) {
            (ChatStreamEvent::ReasoningChunk(chunk), Format::OpenAi) => self.reasoning.text.push_str(&chunk.content),
            (ChatStreamEvent::ThoughtSignatureChunk(chunk), Format::Gemini) => {
                self.reasoning.signature = Some(chunk.content);
            }
            // Each event holds the call so far. genai's own list loses a call whose block is closed late.
            (ChatStreamEvent::ToolCallChunk(chunk), Format::Anthropic) => {
                let call = chunk.tool_call;
                self.calls.pop_if(|last| {
                    last.call_id == call.call_id && (call.fn_arguments != "" || last.fn_arguments == "")
                });
                self.calls.push(call);
            }
            (ChatStreamEvent::ToolCallChunk(chunk), Format::Gemini | Format::Ollama) => {
                self.calls.push(chunk.tool_call)
            }
            _ => {}
        }
    }

    fn finish(self, end: Option<StreamEnd>, seen: Seen, settings: &Settings) -> Result<Reply, Failure> {
        let Self { text, calls, mut reasoning } = self;
        // For Gemini and Ollama, genai reports an end wherever the stream stops.
        let finished = match (settings.format, &end) {
            (_, None) => seen.finish_reason.is_some(),
            (Format::Gemini, Some(end)) => end.captured_stop_reason.is_some(),
            (Format::Ollama, Some(end)) => end.captured_usage.is_some(),
            (Format::OpenAi | Format::Responses | Format::Anthropic, Some(_)) => true,
        };
        if !finished {
            return Err(Failure::passing("the reply was cut off: its stream ended with no finish marker"));
        }
        let end = end.unwrap_or_default();
        let mut reply = Reply::text(text);
        reply.usage = seen.usage.or(end.captured_usage.map(usage)).unwrap_or_default();
        for call in seen.calls {
            reply.message.calls.push(ToolCall::new(call.id, call.name, Value::String(call.arguments)));
        }
        for (position, call) in calls.into_iter().enumerate() {
            if let Some(signature) = call.thought_signatures.and_then(|mut signatures| signatures.pop()) {
                reasoning.signature.take_if(|on_text| *on_text == signature);
                reasoning.call_signatures.push((position, signature));
            }
            // The ids that genai makes up for Gemini repeat from one reply to the next.
            let id = if call.call_id.starts_with("call#") { String::new() } else { call.call_id };
            reply.message.calls.push(ToolCall::new(id, call.fn_name, call.fn_arguments));
        }
        if !seen.reasoning_details.is_empty() {
            reasoning = Reasoning { blocks: seen.reasoning_details, ..Reasoning::default() };
        } else if let (Format::Anthropic, Some(content)) = (settings.format, end.captured_content) {
            reasoning.blocks = thinking_blocks(content);
        }
        reply.message.provider_data = reasoning.into_provider_data(settings);
        judge(reply, end.captured_stop_reason.or(seen.finish_reason.map(StopReason::from)))
    }
}

/// Applies the reason that the provider gave for stopping.
fn judge(mut reply: Reply, stop: Option<StopReason>) -> Result<Reply, Failure> {
    let empty = reply.message.text.is_empty() && reply.message.calls.is_empty();
    match stop {
        Some(StopReason::MaxTokens(_)) => reply.truncated = true,
        Some(StopReason::ContentFilter(reason)) if empty => {
            return Err(Failure::lasting(format!("the provider withheld the reply: {reason}")));
        }
        Some(StopReason::ContentFilter(_)) => reply.truncated = true,
        Some(StopReason::Other(reason)) if empty || reason == "error" => {
            return Err(Failure::passing(format!("the provider abandoned the reply: {reason}")));
        }
        _ => {}
    }
    Ok(reply)
}

/// Anthropic's blocks as they were sent. genai splits each into a signature and, after it, the text.
fn thinking_blocks(content: impl IntoIterator<Item = ContentPart>) -> Vec<Value> {
    let mut blocks = Vec::new();
    for part in content {
        match (part, blocks.last_mut()) {
            (ContentPart::ThoughtSignature(signature), _) => {
                blocks.push(json!({"type": "thinking", "thinking": "", "signature": signature}));
            }
            (ContentPart::ReasoningContent(text), Some(Value::Object(block))) => {
                block.insert("thinking".into(), text.into());
            }
            (ContentPart::Custom(redacted), _) => blocks.push(redacted.data),
            _ => {}
        }
    }
    blocks
}

fn usage(reported: genai::chat::Usage) -> Usage {
    let count = |tokens: Option<i32>| tokens.and_then(|tokens| u64::try_from(tokens).ok()).unwrap_or(0);
    let thoughts = reported.completion_tokens_details.and_then(|details| details.reasoning_tokens);
    let mut usage = Usage::default();
    usage.input_tokens = count(reported.prompt_tokens);
    usage.cached_tokens = count(reported.prompt_tokens_details.and_then(|details| details.cached_tokens));
    usage.output_tokens = count(reported.completion_tokens.or(thoughts));
    usage
}
