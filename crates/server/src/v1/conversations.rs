//! Finding a conversation again, and reading what a model was sent.

use std::collections::HashSet;

use axum::Json;
use axum::extract::{Path, Query};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workforce_core::model::Message;
use workforce_core::run::RunRecord;
use workforce_core::store::RunFilter;
use workforce_core::text::one_line;
use workforce_runtime::Error;

use crate::problem::ApiResult;
use crate::shared::State;

const PAGE: usize = 20;
const TURNS_AT_ONCE: usize = 250;
/// One request reads no more turns than this. `next` goes on from there.
const MOST_TURNS: usize = 5000;
const MAX_TASK_CHARS: usize = 120;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Search {
    /// Only the turns whose request or answer holds this text.
    query: Option<String>,
    /// The `next` of the page before.
    before: Option<String>,
}

/// Up to 20 conversations, the latest first. One that is long may stand on several pages.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ConversationPage")]
pub(super) struct Page {
    conversations: Vec<Conversation>,
    /// Null if there are no earlier turns.
    next: Option<String>,
}

/// A conversation, by its latest turn that matches.
#[derive(Serialize, JsonSchema)]
struct Conversation {
    id: String,
    user: Option<String>,
    worker: String,
    /// The start of that turn's request.
    task: String,
    #[schemars(with = "String")]
    at: Timestamp,
}

fn holds(turn: &RunRecord, text: &str) -> bool {
    let answer = turn.output.as_ref().map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
    [&turn.setup.task].into_iter().chain(&answer).any(|said| said.to_lowercase().contains(text))
}

pub(super) async fn list(shared: State, Query(search): Query<Search>) -> ApiResult<Json<Page>> {
    let text = search.query.unwrap_or_default().trim().to_lowercase();
    let mut page = Page { conversations: Vec::new(), next: search.before };
    let mut seen = HashSet::new();
    for _ in 0..MOST_TURNS / TURNS_AT_ONCE {
        let started_before = page.next.take().map(Into::into);
        let limit = Some(TURNS_AT_ONCE);
        let filter = RunFilter { top_only: true, in_conversation: true, started_before, limit, ..RunFilter::default() };
        let turns = shared.host().runs.store.runs(&filter).await.map_err(Error::from)?;
        let is_last = turns.len() < TURNS_AT_ONCE;
        for turn in turns {
            if page.conversations.len() == PAGE {
                return Ok(Json(page));
            }
            page.next = Some(turn.id.to_string());
            let Some((id, _)) = turn.conversation.clone().filter(|_| holds(&turn, &text)) else { continue };
            let user = turn.setup.principal.user;
            if seen.insert((id.clone(), user.clone())) {
                let task = one_line(&turn.setup.task, MAX_TASK_CHARS);
                page.conversations.push(Conversation { id, user, worker: turn.worker, task, at: turn.started_at });
            }
        }
        if is_last {
            page.next = None;
            break;
        }
    }
    Ok(Json(page))
}

/// What one model call was sent, but for the tools' descriptions, which are not stored.
#[derive(Serialize, JsonSchema)]
pub(super) struct Sent {
    /// Null for a run of release 0.1.
    system: Option<String>,
    messages: Vec<SentMessage>,
}

#[derive(Serialize, JsonSchema)]
struct SentMessage {
    /// `user`, `assistant` or `tool`.
    role: &'static str,
    /// With a line for each call that it makes.
    text: String,
    /// The names of its images and PDFs.
    attachments: Vec<String>,
}

fn shown(message: Message) -> Option<SentMessage> {
    let attachments = message.attachments().iter().map(|it| it.name.clone()).collect();
    let (role, text) = match message {
        Message::User(user) => ("user", user.content()),
        Message::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| format!("{}({})", call.name, call.arguments));
            ("assistant", [reply.text.clone()].into_iter().chain(calls).collect::<Vec<_>>().join("\n"))
        }
        Message::Tool(result) => ("tool", result.content),
        _ => return None,
    };
    Some(SentMessage { role, text, attachments })
}

pub(super) async fn sent(shared: State, Path((id, position)): Path<(String, u64)>) -> ApiResult<Json<Sent>> {
    let (system, messages) = shared.host().runs.sent_for(&id.into(), position).await?;
    Ok(Json(Sent { system, messages: messages.into_iter().filter_map(shown).collect() }))
}
