//! The kinds of failure of a run.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a run failed, for a program to act on. The run's `error` says it in words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Failure {
    /// It reached a limit on steps, tokens, cost or time.
    Budget,
    /// The model could not be called, or gave no usable reply.
    Model,
    /// The model refused, or the provider's filter withheld the reply.
    Refusal,
    /// The answer does not satisfy the output schema.
    Output,
    /// The model kept making the same call, with the same result.
    Loop,
    /// A person denied the one call that could have given the answer.
    Denied,
    /// Anything else.
    #[default]
    Other,
}

impl Failure {
    /// The name that is stored and printed.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Budget => "budget",
            Self::Model => "model",
            Self::Refusal => "refusal",
            Self::Output => "output",
            Self::Loop => "loop",
            Self::Denied => "denied",
            Self::Other => "other",
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
