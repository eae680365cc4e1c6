//! JSON Schemas: made from Rust types, and checked against values.

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::text::one_line;

const FAULTS_SHOWN: usize = 5;
/// JSON is read back only to a depth of 128, and the journal wraps what it stores.
const MAX_JSON_DEPTH: usize = 100;

/// Whether `value` could be stored and read back.
pub fn is_shallow(value: &Value) -> bool {
    fn within(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels > 0 && items.iter().all(|item| within(item, levels - 1)),
            Value::Object(fields) => levels > 0 && fields.values().all(|field| within(field, levels - 1)),
            _ => true,
        }
    }
    within(value, MAX_JSON_DEPTH)
}

/// A JSON Schema that is known to be valid.
#[derive(Clone, Debug)]
pub struct Schema(Arc<(Value, OnceLock<Result<jsonschema::Validator, String>>)>);

impl Schema {
    /// Compiles `schema`. A `$ref` to anything outside it is an error: nothing is fetched.
    pub fn new(schema: Value) -> Result<Self, String> {
        let schema = Self::of_ours(schema);
        schema.validator()?;
        Ok(schema)
    }

    /// One that we wrote. It is compiled when it first checks a value, which most commands never get to.
    pub(crate) fn of_ours(schema: Value) -> Self {
        Self(Arc::new((schema, OnceLock::new())))
    }

    fn validator(&self) -> Result<&jsonschema::Validator, String> {
        let compile = || jsonschema::validator_for(self.json()).map_err(|error| describe(&error));
        self.0.1.get_or_init(compile).as_ref().map_err(Clone::clone)
    }

    /// The schema itself.
    pub fn json(&self) -> &Value {
        &self.0.0
    }

    /// Says where and how `value` breaks the schema.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let validator = self.validator()?;
        if validator.is_valid(value) {
            return Ok(());
        }
        Err(validator
            .iter_errors(value)
            .take(FAULTS_SHOWN)
            .map(|error| describe(&error))
            .collect::<Vec<_>>()
            .join("; "))
    }

    /// The value that `text` holds, if the schema accepts it. Models like to fence JSON, so a fence is passed over.
    pub fn read(&self, text: &str) -> Result<Value, String> {
        let parsed = serde_json::from_str(text).or_else(|error| match fenced(text) {
            Some(inner) => serde_json::from_str(inner),
            None => Err(error),
        });
        let error = match parsed {
            Ok(value) if !is_shallow(&value) => format!("it is nested more than {MAX_JSON_DEPTH} levels deep"),
            Ok(value) => match self.check(&value) {
                Ok(()) => return Ok(value),
                Err(error) => error,
            },
            Err(error) => format!("it is not JSON ({error})"),
        };
        // A schema of a string takes the text as it is.
        let plain = Value::from(text.trim());
        self.check(&plain).map(|()| plain).map_err(|_| error)
    }
}

fn fenced(text: &str) -> Option<&str> {
    let (_, opened) = text.split_once("```")?;
    let (inner, _) = opened.rsplit_once("```")?;
    Some(inner.strip_prefix("json").unwrap_or(inner))
}

fn describe(error: &jsonschema::ValidationError<'_>) -> String {
    let message = one_line(&error.to_string(), 300);
    match error.instance_path().as_str() {
        "" => message,
        path => format!("at {path}: {message}"),
    }
}

/// The schema of `T`, in one piece, as providers like it.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}
