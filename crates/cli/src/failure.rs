//! How a command ends.

use std::fmt::Display;
use std::process::ExitCode;

use workforce::Error;

use crate::output::{
    ERROR, {self},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    /// Errors were found, or a run failed.
    Failed = 1,
    /// A run waits for a person.
    Waiting = 3,
    Interrupted = 130,
}

impl Exit {
    pub(crate) fn unless(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Success }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

pub(crate) type Done = Result<Exit, Failure>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Workforce(#[from] Error),
    #[error(transparent)]
    Store(#[from] workforce_core::store::StoreError),
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub(crate) fn said(message: impl Display) -> Self {
        Self::Other(message.to_string())
    }

    /// A fault with the file `path`.
    pub(crate) fn at<E: Display>(path: &std::path::Path) -> impl Fn(E) -> Self {
        move |error| Self::Other(format!("{}: {error}", path.display()))
    }

    pub(crate) fn report(self) -> Exit {
        match self {
            Self::Workforce(Error::Load(diagnostics)) => {
                diagnostics.iter().for_each(|error| output::progress(workforce_roster::render(error, true)));
            }
            other => output::progress(format_args!("{ERROR}error{ERROR:#}: {}", output::safe(&other.to_string()))),
        }
        Exit::Failed
    }
}
