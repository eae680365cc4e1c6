//! AgentField's reasoners and skills, and how a task becomes their input.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use workforce_core::remote::Health;

use super::http::{Answer, Cause, Endpoint, Fault, as_text, reason};
use super::offer::{
    MAX_EXAMPLES, WorkerListing, items, {self},
};

const MAX_SCHEMA_BYTES: usize = 64 * 1024;
const MAX_EXAMPLE_BYTES: usize = 4 * 1024;

/// A reasoner or a skill of an AgentField node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    /// Its id within the node.
    pub id: String,
    /// What it says that it does.
    pub description: Option<String>,
    /// Its tags.
    pub tags: Vec<String>,
    /// The schema of its input.
    pub input_schema: Option<Value>,
    /// The schema of its result.
    pub output_schema: Option<Value>,
    /// Examples of its use, as it gave them.
    pub examples: Vec<Value>,
}

impl Function {
    /// `custom` is the node's `metadata.custom`, where some SDKs put descriptions and examples.
    pub(super) fn read(body: &Value, custom: &Value) -> Result<Self, String> {
        let id = offer::checked_id(body["id"].as_str().unwrap_or_default()).map_err(|why| format!("`id` {why}"))?;
        let schema = |key: &str| match &body[key] {
            Value::Null => Ok(None),
            schema if schema.is_object() && schema.to_string().len() <= MAX_SCHEMA_BYTES => Ok(Some(schema.clone())),
            _ => Err(format!("`{key}` must be an object of at most {MAX_SCHEMA_BYTES} bytes")),
        };
        let descriptions = [&body["description"], &custom["descriptions"][id]].into_iter().filter_map(Value::as_str);
        let examples = items(&body["examples"]).iter().chain(items(&custom["examples"][id])).take(MAX_EXAMPLES);
        Ok(Self {
            id: id.to_owned(),
            description: descriptions.map(offer::description).find(|text| !text.is_empty()),
            tags: offer::tags(items(&body["tags"])),
            input_schema: schema("input_schema")?,
            output_schema: schema("output_schema")?,
            examples: examples.filter(|example| example.to_string().len() <= MAX_EXAMPLE_BYTES).cloned().collect(),
        })
    }

    /// The worker that it is, below `owner`.
    pub(super) fn listing(&self, owner: &str, health: Health) -> WorkerListing {
        let intake = self.intake();
        let property = if let Intake::Text(property) = &intake { property.as_str() } else { ANY_TEXT };
        let requests = self
            .examples
            .iter()
            .flat_map(|example| [example, &example["input"][property], &example[property], &example["description"]]);
        WorkerListing {
            id: format!("{owner}.{}", self.id),
            description: self.description.clone().unwrap_or_else(|| self.id.replace(['_', '-'], " ")),
            tags: self.tags.clone(),
            examples: offer::examples(requests),
            input: self.input_schema.clone().filter(|_| matches!(intake, Intake::Object)),
            health,
        }
    }

    pub(super) fn intake(&self) -> Intake {
        let Some(schema) = &self.input_schema else { return Intake::Anything };
        if ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|key| schema.get(key).is_some()) {
            return Intake::Object;
        }
        match items(&schema["required"]) {
            [] if schema["properties"].as_object().is_none_or(|properties| properties.is_empty()) => Intake::Anything,
            [Value::String(name)] if schema["properties"][name]["type"] == "string" => Intake::Text(name.clone()),
            _ => Intake::Object,
        }
    }
}

/// Where a text goes when no schema names a place.
const ANY_TEXT: &str = "task";

/// What a reasoner takes.
pub(super) enum Intake {
    Anything,
    /// An object that needs only this text property.
    Text(String),
    /// An object that fits its schema.
    Object,
}

impl Intake {
    pub(super) fn input(&self, task: &str) -> Result<Value, Fault> {
        match (self, serde_json::from_str(task).ok().filter(Value::is_object)) {
            (Self::Text(property), Some(object)) if object.get(property).is_some() => Ok(object),
            (Self::Text(property), _) => Ok(json!({property: task})),
            (_, Some(object)) => Ok(object),
            (Self::Anything, None) => Ok(json!({ANY_TEXT: task})),
            (Self::Object, None) => Err(Fault::refused("the task must be a JSON object that fits the input schema")),
        }
    }
}

/// Whether a report on an execution is its last.
pub(super) fn has_ended(execution: &Value) -> bool {
    let status = execution["status"].as_str().unwrap_or_default();
    matches!(status, "succeeded" | "completed" | "failed" | "cancelled" | "timeout")
}

/// The report on an execution that has ended, if that succeeded.
pub(super) fn succeeded(execution: Value, endpoint: &Endpoint) -> Result<Value, Fault> {
    match as_text(&execution["status"]).as_str() {
        "succeeded" | "completed" => Ok(execution),
        status => {
            let what = format!("ended the task as `{status}`");
            Err(endpoint.fault(Cause::Refused, &what, &reason(&execution)).reported_in(&execution))
        }
    }
}

/// The answer in the report on an execution that succeeded.
pub(super) fn answer_in(execution: &Value) -> Answer {
    Answer::new(as_text(&execution["result"]), execution)
}
