//! The messages of a conversation, in the form that is stored.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema::is_shallow;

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

/// A request to a worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UserMessage {
    /// What was asked.
    pub text: String,
    /// What the framework appends for the model, such as a shortlist of skills.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The skill that a person invoked with `/name`. Its body is in `note`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skill: Option<String>,
}

impl UserMessage {
    /// A message with no note.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The text and the note, as a model is sent them.
    pub fn content(&self) -> String {
        match &self.note {
            Some(note) => format!("{}\n\n{note}", self.text),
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
}

impl ToolCall {
    /// A call. `arguments` may be an object or JSON text; anything else, or an object that is nested over 100 levels
    /// deep, is kept as `malformed`.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        let parsed = match arguments {
            Value::Object(_) if is_shallow(&arguments) => Ok(arguments),
            Value::Null => Ok(Value::Object(Default::default())),
            Value::String(text) if text.trim().is_empty() => Ok(Value::Object(Default::default())),
            Value::String(text) => {
                serde_json::from_str(&text).ok().filter(Value::is_object).filter(is_shallow).ok_or(text)
            }
            other => Err(other.to_string()),
        };
        let (arguments, malformed) = match parsed {
            Ok(arguments) => (arguments, None),
            Err(text) => (Value::Object(Default::default()), Some(text)),
        };
        Self { id: id.into(), name: name.into(), arguments, malformed }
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
    /// Whether the tool failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl ToolResult {
    /// The answer to `call`: `Ok` for what the tool gave, `Err` for why it failed.
    pub fn new(call: &ToolCall, outcome: Result<String, String>) -> Self {
        let is_error = outcome.is_err();
        let (Ok(content) | Err(content)) = outcome;
        Self { call_id: call.id.clone(), name: call.name.clone(), content, is_error }
    }
}
