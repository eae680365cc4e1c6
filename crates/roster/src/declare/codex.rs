//! Codex's agents, which are TOML files that may hold any of its settings.

use serde_json::Value;

use super::guards::WRITING_TOOLS;
use super::tools::{DELEGATE, LOAD_SKILL};
use crate::reader::{Field, Reader};
use crate::syntax::Entry;
use crate::{Effort, Guards, Worker};

/// The key that holds an agent's instructions.
pub(super) const INSTRUCTIONS: &str = "developer_instructions";
/// The keys that mean what they do in front matter.
pub(super) const LABELS: [&str; 3] = ["name", "description", "model"];

/// The values of `sandbox_mode` and of `default_permissions`, each with whether it only reads.
const SANDBOXES: [(&str, bool); 6] = [
    ("read-only", true),
    (":read-only", true),
    ("workspace-write", false),
    (":workspace", false),
    ("danger-full-access", false),
    (":danger-full-access", false),
];
/// The values of `approval_policy`, each with whether it asks before an effect inside the sandbox.
const POLICIES: [(&str, bool); 4] =
    [("untrusted", true), ("on-request", false), ("on-failure", false), ("never", false)];
/// The switches that take a tool away when they are off.
const SWITCHES: [(&str, &str, &str); 3] =
    [("features", "shell_tool", "shell"), ("features", "multi_agent", DELEGATE), ("agents", "enabled", DELEGATE)];

/// Applies the settings among `entries`. A profile of permissions that is not built in cannot be kept, and is an error.
pub(super) fn apply(entries: &[Entry], reader: &mut Reader, worker: &mut Worker) {
    let field = |key: &str| entries.iter().find(|entry| entry.key == key).map(Field::named);
    let inner = |key: &str, inner: &str| field(key)?.node().entry(inner).map(Field::named);
    let json = |field: Option<Field<'_>>| field.map(|field| field.node().to_json()).unwrap_or_default();
    let mut guards = Guards::default();
    for key in ["sandbox_mode", "default_permissions"] {
        guards.read_only |= reader.choice(field(key), &SANDBOXES) == Some(true);
    }
    // As a table, the policy is about leaving the sandbox, which no command here does.
    let policy = field("approval_policy").filter(|policy| policy.node().entries().is_empty());
    if reader.choice(policy, &POLICIES) == Some(true) {
        guards.approve.extend(WRITING_TOOLS);
    }
    for (table, switch, tool) in SWITCHES {
        guards.denied_tools.extend((reader.flag(inner(table, switch)) == Some(false)).then_some(tool));
    }
    guards.add_hooks(&json(field("hooks")));
    for (server, settings) in json(field("mcp_servers")).as_object().into_iter().flatten() {
        guards.denied_tools.extend(denied_of_server(server, settings));
    }
    let skills = json(inner("skills", "config"));
    for skill in skills.as_array().into_iter().flatten().filter(|skill| skill["enabled"] == false) {
        let folder = skill["path"].as_str().and_then(|path| path.trim_end_matches("/SKILL.md").rsplit('/').next());
        match skill["name"].as_str().or(folder).filter(|name| !name.is_empty()) {
            Some(name) => guards.denied_skills.extend([name]),
            None => guards.denied_tools.extend([LOAD_SKILL]),
        }
    }
    worker.add_guards(&guards);
    worker.model_settings.effort = json(field("model_reasoning_effort")).as_str().map(|effort| match effort {
        "none" => Effort::None,
        "minimal" | "low" => Effort::Low,
        "medium" => Effort::Medium,
        _ => Effort::High,
    });
}

/// A list of denials cannot say "all but these", so a server with `enabled_tools` is denied whole.
fn denied_of_server(server: &str, settings: &Value) -> Vec<String> {
    let denied = match serde_json::from_value::<Option<Vec<String>>>(settings["disabled_tools"].clone()) {
        Ok(denied) if settings["enabled"] != false && settings["enabled_tools"].is_null() => denied.unwrap_or_default(),
        _ => vec!["*".to_owned()],
    };
    denied.iter().map(|tool| format!("mcp__{server}__{tool}")).collect()
}
