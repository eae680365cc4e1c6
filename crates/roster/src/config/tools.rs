//! `[tools]` and `[tools.sandbox]`.

use std::collections::BTreeMap;

use schemars::JsonSchema;

use super::built_in::{READING_TOOLS, built_in_tools};
use super::declared::{self, CustomTool, OpenApi};
use crate::config::fields::by_name;
use crate::config::fields::{OF_ARD, OF_MCP, OF_SERVE, SECTION, check_variable_names};
use crate::diagnostic::{did_you_mean, listed};
use crate::keys::Keys;
use crate::reader::{Field, Reader};
use crate::{Code, command_pattern, pattern_matches};

pub(super) const TOOLS: Keys = Keys {
    settings: &["unattended", "shell_env", "read", "sandbox", "custom", "web_search"],
    restrictions: &["grant", "shell_timeout", "web_hosts"],
    ..SECTION
};
const SANDBOX: Keys = Keys {
    settings: &["read", "write", "network", "enabled"],
    misplaced: &[(TOOLS.restrictions, "put it under `[tools]`, above `[tools.sandbox]`"), OF_MCP, OF_ARD, OF_SERVE],
    ..SECTION
};

/// The tool that calls a service which a registry listed.
const CALL_CONNECTED: &str = "callConnected";

/// The built-in tools that the project grants.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[schemars(default)]
pub struct ToolSettings {
    /// The tools that workers may use. All but `readFile`, `listFiles`, `searchFiles` and `askUser` need trust.
    pub grant: Vec<String>,
    /// Tools with side effects that do not wait for approval: built-in tools, `callConnected`, `mcp__server__tool`, or
    /// `mcp__server` for all of a server's tools; `*` patterns; and commands, as `shell(cargo test*)`. Needs trust.
    pub unattended: Vec<String>,
    /// Seconds that a shell command may take.
    pub shell_timeout: Option<f64>,
    /// More environment variables that the shell gets. Needs trust.
    pub shell_env: Vec<String>,
    /// More files and folders that the file tools may read, from the project or from `~`. Needs trust.
    pub read: Vec<String>,
    /// What shell commands may reach.
    pub sandbox: SandboxSettings,
    /// Commands and HTTP calls as tools, by name. They need trust.
    pub custom: BTreeMap<String, CustomTool>,
    /// The only hosts that `webFetch` reads, with `*` patterns.
    pub web_hosts: Option<Vec<String>>,
    /// The declared or MCP tool that `WebSearch` stands for in a worker's file.
    pub web_search: Option<String>,
}

impl Default for ToolSettings {
    fn default() -> Self {
        Self {
            grant: READING_TOOLS.map(str::to_owned).into(),
            unattended: Vec::new(),
            shell_timeout: None,
            shell_env: Vec::new(),
            read: Vec::new(),
            sandbox: SandboxSettings::default(),
            custom: BTreeMap::new(),
            web_hosts: None,
            web_search: None,
        }
    }
}

/// The sandbox that shell commands run in. Whatever widens it needs trust.
#[derive(Clone, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(default)]
pub struct SandboxSettings {
    /// More files and folders that commands may read, from the project or from `~`.
    pub read: Vec<String>,
    /// More files and folders that commands may write, from the project or from `~`.
    pub write: Vec<String>,
    /// Whether commands may use the network.
    pub network: bool,
    /// `false` runs commands with no sandbox, for a machine that is itself a container.
    pub enabled: bool,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self { read: Vec::new(), write: Vec::new(), network: false, enabled: true }
    }
}

pub(super) fn read(reader: &mut Reader, field: Option<Field<'_>>, apis: &BTreeMap<String, OpenApi>) -> ToolSettings {
    let table = reader.section(field, TOOLS);
    let shell_env = reader.names(table.get("shell_env")).unwrap_or_default();
    check_variable_names(reader, table.get("shell_env"), &shell_env);
    let custom = by_name(reader, table.get("custom"), declared::custom_tool);
    let is_declared = |pattern: &str| {
        let api = pattern.split("__").next().unwrap_or(pattern);
        custom.keys().any(|name| pattern_matches(pattern, name)) || apis.keys().any(|name| pattern_matches(api, name))
    };
    ToolSettings {
        grant: grant(reader, table.get("grant"), is_declared),
        unattended: unattended(reader, table.get("unattended"), is_declared),
        web_hosts: reader.names(table.get("web_hosts")),
        web_search: reader.text(table.get("web_search")),
        custom,
        shell_timeout: reader.seconds(table.get("shell_timeout")),
        shell_env,
        read: paths(reader, table.get("read")),
        sandbox: sandbox(reader, table.get("sandbox")),
    }
}

fn grant(reader: &mut Reader, field: Option<Field<'_>>, is_declared: impl Fn(&str) -> bool) -> Vec<String> {
    let mut grant = reader.names(field).unwrap_or_else(|| ToolSettings::default().grant);
    // Declaring a tool grants it.
    grant.retain(|name| built_in_tools().any(|tool| tool == name) || !is_declared(name));
    for unknown in grant.extract_if(.., |name| !built_in_tools().any(|tool| tool == name)) {
        let help = did_you_mean(&unknown, built_in_tools());
        let help = help.unwrap_or_else(|| format!("there are {}", listed(built_in_tools())));
        let place = reader.places.item("tools.grant", &unknown);
        reader.diagnostics.push(place.warning(Code::UnknownTool, format!("`{unknown}` is not a built-in tool"), help));
    }
    grant
}

/// An item that can name no tool only gets a note, since the calls that it was meant for still wait.
fn unattended(reader: &mut Reader, field: Option<Field<'_>>, is_declared: impl Fn(&str) -> bool) -> Vec<String> {
    let patterns = reader.list(field).unwrap_or_default();
    let known_tools = built_in_tools().chain([CALL_CONNECTED]);
    for pattern in &patterns {
        let rule = command_pattern(pattern);
        if let Err(why) = rule {
            let message = format!("the rule `{pattern}` cannot be read: {why}");
            let place = reader.places.item("tools.unattended", pattern);
            reader.diagnostics.push(place.error(Code::InvalidValue, message, "write it as `shell(cargo test*)`"));
        }
        if rule != Ok(None) {
            continue;
        }
        let may_name_mcp_tool = match pattern.split_once('*') {
            Some((prefix, _)) => prefix.starts_with("mcp__") || "mcp__".starts_with(prefix),
            None => pattern.starts_with("mcp__"),
        };
        if may_name_mcp_tool || is_declared(pattern) || known_tools.clone().any(|tool| pattern_matches(pattern, tool)) {
            continue;
        }
        let help = did_you_mean(pattern, known_tools.clone()).unwrap_or_else(|| {
            format!("name a built-in or declared tool, `{CALL_CONNECTED}`, `mcp__server` or `mcp__server__tool`")
        });
        let message = format!("`{pattern}` names no tool, so no call skips approval by it");
        let place = reader.places.item("tools.unattended", pattern);
        reader.diagnostics.push(place.note(Code::UnknownTool, message, help));
    }
    patterns
}

fn sandbox(reader: &mut Reader, field: Option<Field<'_>>) -> SandboxSettings {
    let table = reader.section(field, SANDBOX);
    SandboxSettings {
        read: paths(reader, table.get("read")),
        write: paths(reader, table.get("write")),
        network: reader.flag(table.get("network")).unwrap_or(false),
        enabled: reader.flag(table.get("enabled")).unwrap_or(true),
    }
}

/// Paths as they are written. `~name` is refused, since only the user's own home folder is known.
fn paths(reader: &mut Reader, field: Option<Field<'_>>) -> Vec<String> {
    let Some(field) = field else { return Vec::new() };
    let paths = reader.list(Some(field)).unwrap_or_default();
    let is_path = |path: &String| match path.strip_prefix('~') {
        Some(rest) => rest.is_empty() || rest.starts_with(['/', '\\']),
        None => !path.is_empty(),
    };
    if !paths.iter().all(is_path) {
        let help = "start each from the project, from `/`, or from `~/` for your home folder";
        reader.invalid::<()>(field, "a list of paths", help);
    }
    paths
}
