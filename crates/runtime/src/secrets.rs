//! Keeping keys out of the journal, wherever they turn up.

use serde_json::Value;
use workforce_core::AssistantMessage;
use workforce_roster::Config;
use workforce_store::Location;

/// A shorter value is a placeholder, such as a local server takes, and replacing it would mangle ordinary text.
const SHORTEST_SECRET: usize = 8;

/// The values of the variables that hold keys and tokens, and the state's password.
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn new(config: &Config, state: &Location) -> Self {
        let is_secret = |name: &str| {
            name.ends_with("_API_KEY")
                || name == "TEMPORAL_TLS_CLIENT_KEY_DATA"
                || (name.starts_with("WORKFORCE_") && name.ends_with("_TOKEN"))
                || config.providers.values().any(|provider| provider.api_key_env.as_deref() == Some(name))
                || name == "ANTHROPIC_AUTH_TOKEN"
                || is_header_secret(name, config)
        };
        let values = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_secret));
        let values = values.filter_map(|(_, value)| Some(value.to_str()?.trim().to_owned()));
        // A password such as `postgres` is no secret, and is an ordinary word of tasks.
        let common = format!("{state} postgresql workforce password");
        let passwords = state.password().map(str::to_owned).into_iter().chain(std::env::var("PGPASSWORD"));
        let values = values.chain(passwords.filter(|password| !common.contains(password)));
        let mut values: Vec<String> = values.filter(|value| value.len() >= SHORTEST_SECRET).collect();
        // One may hold another, and replacing the shorter first would leave the rest of the longer.
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values)
    }

    pub(crate) fn redact(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, "[redacted]");
            }
        }
    }

    pub(crate) fn redact_reply(&self, reply: &mut AssistantMessage) {
        self.redact(&mut reply.text);
        reply.reasoning.iter_mut().for_each(|reasoning| self.redact(&mut reasoning.text));
        for call in &mut reply.calls {
            self.redact_json(&mut call.arguments);
            call.malformed.iter_mut().for_each(|sent| self.redact(sent));
        }
    }

    pub(crate) fn redact_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.redact_json(field)),
            _ => {}
        }
    }
}

/// Whether a provider's header takes a secret from `variable`. Others hold ordinary words, such as a team's name.
fn is_header_secret(variable: &str, config: &Config) -> bool {
    let mut headers = config.providers.values().flat_map(|provider| &provider.headers);
    headers.any(|(header, value)| {
        let names = || format!("{header} {variable}").to_ascii_uppercase();
        let mut is_read = false;
        let _ = workforce_roster::expand_variables(value, |name| {
            is_read |= name == variable;
            Some(String::new())
        });
        is_read && ["KEY", "TOKEN", "SECRET", "AUTH", "PASS"].iter().any(|word| names().contains(word))
    })
}
