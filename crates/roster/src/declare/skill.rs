//! Skills and resources.

use std::sync::{Arc, OnceLock};

use super::dialects::foreign_tool;
use super::tools::{
    Dialect, {self},
};
use super::{Declaration, Document};
use crate::reader::{Field, Reader, Strangers, as_flag};
use crate::syntax::{Kind, Node, split_list};
use crate::{Code, Guards, Resource, Scope, Severity, Skill, keys, summary};

/// A worker's keys that no other product gives a skill or a document.
const WORKER_KEYS: &[&str] = &[
    keys::worker::APPROVE,
    keys::worker::CATALOG_CONTEXT,
    keys::worker::DELEGATES,
    keys::worker::DISCOVER,
    keys::worker::MODEL_SETTINGS,
    keys::worker::RENAMED_FROM,
    keys::worker::ROUTING,
];

/// Skills and resources keep unknown keys without a word, so one that a worker would act on is pointed out.
pub(super) fn warn_of_worker_keys(document: &Document<'_>, reader: &mut Reader) {
    for entry in &document.entries {
        let is_template = keys::same(&entry.key, keys::worker::TEMPLATE) && as_flag(&entry.value) == Some(true);
        if is_template || keys::is_among(&entry.key, WORKER_KEYS) {
            let message = format!("`{}` has no effect in a skill or a resource", entry.key);
            let help = "remove it, or move it to a WORKER.md";
            reader.report(Severity::Warning, Code::IgnoredKey, &entry.key_span, message, help);
        }
    }
}

pub(super) fn skill(document: &Document<'_>, reader: &mut Reader, name: &Arc<str>, scope: &Scope) -> Option<Skill> {
    let table = reader.table(&document.entries, keys::skill::KEYS, Strangers::Keep, &[]);
    if reader.choice(table.get(keys::skill::CONTEXT), &[("inline", false), ("fork", true)]) == Some(true) {
        reader.diagnostics.push(reader.places.key("context").warning(
            Code::ForkedSkill,
            format!("the skill `{name}` is left out, since only an inline skill can be loaded"),
            "remove `context: fork`, or make it a worker",
        ));
        return None;
    }
    let mut guards = Guards::default();
    for item in tools::items(reader, table.get(keys::skill::DISALLOWED_TOOLS), Dialect::Imported) {
        guards.deny_item(&item);
    }
    guards.add_hooks(table.extra().get("hooks").unwrap_or_default());
    let older_spelling =
        document.entries.iter().find(|entry| keys::same(&entry.key, "user-invokable")).map(Field::named);
    // Other products give `arguments` other shapes, which name nothing that a body could use.
    let arguments = table.get(keys::skill::ARGUMENTS).map(|field| words_in(field.node())).unwrap_or_default();
    let asked_for = document.entries.iter().filter(|entry| keys::same(&entry.key, "allowed-tools"));
    let asked_for = asked_for.flat_map(|entry| words_in(&entry.value));
    let mut needed_tools: Vec<_> = asked_for.filter_map(|item| foreign_tool(item.split('(').next()?)).collect();
    needed_tools.sort_unstable();
    needed_tools.dedup();
    Some(Skill {
        name: name.clone(),
        path: document.path.clone(),
        arguments,
        needed_tools,
        description: document.description(table.get(keys::skill::DESCRIPTION), reader),
        when_to_use: reader.prose(table.get(keys::skill::WHEN_TO_USE)),
        argument_hint: reader.prose(table.get(keys::skill::ARGUMENT_HINT)),
        tags: reader.list(table.get(keys::skill::TAGS)).unwrap_or_default(),
        examples: reader.sentences(table.get(keys::skill::EXAMPLES)),
        body: document.body.clone(),
        disable_model_invocation: reader.flag(table.get(keys::skill::DISABLE_MODEL_INVOCATION)).unwrap_or(false),
        user_invocable: reader.flag(table.get(keys::skill::USER_INVOCABLE).or(older_spelling)).unwrap_or(true),
        guards,
        extra: table.extra(),
        places: reader.places.clone(),
        ..Skill::named(&format!("{}{name}", scope.id_prefix()), scope.clone())
    })
}

/// The items of a list, or of a text with commas or spaces between them.
fn words_in(node: &Node) -> Vec<String> {
    let texts: Vec<&str> = match &node.kind {
        Kind::List(items) => items.iter().filter_map(Node::scalar).collect(),
        _ => node.scalar().into_iter().collect(),
    };
    texts.into_iter().flat_map(|text| split_list(text, |c| c == ',' || c.is_whitespace())).map(str::to_owned).collect()
}

pub(super) fn resource(document: &Document<'_>, reader: &mut Reader, id: &Arc<str>, scope: &Scope) -> Declaration {
    let table = reader.table(&document.entries, keys::resource::KEYS, Strangers::Keep, &[]);
    let description = reader.prose(table.get(keys::resource::DESCRIPTION));
    Declaration::Resource(Arc::new(Resource {
        id: id.clone(),
        scope: scope.clone(),
        path: document.path.clone(),
        description: description.unwrap_or_else(|| summary::first_heading_or_paragraph(&document.body)),
        tags: reader.list(table.get(keys::resource::TAGS)).unwrap_or_default(),
        body: document.body.clone(),
        llm_readable: reader.flag(table.get(keys::resource::LLM_READABLE)).unwrap_or(true),
        places: reader.places.clone(),
        digest: OnceLock::new(),
    }))
}
