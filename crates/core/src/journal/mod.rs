//! The journal: each step of a run, stored before it takes effect.

mod compaction;
mod failure;
mod run;
mod transcript;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::compaction::{Compaction, DEFAULT_CONTEXT_TOKENS, estimate_request, needs_compaction};
pub use self::failure::Failure;
pub use self::run::{RunRecord, RunSetup, Status, child_run_id, is_within, new_run_id, top_run_id};
pub use self::transcript::{give_calls_ids, transcript};
use crate::reply::Reask;
use crate::{AssistantMessage, Message, ToolResult, Usage, UserMessage};

/// The present time, to the millisecond that stores keep.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

/// One step of a run. A run's tool calls are numbered from 1, across all its replies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    /// The task.
    Asked(UserMessage),
    /// The answer broke the output schema, and the model is shown how.
    Corrected(UserMessage),
    /// The model is told something before its next call, such as that its reply was empty.
    Reasked {
        /// Why.
        reason: Reask,
        /// What it is told.
        note: String,
    },
    /// A model call was paid for, and its reply stays out of the history: a refusal, or a summary that was unfit.
    Discarded {
        /// Why, for people.
        reason: String,
        /// The model call.
        by: ModelCall,
    },
    /// The model, or a coordinator's routing, replied.
    Replied {
        /// The reply.
        message: AssistantMessage,
        /// The model call that it took, if it took one.
        by: Option<ModelCall>,
    },
    /// The history was replaced by a shorter one.
    Compacted {
        /// All of it, earlier turns included.
        history: Vec<Message>,
        /// The model call that wrote the summary.
        by: ModelCall,
    },
    /// A call waits for approval.
    Held(CallNote),
    /// A person decided on a held call.
    Decided {
        /// The call's number.
        call: u32,
        /// Whether it may run.
        approved: bool,
        /// What the person said.
        reason: Option<String>,
        /// The idempotency key that the decision was sent with.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        key: Option<String>,
    },
    /// A tool is about to run.
    Called(CallNote),
    /// A call has its result.
    Returned {
        /// The call's number.
        call: u32,
        /// What the model reads.
        result: ToolResult,
        /// How long the tool took.
        millis: u64,
        /// The digests of the files that the call read or wrote, by path.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        file_versions: BTreeMap<String, String>,
    },
    /// Nothing can go on until a person decides.
    Parked,
    /// It goes on after a wait or an interruption.
    Resumed,
    /// It is over.
    Ended(Ending),
}

/// A model call that was paid for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    /// The model that answered.
    pub model: String,
    /// What it used.
    pub usage: Usage,
    /// How long it took.
    pub millis: u64,
    /// Whether the provider's output limit cut the reply short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// Whether the model tried to call a tool, in a way that could not be read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unreadable_call: bool,
}

/// A tool call, told in full, so that a step can be shown without the steps before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallNote {
    /// The call's number.
    pub call: u32,
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub arguments: Value,
    /// What the person who decides on it should know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The digests of the files that it would change, by path, when it was put to a person.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub file_versions: BTreeMap<String, String>,
}

/// How a run ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Ending {
    /// With an answer.
    Completed {
        /// Text, or what the output schema describes.
        output: Value,
        /// Whether a limit cut the answer short.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        truncated: bool,
    },
    /// In an error, or at a limit.
    Failed {
        /// Why.
        error: String,
        /// The kind of failure.
        #[serde(default)]
        failure: Failure,
    },
    /// By request, or because the run above it ended.
    Cancelled,
}

impl Step {
    /// The status of a run whose last step this is.
    pub fn status(&self) -> Status {
        match self {
            Self::Parked => Status::Waiting,
            Self::Ended(Ending::Completed { .. }) => Status::Completed,
            Self::Ended(Ending::Failed { .. }) => Status::Failed,
            Self::Ended(Ending::Cancelled) => Status::Cancelled,
            _ => Status::Running,
        }
    }

    /// Whether this step still holds after `missed`, which its driver had not seen when it took this one.
    ///
    /// Two drivers meet when one was given up for dead. Of two steps for the same work, the first one stored wins.
    pub fn holds_after(&self, missed: &Self) -> bool {
        match (self, missed) {
            (_, Self::Ended(_)) => false,
            (Self::Resumed, _) => true,
            (Self::Parked, _) => false,
            (_, Self::Resumed | Self::Parked) => true,
            _ => self.call().zip(missed.call()).is_some_and(|(own, other)| own != other),
        }
    }

    fn call(&self) -> Option<u32> {
        match self {
            Self::Held(note) | Self::Called(note) => Some(note.call),
            Self::Decided { call, .. } | Self::Returned { call, .. } => Some(*call),
            _ => None,
        }
    }

    /// The model call that it paid for.
    pub fn model_call(&self) -> Option<&ModelCall> {
        match self {
            Self::Replied { by, .. } => by.as_ref(),
            Self::Compacted { by, .. } | Self::Discarded { by, .. } => Some(by),
            _ => None,
        }
    }

    /// What it used.
    pub fn usage(&self) -> Usage {
        self.model_call().map(|call| call.usage).unwrap_or_default()
    }
}

/// A step, with when it was taken.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Its place among the steps of every run. The store sets this, and it only grows.
    pub position: u64,
    /// The run that took it.
    pub run: String,
    /// When.
    pub at: Timestamp,
    /// How long the run had worked by then, in milliseconds.
    pub worked_ms: u64,
    /// The step.
    pub step: Step,
}

impl Record {
    /// A step that `run` takes now.
    pub fn new(run: &str, worked_ms: u64, step: Step) -> Self {
        Self { position: 0, run: run.to_owned(), at: now(), worked_ms, step }
    }
}
