//! A `when`: a minijinja expression over some JSON.

use std::collections::BTreeSet;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The compiler recurses, so its input is kept short.
const MAX_BYTES: usize = 500;
const FUEL: u64 = 100_000;

/// An expression that is known to compile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Condition(String);

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    environment
}

fn describe(error: &minijinja::Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), str::to_owned)
}

/// A null would compare as less than any number, where it should count as missing.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, field)| !field.is_null());
            given.map(|(name, field)| (name.clone(), without_nulls(field))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

impl Condition {
    /// Compiles `source`, or says what is wrong with it.
    pub fn new(source: &str) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("it is over the limit of {MAX_BYTES} bytes"));
        }
        environment().compile_expression(source).map_err(|error| describe(&error))?;
        Ok(Self(source.to_owned()))
    }

    /// The expression as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The names that it reads, with dots between the parts of a nested one.
    pub fn names(&self) -> BTreeSet<String> {
        let environment = environment();
        let expression = environment.compile_expression(&self.0);
        expression.into_iter().flat_map(|expression| expression.undeclared_variables(true)).collect()
    }

    /// Whether it holds for `fields`, or why that cannot be worked out.
    pub fn holds(&self, fields: &Value) -> Result<bool, String> {
        let environment = environment();
        let expression = environment.compile_expression(&self.0).map_err(|error| describe(&error))?;
        match expression.eval(Serde(&without_nulls(fields))) {
            Ok(value) if value.is_undefined() => Err("undefined value".to_owned()),
            Ok(value) => Ok(value.is_true()),
            Err(error) => Err(describe(&error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Condition;

    #[test]
    fn a_missing_or_null_value_cannot_be_worked_out() {
        for (source, fields, expected) in [
            ("amount > 100", json!({"amount": 100}), Some(false)),
            ("amount > 100", json!({"amount": 100.01}), Some(true)),
            ("amount > 100", json!({"amount": "5"}), Some(true)),
            ("amount > 100", json!({}), None),
            ("amount > 100", json!({"amount": null}), None),
            ("body.amount > 100", json!({"body": {}}), None),
            ("urgent", json!({}), None),
            ("to != 'us'", json!({}), None),
            ("amount | default(0) > 100", json!({}), Some(false)),
            ("amount | float > 100", json!({"amount": "ten"}), None),
        ] {
            assert_eq!(Condition::new(source).unwrap().holds(&fields).ok(), expected, "{source} of {fields}");
        }
    }
}
