//! The faults that keep a well-formed worker out of the catalog.

use std::sync::Arc;

use serde_json::Value;
use workforce_roster::{Code, Config, Diagnostic, Patterns, Worker, nearest};

use super::library::Library;
use super::profile::Profile;
use crate::catalog::Grants;
use crate::flow::DEFAULT_FLOW;
use crate::schema::Schema;
use crate::text::{quoted, suggest};
use crate::tool::names::OWN_TOOL_NAMES;

/// The folder that [`Flow::folders`](crate::flow::Flow::folders) knows a worker by.
fn folder(worker: &Worker) -> String {
    match (&worker.team, worker.id.split_once('.')) {
        _ if worker.imported => format!("imports/{}", worker.id),
        (Some(team), Some((_, name))) => format!("teams/{team}/workers/{name}"),
        _ => format!("org/workers/{}", worker.id),
    }
}

pub(super) fn admit(
    worker: &Arc<Worker>,
    grants: &Grants,
    library: &Library,
    config: &Config,
) -> Result<Profile, Diagnostic> {
    let name = worker.flow.as_deref().unwrap_or(DEFAULT_FLOW);
    let flows = &grants.flows.by_name;
    let Some(flow) = flows.get(name) else {
        let help = format!(
            "{}, or register it in the app with `.flow(\"{name}\", ..)`",
            suggest(name, flows.keys().map(String::as_str))
        );
        return Err(worker.places.key("flow").error(Code::UnknownFlow, format!("there is no flow `{name}`"), help));
    };
    let folder = folder(worker);
    if !flow.flow.folders.allows(&folder) {
        let message = format!("the app does not let `{folder}` use the flow `{name}`");
        let help = "choose another flow, or move the worker to a folder that may use this one";
        return Err(worker.places.key("flow").error(Code::FlowNotAllowed, message, help));
    }

    refuse_other_models(worker, config)?;
    let mut profile = Profile::new(worker.clone(), flow.clone(), &grants.tools, config);
    profile.input = schema(worker, "input", worker.input.as_ref())?;
    profile.output = schema(worker, "output", worker.output.as_ref())?;
    if let Some(keys) = &flow.flow.keys {
        profile.keys = keys.read(&worker.extra).map_err(|error| {
            let message = format!("the keys of the flow `{name}` are wrong: {}", error.why);
            let help = format!("this flow takes {}", quoted(keys.names().map(String::as_str), ", "));
            worker.places.key(error.key.as_deref().unwrap_or("flow")).error(Code::InvalidFlowKeys, message, help)
        })?;
    }
    refuse_misspelt_restriction(&profile, grants, "approve", &worker.approve)?;
    refuse_misspelt_restriction(&profile, grants, "approve", &worker.approve_when.iter().map(|it| &it.tool).collect())?;
    refuse_unknown_arguments(&profile)?;
    refuse_misspelt_restriction(&profile, grants, "disallowedTools", &worker.disallowed_tools)?;
    if profile.hides_its_skills(library) {
        let key = if worker.skills.catalog_context.is_some() { "skills.catalogContext" } else { "discover" };
        let message = format!("the skills of `{}` are neither in its prompt nor behind the door", worker.id);
        let help = "let `discover` include `skills`, or set `skills.catalogContext` to `true` or `auto`";
        return Err(worker.places.key(key).error(Code::SkillsUnreachable, message, help));
    }
    Ok(profile)
}

/// A name is allowed if `limits.models` has it, or if it is an alias of models that are all allowed.
fn refuse_other_models(worker: &Worker, config: &Config) -> Result<(), Diagnostic> {
    let Some(allowed) = &config.allowed_models else { return Ok(()) };
    let is_allowed = |name: &str| {
        let of_alias = config.models.get(name);
        allowed.matches(name) || of_alias.is_some_and(|models| models.iter().all(|model| allowed.matches(model)))
    };
    // Another product's word for a model, such as `sonnet`, means the default unless it is an alias here.
    let means_default =
        |name: &str| name == "inherit" || (worker.imported && !name.contains('/') && !config.models.contains_key(name));
    let Some(name) = worker.model.iter().find(|name| !means_default(name) && !is_allowed(name)) else { return Ok(()) };
    let message = format!("`limits.models` does not allow the model `{name}`");
    let help = format!("choose from {}, or add it under [limits] in workforce.toml", quoted(allowed.iter(), ", "));
    Err(worker.places.item("model", name).error(Code::ModelNotAllowed, message, help))
}

fn schema(worker: &Worker, key: &str, json: Option<&Value>) -> Result<Option<Schema>, Diagnostic> {
    json.cloned().map(Schema::new).transpose().map_err(|error| {
        let help = "write a JSON Schema that stands alone: a `$ref` may only point inside it";
        worker.places.key(key).error(Code::InvalidSchema, format!("`{key}` is not a valid JSON Schema: {error}"), help)
    })
}

/// A restriction that misses a held tool by a typing slip would fail open.
fn refuse_misspelt_restriction(
    profile: &Profile,
    grants: &Grants,
    key: &str,
    named: &Patterns,
) -> Result<(), Diagnostic> {
    let is_real = |name: &str| {
        OWN_TOOL_NAMES.contains(&name)
            || name.starts_with("mcp__")
            || profile.holds(name)
            || grants.tools.iter().any(|tool| tool.spec.name == name)
    };
    for name in named.iter().filter(|name| !name.contains('*') && !is_real(name)) {
        let held = profile.tools.iter().map(|tool| tool.spec.name.as_str()).chain(OWN_TOOL_NAMES);
        if let Some(meant) = nearest(name, held.filter(|tool| !named.matches(tool)), 1).first() {
            let message = format!("`{key}` names no tool `{name}`, so `{meant}` would go unrestricted");
            return Err(profile.worker.places.item(key, name).error(
                Code::UnknownTool,
                message,
                format!("did you mean `{meant}`?"),
            ));
        }
    }
    Ok(())
}

/// A rule that reads an argument which its tool lacks would hold every call.
fn refuse_unknown_arguments(profile: &Profile) -> Result<(), Diagnostic> {
    for rule in &profile.worker.approve_when {
        let Some(tool) = profile.tools.iter().find(|tool| tool.spec.name == rule.tool) else { continue };
        for name in rule.when.names() {
            let mut schema = &tool.spec.parameters;
            for part in name.split('.') {
                let Some(known) = schema["properties"].as_object() else { break };
                schema = known.get(part).ok_or_else(|| {
                    let message = format!("`when` reads `{name}`, which is no argument of `{}`", rule.tool);
                    let help = suggest(part, known.keys().map(String::as_str));
                    profile.worker.places.item("approve", &name).error(Code::InvalidValue, message, help)
                })?;
            }
        }
    }
    Ok(())
}
