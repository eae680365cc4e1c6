//! A server's tools, under names and schemas that every provider accepts.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use serde_json::{Value, json};
use workforce_core::text::{one_line, suggest};
use workforce_core::{BoxError, GrantedTool, Review, Tool, ToolContext, ToolSpec, Wait, server_prefix};
use workforce_roster::{digest, pattern_matches};

use super::server::Server;

const MAX_NAME_LENGTH: usize = 64;
const HASH_LENGTH: usize = 8;

pub(super) type Toolset = Arc<[Arc<GrantedTool>]>;

/// One entry of `tools/list`, unless it has no name.
pub(super) fn spec(tool: &Value) -> Option<ToolSpec> {
    let name = tool["name"].as_str().filter(|name| !name.is_empty())?;
    let description = tool["description"].as_str().or(tool["title"].as_str()).unwrap_or_default();
    let mut schema = tool["inputSchema"].as_object().cloned().unwrap_or_default();
    schema.insert("type".to_owned(), json!("object"));
    schema.entry("properties").or_insert(json!({}));
    let mut spec = ToolSpec::new(name, description, Value::Object(schema));
    // A hint is the server's own word. It spares an approval, but never gives the wider reach of a read-only tool.
    let hints = |hint: &str| tool["annotations"][hint] == true;
    let only_reads = hints("readOnlyHint") && !hints("destructiveHint");
    spec.read_only_hint = only_reads;
    spec.idempotent = only_reads || hints("idempotentHint");
    Some(spec)
}

/// The tools of `server` in order of name, and what is wrong with any of them.
pub(super) fn grant(server: &Arc<Server>, listed: &[ToolSpec]) -> (Toolset, Vec<String>) {
    let (mut granted, mut problems) = (BTreeMap::new(), Vec::new());
    let mut idle: Vec<&String> = server.settings.approve.iter().collect();
    for own in listed {
        let mut spec = own.clone();
        spec.name = public_name(&server.name, &own.name);
        spec.original_name = Some(server_prefix(&server.name) + &own.name);
        let is_named = |pattern: &&String| {
            pattern_matches(pattern, &own.name) || pattern_matches(&(server_prefix(&server.name) + pattern), &spec.name)
        };
        let approving: Vec<&String> = server.settings.approve.iter().filter(is_named).collect();
        idle.retain(|pattern| !approving.contains(pattern));
        spec.needs_approval = !approving.is_empty();
        let wait = if own.has_effects() { Wait::UnlessUnattended } else { Wait::IfNamed };
        let compile = |spec| {
            GrantedTool::of(Arc::new(McpTool {
                spec,
                wait,
                own_name: own.name.clone(),
                server: Arc::downgrade(server),
            }))
        };
        let tool = compile(spec.clone()).or_else(|fault| {
            problems.push(format!("leaves arguments unchecked, because {}", one_line(&fault.to_string(), 300)));
            spec.description += &format!("\n\nIts arguments: {}", spec.parameters);
            spec.parameters = json!({"type": "object", "properties": {}, "additionalProperties": true});
            compile(spec)
        });
        match tool {
            Ok(tool) if !granted.contains_key(&tool.spec.name) => {
                drop(granted.insert(tool.spec.name.clone(), Arc::new(tool)))
            }
            _ => problems.push(format!("has a tool `{}` that cannot be named", one_line(&own.name, MAX_NAME_LENGTH))),
        }
    }
    for pattern in idle {
        let hint = suggest(pattern, listed.iter().map(|tool| tool.name.as_str()));
        problems
            .push(format!("has no tool that `{pattern}` in its `approve` matches, so that restricts nothing; {hint}"));
    }
    (granted.into_values().collect(), problems)
}

/// A name depends on nothing but its server and tool, so it holds as other tools come and go.
fn public_name(server: &str, tool: &str) -> String {
    let portable = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let name = server_prefix(server) + tool;
    // Either of these could spell the name of another tool.
    let splits_two_ways = server.contains("__") || server.ends_with('_');
    let looks_hashed = name
        .rsplit('_')
        .next()
        .is_some_and(|end| end.len() == HASH_LENGTH && end.chars().all(|c| c.is_ascii_hexdigit()));
    if name.len() <= MAX_NAME_LENGTH && name.chars().all(portable) && !splits_two_ways && !looks_hashed {
        return name;
    }
    let stem: String =
        name.chars().map(|c| if portable(c) { c } else { '_' }).take(MAX_NAME_LENGTH - HASH_LENGTH - 1).collect();
    let hash = digest(&json!([server, tool]));
    format!("{stem}_{}", &hash[hash.len() - HASH_LENGTH..])
}

struct McpTool {
    spec: ToolSpec,
    wait: Wait,
    own_name: String,
    server: Weak<Server>,
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn review(&self, _: &Value) -> Review {
        Review { wait: self.wait, ..Review::default() }
    }

    async fn call(&self, arguments: Value, _: &ToolContext) -> Result<String, BoxError> {
        let server = self.server.upgrade().ok_or("its MCP server was stopped, or its settings have changed")?;
        Ok(server.call(&self.own_name, arguments).await?)
    }
}
