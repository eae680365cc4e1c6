//! What came of a tool call.

use workforce_core::failure::Failure;
use workforce_core::remote::{PausedTask, Shortfall};

use crate::{Error, Result};

pub(super) struct Answer {
    /// What the model reads: what the tool gave, or why it failed.
    pub(super) text: Result<String, String>,
    pub(super) failure: Option<Failure>,
    pub(super) truncated: bool,
    /// The remote task that has stopped for more input.
    pub(super) paused: Option<Box<PausedTask>>,
}

impl Answer {
    pub(super) fn failed(failure: Failure, text: String) -> Self {
        Self { failure: Some(failure), ..Err(text).into() }
    }
}

impl From<Result<String, String>> for Answer {
    fn from(text: Result<String, String>) -> Self {
        Self { text, failure: None, truncated: false, paused: None }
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
