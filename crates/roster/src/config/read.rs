//! Reads `workforce.toml`. A new section is a key in `TOP`, a function here, and a rule in `consent` if it needs trust.

use std::path::Path;

use super::read_outside::{self as outside};
use super::tools::{
    TOOLS, {self},
};
use super::{Config, imports, models};
use crate::config::fields::{OF_ARD, OF_MCP, OF_SERVE, by_name};
use crate::keys::{
    Keys, NONE, {self},
};
use crate::reader::{Field, Reader, Strangers};
use crate::syntax::Node;
use crate::syntax::toml::PROFILES;
use crate::{Code, Patterns, Severity};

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
        "openapi",
        "remotes",
        "registries",
        "network",
        "nodes",
        "triggers",
        "notify",
        PROFILES,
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
const LIMITS: Keys = Keys {
    restrictions: &["steps", "tokens", "cost", "seconds", "depth", "runs", "outage", "tree", "models", "user"],
    ..keys::limits::KEYS
};

/// The settings in `tree`. What is wrong with them is told to `reader`.
pub(super) fn settings(reader: &mut Reader, path: &Path, tree: &Node) -> Config {
    let top = reader.table(tree.entries(), TOP, Strangers::Warn, &[]);
    let limits = reader.section(top.get("limits"), LIMITS);
    let tree_limits = reader.section(limits.get("tree"), keys::limits::KEYS);
    let import = reader.section(top.get("import"), imports::IMPORT);
    let aliases = by_name(reader, top.get("models"), models::alias);
    let with_settings = aliases.iter().filter(|(_, alias)| !alias.settings.is_empty());
    let openapi = by_name(reader, top.get("openapi"), super::declared::openapi);
    Config {
        path: path.to_owned(),
        model: reader.names(top.get("model")).unwrap_or_default(),
        model_settings: with_settings.map(|(name, alias)| (name.clone(), alias.settings)).collect(),
        models: aliases.into_iter().map(|(name, alias)| (name, alias.models)).collect(),
        providers: by_name(reader, top.get("providers"), models::provider),
        prices: by_name(reader, top.get("prices"), models::price),
        context: by_name(reader, top.get("context"), |reader, field| reader.count(Some(field), 1)),
        tools: tools::read(reader, top.get("tools"), &openapi),
        openapi,
        limits: reader.limits(&limits),
        depth: reader.count(limits.get("depth"), 0),
        runs: reader.count(limits.get("runs"), 0),
        outage: reader.count(limits.get("outage"), 0),
        allowed_models: reader.names(limits.get("models")).map(Patterns::from_iter),
        tree_limits: reader.limits(&tree_limits),
        user_limits: super::users::limits(reader, limits.get("user")),
        import_skills: imports::read(reader, import.get("skills")),
        import_agents: imports::read(reader, import.get("agents")),
        import_plugins: imports::plugins(reader, import.get("plugins")),
        import_instructions: imports::instructions(reader, import.get("instructions")),
        variables: by_name(reader, top.get("variables"), variable).into_iter().collect(),
        search: super::search::read(reader, top.get("search")),
        mcp: by_name(reader, top.get("mcp"), outside::mcp_server),
        remotes: by_name(reader, top.get("remotes"), outside::remote),
        registries: by_name(reader, top.get("registries"), outside::registry),
        ard: outside::ard(reader, top.get("ard")),
        network: outside::network(reader, top.get("network")),
        serve: outside::serve(reader, top.get("serve")),
        nodes: outside::nodes(reader, top.get("nodes")),
        triggers: super::triggers::triggers(reader, top.get("triggers")),
        notify: by_name(reader, top.get("notify"), super::triggers::notify),
        places: reader.places.clone(),
    }
}

fn variable(reader: &mut Reader, field: Field<'_>) -> Option<serde_json::Value> {
    if matches!(field.name, "worker" | "team") {
        let message = format!("the variable `{}` is ignored, since templates have their own", field.name);
        reader.report(Severity::Warning, Code::IgnoredKey, &field.entry.key_span, message, "give it another name");
        return None;
    }
    Some(field.node().to_json())
}
