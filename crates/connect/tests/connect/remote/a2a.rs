//! One A2A agent.

use std::sync::Arc;

use serde_json::{Value, json};
use workforce_connect::net::configured_client;
use workforce_connect::remote::a2a_client;
use workforce_core::remote::Health;
use workforce_core::tool::ToolContext;
use workforce_roster::{Protocol, Remote};

use super::mock::*;

fn task(state: &str) -> Value {
    json!({"id": "t/1", "status": {"state": state, "message": {"parts": [{"text": "a note"}]}}})
}

#[tokio::test]
async fn a_task_is_followed_to_its_end_through_a_failed_poll() {
    let mock = Mock::agent("");
    mock.rpc("SendMessage", [json!({"task": task("TASK_STATE_SUBMITTED")})]);
    let mut done = task("TASK_STATE_COMPLETED");
    done["artifacts"] = json!([{"parts": [{"text": "si"}, {"text": "gned"}, {"data": {"a": 1}}]}]);
    let polls = [(200, task("TASK_STATE_WORKING")), (503, Value::Null), (200, done)];
    mock.script("GetTask", polls.map(|(status, task)| Reply::Json(status, json!({"result": task}))));
    let worker = agent_at(&mock.url).await;
    assert_eq!((&*worker.id, &*worker.description, worker.protocol), ("far", "Reads contracts.", "a2a"));
    assert_eq!((worker.tags.join(" "), worker.examples.join(" ")), ("law tax".into(), "Check this NDA".into()));
    assert_eq!(ask(&worker, "sign").await.unwrap(), "signed\n{\"a\":1}");
    let [sent] = &mock.seen("SendMessage")[..] else { panic!("it was sent more than once") };
    assert_eq!(sent.body["params"]["message"]["parts"], json!([{"text": "sign"}]));
    assert_eq!(sent.headers["a2a-version"], "1.0");
    assert_eq!(sent.headers["authorization"], format!("Bearer {TOKEN}"));
    assert!(mock.seen("CancelTask").is_empty());
}

#[tokio::test]
async fn an_old_agent_is_found_at_the_old_path_and_spoken_to_in_its_words() {
    let mock = Mock::new();
    mock.on("/.well-known/agent.json", json!({"name": "Old", "url": mock.url, "protocolVersion": "0.3.0"}));
    mock.rpc("message/send", [task("working")]);
    mock.rpc("tasks/get", [task("completed")]);
    assert_eq!(ask(&*agent_at(&mock.url).await, "hi").await.unwrap(), "a note");
    assert_eq!(
        mock.seen("message/send")[0].body["params"]["message"]["parts"],
        json!([{"kind": "text", "text": "hi"}])
    );
}

#[tokio::test]
async fn a_found_card_is_called_over_http_and_json() {
    let mock = Mock::new();
    mock.on("/a/acme/message:send", json!({"task": task("TASK_STATE_WORKING")}));
    mock.on("/a/acme/tasks/t%2F1", task("TASK_STATE_COMPLETED"));
    let mut found = card(&format!("{}/a", mock.url), "HTTP+JSON");
    found["supportedInterfaces"][0]["tenant"] = json!("acme");
    let (client, addresses) = a2a_client(&found, configured_client(), None).unwrap();
    assert_eq!(addresses, [format!("{}/a", mock.url)]);
    assert_eq!(client.perform("hi", &ToolContext::default()).await.unwrap(), "a note");
    for unusable in [card(&mock.url, "GRPC"), json!([]), Value::Null] {
        assert!(a2a_client(&unusable, configured_client(), None).err().unwrap().contains("no JSON-RPC"));
    }
}

#[tokio::test]
async fn each_bad_end_is_a_clear_error_with_no_token() {
    let mock = Mock::agent("");
    let worker = agent_at(&mock.url).await;
    let ended = |state| json!({"result": {"task": task(state)}});
    for (status, body, expected) in [
        (200, ended("TASK_STATE_INPUT_REQUIRED"), "needs more input: a note"),
        (200, ended("TASK_STATE_FAILED"), "failed the task: a note"),
        (200, ended("TASK_STATE_REJECTED"), "rejected the task"),
        (200, json!({"error": {"code": -32602, "message": format!("bad {TOKEN}")}}), "-32602: bad [redacted]"),
        (401, json!({"error": format!("{TOKEN} {}", "x".repeat(9999))}), "401 Unauthorized: [redacted]"),
        (200, json!({"result": 7}), "neither a task nor a message"),
        (200, json!([]), "did not answer in JSON-RPC"),
        (200, json!("x".repeat(5 << 20)), "cannot be read"),
    ] {
        mock.script("SendMessage", [Reply::Json(status, body)]);
        let fault = ask(&worker, "hi").await.unwrap_err();
        assert!(fault.contains(expected) && !fault.contains(TOKEN) && fault.len() < 1200, "{fault}");
    }
    assert!(mock.seen("CancelTask").is_empty(), "the task that waits for input is kept for its answer");
}

#[tokio::test]
async fn a_dropped_call_cancels_the_task_even_before_its_id_is_known() {
    for dropped_at in ["SendMessage", "GetTask"] {
        let (mock, signal) = (Mock::agent(""), Arc::new(tokio::sync::Notify::new()));
        mock.script(
            "SendMessage",
            [Reply::After(signal.clone(), json!({"result": {"task": task("TASK_STATE_WORKING")}}))],
        );
        mock.rpc("GetTask", [task("TASK_STATE_WORKING")]);
        let worker = agent_at(&mock.url).await;
        if dropped_at == "GetTask" {
            signal.notify_one();
        }
        tokio::select! {
            ended = ask(&worker, "hi") => panic!("{ended:?}"),
            _ = mock.wait_for(dropped_at) => signal.notify_one(),
        }
        assert_eq!(mock.wait_for("CancelTask").await.body["params"]["id"], "t/1");
    }
}

#[tokio::test]
async fn an_address_on_another_origin_gets_no_token_and_must_pass_the_guard() {
    let (front, other) = (Mock::new(), Mock::agent("from the other"));
    front.on(CARD, card(&other.url, "JSONRPC"));
    assert_eq!(ask(&*agent_at(&front.url).await, "hi").await.unwrap(), "from the other");
    assert!(front.seen(CARD)[0].headers.contains_key("authorization"));
    assert!(!other.seen("SendMessage")[0].headers.contains_key("authorization"));

    front.on(CARD, card(&other.url.replace("://", "://user@"), "JSONRPC"));
    let remotes = configured(remote(Protocol::A2a, &[&front.url]));
    assert!(ask(&*first(&remotes).await, "hi").await.unwrap_err().contains("card that cannot be used"));
    assert_eq!(other.seen("SendMessage").len(), 1);
}

#[tokio::test]
async fn a_card_is_bounded() {
    let mock = Mock::new();
    let mut huge = card(&mock.url, "JSONRPC");
    huge["description"] = json!("word ".repeat(9999));
    let many: Vec<_> = (0..999).map(|number| format!("{number}{}", "x".repeat(999))).collect();
    huge["skills"] = json!([{"tags": many, "examples": many}]);
    mock.on(CARD, huge);
    let worker = agent_at(&mock.url).await;
    assert_eq!((worker.description.chars().count(), worker.tags.len(), worker.examples.len()), (1024, 32, 16));
    assert_eq!(worker.tags[0].chars().count(), 64);
}

#[tokio::test]
async fn a_reload_keeps_an_unchanged_remote() {
    let mock = Mock::agent("");
    let settings = remote(Protocol::A2a, &[&mock.url]);
    let remotes = configured(settings.clone());
    once_it_is(Health::Active, &remotes).await;
    let before = remotes.workers().await;
    remotes.configure(&[("far".to_owned(), settings.clone())].into());
    assert!(Arc::ptr_eq(&before[0], &remotes.workers().await[0]));
    assert_eq!((mock.seen(CARD).len(), remotes.problems().len()), (1, 0));

    remotes.configure(&[("far".to_owned(), Remote { description: Some("Ours.".into()), ..settings.clone() })].into());
    assert_eq!(first(&remotes).await.description, "Ours.");
    remotes.configure(&[("far".to_owned(), Remote { token_env: Some("WORKFORCE_UNSET".into()), ..settings })].into());
    assert_eq!(first(&remotes).await.health, Health::Inactive);
    assert_eq!(remotes.problems(), ["remote `far`: `WORKFORCE_UNSET` is not set"]);
}
