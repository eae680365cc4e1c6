//! Other programs' settings files. An error names a place in one, and never quotes it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use serde_json::Value;
use workforce_roster::{McpServer, Plugin, Transport};

use super::{BuiltInSource, Findings, Places, Record};

/// `~/.claude.json` holds history too, and grows large.
const MAX_FILE_BYTES: u64 = 64 * 1024 * 1024;

/// A file, and the paths of keys at which it lists servers.
type Listing<'a> = (Option<PathBuf>, Vec<Vec<&'a str>>);

pub(super) fn read(source: BuiltInSource, places: &Places) -> Findings {
    let project = places.project.to_string_lossy();
    let within = |folder: Option<PathBuf>, file: &str| Some(folder?.join(file));
    let here = |file| Some(places.project.join(file));
    let usual = || vec![vec!["mcpServers"]];
    // Each program's files are in its own order of precedence, so that the first record wins a tie.
    let listings: Vec<Listing<'_>> = match source {
        BuiltInSource::Ares => {
            vec![(within(places.home(), ".ares/mcp-registry.json"), vec![vec!["servers"], vec!["mcpServers"]])]
        }
        BuiltInSource::ClaudeCode => vec![
            (within(places.home(), ".claude.json"), vec![vec!["projects", &project, "mcpServers"]]),
            (here(".mcp.json"), usual()),
            (within(places.home(), ".claude.json"), usual()),
        ],
        BuiltInSource::ClaudeDesktop => vec![(within(places.settings(), "Claude/claude_desktop_config.json"), usual())],
        BuiltInSource::Cursor => {
            vec![(here(".cursor/mcp.json"), usual()), (within(places.home(), ".cursor/mcp.json"), usual())]
        }
        BuiltInSource::VsCode => vec![
            (here(".vscode/mcp.json"), vec![vec!["servers"]]),
            (within(places.settings(), "Code/User/mcp.json"), vec![vec!["servers"]]),
        ],
        BuiltInSource::Path => Vec::new(),
    };
    let mut findings = Findings::default();
    let mut documents = BTreeMap::new();
    for (file, key_paths) in listings.into_iter().filter_map(|(file, keys)| Some((file?, keys))) {
        let origin = file.display().to_string();
        let document = documents.entry(origin.clone()).or_insert_with(|| {
            parse(&file).unwrap_or_else(|why| {
                findings.unreadable(&origin, why);
                Value::Null
            })
        });
        for keys in key_paths {
            list(keys.iter().fold(&*document, |value, key| &value[key]), &origin, places, &mut findings);
        }
    }
    for plugin in places.plugins.iter().filter(|_| source == BuiltInSource::ClaudeCode) {
        read_plugin(plugin, places, &mut findings);
    }
    findings
}

fn read_plugin(plugin: &Plugin, places: &Places, findings: &mut Findings) {
    for file in &plugin.server_files {
        let origin = file.display().to_string();
        let mut document = parse(file).unwrap_or_else(|why| {
            findings.unreadable(&origin, why);
            Value::Null
        });
        fill_root(&mut document, plugin);
        // A plugin's own list may stand at the top of its file. Its manifest may only name that file.
        let servers = document.get("mcpServers").or((!file.ends_with("plugin.json")).then_some(&document));
        if let Some(servers) = servers.filter(|servers| servers.is_object()) {
            list(servers, &origin, places, findings);
        }
    }
}

fn fill_root(json: &mut Value, plugin: &Plugin) {
    match json {
        Value::String(text) => *text = plugin.fill(text),
        Value::Array(items) => items.iter_mut().for_each(|item| fill_root(item, plugin)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill_root(field, plugin)),
        _ => {}
    }
}

/// JSON with comments and trailing commas. A file that is not there, or is empty, lists nothing.
fn parse(file: &Path) -> Result<Value, String> {
    match file.metadata() {
        Err(fault) if matches!(fault.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Value::Null),
        Ok(about) if !about.is_file() => return Err("it is not a file".to_owned()),
        Ok(about) if about.len() > MAX_FILE_BYTES => {
            return Err(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20));
        }
        _ => {}
    }
    let bytes = std::fs::read(file).map_err(|fault| fault.to_string())?;
    let text = workforce_roster::decode(&bytes).map_err(|error| format!("it {error}"))?;
    match jsonc_parser::parse_to_serde_value(&text, &Default::default()) {
        Ok(document @ (Value::Object(_) | Value::Null)) => Ok(document),
        Ok(_) => Err("it must hold a JSON object".to_owned()),
        Err(fault) => {
            Err(format!("it is not valid JSON at line {}, column {}", fault.line_display(), fault.column_display()))
        }
    }
}

fn list(servers: &Value, origin: &str, places: &Places, findings: &mut Findings) {
    let entries: Vec<(&str, &Value)> = match servers {
        Value::Null => return,
        Value::Object(entries) => entries.iter().map(|(name, entry)| (name.as_str(), entry)).collect(),
        Value::Array(entries) => {
            entries.iter().map(|entry| (entry["name"].as_str().unwrap_or("unnamed"), entry)).collect()
        }
        _ => return findings.unreadable(origin, "its servers must be an object or a list"),
    };
    for (name, entry) in entries.into_iter().filter(|(_, entry)| entry["disabled"] != true) {
        match (Entry { entry, places }).record(name) {
            Ok(record) => findings.add(record.with_origin(origin)),
            Err(why) => findings.problem(Some(origin), Some(name), why),
        }
    }
}

struct Entry<'a> {
    entry: &'a Value,
    places: &'a Places,
}

impl Entry<'_> {
    fn record(&self, name: &str) -> Result<Record, String> {
        let command = self.field("command")?;
        let url = self.field("url")?;
        let transport = match self.entry["type"].as_str() {
            None => None,
            Some("stdio") => Some(Transport::Stdio),
            Some("http" | "streamable-http" | "streamableHttp") => Some(Transport::Http),
            Some("sse") => Some(Transport::Sse),
            Some(_) => return Err("its `type` must be `stdio`, `http` or `sse`".to_owned()),
        };
        let server = match (transport, command, url) {
            (None | Some(Transport::Stdio), command @ Some(_), _) => {
                let cwd = self.field("cwd")?.map(PathBuf::from);
                McpServer { command, args: self.args()?, env: self.table("env")?, cwd, ..McpServer::default() }
            }
            (None | Some(Transport::Http | Transport::Sse), _, url @ Some(_)) => {
                McpServer { url, transport, headers: self.table("headers")?, ..McpServer::default() }
            }
            _ => return Err("it needs a `command` for stdio, or a `url` for HTTP".to_owned()),
        };
        Ok(Record { unresolved: self.unresolved(&server).map(str::to_owned), ..Record::of(name, server) })
    }

    fn unresolved(&self, server: &McpServer) -> Option<&'static str> {
        let is_socket = |url: &String| url.starts_with("unix://") || url.starts_with("pipe://");
        let text = self.entry.to_string();
        if ["${input:", "${command:", "${config:"].iter().any(|variable| text.contains(variable)) {
            Some("it needs a value that its editor supplies")
        } else if !self.entry["envFile"].is_null() {
            Some("it has an `envFile`, which is not read")
        } else {
            server.url.iter().any(is_socket).then_some("it is reached through a socket or a pipe")
        }
    }

    fn field(&self, key: &str) -> Result<Option<String>, String> {
        match &self.entry[key] {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(self.fill(text)).filter(|text| !text.trim().is_empty())),
            _ => Err(format!("its `{key}` must be text")),
        }
    }

    fn args(&self) -> Result<Vec<String>, String> {
        let args = match &self.entry["args"] {
            Value::Null => Some(Vec::new()),
            args => args.as_array().and_then(|args| args.iter().map(|arg| self.scalar(arg)).collect()),
        };
        args.ok_or_else(|| "its `args` must be a list of texts".to_owned())
    }

    fn table(&self, key: &str) -> Result<BTreeMap<String, String>, String> {
        let table = match &self.entry[key] {
            Value::Null => Some(BTreeMap::new()),
            table => table.as_object().and_then(|table| {
                let set = table.iter().filter(|(_, value)| !value.is_null());
                set.map(|(name, value)| Some((name.clone(), self.scalar(value)?))).collect()
            }),
        };
        table.ok_or_else(|| format!("its `{key}` must be an object of texts"))
    }

    fn scalar(&self, value: &Value) -> Option<String> {
        match value {
            Value::String(text) => Some(self.fill(text)),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
            _ => None,
        }
    }

    /// Fills in the editors' names for folders. The environment is read only at a start, so its values stay out of
    /// ids and digests.
    fn fill(&self, text: &str) -> String {
        let project = &self.places.project;
        let home = self.places.home().unwrap_or_default();
        text.replace("${env:", "${")
            .replace("${workspaceFolder}", &project.to_string_lossy())
            .replace("${workspaceFolderBasename}", &project.file_name().unwrap_or_default().to_string_lossy())
            .replace("${userHome}", &home.to_string_lossy())
            .replace("${pathSeparator}", MAIN_SEPARATOR_STR)
            .replace("${/}", MAIN_SEPARATOR_STR)
    }
}
