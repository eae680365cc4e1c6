//! Agentium servers and AgentField planes.

use serde_json::json;
use workforce_core::remote::Health;
use workforce_roster::Protocol;

use super::mock::*;

#[tokio::test]
async fn each_agentium_card_is_a_worker() {
    let mock = Mock::new();
    let cards = json!([{"name": "Tax help", "description": "Taxes", "capabilities": ["tools"]}, {"name": ".."}, 7]);
    mock.on("/mount/.well-known/agent-cards.json", cards);
    let runs = [
        json!({"text": "ten"}),
        json!({"text": "", "structured": {"due": 10}}),
        json!({"text": "", "status": "error"}),
    ];
    mock.script("/mount/agents/Tax%20help/run", runs.map(|run| Reply::Json(200, run)));
    let remotes = configured(remote(Protocol::Agentium, &[&format!("{}/mount/", mock.url)]));
    let [worker] = &remotes.workers().await[0].to_vec()[..] else { panic!("{:?}", remotes.problems()) };
    assert_eq!((&*worker.id, &*worker.description, &*worker.tags[0]), ("far.Tax-help", "Taxes", "tools"));
    assert_eq!(ask(worker, "due?").await.unwrap(), "ten");
    assert_eq!(ask(worker, "due?").await.unwrap(), r#"{"due":10}"#);
    assert!(ask(worker, "due?").await.unwrap_err().contains("`error`"));
    assert_eq!(mock.seen("/mount/agents/Tax%20help/run")[0].body, json!({"input": "due?"}));
}

#[tokio::test]
async fn each_reasoner_of_a_plane_is_a_worker() {
    let mock = Mock::new();
    let schema = json!({"properties": {"text": {"type": "string"}}, "required": ["text"]});
    let pages = [
        json!({"pagination": {"has_more": true}, "capabilities": [
            {"agent_id": "ml", "health_status": "active", "reasoners": [{"id": "sum", "input_schema": schema}, {"id": "a:b"}]},
            {"agent_id": "bare", "reasoners": null},
        ]}),
        json!({"capabilities": [{"agent_id": "old", "health_status": "inactive", "reasoners": [{"id": "r"}]}]}),
    ];
    mock.script("/api/v1/discovery/capabilities", pages.map(|page| Reply::Json(200, page)));
    mock.script("/api/v1/execute/async/ml.sum", [Reply::Json(202, json!({"execution_id": "e"}))]);
    let polls = [
        json!({"status": "running"}),
        json!({"status": "succeeded", "result": {"n": 1}}),
        json!({"status": "failed", "error": "too long"}),
    ];
    mock.script("/api/v1/executions/e", polls.map(|poll| Reply::Json(200, poll)));
    let workers = configured(remote(Protocol::AgentField, &[&mock.url])).workers().await.remove(0);
    let listed: Vec<_> = workers.iter().map(|worker| (&*worker.id, worker.health)).collect();
    assert_eq!(listed, [("far.ml.sum", Health::Active), ("far.old.r", Health::Inactive)]);
    assert!(mock.seen("/api/v1/discovery/capabilities")[1].query.ends_with("offset=2"));
    assert_eq!(ask(&workers[0], "a text").await.unwrap(), r#"{"n":1}"#);
    assert!(ask(&workers[0], "a text").await.unwrap_err().contains("`failed`: too long"));
    let sent = &mock.seen("/api/v1/execute/async/ml.sum")[0];
    assert_eq!(sent.body, json!({"input": {"text": "a text"}}));
    assert_eq!(sent.headers["x-api-key"], TOKEN);
}
