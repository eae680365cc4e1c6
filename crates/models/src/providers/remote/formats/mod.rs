//! The wire formats. Each writes a request from borrowed parts, and reads a stream's events into a [`Draft`].

mod anthropic;
mod chat;
mod draft;
mod gemini;
mod history;
mod media;
mod ollama;
mod responses;
mod schema;

use workforce_core::model::{Reply, Request};
use workforce_roster::{Format, ModelSettings};

pub(super) use self::draft::Draft;
pub(super) use self::ollama::OLLAMA_CONTEXT_TOKENS;
use super::endpoint::Endpoint;
use super::failure::Failure;
use super::quirks::{
    Quirk, {self},
};

/// One request, as it is to be sent to one model.
pub(super) struct Call<'a> {
    pub(super) endpoint: &'a Endpoint,
    pub(super) request: &'a Request,
    /// The settings that the model is not known to refuse.
    pub(super) settings: ModelSettings,
    pub(super) quirks: Vec<Quirk>,
    /// Whether the provider has refused the reasoning in this history, which is then left out.
    pub(super) drops_reasoning: bool,
}

/// A request's body.
pub(super) struct Encoded {
    pub(super) body: Vec<u8>,
    /// In Anthropic's format, what the reply's thinking will be bound to.
    prefix: Option<anthropic::Prefix>,
}

impl<'a> Call<'a> {
    pub(super) fn new(endpoint: &'a Endpoint, request: &'a Request, wanted: ModelSettings, quirks: Vec<Quirk>) -> Self {
        let mut settings = quirks::allowed(wanted, &quirks);
        if endpoint.format == Format::Anthropic {
            settings = anthropic::supported(&endpoint.model, settings);
        }
        Self { endpoint, request, settings, quirks, drops_reasoning: false }
    }

    pub(super) fn add_quirk(&mut self, quirk: Quirk) {
        self.quirks.push(quirk);
        self.settings = quirks::allowed(self.settings, &self.quirks);
    }

    pub(super) fn encode(&self) -> serde_json::Result<Encoded> {
        let body = match self.endpoint.format {
            Format::OpenAi => chat::encode(self)?,
            Format::Responses => responses::encode(self)?,
            Format::Gemini => gemini::encode(self)?,
            Format::Ollama => ollama::encode(self)?,
            Format::Anthropic => return anthropic::encode(self),
        };
        Ok(Encoded { body, prefix: None })
    }

    /// Adds one event of the reply's stream to `draft`.
    pub(super) fn decode(&self, event: &str, draft: &mut Draft) -> Result<(), Failure> {
        match self.endpoint.format {
            Format::OpenAi => chat::decode(event, draft),
            Format::Responses => responses::decode(event, draft),
            Format::Anthropic => anthropic::decode(event, draft),
            Format::Gemini => gemini::decode(event, draft),
            Format::Ollama => ollama::decode(event, draft),
        }
    }

    /// The reply to the request that was sent as `encoded`.
    pub(super) fn finish(&self, draft: Draft, encoded: &Encoded) -> Reply {
        let (mut reply, mut data) = draft.into_reply();
        data.drops_earlier = self.drops_reasoning;
        if let Some(prefix) = &encoded.prefix {
            data.prefix = prefix.binding(&reply.message, &data);
        }
        reply.message.provider_data = data.into_value(self.endpoint);
        reply
    }

    /// Whether the request carries back anything that this provider added to its replies.
    pub(super) fn sends_provider_data(&self) -> bool {
        history::sends_provider_data(self)
    }

    pub(super) fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    pub(super) fn parallel_tool_calls(&self) -> Option<bool> {
        let applies = !self.request.tools.is_empty() && !self.has(Quirk::NoParallelToolCalls);
        self.endpoint.parallel_tool_calls.filter(|_| applies)
    }

    pub(super) fn output_limit(&self) -> Option<u32> {
        self.quirks.iter().find_map(|quirk| match quirk {
            Quirk::OutputLimit(tokens) => Some(*tokens),
            _ => None,
        })
    }

    fn system(&self) -> Option<&str> {
        Some(self.request.system.as_str()).filter(|system| !system.trim().is_empty())
    }
}
