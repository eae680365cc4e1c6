//! Nodes that register themselves.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use workforce_connect::net::Guard;
use workforce_connect::remote::Sender::Operator;
use workforce_connect::remote::{NodeError, Nodes};
use workforce_core::remote::Health;
use workforce_core::store::Store;
use workforce_roster::{NetworkSettings, NodeSettings};
use workforce_store::MemoryStore;

use super::mock::*;

fn guard(allow_loopback: bool) -> Guard {
    Guard::new(&NetworkSettings::default(), allow_loopback).unwrap()
}

fn body(mock: &Mock) -> Value {
    json!({
        "id": "ml", "base_url": mock.url, "health_status": "healthy",
        "reasoners": [
            {"id": "any", "input_schema": {"type": "object", "properties": {}}},
            {"id": "text", "input_schema": {"properties": {"q": {"type": "string"}}, "required": ["q"]}},
            {"id": "typed", "input_schema": {"properties": {"n": {"type": "integer"}}, "required": ["n"]}},
        ],
        "skills": [{"id": "count"}],
        "metadata": {"custom": {"descriptions": {"any": "Does all."}, "examples": {"text": [{"input": {"q": "why?"}}]}}},
    })
}

async fn registered(body: &Value) -> (Nodes, Arc<dyn Store>) {
    let store: Arc<dyn Store> = Arc::new(MemoryStore::default());
    let nodes = Nodes::new(store.clone());
    nodes.register(body, &guard(true), Operator).await.unwrap();
    (nodes, store)
}

async fn health(nodes: &Nodes) -> Health {
    nodes.list().await.unwrap()[0].health
}

#[tokio::test]
async fn reasoners_are_workers_that_take_text_where_their_schema_allows() {
    let mock = Mock::new();
    let (nodes, _) = registered(&body(&mock)).await;
    let workers = nodes.workers().await.unwrap();
    let listed: Vec<_> = workers.iter().map(|worker| (&*worker.id, worker.input.is_some(), worker.is_node)).collect();
    assert_eq!(listed, [("ml.any", false, true), ("ml.text", false, true), ("ml.typed", true, true)]);
    assert_eq!((&*workers[0].description, &*workers[1].examples[0]), ("Does all.", "why?"));
    for (at, task, input) in [
        (0, "hi", json!({"task": "hi"})),
        (0, r#"{"a":1}"#, json!({"a": 1})),
        (1, "hi", json!({"q": "hi"})),
        (1, r#"{"q":"hi"}"#, json!({"q": "hi"})),
        (1, r#"{"a":1}"#, json!({"q": r#"{"a":1}"#})),
        (2, r#"{"n":1}"#, json!({"n": 1})),
    ] {
        let path = workers[at].id.replace("ml.", "/reasoners/");
        mock.on(&path, json!("done"));
        assert_eq!(ask(&workers[at], task).await.unwrap(), "done");
        let sent = mock.seen(&path).pop().unwrap();
        assert_eq!((sent.body, sent.headers.contains_key("x-execution-id")), (input, false));
    }
    assert!(ask(&workers[2], "hi").await.unwrap_err().contains("JSON object"));
    mock.on("/skills/count", json!({"n": 2}));
    assert_eq!(nodes.call_skill("ml", "count", &json!({}), "e").await.unwrap(), json!({"n": 2}));
    assert!(nodes.call_skill("ml", "any", &json!({}), "e").await.unwrap_err().contains("no skill `any`"));
}

#[tokio::test]
async fn a_wrong_registration_is_refused_with_its_place() {
    let mock = Mock::new();
    let nodes = Nodes::new(Arc::new(MemoryStore::default()));
    let many: Value = (0..501).map(|number| json!({"id": number.to_string()})).collect();
    for (key, value, expected) in [
        ("id", json!("a.b"), "`id`"),
        ("id", json!("org"), "`id`"),
        ("base_url", Value::Null, "`base_url`"),
        ("reasoners", json!([{"id": "a"}, {"id": "a:b"}]), "reasoners[1]"),
        ("reasoners", json!([{"id": "a"}, {"id": "a"}]), "given twice"),
        ("reasoners", many, "at most 500"),
        ("skills", json!([{"id": "a", "input_schema": 1}]), "skills[0]: `input_schema`"),
        ("lifecycle_status", json!("odd"), "status"),
    ] {
        let mut wrong = body(&mock);
        wrong[key] = value;
        let fault = nodes.register(&wrong, &guard(true), Operator).await.unwrap_err();
        assert!(matches!(&fault, NodeError::Invalid(why) if why.contains(expected)), "{fault}");
    }
    assert!(
        nodes.register(&body(&mock), &guard(false), Operator).await.unwrap_err().to_string().contains("is refused")
    );
    assert_eq!(nodes.heartbeat("ml", None, Operator, None).await, Err(NodeError::Unknown("ml".into())));
}

#[tokio::test]
async fn health_decays_when_the_beats_stop() {
    let mock = Mock::new();
    for (interval, timeout, silence, expected) in [
        ("2s", None, 1, Health::Active),
        ("2s", None, 15, Health::Degraded),
        ("2s", None, 31, Health::Inactive),
        ("1m", None, 61, Health::Active),
        ("1m", None, 120, Health::Degraded),
        ("1m", None, 181, Health::Inactive),
        ("1m", Some(5.0), 6, Health::Inactive),
    ] {
        let mut body = body(&mock);
        body["communication_config"] = json!({"heartbeat_interval": interval});
        let (_, store) = registered(&body).await;
        let beat = json!({"at": Timestamp::now() - SignedDuration::from_secs(silence), "lifecycle": "ready"});
        store.put_item("node-heartbeat", "ml", Some(beat)).await.unwrap();
        let nodes = Nodes::new(store);
        nodes.configure(&NodeSettings { timeout, ..NodeSettings::default() }, guard(false));
        assert_eq!(nodes.workers().await.unwrap()[0].health, expected, "{interval} {silence}");
        nodes.heartbeat("ml", None, Operator, None).await.unwrap();
        assert_eq!(health(&nodes).await, Health::Active);
    }
}

#[tokio::test]
async fn the_list_changes_only_with_a_registration_or_a_health() {
    let mut mock = Mock::new();
    let (nodes, _) = registered(&body(&mock)).await;
    let workers = nodes.workers().await.unwrap();
    nodes.heartbeat("ml", Some("ready"), Operator, None).await.unwrap();
    assert!(Arc::ptr_eq(&workers, &nodes.workers().await.unwrap()));
    for (lifecycle, expected) in
        [("degraded", Health::Degraded), ("offline", Health::Inactive), ("ready", Health::Active)]
    {
        nodes.heartbeat("ml", Some(lifecycle), Operator, None).await.unwrap();
        assert_eq!(nodes.workers().await.unwrap()[0].health, expected);
    }
    mock.stop().await;
    ask(&workers[0], "hi").await.unwrap_err();
    assert_eq!(health(&nodes).await, Health::Inactive);
    nodes
        .register(&json!({"id": "ml", "base_url": mock.url, "reasoners": [{"id": "new"}]}), &guard(true), Operator)
        .await
        .unwrap();
    let workers = nodes.workers().await.unwrap();
    assert_eq!((workers.len(), &*workers[0].id, workers[0].health), (1, "ml.new", Health::Active));
}

#[tokio::test]
async fn another_process_sees_a_node_and_can_call_it() {
    let mock = Mock::new();
    mock.on("/reasoners/any", json!([1]));
    let (server, store) = registered(&body(&mock)).await;
    let other = Nodes::new(store);
    other.configure(&NodeSettings::default(), guard(false));
    assert_eq!(ask(&other.workers().await.unwrap()[0], "hi").await.unwrap(), "[1]");
    server.heartbeat("ml", Some("offline"), Operator, None).await.unwrap();
    until(async || (other.list().await.unwrap()[0].lifecycle == "offline").then_some(())).await;
}

#[tokio::test]
async fn a_202_waits_for_the_callback() {
    let mock = Mock::new();
    let (nodes, _) = registered(&body(&mock)).await;
    let workers = nodes.workers().await.unwrap();
    for path in ["/reasoners/any", "/reasoners/text", "/skills/count"] {
        mock.script(path, [Reply::Json(202, json!({}))]);
    }
    assert!(nodes.call_skill("ml", "count", &json!({}), "e").await.unwrap_err().contains("callback"));
    nodes.accept_callbacks();
    let call_back = async |path, report: Value| {
        assert_eq!(mock.wait_for(path).await.headers["x-execution-id"], "run-1");
        assert!(
            nodes.report("run-1", &json!({"status": "running"}), Operator) && !nodes.report("run-2", &report, Operator)
        );
        assert!(nodes.report("run-1", &report, Operator));
    };
    let succeeded = json!({"status": "succeeded", "result": "late"});
    assert_eq!(tokio::join!(ask(&workers[0], "hi"), call_back("/reasoners/any", succeeded.clone())).0.unwrap(), "late");
    let failed = json!({"status": "failed", "error": "no luck"});
    assert!(
        tokio::join!(ask(&workers[1], "hi"), call_back("/reasoners/text", failed)).0.unwrap_err().contains("no luck")
    );
    assert!(!nodes.report("run-1", &succeeded, Operator));
}

#[tokio::test]
async fn a_full_list_makes_room_only_by_dropping_a_dead_node() {
    let (mock, guard) = (Mock::new(), guard(true));
    let nodes = Nodes::new(Arc::new(MemoryStore::default()));
    let register = async |number: u32| {
        nodes.register(&json!({"id": number.to_string(), "base_url": mock.url}), &guard, Operator).await
    };
    for number in 0..1000 {
        register(number).await.unwrap();
    }
    assert!(matches!(register(1000).await, Err(NodeError::Invalid(_))));
    nodes.heartbeat("7", Some("offline"), Operator, None).await.unwrap();
    register(1000).await.unwrap();
    assert_eq!(nodes.heartbeat("7", None, Operator, None).await, Err(NodeError::Unknown("7".into())));
}
