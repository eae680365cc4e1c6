//! The [`Model`] trait, and what goes in and out of it.

mod message;
mod usage;

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use workforce_roster::ModelSettings;

pub use self::message::{AssistantMessage, InlineReasoning, Message, ToolCall, ToolResult, UserMessage};
pub use self::usage::Usage;
pub use crate::attachment::{Attachment, AttachmentError, MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, name_apart};
use crate::caller::Caller;
use crate::extensions::Extensions;
use crate::tool::ToolSpec;

/// Something that answers a conversation: a provider's language model, or a stand-in for one.
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// The name that files, prices and the journal know it by, such as `openai/gpt-6.1-sol`.
    fn name(&self) -> &str;

    /// Makes one call, with whatever retries it needs. Dropping the future abandons the call.
    async fn reply(&self, request: &Request, progress: OnProgress<'_>) -> Result<Reply, ModelError>;
}

/// Hears of a model call while it is under way.
pub type OnProgress<'a> = &'a (dyn Fn(Progress<'_>) + Send + Sync);

/// News from a model call that is under way.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The next piece of the reply's text.
    Text(&'a str),
    /// The call failed for this reason, and starts again after this wait. The text so far is void.
    Retry(&'a str, Duration),
    /// Something that the operator should know, such as a setting that the model cannot take.
    Warning(&'a str),
}

/// Everything that a model is given for one call.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// The system prompt.
    pub system: String,
    /// The conversation so far. Each tool call is followed by its result.
    pub messages: Vec<Message>,
    /// The tools that it may call.
    pub tools: Vec<ToolSpec>,
    /// The JSON Schema that the final answer must satisfy. The system prompt states it too.
    pub output: Option<Value>,
    /// The settings of the task, the worker and the alias. A provider's own fill in the rest.
    pub settings: ModelSettings,
    /// The context window that `[context]` gives the model, for a server that has to be told it.
    pub context_tokens: Option<u64>,
    /// The id of the run that asks. Providers are not sent this.
    pub run: String,
    /// The reach that the request was made from, for `offline` and for recordings, which must not parse the prompt.
    #[doc(hidden)]
    pub extensions: Extensions,
    /// The worker that asks. Providers are not sent this.
    pub caller: Caller,
    /// Why it asks. Providers are not sent this.
    pub purpose: Purpose,
}

/// Why a model is called.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Purpose {
    /// For the next step of a turn.
    #[default]
    Turn,
    /// To summarise a history that has grown too long.
    Summary,
    /// To choose a coordinator's delegate.
    #[non_exhaustive]
    Routing {
        /// The delegate that ranks first, if any matches.
        best: Option<String>,
    },
}

/// A model's answer to one call.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// What it said and called.
    pub message: AssistantMessage,
    /// The tokens that it reported. `steps` and `cost` are filled in for it.
    pub usage: Usage,
    /// Whether the provider's output limit cut it short.
    pub truncated: bool,
    /// Set when the model refused, or a filter withheld the reply: the words that came with it, or else the reason.
    pub refusal: Option<String>,
    /// Whether the provider says that the model tried to call a tool, and that the call could not be read.
    pub has_unreadable_call: bool,
}

impl Reply {
    /// A reply of words alone.
    pub fn text(text: impl Into<String>) -> Self {
        Self { message: AssistantMessage { text: text.into(), ..Default::default() }, ..Self::default() }
    }

    /// A reply of tool calls alone.
    pub fn calls(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        let calls = calls.into_iter().collect();
        Self { message: AssistantMessage { calls, ..Default::default() }, ..Self::default() }
    }
}

/// Why a model gave no reply. The text never holds a key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// It cannot be used as it is set up: an unknown name, a missing key, a bad address.
    #[error("{0}")]
    Setup(String),
    /// The conversation does not fit its context. The history is compacted, and the call is made again.
    #[error("{0}")]
    ContextOverflow(String),
    /// The provider is down or overloaded, retries included. The run waits for it, or is left to be resumed.
    #[error("{0}")]
    Unavailable(String),
    /// The call failed, and would fail again.
    #[error("{0}")]
    Failed(String),
}
