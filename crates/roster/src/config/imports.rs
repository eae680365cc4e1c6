//! `[import]`.

use std::path::PathBuf;

use super::fields::{SECTION, filled, required};
use crate::keys::Keys;
use crate::reader::{Field, Reader, Strangers};
use crate::syntax::{Entry, Kind};

pub(super) const IMPORT: Keys = Keys { settings: &["skills", "agents", "plugins", "instructions"], ..SECTION };
const FOLDER: Keys = Keys { settings: &["path"], restrictions: &["team", "digest"], ..SECTION };

/// A folder of another product's skills, agents or plugins.
#[derive(Clone, Debug, Default, PartialEq, Eq, schemars::JsonSchema)]
pub struct ImportSetting {
    /// The folder, from the project.
    pub path: PathBuf,
    /// The team that has what it holds. Without this, everyone does.
    pub team: Option<String>,
    /// The digest that its files must have, as `sha256:<hex>`. `check` gives the present one if this differs.
    pub digest: Option<String>,
}

pub(super) fn read(reader: &mut Reader, field: Option<Field<'_>>) -> Vec<ImportSetting> {
    let Some(field) = field else { return Vec::new() };
    let items = match &field.node().kind {
        Kind::List(items) => items.as_slice(),
        Kind::Map(_) => std::slice::from_ref(field.node()),
        _ => return reader.list(Some(field)).iter().flatten().map(|path| of_path(path)).collect(),
    };
    let mut imports = Vec::new();
    for item in items {
        let entry = Entry { value: item.clone(), key_span: item.span.clone(), key: field.name.to_owned() };
        imports.extend(read_one(reader, Field::named(&entry)));
    }
    imports
}

pub(super) fn plugins(reader: &mut Reader, field: Option<Field<'_>>) -> Vec<ImportSetting> {
    let imports = read(reader, field);
    if let Some(field) = field.filter(|_| imports.iter().any(|import| import.team.is_some())) {
        reader.invalid::<()>(field, "folders with no `team`", "a plugin is a team of its own");
    }
    imports
}

pub(super) fn instructions(reader: &mut Reader, field: Option<Field<'_>>) -> Vec<PathBuf> {
    reader.list(field).iter().flatten().map(|path| of_path(path).path).collect()
}

fn read_one(reader: &mut Reader, field: Field<'_>) -> Option<ImportSetting> {
    if !matches!(field.node().kind, Kind::Map(_)) {
        return reader.text(Some(field)).map(|path| of_path(&path));
    }
    // A key that is misspelt would leave the import unpinned, or open to everyone.
    let table = reader.table(field.node().entries(), FOLDER, Strangers::Refuse, &[]);
    let path = required(reader, field, &table, "path");
    let team = table.get("team").and_then(|team| filled(reader, team));
    let digest = table.get("digest").and_then(|digest| filled(reader, digest));
    Some(ImportSetting { team, digest, ..of_path(&filled(reader, path?)?) })
}

fn of_path(path: &str) -> ImportSetting {
    ImportSetting { path: path.replace('\\', "/").into(), ..ImportSetting::default() }
}
