use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

pub(crate) async fn rpc(site: &Site, version: &str, method: &str, mut params: Value) -> Value {
    let mut request = site
        .request(Method::POST, "/mcp")
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", version);
    if version == "2026-07-28" {
        params["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}});
        request = params["name"]
            .as_str()
            .into_iter()
            .fold(request.header("mcp-method", method), |request, name| request.header("mcp-name", name));
    }
    let answered = send(request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))).await;
    answered.events().pop().map_or(answered.json, |(_, message)| message)
}

fn hello() -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}})
}

#[tokio::test]
async fn both_eras_get_the_four_tools_over_the_outside_callers_reach() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    assert_eq!(rpc(&site, "2025-06-18", "initialize", hello()).await["result"]["serverInfo"]["name"], "workforce");
    assert!(rpc(&site, "2026-07-28", "server/discover", json!({})).await["result"]["supportedVersions"].is_array());
    for version in ["2025-06-18", "2026-07-28"] {
        assert_eq!(
            each(&rpc(&site, version, "tools/list", json!({})).await["result"]["tools"], "name"),
            ["discover", "loadSkill", "readResource", "delegate"]
        );
        let call = async |name: &str, arguments: Value| {
            let result =
                rpc(&site, version, "tools/call", json!({"name": name, "arguments": arguments})).await["result"]
                    .clone();
            (result["content"][0]["text"].as_str().unwrap().to_owned(), result["isError"] == true)
        };
        let (found, _) = call("discover", json!({})).await;
        assert!(found.contains("billing.refunds") && !found.contains("secret"), "{found}");
        assert_eq!(call("loadSkill", json!({"name": "greet"})).await, ("Body of greet.".into(), false));
        assert!(call("readResource", json!({"uri": "resource://hours"})).await.0.contains("at nine"));
        assert_eq!(call("delegate", json!({"worker": "desk", "task": "hi"})).await, ("desk heard 1: hi".into(), false));
        assert!(call("delegate", json!({"worker": "secret-admin", "task": "hi"})).await.1);
        assert!(call("loadSkill", json!({"name": "secret-skill"})).await.1);
        assert!(
            call("delegate", json!({"worker": "billing.refunds", "task": "call pay"}))
                .await
                .0
                .contains("waits for approval")
        );
        assert_eq!(each(&rpc(&site, version, "prompts/list", json!({})).await["result"]["prompts"], "name"), ["greet"]);
        assert_eq!(
            rpc(&site, version, "prompts/get", json!({"name": "greet"})).await["result"]["messages"][0]["content"]["text"],
            "Body of greet."
        );
        assert_eq!(
            each(&rpc(&site, version, "resources/list", json!({})).await["result"]["resources"], "uri"),
            ["resource://hours"]
        );
        assert_eq!(rpc(&site, version, "tools/call", json!({"name": "hire"})).await["error"]["code"], -32602);
    }
}

#[test]
fn on_stdio_it_writes_only_the_protocol_and_ends_with_its_input() {
    let project = example();
    let mut child = binary(&project)
        .command(&["mcp"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut input, mut lines) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello()})).unwrap();
    assert_eq!(next()["id"], 1);
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
    let params =
        json!({"name": "delegate", "arguments": {"worker": "front-desk", "task": "How long does a refund take?"}});
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params})).unwrap();
    assert!(next()["result"]["content"][0]["text"].as_str().unwrap().contains("5 to 7 business days"));
    drop(input);
    assert!(child.wait().unwrap().success());
}
