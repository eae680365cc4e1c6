//! A tool's JSON Schema, in a form that providers accept.
//!
//! The result may allow more than the original, which is still what calls are checked against.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// OpenAI and Anthropic refuse a request in which any tool has one of these at its root.
const REFUSED_AT_ROOT: [&str; 7] = ["allOf", "anyOf", "oneOf", "enum", "const", "not", "$ref"];
/// How many schemas are merged into one root at most. References may form a cycle.
const MAX_MERGED: usize = 256;

/// `schema` as an object with properties, in which every array says what it holds. Most schemas are that already.
pub(super) fn portable(schema: &Value) -> Cow<'_, Value> {
    let has_plain_root = schema["type"] == "object"
        && schema["properties"].is_object()
        && REFUSED_AT_ROOT.iter().all(|keyword| schema.get(keyword).is_none());
    let schema = if has_plain_root { Cow::Borrowed(schema) } else { Cow::Owned(with_plain_root(schema)) };
    mended(&schema).map_or(schema, Cow::Owned)
}

fn with_plain_root(schema: &Value) -> Value {
    let mut allowance = MAX_MERGED;
    let shape = Shape::of(schema, schema, &mut allowance);
    let mut root = schema.as_object().cloned().unwrap_or_default();
    root.retain(|keyword, _| !REFUSED_AT_ROOT.contains(&keyword.as_str()));
    root.insert("type".to_owned(), "object".into());
    let properties = shape.properties.into_iter().map(|(name, forms)| match forms[..] {
        [only] => (name.to_owned(), only.clone()),
        _ => (name.to_owned(), json!({"anyOf": forms})),
    });
    root.insert("properties".to_owned(), Value::Object(properties.collect()));
    if !shape.required.is_empty() {
        root.insert("required".to_owned(), json!(shape.required));
    }
    Value::Object(root)
}

/// The properties that an object may have, each with its possible schemas, and those that it always has.
#[derive(Default)]
struct Shape<'a> {
    properties: Vec<(&'a str, Vec<&'a Value>)>,
    required: Vec<&'a Value>,
}

impl<'a> Shape<'a> {
    fn of(schema: &'a Value, root: &'a Value, allowance: &mut usize) -> Self {
        let mut shape = Self::default();
        let Some(left) = allowance.checked_sub(1) else { return shape };
        *allowance = left;
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let own = schema["properties"].as_object().into_iter().flatten();
        shape.properties.extend(own.map(|(name, form)| (name.as_str(), vec![form])));
        shape.required.extend(list("required"));

        let referenced = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
        for part in list("allOf").chain(referenced) {
            shape.add(Self::of(part, root, allowance));
        }
        for keyword in ["anyOf", "oneOf"] {
            let branches: Vec<_> = list(keyword).map(|branch| Self::of(branch, root, allowance)).collect();
            let mut common = branches.first().map(|branch| branch.required.clone()).unwrap_or_default();
            common.retain(|name| branches.iter().all(|branch| branch.required.contains(name)));
            for branch in branches {
                shape.add(Self { required: common.clone(), ..branch });
            }
        }
        shape
    }

    fn add(&mut self, other: Self) {
        for (name, forms) in other.properties {
            match self.properties.iter_mut().find(|(known, _)| *known == name) {
                Some((_, known)) => extend_unique(known, forms),
                None => self.properties.push((name, forms)),
            }
        }
        extend_unique(&mut self.required, other.required);
    }
}

fn extend_unique<'a>(list: &mut Vec<&'a Value>, values: Vec<&'a Value>) {
    for value in values {
        if !list.contains(&value) {
            list.push(value);
        }
    }
}

/// A copy of `schema` without the forms that providers refuse below the root, or `None` if it has none.
fn mended(schema: &Value) -> Option<Value> {
    let keywords = match schema {
        Value::Bool(true) => return Some(json!({})),
        Value::Object(keywords) => keywords,
        _ => return None,
    };
    let mut changes = Vec::new();
    for (keyword, value) in keywords {
        let changed = match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(schemas)) => {
                mended_map(schemas)
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(schemas)) => mended_list(schemas),
            // An older draft's way to write a tuple.
            ("items", Value::Array(schemas)) if schemas.is_empty() => Some(json!({})),
            ("items", Value::Array(schemas)) => {
                Some(json!({"anyOf": mended_list(schemas).unwrap_or_else(|| value.clone())}))
            }
            ("items", _) | ("additionalProperties", Value::Object(_)) => mended(value),
            ("type", _) if allows_array(value) && !keywords.contains_key("items") => {
                changes.push(("items", json!({})));
                None
            }
            // Its target was in a branch of the root, which is gone.
            ("$ref", Value::String(target)) if is_into_root_branch(target) => return Some(json!({})),
            _ => None,
        };
        changes.extend(changed.map(|value| (keyword.as_str(), value)));
    }
    with_changes(keywords, changes)
}

fn mended_map(schemas: &Map<String, Value>) -> Option<Value> {
    let changes = schemas.iter().filter_map(|(name, schema)| Some((name.as_str(), mended(schema)?)));
    with_changes(schemas, changes.collect())
}

fn mended_list(schemas: &[Value]) -> Option<Value> {
    let mut copy = None;
    for (position, schema) in schemas.iter().enumerate() {
        if let Some(changed) = mended(schema) {
            copy.get_or_insert_with(|| schemas.to_vec())[position] = changed;
        }
    }
    copy.map(Value::Array)
}

fn with_changes(original: &Map<String, Value>, changes: Vec<(&str, Value)>) -> Option<Value> {
    if changes.is_empty() {
        return None;
    }
    let mut copy = original.clone();
    copy.extend(changes.into_iter().map(|(key, value)| (key.to_owned(), value)));
    Some(Value::Object(copy))
}

fn allows_array(types: &Value) -> bool {
    types == "array" || types.as_array().is_some_and(|types| types.iter().any(|name| name == "array"))
}

fn is_into_root_branch(reference: &str) -> bool {
    reference.split('/').nth(1).is_some_and(|keyword| COMBINATORS.contains(&keyword))
}
