//! The journal: each step of a run, stored before it takes effect.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Status;
use super::id::RunId;
use super::screening::Rewrite;
use crate::failure::Failure;
use crate::hook::Verdict;
use crate::model::{AssistantMessage, Message, ToolCall, ToolResult, Usage, UserMessage};
use crate::tool::{CallKind, FileVersions, Question};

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
        /// The kind of each of its calls. One that has none here is an effect.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        kinds: Vec<CallKind>,
    },
    /// A model call is put off, since no provider of its models could be reached.
    Deferred {
        /// What the providers said.
        error: String,
        /// How long to wait before the next try. Without this, the run is left to be resumed.
        delay_ms: Option<u64>,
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
        /// Who decided.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
    /// The hooks have seen a model's request.
    RequestScreened {
        /// The request's [`fingerprint`](super::screening::fingerprint).
        request: String,
        /// How they changed it.
        rewrite: Rewrite,
        /// The wait for a person, if they asked for one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hold: Option<CallNote>,
    },
    /// A hook holds a model's reply, which joins the history once a person has approved it.
    ReplyHeld {
        /// The [`fingerprint`](super::screening::fingerprint) of the request that it answers.
        request: String,
        /// The reply.
        message: AssistantMessage,
        /// The model call.
        by: ModelCall,
        /// The wait.
        hold: CallNote,
    },
    /// The hooks have seen a tool call.
    CallScreened {
        /// The call's number.
        call: u32,
        /// The call as they changed it, if they did.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        rewritten: Option<ToolCall>,
        /// What they said.
        verdict: Verdict,
    },
    /// A call waits for a person's answer.
    Questioned {
        /// The call's number.
        call: u32,
        /// What the person is asked.
        question: Question,
        /// When to look whether the answer is still needed, for a question that another program asks.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        delay_ms: Option<u64>,
    },
    /// A person answered.
    Answered {
        /// The call's number.
        call: u32,
        /// The answer.
        answer: String,
        /// The idempotency key that the answer was sent with.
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
        /// The arguments of the call that must follow, where a remote worker has asked for more input.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        continuation: Option<Value>,
        /// The wait that a hook asked for before the model may read the result.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hold: Option<Box<CallNote>>,
        /// What it did to the run's background delegates.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        background: Option<Background>,
    },
    /// A call waits for the first of some background delegates to end.
    Listening {
        /// The call's number.
        call: u32,
        /// The numbers of the calls that started them.
        delegates: Vec<u32>,
    },
    /// Nothing can go on until a person decides, or a time comes.
    Parked {
        /// Whether a person is waited for, in this run or under it.
        #[serde(default = "yes")]
        needs_person: bool,
        /// When this run's own delay is over.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[serde(with = "jiff::fmt::serde::timestamp::millisecond::optional")]
        wake_at: Option<Timestamp>,
    },
    /// A wait has ended in a run under this top run. A driver that was about to park it must look again.
    Woken,
    /// It goes on after a wait or an interruption. This fences off any driver that it had before.
    Resumed,
    /// It is over.
    Ended(Ending),
}

/// What a call did to its run's background delegates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Background {
    /// It started one.
    Started,
    /// It told the model how one ended: the one that the call with this number started.
    Heard(u32),
}

/// Why a model is told something before its next call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reask {
    /// Its reply was empty, or held a call that could not be read.
    Unusable,
    /// The output limit cut its reply, and the next one continues it.
    Cut,
    /// It keeps making the same call, with the same result.
    Repeating,
    /// It is a delegate that has used its steps, and its next reply is its last.
    SumUp,
    /// It answered before it had heard from its background delegates, which have all ended since.
    Background,
}

fn yes() -> bool {
    true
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
    /// Its system prompt, if a change of reach made that differ from the one before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<StoredPrompt>,
}

/// A system prompt, as a run names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredPrompt {
    /// The digest under which the inventory keeps it, for every run that has it.
    Shared(String),
    /// One that may hold a user's words, and so goes when its run does.
    Own {
        /// The prompt.
        text: String,
    },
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
    /// The text that it would replace, when it was put to a person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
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
            Self::Parked { .. } => Status::Waiting,
            Self::Ended(Ending::Completed { .. }) => Status::Completed,
            Self::Ended(Ending::Failed { .. }) => Status::Failed,
            Self::Ended(Ending::Cancelled) => Status::Cancelled,
            _ => Status::Running,
        }
    }

    /// Whether a run whose last step this is waits for a person, and when it is to be woken.
    pub fn waits(&self) -> (bool, Option<Timestamp>) {
        match self {
            Self::Parked { needs_person, wake_at } => (*needs_person, *wake_at),
            _ => (false, None),
        }
    }

    /// Whether it comes from outside the run's driver, and so may be stored while that driver works.
    pub fn is_from_outside(&self) -> bool {
        matches!(self, Self::Decided { .. } | Self::Answered { .. } | Self::Woken)
    }

    /// Whether this step still holds after `missed`, which its driver had not seen when it took this one.
    ///
    /// Steps of different calls commute. Of two steps for the same work, the first one stored wins.
    pub fn holds_after(&self, missed: &Self) -> bool {
        match (self, missed) {
            (_, Self::Ended(_) | Self::Resumed | Self::Parked { .. }) | (Self::Parked { .. }, _) => false,
            (Self::Questioned { call, .. }, Self::Answered { call: answered, .. }) => call != answered,
            _ if missed.is_from_outside() => true,
            (Self::Resumed, _) => true,
            _ => self.call().zip(missed.call()).is_some_and(|(own, other)| own != other),
        }
    }

    /// The number of the tool call that it is about.
    pub fn call(&self) -> Option<u32> {
        match self {
            Self::Held(note) | Self::Called(note) => Some(note.call),
            Self::Decided { call, .. } | Self::Returned { call, .. } => Some(*call),
            Self::Questioned { call, .. } | Self::Answered { call, .. } => Some(*call),
            Self::CallScreened { call, .. } | Self::Listening { call, .. } => Some(*call),
            _ => None,
        }
    }

    /// The wait for a person that a hook asked for in it, other than for a call that has yet to be made.
    pub fn hold(&self) -> Option<&CallNote> {
        match self {
            Self::RequestScreened { hold, .. } => hold.as_ref(),
            Self::ReplyHeld { hold, .. } => Some(hold),
            Self::Returned { hold, .. } => hold.as_deref(),
            _ => None,
        }
    }

    /// The model call that it paid for.
    pub fn model_call(&self) -> Option<&ModelCall> {
        match self {
            Self::Replied { by, .. } => by.as_ref(),
            Self::Compacted { by, .. } | Self::Discarded { by, .. } | Self::ReplyHeld { by, .. } => Some(by),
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
    pub run: RunId,
    /// When.
    pub at: Timestamp,
    /// How long the run had worked by then, in milliseconds.
    pub worked_ms: u64,
    /// The step.
    pub step: Step,
}

impl Record {
    /// A step that `run` takes now.
    pub fn new(run: &RunId, worked_ms: u64, step: Step) -> Self {
        Self { position: 0, run: run.clone(), at: now(), worked_ms, step }
    }
}

/// The versions of files that the call with the number `call` goes by, after the `steps` of its run. `path_of` reads a
/// stored path.
pub fn file_versions(steps: &[Step], call: u32, path_of: impl Fn(&str) -> String) -> FileVersions {
    let read = |stored: &BTreeMap<String, String>| -> BTreeMap<_, _> {
        stored.iter().map(|(path, version)| (path_of(path), version.clone())).collect()
    };
    let mut files = FileVersions::default();
    for step in steps {
        match step {
            Step::Held(note) if note.call == call => files.when_held = read(&note.file_versions),
            Step::Returned { file_versions, .. } => files.last_seen.extend(read(file_versions)),
            _ => {}
        }
    }
    files
}
