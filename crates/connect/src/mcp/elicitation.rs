//! A server's request for input, as questions to a person: one for each field of its form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use workforce_core::schema::Schema;
use workforce_core::text::one_line;
use workforce_core::tool::Question;

/// The answers that are no value.
const DECLINE: &str = "decline";
const SKIP: &str = "skip";
const MAX_MESSAGE_CHARS: usize = 2000;

/// What a call still needs, and what has been answered so far. This is stored with each question.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Inquiry {
    /// The parameters of each `elicitation/create` that is still open, by the server's key.
    pub(super) open: BTreeMap<String, Value>,
    pub(super) responses: BTreeMap<String, Value>,
    /// What a stateless server wants back.
    pub(super) request_state: Option<String>,
    /// For a server that keeps its call open meanwhile, the id under which this process holds that.
    pub(super) held_call: Option<String>,
    /// The fields of the first open form that have been answered. One that was skipped is null.
    answered: Map<String, Value>,
}

impl Inquiry {
    pub(super) fn new(open: BTreeMap<String, Value>, request_state: Option<String>, held_call: Option<String>) -> Self {
        Self { open, request_state, held_call, ..Self::default() }
    }

    /// The next field of `form` to ask for: its name, its schema, and whether it is required.
    fn next_field<'a>(&self, form: &'a Value) -> Option<(&'a String, &'a Value, bool)> {
        let schema = &form["requestedSchema"];
        let (name, field) =
            schema["properties"].as_object()?.iter().find(|(name, _)| !self.answered.contains_key(*name))?;
        Some((name, field, schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)))))
    }

    /// The next question of `asker`, if any is left. `fault` is what was wrong with the last answer.
    pub(crate) fn question(&self, asker: &str, fault: Option<&str>) -> Option<Question> {
        let form = self.open.values().next()?;
        let message = one_line(form["message"].as_str().unwrap_or_default(), MAX_MESSAGE_CHARS);
        let mut text = format!("The MCP server `{asker}` asks: {message}");
        let mut choices = vec!["yes".to_owned()];
        if let Some((name, field, is_required)) = self.next_field(form) {
            let label = field["description"].as_str().or(field["title"].as_str()).unwrap_or(name);
            text += &format!(" ({})", one_line(label, 200));
            choices = choices_of(field);
            choices.extend((!is_required).then(|| SKIP.to_owned()));
        }
        choices.push(DECLINE.to_owned());
        text.extend(fault.map(|fault| format!(" The last answer did not fit: {fault}.")));
        Some(Question { text, choices, is_remote: false, state: json!(self) })
    }

    /// Takes the answer to the last question, or says why it does not fit.
    pub(crate) fn answer(&mut self, answer: &str) -> Result<(), String> {
        let Some((key, form)) = self.open.first_key_value().map(|(key, form)| (key.clone(), form.clone())) else {
            return Ok(());
        };
        let answer = answer.trim();
        let is_accepted = match self.next_field(&form) {
            _ if answer.eq_ignore_ascii_case(DECLINE) => false,
            None => as_flag(answer).ok_or("say yes or no")?,
            Some((name, field, is_required)) => {
                let is_skipped = !is_required && answer.eq_ignore_ascii_case(SKIP);
                let value = if is_skipped { Value::Null } else { as_value(answer, field)? };
                self.answered.insert(name.clone(), value);
                if self.next_field(&form).is_some() {
                    return Ok(());
                }
                true
            }
        };
        let mut content = std::mem::take(&mut self.answered);
        content.retain(|_, value| !value.is_null());
        let response = if is_accepted { json!({"action": "accept", "content": content}) } else { declined() };
        self.open.remove(&key);
        self.responses.insert(key, response);
        Ok(())
    }

    /// Declines whatever is open, where there is nobody to ask.
    pub(super) fn decline(&mut self) {
        self.responses.extend(std::mem::take(&mut self.open).into_keys().map(|key| (key, declined())));
    }
}

pub(super) fn declined() -> Value {
    json!({"action": "decline"})
}

fn choices_of(field: &Value) -> Vec<String> {
    if field["type"] == "boolean" {
        return vec!["yes".to_owned(), "no".to_owned()];
    }
    let field = field.get("items").unwrap_or(field);
    let listed = ["enum", "oneOf", "anyOf"].into_iter().filter_map(|key| field[key].as_array()).flatten();
    listed.filter_map(|choice| choice.as_str().or(choice["const"].as_str())).map(str::to_owned).collect()
}

fn as_flag(answer: &str) -> Option<bool> {
    match answer.to_lowercase().as_str() {
        "yes" | "y" | "true" => Some(true),
        "no" | "n" | "false" => Some(false),
        _ => None,
    }
}

fn as_value(answer: &str, field: &Value) -> Result<Value, String> {
    let value = match field["type"].as_str() {
        Some("boolean") => as_flag(answer).ok_or("say yes or no")?.into(),
        Some("number" | "integer") => serde_json::from_str(answer).map_err(|_| "give a number")?,
        Some("array") => answer.split(',').map(str::trim).collect(),
        _ => answer.into(),
    };
    // A schema that does not compile is left for the server to check.
    Schema::new(field.clone()).map_or(Ok(()), |schema| schema.check(&value))?;
    Ok(value)
}
