//! WORKER.md, and the agent files of other products.

use std::sync::Arc;

use serde_json::Value;

use super::tools::{
    Dialect, slug, {self},
};
use super::{Declaration, Document, FlowKeys, codex, guards};
use crate::keys::{
    same, {self},
};
use crate::reader::{Field, Reader, Strangers, Table, as_flag};
use crate::syntax::{Entry, Kind, Node};
use crate::{CatalogContext, Code, Patterns, Place, Plugin, Routing, Severity, SkillSettings, Worker, WorkerId};

/// The origin of the workers that the tree declares.
pub(crate) const TREE: &str = "tree";

const ROUTINGS: [(&str, Routing); 5] = [
    ("judgment", Routing::Judgment),
    ("best-fit", Routing::BestFit),
    ("round-robin", Routing::RoundRobin),
    ("everyone", Routing::Everyone),
    ("sequence", Routing::Sequence),
];

pub(super) fn declared(
    document: &Document<'_>,
    reader: &mut Reader,
    id: &WorkerId,
    team: Option<&Arc<str>>,
    origin: &str,
    flows: &FlowKeys,
) -> Declaration {
    let entries = nest_dotted_keys(&document.entries);
    let flow = entries.iter().rfind(|entry| same(&entry.key, "flow")).and_then(|entry| entry.value.scalar());
    let own = flows.get(flow.map_or("agent", str::trim));
    // Nobody knows the keys of a flow that does not exist.
    let strangers = if own.is_none() && flow.is_some() { Strangers::Keep } else { Strangers::Warn };
    let table = reader.table(&entries, keys::worker::KEYS, strangers, own.map_or(&[], Vec::as_slice));
    let mut worker = Worker {
        id: id.clone(),
        team: team.cloned(),
        origin: origin.into(),
        flow: reader.text(table.get(keys::worker::FLOW)),
        input: schema(reader, table.get(keys::worker::INPUT)),
        output: schema(reader, table.get(keys::worker::OUTPUT)),
        routing: reader.choice(table.get(keys::worker::ROUTING), &ROUTINGS),
        fallback: reader.text(table.get(keys::worker::FALLBACK)),
        background: reader.flag(table.get(keys::worker::BACKGROUND)).unwrap_or(false),
        triggers: super::triggers::read(reader, table.get(keys::worker::TRIGGERS)),
        ..shared(document, reader, &table, Dialect::Own)
    };
    let has_no_order = worker.delegates.as_ref().is_none_or(|named| named.is_empty() || *named == Patterns::all());
    if worker.routing == Some(Routing::Sequence) && has_no_order {
        let help = "name its workers in order: `delegates: [writer, reviewer]`";
        reader.diagnostics.push(reader.places.key("routing").error(
            Code::InvalidValue,
            "a sequence has no steps",
            help,
        ));
    }
    // A flow may use one of these words for a key of its own.
    let is_flows = |entry: &&Entry| own.is_some_and(|own| own.iter().any(|key| same(key, &entry.key)));
    let others: Vec<Entry> = entries.iter().filter(|entry| !is_flows(entry)).cloned().collect();
    guards::restrict(&others, reader, &mut worker);
    Declaration::Worker(Arc::new(worker), document.body(reader.flag(table.get(keys::worker::TEMPLATE))))
}

pub(super) fn imported(
    document: &Document<'_>,
    reader: &mut Reader,
    origin: &Arc<str>,
    team: Option<&Arc<str>>,
    plugin: Option<&Arc<Plugin>>,
) -> Option<Declaration> {
    let entries = nest_dotted_keys(&document.entries);
    let is_switched_off =
        |entry: &&Entry| keys::is_among(&entry.key, &["disable", "disabled"]) && as_flag(&entry.value) == Some(true);
    if let Some(entry) = entries.iter().find(is_switched_off) {
        let message = format!("this agent is left out, since it has `{}: true`", entry.key);
        reader.report(Severity::Note, Code::IgnoredKey, &entry.key_span, message, "remove that line to use it");
        return None;
    }
    if let Some((why, help)) = why_no_agent(document) {
        reader.diagnostics.push(Place::file(document.path).note(Code::StrayFile, why, help));
        return None;
    }
    let stem = document.path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let copilot_stem = stem.strip_suffix(".agent");
    let is_codex = Document::is_toml(document.path);
    let known: Vec<Entry> =
        entries.iter().filter(|it| !is_codex || codex::LABELS.contains(&&*it.key)).cloned().collect();
    let table = reader.table(&known, keys::IMPORTED_AGENT, Strangers::Keep, &[]);
    let mut worker = shared(document, reader, &table, Dialect::Imported);
    if is_codex {
        codex::apply(&entries, reader, &mut worker);
    } else if copilot_stem.is_some() {
        copilot_restrictions(&entries, reader, &mut worker);
    }
    guards::restrict(&known, reader, &mut worker);
    if let Some(plugin) = plugin {
        join_plugin(&mut worker, plugin);
    }
    let ids = [worker.name.as_deref().unwrap_or_default(), copilot_stem.unwrap_or(&stem)];
    match ids.into_iter().map(slug).find(|id| !id.is_empty()) {
        Some(id) => worker.id = team.map_or_else(|| id.clone(), |team| format!("{team}.{id}")).into(),
        None => reader.diagnostics.push(reader.places.key("name").error(
            Code::InvalidName,
            "neither `name` nor the file's name has a letter or a digit to make an id of",
            "give it a `name`",
        )),
    }
    Some(Declaration::Worker(
        Arc::new(Worker { origin: origin.clone(), team: team.cloned(), ..worker }),
        document.body(None),
    ))
}

/// Why a file in a folder of agents is none, and what to do if it was meant as one.
fn why_no_agent(document: &Document<'_>) -> Option<(&'static str, &'static str)> {
    let is_remote = |entry: &Entry| entry.key == "kind" && entry.value.scalar() == Some("remote");
    if Document::is_toml(document.path) && document.body.is_empty() {
        Some(("this file is no agent, since it has no `developer_instructions`", "add that key to use it"))
    } else if document.entries.is_empty() {
        Some(("this file is no agent, since it has no front matter", "to use it, give it a `description`"))
    } else if document.entries.iter().any(is_remote) {
        Some(("this agent is left out, since another program runs it", "name it under [remotes] in workforce.toml"))
    } else {
        None
    }
}

/// In a plugin, an agent's bare name means the plugin's own.
fn join_plugin(worker: &mut Worker, plugin: &Arc<Plugin>) {
    let in_plugin = |names: &Patterns| -> Patterns {
        let id =
            |name: &str| if name.contains(['.', '*']) { name.to_owned() } else { format!("{}.{name}", plugin.name) };
        names.iter().map(id).collect()
    };
    worker.delegates = worker.delegates.as_ref().map(in_plugin);
    let denied = in_plugin(&worker.guards.denied_workers);
    worker.guards.denied_workers.extend(denied.iter());
    worker.add_guards(&plugin.guards);
    worker.plugin = Some(plugin.clone());
}

/// Copilot's `agents` is `delegates`, and its `infer: false` is `disable-model-invocation`.
fn copilot_restrictions(entries: &[Entry], reader: &mut Reader, worker: &mut Worker) {
    let field = |key| entries.iter().rfind(|entry| entry.key == key).map(Field::named);
    worker.disable_model_invocation |= reader.flag(field("infer")) == Some(false);
    if let Some(names) = reader.names(field("agents")) {
        worker.delegates.get_or_insert_with(|| names.iter().map(|name| tools::agent_pattern(name)).collect());
    }
}

/// The keys that both kinds of file have.
fn shared(document: &Document<'_>, reader: &mut Reader, table: &Table<'_>, dialect: Dialect) -> Worker {
    let limits = reader.section(table.get(keys::worker::LIMITS), keys::limits::KEYS);
    let mut limits = reader.limits(&limits);
    limits.steps = limits.steps.into_iter().chain(reader.count(table.get(keys::worker::MAX_TURNS), 1)).min();
    let model_settings = reader.section(table.get(keys::worker::MODEL_SETTINGS), keys::model_settings::KEYS);
    let description = document.description(table.get(keys::worker::DESCRIPTION), reader);
    let mut worker = Worker {
        path: document.path.clone(),
        imported: dialect == Dialect::Imported,
        name: reader.text(table.get(keys::worker::NAME)),
        version: reader.text(table.get(keys::worker::VERSION)),
        tags: reader.list(table.get(keys::worker::TAGS)).unwrap_or_default(),
        examples: reader.sentences(table.get(keys::worker::EXAMPLES)),
        model: reader.names(table.get(keys::worker::MODEL)).unwrap_or_default(),
        model_settings: reader.model_settings(&model_settings),
        catalog_context: catalog_context(reader, table.get(keys::worker::CATALOG_CONTEXT)),
        delegates: reader.names(table.get(keys::worker::DELEGATES)).map(delegates),
        callers: reader.names(table.get(keys::worker::CALLERS)).map(Patterns::from_iter),
        renamed_from: reader.names(table.get(keys::worker::RENAMED_FROM)).unwrap_or_default(),
        discover: reader.names(table.get(keys::worker::DISCOVER)),
        resources: reader.names(table.get(keys::worker::RESOURCES)).map(Patterns::from_iter),
        skills: skills(reader, table.get(keys::worker::SKILLS)),
        disable_model_invocation: reader.flag(table.get(keys::worker::DISABLE_MODEL_INVOCATION)).unwrap_or(false),
        limits,
        extra: table.extra(),
        places: reader.places.clone(),
        ..Worker::new("", description, document.body.clone())
    };
    tools::read(reader, table, dialect, &mut worker);
    for entry in document.entries.iter().filter(|entry| same(&entry.key, "allowed-tools")) {
        if worker.tools.is_empty() {
            let message = format!("`{}` grants nothing", entry.key);
            reader.report(
                Severity::Warning,
                Code::IgnoredKey,
                &entry.key_span,
                message,
                "list the tools under `tools`",
            );
        }
        tools::narrow(reader, Field::named(entry), dialect, &mut worker);
    }
    worker
}

fn delegates(names: Vec<String>) -> Patterns {
    if names == ["all"] { Patterns::all() } else { names.into_iter().collect() }
}

fn skills(reader: &mut Reader, field: Option<Field<'_>>) -> SkillSettings {
    if field.is_some_and(|field| !matches!(field.node().kind, Kind::Map(_) | Kind::Null)) {
        return SkillSettings { active: reader.names(field).unwrap_or_default(), ..SkillSettings::default() };
    }
    let table = reader.section(field, keys::skills::KEYS);
    SkillSettings {
        allowed: reader.names(table.get(keys::skills::ALLOWED)).map(Patterns::from_iter),
        active: reader.names(table.get(keys::skills::ACTIVE)).unwrap_or_default(),
        dynamic_activation: reader.flag(table.get(keys::skills::DYNAMIC_ACTIVATION)),
        catalog_context: catalog_context(reader, table.get(keys::skills::CATALOG_CONTEXT)),
    }
}

fn catalog_context(reader: &mut Reader, field: Option<Field<'_>>) -> Option<CatalogContext> {
    if let Some(listed) = as_flag(field?.node()) {
        return Some(listed.into());
    }
    let choices = [("true", CatalogContext::Listed), ("false", CatalogContext::Hidden), ("auto", CatalogContext::Auto)];
    reader.choice(field, &choices)
}

fn schema(reader: &mut Reader, field: Option<Field<'_>>) -> Option<Value> {
    let field = field?;
    let schema = Some(field.node().to_json()).filter(|schema| schema.is_object() || schema.is_boolean());
    schema.or_else(|| reader.invalid(field, "a JSON Schema", "write it in place, such as `{type: object}`"))
}

/// Reads `skills.allowed: x` as `skills: {allowed: x}`, since the reference names the keys that way.
fn nest_dotted_keys(entries: &[Entry]) -> Vec<Entry> {
    let parent_of = |entry: &Entry| {
        let (parent, child) = entry.key.split_once('.')?;
        keys::is_among(parent, &["skills", "limits", "modelSettings"]).then(|| (parent.to_owned(), child.to_owned()))
    };
    let mut nested: Vec<Entry> = entries.iter().filter(|entry| parent_of(entry).is_none()).cloned().collect();
    for (entry, (parent, key)) in entries.iter().filter_map(|entry| Some((entry, parent_of(entry)?))) {
        let child = Entry { key, ..entry.clone() };
        match nested.iter_mut().rfind(|entry| same(&entry.key, &parent)).map(|entry| &mut entry.value.kind) {
            Some(Kind::Map(children)) => children.push(child),
            _ => {
                let value = Node { kind: Kind::Map(vec![child]), span: entry.value.span.clone() };
                nested.push(Entry { key: parent, key_span: entry.key_span.clone(), value });
            }
        }
    }
    nested
}
