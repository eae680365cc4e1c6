//! Servers that other people wrote.

use std::process::Stdio;
use std::sync::Arc;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{Rig, address, eventually, kill, program, until_restarted};

const PYTHON_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/peers/mcp_server.py");

fn peer(path: &str) -> String {
    format!("{}/{path}", std::env::var("WORKFORCE_PEERS").expect("WORKFORCE_PEERS names the peers' folder"))
}

/// Starts a program through a shell that records its id.
async fn recorded(command: &str, script: &str) -> Rig {
    Rig::started(program("sh", &["-c", r#"echo $$ >>starts; exec "$@""#, "sh", command, script, "stdio"])).await
}

#[tokio::test]
#[ignore = "needs .ci/install-peers"]
async fn peer_server_everything_survives_a_kill() {
    let script = peer("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    let rig = recorded(&peer("node/bin/node"), &script).await;
    assert_eq!(rig.call("get-sum", json!({"a": 1, "b": 2})).await.unwrap(), "The sum of 1 and 2 is 3.");
    assert!(rig.call("get-tiny-image", json!({})).await.unwrap().contains("[image: image/png"));
    kill(&rig.lines("starts")[0]);
    until_restarted(&rig, 2).await;
    assert_eq!(rig.call("echo", json!({"message": "again"})).await.unwrap(), "Echo: again");
}

#[tokio::test]
#[ignore = "needs .ci/install-peers"]
async fn peer_python_on_stdio_survives_a_kill_and_announces_changes() {
    let rig = recorded(&peer("python/bin/python"), PYTHON_SERVER).await;
    let tools = rig.tools();
    kill(&rig.call("pid", json!({})).await.unwrap());
    until_restarted(&rig, 2).await;
    assert!(Arc::ptr_eq(&tools, &rig.tools()));
    assert_eq!(rig.call("add", json!({"a": 2, "b": 3})).await.unwrap(), "5");
    rig.call("grow", json!({})).await.unwrap();
    rig.until_it_has("grown").await;
}

async fn listen(transport: &str, port: &str) -> (Child, String) {
    let mut command = Command::new(peer("python/bin/python"));
    let mut child =
        command.args([PYTHON_SERVER, transport, port]).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let port = BufReader::new(child.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
    (child, port)
}

#[tokio::test]
#[ignore = "needs .ci/install-peers"]
async fn peer_python_over_http_and_sse_survives_a_kill() {
    for (transport, path) in [("http", "mcp"), ("sse", "sse")] {
        let (mut child, port) = listen(transport, "0").await;
        let rig = Rig::started(address(format!("http://127.0.0.1:{port}/{path}"))).await;
        let tools = rig.tools();
        assert_eq!(rig.call("add", json!({"a": 2, "b": 3})).await.unwrap(), "5");
        child.kill().await.unwrap();
        assert!(rig.call("pid", json!({})).await.is_err());

        let (child, _) = listen(transport, &port).await;
        eventually(async || rig.ensure().await.is_empty() && rig.tool("pid").is_some()).await;
        assert_eq!(rig.call("pid", json!({})).await.unwrap(), child.id().unwrap().to_string());
        assert!(Arc::ptr_eq(&tools, &rig.tools()));
        if transport == "http" {
            rig.call("grow", json!({})).await.unwrap();
            rig.until_it_has("grown").await;
        }
    }
}
