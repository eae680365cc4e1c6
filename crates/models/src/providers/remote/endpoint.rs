//! Where a model is, and how to call it: the environment and `workforce.toml`, checked.

use std::time::Duration;

use reqwest::Url;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use workforce_core::redact::{SHORTEST_REAL_SECRET, redact};
use workforce_core::text::one_line;
use workforce_roster::{Format, ModelSettings, Provider, expand_variables};

use crate::providers::Lookup;

const ANTHROPIC_VERSION: &str = "2023-06-01";
/// Unlike Anthropic's key, this is sent as a bearer token.
const ANTHROPIC_TOKEN_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";
const TIMEOUT_VARIABLE: &str = "WORKFORCE_MODEL_TIMEOUT";
/// Long enough for a model on a CPU to read a prompt.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;
const OLLAMA_PORT: u16 = 11434;

struct BuiltIn {
    name: &'static str,
    format: Format,
    address: &'static str,
    address_variables: &'static [&'static str],
    key_variables: &'static [&'static str],
}

const OPENAI: BuiltIn = BuiltIn {
    name: "openai",
    format: Format::OpenAi,
    address: "https://api.openai.com/v1",
    address_variables: &["OPENAI_BASE_URL"],
    key_variables: &["OPENAI_API_KEY"],
};

const BUILT_IN: &[BuiltIn] = &[
    OPENAI,
    BuiltIn { name: "openai-chat", ..OPENAI },
    BuiltIn { name: "openai-responses", format: Format::Responses, ..OPENAI },
    BuiltIn {
        name: "anthropic",
        format: Format::Anthropic,
        address: "https://api.anthropic.com",
        address_variables: &["ANTHROPIC_BASE_URL"],
        key_variables: &["ANTHROPIC_API_KEY", ANTHROPIC_TOKEN_VARIABLE],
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

/// Where a provider is and what it speaks, which needs no key to know.
pub(crate) struct Address {
    /// The provider's name. OpenAI's three count as one.
    pub(super) provider: String,
    pub(super) format: Format,
    /// The endpoint itself, not its base.
    pub(super) url: Url,
}

impl Address {
    pub(crate) fn resolve(
        provider: &str,
        model: &str,
        custom: Option<&Provider>,
        env: &Lookup,
    ) -> Result<Self, String> {
        if let Some(custom) = custom {
            let base = base_url(&custom.base_url, custom.format)
                .map_err(|error| format!("providers.{provider}.base_url {error}"))?;
            let url = endpoint_url(base, custom.format, model);
            return Ok(Self { provider: provider.to_owned(), format: custom.format, url });
        }
        let known = built_in(provider)?;
        let (variable, address) = first_set(known.address_variables, env).unwrap_or(("", known.address.into()));
        let base = base_url(&address, known.format).map_err(|error| format!("{variable} {error}"))?;
        // OpenAI's current models take tools only through Responses, which few other servers have.
        let format = if provider == OPENAI.name && is_openai(&base) { Format::Responses } else { known.format };
        let provider = if known.address == OPENAI.address { OPENAI.name } else { provider };
        Ok(Self { provider: provider.to_owned(), format, url: endpoint_url(base, format, model) })
    }
}

/// Everything that a call needs but the request. It holds the key, so it has no `Debug`.
pub(crate) struct Endpoint {
    /// `provider/model`, as it was written.
    pub(super) name: String,
    pub(super) provider: String,
    pub(super) model: String,
    pub(super) format: Format,
    pub(super) url: Url,
    pub(super) key: Option<Key>,
    pub(super) headers: HeaderMap,
    /// The key, and what the headers took from the environment.
    secrets: Vec<String>,
    /// The longest silence, before the first byte and between bytes.
    pub(super) timeout: Duration,
    pub(super) retries: Option<u32>,
    /// The provider's own settings, which a request's win over.
    pub(super) settings: ModelSettings,
    pub(super) parallel_tool_calls: Option<bool>,
}

pub(super) struct Key {
    pub(super) variable: String,
    value: String,
}

impl Endpoint {
    /// What the server said, as one short line without the key, or the values of headers' variables and of the query.
    pub(super) fn printable(&self, text: &str) -> String {
        const MAX_CHARACTERS: usize = 400;
        let decoded = self.url.query_pairs().map(|(_, value)| value.into_owned());
        let pairs = self.url.query().unwrap_or_default().split('&');
        let encoded = pairs.filter_map(|pair| Some(pair.split_once('=')?.1.to_owned()));
        let in_query = decoded.chain(encoded).filter(|value| value.len() >= SHORTEST_REAL_SECRET);
        // Redacting comes before shortening, which could leave half a key.
        one_line(&redact(text, self.secrets.iter().cloned().chain(in_query)), MAX_CHARACTERS)
    }

    pub(crate) fn resolve(
        provider: &str,
        model: &str,
        custom: Option<&Provider>,
        env: &Lookup,
    ) -> Result<Self, String> {
        let key = provider_key(provider, custom, env)?;
        let address = Address::resolve(provider, model, custom, env)?;
        let no_entry = Provider::default();
        let entry = custom.unwrap_or(&no_entry);

        let mut headers = standard_headers(address.format, key.as_ref())?;
        let mut secrets = Vec::from_iter(key.as_ref().map(|key| key.value.clone()));
        for (name, text) in &entry.headers {
            let place = format!("providers.{provider}.headers.{name}");
            let lookup = |variable: &str| {
                let value = env(variable)?.trim().to_owned();
                secrets.push(value.clone());
                Some(value)
            };
            let value = expand_variables(text, lookup)
                .map_err(|variable| format!("the variable `{variable}`, which {place} uses, is not set"))?;
            let name = HeaderName::try_from(name).map_err(|_| format!("{place} is not the name of a header"))?;
            headers.insert(name, secret_header(&value, &place)?);
        }
        secrets.retain(|secret| !secret.is_empty());

        Ok(Self {
            name: format!("{provider}/{model}"),
            provider: address.provider,
            model: model.into(),
            format: address.format,
            url: address.url,
            key,
            headers,
            secrets,
            timeout: timeout(provider, entry.timeout, env)?,
            retries: entry.retries,
            settings: ModelSettings {
                temperature: entry.temperature,
                max_tokens: entry.max_tokens,
                effort: entry.effort,
            },
            parallel_tool_calls: entry.parallel_tool_calls,
        })
    }

    /// The provider's OpenAI-style embeddings endpoint, which stands beside its chat endpoint, and its key.
    pub(crate) fn embeddings(mut self) -> Result<(Url, Option<String>), String> {
        let (chat, embeddings) = match self.format {
            Format::OpenAi => ("/chat/completions", "/embeddings"),
            Format::Responses => ("/responses", "/embeddings"),
            Format::Ollama => ("/api/chat", "/v1/embeddings"),
            Format::Gemini => ("/models/", "/openai/embeddings"),
            Format::Anthropic => return Err("Anthropic's API has no embeddings".to_owned()),
        };
        let base = self.url.path().rsplit_once(chat).map_or("", |(base, _)| base);
        self.url.set_path(&format!("{base}{embeddings}"));
        if self.format == Format::Gemini {
            self.url.set_query(None);
        }
        Ok((self.url, self.key.map(|key| key.value)))
    }

    /// The scheme, host and port: the part of the address that is safe to show.
    pub(super) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(super) fn is_openai(&self) -> bool {
        is_openai(&self.url)
    }

    pub(super) fn is_openrouter(&self) -> bool {
        self.provider == "openrouter" || is_within(&self.url, "openrouter.ai")
    }
}

fn built_in(provider: &str) -> Result<&'static BuiltIn, &'static str> {
    BUILT_IN.iter().find(|known| known.name == provider).ok_or("it has no provider")
}

/// Whether `url` is OpenAI's own, in any of its regions.
fn is_openai(url: &Url) -> bool {
    is_within(url, "api.openai.com")
}

fn is_within(url: &Url, domain: &str) -> bool {
    let subdomain = url.host_str().and_then(|host| host.strip_suffix(domain));
    subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
}

fn standard_headers(format: Format, key: Option<&Key>) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if format == Format::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
    }
    if let Some(Key { variable, value }) = key {
        match format {
            Format::Anthropic if variable != ANTHROPIC_TOKEN_VARIABLE => {
                headers.insert("x-api-key", secret_header(value, variable)?)
            }
            Format::Gemini => headers.insert("x-goog-api-key", secret_header(value, variable)?),
            _ => headers.insert(AUTHORIZATION, secret_header(&format!("Bearer {value}"), variable)?),
        };
    }
    Ok(headers)
}

fn secret_header(value: &str, place: &str) -> Result<HeaderValue, String> {
    let header = HeaderValue::from_str(value).ok().filter(|_| value.is_ascii());
    let mut header = header.ok_or_else(|| format!("{place} holds a character that cannot be sent in a header"))?;
    header.set_sensitive(true);
    Ok(header)
}

/// The first of `variables` that is not blank, and its value.
fn first_set<'a>(variables: &[&'a str], env: &Lookup) -> Option<(&'a str, String)> {
    let values = variables.iter().filter_map(|&variable| Some((variable, env(variable)?.trim().to_owned())));
    values.into_iter().find(|(_, value)| !value.is_empty())
}

fn provider_key(provider: &str, custom: Option<&Provider>, env: &Lookup) -> Result<Option<Key>, String> {
    if let Some(custom) = custom {
        return custom.api_key_env.as_deref().map(|variable| custom_key(provider, variable, env)).transpose();
    }
    let known = built_in(provider)?;
    let key = key(known.key_variables, env);
    if known.format == Format::Ollama { Ok(key.ok()) } else { key.map(Some) }
}

fn key(variables: &[&str], env: &Lookup) -> Result<Key, String> {
    let (variable, value) =
        first_set(variables, env).ok_or_else(|| format!("it needs a key; set {}", variables.join(" or ")))?;
    Ok(Key { variable: variable.to_owned(), value })
}

fn custom_key(provider: &str, variable: &str, env: &Lookup) -> Result<Key, String> {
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

/// Reads a provider's address. An error never quotes it, since it may hold credentials.
fn base_url(address: &str, format: Format) -> Result<Url, &'static str> {
    let address = address.trim();
    let url = match format {
        Format::Ollama if !address.contains("://") => ollama_host(address),
        _ => Url::parse(address).ok(),
    }
    .filter(|url| matches!(url.scheme(), "http" | "https"))
    .ok_or("is not an address such as `http://localhost:8080/v1`")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("holds a user name or a password; take them out, and give the key through its variable");
    }
    Ok(url)
}

/// The URL to post to, from a base that may already end in some of its path.
fn endpoint_url(mut url: Url, format: Format, model: &str) -> Url {
    let base = url.path().trim_end_matches('/');
    let openai_base = base.trim_end_matches("/chat/completions").trim_end_matches("/responses");
    let path = match format {
        Format::OpenAi => format!("{openai_base}/chat/completions"),
        Format::Responses => format!("{openai_base}/responses"),
        Format::Anthropic => format!("{}/v1/messages", base.trim_end_matches("/v1/messages").trim_end_matches("/v1")),
        Format::Ollama => format!("{}/api/chat", base.trim_end_matches("/api").trim_end_matches("/v1")),
        Format::Gemini if base.contains("/v1") => format!("{base}/models"),
        Format::Gemini => format!("{base}/v1beta/models"),
    };
    url.set_path(&path);
    if format == Format::Gemini {
        // As one escaped segment, so that a model's name cannot choose another path.
        let method = format!("{}:streamGenerateContent", model.trim_start_matches("models/"));
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.push(&method);
        }
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    url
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
