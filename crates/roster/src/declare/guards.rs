//! Reading other products' restrictions. What we can enforce is enforced. A call that a guard we cannot run would have
//! seen waits for a person.

use serde_json::Value;

use super::tools::{DELEGATE, Dialect, Item, LOAD_SKILL, agent_pattern};
use crate::keys::same;
use crate::reader::{Field, Reader};
use crate::syntax::{Entry, split_list};
use crate::{Code, Guards, Patterns, Severity, Worker, pattern_matches};

pub(super) const WRITING_TOOLS: [&str; 3] = ["writeFile", "editFile", "shell"];
const SERVED_TOOLS: &str = "mcp__*";

/// The tools of Claude Code that a hook's matcher can name, and that have a counterpart here.
const HOOKED_TOOLS: [&str; 12] =
    ["Read", "Glob", "LS", "Grep", "Write", "Edit", "MultiEdit", "Bash", "WebFetch", "Agent", "Task", "Skill"];

/// Each of our tools, with the actions of OpenCode that govern it.
const OPENCODE_ACTIONS: [(&str, &[&str]); 10] = [
    ("readFile", &["read"]),
    ("listFiles", &["glob", "list"]),
    ("searchFiles", &["grep"]),
    ("writeFile", &["edit", "write"]),
    ("editFile", &["edit", "patch"]),
    ("shell", &["bash", "shell"]),
    ("webFetch", &["webfetch"]),
    (crate::WEB_SEARCH, &["websearch"]),
    (DELEGATE, &["task", "subagent"]),
    (LOAD_SKILL, &["skill"]),
];

/// The actions of OpenCode that no tool here performs.
const OPENCODE_ONLY: [&str; 7] =
    ["codesearch", "doom_loop", "external_directory", "lsp", "question", "todoread", "todowrite"];

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Allow,
    Ask,
    Deny,
}

impl Guards {
    /// Denies `tool` for what `specifier` matches, or altogether where that cannot be told apart.
    fn deny(&mut self, tool: &str, specifier: Option<&str>) {
        let Some(specifier) = specifier else { return self.denied_tools.extend([tool]) };
        match tool {
            // `git push:*` is the older way to write `git push *`.
            "shell" => self.denied_commands.extend([specifier.replace(":*", " *")]),
            "readFile" | "listFiles" | "searchFiles" => self.denied_reads.extend([specifier]),
            "writeFile" | "editFile" => self.denied_writes.extend([specifier]),
            LOAD_SKILL => self.denied_skills.extend(specifier.trim_end_matches(":*").split(' ').next()),
            DELEGATE => self.denied_workers.extend(split_list(specifier, |c| c == ',').map(agent_pattern)),
            _ => self.denied_tools.extend([tool]),
        }
    }

    /// Denies what a rule of Claude Code names, such as `Bash(rm *)`.
    pub(super) fn deny_item(&mut self, item: &Item) {
        for tool in &item.tools {
            self.deny(tool, item.pattern.as_deref());
        }
    }

    /// Has the calls wait that Claude Code would first have shown to one of `hooks`.
    pub(crate) fn add_hooks(&mut self, hooks: &Value) {
        let groups = match &hooks["PreToolUse"] {
            Value::Null => return,
            Value::Array(groups) => groups.as_slice(),
            group => std::slice::from_ref(group),
        };
        for group in groups {
            for name in group["matcher"].as_str().unwrap_or_default().split(['|', ',']) {
                let name = name.trim().trim_matches(['^', '$', '(', ')']).replace(".*", "*");
                // A matcher is a regular expression. One that is more than names is taken to match every tool.
                let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-*".contains(c));
                let pattern = if is_plain { name.as_str() } else { "*" };
                let hooked = HOOKED_TOOLS.into_iter().filter(|tool| pattern_matches(pattern, tool));
                self.approve.extend(hooked.filter_map(|tool| Item::parse(tool, Dialect::Own)).flat_map(|it| it.tools));
                if pattern.starts_with("mcp") {
                    self.approve.extend([pattern]);
                } else if pattern.starts_with('*') {
                    self.approve.extend([SERVED_TOOLS]);
                }
            }
        }
    }

    /// The guards in a `settings.json` of Claude Code. The error says what cannot be read.
    pub(crate) fn of_claude_settings(settings: &Value) -> Result<Self, String> {
        let rules = |key: &str| -> Result<Vec<Item>, String> {
            let listed: Option<Vec<String>> = serde_json::from_value(settings["permissions"][key].clone())
                .map_err(|_| format!("`permissions.{key}` must be a list of rules"))?;
            let parse = |rule: &String| {
                Item::parse(rule.trim(), Dialect::Own)
                    .ok_or_else(|| format!("`{rule}` in `permissions.{key}` is no rule"))
            };
            listed.iter().flatten().map(parse).collect()
        };
        let mut guards = Self { read_only: settings["permissions"]["defaultMode"] == "plan", ..Self::default() };
        for item in rules("deny")? {
            guards.deny_item(&item);
        }
        guards.approve.extend(rules("ask")?.into_iter().flat_map(|item| item.tools));
        if settings["disableAllHooks"] != true {
            guards.add_hooks(&settings["hooks"]);
        }
        Ok(guards)
    }
}

impl Worker {
    /// Puts it under `guards`. What our own keys can say is said by those.
    pub(crate) fn add_guards(&mut self, guards: &Guards) {
        self.guards.merge(guards);
        self.disallowed_tools.extend(std::mem::take(&mut self.guards.denied_tools).iter());
        self.approve.extend(std::mem::take(&mut self.guards.approve).iter());
        // The tools that follow from reach go when there is nothing for them to act on.
        let is_denied = |tool: &str| self.disallowed_tools.iter().any(|name| name == tool);
        if is_denied(LOAD_SKILL) {
            self.skills.dynamic_activation = Some(false);
        }
        if is_denied(DELEGATE) {
            self.delegates = Some(Patterns::default());
        }
        if is_denied("readResource") {
            self.resources = Some(Patterns::default());
        }
        if is_denied("discover") {
            self.discover = Some(Vec::new());
        }
    }
}

/// Applies the restricting keys of Claude Code, Cursor, Gemini CLI and OpenCode among `entries`.
pub(super) fn restrict(entries: &[Entry], reader: &mut Reader, worker: &mut Worker) {
    let field = |key: &str| entries.iter().rfind(|entry| same(&entry.key, key)).map(Field::named);
    let text = |key: &str| field(key).and_then(|field| field.node().scalar()).map(str::trim);
    let mut guards = Guards::default();

    guards.read_only |= text("permissionMode") == Some("plan");
    guards.read_only |= reader.flag(field("readonly")) == Some(true);
    if let Some(hooks) = field("hooks") {
        guards.add_hooks(&hooks.node().to_json());
    }
    // Its author expects its changes to go to a copy of the project.
    if text("isolation").is_some() {
        guards.approve.extend(WRITING_TOOLS);
    }

    for Field { entry, .. } in ["hooks", "isolation"].into_iter().filter_map(field) {
        let message =
            format!("`{}` cannot run here, so the calls that it would have guarded wait for a person", entry.key);
        reader.report(Severity::Note, Code::IgnoredKey, &entry.key_span, message, "");
    }

    let mut rules = Vec::new();
    let switches = field("tools").filter(|field| !field.node().entries().is_empty());
    for field in [switches, field("permission"), field("permissions")].into_iter().flatten() {
        match opencode_rules(field) {
            Some(more) => rules.extend(more),
            None => drop(reader.invalid::<()>(field, "OpenCode's rules", "give each tool `allow`, `ask` or `deny`")),
        }
    }
    apply_opencode_rules(&rules, &mut guards, worker);
    if worker.imported {
        worker.disable_model_invocation |= text("mode") == Some("primary");
        // Gemini CLI's agents never call each other.
        if field("kind").is_some() || worker.path.ancestors().any(|folder| folder.ends_with(".gemini")) {
            guards.denied_tools.extend([DELEGATE]);
        }
        let temperature = field("temperature").map(|field| Field { severity: Severity::Warning, ..field });
        worker.model_settings.temperature = worker.model_settings.temperature.or(reader.amount(temperature));
        let steps = ["steps", "maxSteps"].map(|key| reader.count(field(key), 1));
        worker.limits.steps = steps.into_iter().chain([worker.limits.steps]).flatten().min();
        let seconds = reader.amount(field("timeout_mins")).map(|minutes| (minutes * 60.0).clamp(1.0, 1e9));
        worker.limits.seconds = seconds.into_iter().chain(worker.limits.seconds).reduce(f64::min);
    }
    worker.add_guards(&guards);
}

struct OpenCodeRule {
    action: String,
    resource: String,
    effect: Effect,
}

/// The rules in `tools`, `permission` or `permissions`, in order, unless one cannot be read.
fn opencode_rules(field: Field<'_>) -> Option<Vec<OpenCodeRule>> {
    let rule = |action: &str, resource: &str, effect: &str| {
        let effect = match effect.trim() {
            "allow" | "true" => Effect::Allow,
            "ask" => Effect::Ask,
            "deny" | "false" => Effect::Deny,
            _ => return None,
        };
        Some(OpenCodeRule { action: action.to_lowercase(), resource: resource.to_owned(), effect })
    };
    let node = field.node();
    if let Value::Array(listed) = node.to_json() {
        let read = |it: &Value| rule(it["action"].as_str()?, it["resource"].as_str()?, it["effect"].as_str()?);
        return listed.iter().map(read).collect();
    }
    if let Some(effect) = node.scalar() {
        return Some(vec![rule("*", "*", effect)?]);
    }
    let mut rules = Vec::new();
    for Entry { key: action, value, .. } in node.entries() {
        match value.scalar() {
            Some(effect) => rules.push(rule(action, "*", effect)?),
            None if value.entries().is_empty() => return None,
            None => {
                for narrow in value.entries() {
                    rules.push(rule(action, &narrow.key, narrow.value.scalar()?)?);
                }
            }
        }
    }
    Some(rules)
}

/// The last rule for a whole tool wins, as in OpenCode. A later exception counts only if it is stricter.
fn apply_opencode_rules(rules: &[OpenCodeRule], guards: &mut Guards, worker: &mut Worker) {
    let mut undenied = Vec::new();
    for (tool, actions) in OPENCODE_ACTIONS {
        // The tool's actions are mostly two names for one thing, so a rule for either overrides an earlier `*`.
        let last_named = rules.iter().rposition(|rule| actions.contains(&&*rule.action) && rule.resource == "*");
        let is_overridden = |at: usize| rules[at].action == "*" && last_named.is_some_and(|named| at < named);
        for action in actions {
            let governs = |at: &usize| pattern_matches(&rules[*at].action, action) && !is_overridden(*at);
            let own: Vec<&OpenCodeRule> = (0..rules.len()).filter(governs).map(|at| &rules[at]).collect();
            let last_whole = own.iter().rposition(|rule| rule.resource == "*").unwrap_or_default();
            for rule in &own[last_whole..] {
                match rule.effect {
                    Effect::Allow => {}
                    Effect::Ask => guards.approve.extend([tool]),
                    Effect::Deny => guards.deny(tool, Some(rule.resource.as_str()).filter(|it| *it != "*")),
                }
            }
        }
        if !guards.denied_tools.matches(tool) {
            undenied.push(tool);
        }
    }
    let is_built_in = |action: &str| {
        OPENCODE_ONLY.contains(&action) || OPENCODE_ACTIONS.iter().any(|(_, actions)| actions.contains(&action))
    };
    for rule in rules.iter().filter(|rule| !is_built_in(&rule.action)) {
        // OpenCode calls a server's tool `<server>_<tool>`.
        let served = format!("mcp__{}", rule.action.replace('_', "*"));
        match rule.effect {
            Effect::Allow => {}
            Effect::Ask => guards.approve.extend([served]),
            Effect::Deny if rule.action == "*" => {
                worker.tools = worker.tools.within(&undenied.iter().copied().collect())
            }
            Effect::Deny => guards.denied_tools.extend([served]),
        }
    }
}
