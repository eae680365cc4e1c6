//! Follows a task to its end. Replies are read loosely, since the versions differ in spelling alone.

use std::pin::pin;

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use workforce_core::remote::PausedTask;
use workforce_core::text::clip;
use workforce_core::tool::ToolContext;

use super::wire::Agent;
use crate::remote::http::{Answer, Cause, Fault, READ_TIMEOUT, as_text, poll, within};
use crate::remote::offer::{Route, items};

#[async_trait]
impl Route for Agent {
    async fn send(&self, task: &str, _: &ToolContext) -> Result<Answer, Fault> {
        self.spawn(Start::Task(task.to_owned())).await
    }

    async fn resume(&self, task: &PausedTask, answer: Option<&str>) -> Result<Answer, Fault> {
        let start = match answer {
            Some(answer) => Start::Answer(task.clone(), answer.to_owned()),
            None => Start::Look(task.clone()),
        };
        let mut answer = self.spawn(start).await?;
        if let Some(paused) = &mut answer.paused {
            paused.origin.clone_from(&task.origin);
        }
        Ok(answer)
    }
}

/// The request with which following a task starts.
enum Start {
    Task(String),
    Answer(PausedTask, String),
    Look(PausedTask),
}

impl Agent {
    /// The work is spawned so that it can outlive this future, for long enough to cancel the remote task.
    async fn spawn(&self, start: Start) -> Result<Answer, Fault> {
        let dropped = CancellationToken::new();
        let _signal = dropped.clone().drop_guard();
        let agent = self.clone();
        let work = tokio::spawn(async move { agent.follow(&start, dropped).await });
        work.await.unwrap_or_else(|_| Err(Fault::new(Cause::Lost, "the call was stopped; the task may have started")))
    }

    async fn request(&self, start: &Start) -> Result<Value, Fault> {
        let task = match start {
            Start::Task(text) => return self.send_message(text, None).await,
            Start::Answer(task, _) | Start::Look(task) => task,
        };
        let found = self.get_task(&task.id).await.map_err(|error| match error.cause {
            // Nothing has been sent, so this can be tried again.
            Cause::Lost => Fault { cause: Cause::Busy, ..error },
            _ => error,
        })?;
        match start {
            // An answer must not reach a question that nobody saw.
            Start::Answer(_, answer) if needs_input(&found) && question(&found) == task.question => {
                self.send_message(answer, Some(task)).await
            }
            _ => Ok(found),
        }
    }

    async fn follow(&self, start: &Start, dropped: CancellationToken) -> Result<Answer, Fault> {
        if dropped.is_cancelled() {
            return Err(Fault::refused("the task was cancelled"));
        }
        let mut sending = pin!(self.request(start));
        let reply = match dropped.run_until_cancelled(&mut sending).await {
            Some(reply) => reply?,
            // Only the reply says which task to cancel.
            None => within(READ_TIMEOUT, sending).await?,
        };
        let first = reply.get("task").or_else(|| reply.get("message")).unwrap_or(&reply);
        if first.get("status").is_none() {
            let is_message = first.get("messageId").or_else(|| first.get("parts")).is_some();
            let unreadable = || self.endpoint.fault(Cause::Lost, "answered with neither a task nor a message", "");
            return is_message.then(|| Answer::new(text_of(first), &first["metadata"])).ok_or_else(unreadable);
        }
        if has_ended(first) {
            return self.outcome(first);
        }
        let id = first["id"].as_str().ok_or_else(|| self.endpoint.fault(Cause::Lost, "gave a task with no id", ""))?;
        let has_stopped = |task: &Value| has_ended(task) || state(task).ends_with("-required");
        let last = if has_stopped(first) {
            Ok(first.clone())
        } else {
            let ask = || async { Ok(Some(self.get_task(id).await?).filter(has_stopped)) };
            let last = dropped.run_until_cancelled(poll(ask)).await;
            last.unwrap_or_else(|| Err(Fault::refused("the task was cancelled")))
        };
        if let Some(task) = last.as_ref().ok().filter(|task| needs_input(task) && !dropped.is_cancelled()) {
            let context = task["contextId"].as_str().map(str::to_owned);
            let origin = self.endpoint.origin();
            return Ok(Answer::paused(PausedTask { origin, id: id.to_owned(), context, question: question(task) }));
        }
        if !last.as_ref().is_ok_and(has_ended) {
            // Nothing will ask after it again. If it cannot be cancelled, the first fault is still the one to tell.
            let _ = self.cancel_task(id).await;
        }
        self.outcome(&last?)
    }

    fn outcome(&self, task: &Value) -> Result<Answer, Fault> {
        let note = text_of(&task["status"]["message"]);
        let what = match state(task).as_str() {
            "completed" => return Ok(Answer::new(answer(task, note), &task["metadata"])),
            "auth-required" => "needs more credentials (`auth-required`)",
            "rejected" => "rejected the task",
            "failed" => "failed the task",
            _ => "cancelled the task",
        };
        Err(self.endpoint.fault(Cause::Refused, what, &note).reported_in(&task["metadata"]))
    }
}

/// In the spelling of 0.3.
fn state(task: &Value) -> String {
    let state = task["status"]["state"].as_str().unwrap_or_default();
    state.trim_start_matches("TASK_STATE_").to_ascii_lowercase().replace('_', "-")
}

fn needs_input(task: &Value) -> bool {
    state(task) == "input-required"
}

/// What a task that needs input asks for.
fn question(task: &Value) -> String {
    let text = text_of(&task["status"]["message"]);
    if text.trim().is_empty() { "It needs more input, and has not said what.".to_owned() } else { clip(text) }
}

fn has_ended(task: &Value) -> bool {
    matches!(state(task).as_str(), "completed" | "failed" | "rejected" | "canceled" | "cancelled")
}

/// The artifacts, or else the last thing that the agent said.
fn answer(task: &Value, note: String) -> String {
    let artifacts: Vec<_> = items(&task["artifacts"]).iter().map(text_of).filter(|text| !text.is_empty()).collect();
    let is_agents = |message: &&Value| matches!(message["role"].as_str(), Some("agent" | "ROLE_AGENT"));
    let said = items(&task["history"]).iter().rfind(is_agents).map(text_of);
    [artifacts.join("\n\n"), note].into_iter().chain(said).find(|text| !text.is_empty()).unwrap_or_default()
}

/// The parts of a message or an artifact. Texts are joined as they are, since a streamed one comes in pieces. A file is
/// named, and never fetched.
fn text_of(holder: &Value) -> String {
    let mut text = String::new();
    let mut after_text = true;
    for part in items(holder.get("parts").unwrap_or(&holder["content"])) {
        let piece = part["text"].as_str();
        let continues = after_text && piece.is_some();
        if !text.is_empty() && !continues {
            text.push('\n');
        }
        after_text = piece.is_some();
        text += &piece.map(str::to_owned).or_else(|| part.get("data").map(as_text)).unwrap_or_else(|| {
            let places = ["/url", "/file/uri", "/file/fileWithUri", "/filename", "/file/name"];
            format!("[file: {}]", places.iter().find_map(|place| part.pointer(place)?.as_str()).unwrap_or("unnamed"))
        });
    }
    text
}
