//! A refusal and a cut answer, through every protocol and back through our own clients.

use serde_json::{Value, json};
use workforce::model::{Message, Reply, Request, Scripted};
use workforce::{Server, Workforce};
use workforce_tests::Project;

use crate::a2a::{
    assembled, message, {self},
};
use crate::mcp;
use crate::support::*;

const WITHHELD: &str = "Here is how to do it";
const CUT: &str = "Step one and Step one and Step one and ";

/// Refuses the task `refuse` after some words, and is cut off in every reply to any other.
fn falling_short(request: &Request) -> Reply {
    if matches!(&request.messages[0], Message::User(user) if user.text == "refuse") {
        let mut reply = Reply::text(WITHHELD);
        reply.refusal = Some("I cannot help.".to_owned());
        return reply;
    }
    let mut reply = Reply::text("Step one and ");
    reply.truncated = true;
    reply
}

/// A server of the one worker `desk`, on that model.
async fn short_site() -> (Site, Project) {
    let project = Project::new(&[]).worker("desk", "Greets.", "");
    let team = project.builder().model(Scripted::with(falling_short)).open().await.unwrap();
    (Site::serving(Server::new(&team)).await, project)
}

fn marks(report: &Value) -> (Option<&str>, bool) {
    (report["failure"].as_str(), report["truncated"] == true)
}

#[tokio::test]
async fn every_protocol_tells_a_failures_kind_and_a_cut_answer() {
    let (site, _project) = short_site().await;
    for (task, expected) in [("refuse", (Some("refusal"), false)), ("go on", (None, true))] {
        let run = site.post("/v1/runs?wait=true", json!({"worker": "desk", "task": task})).await.is(200);
        let events = site.get(&format!("/v1/runs/{}/events", run["run"].as_str().unwrap())).await.events();
        let sent = a2a::rpc(&site, "desk", "SendMessage", message(task)).await.json;
        let updates = a2a::rpc(&site, "desk", "SendStreamingMessage", message(task)).await.events();
        let executed = site.post("/api/v1/execute/org.desk", json!({"input": {"task": task}})).await.is(200);
        let polled = site.get(&format!("/api/v1/executions/{}", executed["run_id"].as_str().unwrap())).await.is(200);
        let answered = site.post("/agents/desk/run", json!({"input": task})).await.json;
        let chunks = site.post("/agents/desk/stream", json!({"input": task})).await.events();
        let call = json!({"name": "delegate", "arguments": {"worker": "desk", "task": task}});
        let called = mcp::rpc(&site, "2025-06-18", "tools/call", call).await;
        for (door, report) in [
            ("/v1", &run),
            ("/v1's stream", &events.last().unwrap().1),
            ("A2A", &sent["result"]["task"]["metadata"]),
            ("A2A's stream", &updates.last().unwrap().1["result"]["statusUpdate"]["metadata"]),
            ("AgentField", &executed),
            ("AgentField's poll", &polled),
            ("Agentium", &answered),
            ("Agentium's stream", &chunks.last().unwrap().1),
            ("MCP", &called["result"]["_meta"]),
        ] {
            assert_eq!(marks(report), expected, "{door}: {report}");
        }
        let read_by_a_model = called["result"]["content"][0]["text"].as_str().unwrap();
        assert!(read_by_a_model.contains(expected.0.unwrap_or("cut short")), "{read_by_a_model}");
    }
    let schemas = &site.get("/openapi.json").await.is(200)["components"]["schemas"];
    for field in ["Outcome/properties/failure", "Outcome/properties/truncated", "RunRequest/properties/effort"] {
        assert!(schemas.pointer(&format!("/{field}")).is_some(), "{field}");
    }
}

#[tokio::test]
async fn a_stream_leaves_its_client_with_the_answer_and_no_discarded_words() {
    let (site, _project) = short_site().await;
    for (task, answer) in [("refuse", ""), ("go on", CUT)] {
        let updates = a2a::rpc(&site, "desk", "SendStreamingMessage", message(task)).await.events();
        assert_eq!(assembled(&updates), answer, "{updates:?}");
        let chunks = site.post("/agents/desk/stream", json!({"input": task})).await.events();
        assert_eq!(chunks.iter().filter_map(|(_, chunk)| chunk["text"].as_str()).collect::<String>(), answer);
    }
}

async fn delegates_run(team: &Workforce, worker: &str, task: &str) -> (Value, String) {
    let told = team.run("user", &format!("delegate {}", json!({"worker": worker, "task": task}))).await.unwrap();
    (json!(team.outcome(&format!("{}.1", told.run)).await.unwrap()), told.text().into_owned())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_delegating_worker_is_told_of_a_remotes_failure_and_of_its_cut_answer() {
    let (site, _far) = short_site().await;
    let (_project, team) = crate::outside::user(&crate::outside::remotes(&site, "desk"), "").await;
    for worker in ["one", "two.desk", "three.org.desk"] {
        let (run, told) = delegates_run(&team, worker, "refuse").await;
        assert_eq!(marks(&run), (Some("refusal"), false), "{run}");
        assert!(told.contains("(refusal)") && told.contains("I cannot help."), "{worker}: {told}");

        let (run, told) = delegates_run(&team, worker, "go on").await;
        assert_eq!((marks(&run), &run["output"]), ((None, true), &json!(CUT)), "{run}");
        assert!(told.contains("cut short") && told.ends_with(CUT), "{worker}: {told}");
    }
}

#[tokio::test]
async fn a_run_takes_model_settings_and_refuses_wrong_ones() {
    let project = Project::new(&[]).worker("desk", "Greets.", "");
    let model = Scripted::new().say("Hello.");
    let site = Site::serving(Server::new(&project.builder().model(model.clone()).open().await.unwrap())).await;
    let task = json!({"worker": "desk", "task": "hi", "temperature": 0.25, "max_tokens": 64, "effort": "low"});
    for (key, wrong, says) in [
        ("temperature", json!(-1), "`temperature`"),
        ("max_tokens", json!(0), "`max_tokens`"),
        ("effort", json!("x"), "`low`"),
    ] {
        let mut task = task.clone();
        task[key] = wrong;
        let refused = site.post("/v1/runs", task).await;
        assert!(refused.status == 400 && refused.text.contains(says), "{}", refused.text);
    }
    site.post("/v1/runs?wait=true", task).await.is(200);
    assert_eq!(json!(model.requests()[0].settings), json!({"temperature": 0.25, "max_tokens": 64, "effort": "low"}));
}

#[tokio::test]
async fn discover_gives_a_resources_best_passage() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let query = json!({"domain": "resources", "query": "open at nine"});
    let called = mcp::rpc(&site, "2025-06-18", "tools/call", json!({"name": "discover", "arguments": query})).await;
    let over_mcp: Value = serde_json::from_str(called["result"]["content"][0]["text"].as_str().unwrap()).unwrap();
    for found in [site.post("/v1/discover", query).await.is(200), over_mcp] {
        let entry = &found["domains"][0]["entries"][0];
        assert!(entry["excerpt"].as_str().is_some_and(|text| text.contains("We open at nine.")), "{found}");
        assert!(entry["offset"].is_u64(), "{found}");
    }
}
