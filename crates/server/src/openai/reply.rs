//! A run, as a chat completion or as its chunks.

use std::convert::Infallible;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::sse::{Event as Sent, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, future, stream};
use serde_json::{Value, json};
use workforce_core::failure::Failure;
use workforce_core::run::{Status, now};
use workforce_runtime::{Event, EventKind, Outcome, Result};

use super::pending::Chat;
use crate::problem::{ApiResult, CAUSE_WITHHELD, Problem};
use crate::shared::Shared;
use crate::streams::spawned;

const WAITS_FOR_APPROVAL: &str = "This needs a person's approval. Write again later to hear what came of it.";
const STILL_WORKING: &str = "This is still being worked on. Write again later to hear what came of it.";

/// Writes the reply to one request.
pub(super) struct Replier {
    pub(super) shared: Arc<Shared>,
    pub(super) chat: Chat,
    pub(super) run: String,
    /// Whether a stream ends with the tokens that were used.
    pub(super) sends_usage: bool,
    /// Whether text is sent as the model writes it. JSON is not, since it may yet be corrected.
    pub(super) is_live: bool,
}

/// What the user is told of `run`.
pub(super) fn text_of(run: &Outcome) -> ApiResult<String> {
    match (run.status, run.questions.first()) {
        (Status::Completed, _) => Ok(run.text().into_owned()),
        (Status::Failed | Status::Cancelled, _) => {
            let is_the_requests = matches!(run.failure, Some(Failure::Refusal | Failure::Denied | Failure::Budget));
            let status = if is_the_requests { StatusCode::BAD_REQUEST } else { StatusCode::BAD_GATEWAY };
            Err(Problem::new(status, run.to_string()))
        }
        (_, Some(asked)) if asked.choices.is_empty() => Ok(asked.question.clone()),
        (_, Some(asked)) => Ok(format!("{}\n\n- {}", asked.question, asked.choices.join("\n- "))),
        _ => Ok(if run.approvals.is_empty() { STILL_WORKING } else { WAITS_FOR_APPROVAL }.to_owned()),
    }
}

fn finish_reason(run: &Outcome) -> &'static str {
    if run.truncated { "length" } else { "stop" }
}

fn usage_of(run: &Outcome) -> Value {
    let usage = &run.usage;
    json!({
        "prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens, "total_tokens": usage.tokens(),
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
    })
}

/// The text that a stream has sent, which cannot be taken back.
#[derive(Default)]
struct Streamed {
    all: String,
    /// Where the text of the present reply starts in it.
    reply_at: usize,
}

impl Streamed {
    /// What to send for one more `piece` of the present reply. A new reply starts a paragraph.
    fn push(&mut self, piece: &str) -> String {
        let needs_break = self.reply_at == self.all.len() && !self.all.is_empty() && !piece.is_empty();
        let sent = format!("{}{piece}", if needs_break { "\n\n" } else { "" });
        self.reply_at += sent.len() - piece.len();
        self.all += &sent;
        sent
    }

    fn end_reply(&mut self) {
        self.reply_at = self.all.len();
    }

    /// What to send so that the stream ends with all of `text`.
    fn finish(&mut self, text: &str) -> String {
        let rest = text.trim_start().strip_prefix(self.all[self.reply_at..].trim_start());
        match rest {
            Some(rest) => self.push(rest),
            None if self.all.trim_end().ends_with(text.trim()) => String::new(),
            None => {
                self.end_reply();
                self.push(text)
            }
        }
    }
}

impl Replier {
    fn object(&self, kind: &str, choices: Value) -> Value {
        let id = format!("chatcmpl-{}", self.run);
        json!({"id": id, "object": kind, "created": now().as_second(), "model": self.chat.worker, "choices": choices})
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Value {
        self.object("chat.completion.chunk", json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]))
    }

    async fn note_if_waiting(&self, reply: &str, run: &Outcome) -> Result<()> {
        if run.status.is_finished() { Ok(()) } else { self.chat.leave(&self.shared, reply, run).await }
    }

    pub(super) async fn whole(self, run: Outcome) -> ApiResult {
        let text = text_of(&run)?;
        self.note_if_waiting(&text, &run).await?;
        let message = json!({"role": "assistant", "content": text, "refusal": null});
        let choice = json!({"index": 0, "message": message, "logprobs": null, "finish_reason": finish_reason(&run)});
        let mut completion = self.object("chat.completion", json!([choice]));
        completion["usage"] = usage_of(&run);
        Ok(axum::Json(completion).into_response())
    }

    /// `events` are those of the run until it is over or waits for a person.
    pub(super) fn streamed(self, events: impl Stream<Item = Result<Event>> + Send + 'static) -> Response {
        let opening = self.chunk(json!({"role": "assistant", "content": ""}), None);
        let state = Some((self, Box::pin(events), Streamed::default()));
        let chunks = stream::unfold(state, async |state| {
            let (replier, mut events, mut streamed) = state?;
            let Some(Ok(event)) = events.next().await else {
                let chunks = replier.last_chunks(streamed).await.unwrap_or_else(|problem| vec![problem.for_openai()]);
                return Some((chunks, None));
            };
            let chunks = replier.chunk_of(event, &mut streamed).into_iter().collect();
            Some((chunks, Some((replier, events, streamed))))
        });
        let chunks = stream::once(future::ready(opening)).chain(spawned(chunks).flat_map(stream::iter));
        let lines = chunks.map(|chunk| chunk.to_string()).chain(stream::iter(["[DONE]".to_owned()]));
        let events = lines.map(|line| Ok::<_, Infallible>(Sent::default().data(line)));
        Sse::new(events).keep_alive(KeepAlive::default()).into_response()
    }

    fn chunk_of(&self, event: Event, streamed: &mut Streamed) -> Option<Value> {
        match event.kind {
            _ if event.depth() > 0 || !self.is_live => None,
            EventKind::Text { text, .. } => Some(self.chunk(json!({"content": streamed.push(&text)}), None)),
            EventKind::Replied { calls: 1.., .. } | EventKind::Retrying { .. } | EventKind::Discarded { .. } => {
                streamed.end_reply();
                None
            }
            _ => None,
        }
    }

    async fn last_chunks(&self, mut streamed: Streamed) -> ApiResult<Vec<Value>> {
        let withheld = |error| {
            tracing::error!("a chat completion failed: {error}");
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, CAUSE_WITHHELD)
        };
        let run = self.shared.team.outcome(&self.run).await.map_err(withheld)?;
        let rest = streamed.finish(&text_of(&run)?);
        self.note_if_waiting(&streamed.all, &run).await.map_err(withheld)?;
        let mut chunks = Vec::from_iter((!rest.is_empty()).then(|| self.chunk(json!({"content": rest}), None)));
        chunks.push(self.chunk(json!({}), Some(finish_reason(&run))));
        if self.sends_usage {
            let mut last = self.object("chat.completion.chunk", json!([]));
            last["usage"] = usage_of(&run);
            chunks.push(last);
        }
        Ok(chunks)
    }
}
