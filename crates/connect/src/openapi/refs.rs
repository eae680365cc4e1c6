//! Resolves the `$ref`s within one description. Nothing is fetched, and growth is bounded.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

const MAX_REF_CHAIN: usize = 16;
const MAX_SCHEMA_DEPTH: usize = 32;
const MAX_OPERATION_BYTES: usize = 32 * 1024;
/// A document may grow to this much for each operation that it may have.
const AVERAGE_OPERATION_BYTES: usize = 8 * 1024;
/// What a value is charged beside its text.
const NODE_BYTES: usize = 8;

pub(super) struct Refs<'a> {
    document: &'a Value,
    left_in_operation: usize,
    left_in_document: usize,
}

impl<'a> Refs<'a> {
    pub(super) fn new(document: &'a Value, max_operations: usize) -> Self {
        Self { document, left_in_operation: 0, left_in_document: max_operations * AVERAGE_OPERATION_BYTES }
    }

    pub(super) fn start_operation(&mut self) {
        self.left_in_operation = MAX_OPERATION_BYTES;
    }

    /// What `value` refers to: itself if it is no reference, and null if that leads outside or nowhere.
    pub(super) fn follow(&self, mut value: &'a Value) -> &'a Value {
        for _ in 0..MAX_REF_CHAIN {
            let Some(reference) = value["$ref"].as_str() else { return value };
            let pointer = reference.strip_prefix('#').map(|pointer| percent_decode_str(pointer).decode_utf8_lossy());
            value = pointer.and_then(|pointer| self.document.pointer(&pointer)).unwrap_or(&Value::Null);
        }
        &Value::Null
    }

    /// `schema` in one piece. Where it refers to itself or outside, or is too large, it takes any value.
    pub(super) fn schema(&mut self, schema: &'a Value) -> Value {
        self.inline(schema, &mut Vec::new()).filter(Value::is_object).unwrap_or_else(|| json!({}))
    }

    fn inline(&mut self, value: &'a Value, above: &mut Vec<&'a Value>) -> Option<Value> {
        let target = self.follow(value);
        self.charge(NODE_BYTES + target.as_str().map_or(0, str::len))?;
        let is_lost = target.is_null() && !value.is_null();
        if is_lost || above.len() >= MAX_SCHEMA_DEPTH || above.iter().any(|outer| std::ptr::eq(*outer, target)) {
            return Some(json!({}));
        }
        above.push(target);
        let inlined = match target {
            Value::Array(values) => values.iter().map(|value| self.inline(value, above)).collect(),
            Value::Object(fields) => (fields.iter())
                .map(|(key, value)| {
                    Some((key.clone(), self.charge(key.len()).and_then(|()| self.inline(value, above))?))
                })
                .collect(),
            plain => Some(plain.clone()),
        };
        above.pop();
        inlined.map(as_json_schema)
    }

    fn charge(&mut self, bytes: usize) -> Option<()> {
        self.left_in_operation = self.left_in_operation.checked_sub(bytes)?;
        self.left_in_document = self.left_in_document.checked_sub(bytes)?;
        Some(())
    }
}

/// OpenAPI 3.0 has flags where JSON Schema lists the null type, or gives an exclusive bound as a number.
fn as_json_schema(mut schema: Value) -> Value {
    if schema["nullable"] == true && schema["type"].is_string() {
        schema["type"] = json!([schema["type"], "null"]);
    }
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(fields) =
            schema.as_object_mut().filter(|fields| fields.get(exclusive).is_some_and(Value::is_boolean))
            && fields.remove(exclusive) == Some(true.into())
            && let Some(number) = fields.remove(bound)
        {
            fields.insert(exclusive.to_owned(), number);
        }
    }
    schema
}
