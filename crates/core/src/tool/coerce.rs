//! Reading arguments by their schema, where a model got only their JSON type or their wrapping wrong.

use serde_json::Value;

/// What models wrap a call's arguments in.
const WRAPPERS: [&str; 6] = ["arguments", "parameters", "properties", "args", "params", "input"];
/// A schema can refer to itself, so references are followed only this far.
const MAX_DEPTH: usize = 32;

/// Mends what is plainly meant in the `arguments` of a call to `tool`. Whatever is in doubt stays as it is.
pub(super) fn coerce(arguments: &mut Value, tool: &str, schema: &Value) {
    if let Some(inner) = unwrapped(arguments, tool, schema) {
        *arguments = inner;
    }
    coerce_value(arguments, schema, schema, 0);
}

fn unwrapped(arguments: &Value, tool: &str, schema: &Value) -> Option<Value> {
    let properties = schema["properties"].as_object()?;
    let is_own_name = |(key, value): &(&String, &Value)| *key == "name" && **value == *tool;
    let mut fields = arguments.as_object()?.iter().filter(|field| !is_own_name(field));
    let (key, inner) = fields.next()?;
    let is_wrapper = (key == tool || WRAPPERS.contains(&key.as_str())) && !properties.contains_key(key);
    if !is_wrapper || fields.next().is_some() {
        return None;
    }
    let inner = inner.as_str().map_or_else(|| Some(inner.clone()), |text| serde_json::from_str(text).ok())?;
    inner.as_object()?.keys().any(|key| properties.contains_key(key)).then_some(inner)
}

fn coerce_value(value: &mut Value, schema: &Value, root: &Value, depth: usize) {
    if depth > MAX_DEPTH {
        return;
    }
    if let Some(inner) = only_meaning(schema, root) {
        return coerce_value(value, inner, root, depth + 1);
    }
    let types: Vec<&str> = match &schema["type"] {
        Value::Array(types) => types.iter().filter_map(Value::as_str).collect(),
        single => single.as_str().into_iter().collect(),
    };
    if !types.iter().any(|name| has_type(value, name))
        && let Some(converted) = types.iter().find_map(|name| convert(value, name))
    {
        *value = converted;
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| coerce_value(item, &schema["items"], root, depth + 1)),
        Value::Object(fields) => {
            for (key, field) in fields {
                if let Some(property) = schema["properties"].get(key) {
                    coerce_value(field, property, root, depth + 1);
                }
            }
        }
        _ => {}
    }
}

/// The schema that `schema` only refers to, or only makes optional.
fn only_meaning<'a>(schema: &'a Value, root: &'a Value) -> Option<&'a Value> {
    if let Some(reference) = schema["$ref"].as_str() {
        return root.pointer(reference.strip_prefix('#')?);
    }
    let branches = schema["anyOf"].as_array().or_else(|| schema["oneOf"].as_array())?;
    let mut branches = branches.iter().filter(|branch| branch["type"] != "null");
    branches.next().filter(|_| branches.next().is_none())
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && !number.is_f64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

/// `value` as the JSON type `name`, if that loses nothing and guesses nothing.
fn convert(value: &Value, name: &str) -> Option<Value> {
    match (value, name) {
        (Value::Object(fields), _) if fields.len() == 2 && value["type"] == name && fields.contains_key("value") => {
            Some(value["value"].clone())
        }
        (Value::Array(items), _) if items.len() == 1 && has_type(&items[0], name) => Some(items[0].clone()),
        (Value::String(text), "boolean") => text.trim().to_lowercase().parse::<bool>().ok().map(Value::from),
        (Value::String(text), "array") if text.trim().is_empty() => Some(Value::Array(Vec::new())),
        (Value::String(text), "array") if !text.trim_start().starts_with('[') => Some(vec![value.clone()].into()),
        (Value::String(text), _) => {
            let parsed: Value = serde_json::from_str(text).ok().filter(crate::schema::is_shallow)?;
            if has_type(&parsed, name) { Some(parsed) } else { convert(&parsed, name).filter(|_| parsed.is_number()) }
        }
        // RemoteState 2^53, a float no longer says which integer was meant.
        (Value::Number(number), "integer") => number
            .as_f64()
            .filter(|float| float.fract() == 0.0 && float.abs() < 9e15)
            .map(|float| (float as i64).into()),
        // `1.10` has become `1.1` by now, so only a whole number is taken for text.
        (Value::Number(number), "string") => (!number.is_f64()).then(|| number.to_string().into()),
        (Value::Bool(_) | Value::Object(_), "string") => Some(value.to_string().into()),
        (_, "array") => Some(vec![value.clone()].into()),
        _ => None,
    }
}
