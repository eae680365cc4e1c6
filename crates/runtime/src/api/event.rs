//! What a run tells those who follow it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_core::{CallNote, Ending, ModelCall, Record, RunRecord, Status, Step, Usage};

/// Something that happened in a run, or in a run under it.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// Its place in the journal. Text, retries and notices are not stored, and have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<u64>,
    /// The run that it happened in.
    pub run: String,
    /// That run's worker.
    pub worker: String,
    /// When.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// What.
    #[serde(flatten)]
    pub kind: EventKind,
}

impl Event {
    /// How many delegations down it happened: 0 in the top run.
    pub fn depth(&self) -> usize {
        self.run.matches('.').count()
    }
}

/// What happened. A run's tool calls are numbered from 1, and `call` is that number.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum EventKind {
    /// The run began on `task`, with these models to fall back through.
    #[non_exhaustive]
    Started { task: String, models: Vec<String> },
    /// The next piece of a reply.
    #[non_exhaustive]
    Text { text: String },
    /// A model call failed and is made again, perhaps on the next model. The text of that call so far is void.
    #[non_exhaustive]
    Retrying { reason: String, wait_ms: u64 },
    /// Something that whoever runs it should know.
    #[non_exhaustive]
    Notice { message: String },
    /// A whole reply, with `calls` tool calls. A coordinator's routing has no `model`.
    #[non_exhaustive]
    Replied { text: String, calls: usize, model: Option<String>, usage: Usage, millis: u64, truncated: bool },
    /// The answer broke the output schema, and the model was told so.
    #[non_exhaustive]
    Corrected { message: String },
    /// The history was shortened, by a model call.
    #[non_exhaustive]
    Compacted { usage: Usage, millis: u64 },
    /// A call waits for a person.
    #[non_exhaustive]
    ApprovalNeeded { call: u32, tool: String, arguments: Value },
    /// A person decided.
    #[non_exhaustive]
    ApprovalDecided { call: u32, approved: bool, reason: Option<String> },
    /// A tool was called.
    #[non_exhaustive]
    ToolCalled { call: u32, tool: String, arguments: Value },
    /// A call has its result.
    #[non_exhaustive]
    ToolReturned { call: u32, tool: String, result: String, is_error: bool, millis: u64 },
    /// The run stopped until a person decides.
    Waiting,
    /// The run goes on.
    Resumed,
    /// The run is over, after working for `millis`.
    #[non_exhaustive]
    Ended { status: Status, output: Option<Value>, error: Option<String>, millis: u64 },
}

/// What happens in a run and is not stored.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Remark {
    Text(String),
    Retrying { reason: String, wait_ms: u64 },
    Notice(String),
}

impl Remark {
    pub(crate) fn into_kind(self) -> EventKind {
        match self {
            Self::Text(text) => EventKind::Text { text },
            Self::Retrying { reason, wait_ms } => EventKind::Retrying { reason, wait_ms },
            Self::Notice(message) => EventKind::Notice { message },
        }
    }
}

pub(crate) fn passing(run: &RunRecord, remark: Remark) -> Event {
    let (at, kind) = (workforce_core::now(), remark.into_kind());
    Event { position: None, run: run.id.clone(), worker: run.worker.clone(), at, kind }
}

/// The event of a stored step of `run`.
pub(crate) fn stored(run: &RunRecord, record: &Record) -> Event {
    let kind = match record.step.clone() {
        Step::Asked(message) => EventKind::Started { task: message.text, models: run.setup.models.clone() },
        Step::Corrected(message) => EventKind::Corrected { message: message.text },
        Step::Replied { message, by } => {
            let (usage, millis, truncated) =
                by.as_ref().map(|by| (by.usage, by.millis, by.truncated)).unwrap_or_default();
            let model = by.map(|by| by.model);
            EventKind::Replied { text: message.text, calls: message.calls.len(), model, usage, millis, truncated }
        }
        Step::Compacted { by: ModelCall { usage, millis, .. }, .. } => EventKind::Compacted { usage, millis },
        Step::Held(CallNote { call, tool, arguments }) => EventKind::ApprovalNeeded { call, tool, arguments },
        Step::Decided { call, approved, reason } => EventKind::ApprovalDecided { call, approved, reason },
        Step::Called(CallNote { call, tool, arguments }) => EventKind::ToolCalled { call, tool, arguments },
        Step::Returned { call, result, millis } => EventKind::ToolReturned {
            call,
            tool: result.name,
            result: result.content,
            is_error: result.is_error,
            millis,
        },
        Step::Parked => EventKind::Waiting,
        Step::Resumed => EventKind::Resumed,
        Step::Ended(ending) => {
            let (output, error) = match ending {
                Ending::Completed { output } => (Some(output), None),
                Ending::Failed { error } => (None, Some(error)),
                Ending::Cancelled => (None, None),
            };
            EventKind::Ended { status: record.step.status(), output, error, millis: record.worked_ms }
        }
    };
    Event { position: Some(record.position), run: run.id.clone(), worker: run.worker.clone(), at: record.at, kind }
}
