//! What workers remember of a user from one conversation to the next.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use workforce_roster::digest_of_bytes;

use crate::discovery::MAX_PURPOSE_CHARS;
use crate::run::now;
use crate::tool::{GrantedTool, Handler, ToolSpec};
use crate::wording;

/// The most characters of a memory, which is what an entry of `discover` shows whole.
pub const MAX_MEMORY_CHARS: usize = MAX_PURPOSE_CHARS;
/// The most memories of one user.
pub const MAX_MEMORIES: usize = 1000;
const ID_DIGITS: usize = 10;

/// One fact about a user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Memory {
    /// Its id, among that user's memories.
    pub id: String,
    /// The fact.
    pub text: String,
    /// The worker that noted it.
    pub worker: String,
    /// When.
    #[schemars(with = "String")]
    pub at: Timestamp,
}

impl Memory {
    /// The id follows from the text, so a call that is made twice keeps one memory. The error is for a model.
    #[doc(hidden)]
    pub fn new(text: &str, worker: &str) -> Result<Self, String> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if text.is_empty() || text.chars().count() > MAX_MEMORY_CHARS {
            return Err(wording::memory_size(MAX_MEMORY_CHARS));
        }
        let digest = digest_of_bytes(text.as_bytes());
        Ok(Self { id: format!("m{}", &digest[digest.len() - ID_DIGITS..]), text, worker: worker.to_owned(), at: now() })
    }
}

/// `remember` and `forget`, for the app to grant.
pub fn memory_tools() -> [GrantedTool; 2] {
    let taking =
        |field: &str| json!({"type": "object", "properties": {field: {"type": "string"}}, "required": [field]});
    [
        GrantedTool::built_in(
            ToolSpec::new("remember", wording::REMEMBER, taking("text")).idempotent(),
            Handler::Remember,
        ),
        GrantedTool::built_in(ToolSpec::new("forget", wording::FORGET, taking("id")).idempotent(), Handler::Forget),
    ]
}
