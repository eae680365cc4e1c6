//! Where a run stands, for its caller.

use std::borrow::Cow;
use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use workforce_core::failure::Failure;
use workforce_core::model::Usage;
use workforce_core::run::{RunRecord, Status};

/// A run and what came of it. It displays as its answer.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Outcome {
    /// The run's id.
    pub run: String,
    /// Who ran it.
    pub worker: String,
    /// Where it stands.
    pub status: Status,
    /// The run that delegated to it.
    pub parent: Option<String>,
    /// The conversation that it is a turn of.
    pub conversation: Option<String>,
    /// The user that it is for, if it is not the operator's.
    pub user: Option<String>,
    /// The name of the worker's trigger that started it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    /// What the app attached to it.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub context: Value,
    /// What it was asked.
    pub task: String,
    /// Its answer, once it has completed: a string, or what its output schema describes.
    pub output: Option<Value>,
    /// Why it failed.
    pub error: Option<String>,
    /// The kind of its failure, if it failed.
    pub failure: Option<Failure>,
    /// Whether its answer is not whole: the model's output limit cut it, or it is a delegate's summing up at its limit
    /// of steps.
    pub truncated: bool,
    /// What it and the runs under it used.
    pub usage: Usage,
    /// The calls that wait for a person, in it or under it.
    pub approvals: Vec<Approval>,
    /// The questions that wait for a person's answer, in it or under it.
    pub questions: Vec<Question>,
    /// What the providers said, if it or a run under it has stopped because they are down.
    pub outage: Option<String>,
    /// When it will try again by itself, if it waits for a provider or for a remote worker.
    #[schemars(with = "Option<String>")]
    pub retry_at: Option<Timestamp>,
    /// The digest of the definition that it ran on.
    pub digest: String,
    /// When it started.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// When it last took a step.
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
    /// How long it has worked, in milliseconds. Waiting does not count.
    pub millis: u64,
}

/// A tool call that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Approval {
    /// The call's id. To decide on this call alone, give this in place of the run's id.
    pub id: String,
    /// The worker that makes it.
    pub worker: String,
    /// The tool.
    pub tool: String,
    /// Its arguments.
    pub arguments: Value,
    /// What to know before deciding, such as that a command would run outside the sandbox.
    pub warning: Option<String>,
    /// For `writeFile`, the text that the file holds, if that is at most 256 KiB. It is empty for a new file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
}

/// A question that waits for a person's answer.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Question {
    /// The id of the call that asks. To answer this question alone, give this in place of the run's id.
    pub id: String,
    /// The worker that asks.
    pub worker: String,
    /// What it asks.
    pub question: String,
    /// Answers to offer. Any other is taken too.
    pub choices: Vec<String>,
}

/// What a run and the runs under it wait for.
#[derive(Clone, Default)]
pub(crate) struct Waits {
    pub(crate) approvals: Vec<Approval>,
    pub(crate) questions: Vec<Question>,
    pub(crate) outage: Option<String>,
    pub(crate) retry_at: Option<Timestamp>,
}

/// Text as it is, and anything else as JSON.
pub(crate) fn as_text(output: &Value) -> Cow<'_, str> {
    output.as_str().map_or_else(|| output.to_string().into(), Cow::from)
}

impl Outcome {
    pub(crate) fn new(run: RunRecord, usage: Usage, waits: Waits) -> Self {
        Self {
            trigger: run.setup.trigger.clone(),
            parent: run.id.parent().map(|parent| parent.to_string()),
            run: run.id.to_string(),
            worker: run.worker,
            status: run.status,
            conversation: run.conversation.map(|(id, _)| id),
            user: run.setup.principal.user,
            context: run.setup.principal.context,
            task: run.setup.task,
            output: run.output,
            error: run.error,
            failure: run.failure,
            truncated: run.truncated,
            usage,
            approvals: waits.approvals,
            questions: waits.questions,
            outage: waits.outage,
            retry_at: waits.retry_at,
            digest: run.digest,
            started_at: run.started_at,
            updated_at: run.updated_at,
            millis: run.worked_ms,
        }
    }

    /// Its answer as text, which is empty until it has completed.
    pub fn text(&self) -> Cow<'_, str> {
        self.output.as_ref().map(as_text).unwrap_or_default()
    }

    /// Whether it has stopped until a person approves a call or answers a question.
    pub fn needs_person(&self) -> bool {
        self.status == Status::Waiting && !(self.approvals.is_empty() && self.questions.is_empty())
    }

    /// Whether it goes on with nobody's help: it is running, or waits for a provider to be back.
    pub fn is_under_way(&self) -> bool {
        self.status == Status::Running || (self.status == Status::Waiting && !self.needs_person())
    }

    pub(crate) fn why_unanswered(&self) -> String {
        let state = match (&self.error, &self.outage, self.questions.first()) {
            (Some(error), ..) => format!("failed: {error}"),
            _ if self.needs_person() && !self.approvals.is_empty() => "waits for approval".to_owned(),
            (_, _, Some(asked)) if self.needs_person() => format!("waits for an answer: {}", asked.question),
            (_, Some(outage), _) => format!("is {}, since its model cannot be reached: {outage}", self.status),
            _ => format!("is {}", self.status),
        };
        format!("the run {} of `{}` {state}", self.run, self.worker)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.output.as_ref().map_or_else(|| self.why_unanswered().into(), as_text))
    }
}
