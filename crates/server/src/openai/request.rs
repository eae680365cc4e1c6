//! A request for a chat completion, as a task.

use serde::Deserialize;
use serde_json::{Value, json};
use workforce_core::model::Attachment;
use workforce_core::model::{Message, Reply, UserMessage};
use workforce_roster::Effort;
use workforce_runtime::Task;

use crate::problem::{ApiResult, Problem};

/// The fields that count. Any other, such as `top_p`, is passed over, since front ends send many unasked.
#[derive(Deserialize)]
pub(super) struct ChatRequest {
    pub(super) model: String,
    messages: Vec<ChatMessage>,
    pub(super) stream: Option<bool>,
    stream_options: Option<StreamOptions>,
    /// The operator may name the user that a run is for.
    pub(super) user: Option<String>,
    temperature: Option<f64>,
    max_tokens: Option<u32>,
    max_completion_tokens: Option<u32>,
    reasoning_effort: Option<String>,
    response_format: Option<Value>,
    n: Option<u32>,
    tool_choice: Option<Value>,
}

#[derive(Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

#[derive(Deserialize)]
struct ChatMessage {
    role: String,
    #[serde(default)]
    content: Value,
}

/// Who said a line of the chat.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
pub(super) enum Speaker {
    /// The front end, whose system message has no more say than the user.
    System,
    User,
    Assistant,
}

pub(super) type Line = (Speaker, String);

/// The text of a message that has only files.
const NO_WORDS: &str = "(See the attachment.)";

/// The name and the data of a part that is an image or a file.
fn file_in(part: &Value) -> Option<(&str, &str)> {
    let data = part["image_url"]["url"].as_str().or(part["file"]["file_data"].as_str())?;
    Some((part["file"]["filename"].as_str().unwrap_or_default(), data))
}

impl ChatMessage {
    fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.content.as_array().into_iter().flatten().filter_map(file_in)
    }

    fn attachments(&self) -> ApiResult<Vec<Attachment>> {
        let decoded = self.files().map(|(name, data)| Attachment::from_base64(name, data));
        decoded.collect::<Result<_, _>>().map_err(|error| Problem::invalid(error.to_string()))
    }

    fn line(&self, place: usize) -> ApiResult<Line> {
        let invalid = |why: &str| Problem::invalid(format!("`messages[{place}]` {why}"));
        let speaker = match self.role.as_str() {
            "system" | "developer" => Speaker::System,
            "user" => Speaker::User,
            "assistant" => Speaker::Assistant,
            _ => {
                return Err(invalid(
                    "must be a user's, an assistant's or a system message; a worker calls its own tools",
                ));
            }
        };
        let text = match &self.content {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(parts) => {
                let words = parts.iter().filter(|part| speaker != Speaker::User || file_in(part).is_none());
                let texts: Option<Vec<_>> =
                    words.map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect();
                let text = texts.ok_or_else(|| invalid("has a part that is not text, an image or a PDF"))?.join("\n");
                if text.trim().is_empty() && self.files().next().is_some() { NO_WORDS.to_owned() } else { text }
            }
            _ => return Err(invalid("has a `content` that is neither text nor a list of parts")),
        };
        Ok((speaker, text.trim().to_owned()))
    }
}

impl ChatRequest {
    /// The chat so far. Its last line is the user's.
    pub(super) fn lines(&self) -> ApiResult<Vec<Line>> {
        let lines = self.messages.iter().enumerate().map(|(place, message)| message.line(place));
        let mut lines = lines.collect::<ApiResult<Vec<_>>>()?;
        if !matches!(lines.last(), Some((Speaker::User, text)) if !text.is_empty()) {
            return Err(Problem::invalid("the last of `messages` must be the user's, and hold text"));
        }
        lines.retain(|(_, text)| !text.is_empty());
        Ok(lines)
    }

    /// Whether the user's last message has files.
    pub(super) fn brings_files(&self) -> bool {
        self.messages.last().is_some_and(|message| message.files().next().is_some())
    }

    pub(super) fn wants_usage(&self) -> bool {
        self.stream_options.as_ref().is_some_and(|options| options.include_usage == Some(true))
    }

    /// The schema that `response_format` asks for.
    pub(super) fn schema(&self) -> Option<Value> {
        let format = self.response_format.as_ref()?;
        match format["type"].as_str()? {
            "json_schema" => Some(format["json_schema"].get("schema").cloned().unwrap_or(json!(true))),
            "json_object" => Some(json!({"type": "object"})),
            _ => None,
        }
    }

    /// The task of the last of `lines`, after the others.
    pub(super) fn task(&self, mut lines: Vec<Line>) -> ApiResult<Task> {
        if self.n.is_some_and(|choices| choices != 1) {
            return Err(Problem::invalid("`n` must be 1, since each choice would be a run of its own"));
        }
        if self.tool_choice.as_ref().is_some_and(|choice| *choice != "auto" && *choice != "none") {
            return Err(Problem::invalid(
                "`tool_choice` cannot be kept: a worker calls its own tools, and never the caller's",
            ));
        }
        let (_, text) = lines.pop().unwrap_or((Speaker::User, String::new()));
        // A message with no line has no files either.
        let with_lines = self.messages.iter().filter(|message| message.line(0).is_ok_and(|(_, it)| !it.is_empty()));
        let mut files = with_lines.map(ChatMessage::attachments).collect::<ApiResult<Vec<_>>>()?;
        let attachments = files.pop().unwrap_or_default();
        let message = |((speaker, text), files): (Line, Vec<Attachment>)| match speaker {
            Speaker::Assistant => Message::Assistant(Reply::text(text).message),
            Speaker::User | Speaker::System => {
                let mut message = UserMessage::new(text);
                message.attachments = files;
                Message::User(message)
            }
        };
        // A front end may open with a greeting, and some providers refuse a history that starts with a reply.
        let earlier = lines.into_iter().zip(files).skip_while(|((speaker, _), _)| *speaker == Speaker::Assistant);
        let mut task = Task::new(&self.model, text).after(earlier.map(message).collect());
        task = attachments.into_iter().fold(task, Task::attach);
        task = self.schema().into_iter().fold(task, Task::output_schema);
        if let Some(temperature) = self.temperature {
            if temperature < 0.0 {
                return Err(Problem::invalid("`temperature` must be 0 or more"));
            }
            task = task.temperature(temperature);
        }
        task = self
            .max_completion_tokens
            .or(self.max_tokens)
            .filter(|most| *most > 0)
            .into_iter()
            .fold(task, Task::max_tokens);
        Ok(self.effort().into_iter().fold(task, Task::effort))
    }

    fn effort(&self) -> Option<Effort> {
        Some(match self.reasoning_effort.as_deref()? {
            "none" => Effort::None,
            "minimal" | "low" => Effort::Low,
            "medium" => Effort::Medium,
            _ => Effort::High,
        })
    }
}
