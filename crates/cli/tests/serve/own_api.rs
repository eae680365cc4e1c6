use reqwest::Method;
use serde_json::{Value, json};
use workforce::Server;
use workforce_tests::eventually;

use crate::support::*;

fn kinds(events: &[(Option<u64>, Value)]) -> Vec<&str> {
    events.iter().map(|(_, event)| event["type"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn status_counts_and_discover_answers_as_the_tool_does() {
    let project = shop();
    let (site, team, _) = serve(&project).await;
    let expected = json!({"generation": 1, "workers": 4, "skills": 3, "resources": 1, "problems": 0, "search": "lexical", "watching": false});
    assert_eq!(site.get("/v1/status").await.is(200), expected);
    let found = site.post("/v1/discover", json!({"as": "desk", "query": "refund"})).await.is(200);
    assert_eq!(found, json!(team.discover_as("desk", &workforce::Query::search("refund")).await.unwrap()));
    assert!(site.post("/v1/discover", json!({})).await.text.contains("secret-admin"));
    assert_eq!(site.post("/v1/discover", json!({"as": "nobody"})).await.is(404)["error"]["code"], "not_found");
}

#[tokio::test]
async fn a_run_is_started_once_for_a_key_and_can_be_waited_for() {
    let project = shop();
    let (site, _, gate) = serve(&project).await;
    let start = |task: &str| {
        send(
            site.request(Method::POST, "/v1/runs")
                .header("idempotency-key", "k")
                .json(&json!({"worker": "billing.refunds", "task": task})),
        )
    };
    let (first, again) = (start("call pause").await.is(202), start("call pause").await.is(202));
    assert_eq!(first["run"], again["run"]);
    start("something else").await.is(409);
    gate.add_permits(1);
    let done = site.get(&format!("/v1/runs/{}?wait=true", first["run"].as_str().unwrap())).await.is(200);
    assert_eq!((&done["status"], &done["output"]), (&json!("completed"), &json!("went on")));
    assert_eq!(site.get("/v1/runs").await.is(200).as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_wrong_request_starts_no_run() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    for (body, status, says) in [
        (json!({"worker": "billing.orders", "task": {"order": "x"}}), 400, "/order"),
        (json!({"worker": "desk"}), 400, "task"),
        (json!({"worker": "desk", "task": "a", "conversaton": "c"}), 400, "conversaton"),
        (json!({"worker": "dsk", "task": "a"}), 404, "did you mean `desk`"),
    ] {
        let problem = site.post("/v1/runs", body).await.is(status);
        assert!(problem["error"]["message"].as_str().unwrap().contains(says), "{problem}");
    }
    assert_eq!(site.get("/v1/runs").await.is(200), json!([]));
}

#[tokio::test]
async fn a_stream_goes_on_from_its_last_event_id_across_an_approval() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let waiting =
        site.post("/v1/runs?wait=true", json!({"worker": "billing.refunds", "task": "call pay"})).await.is(200);
    assert_eq!((&waiting["status"], &waiting["approvals"][0]["tool"]), (&json!("waiting"), &json!("pay")));
    let run = format!("/v1/runs/{}", waiting["run"].as_str().unwrap());
    let events = |after: u64| send(site.request(Method::GET, &format!("{run}/events")).header("last-event-id", after));
    let before = events(0).await.events();
    assert_eq!(kinds(&before), ["started", "replied", "approval_needed", "waiting"]);

    assert_eq!(site.post(&format!("{run}/approve?wait=true"), json!({})).await.is(200)["output"], "paid");
    let after = events(before[3].0.unwrap()).await.events();
    assert_eq!(kinds(&after), ["resumed", "approval_decided", "tool_called", "tool_returned", "replied", "ended"]);
    assert_eq!(events(after[5].0.unwrap()).await.status, 204);
    site.post(&format!("{run}/approve"), json!({})).await.is(409);
}

#[tokio::test]
async fn a_live_stream_has_the_text_and_an_unread_one_holds_nothing_up() {
    let project = shop();
    let (site, _, gate) = serve(&project).await;
    let run = site.post("/v1/runs", json!({"worker": "billing.refunds", "task": "call pause"})).await.is(202);
    let path = format!("/v1/runs/{}/events", run["run"].as_str().unwrap());
    let _unread = site.request(Method::GET, &path).send().await.unwrap();
    let mut stream = site.request(Method::GET, &path).send().await.unwrap();
    read_until(&mut stream, "tool_called").await;
    gate.add_permits(1);
    let events = events_in(&stream.text().await.unwrap());
    assert_eq!(
        events.iter().filter_map(|(id, event)| event["text"].as_str().filter(|_| id.is_none())).collect::<String>(),
        "went on"
    );
    assert_eq!(kinds(&events).last(), Some(&"ended"));
}

#[tokio::test]
async fn a_run_is_denied_with_a_reason_or_cancelled() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let waiting =
        site.post("/v1/runs", json!({"worker": "billing.refunds", "task": "call pay", "wait": true})).await.is(200);
    let path = format!("/v1/runs/{}/deny?wait=true", waiting["approvals"][0]["id"].as_str().unwrap());
    assert_eq!(
        site.post(&path, json!({"reason": "too much"})).await.is(200)["output"],
        "A person denied this call: too much"
    );
    let stuck = site.post("/v1/runs", json!({"worker": "billing.refunds", "task": "call pause"})).await.is(202);
    assert_eq!(
        site.post(&format!("/v1/runs/{}/cancel", stuck["run"].as_str().unwrap()), json!({})).await.is(200)["status"],
        "cancelled"
    );
}

#[tokio::test]
async fn a_hire_is_in_every_protocol_at_once_and_gone_when_fired() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let mut stream = site.request(Method::GET, "/v1/events").send().await.unwrap();
    let is_listed = async || {
        let mut listed = Vec::new();
        for path in [
            "/api/v1/discovery/capabilities",
            "/agents",
            "/.well-known/ard.json",
            "/a2a/hired.temp/.well-known/agent-card.json",
            "/v1/workers",
        ] {
            listed.push(site.get(path).await.text.contains("Helps out."));
        }
        listed
    };
    assert_eq!(is_listed().await, [false; 5]);
    let hire = json!({"name": "temp", "description": "Helps out.", "instructions": "Help."});
    assert_eq!(site.post("/v1/workers", hire.clone()).await.is(201)["id"], "hired.temp");
    assert_eq!(is_listed().await, [true; 5]);
    read_until(&mut stream, "\"event\":\"hired\"").await;
    site.post("/v1/workers", hire).await.is(409);

    send(site.request(Method::DELETE, "/v1/workers/desk")).await.is(409);
    send(site.request(Method::DELETE, "/v1/workers/hired.temp")).await.is(200);
    assert_eq!(is_listed().await, [false; 5]);
    assert_eq!(each(&site.get("/v1/inventory?after=4").await.is(200), "event"), ["hired", "fired"]);
    let mut replay = site.request(Method::GET, "/v1/events").header("last-event-id", 9).send().await.unwrap();
    assert_eq!(events_in(&read_until(&mut replay, "fired").await)[0].0, Some(10));
}

#[tokio::test]
async fn every_operation_in_the_openapi_document_is_routed_and_its_references_resolve() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let answered = site.get("/openapi.json").await;
    for reference in answered.text.split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(answered.json.pointer(reference).is_some(), "{reference}");
    }
    let paths = answered.json["paths"].as_object().unwrap();
    assert!(paths.contains_key("/v1/runs/{id}/approve"));
    for (path, methods) in paths {
        for method in methods.as_object().unwrap().keys() {
            let response = site.request(method.to_uppercase().parse().unwrap(), path).send().await.unwrap();
            assert!(response.headers().contains_key("content-type") && response.status() != 405, "{method} {path}");
        }
    }
}

#[tokio::test]
async fn a_server_resumes_the_runs_that_a_server_accepted_and_no_others() {
    let project = shop();
    let (site, team, gate) = serve(&project).await;
    let served = site.post("/v1/runs", json!({"worker": "billing.refunds", "task": "call pause"})).await.is(202);
    let own = team.stream("billing.refunds", "call pause").await.unwrap();
    team.close().await;
    gate.close();

    let (site, team, gate) = serve(&project).await;
    gate.add_permits(2);
    let finished = async || {
        Some(site.get(&format!("/v1/runs/{}", served["run"].as_str().unwrap())).await.json)
            .filter(|run| run["status"] == "completed")
    };
    assert_eq!(eventually("the served run finished", finished).await["output"], "went on");
    assert_eq!(team.outcome(own.id()).await.unwrap().status, workforce::Status::Interrupted);
}

#[tokio::test]
async fn the_router_works_nested_in_an_app() {
    let project = shop();
    let team = scripted(&project).0.open().await.unwrap();
    let site =
        Site::of(axum::Router::new().nest("/team", Server::new(&team).token(OPERATOR_TOKEN).router().await.unwrap()))
            .await;
    let card = site.get("/team/a2a/desk/.well-known/agent-card.json").await.is(200);
    assert_eq!(card["supportedInterfaces"][0]["url"], format!("{}/team/a2a/desk", site.url));
    assert_eq!(site.post("/team/agents/desk/run", json!({"input": "hi"})).await.is(200)["text"], "desk heard 1: hi");
}
