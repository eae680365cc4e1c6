//! How a coordinator chooses among its delegates.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a coordinator chooses among its delegates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Routing {
    /// The model chooses.
    Judgment,
    /// The delegate that ranks highest for the request.
    BestFit,
    /// Each delegate in turn.
    RoundRobin,
    /// All delegates.
    Everyone,
    /// Each delegate in the order written, with the answer of the one before.
    Sequence,
}
