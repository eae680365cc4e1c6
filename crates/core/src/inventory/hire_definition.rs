//! What a hire is made from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A worker to hire. Its id will be `hired.<name>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Hire {
    /// 1 to 64 letters, digits, `-` or `_`.
    pub name: String,
    /// The line that others choose it on.
    pub description: String,
    /// Its system prompt.
    pub instructions: String,
    /// The granted tools that it uses, as `*` patterns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
}

impl Hire {
    /// A hire that names no tools.
    pub fn new(name: impl Into<String>, description: impl Into<String>, instructions: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), instructions: instructions.into(), tools: None }
    }

    /// Picks its tools from those that the app granted.
    pub fn tools(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tools: Some(patterns.into_iter().map(Into::into).collect()), ..self }
    }
}

/// A hire as the inventory keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HireDefinition {
    /// What was asked for.
    #[serde(flatten)]
    pub hire: Hire,
    /// The worker that hired it, unless the operator did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hirer: Option<String>,
}

/// A hire that a worker made for a user. It may hold that user's words, so it is kept with them, and not in the inventory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UserHire {
    /// The hire.
    pub definition: HireDefinition,
    /// The inventory's head when it was made, which says who its hirer is after a rename.
    pub seq: u64,
}

impl UserHire {
    pub(crate) fn digest(&self) -> String {
        workforce_roster::digest(&serde_json::json!(self))
    }
}
