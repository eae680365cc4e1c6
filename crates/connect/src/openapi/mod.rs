//! The operations of an OpenAPI 3 description, as tools.

mod refs;
mod request;

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use url::Url;
use workforce_core::text::one_line;
use workforce_core::tool::ToolSpec;

use self::refs::Refs;
use crate::foreign::{items, quote, text};

const METHODS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];
const MAX_DESCRIPTION_CHARS: usize = 1000;
const OUTSIDE: &str = "it has a `$ref` that leads to another file, or nowhere";
/// The argument that holds the request's body.
const BODY: &str = "body";
const FORM: &str = "application/x-www-form-urlencoded";
/// Headers that choose the destination, frame the request or carry credentials are not a model's to set.
const RESERVED_HEADERS: [&str; 11] = [
    "accept",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "proxy-authorization",
    "te",
    "transfer-encoding",
    "upgrade",
];

/// How a document is to be read.
pub(crate) struct Options<'a> {
    /// Makes an address to call of one that the document gives, or refuses it.
    pub(crate) server: &'a dyn Fn(&str) -> Result<Url, String>,
    /// Whether the operation with this name is wanted.
    pub(crate) includes: &'a dyn Fn(&str) -> bool,
    /// The headers that the settings give, in lower case. They are not a model's to set.
    pub(crate) fixed_headers: Vec<String>,
    pub(crate) max_operations: usize,
    pub(crate) max_name_chars: usize,
}

#[derive(Default)]
pub(crate) struct Operations {
    pub(crate) operations: Vec<Operation>,
    /// Each one that cannot be called, and why.
    pub(crate) left_out: Vec<(String, String)>,
}

pub(crate) struct Operation {
    pub(crate) spec: ToolSpec,
    pub(crate) method: &'static str,
    pub(crate) server: Url,
    pub(crate) credential: Credential,
    path: String,
    parameters: Vec<Parameter>,
    /// The media type of its body, if it takes one.
    body_type: Option<String>,
}

/// Where an operation takes its token or key.
#[derive(PartialEq)]
pub(crate) enum Credential {
    Bearer,
    Header(String),
    Query(String),
}

struct Parameter {
    /// Its name among the tool's arguments, which differs from `name` when two places share that.
    argument: String,
    name: String,
    place: Place,
    /// Whether a list in a query repeats the name, and is not joined with commas.
    explodes: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Path,
    Query,
    Header,
}

/// Reads a document in JSON or YAML.
pub(crate) fn read(bytes: &[u8], options: &Options<'_>) -> Result<Operations, String> {
    let document: Value = (serde_json::from_slice(bytes).or_else(|_| serde_saphyr::from_slice(bytes)))
        .map_err(|error| format!("its description is neither JSON nor YAML: {}", quote(&error.to_string())))?;
    if !document["openapi"].to_string().trim_start_matches('"').starts_with('3') {
        return Err("its description is not OpenAPI 3".to_owned());
    }
    let mut reader = Reader { document: &document, refs: Refs::new(&document, options.max_operations), options };
    let mut read = Operations::default();
    let mut names = HashSet::new();
    for (path, item) in document["paths"].as_object().into_iter().flatten().filter(|(path, _)| path.starts_with('/')) {
        let item = reader.refs.follow(item);
        if item.is_null() {
            read.left_out.push((path.clone(), OUTSIDE.to_owned()));
        }
        for method in METHODS.into_iter().filter(|method| item[method].is_object()) {
            let id = text(&item[method]["operationId"]);
            let name = [id, &format!("{method} {path}")].map(tool_name).into_iter().find(|name| !name.is_empty());
            let name = name.unwrap_or_default();
            if !(options.includes)(id) && !(options.includes)(&name) {
                continue;
            }
            let short: String = name.chars().take(options.max_name_chars).collect();
            let name = unique(&short, |name| names.contains(name));
            names.insert(name.clone());
            if names.len() > options.max_operations {
                return Err(format!("it has more than the limit of {} operations", options.max_operations));
            }
            match reader.operation(&name, path, item, method) {
                Ok(operation) => read.operations.push(operation),
                Err(why) => read.left_out.push((name, why)),
            }
        }
    }
    Ok(read)
}

fn unique(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number: usize| format!("{name}_{number}"));
    std::iter::once(name.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

struct Reader<'a> {
    document: &'a Value,
    refs: Refs<'a>,
    options: &'a Options<'a>,
}

impl<'a> Reader<'a> {
    fn operation(
        &mut self,
        name: &str,
        path: &str,
        item: &'a Value,
        method: &'static str,
    ) -> Result<Operation, String> {
        const MAX_PARAMETERS: usize = 100;
        let operation = &item[method];
        let server = self.server([operation, item, self.document])?;
        let credential = self.credential(operation);
        let mut properties = Map::new();
        let mut required = Vec::new();
        let mut parameters = Vec::<Parameter>::new();
        self.refs.start_operation();
        for declared in items(&operation["parameters"]).iter().chain(items(&item["parameters"])).take(MAX_PARAMETERS) {
            let declared = self.refs.follow(declared);
            let name = text(&declared["name"]);
            let place = match text(&declared["in"]) {
                "path" => Place::Path,
                "query" if credential != Credential::Query(name.to_owned()) => Place::Query,
                "header" if self.is_free_header(name, &credential) => Place::Header,
                "cookie" if declared["required"] == true => return Err(format!("it needs the cookie {}", quote(name))),
                _ if declared.is_null() => return Err(OUTSIDE.to_owned()),
                _ => continue,
            };
            if !(1..=256).contains(&name.len())
                || parameters.iter().any(|other| other.name == name && other.place == place)
            {
                continue;
            }
            let argument = unique(name, |name| name == BODY || properties.contains_key(name));
            let mut schema = self.refs.schema(&declared["schema"]);
            if let (Some(schema), Some(words)) = (schema.as_object_mut(), declared["description"].as_str()) {
                schema.insert("description".to_owned(), one_line(words, MAX_DESCRIPTION_CHARS).into());
            }
            properties.insert(argument.clone(), schema);
            required.extend((place == Place::Path || declared["required"] == true).then(|| argument.clone()));
            parameters.push(Parameter {
                argument,
                name: name.to_owned(),
                place,
                explodes: declared["explode"] != false,
            });
        }

        let body = self.refs.follow(&operation["requestBody"]);
        if body.is_null() && !operation["requestBody"].is_null() {
            return Err(OUTSIDE.to_owned());
        }
        let is_json = |name: &str| name.contains("json");
        let offered = body["content"].as_object().into_iter().flatten();
        let sendable = offered.filter(|(name, _)| is_json(name) || *name == FORM || name.starts_with("text/"));
        let content = sendable.min_by_key(|(name, _)| !is_json(name));
        match content {
            Some((_, content)) => drop(properties.insert(BODY.to_owned(), self.refs.schema(&content["schema"]))),
            None if body["required"] == true => return Err(format!("{} takes no JSON, form or text", quote(path))),
            None => {}
        }
        required.extend((body["required"] == true).then(|| BODY.to_owned()));

        let label = format!("{method} {path}");
        let words = format!("{} {}", text(&operation["summary"]), text(&operation["description"]));
        let description = one_line(if words.trim().is_empty() { &label } else { &words }, MAX_DESCRIPTION_CHARS);
        let schema =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        let spec = ToolSpec::new(name, description, schema);
        let body_type = content.map(|(name, _)| name.clone());
        Ok(Operation { spec, method, server, credential, path: path.to_owned(), parameters, body_type })
    }

    fn is_free_header(&self, name: &str, credential: &Credential) -> bool {
        let name = name.to_ascii_lowercase();
        let holds_key = matches!(credential, Credential::Header(header) if header.eq_ignore_ascii_case(&name));
        !holds_key && !RESERVED_HEADERS.contains(&&*name) && !self.options.fixed_headers.contains(&name)
    }

    /// By the first security scheme that applies. Any that is not a key takes a bearer token.
    fn credential(&self, operation: &'a Value) -> Credential {
        let schemes = &self.document["components"]["securitySchemes"];
        let required = items(&operation["security"]).iter().chain(items(&self.document["security"]));
        let mut names = required.chain([schemes]).filter_map(Value::as_object).flat_map(Map::keys);
        let scheme = names.next().map_or(&Value::Null, |name| self.refs.follow(&schemes[name]));
        match (text(&scheme["type"]), text(&scheme["in"])) {
            ("apiKey", "header") => Credential::Header(text(&scheme["name"]).to_owned()),
            ("apiKey", "query") => Credential::Query(text(&scheme["name"]).to_owned()),
            _ => Credential::Bearer,
        }
    }

    /// The first server that is not refused, from the nearest of `levels` that names any.
    fn server(&self, levels: [&Value; 3]) -> Result<Url, String> {
        const MAX_SERVERS: usize = 16;
        let default = [json!({"url": "/"})];
        let servers = levels.into_iter().map(|level| items(&level["servers"])).find(|servers| !servers.is_empty());
        let mut refusal = String::new();
        for server in servers.unwrap_or(&default).iter().take(MAX_SERVERS) {
            let default_of = |name: &str| Ok(one_line(text(&server["variables"][name]["default"]), 256));
            let address = fill(&one_line(text(&server["url"]), 2048), default_of)?;
            match (self.options.server)(&address) {
                Ok(url) => return Ok(url),
                Err(why) => refusal = why,
            }
        }
        Err(refusal)
    }
}

fn tool_name(words: &str) -> String {
    let words = words.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

/// Replaces each `{name}` in one pass, so that no value is read as a template.
fn fill(template: &str, value: impl Fn(&str) -> Result<String, String>) -> Result<String, String> {
    let mut filled = String::new();
    let mut rest = template;
    while let Some((head, (name, tail))) =
        rest.split_once('{').and_then(|(head, tail)| Some((head, tail.split_once('}')?)))
    {
        filled = filled + head + &value(name)?;
        rest = tail;
    }
    Ok(filled + rest)
}
