//! What can go wrong outside a run. What goes wrong inside one is part of its outcome.

use std::fmt;

use serde::de::DeserializeOwned;
use workforce_core::error::SetupError;
use workforce_core::inventory::Refusal;
use workforce_core::model::ModelError;
use workforce_core::store::StoreError;
use workforce_roster::{Diagnostic, LoadError};

use crate::Outcome;

/// The result of a call on a workforce.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call on a workforce did not go through. The text names the cause and the place.
///
/// Its `Debug` form is that text too, since that is what `main` prints of an error.
///
/// ```
/// # use workforce_runtime::{Error, Workforce};
/// # #[tokio::main] async fn main() {
/// let fault = Workforce::builder("nowhere").state("memory").open().await.unwrap_err();
/// assert!(matches!(&fault, Error::Load(problems) if problems[0].code() == "missing-root"));
/// assert!(format!("{fault:?}").starts_with("nowhere:1:1: error[missing-root]: there is no folder"));
/// # }
/// ```
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The tree cannot be loaded at all: its root is missing, or `workforce.toml` is broken.
    #[error("{}", described(.0))]
    Load(Vec<Diagnostic>),
    /// The app put a flow or a tool together wrongly.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// The state cannot be read or written. A run that this stops can be resumed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The model cannot be used as it is set up.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// No worker, run or hire has that id.
    #[error("{0}")]
    NotFound(String),
    /// The request is wrong in itself, such as a task that breaks the worker's `input` schema.
    #[error("{0}")]
    Invalid(String),
    /// The request goes against what stands, such as an id that is taken or a run that another process drives.
    #[error("{0}")]
    Conflict(String),
    /// The user has reached a limit under `[limits.user]`.
    #[error("{0}")]
    Limit(String),
    /// The run gave no answer: it failed or was cancelled, or an answer was needed and it waits or was interrupted.
    #[error("{}", .0.why_unanswered())]
    Run(Box<Outcome>),
    /// The operating system refused something that the workforce needs, such as a thread.
    #[error("{0}")]
    System(String),
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn described(diagnostics: &[Diagnostic]) -> String {
    let line = |error: &Diagnostic| error.help().map_or_else(|| error.to_string(), |help| format!("{error} ({help})"));
    diagnostics.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(crate) fn unloadable(error: LoadError) -> Error {
    Error::Load(error.diagnostics)
}

pub(crate) fn refused(refusal: Refusal) -> Error {
    match refusal {
        Refusal::Invalid(why) => Error::Invalid(why),
        Refusal::Conflict(why) => Error::Conflict(why),
        Refusal::Unknown(why) => Error::NotFound(why),
    }
}

// This is the one method of an outcome that can fail, and an error can hold an outcome.
impl Outcome {
    /// Its answer as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        let output = self.output.as_ref().ok_or_else(|| Error::Run(Box::new(self.clone())))?;
        T::deserialize(output).map_err(|error| {
            Error::Invalid(format!(
                "the answer of `{}` is not a `{}`: {error}",
                self.worker,
                std::any::type_name::<T>()
            ))
        })
    }
}

impl From<workforce_core::model::AttachmentError> for Error {
    fn from(error: workforce_core::model::AttachmentError) -> Self {
        Self::Invalid(error.to_string())
    }
}
