//! The operations of an OpenAPI 3 description, as tools.

mod refs;
mod request;

use serde_json::{Map, Value, json};
use url::Url;
use workforce_core::text::one_line;
use workforce_core::tool::ToolSpec;

use self::refs::Refs;
use super::{items, quote, text};
use crate::net::Guard;

const METHODS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];
const MAX_OPERATIONS: usize = 1000;
const MAX_DESCRIPTION_CHARS: usize = 1000;
/// A tool's name has 64 characters at most, and a repeated one gets a number.
const MAX_NAME_CHARS: usize = 58;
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

pub(super) struct Api {
    operations: Vec<Operation>,
    guard: Guard,
}

struct Operation {
    spec: ToolSpec,
    method: &'static str,
    server: Url,
    path: String,
    parameters: Vec<Parameter>,
    /// The media type of its body, if it takes one.
    body_type: Option<String>,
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

impl Api {
    /// Reads JSON or YAML that came from `origin`. An operation that cannot be called is left out.
    pub(super) fn read(artifact: &[u8], origin: Option<&str>, guard: &Guard) -> Result<Api, String> {
        let document: Value = (serde_json::from_slice(artifact).or_else(|_| serde_saphyr::from_slice(artifact)))
            .map_err(|error| format!("its description is neither JSON nor YAML: {}", quote(&error.to_string())))?;
        if !document["openapi"].to_string().trim_start_matches('"').starts_with('3') {
            return Err("its description is not OpenAPI 3".to_owned());
        }
        let mut reader = Reader { document: &document, refs: Refs::new(&document), origin, guard };
        let mut operations = Vec::<Operation>::new();
        let mut refusal = "it describes no operation".to_owned();
        for (path, item) in
            document["paths"].as_object().into_iter().flatten().filter(|(path, _)| path.starts_with('/'))
        {
            let item = reader.refs.follow(item);
            for method in METHODS.into_iter().filter(|method| item[method].is_object()) {
                match reader.operation(path, item, method) {
                    Ok(_) if operations.len() == MAX_OPERATIONS => {
                        return Err(format!("it has more than the limit of {MAX_OPERATIONS} operations"));
                    }
                    Ok(mut operation) => {
                        let is_taken = |name: &str| operations.iter().any(|other| other.spec.name == name);
                        operation.spec.name = unique(&operation.spec.name, is_taken);
                        operations.push(operation);
                    }
                    Err(why) => refusal = why,
                }
            }
        }
        if operations.is_empty() { Err(refusal) } else { Ok(Api { operations, guard: guard.clone() }) }
    }

    pub(super) fn tools(&self) -> Vec<ToolSpec> {
        self.operations.iter().map(|operation| operation.spec.clone()).collect()
    }

    pub(super) async fn call(&self, tool: &str, arguments: &Value) -> Result<String, String> {
        let operation = self.operations.iter().find(|operation| operation.spec.name == tool);
        operation.ok_or_else(|| format!("it has no operation {}", quote(tool)))?.call(arguments, &self.guard).await
    }
}

fn unique(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number: usize| format!("{name}_{number}"));
    std::iter::once(name.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

struct Reader<'a> {
    document: &'a Value,
    refs: Refs<'a>,
    origin: Option<&'a str>,
    guard: &'a Guard,
}

impl<'a> Reader<'a> {
    fn operation(&mut self, path: &str, item: &'a Value, method: &'static str) -> Result<Operation, String> {
        const MAX_PARAMETERS: usize = 100;
        let operation = &item[method];
        let server = self.server([operation, item, self.document])?;
        let mut properties = Map::new();
        let mut required = Vec::new();
        let mut parameters = Vec::<Parameter>::new();
        self.refs.start_operation();
        for declared in items(&operation["parameters"]).iter().chain(items(&item["parameters"])).take(MAX_PARAMETERS) {
            let declared = self.refs.follow(declared);
            let name = text(&declared["name"]);
            let place = match text(&declared["in"]) {
                "path" => Place::Path,
                "query" => Place::Query,
                "header" if !RESERVED_HEADERS.contains(&&*name.to_ascii_lowercase()) => Place::Header,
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
        let name = [text(&operation["operationId"]), &label].into_iter().map(tool_name).find(|name| !name.is_empty());
        let words = format!("{} {}", text(&operation["summary"]), text(&operation["description"]));
        let description = one_line(if words.trim().is_empty() { &label } else { &words }, MAX_DESCRIPTION_CHARS);
        let schema =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        let spec = ToolSpec::new(name.unwrap_or_default(), description, schema);
        let body_type = content.map(|(name, _)| name.clone());
        Ok(Operation { spec, method, server, path: path.to_owned(), parameters, body_type })
    }

    /// The first server that passes the guard, from the nearest of `levels` that names any.
    fn server(&self, levels: [&Value; 3]) -> Result<Url, String> {
        const MAX_SERVERS: usize = 16;
        let default = [json!({"url": "/"})];
        let servers = levels.into_iter().map(|level| items(&level["servers"])).find(|servers| !servers.is_empty());
        let origin = self.origin.and_then(|origin| Url::parse(origin).ok());
        let mut refusal = String::new();
        for server in servers.unwrap_or(&default).iter().take(MAX_SERVERS) {
            let default_of = |name: &str| Ok(one_line(text(&server["variables"][name]["default"]), 256));
            let address = fill(&one_line(text(&server["url"]), 2048), default_of)?;
            let url = Url::options().base_url(origin.as_ref()).parse(&address);
            match url
                .map_err(|_| "it names no server by a whole address".to_owned())
                .and_then(|url| self.guard.check(url.as_str()))
            {
                Ok(url) => return Ok(url),
                Err(why) => refusal = why,
            }
        }
        Err(refusal)
    }
}

fn tool_name(words: &str) -> String {
    let words = words.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").chars().take(MAX_NAME_CHARS).collect()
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
