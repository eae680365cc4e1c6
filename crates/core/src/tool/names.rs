//! The names of the framework's own tools, and the patterns that pick tools by name.

use workforce_roster::{Patterns, pattern_matches};

/// The tool that searches what a worker can use.
pub const DISCOVER: &str = "discover";
/// The tool that loads a skill.
pub const LOAD_SKILL: &str = "loadSkill";
/// The tool that reads a resource.
pub const READ_RESOURCE: &str = "readResource";
/// The tool that starts a child run.
pub const DELEGATE: &str = "delegate";
/// The tool that waits for a background delegate.
pub const WAIT_FOR: &str = "waitFor";
/// The tool that stops one.
pub const CANCEL_DELEGATE: &str = "cancelDelegate";
/// The one tool through which tools behind the door are called.
pub const CALL_TOOL: &str = "callTool";
/// The tool that runs a command line.
pub const SHELL: &str = "shell";
/// The tool that reads a page of the web.
pub const WEB_FETCH: &str = "webFetch";
/// The tool that asks a person.
pub const ASK_USER: &str = "askUser";
/// The tools that follow from reach. No app's tool may take one of these names.
pub const OWN_TOOL_NAMES: [&str; 7] =
    [DISCOVER, LOAD_SKILL, READ_RESOURCE, DELEGATE, WAIT_FOR, CANCEL_DELEGATE, CALL_TOOL];
/// The tools that come with the binary, which `workforce.toml` grants.
pub const BUILT_IN_TOOL_NAMES: [&str; 12] = [
    "readFile",
    "listFiles",
    "searchFiles",
    "writeFile",
    "editFile",
    SHELL,
    WEB_FETCH,
    "hire",
    "fire",
    "remember",
    "forget",
    ASK_USER,
];

/// What the name of every tool of the MCP server `server` starts with.
pub fn server_prefix(server: &str) -> String {
    format!("mcp__{server}__")
}

/// Whether `patterns` take in `tool`. As in Claude Code, `mcp__<server>` stands for all of a server's tools.
pub(crate) fn picks(patterns: &Patterns, tool: &str) -> bool {
    let server = tool.strip_prefix("mcp__").and_then(|rest| rest.find("__")).map(|end| &tool[.."mcp__".len() + end]);
    patterns.iter().any(|pattern| pattern_matches(pattern, tool) || Some(pattern) == server)
}

/// Whether `patterns` take in a tool by any of its `names`.
pub(crate) fn picks_any(patterns: &Patterns, names: &[&str]) -> bool {
    names.iter().any(|name| picks(patterns, name))
}

/// Whether `pattern` could match a tool of `server`, which need not be started to tell.
pub(crate) fn may_pick_from(pattern: &str, server: &str) -> bool {
    let prefix = server_prefix(server);
    match pattern.split_once('*') {
        Some((head, _)) => head.starts_with(&prefix) || prefix.starts_with(head),
        None => pattern.starts_with(&prefix) || prefix.strip_suffix("__") == Some(pattern),
    }
}
