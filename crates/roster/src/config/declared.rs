//! Tools that the settings declare: `[tools.custom.NAME]` and `[openapi.NAME]`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::built_in::built_in_tools;
use super::fields::{SECTION, by_name, check_variable_names, filled, required, variable_name};
use super::read_outside::{address_with_variables, arguments, named_section, path, refuse, verbatim};
use super::template::{Piece, USER, pieces};
use super::{Config, names_secret};
use crate::diagnostic::did_you_mean;
use crate::expand_variables;
use crate::keys::Keys;
use crate::reader::{Field, Reader, Table};

const CUSTOM: Keys = Keys {
    settings: &["description", "input", "command", "env", "network", "url", "method", "headers", "read_only"],
    restrictions: &["timeout", "max_output"],
    misplaced: &[(&["approve"], "put it in a WORKER.md"), (&["unattended", "grant"], "put it under `[tools]`")],
    ..SECTION
};
const OPENAPI: Keys =
    Keys { settings: &["spec", "url", "token_env", "headers"], restrictions: &["include", "timeout"], ..CUSTOM };
const METHODS: [(&str, &str); 5] =
    [("GET", "GET"), ("POST", "POST"), ("PUT", "PUT"), ("PATCH", "PATCH"), ("DELETE", "DELETE")];
/// Programs that run the argument after `-c` or `-e` as code.
const INTERPRETERS: [&str; 9] = ["sh", "bash", "zsh", "dash", "python", "node", "perl", "ruby", "php"];
const RESERVED_NAMES: [&str; 8] =
    ["discover", "loadSkill", "readResource", "delegate", "callTool", "waitFor", "cancelDelegate", "mcp"];
const MAX_TOOL_NAME: usize = 64;
/// It leaves room for an operation's own name.
const MAX_API_NAME: usize = 24;

/// A command or an HTTP call, as a tool. `{name}` in `command`, `url` and `headers` stands for that argument.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(default)]
pub struct CustomTool {
    /// What the model chooses it on.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input: Value,
    /// A program and its arguments. It runs in the sandbox.
    pub command: Vec<String>,
    /// The environment variables that the program gets. Their values are hidden from models.
    pub env: Vec<String>,
    /// Whether the program may use the network.
    pub network: bool,
    /// The address to call.
    pub url: Option<String>,
    /// `GET`, which is the default, `POST`, `PUT`, `PATCH` or `DELETE`.
    pub method: Option<String>,
    /// Headers, in which `${NAME}` is read from the environment.
    pub headers: BTreeMap<String, String>,
    /// Whether it changes nothing, and so needs no approval.
    pub read_only: bool,
    /// Seconds that a call may take.
    pub timeout: Option<f64>,
    /// The most bytes of its output that a model reads.
    pub max_output: Option<u32>,
}

/// An API whose operations are the tools `<name>__<operationId>`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(default)]
pub struct OpenApi {
    /// Its OpenAPI 3.0 or 3.1 document, in JSON or YAML, from the project or from the root.
    pub spec: PathBuf,
    /// Its address, in place of the document's `servers`.
    pub url: Option<String>,
    /// The ids of the operations to offer, with `*` patterns. All by default.
    pub include: Option<Vec<String>>,
    /// The environment variable that holds its token or key, which is sent as the document's security scheme says.
    pub token_env: Option<String>,
    /// More headers, which may hold `${NAME}` and `{user}`.
    pub headers: BTreeMap<String, String>,
    /// Seconds that a call may take.
    pub timeout: Option<f64>,
}

impl OpenApi {
    /// Where its document may be, in order.
    pub fn spec_paths(&self, project: &Path, root: &Path) -> [PathBuf; 2] {
        [project.join(&self.spec), root.join(&self.spec)]
    }
}

impl CustomTool {
    /// Whether its schema has the argument `name`.
    pub fn takes(&self, name: &str) -> bool {
        self.input["properties"].get(name).is_some()
    }

    /// The pieces of one of its templates.
    pub fn pieces<'a>(&self, template: &'a str) -> Vec<Piece<'a>> {
        pieces(template, |name| name == USER || self.takes(name))
    }

    /// Whether `command`, `url` or `headers` have a place for `name`.
    pub fn places(&self, name: &str) -> bool {
        let mut templates = self.command.iter().chain(&self.url).chain(self.headers.values());
        templates.any(|template| self.pieces(template).contains(&Piece::Value(name)))
    }

    /// What is wrong with its templates, and what to do about it.
    fn fault(&self) -> Option<(String, String)> {
        if self.takes(USER) && self.places(USER) {
            return Some(("`{user}` is the run's user, and never an argument".into(), "rename the argument".into()));
        }
        // Braces may be a program's own, so only an item that is nothing but a name must be a known one.
        let whole_items = self.command.iter().filter(|item| pieces(item, |_| true).len() == 1);
        let templates = whole_items.chain(&self.url).chain(self.headers.values());
        for piece in templates.flat_map(|template| pieces(template, |_| true)) {
            if let Piece::Value(name) = piece
                && name != USER
                && !self.takes(name)
            {
                let known = self.input["properties"].as_object().into_iter().flat_map(|names| names.keys());
                let help = did_you_mean(name, known.map(String::as_str));
                let help = help.unwrap_or_else(|| "add it to the `properties` of `input`".to_owned());
                return Some((format!("`{{{name}}}` names no argument"), help));
            }
        }
        let has_value = |template: &str| self.pieces(template).iter().any(|piece| matches!(piece, Piece::Value(_)));
        if self.command.first().is_some_and(|program| has_value(program)) {
            return Some(("an argument cannot choose the program".into(), String::new()));
        }
        if scripts_in(&self.command).any(has_value) {
            let help = "pass it after the script, as in `[\"sh\", \"-c\", \"echo \\\"$1\\\"\", \"sh\", \"{name}\"]`";
            return Some(("an argument would be run as code".into(), help.into()));
        }
        let url = self.url.as_deref()?;
        let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
        let host = after_scheme.split(['/', '?']).next().unwrap_or_default();
        has_value(host).then(|| ("an argument cannot choose the host".into(), "put it after a `/` or a `?`".into()))
    }
}

/// The items of `command` that an interpreter runs.
fn scripts_in(command: &[String]) -> impl Iterator<Item = &str> {
    let is_interpreter = |item: &String| {
        let name = item.rsplit(['/', '\\']).next().unwrap_or_default();
        INTERPRETERS.contains(&name.trim_end_matches(|next: char| next.is_ascii_digit() || next == '.'))
    };
    let from_interpreter = &command[command.iter().position(is_interpreter).unwrap_or(command.len())..];
    let options = from_interpreter.iter().skip(1).take_while(|item| item.starts_with('-'));
    let takes_code = |option: &String| option == "--eval" || (option.len() <= 5 && option.ends_with(['c', 'e']));
    options.zip(from_interpreter.iter().skip(2)).filter(move |(option, _)| takes_code(option)).map(|(_, code)| &**code)
}

impl Config {
    /// The environment variables whose values the declared tools are given, and that no model may read.
    pub fn tool_secrets(&self) -> Vec<String> {
        let custom = self.tools.custom.values();
        let mut names: Vec<String> = custom.clone().flat_map(|tool| tool.env.clone()).collect();
        names.extend(self.openapi.values().filter_map(|api| api.token_env.clone()));
        names.extend(self.triggers.secrets.values().cloned());
        names.extend(self.notify.values().flat_map(|it| it.secret_env.iter().chain([&it.url_env])).cloned());
        let apis = self.openapi.values().map(|api| (&api.url, &api.headers));
        for (url, headers) in custom.map(|tool| (&tool.url, &tool.headers)).chain(apis) {
            let url = url.as_deref().unwrap_or_default();
            let (place, query) = url.split_once('?').unwrap_or((url, ""));
            names.extend(variables_in(place).into_iter().filter(|name| names_secret(name)));
            names.extend(headers.values().map(String::as_str).chain([query]).flat_map(variables_in));
        }
        names
    }
}

fn variables_in(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    let _ = expand_variables(text, |name| {
        names.push(name.to_owned());
        Some(String::new())
    });
    names
}

fn check_name(reader: &mut Reader, field: Field<'_>, most: usize) {
    let name = field.name;
    let is_portable = name.chars().all(|next| next.is_ascii_alphanumeric() || matches!(next, '_' | '-'));
    if built_in_tools().chain(RESERVED_NAMES).any(|taken| taken == name) {
        refuse(reader, field, format!("the name `{name}` is taken"), "choose another");
    } else if name.is_empty() || name.len() > most || !is_portable || name.contains("__") {
        let help = format!("use 1 to {most} letters, digits, `-` and `_`, with no `__`");
        refuse(reader, field, format!("`{name}` cannot name a tool"), &help);
    }
}

fn input(reader: &mut Reader, table: &Table<'_>) -> Option<Value> {
    let Some(field) = table.get("input") else { return Some(json!({"type": "object", "properties": {}})) };
    match field.node().to_json() {
        Value::Object(mut schema) if schema.get("type").is_none_or(|kind| kind == "object") => {
            schema.insert("type".to_owned(), "object".into());
            Some(schema.into())
        }
        _ => reader.invalid(
            field,
            "the JSON Schema of an object",
            "write `{ properties = { id = { type = \"string\" } } }`",
        ),
    }
}

pub(super) fn custom_tool(reader: &mut Reader, field: Field<'_>) -> Option<CustomTool> {
    check_name(reader, field, MAX_TOOL_NAME);
    let table = named_section(reader, field, CUSTOM)?;
    let env = reader.names(table.get("env")).unwrap_or_default();
    check_variable_names(reader, table.get("env"), &env);
    let description = required(reader, field, &table, "description").and_then(|text| filled(reader, text));
    let tool = CustomTool {
        description: description?,
        input: input(reader, &table)?,
        command: table.get("command").map_or(Some(Vec::new()), |command| arguments(reader, Some(command)))?,
        env,
        network: reader.flag(table.get("network")).unwrap_or(false),
        url: table.get("url").map_or(Some(None), |url| address_with_variables(reader, url).map(Some))?,
        method: reader.choice(table.get("method"), &METHODS).map(str::to_owned),
        headers: by_name(reader, table.get("headers"), verbatim),
        read_only: reader.flag(table.get("read_only")).unwrap_or(false),
        timeout: reader.seconds(table.get("timeout")),
        max_output: reader.count(table.get("max_output"), 1),
    };
    if tool.command.is_empty() == tool.url.is_none() {
        refuse(reader, field, format!("`{}` must have exactly one of `command` and `url`", field.name), "");
        return None;
    }
    for (key, owner) in [("env", "command"), ("network", "command"), ("method", "url"), ("headers", "url")] {
        if let Some(stray) = table.get(key).filter(|_| table.get(owner).is_none()) {
            refuse(reader, stray, format!("`{key}` needs `{owner}`"), "");
        }
    }
    if let Some((message, help)) = tool.fault() {
        refuse(reader, table.get("command").or(table.get("url")).unwrap_or(field), message, &help);
    }
    Some(tool)
}

pub(super) fn openapi(reader: &mut Reader, field: Field<'_>) -> Option<OpenApi> {
    check_name(reader, field, MAX_API_NAME);
    let table = named_section(reader, field, OPENAPI)?;
    let spec = required(reader, field, &table, "spec")?;
    if spec.node().scalar().is_some_and(|text| text.contains("://")) {
        return reader.invalid(
            spec,
            "a file",
            "save the document in the project, where a change to it can be reviewed",
        );
    }
    if let Some(credential) = table.get("token_env").or(table.get("headers")).filter(|_| table.get("url").is_none()) {
        let help = "add it, so that an edit of the document cannot send a secret elsewhere";
        refuse(reader, credential, format!("`{}` needs `url`", credential.name), help);
    }
    Some(OpenApi {
        spec: path(reader, Some(spec))?,
        url: table.get("url").and_then(|url| address_with_variables(reader, url)),
        include: reader.names(table.get("include")),
        token_env: variable_name(reader, table.get("token_env")),
        headers: by_name(reader, table.get("headers"), verbatim),
        timeout: reader.seconds(table.get("timeout")),
    })
}
