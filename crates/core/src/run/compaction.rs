//! Shortening a history that no longer fits a model's context.

use crate::model::{AssistantMessage, Message, Purpose, Request, UserMessage};
use crate::text::estimate_tokens;
use crate::tool::names::LOAD_SKILL;
use crate::wording;

/// The context of a model that neither `[context]` in `workforce.toml` nor the built-in table names.
pub const DEFAULT_CONTEXT_TOKENS: u64 = 128_000;

const MESSAGE_OVERHEAD_TOKENS: u64 = 4;

fn size(message: &Message) -> u64 {
    MESSAGE_OVERHEAD_TOKENS
        + message.attachments().iter().map(|attachment| attachment.tokens).sum::<u64>()
        + match message {
            Message::User(user) => estimate_tokens(&user.text) + user.note.as_deref().map_or(0, estimate_tokens),
            Message::Assistant(reply) => {
                let calls = reply
                    .calls
                    .iter()
                    .map(|call| estimate_tokens(&call.name) + estimate_tokens(&call.arguments.to_string()));
                estimate_tokens(&reply.text) + calls.sum::<u64>()
            }
            Message::Tool(result) => estimate_tokens(&result.content),
        }
}

/// Roughly how many tokens a model reads for `request`.
pub fn estimate_request(request: &Request) -> u64 {
    let tools = serde_json::to_string(&request.tools).ok().filter(|_| !request.tools.is_empty()).unwrap_or_default();
    estimate_tokens(&request.system) + estimate_tokens(&tools) + request.messages.iter().map(size).sum::<u64>()
}

/// Whether `tokens` leave too little of `context` for a reply and the next results.
pub fn needs_compaction(tokens: u64, context: u64) -> bool {
    tokens > context / 4 * 3
}

/// A plan to replace the older part of a history with a summary.
pub struct Compaction {
    /// The model call that writes the summary.
    pub request: Request,
    kept: Vec<Message>,
}

impl Compaction {
    /// Plans to fit the messages of `request` into `context` tokens, or gives `None` when too little can be dropped.
    ///
    /// Loaded skills, the request in hand and the latest messages are kept, and a call is never parted from its result.
    pub fn plan(request: &Request, task: &UserMessage, context: u64) -> Option<Self> {
        let messages = &request.messages;
        let (old, recent) = messages.split_at(start_of_recent(messages, context / 4));
        let is_task = |message: &Message| matches!(message, Message::User(user) if user == task);
        let task_at = messages.iter().rposition(is_task);

        let mut kept = Vec::new();
        let mut dropped = Vec::new();
        for (at, message) in old.iter().enumerate() {
            match message {
                Message::User(user) if user.skill.is_some() || task_at == Some(at) => kept.push(message.clone()),
                Message::Tool(result) if result.name == LOAD_SKILL && !result.is_error => {
                    let loaded_again = messages[at + 1..]
                        .iter()
                        .any(|later| matches!(later, Message::Tool(other) if other.content == result.content));
                    if let Some(reply) = reply_with_only(&old[..at], &result.call_id).filter(|_| !loaded_again) {
                        kept.extend([Message::Assistant(reply), message.clone()]);
                    }
                }
                _ => dropped.push(message),
            }
        }
        let lines: Vec<String> = dropped.into_iter().filter_map(retell).collect();
        if lines.iter().all(|line| line.contains(wording::SUMMARY_HEADING)) {
            return None;
        }
        kept.extend_from_slice(recent);
        let history = fit(lines, usize::try_from(context * 2).unwrap_or(usize::MAX));
        let request = Request {
            system: wording::SUMMARISE.to_owned(),
            messages: vec![Message::User(UserMessage::new(history))],
            caller: request.caller.clone(),
            extensions: request.extensions.clone(),
            purpose: Purpose::Summary,
            ..Request::default()
        };
        Some(Self { request, kept })
    }

    /// The new history.
    pub fn history(self, summary: &str) -> Vec<Message> {
        let summary = Message::User(UserMessage::from_framework(format!("{}\n{summary}", wording::SUMMARY_HEADING)));
        std::iter::once(summary).chain(self.kept).collect()
    }
}

/// Where the longest tail within `tokens` starts. It never starts at a tool result, and it may be empty.
fn start_of_recent(messages: &[Message], tokens: u64) -> usize {
    let mut start = messages.len();
    let mut total = 0;
    for (at, message) in messages.iter().enumerate().rev() {
        total += size(message);
        let is_result = matches!(message, Message::Tool(_));
        // The latest results have not been read yet, so they stay unless they alone would fill the context.
        let allowed = if start == messages.len() { tokens * 2 } else { tokens };
        if total > allowed {
            break;
        }
        if !is_result {
            start = at;
        }
    }
    start
}

/// The reply that made the call `id`, cut down to that call.
fn reply_with_only(messages: &[Message], id: &str) -> Option<AssistantMessage> {
    let call = messages.iter().rev().find_map(|message| match message {
        Message::Assistant(reply) => reply.calls.iter().find(|call| call.id == id),
        _ => None,
    })?;
    Some(AssistantMessage { calls: vec![call.clone()], ..AssistantMessage::default() })
}

/// A message as a line for the summariser. Calls that load skills are kept whole, so they are left out here.
fn retell(message: &Message) -> Option<String> {
    match message {
        Message::User(user) if user.text.is_empty() => user.note.as_ref().map(|note| format!("Note: {note}")),
        Message::User(user) if user.attachments.is_empty() => Some(format!("User: {}", user.text)),
        Message::User(user) => {
            Some(format!("User: {} [{}]", user.text, wording::attached(user.attachments.iter().map(|it| &*it.name))))
        }
        Message::Tool(result) => Some(format!("Result of {}: {}", result.name, result.content)),
        Message::Assistant(reply) => {
            let calls = reply.calls.iter().filter(|call| call.name != LOAD_SKILL);
            let calls: String = calls.map(|call| format!(" [calls {} {}]", call.name, call.arguments)).collect();
            (!reply.text.is_empty() || !calls.is_empty()).then(|| format!("Assistant: {}{calls}", reply.text))
        }
    }
}

/// Joins `lines` into about `bytes`, cutting the longest first.
fn fit(lines: Vec<String>, bytes: usize) -> String {
    let mut lengths: Vec<usize> = lines.iter().map(String::len).collect();
    lengths.sort_unstable();
    let mut left = bytes;
    let mut share = usize::MAX;
    for (done, length) in lengths.iter().enumerate() {
        let fair = left / (lengths.len() - done);
        if *length > fair {
            share = fair;
            break;
        }
        left -= length;
    }
    let cut = |line: &String| {
        if line.len() > share { format!("{}…", &line[..line.floor_char_boundary(share)]) } else { line.clone() }
    };
    lines.iter().map(cut).collect::<Vec<_>>().join("\n")
}
