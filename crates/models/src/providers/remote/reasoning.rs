//! The reasoning that a provider wants back, as it is kept in `provider_data`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_core::AssistantMessage;
use workforce_roster::Format;

use super::Settings;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reasoning {
    /// Anthropic's thinking blocks, or OpenRouter's `reasoning_details`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) blocks: Vec<Value>,
    /// The `reasoning_content` of Chat Completions servers.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) text: String,
    /// Gemini's signature on the reply's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) signature: Option<String>,
    /// Gemini's signatures on calls, each with the call's position, since ids may be replaced.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) call_signatures: Vec<(usize, String)>,
}

impl Reasoning {
    /// What this provider left in `message`. What another left would be refused, and is ignored.
    pub(super) fn read(message: &AssistantMessage, settings: &Settings) -> Self {
        let data = message.provider_data.as_ref();
        data.filter(|data| data["provider"] == settings.provider && data["format"] == format_name(settings.format))
            .and_then(|data| Self::deserialize(data).ok())
            .unwrap_or_default()
    }

    pub(super) fn into_provider_data(self, settings: &Settings) -> Option<Value> {
        if self == Self::default() {
            return None;
        }
        let mut data = serde_json::to_value(self).ok()?;
        data["provider"] = settings.provider.as_str().into();
        data["format"] = format_name(settings.format).into();
        Some(data)
    }
}

fn format_name(format: Format) -> &'static str {
    match format {
        Format::OpenAi | Format::Responses => "openai",
        Format::Anthropic => "anthropic",
        Format::Gemini => "gemini",
        Format::Ollama => "ollama",
    }
}
