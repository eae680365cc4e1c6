//! Outside callers share a token, and still cannot reach each other's work or hold the server up.

use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::a2a::{message, rpc};
use crate::support::*;

const RANDOM_ID: &str = "3f2b8c1e-9d47-4a6b-b0e5-7c1d2e8f9a34";

#[tokio::test]
async fn a_caller_lists_only_the_tasks_of_a_context_that_it_holds() {
    let project = shop();
    let (operator, ..) = serve(&project).await;
    let caller = operator.with_token(Some(&caller_token()));
    let mut tasks = Vec::new();
    for text in ["mine", "theirs"] {
        tasks.push(rpc(&caller, "desk", "SendMessage", message(text)).await.is(200)["result"]["task"].clone());
    }
    let count = async |site: &Site, filter: Value| {
        rpc(site, "desk", "ListTasks", filter).await.is(200)["result"]["tasks"].as_array().map_or(0, Vec::len)
    };
    assert_eq!(count(&caller, json!({})).await, 0);
    assert_eq!(count(&caller, json!({"contextId": tasks[0]["contextId"]})).await, 1);
    assert_eq!(count(&operator, json!({})).await, 2);
}

#[tokio::test]
async fn a_callers_conversation_needs_an_id_that_cannot_be_guessed() {
    let project = shop();
    let caller = serve(&project).await.0.with_token(Some(&caller_token()));
    for (id, is_taken) in [("session-1", false), (RANDOM_ID, true)] {
        let mut by_a2a = message("hi");
        by_a2a["message"]["contextId"] = json!(id);
        let execute = caller.request(Method::POST, "/api/v1/execute/org.desk").header("x-session-id", id);
        for answered in [
            rpc(&caller, "desk", "SendMessage", by_a2a).await,
            caller.post("/agents/desk/run", json!({"input": "hi", "sessionId": id})).await,
            send(execute.json(&json!({"input": {"task": "hi"}}))).await,
        ] {
            let expected = if is_taken { "desk heard 1" } else { "random UUID" };
            assert!(answered.text.contains(expected), "{id}: {}", answered.text);
        }
    }
}

#[tokio::test]
async fn a_caller_cannot_take_anothers_node() {
    let project = shop();
    let (operator, ..) = serve(&project).await;
    let caller = operator.with_token(Some(&caller_token()));
    let register = async |site: &Site, id: &str, path: &str, instance: &str| {
        let base_url = format!("{}/{path}", site.url);
        let node = json!({"id": id, "base_url": base_url, "instance_id": instance, "reasoners": [{"id": "shout"}]});
        site.post("/api/v1/nodes/register", node).await.status
    };
    assert_eq!(register(&operator, "ours", "a", "one").await, 201);
    assert_eq!(register(&caller, "ours", "a", "one").await, 409);
    caller.post("/api/v1/nodes/ours/shutdown", json!({})).await.is(409);

    assert_eq!(register(&caller, "theirs", "a", "one").await, 201);
    assert_eq!(register(&caller, "theirs", "a", "one").await, 201);
    assert_eq!(register(&caller, "theirs", "a", "two").await, 409);
    assert_eq!(register(&caller, "theirs", "b", "one").await, 409);
    send(caller.request(Method::DELETE, "/api/v1/nodes/theirs")).await.is(403);
    send(operator.request(Method::DELETE, "/api/v1/nodes/theirs")).await.is(200);
    assert_eq!(register(&caller, "theirs", "b", "two").await, 201);
}

#[tokio::test(flavor = "multi_thread")]
async fn readers_that_stop_reading_hold_nobody_up() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let mut stalled = Vec::new();
    for _ in 0..3 {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(1024).unwrap();
        let mut stream = socket.connect(site.url.trim_start_matches("http://").parse().unwrap()).await.unwrap();
        let head = format!("GET /v1/events HTTP/1.1\r\nhost: localhost\r\nx-api-key: {OPERATOR_TOKEN}\r\n\r\n");
        stream.write_all(head.as_bytes()).await.unwrap();
        stream.readable().await.unwrap();
        stalled.push(stream);
    }
    // Together these are far more than a socket's buffers hold.
    let task =
        json!({"worker": "billing.orders", "task": json!({"order": 1, "note": "x".repeat(300_000)}).to_string()});
    let work = async {
        for _ in 0..20 {
            assert_eq!(site.post("/v1/runs?wait=true", task.clone()).await.is(200)["status"], "completed");
            site.get("/v1/runs?limit=1").await.is(200);
        }
    };
    // The deadline only ends a test that has failed, before the server would cut the readers off.
    tokio::time::timeout(std::time::Duration::from_secs(55), work).await.unwrap();
}
