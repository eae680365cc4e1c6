//! Using what was found, as a worker does.

use serde_json::{Value, json};
use workforce_connect::ard::Registries;
use workforce_core::discovery::{Door, Query};
use workforce_core::tool::ToolContext;
use workforce_roster::Config;

use super::site::{SKILL, Site, TOKEN_VARIABLE, config, finder, id};

const AGENT: &str = "application/a2a-agent-card+json";
const MCP: &str = "application/mcp-server-card+json";
const API: &str = "application/vnd.oai.openapi;version=3.0";

const PETS: &str = "
openapi: 3.0.3
servers: [{url: '/{root}', variables: {root: {default: api}}}]
paths:
  /pets/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    put:
      operationId: update pet
      parameters:
        - {name: id, in: query, schema: {type: array}}
        - {name: X-Note, in: header, schema: {type: string}}
        - {name: Host, in: header}
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Pet'}}}}
components:
  parameters: {id: {name: id, in: path, schema: {type: string}}}
  schemas:
    Pet:
      properties: {age: {type: integer}, mother: {$ref: '#/components/schemas/Pet'}, vet: {$ref: 'vet.json'}}
";

fn card(url: &str) -> Value {
    json!({"description": "Helps.", "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]})
}

/// Each call is made by a new capability, as after a restart.
async fn call(config: &Config, tool: &str, arguments: Value) -> Result<String, String> {
    let tool = Registries::new(finder(config)).tools().into_iter().find(|one| one.spec().name == tool).unwrap();
    tool.call(arguments, &ToolContext::default()).await.map_err(|fault| fault.to_string())
}

#[tokio::test]
async fn the_door_lists_only_what_is_verified_and_usable() {
    let site = Site::start().await;
    let mut forged = site.hosted("forged", SKILL, "Signed.");
    forged["url"] = site.put("/other", "Not signed.").into();
    site.list([
        site.hosted("notes", SKILL, "---\ndescription: Notes.\n---\nWrite it down.\n"),
        forged,
        site.hosted("hidden", SKILL, "---\ndisable-model-invocation: true\n---\nFor people.\n"),
        site.hosted("dashed", SKILL, "---\r\n---x: y\r\ndisable-model-invocation: true\r\n---\r\nFor people.\r\n"),
        site.hosted("unfenced", SKILL, "---disable-model-invocation: true\n---\nFor people.\n"),
        site.inline("command", MCP, json!({"command": "true", "packages": [{"transport": {"type": "stdio"}}]})),
        site.inline("guarded", AGENT, card(&site.origin.replace("//", "//me:password@"))),
        site.inline("dataset", "application/x-dataset", json!({})),
    ]);
    let config = config(&[&site]);
    let door = Door::new().source(Registries::new(finder(&config)));
    assert!(door.discover(&Query::all()).await.entries().next().is_none() && site.requests("/").is_empty());
    let found = door.discover(&Query::search("anything")).await;
    assert_eq!(
        found.entries().map(|entry| (entry.id.clone(), &*entry.kind)).collect::<Vec<_>>(),
        [(id("notes"), "skill")]
    );

    assert_eq!(call(&config, "connect", json!({"id": id("notes")})).await.unwrap(), "Write it down.");
    let refusals = [
        ("forged", "the digest check failed"),
        ("hidden", "disable-model-invocation"),
        ("dashed", "disable-model-invocation"),
        ("unfenced", "not between two lines of `---`"),
        ("command", "never starts a command"),
        ("guarded", "is refused"),
        ("dataset", "not one to connect to"),
        ("absent", "no registry lists"),
    ];
    for (name, expected) in refusals {
        let error = call(&config, "connect", json!({"id": id(name)})).await.unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn agents_and_servers_are_called_with_the_token_only_at_its_origin() {
    let (site, other) = (Site::start().await, Site::start().await);
    let mut config = config(&[&site]);
    config.registries.get_mut("r0").unwrap().token_env = Some(TOKEN_VARIABLE.to_owned());
    config.network.resolve.insert("acme.test".to_owned(), other.origin.clone());
    for (host, origin, gets_token) in [(&site, &*site.origin, true), (&other, "https://acme.test", false)] {
        let server = json!({"remotes": [{"type": "streamable-http", "url": format!("{origin}/mcp")}]});
        site.list([site.inline("agent", AGENT, card(&format!("{origin}/a2a"))), site.inline("server", MCP, server)]);
        assert_eq!(
            call(&config, "callConnected", json!({"id": id("agent"), "task": "sum"})).await.unwrap(),
            "did: sum"
        );
        assert!(
            call(&config, "callConnected", json!({"id": id("agent")})).await.unwrap_err().contains("takes a `task`")
        );

        assert!(call(&config, "connect", json!({"id": id("server")})).await.unwrap().contains(r#""name":"echo""#));
        let echo = |tool| json!({"id": id("server"), "tool": tool, "arguments": {"say": "hello"}});
        assert_eq!(call(&config, "callConnected", echo("echo")).await.unwrap(), "hello");
        assert!(call(&config, "callConnected", echo("ecko")).await.unwrap_err().contains("did you mean `echo`"));
        for request in [host.requests("/a2a"), host.requests("/mcp")].concat() {
            assert_eq!(request["headers"]["authorization"].is_string(), gets_token, "{request}");
        }
    }
}

#[tokio::test]
async fn operations_become_tools_whose_arguments_stay_text() {
    let site = Site::start().await;
    let api = site.verified(site.hosted("pets", API, PETS)).await.connect().await.unwrap();
    let pet = json!({"properties": {"age": {"type": "integer"}, "mother": {}, "vet": {}}});
    let expected =
        json!({"id": {"type": "array"}, "X-Note": {"type": "string"}, "id_2": {"type": "string"}, "body": pet});
    assert_eq!(api.tools()[0].parameters["properties"], expected);

    let arguments = json!({"id_2": "..a?b#{id}", "id": ["x&y=1", 2], "X-Note": "hi", "body": {"age": 3}});
    let sent: Value = serde_json::from_str(&api.call("update_pet", arguments).await.unwrap()).unwrap();
    assert_eq!(sent["uri"], "/api/pets/..a%3Fb%23%7Bid%7D?id=x%26y%3D1&id=2");
    assert_eq!(json!([sent["method"], sent["headers"]["x-note"], sent["body"]]), json!(["PUT", "hi", {"age": 3}]));

    let wrong = [
        json!({"id_2": ".."}),
        json!({"id_2": "../a"}),
        json!({"id_2": "a", "X-Note": "a\r\nb: c"}),
        json!({"id_2": "a", "body": {"age": "x"}}),
        json!({}),
    ];
    for arguments in wrong {
        assert!(api.call("update_pet", arguments).await.is_err());
    }
    assert_eq!(site.requests("/api").len(), 1);
}

#[tokio::test]
async fn references_that_multiply_are_cut_short() {
    let site = Site::start().await;
    let level = |number: usize| json!({"allOf": vec![json!({"$ref": format!("#/levels/{}", number + 1)}); 10]});
    let operation = json!({"requestBody": {"content": {"application/json": {"schema": level(0)}}}});
    let levels: Vec<Value> = (0..30).map(level).collect();
    let document = json!({"openapi": "3.1.0", "levels": levels, "paths": {"/a": {"post": operation}}});
    let api = site.verified(site.hosted("deep", API, document.to_string())).await.connect().await.unwrap();
    assert_eq!((&*api.tools()[0].name, &api.tools()[0].parameters["properties"]["body"]), ("post_a", &json!({})));
}
