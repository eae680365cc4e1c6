//! Skills and resources.

use std::path::Path;
use std::sync::Arc;

use super::tools::{
    Dialect, {self},
};
use super::{Declaration, Document, id_prefix};
use crate::reader::{Field, Reader, Strangers};
use crate::{Code, Guards, Resource, Scope, Skill, keys, summary};

pub(super) fn skill(
    document: &Document<'_>,
    reader: &mut Reader,
    name: &Arc<str>,
    scope: &Scope,
    folder: &Arc<Path>,
) -> Option<Declaration> {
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
    Some(Declaration::Skill(Arc::new(Skill {
        name: name.clone(),
        id: if *scope == Scope::Org { name.clone() } else { format!("{}{name}", id_prefix(scope)).into() },
        scope: scope.clone(),
        path: document.path.clone(),
        folder: folder.clone(),
        description: document.description(table.get(keys::skill::DESCRIPTION), reader),
        when_to_use: reader.prose(table.get(keys::skill::WHEN_TO_USE)),
        argument_hint: reader.prose(table.get(keys::skill::ARGUMENT_HINT)),
        tags: reader.list(table.get(keys::skill::TAGS)).unwrap_or_default(),
        examples: reader.sentences(table.get(keys::skill::EXAMPLES)),
        body: document.body.clone(),
        disable_model_invocation: reader.flag(table.get(keys::skill::DISABLE_MODEL_INVOCATION)).unwrap_or(false),
        user_invocable: reader.flag(table.get(keys::skill::USER_INVOCABLE).or(older_spelling)).unwrap_or(true),
        guards,
        files: Vec::new(),
        extra: table.extra(),
        places: reader.places.clone(),
    })))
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
    }))
}
