//! What the sections of `workforce.toml` share: kinds of value, and keys that belong in another section.

use std::collections::BTreeMap;

use crate::keys::{Keys, NONE};
use crate::reader::{Field, Reader, Table};
use crate::{Code, Severity};

pub(super) fn by_name<T>(
    reader: &mut Reader,
    field: Option<Field<'_>>,
    read: impl Fn(&mut Reader, Field<'_>) -> Option<T>,
) -> BTreeMap<String, T> {
    let entries = reader.entries(field).iter();
    entries.filter_map(|entry| Some((entry.key.clone(), read(reader, Field::named(entry))?))).collect()
}

pub(super) fn required<'a>(reader: &mut Reader, parent: Field<'_>, table: &Table<'a>, key: &str) -> Option<Field<'a>> {
    if table.get(key).is_none() {
        let message = format!("`{}` lacks `{key}`", parent.name);
        reader.report(Severity::Error, Code::InvalidValue, &parent.entry.key_span, message, "");
    }
    table.get(key)
}

/// A text that must not be empty, since that would turn a check off.
pub(super) fn filled(reader: &mut Reader, field: Field<'_>) -> Option<String> {
    let text = field.node().scalar().map(str::trim).filter(|text| !text.is_empty());
    text.map(str::to_owned).or_else(|| reader.invalid(field, "a text that is not empty", ""))
}

pub(super) fn is_address(text: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| text.strip_prefix(scheme).is_some_and(|rest| !rest.is_empty()))
}

pub(super) fn address(reader: &mut Reader, field: Field<'_>) -> Option<String> {
    let text = field.node().scalar().map(str::trim).filter(|text| is_address(text));
    text.map(str::to_owned).or_else(|| reader.invalid(field, "an `http://` or `https://` address", ""))
}

pub(super) fn variable_name(reader: &mut Reader, field: Option<Field<'_>>) -> Option<String> {
    let name = reader.text(field);
    check_variable_names(reader, field, name.as_slice());
    name
}

pub(super) fn check_variable_names(reader: &mut Reader, field: Option<Field<'_>>, names: &[String]) {
    let is_name = |name: &String| name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    if let Some(field) = field.filter(|_| !names.iter().all(is_name)) {
        reader.invalid::<()>(field, "the name of an environment variable", "write the name, never the value");
    }
}

type Misplaced = (&'static [&'static str], &'static str);

pub(super) const OF_MCP: Misplaced = (&["approve"], "put it under its server's `[mcp.NAME]`");

pub(super) const OF_ARD: Misplaced = (&["publishers", "attestations", "hops"], "put it under `[ard]`");

pub(super) const OF_SERVE: Misplaced = (&["publish"], "put it under `[serve]`");

/// In TOML, a key that is added at the end of the file falls into whichever section is last.
pub(super) const SECTION: Keys = Keys { misplaced: &[OF_MCP, OF_ARD, OF_SERVE], ..NONE };
