use std::ops::Range;

use serde_json::{Number, Value};

/// A YAML or TOML value, and the bytes that it was read from.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Null,
    /// An unquoted scalar, kept as spelt so that `version: 1.10` does not become 1.1.
    Plain(String),
    Text(String),
    List(Vec<Node>),
    /// In the order of the file, with repeated keys kept.
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub key_span: Range<usize>,
    pub value: Node,
}

impl Node {
    pub(crate) fn scalar(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) | Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The entries of a map, and none for any other value.
    pub(crate) fn entries(&self) -> &[Entry] {
        match &self.kind {
            Kind::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The entry of a map that has exactly this key.
    pub(crate) fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key)
    }

    /// The text, unless YAML's core schema makes it a number or a boolean.
    pub(crate) fn string(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) if typed(text).is_some() => None,
            _ => self.scalar(),
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        match &self.kind {
            Kind::Null => Value::Null,
            Kind::Plain(text) => typed(text).unwrap_or_else(|| text.as_str().into()),
            Kind::Text(text) => text.as_str().into(),
            Kind::List(items) => items.iter().map(Self::to_json).collect(),
            Kind::Map(entries) => entries.iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect(),
        }
    }

    /// Makes this value, and all in it, point at `span`.
    pub(crate) fn relocate(&mut self, span: &Range<usize>) {
        self.span = span.clone();
        match &mut self.kind {
            Kind::List(items) => items.iter_mut().for_each(|item| item.relocate(span)),
            Kind::Map(entries) => entries.iter_mut().for_each(|entry| {
                entry.key_span = span.clone();
                entry.value.relocate(span);
            }),
            _ => {}
        }
    }
}

fn typed(plain: &str) -> Option<Value> {
    match plain {
        "true" | "True" | "TRUE" => return Some(true.into()),
        "false" | "False" | "FALSE" => return Some(false.into()),
        _ => {}
    }
    let digits = plain.strip_prefix(['-', '+']).unwrap_or(plain);
    if digits.len() > 1 && digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        // A leading zero marks a code, such as 007, more often than a number.
        return None;
    }
    let in_radix = |prefix, radix| u64::from_str_radix(plain.strip_prefix(prefix)?, radix).ok();
    let whole = plain.parse::<u64>().ok().or_else(|| in_radix("0x", 16)).or_else(|| in_radix("0o", 8));
    let number = whole.map(Number::from).or_else(|| plain.parse::<i64>().ok().map(Number::from));
    number.or_else(|| Number::from_f64(plain.parse().ok()?)).map(Value::Number)
}
