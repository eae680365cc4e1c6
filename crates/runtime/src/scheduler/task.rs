//! Asking for a run.

use schemars::JsonSchema;
use serde_json::Value;
use workforce_core::caller::Principal;
use workforce_core::model::Attachment;
use workforce_core::model::Message;
use workforce_core::schema::schema_of;
use workforce_roster::{Effort, ModelSettings};

/// A request to a worker, with its options.
#[derive(Clone, Debug)]
pub struct Task {
    pub(crate) worker: String,
    pub(crate) text: String,
    pub(crate) attachments: Vec<Attachment>,
    /// The one tool to call, with no model.
    pub(crate) tool: Option<String>,
    pub(crate) conversation: Option<String>,
    pub(crate) key: Option<String>,
    /// The name of the trigger that asks.
    pub(crate) trigger: Option<String>,
    pub(crate) principal: Principal,
    /// What its caller says came before it.
    pub(crate) earlier: Vec<Message>,
    pub(crate) output: Option<Value>,
    pub(crate) settings: ModelSettings,
    /// The route that a server accepted it on.
    pub(crate) channel: Option<String>,
    /// Whether a leading `/name` invokes a skill. It does not for a caller that may be a model.
    pub(crate) from_person: bool,
}

impl Task {
    /// Asks `worker` to do `text`, which is JSON if the worker has an `input` schema.
    pub fn new(worker: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            worker: worker.into(),
            text: text.into(),
            attachments: Vec::new(),
            tool: None,
            conversation: None,
            key: None,
            trigger: None,
            principal: Principal::default(),
            earlier: Vec::new(),
            output: None,
            settings: ModelSettings::default(),
            channel: None,
            from_person: true,
        }
    }

    /// Makes it the next turn of a conversation. A new id starts one. If its last turn has asked a question, this is the answer.
    pub fn conversation(self, id: impl Into<String>) -> Self {
        Self { conversation: Some(id.into()), ..self }
    }

    /// Adds an image or a PDF. A task may have 20.
    pub fn attach(mut self, attachment: Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }

    /// Has the worker call `tool` once, with no model, under its own reach and approvals. The task's text is the
    /// arguments, as JSON, and the answer is the tool's result.
    pub fn call(self, tool: impl Into<String>) -> Self {
        Self { tool: Some(tool.into()), ..self }
    }

    /// Sets an idempotency key. The same task with the same key gives the first run again, and starts no other.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Says which user it is for. The run, its conversation and its key are then that user's, and so is what its workers
    /// hire and remember. Tools, sources, hooks and prompt sections read it from `Caller`.
    pub fn user(mut self, id: impl Into<String>) -> Self {
        self.principal.user = Some(id.into());
        self
    }

    /// Attaches up to 64 KiB of JSON, which they read likewise. It is stored with the run, so keep secrets out of it.
    pub fn context(mut self, context: impl Into<Value>) -> Self {
        self.principal.context = context.into();
        self
    }

    /// Sets the model's temperature for this run, whatever the worker's file says. Its delegates keep their own.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.settings.temperature = Some(temperature);
        self
    }

    /// Sets the most tokens in one reply of this run, likewise.
    pub fn max_tokens(mut self, max_tokens: u32) -> Self {
        self.settings.max_tokens = Some(max_tokens);
        self
    }

    /// Sets how much the model reasons in this run, likewise.
    pub fn effort(mut self, effort: Effort) -> Self {
        self.settings.effort = Some(effort);
        self
    }

    /// Asks for the answer as a `T`, unless the worker's file has an `output` schema of its own.
    pub fn output<T: JsonSchema>(self) -> Self {
        Self { output: Some(schema_of::<T>()), ..self }
    }

    /// Says whom it is for.
    #[doc(hidden)]
    pub fn principal(self, principal: Principal) -> Self {
        Self { principal, ..self }
    }

    /// Gives it the messages that came before, for a protocol whose caller keeps the conversation.
    #[doc(hidden)]
    pub fn after(self, earlier: Vec<Message>) -> Self {
        Self { earlier, ..self }
    }

    /// Asks for an answer that satisfies this JSON Schema.
    #[doc(hidden)]
    pub fn output_schema(self, schema: Value) -> Self {
        Self { output: Some(schema), ..self }
    }

    /// Marks it as accepted by a server on this route. A server resumes such runs, and shows each on its own route.
    #[doc(hidden)]
    pub fn channel(self, channel: Option<&str>) -> Self {
        Self { channel: channel.map(str::to_owned), ..self }
    }

    /// Marks it as sent by a caller that may be a model, so that a leading `/name` invokes no skill.
    #[doc(hidden)]
    pub fn by_program(self) -> Self {
        Self { from_person: false, ..self }
    }
}
