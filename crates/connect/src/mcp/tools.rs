//! A server's tools, under names and schemas that every provider accepts.

use std::sync::Arc;

use serde_json::{Value, json};
use workforce_core::tool::names::server_prefix;
use workforce_core::tool::{GrantedTool, ToolSpec};
use workforce_roster::digest;

pub(crate) const MAX_NAME_LENGTH: usize = 64;
const HASH_LENGTH: usize = 8;

pub(crate) type Toolset = Arc<[Arc<GrantedTool>]>;

/// One entry of `tools/list`, unless it has no name.
pub(crate) fn spec(tool: &Value) -> Option<ToolSpec> {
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

/// A name depends on nothing but its server and tool, so it holds as other tools come and go.
pub(crate) fn public_name(server: &str, tool: &str) -> String {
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
