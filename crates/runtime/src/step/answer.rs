//! What came of a tool call.

use workforce_core::failure::Failure;
use workforce_core::remote::{PausedTask, Shortfall};
use workforce_core::run::Background;
use workforce_core::tool::{BoxError, NeedsAnswer, Question};

use crate::{Error, Result};

pub(super) struct Answer {
    /// What the model reads: what the tool gave, or why it failed.
    pub(super) text: Result<String, String>,
    pub(super) failure: Option<Failure>,
    pub(super) truncated: bool,
    /// The remote task that has stopped for more input.
    pub(super) paused: Option<Box<PausedTask>>,
    /// What the tool must have answered before it can go on.
    pub(super) question: Option<Box<Question>>,
    pub(super) background: Option<Background>,
}

/// How far a call has come once its tool has been run.
pub(super) enum Progress {
    Answered(Answer),
    /// Its delegate is stored, and must be driven first.
    Delegated,
    /// It waits for one of the background delegates that these calls started.
    Listening(Vec<u32>),
}

impl Answer {
    pub(super) fn failed(failure: Failure, text: String) -> Self {
        Self { failure: Some(failure), ..Err(text).into() }
    }
}

impl TryFrom<BoxError> for Answer {
    type Error = BoxError;

    /// The answer that a tool's error stands for, if it is more than a failure.
    fn try_from(error: BoxError) -> Result<Self, BoxError> {
        match error.downcast::<NeedsAnswer>() {
            Ok(needs) => Ok(Self { question: Some(Box::new(needs.0)), ..Ok(String::new()).into() }),
            Err(error) => error.downcast::<Shortfall>().map(|shortfall| Self::from(*shortfall)),
        }
    }
}

impl From<Result<String, String>> for Answer {
    fn from(text: Result<String, String>) -> Self {
        Self { text, failure: None, truncated: false, paused: None, question: None, background: None }
    }
}

impl From<Shortfall> for Answer {
    fn from(shortfall: Shortfall) -> Self {
        let said = shortfall.to_string();
        match shortfall {
            Shortfall::Truncated(text) => Self { truncated: true, ..Ok(text).into() },
            Shortfall::Failed { failure, message } => Self::failed(failure, message),
            Shortfall::InputRequired(task) => Self { paused: Some(Box::new(task)), ..Ok(said).into() },
        }
    }
}

/// A refusal is for the model to read. Only a failure of the store stops the run.
pub(super) fn for_model<T>(outcome: Result<T>) -> Result<Result<T, String>> {
    match outcome {
        Err(error @ (Error::Store(_) | Error::System(_))) => Err(error),
        outcome => Ok(outcome.map_err(|refusal| refusal.to_string())),
    }
}
