//! What other products call our tools. The keys that restrict are read in `guards`, and Codex's in `codex`.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Own,
    Imported,
}

/// The tool that hands work on. Naming it in a list is about `delegates`.
pub(super) const DELEGATE: &str = "delegate";
pub(super) const LOAD_SKILL: &str = "loadSkill";

/// A product's names, with spaces between them, and the tools that each of those stands for.
type Names = &'static [(&'static str, &'static [&'static str])];

/// Stands in a worker's lists for the tool that `tools.web_search` names.
pub const WEB_SEARCH: &str = "WebSearch";

const CLAUDE_CODE: Names = &[
    ("Read", &["readFile"]),
    ("Glob LS", &["listFiles"]),
    ("Grep", &["searchFiles"]),
    ("Write", &["writeFile"]),
    ("Edit MultiEdit", &["editFile"]),
    ("Bash", &["shell"]),
    ("WebFetch", &["webFetch"]),
    ("Agent Task", &[DELEGATE]),
    ("Skill", &[LOAD_SKILL]),
];

const COPILOT: Names = &[
    ("read view read/readFile", &["readFile"]),
    ("glob fileSearch listDirectory search/fileSearch search/listDirectory", &["listFiles"]),
    ("grep textSearch search/textSearch", &["searchFiles"]),
    ("search", &["listFiles", "searchFiles"]),
    ("codebase search/codebase", &["readFile", "listFiles", "searchFiles"]),
    ("write createFile edit/createFile", &["writeFile"]),
    ("edit editFiles edit/editFiles", &["writeFile", "editFile"]),
    ("bash execute powershell runCommands runInTerminal execute/runInTerminal", &["shell"]),
    ("fetch web/fetch", &["webFetch"]),
    ("web", &["webFetch", WEB_SEARCH]),
    ("agent custom-agent runSubagent agent/runSubagent", &[DELEGATE]),
];

const GEMINI_CLI: Names = &[
    ("read_file read_many_files", &["readFile"]),
    ("list_directory", &["listFiles"]),
    ("grep_search search_file_content", &["searchFiles"]),
    ("write_file", &["writeFile"]),
    ("replace", &["editFile"]),
    ("run_shell_command", &["shell"]),
    ("web_fetch", &["webFetch"]),
    ("google_web_search", &[WEB_SEARCH]),
    ("activate_skill", &[LOAD_SKILL]),
];

/// Copilot writes `<set>/<tool>` for its own sets of tools, as it does for an MCP server's.
const COPILOT_SETS: [&str; 7] = ["agent", "edit", "execute", "read", "search", "vscode", "web"];

/// The tool that another product's name for one means, such as `readFile` for `Read`.
pub fn foreign_tool(name: &str) -> Option<&'static str> {
    built_in(name, Dialect::Imported).and_then(<[_]>::first).copied()
}

/// Only Claude Code's names count in a WORKER.md. The others are ordinary words, which an app may use for its own tools.
fn built_in(name: &str, dialect: Dialect) -> Option<&'static [&'static str]> {
    let products: &[Names] = if dialect == Dialect::Own { &[CLAUDE_CODE] } else { &[CLAUDE_CODE, COPILOT, GEMINI_CLI] };
    let found = products.iter().copied().flatten().find(|(names, _)| names.split(' ').any(|known| known == name));
    found.map(|(_, tools)| *tools)
}

/// Our names, or patterns, for what a list of tools calls `name`.
pub(super) fn tools_named(name: &str, dialect: Dialect) -> Vec<String> {
    match built_in(name, dialect) {
        Some(tools) => tools.iter().map(|&tool| tool.to_owned()).collect(),
        None => vec![served(name).filter(|_| dialect == Dialect::Imported).unwrap_or_else(|| name.to_owned())],
    }
}

/// Gemini CLI's `mcp_<server>_<tool>` or Copilot's `<server>/<tool>`, as `mcp__<server>__<tool>`.
fn served(name: &str) -> Option<String> {
    match name.strip_prefix("mcp_") {
        Some(rest) if rest.starts_with('_') => None,
        Some(rest) => Some(format!("mcp__{}", rest.replacen('_', "__", 1))),
        None => {
            let (server, tool) = name.split_once('/').filter(|(server, _)| !COPILOT_SETS.contains(server))?;
            Some(format!("mcp__{server}__{tool}"))
        }
    }
}
