use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use workforce::agentfield::{Directory, Filter};
use workforce_tests::eventually;

use crate::support::*;

const DISCOVERY: &str = "/api/v1/discovery/capabilities";

async fn targets(site: &Site, query: &str) -> Vec<String> {
    let found = site.get(&format!("{DISCOVERY}?format=compact&{query}")).await.is(200);
    [each(&found["reasoners"], "target"), each(&found["skills"], "target")]
        .concat()
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[tokio::test]
async fn each_filter_keeps_what_the_control_plane_would() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let (orders, refunds, desk, greet) = ("billing:orders", "billing:refunds", "org:desk", "org:skill:greet");
    for (query, expected) in [
        ("", &[orders, refunds, desk, greet][..]),
        ("agent=org&node_id=billing", &[desk, greet]),
        ("node_id=org&agent_ids=+billing+,", &[orders, refunds, desk, greet]),
        ("reasoner=*fund*", &[refunds, greet]),
        ("skill=none", &[orders, refunds, desk]),
        ("tags=ml*", &[orders, refunds]),
        ("tags=money,front", &[refunds, desk, greet]),
        ("tags=ML*", &[]),
        ("tags=*o*s&reasoner=r*", &[refunds]),
        ("health_status=ACTIVE&limit=1&offset=1", &[desk, greet]),
        ("health_status=degraded", &[]),
    ] {
        assert_eq!(targets(&site, query).await, expected, "{query}");
    }
    let totals = site.get(&format!("{DISCOVERY}?limit=0")).await.is(200);
    assert_eq!([&totals["total_agents"], &totals["total_reasoners"], &totals["total_skills"]], [2, 3, 1]);
    assert_eq!(
        (&totals["capabilities"], &totals["pagination"]),
        (&json!([]), &json!({"limit": 0, "offset": 0, "has_more": true}))
    );
    for (query, parameter) in [
        ("limit=501", "limit"),
        ("offset=-1", "offset"),
        ("format=yaml", "format"),
        ("include_examples=maybe", "include_examples"),
    ] {
        let wrong = site.get(&format!("{DISCOVERY}?{query}")).await.is(400);
        assert_eq!([&wrong["error"], &wrong["details"]["parameter"]], ["invalid_parameter", parameter]);
    }
}

#[tokio::test]
async fn flags_add_schemas_and_examples_and_text_stays_text_in_xml() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let refunds = async |query: &str| {
        site.get(&format!("{DISCOVERY}?tags=money&{query}")).await.is(200)["capabilities"][0]["reasoners"][0].clone()
    };
    assert_eq!(
        refunds("include_descriptions=N").await,
        json!({"id": "refunds", "tags": ["money", "mlops"], "invocation_target": "billing:refunds"})
    );
    let full = refunds("include_input_schema=1&include_output_schema=yes&include_examples=TRUE").await;
    assert_eq!(
        (&full["input_schema"]["required"], &full["output_schema"]["type"]),
        (&json!(["task"]), &json!("string"))
    );
    assert_eq!(full["examples"][1]["input"], json!({"task": "Refund me"}));

    let xml = site.get(&format!("{DISCOVERY}?format=XML&agent=org")).await;
    assert_eq!(xml.headers["content-type"], "application/xml");
    assert!(
        xml.text.contains("\n  <summary total_agents=\"1\" total_reasoners=\"1\" total_skills=\"1\"/>"),
        "{}",
        xml.text
    );
    assert!(xml.text.contains("<description>Greets &lt;b&gt;people&lt;/b&gt; &amp; "), "{}", xml.text);
}

#[tokio::test]
async fn execute_takes_both_spellings_and_validates_its_input() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let execute = async |target: &str, input: Value| {
        site.post(&format!("/api/v1/execute/{target}"), json!({"input": input})).await
    };
    for target in ["org.desk", "org:desk"] {
        let done = execute(target, json!({"task": "hi"})).await;
        assert_eq!(done.headers["x-execution-id"], done.json["execution_id"].as_str().unwrap());
        assert_eq!([&done.json["status"], &done.json["result"]], ["succeeded", "desk heard 1: hi"]);
    }
    for target in ["org.greet", "org:skill:greet"] {
        assert_eq!(execute(target, json!({})).await.is(200)["result"], "Body of greet.");
    }
    assert_eq!(
        execute("billing.orders", json!({"order": 7})).await.is(200)["result"],
        json!({"said": "billing.orders heard 1: {\"order\":7}"})
    );
    assert!(
        execute("billing.orders", json!({"order": "7"})).await.is(400)["message"].as_str().unwrap().contains("/order")
    );
    execute("org.desk", json!({"text": "hi"})).await.is(400);
    execute("org:skill:desk", json!({"task": "hi"})).await.is(400);
}

#[tokio::test]
async fn an_async_execution_is_polled_and_its_webhook_is_signed() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let (delivered, mut deliveries) = mpsc::unbounded_channel();
    let hook = Site::of(axum::Router::new().route(
        "/",
        post(async move |headers: HeaderMap, Json(body): Json<Value>| drop(delivered.send((headers, body)))),
    ))
    .await;
    let request = |url: &str| json!({"input": {"task": "hi"}, "webhook": {"url": url, "secret": "s", "headers": {"x-mine": "1"}}});
    let queued = site.post("/api/v1/execute/async/org.desk", request(&hook.url)).await.is(202);
    assert_eq!(
        (&queued["status"], &queued["type"], &queued["webhook_registered"]),
        (&json!("queued"), &json!("reasoner"), &json!(true))
    );

    let (headers, body) = deliveries.recv().await.unwrap();
    assert_eq!((&body["execution_id"], &body["result"]), (&queued["execution_id"], &json!("desk heard 1: hi")));
    assert_eq!(
        (headers["x-mine"].as_bytes(), headers["x-agentfield-signature"].len()),
        (&b"1"[..], "sha256=".len() + 64)
    );
    let id = queued["execution_id"].as_str().unwrap();
    assert_eq!(site.get(&format!("/api/v1/executions/{id}")).await.is(200)["status"], "succeeded");
    assert_eq!(
        site.post("/api/v1/executions/batch-status", json!({"execution_ids": [id]})).await.is(200)[id]["status"],
        "succeeded"
    );
    // The guard refuses this by its scheme, before anything is contacted.
    site.post("/api/v1/execute/async/org.desk", request("file:///hook")).await.is(400);
}

async fn node(site: &Site, id: &str, router: axum::Router) {
    let reasoner = json!({"id": "shout", "description": "Shouts a text.", "tags": ["loud"], "input_schema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}});
    let registration = json!({"id": id, "team_id": "t", "version": "2", "base_url": Site::of(router).await.url, "reasoners": [reasoner], "skills": []});
    assert_eq!(site.post("/api/v1/nodes/register", registration).await.is(201)["node_id"], id);
}

fn shouting() -> axum::Router {
    axum::Router::new().route(
        "/reasoners/shout",
        post(async |Json(input): Json<Value>| Json(json!({"loud": input["text"].as_str().unwrap().to_uppercase()}))),
    )
}

#[tokio::test]
async fn a_node_is_a_worker_only_for_flows_that_opt_in_and_only_while_it_beats() {
    let project = shop();
    let (site, team, _) = serve(&project).await;
    node(&site, "crier", shouting()).await;
    assert_eq!(
        site.post("/api/v1/execute/crier.shout", json!({"input": {"text": "hi"}})).await.is(200)["result"],
        json!({"loud": "HI"})
    );
    site.post("/api/v1/nodes", json!({"id": "billing", "base_url": site.url})).await.is(409);
    site.post("/api/v1/nodes/nobody/heartbeat", json!({})).await.is(404);
    let sees_it =
        async |site: &Site| site.post("/v1/discover", json!({"as": "desk"})).await.text.contains("crier.shout");
    assert!(!sees_it(&site).await);
    team.close().await;

    project.write("workforce.toml", "[nodes]\ndelegates = [\"crier.*\"]\ntimeout = 3");
    let (site, ..) = serve(&project).await;
    let beat = async || site.post("/api/v1/nodes/crier/heartbeat", json!({"status": "ready"})).await.is(200);
    beat().await;
    assert!(sees_it(&site).await);
    eventually("it decayed", async || {
        (targets(&site, "health_status=inactive").await == ["crier:shout"]).then_some(())
    })
    .await;
    assert!(!sees_it(&site).await);
    beat().await;
    assert!(sees_it(&site).await);
    site.post("/api/v1/nodes/crier/shutdown", json!({})).await.is(200);
    assert!(!sees_it(&site).await);
}

#[tokio::test]
async fn a_node_may_answer_later_by_callback() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let plane = site.clone();
    let later = async move |headers: HeaderMap| {
        let path = format!("/api/v1/executions/{}/status", headers["x-execution-id"].to_str().unwrap());
        tokio::spawn(
            async move { plane.post(&path, json!({"status": "succeeded", "result": {"n": 1}})).await.is(200) },
        );
        StatusCode::ACCEPTED
    };
    node(&site, "slow", axum::Router::new().route("/reasoners/shout", post(later))).await;
    assert_eq!(
        site.post("/api/v1/execute/slow:shout", json!({"input": {"text": "hi"}})).await.is(200)["result"],
        json!({"n": 1})
    );
}

#[tokio::test]
async fn the_library_has_the_filters_and_fails_over_through_the_healthy_matches() {
    let project = shop();
    let (site, team, _) = serve(&project).await;
    node(&site, "a-broken", axum::Router::new()).await;
    node(&site, "b-offline", shouting()).await;
    node(&site, "c-good", shouting()).await;
    site.post("/api/v1/nodes/b-offline/shutdown", json!({})).await.is(200);
    let (directory, loud) = (Directory::new(&team), Filter::new().tag("lo*"));
    assert_eq!(directory.discover(&loud).await.unwrap().total_agents, 3);
    assert_eq!(directory.execute_any(&loud, &json!({"text": "hi"})).await.unwrap().worker, "c-good.shout");
    node(&site, "d-broken", axum::Router::new()).await;
    let all_failed = directory.execute_any(&loud.agent("d-broken"), &json!({"text": "hi"})).await.unwrap_err();
    assert!(all_failed.to_string().contains("d-broken:shout"), "{all_failed}");
}
