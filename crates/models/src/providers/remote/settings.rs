//! Where a model is, and how to call it: the environment and `workforce.toml`, checked.

use std::time::Duration;

use reqwest::Url;
use workforce_roster::{Format, Provider};

use crate::providers::Lookup;

const TIMEOUT_VARIABLE: &str = "WORKFORCE_MODEL_TIMEOUT";
/// Long enough for a model on a CPU to read a prompt.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;
const DEFAULT_RETRIES: u32 = 3;
const OLLAMA_PORT: u16 = 11434;

struct BuiltIn {
    name: &'static str,
    format: Format,
    address: &'static str,
    address_variables: &'static [&'static str],
    key_variables: &'static [&'static str],
}

const BUILT_IN: &[BuiltIn] = &[
    BuiltIn {
        name: "openai",
        format: Format::OpenAi,
        address: "https://api.openai.com/v1",
        address_variables: &["OPENAI_BASE_URL"],
        key_variables: &["OPENAI_API_KEY"],
    },
    BuiltIn {
        name: "anthropic",
        format: Format::Anthropic,
        address: "https://api.anthropic.com",
        address_variables: &["ANTHROPIC_BASE_URL"],
        key_variables: &["ANTHROPIC_API_KEY"],
    },
    BuiltIn {
        name: "gemini",
        format: Format::Gemini,
        address: "https://generativelanguage.googleapis.com",
        address_variables: &["GEMINI_BASE_URL"],
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    },
    BuiltIn {
        name: "ollama",
        format: Format::Ollama,
        address: "http://127.0.0.1:11434",
        address_variables: &["OLLAMA_BASE_URL", "OLLAMA_HOST"],
        key_variables: &["OLLAMA_API_KEY"],
    },
    BuiltIn {
        name: "openrouter",
        format: Format::OpenAi,
        address: "https://openrouter.ai/api/v1",
        address_variables: &["OPENROUTER_BASE_URL"],
        key_variables: &["OPENROUTER_API_KEY"],
    },
];

/// Everything that a call needs but the request. It holds the key, so it has no `Debug`.
pub(crate) struct Settings {
    /// `provider/model`.
    pub(super) name: String,
    pub(super) provider: String,
    pub(super) model: String,
    pub(super) format: Format,
    /// The endpoint itself, not its base.
    pub(super) url: Url,
    pub(super) key: Option<String>,
    /// The longest silence, before the first frame and between frames.
    pub(super) timeout: Duration,
    pub(super) retries: u32,
    pub(super) max_tokens: Option<u32>,
    pub(super) temperature: Option<f64>,
    pub(super) parallel_tool_calls: Option<bool>,
}

impl Settings {
    pub(crate) fn resolve(
        provider: &str,
        model: &str,
        custom: Option<&Provider>,
        env: &Lookup,
    ) -> Result<Self, String> {
        let (format, (place, address), key) = match custom {
            Some(custom) => {
                let key = custom.api_key_env.as_deref().map(|variable| custom_key(provider, variable, env));
                (custom.format, (format!("providers.{provider}.base_url"), custom.base_url.clone()), key.transpose()?)
            }
            None => {
                let known = BUILT_IN.iter().find(|known| known.name == provider).ok_or("it has no provider")?;
                let (place, address) = first_set(known.address_variables, env).unwrap_or(("", known.address.into()));
                let optional = known.format == Format::Ollama && first_set(known.key_variables, env).is_none();
                let key = (!optional).then(|| key(known.key_variables, env)).transpose()?;
                (known.format, (place.to_owned(), address), key)
            }
        };
        Ok(Self {
            name: format!("{provider}/{model}"),
            provider: provider.into(),
            model: model.into(),
            format,
            url: endpoint(address.trim(), format, model).map_err(|fault| format!("{place} {fault}"))?,
            key,
            timeout: timeout(provider, custom.and_then(|custom| custom.timeout), env)?,
            retries: custom.and_then(|custom| custom.retries).unwrap_or(DEFAULT_RETRIES),
            max_tokens: custom.and_then(|custom| custom.max_tokens),
            temperature: custom.and_then(|custom| custom.temperature),
            parallel_tool_calls: custom.and_then(|custom| custom.parallel_tool_calls),
        })
    }

    /// The provider's OpenAI-style embeddings endpoint, which stands beside its chat endpoint, and its key.
    pub(crate) fn embeddings(mut self) -> Result<(Url, Option<String>), String> {
        let (chat, embeddings) = match self.format {
            Format::OpenAi | Format::Responses => ("/chat/completions", "/embeddings"),
            Format::Ollama => ("/api/chat", "/v1/embeddings"),
            Format::Gemini => ("/models/", "/openai/embeddings"),
            Format::Anthropic => return Err("Anthropic's API has no embeddings".to_owned()),
        };
        let base = self.url.path().rsplit_once(chat).map_or("", |(base, _)| base);
        self.url.set_path(&format!("{base}{embeddings}"));
        if self.format == Format::Gemini {
            self.url.set_query(None);
        }
        Ok((self.url, self.key))
    }

    /// The scheme, host and port: the part of the address that is safe to show.
    pub(super) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

/// The first of `variables` that is not blank, and its value.
fn first_set<'a>(variables: &[&'a str], env: &Lookup) -> Option<(&'a str, String)> {
    let values = variables.iter().filter_map(|&variable| Some((variable, env(variable)?.trim().to_owned())));
    values.into_iter().find(|(_, value)| !value.is_empty())
}

fn key(variables: &[&str], env: &Lookup) -> Result<String, String> {
    let (variable, key) =
        first_set(variables, env).ok_or_else(|| format!("it needs a key; set {}", variables.join(" or ")))?;
    if !key.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
        return Err(format!("{variable} holds a character that cannot be sent in a header"));
    }
    Ok(key)
}

fn custom_key(provider: &str, variable: &str, env: &Lookup) -> Result<String, String> {
    // A key pasted in place of its variable's name must not be shown. Keys have lower-case letters; names seldom do.
    let plain_name = variable.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let short_name = variable.len() < 20 && !variable.contains('-');
    if !plain_name && !short_name && env(variable).is_none() {
        return Err(format!(
            "the variable that providers.{provider}.api_key_env names is not set; give a variable's name there, not the key"
        ));
    }
    key(&[variable], env)
}

fn timeout(provider: &str, own: Option<f64>, env: &Lookup) -> Result<Duration, String> {
    let (place, seconds) = match (own, first_set(&[TIMEOUT_VARIABLE], env)) {
        (Some(seconds), _) => (format!("providers.{provider}.timeout"), Some(seconds)),
        (None, Some((variable, text))) => (variable.to_owned(), text.parse().ok()),
        (None, None) => return Ok(DEFAULT_TIMEOUT),
    };
    let seconds = seconds.filter(|&seconds| seconds > 0.0 && seconds <= MAX_TIMEOUT_SECONDS);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| format!("{place} must be a number of seconds, above 0 and at most {MAX_TIMEOUT_SECONDS}"))
}

/// The URL to post to. An error never quotes the address, which may hold credentials.
fn endpoint(address: &str, format: Format, model: &str) -> Result<Url, String> {
    let mut url = match format {
        Format::Ollama if !address.contains("://") => ollama_host(address),
        _ => Url::parse(address).ok(),
    }
    .filter(|url| matches!(url.scheme(), "http" | "https"))
    .ok_or("is not an address such as `http://localhost:8080/v1`")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("holds a user name or a password; take them out, and give the key through its variable".into());
    }
    let base = url.path().trim_end_matches('/');
    let path = match format {
        Format::OpenAi | Format::Responses => {
            format!("{}/chat/completions", base.trim_end_matches("/chat/completions"))
        }
        Format::Anthropic => format!("{}/v1/messages", base.trim_end_matches("/v1/messages").trim_end_matches("/v1")),
        Format::Ollama => format!("{}/api/chat", base.trim_end_matches("/api").trim_end_matches("/v1")),
        Format::Gemini if base.contains("/v1") => format!("{base}/models"),
        Format::Gemini => format!("{base}/v1beta/models"),
    };
    url.set_path(&path);
    if format == Format::Gemini {
        // As one escaped segment, so that a model's name cannot choose another path.
        let method = format!("{}:streamGenerateContent", model.trim_start_matches("models/"));
        url.path_segments_mut().map_err(|()| "has no path")?.push(&method);
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    Ok(url)
}

/// Reads `host`, `host:port` or `:port`, as Ollama itself does.
fn ollama_host(address: &str) -> Option<Url> {
    let host = if address.starts_with(':') { "127.0.0.1" } else { "" };
    let mut url = Url::parse(&format!("http://{host}{address}")).ok()?;
    if url.port().is_none() && !address.ends_with(":80") {
        url.set_port(Some(OLLAMA_PORT)).ok()?;
    }
    Some(url)
}
