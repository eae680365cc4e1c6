//! TOML, as the same tree that YAML gives.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Entry, Fault, Kind, Node};
use crate::Code;

/// The table that holds the profiles.
pub(crate) const PROFILES: &str = "profile";

pub(crate) fn parse(text: &str) -> Result<Node, Fault> {
    let table = DeTable::parse(text).map_err(|error| {
        let message = format!("this is not valid TOML: {}", error.message());
        Fault { code: Code::InvalidConfig, span: error.span().unwrap_or_default(), message }.explained(text)
    })?;
    Ok(Node { span: table.span(), kind: map(table.get_ref()) })
}

/// `tree` with the keys and tables of the profile `name` laid over it.
pub(crate) fn under_profile(mut tree: Node, name: &str) -> Node {
    if let Some(profile) = tree.entry(PROFILES).and_then(|profiles| profiles.value.entry(name)).cloned() {
        overlay(&mut tree, profile.value);
    }
    tree
}

/// Tables are merged key by key. Any other value, a list too, is replaced whole.
fn overlay(below: &mut Node, above: Node) {
    let (Kind::Map(entries), Kind::Map(overrides)) = (&mut below.kind, above.kind) else { return };
    let is_table = |entry: &Entry| matches!(entry.value.kind, Kind::Map(_));
    for over in overrides {
        match entries.iter_mut().find(|entry| entry.key == over.key) {
            Some(entry) if is_table(entry) && is_table(&over) => overlay(&mut entry.value, over.value),
            Some(entry) => *entry = over,
            None => entries.push(over),
        }
    }
}

fn map(table: &DeTable<'_>) -> Kind {
    let mut entries: Vec<Entry> = table
        .iter()
        .map(|(key, value)| Entry { key: key.get_ref().to_string(), key_span: key.span(), value: node(value) })
        .collect();
    entries.sort_by_key(|entry| entry.key_span.start);
    Kind::Map(entries)
}

fn node(value: &Spanned<DeValue<'_>>) -> Node {
    let kind = match value.get_ref() {
        DeValue::String(text) => Kind::Text(text.to_string()),
        DeValue::Integer(number) => Kind::Plain(
            i128::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| number.to_string(), |n| n.to_string()),
        ),
        DeValue::Float(number) => Kind::Plain(number.as_str().to_owned()),
        DeValue::Boolean(flag) => Kind::Plain(flag.to_string()),
        DeValue::Datetime(moment) => Kind::Text(moment.to_string()),
        DeValue::Array(items) => Kind::List(items.iter().map(node).collect()),
        DeValue::Table(table) => map(table),
    };
    Node { kind, span: value.span() }
}
