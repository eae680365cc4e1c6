//! `[models]`, `[providers]` and `[prices]`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::fields::{SECTION, address, by_name, required, variable_name};
use crate::keys::Keys;
use crate::reader::{Field, Reader};
use crate::syntax::Kind;
use crate::{Code, Effort, ModelSettings, Severity};

const ALIAS: Keys = Keys { settings: &["model", "temperature", "max_tokens", "effort"], ..SECTION };
const PRICE: Keys = Keys { settings: &["input", "output", "cached_input", "cache_write"], ..SECTION };
const PROVIDER: Keys = Keys {
    settings: &[
        "format",
        "base_url",
        "api_key_env",
        "headers",
        "timeout",
        "retries",
        "max_tokens",
        "temperature",
        "effort",
        "parallel_tool_calls",
    ],
    ..SECTION
};
const FORMATS: [(&str, Format); 5] = [
    ("openai", Format::OpenAi),
    ("responses", Format::Responses),
    ("anthropic", Format::Anthropic),
    ("gemini", Format::Gemini),
    ("ollama", Format::Ollama),
];

/// A model provider that the project defines.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
pub struct Provider {
    /// The wire format that it speaks.
    #[schemars(default)]
    pub format: Format,
    /// Its address, such as `http://localhost:8080/v1`.
    pub base_url: String,
    /// The environment variable that holds its key.
    pub api_key_env: Option<String>,
    /// More headers to send. `${NAME}` and `${NAME:-default}` in a value are read from the environment.
    #[schemars(default)]
    pub headers: BTreeMap<String, String>,
    /// Seconds to wait for it.
    pub timeout: Option<f64>,
    /// How often to try a failed call again.
    pub retries: Option<u32>,
    /// The most tokens in one reply.
    pub max_tokens: Option<u32>,
    /// The sampling temperature.
    pub temperature: Option<f64>,
    /// How much the model reasons before it answers.
    pub effort: Option<Effort>,
    /// Whether the model may call several tools in one step.
    pub parallel_tool_calls: Option<bool>,
}

/// A provider's wire format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// OpenAI's Chat Completions.
    #[default]
    OpenAi,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
    /// Google's Gemini.
    Gemini,
    /// Ollama's own.
    Ollama,
}

/// What a model costs for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, JsonSchema)]
pub struct Price {
    /// Tokens sent.
    pub input: f64,
    /// Tokens received.
    pub output: f64,
    /// Tokens sent that the provider had cached.
    pub cached_input: Option<f64>,
    /// Tokens sent that the provider wrote to its cache.
    pub cache_write: Option<f64>,
}

/// One entry of `[models]`.
pub(super) struct Alias {
    pub models: Vec<String>,
    pub settings: ModelSettings,
}

pub(super) fn alias(reader: &mut Reader, field: Field<'_>) -> Option<Alias> {
    let Kind::Map(entries) = &field.node().kind else {
        return Some(Alias { models: model_names(reader, field)?, settings: ModelSettings::default() });
    };
    // TOML reads `gpt-4.1 = "..."` as a table too, so the help covers both mistakes.
    if !entries.iter().any(|entry| ALIAS.find(&entry.key) == Some("model")) {
        return reader.invalid(
            field,
            "a model, a list of models, or a table with `model`",
            "add `model = \"provider/model\"`; a name with a dot goes in quotes: `\"gpt-4.1\" = ...`",
        );
    }
    let table = reader.section(Some(field), ALIAS);
    let settings = reader.model_settings(&table);
    Some(Alias { models: model_names(reader, table.get("model")?)?, settings })
}

fn model_names(reader: &mut Reader, field: Field<'_>) -> Option<Vec<String>> {
    let models = reader.names(Some(field))?;
    if models.is_empty() { reader.invalid(field, "at least one model", "") } else { Some(models) }
}

pub(super) fn provider(reader: &mut Reader, field: Field<'_>) -> Option<Provider> {
    let table = reader.section(Some(field), PROVIDER);
    let base_url = required(reader, field, &table, "base_url")?;
    let settings = reader.model_settings(&table);
    Some(Provider {
        format: reader.choice(table.get("format"), &FORMATS).unwrap_or_default(),
        api_key_env: variable_name(reader, table.get("api_key_env")),
        headers: by_name(reader, table.get("headers"), header),
        timeout: reader.seconds(table.get("timeout")),
        retries: reader.count(table.get("retries"), 0),
        max_tokens: settings.max_tokens,
        temperature: settings.temperature,
        effort: settings.effort,
        parallel_tool_calls: reader.flag(table.get("parallel_tool_calls")),
        base_url: address(reader, base_url)?,
    })
}

fn header(reader: &mut Reader, field: Field<'_>) -> Option<String> {
    // These are the characters of a token in RFC 9110.
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(character);
    if field.name.is_empty() || !field.name.chars().all(is_allowed) {
        // The name is not repeated, since someone may have pasted a whole header, with its secret, in its place.
        let message = "this cannot be the name of a header".to_owned();
        let help = "write the name without a colon or a space, as in `headers = { X-Team = \"${TEAM}\" }`";
        reader.report(Severity::Error, Code::InvalidValue, &field.entry.key_span, message, help);
        return None;
    }
    match field.node().scalar() {
        Some(value) if !value.contains(char::is_control) => Some(value.to_owned()),
        _ => reader.invalid(field, "one line of text", ""),
    }
}

pub(super) fn price(reader: &mut Reader, field: Field<'_>) -> Option<Price> {
    let table = reader.section(Some(field), PRICE);
    let [input, output] = ["input", "output"].map(|key| {
        let field = required(reader, field, &table, key);
        reader.amount(field)
    });
    Some(Price {
        input: input?,
        output: output?,
        cached_input: reader.amount(table.get("cached_input")),
        cache_write: reader.amount(table.get("cache_write")),
    })
}
