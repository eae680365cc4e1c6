//! Where a run stands, for its caller.

use std::borrow::Cow;
use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use workforce_core::{Failure, RunRecord, Status, Usage};

use crate::{Error, Result};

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
}

/// Text as it is, and anything else as JSON.
pub(crate) fn as_text(output: &Value) -> Cow<'_, str> {
    output.as_str().map_or_else(|| output.to_string().into(), Cow::from)
}

impl Outcome {
    pub(crate) fn new(run: RunRecord, usage: Usage, approvals: Vec<Approval>) -> Self {
        Self {
            parent: run.parent().map(str::to_owned),
            run: run.id,
            worker: run.worker,
            status: run.status,
            conversation: run.conversation.map(|(id, _)| id),
            task: run.setup.task,
            output: run.output,
            error: run.error,
            failure: run.failure,
            truncated: run.truncated,
            usage,
            approvals,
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

    /// Its answer as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        let output = self.output.as_ref().ok_or_else(|| Error::Run(Box::new(self.clone())))?;
        T::deserialize(output).map_err(|fault| {
            Error::Invalid(format!(
                "the answer of `{}` is not a `{}`: {fault}",
                self.worker,
                std::any::type_name::<T>()
            ))
        })
    }

    pub(crate) fn why_unanswered(&self) -> String {
        let Self { run, worker, status, .. } = self;
        match (&self.error, status) {
            (Some(error), _) => format!("the run {run} of `{worker}` failed: {error}"),
            (None, Status::Waiting) => format!("the run {run} of `{worker}` waits for approval"),
            (None, _) => format!("the run {run} of `{worker}` is {status}"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.output.as_ref().map_or_else(|| self.why_unanswered().into(), as_text))
    }
}
