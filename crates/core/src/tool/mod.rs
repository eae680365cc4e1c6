//! Tools: what a model can call.

mod ask_user;
mod coerce;
mod function;
mod granted;
pub mod names;
mod review;
mod spec;

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
pub use workforce_search::BoxError;

pub use self::ask_user::AskUser;
pub use self::function::{FunctionTool, IntoTool, ToolFunction, tool};
pub use self::granted::{CallKind, GrantedTool, Handler};
pub use self::review::{FileVersions, NeedsAnswer, Question, Review, Wait};
pub use self::spec::ToolSpec;
use crate::attachment::Attachment;
use crate::caller::Caller;
use crate::extensions::Extensions;

/// Something that a model can call. Most tools are async functions: see [`tool`].
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// Its name, description and argument schema. This is read once.
    fn spec(&self) -> ToolSpec;

    /// Looks at a call before it runs or is put to a person.
    #[doc(hidden)]
    async fn review(&self, _arguments: &Value) -> Review {
        Review::default()
    }

    /// Runs one call, whose `arguments` satisfy the schema.
    ///
    /// An error or a panic becomes a result that the model reads. The future is dropped when the run is cancelled.
    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError>;
}

/// Where a tool call comes from.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ToolContext {
    /// Unique to this call, and the same when it is retried after a crash: a ready idempotency key.
    pub call_id: String,
    /// The id of the run.
    pub run: String,
    /// The worker that calls.
    pub caller: Caller,
    /// All that the worker can use.
    #[doc(hidden)]
    pub extensions: Extensions,
    /// The versions of the files that the run has seen.
    #[doc(hidden)]
    pub files: FileVersions,
    /// The warning that a person was shown, if one approved the call.
    #[doc(hidden)]
    pub approved_warning: Option<String>,
    /// What a person answered, if the call asked a question.
    #[doc(hidden)]
    pub answer: Option<String>,
    /// What the tool kept with that question.
    #[doc(hidden)]
    pub state: Value,
    attached: Arc<Mutex<Vec<Attachment>>>,
}

impl ToolContext {
    /// Adds an image or a PDF to the call's result.
    pub fn attach(&self, attachment: Attachment) {
        self.attached.lock().push(attachment);
    }

    /// What the call has attached.
    #[doc(hidden)]
    pub fn take_attached(&self) -> Vec<Attachment> {
        std::mem::take(&mut self.attached.lock())
    }
}
