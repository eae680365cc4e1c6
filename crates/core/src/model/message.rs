//! The messages of a conversation, in the form that is stored.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Attachment;
use crate::failure::Failure;
use crate::schema::is_shallow;
use crate::wording;

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// From a person, a program or a delegating worker.
    User(UserMessage),
    /// From the model.
    Assistant(AssistantMessage),
    /// The answer to one tool call.
    Tool(ToolResult),
}

impl Message {
    /// The images and PDFs that come with it.
    pub fn attachments(&self) -> &[Attachment] {
        match self {
            Self::User(user) => &user.attachments,
            Self::Tool(result) => &result.attachments,
            Self::Assistant(_) => &[],
        }
    }

    #[doc(hidden)]
    pub fn attachments_mut(&mut self) -> &mut [Attachment] {
        match self {
            Self::User(user) => &mut user.attachments,
            Self::Tool(result) => &mut result.attachments,
            Self::Assistant(_) => &mut [],
        }
    }
}

/// A request to a worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UserMessage {
    /// What was asked. It is empty in a message that only the framework wrote.
    pub text: String,
    /// What the framework appends for the model, such as the date and the passages that match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The images and PDFs that come with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The skill that a person invoked with `/name`. Its body is in `note`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skill: Option<String>,
    /// The ids of the resources that `note` quotes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passages: Vec<String>,
    /// Whether a secret in it was hidden.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_redacted: bool,
    /// In a run's first step, the messages that its caller sent as what came before.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Message>,
}

impl UserMessage {
    /// A message with no note.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A message from the framework alone.
    pub(crate) fn from_framework(note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..Self::default() }
    }

    /// Adds `attachments`, and names them at the start of its note.
    #[doc(hidden)]
    pub fn attach(&mut self, attachments: Vec<Attachment>) {
        if !attachments.is_empty() {
            let named = wording::attached(attachments.iter().map(|it| &*it.name));
            self.note = Some(self.note.take().map_or_else(|| named.clone(), |note| format!("{named}\n\n{note}")));
            self.attachments = attachments;
        }
    }

    /// What follows `/name` in a message that invokes a skill.
    #[doc(hidden)]
    pub fn skill_input(&self) -> &str {
        self.text.trim().split_once(char::is_whitespace).map_or("", |(_, input)| input.trim())
    }

    /// The text, and then the note inside a fence, as a model is sent them.
    pub fn content(&self) -> String {
        match &self.note {
            Some(note) => wording::with_note(&self.text, note),
            None => self.text.clone(),
        }
    }
}

/// What a model said, and the tools that it called.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AssistantMessage {
    /// Its words, which may be empty beside tool calls.
    #[serde(default)]
    pub text: String,
    /// Its tool calls, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// Whatever the provider wants back intact, such as signed reasoning. Only that provider reads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<Value>,
    /// The `<think>` block that its text began with.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<InlineReasoning>,
}

/// Reasoning that a model wrote at the start of its text. It is no part of the answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InlineReasoning {
    /// The provider that it came from, and the only one that it goes back to.
    pub provider: String,
    /// The block as it came, with its tags.
    pub text: String,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result. An empty or repeated one is replaced before it is stored.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Always a JSON object, so that every provider accepts the history.
    pub arguments: Value,
    /// What the model sent, when that was not a JSON object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed: Option<String>,
    /// If secrets in `arguments` were hidden, which one each mark stands for, in order. `None` is the model's own text.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redactions: Vec<Option<String>>,
}

impl ToolCall {
    /// A call. `arguments` may be an object or JSON text; anything else, or an object that is nested over 100 levels
    /// deep, is kept as `malformed`.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        let mut call = Self {
            id: id.into(),
            name: name.into(),
            arguments: Value::Object(Map::new()),
            malformed: None,
            redactions: Vec::new(),
        };
        match as_object(&arguments) {
            Some(object) if is_shallow(&object) => call.arguments = object,
            _ => call.malformed = Some(arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)),
        }
        call
    }
}

/// The object that `arguments` plainly means. Models encode it as text, once or twice, or wrap it in a list.
fn as_object(arguments: &Value) -> Option<Value> {
    match arguments {
        Value::Object(_) => Some(arguments.clone()),
        Value::Null => Some(Value::Object(Map::new())),
        Value::String(text) if text.trim().is_empty() => Some(Value::Object(Map::new())),
        Value::String(text) => as_object(&serde_json::from_str(text).ok()?),
        Value::Array(items) if items.len() == 1 => Some(items[0].clone()).filter(Value::is_object),
        _ => None,
    }
}

/// What a tool answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The [`ToolCall::id`] that this answers.
    pub call_id: String,
    /// The tool's name.
    pub name: String,
    /// The answer, or what went wrong.
    pub content: String,
    /// The images and PDFs that come with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Whether the tool failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// How the delegate's run failed, or that a person denied the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// Whether a limit cut the delegate's answer short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// Whether a secret in it was hidden.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_redacted: bool,
}

impl ToolResult {
    /// The answer to `call`: `Ok` for what the tool gave, `Err` for why it failed.
    pub fn new(call: &ToolCall, outcome: Result<String, String>) -> Self {
        let is_error = outcome.is_err();
        let (Ok(content) | Err(content)) = outcome;
        Self {
            call_id: call.id.clone(),
            name: call.name.clone(),
            content,
            attachments: Vec::new(),
            is_error,
            failure: None,
            truncated: false,
            is_redacted: false,
        }
    }
}
