//! Snapshots of what programs rely on: commands, JSON, routes and the keys of files. Words for people are left out.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde_json::{Value, json};
use workforce::Server;
use workforce_tests::{Binary, Project, assert_snapshot};

use crate::support::*;

const WIDEST_VALUE: usize = 100;

/// The items under each heading of a command's help, each on one line, with two spaces before its description.
fn help(binary: &Binary, command: &str) -> BTreeMap<String, Vec<String>> {
    let words: Vec<&str> = command.split_whitespace().chain(["-h"]).collect();
    let text = binary.run(&words).exits(0).stdout;
    let (mut sections, mut heading) = (BTreeMap::<String, Vec<String>>::new(), "");
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let (item, indent) = (line.trim(), line.len() - line.trim_start().len());
        if let Some(usage) = line.strip_prefix("Usage: ") {
            sections.insert("Usage".into(), vec![usage.into()]);
        } else if indent == 0 {
            heading = line.trim_end_matches(':');
        } else if indent <= 6 {
            sections.entry(heading.into()).or_default().push(item.into());
        } else if let Some(last) = sections.get_mut(heading).and_then(|items| items.last_mut()) {
            *last += &format!("  {item}");
        }
    }
    sections
}

/// The help of `command` and of every command under it, by their words.
fn commands(binary: &Binary, command: &str) -> BTreeMap<String, BTreeMap<String, Vec<String>>> {
    let own = help(binary, command);
    let names = own.get("Commands").into_iter().flatten().filter_map(|item| item.split(' ').next());
    let under =
        names.filter(|name| *name != "help").flat_map(|name| commands(binary, format!("{command} {name}").trim()));
    under.chain([(command.to_owned(), own.clone())]).collect()
}

#[test]
fn snapshot_of_commands_and_flags() {
    let (project, mut lines) = (Project::new(&[]), Vec::new());
    for (command, help) in commands(&binary(&project), "") {
        let command = format!("workforce {command}").trim().to_owned();
        lines.push(format!("{command}: {}", help["Usage"][0]));
        let headings = ["Arguments", "Options"].into_iter().chain((command == "workforce").then_some("Global options"));
        for item in headings.filter_map(|heading| help.get(heading)).flatten().filter(|item| !item.starts_with("-h,")) {
            let (name, description) = item.split_once("  ").unwrap_or((item, ""));
            let notes = description.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
            let notes: String = notes.filter(|note| note.contains(": ")).flat_map(|note| [" [", note, "]"]).collect();
            lines.push(format!("{command}: {name}{}", notes.replace("  ", " ")));
        }
    }
    assert_snapshot("commands.txt", lines);
}

/// The path and type of everything in `value`.
fn shape(path: &str, value: &Value) -> Vec<String> {
    // What is inside these is the user's own, or is keyed by a digest.
    let is_open = [".arguments", ".parameters", ".definitions"].iter().any(|field| path.ends_with(field));
    let (kind, inside): (_, Vec<_>) = match value {
        Value::Object(_) if is_open => ("object", Vec::new()),
        Value::Object(fields) => {
            ("object", fields.iter().flat_map(|(name, field)| shape(&format!("{path}.{name}"), field)).collect())
        }
        Value::Array(items) => ("array", items.iter().flat_map(|item| shape(&format!("{path}[]"), item)).collect()),
        Value::String(_) => ("string", Vec::new()),
        Value::Number(_) => ("number", Vec::new()),
        Value::Bool(_) => ("boolean", Vec::new()),
        Value::Null => ("null", Vec::new()),
    };
    [vec![format!("{path} {kind}")], inside].concat()
}

#[test]
fn snapshot_of_what_each_command_prints_as_json() {
    let far = example();
    far.write("workforce.toml", "[serve]\nsigning_key_env = \"KEY\"");
    let server = Process::start(&binary(&far).env("KEY", "22".repeat(32)), "serve");
    let project = Project::new(&[]);
    let binary = binary(&project);
    let (mut lines, mut seen) = (Vec::new(), BTreeSet::new());
    // `command` is what the snapshot calls it, and holds the flags that change the shape.
    let mut json = |command: &str, rest: &[&str]| {
        let printed = binary.run(&[&["--json"], &*command.split(' ').collect::<Vec<_>>(), rest].concat()).json();
        lines.extend(shape(&format!("{command}: $"), &printed));
        seen.insert(command.to_owned());
        printed
    };
    let (task, id) = ("How long does a refund take?", |run: Value| run["run"].as_str().unwrap().to_owned());

    json("init", &[]);
    json("init", &[]);
    json("test", &[]);
    json("ls", &[]);
    json("prompt", &["front-desk"]);
    json("inventory plan", &[]);
    json("inventory sync", &[]);
    json("inventory log", &[]);
    json("discover", &["--limit", "1"]);
    json("discover", &["--domain", "none"]);
    json("discover --detail full", &["refund"]);
    json("hire", &["temp", "--description", "Helps.", "--instructions", "Help."]);
    json("fire", &["hired.temp"]);
    let done = id(json("run", &["front-desk", task, "--conversation", "one"]));
    json("runs resume", &[&done]);
    json("runs", &[]);

    project
        .write("org/workers/asks/WORKER.md", "---\ndescription: Asks first.\napprove: [delegate]\ntypo: 1\n---\nAsk.");
    for command in ["runs approve", "runs deny", "runs cancel"] {
        let waiting = id(json("run", &["asks", task]));
        json(command, &[&waiting]);
        json("runs show", &[&waiting]);
    }
    json("runs prune", &[]);
    json("check", &[]);
    json("new worker", &["other"]);
    json("new team", &["others"]);
    json("new skill", &["other"]);

    let editor = json!({"mcpServers": {"notes": {"command": "true"}}});
    std::fs::write(project.folder().join(".mcp.json"), editor.to_string()).unwrap();
    let services = json("services", &[]);
    let notes = services.as_array().unwrap().iter().find(|service| service["name"] == "notes").unwrap();
    json("services use", &[notes["id"].as_str().unwrap()]);
    project.write("workforce.toml", &format!("[registries.far]\nurl = \"{}/ard\"", server.site.url));
    json("trust", &[]);
    json("find", &["refund"]);
    std::fs::remove_dir_all(project.root().join("org/skills/take-complaint")).unwrap();
    json("find --install", &["urn:air:workforce.localhost:skill:take-complaint"]);

    // `chat` prints as `run` does, `Process` reads what `serve` and `dev` print, and `schema` is `files.txt`.
    // `state copy` needs a server, so its own test pins it.
    let elsewhere =
        ["", "chat", "completions", "dev", "inventory", "mcp", "new", "schema", "serve", "state", "state copy"];
    let unseen: Vec<_> = commands(&binary, "").into_keys().filter(|command| !seen.contains(command)).collect();
    assert_eq!(unseen, elsewhere, "a new command's JSON belongs in this snapshot");
    assert_snapshot("json.txt", lines);
}

/// A schema with no words for people. A property of one of these names is an object, and so stays.
fn without_prose(schema: &Value) -> Value {
    let is_prose = |name: &str, field: &Value| matches!(name, "description" | "summary" | "title") && field.is_string();
    match schema {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, field)| !is_prose(name, field));
            kept.map(|(name, field)| (name.clone(), without_prose(field))).collect()
        }
        Value::Array(items) => items.iter().map(without_prose).collect(),
        other => other.clone(),
    }
}

/// `value` in short lines that stand alone, so that adding to it changes few of them.
fn outline(path: &str, value: &Value) -> Vec<String> {
    let splits =
        value.to_string().len() > WIDEST_VALUE || value.get("properties").is_some() || path.ends_with("properties");
    match value {
        Value::Object(fields) if splits => {
            fields.iter().flat_map(|(name, field)| outline(format!("{path} {name}").trim(), field)).collect()
        }
        Value::Array(items) if splits => {
            // An event's variant goes by its tag, and a parameter by its name.
            let label =
                |item: &Value| item.pointer("/properties/type/const").or(item.get("name"))?.as_str().map(str::to_owned);
            items
                .iter()
                .flat_map(|item| outline(&format!("{path}[{}]", label(item).unwrap_or_default()), item))
                .collect()
        }
        _ => vec![format!("{path} = {value}")],
    }
}

#[test]
fn snapshot_of_the_keys_of_files() {
    let schemas = binary(&Project::new(&[])).run(&["schema"]).exits(0).json();
    assert_snapshot("files.txt", outline("", &without_prose(&schemas)));
}

#[tokio::test]
async fn snapshot_of_routes_and_their_shapes() {
    let project = shop().worker("faulty", "Has a problem.", "typo: 1");
    let team = scripted(&project).0.open().await.unwrap();
    let router = Server::new(&team).router().await.unwrap();
    // A router lists its paths nowhere but in its debug output.
    let described = format!("{router:?}");
    let is_public =
        |path: &&str| path.starts_with('/') && !path.starts_with("/console/") && !path.contains("__private");
    let (site, mut lines) = (Site::of(router).await, Vec::new());
    for path in described.split('"').filter(is_public) {
        let refused = send(site.request(Method::TRACE, &path.replace("{id}", "desk"))).await;
        let methods = refused.headers.get("allow").map_or("ANY", |allowed| allowed.to_str().unwrap());
        lines.extend(
            methods.split(',').map(|method| format!("{path} {}", method.trim())).filter(|line| !line.ends_with("HEAD")),
        );
    }
    assert_snapshot("routes.txt", lines);

    let mut document = without_prose(&site.get("/openapi.json").await.is(200));
    document.as_object_mut().unwrap().remove("info");
    let mut lines = outline("", &document);
    // The document leaves these open.
    lines.extend(shape("GET /v1/problems: $", &site.get("/v1/problems").await.is(200)));
    lines.extend(shape("GET /v1/workers/{id}: $.prompt", &site.get("/v1/workers/desk").await.is(200)["prompt"]));
    assert_snapshot("openapi.txt", lines);
}
