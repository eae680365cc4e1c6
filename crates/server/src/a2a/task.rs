//! A run, as an A2A task.

use std::collections::HashMap;
use std::time::SystemTime;

use a2a::{A2AError, Artifact, Message, Part, PartContent, Role, Task, TaskState, TaskStatus};
use jiff::Timestamp;
use serde_json::Value;
use workforce_core::model::Attachment;
use workforce_core::run::{RunRecord, Status};
use workforce_core::store::RunFilter;
use workforce_runtime::{Question, Workforce};

use crate::sessions;

pub(super) const CHANNEL: &str = "a2a";
const WAITING: &str =
    "A tool call waits for the operator's approval, which no message can give. The task goes on once they decide.";
const TRUNCATED: &str = "A limit cut the answer short, so it may be incomplete.";

pub(super) fn context_of(run: &RunRecord) -> String {
    let id = run.conversation.as_ref().map_or("", |(id, _)| id);
    sessions::session_of(id).to_owned()
}

fn state_of(run: &RunRecord) -> TaskState {
    match run.status {
        Status::Waiting if run.needs_person => TaskState::InputRequired,
        Status::Completed => TaskState::Completed,
        Status::Failed => TaskState::Failed,
        Status::Cancelled => TaskState::Canceled,
        _ => TaskState::Working,
    }
}

/// `filter`, for the runs whose tasks are in `state`. There are none in some states.
pub(super) fn in_state(filter: RunFilter, state: &TaskState) -> Option<RunFilter> {
    let (statuses, needs_person) = match state {
        TaskState::Unspecified => (Vec::new(), None),
        TaskState::Working => (vec![Status::Running, Status::Interrupted, Status::Waiting], Some(false)),
        TaskState::InputRequired => (vec![Status::Waiting], Some(true)),
        TaskState::Completed => (vec![Status::Completed], None),
        TaskState::Failed => (vec![Status::Failed], None),
        TaskState::Canceled => (vec![Status::Cancelled], None),
        _ => return None,
    };
    Some(RunFilter { statuses, needs_person, ..filter })
}

/// The question that a message to this task would answer.
pub(super) async fn question_of(team: &Workforce, run: &RunRecord) -> Result<Option<Question>, A2AError> {
    if !run.needs_person {
        return Ok(None);
    }
    Ok(team.outcome(&run.id).await.map_err(internal)?.questions.into_iter().next())
}

pub(super) fn system_time(at: Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + at.as_duration().unsigned_abs()
}

fn message(run: &RunRecord, name: &str, role: Role, part: Part) -> Message {
    let message_id = format!("{}-{name}", run.id);
    let context_id = Some(context_of(run));
    let task_id = Some(run.id.to_string());
    Message { message_id, context_id, task_id, ..Message::new(role, vec![part]) }
}

pub(super) fn status_of(run: &RunRecord, question: Option<&Question>) -> TaskStatus {
    let state = state_of(run);
    let said = match (&state, question) {
        (TaskState::InputRequired, Some(asked)) if asked.choices.is_empty() => Some(asked.question.clone()),
        (TaskState::InputRequired, Some(asked)) => Some(format!("{} ({})", asked.question, asked.choices.join(", "))),
        (TaskState::InputRequired, None) => Some(WAITING.to_owned()),
        (TaskState::Completed, _) if run.truncated => Some(TRUNCATED.to_owned()),
        _ => run.error.clone(),
    };
    let name = question.map_or_else(|| run.status.to_string(), |asked| format!("question-{}", asked.id));
    let message = said.map(|text| message(run, &name, Role::Agent, Part::text(text)));
    TaskStatus { state, message, timestamp: Some(system_time(run.changed_at).into()) }
}

/// The protocol has no field for the kind of a failure, or for an answer that is not whole.
pub(super) fn metadata_of(run: &RunRecord) -> Option<HashMap<String, Value>> {
    let (key, value) = match run.failure {
        Some(failure) => ("failure", Value::from(failure.as_str())),
        None if run.truncated => ("truncated", Value::from(true)),
        None => return None,
    };
    Some(HashMap::from([(key.to_owned(), value)]))
}

/// `run` as it stood before its end, with this `status`.
pub(super) fn unfinished(run: RunRecord, status: Status) -> RunRecord {
    RunRecord {
        status,
        needs_person: run.needs_person && status == Status::Waiting,
        output: None,
        error: None,
        failure: None,
        truncated: false,
        ..run
    }
}

pub(super) fn part_of(output: &Value) -> Part {
    output.as_str().map_or_else(|| Part::data(output.clone()), Part::text)
}

pub(super) fn artifact(part: Part) -> Artifact {
    let artifact_id = "answer".to_owned();
    let name = Some("answer".to_owned());
    Artifact { artifact_id, name, description: None, parts: vec![part], metadata: None, extensions: None }
}

/// `history_length` keeps that many of the latest messages.
pub(super) fn task_of(run: &RunRecord, question: Option<&Question>, history_length: Option<usize>) -> Task {
    let mut history = vec![message(run, "task", Role::User, Part::text(&run.setup.task))];
    history.extend(run.output.iter().map(|output| message(run, "answer", Role::Agent, part_of(output))));
    history.drain(..history.len().saturating_sub(history_length.unwrap_or(usize::MAX)));
    Task {
        id: run.id.to_string(),
        context_id: context_of(run),
        status: status_of(run, question),
        artifacts: run.output.as_ref().map(|output| vec![artifact(part_of(output))]),
        history: Some(history).filter(|history| !history.is_empty()),
        metadata: metadata_of(run),
    }
}

/// What a message asks, with its images and PDFs. Any other part that is not text or JSON is refused, and a `url` is
/// never fetched.
pub(super) fn content_of(message: &Message) -> Result<(String, Vec<Attachment>), A2AError> {
    if message.parts.is_empty() || message.message_id.is_empty() || message.role != Role::User {
        return Err(A2AError::invalid_params("a message needs a messageId, the role ROLE_USER and at least one part"));
    }
    let text = |part: &Part| {
        let is_text = part.media_type.as_deref().map(|kind| kind.starts_with("text/") || kind.contains("json"));
        match &part.content {
            PartContent::Text(text) if is_text != Some(false) => Some(text.clone()),
            PartContent::Data(data) if is_text != Some(false) => Some(whole_numbers(data.clone()).to_string()),
            PartContent::Raw(bytes) if is_text == Some(true) => String::from_utf8(bytes.clone()).ok(),
            _ => None,
        }
    };
    let mut texts = Vec::new();
    let mut attachments = Vec::new();
    for part in &message.parts {
        match &part.content {
            PartContent::Raw(bytes) if Attachment::recognises(bytes) => {
                let attachment = Attachment::new(part.filename.as_deref().unwrap_or_default(), bytes.clone());
                attachments.push(attachment.map_err(|error| A2AError::invalid_params(error.to_string()))?);
            }
            _ => texts.push(text(part).ok_or_else(A2AError::content_type_not_supported)?),
        }
    }
    Ok((texts.join("\n\n"), attachments))
}

/// Protobuf has only floats, so the 3 that a caller sent arrives as 3.0.
fn whole_numbers(value: Value) -> Value {
    const EXACT: f64 = (1_u64 << 53) as f64;
    match value {
        Value::Number(number) => {
            number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < EXACT).map_or(number.into(), |n| (n as i64).into())
        }
        Value::Array(items) => items.into_iter().map(whole_numbers).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, whole_numbers(field))).collect(),
        other => other,
    }
}

pub(super) fn internal(error: impl std::fmt::Display) -> A2AError {
    tracing::error!("an A2A request failed: {error}");
    A2AError::internal(crate::problem::CAUSE_WITHHELD)
}
