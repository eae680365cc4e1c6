//! Reads `workforce.toml`. A new section is a key in `TOP`, a function here, and a rule in `consent` if it needs trust.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::read_outside::{self as outside, OF_ARD, OF_MCP, OF_SERVE, SECTION};
use super::tools::{self, TOOLS};
use super::{Config, models};
use crate::keys::{self, Keys, NONE};
use crate::reader::{Field, Reader, Strangers, Table};
use crate::syntax;
use crate::{Code, Diagnostic, Places, Severity};

const TOP: Keys = Keys {
    settings: &[
        "model",
        "models",
        "providers",
        "prices",
        "context",
        "import",
        "variables",
        "search",
        "mcp",
        "remotes",
        "registries",
        "network",
        "nodes",
    ],
    restrictions: &["tools", "limits", "ard", "serve"],
    misplaced: &[
        (TOOLS.restrictions, "put it under `[tools]`"),
        (LIMITS.restrictions, "put it under `[limits]`"),
        OF_MCP,
        OF_ARD,
        OF_SERVE,
    ],
    ..NONE
};
const LIMITS: Keys =
    Keys { restrictions: &["steps", "tokens", "cost", "seconds", "depth", "runs", "tree"], ..keys::LIMITS };
const IMPORT: Keys = Keys { settings: &["skills", "agents"], ..SECTION };

/// The settings as written, and warnings. Any error refuses the whole file.
pub(crate) fn read(path: &Path, text: &str) -> Result<(Config, Vec<Diagnostic>), Vec<Diagnostic>> {
    let places = Places::toml(&Arc::from(path), text);
    let tree = syntax::toml::parse(text).map_err(|fault| {
        let help = "text goes in straight quotes, as in `model = \"smart\"`, and a path takes `/`";
        vec![places.span(fault.span).error(fault.code, fault.message, help)]
    })?;
    let reader = &mut Reader::new(places.clone());
    let top = reader.table(tree.entries(), TOP, Strangers::Warn, &[]);
    let limits = reader.section(top.get("limits"), LIMITS);
    let tree_limits = reader.section(limits.get("tree"), keys::LIMITS);
    let import = reader.section(top.get("import"), IMPORT);
    let aliases = by_name(reader, top.get("models"), models::alias);
    let with_settings = aliases.iter().filter(|(_, alias)| !alias.settings.is_empty());
    let config = Config {
        path: path.to_owned(),
        model: reader.names(top.get("model")).unwrap_or_default(),
        model_settings: with_settings.map(|(name, alias)| (name.clone(), alias.settings)).collect(),
        models: aliases.into_iter().map(|(name, alias)| (name, alias.models)).collect(),
        providers: by_name(reader, top.get("providers"), models::provider),
        prices: by_name(reader, top.get("prices"), models::price),
        context: by_name(reader, top.get("context"), |reader, field| reader.count(Some(field), 1)),
        tools: tools::read(reader, top.get("tools")),
        limits: reader.limits(&limits),
        depth: reader.count(limits.get("depth"), 0),
        runs: reader.count(limits.get("runs"), 0),
        tree_limits: reader.limits(&tree_limits),
        import_skills: folders(reader, import.get("skills")),
        import_agents: folders(reader, import.get("agents")),
        variables: by_name(reader, top.get("variables"), variable).into_iter().collect(),
        search: super::search::read(reader, top.get("search")),
        mcp: by_name(reader, top.get("mcp"), outside::mcp_server),
        remotes: by_name(reader, top.get("remotes"), outside::remote),
        registries: by_name(reader, top.get("registries"), outside::registry),
        ard: outside::ard(reader, top.get("ard")),
        network: outside::network(reader, top.get("network")),
        serve: outside::serve(reader, top.get("serve")),
        nodes: outside::nodes(reader, top.get("nodes")),
        places,
    };
    let failed = reader.failed();
    let diagnostics = std::mem::take(&mut reader.diagnostics);
    if failed { Err(diagnostics) } else { Ok((config, diagnostics)) }
}

pub(super) fn by_name<T>(
    reader: &mut Reader,
    field: Option<Field<'_>>,
    read: impl Fn(&mut Reader, Field<'_>) -> Option<T>,
) -> BTreeMap<String, T> {
    let entries = reader.entries(field).iter();
    entries.filter_map(|entry| Some((entry.key.clone(), read(reader, Field::named(entry))?))).collect()
}

fn variable(reader: &mut Reader, field: Field<'_>) -> Option<serde_json::Value> {
    if matches!(field.name, "worker" | "team") {
        let message = format!("the variable `{}` is ignored, since templates have their own", field.name);
        reader.report(Severity::Warning, Code::IgnoredKey, &field.entry.key_span, message, "give it another name");
        return None;
    }
    Some(field.node().to_json())
}

pub(super) fn required<'a>(reader: &mut Reader, parent: Field<'_>, table: &Table<'a>, key: &str) -> Option<Field<'a>> {
    if table.get(key).is_none() {
        let message = format!("`{}` lacks `{key}`", parent.name);
        reader.report(Severity::Error, Code::InvalidValue, &parent.entry.key_span, message, "");
    }
    table.get(key)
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

fn folders(reader: &mut Reader, field: Option<Field<'_>>) -> Vec<PathBuf> {
    reader.list(field).unwrap_or_default().iter().map(|folder| folder.replace('\\', "/").into()).collect()
}
