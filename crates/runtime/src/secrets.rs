//! Keeping keys out of the journal, wherever they turn up, without changing what a tool is given.

use std::cmp::Reverse;

use serde_json::{Value, json};
use workforce_core::model::{AssistantMessage, ToolCall};
use workforce_core::text::REDACTED;
use workforce_core::wording;
use workforce_roster::{Config, digest};
use workforce_store::Location;

/// A shorter value is a placeholder, such as a local server takes, and replacing it would mangle ordinary text.
const SHORTEST_SECRET: usize = 8;
/// Longer ones that local servers' guides suggest, without their punctuation.
const PLACEHOLDERS: &str = "lmstudio llamacpp llamafile localhost notneeded notrequired nokeyrequired sknokeyrequired \
                            nokeyneeded placeholder anything whatever dummykey fakekey yourapikey";
/// Enough of a digest to tell that a variable has changed, and too little to help in guessing it.
const CHECK_DIGITS: usize = 4;

#[derive(Clone)]
struct Secret {
    /// Where it comes from, such as its variable.
    name: String,
    value: String,
}

impl Secret {
    /// What the journal knows it by.
    fn label(&self) -> String {
        let digest = digest(&json!(self.value));
        format!("{}#{}", self.name, &digest[digest.len() - CHECK_DIGITS..])
    }
}

/// The values of the variables that hold keys and tokens, and the state's password.
#[derive(Clone)]
pub(crate) struct Secrets(Vec<Secret>);

fn is_placeholder(value: &str) -> bool {
    let plain = value.to_lowercase().replace(['-', '_', '.', ' '], "");
    value.len() < SHORTEST_SECRET || PLACEHOLDERS.split_whitespace().any(|placeholder| placeholder == plain)
}

impl Secrets {
    pub(crate) fn new(config: &Config, state: &Location) -> Self {
        let of_tools = config.tool_secrets();
        let is_secret = |name: &str| {
            name.ends_with("_API_KEY")
                || of_tools.iter().any(|own| own == name)
                || name == "TEMPORAL_TLS_CLIENT_KEY_DATA"
                || (name.starts_with("WORKFORCE_") && name.ends_with("_TOKEN"))
                || config.providers.values().any(|provider| provider.api_key_env.as_deref() == Some(name))
                || name == "ANTHROPIC_AUTH_TOKEN"
                || is_header_secret(name, config)
        };
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.into_string().ok().filter(|name| is_secret(name))?;
            Some(Secret { name, value: value.to_str()?.trim().to_owned() })
        });
        // A password such as `postgres` is no secret, and is an ordinary word of tasks.
        let common = format!("{state} postgresql workforce password");
        let passwords = state.password().map(str::to_owned).into_iter().chain(std::env::var("PGPASSWORD"));
        let passwords = passwords.filter(|password| !common.contains(password));
        let passwords = passwords.map(|value| Secret { name: "the state's password".to_owned(), value });
        let mut secrets: Vec<Secret> =
            variables.chain(passwords).filter(|secret| !is_placeholder(&secret.value)).collect();
        // One may hold another, and replacing the shorter first would leave the rest of the longer.
        secrets.sort_by_key(|secret| Reverse(secret.value.len()));
        Self(secrets)
    }

    pub(crate) fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(&secret.value))
    }

    pub(crate) fn redact(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(&secret.value) {
                *text = text.replace(&secret.value, REDACTED);
            }
        }
    }

    pub(crate) fn redact_json(&self, value: &mut Value) {
        for_each_text(value, &mut |text| self.redact(text));
    }

    pub(crate) fn redact_reply(&self, reply: &mut AssistantMessage) {
        self.redact(&mut reply.text);
        reply.reasoning.iter_mut().for_each(|reasoning| self.redact(&mut reasoning.text));
        for call in &mut reply.calls {
            let mut redactions = Vec::new();
            for_each_text(&mut call.arguments, &mut |text| self.redact_reversibly(text, &mut redactions));
            if redactions.iter().all(Option::is_none) {
                redactions.clear();
            }
            call.redactions = redactions;
            call.malformed.iter_mut().for_each(|sent| self.redact(sent));
        }
    }

    /// Adds to `redactions` what each mark in the redacted `text` stands for.
    fn redact_reversibly(&self, text: &mut String, redactions: &mut Vec<Option<String>>) {
        let sought = self.0.iter().map(|secret| (secret.value.as_str(), Some(secret))).chain([(REDACTED, None)]);
        let mut found = Vec::new();
        for (value, secret) in sought {
            found.extend(text.match_indices(value).map(|(start, _)| (start, start + value.len(), secret)));
        }
        if found.is_empty() {
            return;
        }
        // The sort is stable, so of two that start together, the longer stays first.
        found.sort_by_key(|(start, ..)| *start);
        let mut redacted = String::new();
        let mut copied = 0;
        for (start, end, secret) in found {
            if start >= copied {
                redacted += &text[copied..start];
                redacted += REDACTED;
                redactions.push(secret.map(Secret::label));
                copied = end;
            }
        }
        *text = redacted + &text[copied..];
    }

    /// `call` as the model made it. Only what we hid is put back, so a model gains nothing by writing a mark.
    pub(crate) fn restore(&self, call: &ToolCall) -> Result<ToolCall, String> {
        let mut restored = call.clone();
        if call.redactions.is_empty() {
            return Ok(restored);
        }
        let value_of = |label: &Option<String>| match label {
            None => Ok(REDACTED),
            Some(label) => match self.0.iter().find(|secret| secret.label() == *label) {
                Some(secret) => Ok(secret.value.as_str()),
                None => Err(wording::secret_changed(name_in(label))),
            },
        };
        let values: Vec<&str> = call.redactions.iter().map(value_of).collect::<Result<_, _>>()?;
        let mut values = values.into_iter();
        for_each_text(&mut restored.arguments, &mut |text| {
            let mut parts = text.split(REDACTED);
            let first = parts.next().unwrap_or_default().to_owned();
            *text = parts.fold(first, |whole, part| whole + values.next().unwrap_or(REDACTED) + part);
        });
        Ok(restored)
    }

    /// A path as the journal may hold it.
    pub(crate) fn conceal_path(&self, path: &str) -> String {
        self.0.iter().fold(path.to_owned(), |path, secret| path.replace(&secret.value, &format!("[{}]", secret.name)))
    }

    /// The path that [`conceal_path`](Self::conceal_path) was given.
    pub(crate) fn reveal_path(&self, path: &str) -> String {
        self.0.iter().fold(path.to_owned(), |path, secret| path.replace(&format!("[{}]", secret.name), &secret.value))
    }
}

fn name_in(label: &str) -> &str {
    label.rsplit_once('#').map_or(label, |(name, _)| name)
}

/// What a person who decides on `call` should know of the marks in it.
pub(crate) fn explain_redactions(call: &ToolCall) -> Option<String> {
    let mut names: Vec<&str> = call.redactions.iter().flatten().map(|label| name_in(label)).collect();
    names.sort_unstable();
    names.dedup();
    (!names.is_empty()).then(|| format!("The tool would be given {} in place of {REDACTED}.", names.join(" and ")))
}

fn for_each_text(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_text(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| for_each_text(field, visit)),
        _ => {}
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
