//! What a run tells those who follow it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use workforce_core::failure::Failure;
use workforce_core::model::Usage;
use workforce_core::run::{CallNote, Ending, ModelCall, Record, RunId, RunRecord, Status, Step};

/// Something that happened in a run, or in a run under it.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// Its place in the journal. Text is not stored and has none, nor do most retries and notices.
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

/// What happened. A run's tool calls are numbered from 1.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// The run began.
    #[non_exhaustive]
    Started {
        /// What it was asked.
        task: String,
        /// The models that it falls back through.
        models: Vec<String>,
        /// The ids of the resources whose passages follow the task.
        passages: Vec<String>,
    },
    /// The next piece of a reply.
    #[non_exhaustive]
    Text {
        /// The piece.
        text: String,
    },
    /// A model call failed and is made again, perhaps on the next model. The text of that call so far is void.
    #[non_exhaustive]
    Retrying {
        /// Why it failed.
        reason: String,
        /// The wait before the next try, in milliseconds.
        wait_ms: u64,
    },
    /// Something that whoever runs it should know.
    #[non_exhaustive]
    Notice {
        /// What happened.
        message: String,
    },
    /// A whole reply.
    #[non_exhaustive]
    Replied {
        /// Its words.
        text: String,
        /// How many tool calls it makes.
        calls: usize,
        /// The model that gave it. A coordinator's routing has none.
        model: Option<String>,
        /// What it used.
        usage: Usage,
        /// How long it took, in milliseconds.
        millis: u64,
        /// Whether the provider's output limit cut it short.
        truncated: bool,
    },
    /// The model was told something before its next call: that its reply was empty, was cut or broke the output schema,
    /// that it is repeating itself, or that it must sum up.
    #[non_exhaustive]
    Corrected {
        /// What the model was told.
        message: String,
    },
    /// A reply was paid for and set aside: a refusal, or an unfit summary. Its text so far is void.
    #[non_exhaustive]
    Discarded {
        /// Why.
        reason: String,
        /// What it used.
        usage: Usage,
    },
    /// The history was shortened, by a model call.
    #[non_exhaustive]
    Compacted {
        /// What that call used.
        usage: Usage,
        /// How long it took, in milliseconds.
        millis: u64,
    },
    /// A call waits for a person.
    #[non_exhaustive]
    ApprovalNeeded {
        /// The call's number in its run.
        call: u32,
        /// The tool's name.
        tool: String,
        /// What the tool is given.
        arguments: Value,
    },
    /// A person decided.
    #[non_exhaustive]
    ApprovalDecided {
        /// The call's number in its run.
        call: u32,
        /// Whether the call may run.
        approved: bool,
        /// The reason that was given for a denial.
        reason: Option<String>,
        /// Who decided: an approver's name, `operator`, or the actor of the command or the app.
        by: Option<String>,
    },
    /// A call waits for a person's answer.
    #[non_exhaustive]
    QuestionAsked {
        /// The call's number in its run.
        call: u32,
        /// What it asks.
        question: String,
        /// Answers to offer.
        choices: Vec<String>,
    },
    /// A person answered.
    #[non_exhaustive]
    QuestionAnswered {
        /// The call's number in its run.
        call: u32,
        /// The answer.
        answer: String,
    },
    /// A tool was called.
    #[non_exhaustive]
    ToolCalled {
        /// The call's number in its run.
        call: u32,
        /// The tool's name.
        tool: String,
        /// What the tool is given.
        arguments: Value,
    },
    /// A call has its result.
    #[non_exhaustive]
    ToolReturned {
        /// The call's number in its run.
        call: u32,
        /// The tool's name.
        tool: String,
        /// What the model reads.
        result: String,
        /// Whether the tool failed.
        is_error: bool,
        /// How long it took, in milliseconds.
        millis: u64,
    },
    /// The run stopped until a person decides.
    Waiting,
    /// The run stopped until it is time to try a provider again. It needs nobody.
    Delayed,
    /// The run goes on.
    Resumed,
    /// The run is over.
    #[non_exhaustive]
    Ended {
        /// How it ended.
        status: Status,
        /// Its answer, if it completed.
        output: Option<Value>,
        /// Why it failed.
        error: Option<String>,
        /// The kind of its failure.
        failure: Option<Failure>,
        /// Whether a limit cut its answer short.
        truncated: bool,
        /// How long it worked, in milliseconds. Waiting does not count.
        millis: u64,
    },
}

/// What happens in a run and is not stored.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Transient {
    Text(String),
    Retrying { reason: String, wait_ms: u64 },
    Notice(String),
}

impl Transient {
    pub(crate) fn into_event(self, run: &RunId, worker: &str, at: Timestamp) -> Event {
        let kind = match self {
            Self::Text(text) => EventKind::Text { text },
            Self::Retrying { reason, wait_ms } => EventKind::Retrying { reason, wait_ms },
            Self::Notice(message) => EventKind::Notice { message },
        };
        Event { position: None, run: run.to_string(), worker: worker.to_owned(), at, kind }
    }
}

/// Takes the events of one tree of runs to whoever holds its top run, if anyone does.
#[derive(Clone)]
pub(crate) struct Listener(mpsc::UnboundedSender<Event>);

impl Listener {
    pub(crate) fn channel() -> (Self, mpsc::UnboundedReceiver<Event>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// A listener for runs that nobody holds.
    pub(crate) fn nobody() -> Self {
        Self::channel().0
    }

    pub(crate) fn send(&self, event: impl FnOnce() -> Option<Event>) {
        if !self.0.is_closed()
            && let Some(event) = event()
        {
            let _ = self.0.send(event);
        }
    }

    pub(crate) async fn closed(&self) {
        self.0.closed().await;
    }
}

/// The event of a stored step of `run`, unless only drivers have a use for that step.
pub(crate) fn event_of(run: &RunRecord, record: &Record) -> Option<Event> {
    let kind = match record.step.clone() {
        Step::Asked(message) => {
            EventKind::Started { task: message.text, models: run.setup.models.clone(), passages: message.passages }
        }
        Step::Corrected(message) => EventKind::Corrected { message: message.note.unwrap_or(message.text) },
        Step::Reasked { note, .. } => EventKind::Corrected { message: note },
        Step::Discarded { reason, by } => EventKind::Discarded { reason, usage: by.usage },
        Step::Replied { message, by, .. } => {
            let (usage, millis, truncated) =
                by.as_ref().map(|by| (by.usage, by.millis, by.truncated)).unwrap_or_default();
            let model = by.map(|by| by.model);
            EventKind::Replied { text: message.text, calls: message.calls.len(), model, usage, millis, truncated }
        }
        Step::Compacted { by: ModelCall { usage, millis, .. }, .. } => EventKind::Compacted { usage, millis },
        Step::Held(CallNote { call, tool, arguments, .. }) => EventKind::ApprovalNeeded { call, tool, arguments },
        Step::Decided { call, approved, reason, by, .. } => EventKind::ApprovalDecided { call, approved, reason, by },
        // What a hook holds may be unfit for whoever follows the run, so only an approver is shown it.
        Step::RequestScreened { hold: Some(hold), .. } | Step::ReplyHeld { hold, .. } => {
            EventKind::ApprovalNeeded { call: hold.call, tool: hold.tool, arguments: json!({}) }
        }
        Step::Returned { hold: Some(hold), .. } => {
            EventKind::ApprovalNeeded { call: hold.call, tool: hold.tool, arguments: json!({}) }
        }
        Step::Called(CallNote { call, tool, arguments, .. }) => EventKind::ToolCalled { call, tool, arguments },
        Step::Returned { call, result, millis, .. } => EventKind::ToolReturned {
            call,
            tool: result.name,
            result: result.content,
            is_error: result.is_error,
            millis,
        },
        Step::Deferred { error, delay_ms: Some(wait_ms) } => EventKind::Retrying { reason: error, wait_ms },
        Step::Deferred { error, delay_ms: None } => EventKind::Notice { message: error },
        Step::Questioned { call, question, .. } => {
            EventKind::QuestionAsked { call, question: question.text, choices: question.choices }
        }
        Step::Answered { call, answer, .. } => EventKind::QuestionAnswered { call, answer },
        Step::Parked { needs_person: true, .. } => EventKind::Waiting,
        Step::Parked { .. } => EventKind::Delayed,
        Step::Woken | Step::Listening { .. } | Step::RequestScreened { .. } | Step::CallScreened { .. } => return None,
        Step::Resumed => EventKind::Resumed,
        Step::Ended(ending) => {
            let truncated = matches!(ending, Ending::Completed { truncated: true, .. });
            let (output, error, failure) = match ending {
                Ending::Completed { output, .. } => (Some(output), None, None),
                Ending::Failed { error, failure } => (None, Some(error), Some(failure)),
                Ending::Cancelled => (None, None, None),
            };
            let status = record.step.status();
            EventKind::Ended { status, output, error, failure, truncated, millis: record.worked_ms }
        }
    };
    Some(Event {
        position: Some(record.position),
        run: run.id.to_string(),
        worker: run.worker.clone(),
        at: record.at,
        kind,
    })
}
