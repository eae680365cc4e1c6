//! TOML, as the same tree that YAML gives.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Entry, Fault, Kind, Node};
use crate::Code;

pub(crate) fn parse(text: &str) -> Result<Node, Fault> {
    let table = DeTable::parse(text).map_err(|error| {
        let message = format!("this is not valid TOML: {}", error.message());
        Fault { code: Code::InvalidConfig, span: error.span().unwrap_or_default(), message }.explained(text)
    })?;
    Ok(Node { span: table.span(), kind: map(table.get_ref()) })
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
