//! Recognises a record of trust that release 0.1 made, which is a digest of its English summaries.
//!
//! The sentences here are that release's, and must never be reworded.

use serde_json::{Value, json};

use super::{LINK, Request};
use crate::config::shown;
use crate::diagnostic::listed;
use crate::{Config, digest};

/// The digest that release 0.1 gave these settings. It is `None` if one of them did not exist then, since no record of
/// that time can cover it.
pub(super) fn digest_of(requests: &[Request], config: &Config) -> Option<String> {
    let mut entries = requests.iter().map(|request| entry(request, config)).collect::<Option<Vec<_>>>()?;
    entries.sort_by_cached_key(Value::to_string);
    Some(digest(&entries.into()))
}

/// A summary, and the exact value where the summary hides a part of it.
fn entry(Request { key, value, .. }: &Request, config: &Config) -> Option<Value> {
    let names = |verb: &str, names: &Value| (format!("{verb} {}", listed(texts(names))), Value::Null);
    let addresses = |verb: &str| (format!("{verb} {}", shown::addresses(texts(value))), value.clone());
    let sends = |what: &str, variable: &str, address: &str| {
        let credential = value[variable].as_str().map(|name| format!(" and the key in `{name}`"));
        format!("sends {what}{} to {}", credential.unwrap_or_default(), shown::addresses(texts(&value[address])))
    };
    if key == LINK {
        let summary = format!("{} links out of the project, to {}", value[0].as_str()?, value[1].as_str()?);
        return Some(json!([summary, null]));
    }
    let (action, exact) = match key.split_once('.')? {
        ("tools", "grant") => names("grants", value),
        ("tools", "unattended") => names("skips approval for", value),
        ("tools", "shell_env") => names("gives the shell", value),
        ("import", _) => names("reads, outside the project,", value),
        ("search", "embeddings") => match value.as_object()?.iter().next()? {
            (kind, name) if kind == "provider" => names("sends descriptions and requests to", name),
            (kind, name) if kind == "hub" => names("downloads and runs", name),
            (_, folder) => names("reads, outside the project,", folder),
        },
        ("nodes", "delegates") => names("lets workers delegate to the nodes' reasoners", value),
        ("network", "allow") => names("lets callers and registries name", value),
        ("network", name) if name.starts_with("resolve.") => addresses("leads to"),
        ("serve", "public") => names("answers with no token for", value),
        ("serve", "signing_key_env") => names("signs with the key in", value),
        ("serve", "url") => addresses("sends callers to"),
        ("serve", "origins") => addresses("answers the web pages of"),
        ("ard", "discover") => ("lets workers use what the registries list".to_owned(), Value::Null),
        ("ard", "referrals") => addresses("follows referrals to"),
        ("ard", "spiffe_bundles") => {
            let files = value.as_object()?.iter();
            let files = files.map(|(domain, file)| Some(format!("{} for {domain}", file.as_str()?)));
            let mut files = files.collect::<Option<Vec<_>>>()?;
            files.sort();
            names("trusts the keys in", &json!(files))
        }
        ("providers", _) if has_only(value, &["base_url", "api_key_env"]) => {
            (sends("prompts", "api_key_env", "base_url"), value["base_url"].clone())
        }
        ("remotes", _) if has_only(value, &["url", "token_env", "protocol"]) => {
            (sends("tasks", "token_env", "url"), json!([value["url"], value["protocol"]]))
        }
        ("registries", _) if has_only(value, &["url", "token_env"]) => {
            (sends("searches", "token_env", "url"), value["url"].clone())
        }
        ("mcp", name) if has_only(value, &MCP_KEYS) => {
            let server = config.mcp.get(name)?;
            let started = json!([server.command, server.args, server.env, value["cwd"], server.service, server.digest]);
            (shown::mcp_server(server), json!([started, [server.url, server.headers, server.transport]]))
        }
        _ => return None,
    };
    Some(json!([format!("{key} {action}"), exact]))
}

const MCP_KEYS: [&str; 9] = ["command", "args", "env", "cwd", "service", "digest", "url", "headers", "transport"];

fn has_only(table: &Value, keys: &[&str]) -> bool {
    table.as_object().is_some_and(|table| table.keys().all(|key| keys.contains(&key.as_str())))
}

/// One text, or those of a list.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}
