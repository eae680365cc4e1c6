use reqwest::Method;
use serde_json::json;

use crate::support::*;

const PROTOCOL_ROUTES: [&str; 5] = [
    "/api/v1/discovery/capabilities",
    "/agents",
    "/a2a/desk/.well-known/agent-card.json",
    "/.well-known/ard.json",
    "/mcp/server-card",
];

async fn anonymous(project: &workforce_tests::Project) -> Site {
    serve(project).await.0.with_token(None)
}

#[tokio::test]
async fn the_callers_token_opens_the_protocols_and_never_the_operators_routes() {
    let project = shop();
    let site = anonymous(&project).await;
    let status = async |method, path: &str, header: &str, value: &str| {
        send(site.request(method, path).header(header, value)).await.status
    };
    site.get("/health").await.is(200);
    for path in PROTOCOL_ROUTES {
        assert_eq!(site.get(path).await.headers["www-authenticate"], "Bearer", "{path}");
        assert_eq!(status(Method::GET, path, "authorization", "Bearer calle").await, 401, "{path}");
        assert_eq!(status(Method::GET, path, "x-api-key", &caller_token()).await, 200, "{path}");
        assert_eq!(
            status(Method::GET, path, "authorization", &format!("bearer {OPERATOR_TOKEN}")).await,
            200,
            "{path}"
        );
    }
    for (method, path) in
        [(Method::GET, "/v1/status"), (Method::POST, "/v1/workers"), (Method::POST, "/v1/runs/x/approve")]
    {
        assert_eq!(status(method, path, "x-api-key", &caller_token()).await, 403, "{path}");
    }
    assert_eq!(status(Method::GET, "/v1/status", "x-api-key", OPERATOR_TOKEN).await, 200);
}

#[tokio::test]
async fn only_what_the_config_marks_public_answers_with_no_token() {
    let project = shop();
    project.write("workforce.toml", "[serve]\npublic = [\"cards\"]");
    let site = anonymous(&project).await;
    assert!(site.get("/a2a/desk/.well-known/agent-card.json").await.is(200)["securitySchemes"].is_object());
    site.get("/agents/desk/card").await.is(200);
    assert!(site.post("/agents/desk/run", json!({"input": "hi"})).await.is(401)["error"].is_string());
    assert_eq!(site.get("/.well-known/ard.json").await.is(401)["errorCode"], "UNAUTHENTICATED");
    site.get("/a2a/desk/tasks/x/.well-known/agent-card.json").await.is(401);
}

#[tokio::test]
async fn a_web_page_cannot_drive_it() {
    let project = shop();
    project.write("workforce.toml", "[serve]\norigins = [\"https://app.example.com\"]");
    let (site, ..) = serve(&project).await;
    let with =
        async |header: &str, value: &str| send(site.request(Method::POST, "/v1/discover").header(header, value)).await;
    for (header, value) in [
        ("host", "evil.example.com"),
        ("host", "localhost.example.com"),
        ("origin", "http://evil.example.com"),
        ("origin", "null"),
        ("origin", "http://127.0.0.1:1"),
    ] {
        assert_eq!(with(header, value).await.status, 403, "{header}: {value}");
    }
    with("origin", &site.url).await.is(200);
    assert_eq!(
        with("origin", "https://app.example.com").await.headers["access-control-allow-origin"],
        "https://app.example.com"
    );
}

#[tokio::test]
async fn no_protocol_shows_or_accepts_what_is_out_of_the_outside_callers_reach() {
    let project = shop();
    project.write("workforce.toml", "[serve]\npublish = [\"desk\", \"secret-*\", \"billing.refunds\"]");
    let (site, team, _) = serve(&project).await;
    for path in PROTOCOL_ROUTES.into_iter().chain(["/ard/agents", "/.well-known/agent-cards.json", "/registry"]) {
        let text = site.get(path).await.text.to_lowercase();
        assert!(!text.contains("secret") && !text.contains("orders"), "{path}: {text}");
    }
    for hidden in ["secret-admin", "billing.orders"] {
        site.post(&format!("/agents/{hidden}/run"), json!({"input": "hi"})).await.is(404);
        site.post(&format!("/a2a/{hidden}"), json!({})).await.is(404);
    }
    for target in [
        "org.secret-admin",
        "billing:orders",
        "org:skill:secret-skill",
        "billing:skill:secret-team-skill",
        "org.billing.refunds",
    ] {
        site.post(&format!("/api/v1/execute/{target}"), json!({"input": {"task": "hi"}})).await.is(400);
    }
    site.get("/ard/skills/secret-skill/SKILL.md").await.is(404);
    // The echo would hold the skill's body if the slash had invoked it.
    let run = site.post("/agents/desk/run", json!({"input": "/secret-skill"})).await.is(200)["runId"]
        .as_str()
        .unwrap()
        .to_owned();
    let steps = team.host().runs.store.steps(&run.as_str().into()).await.unwrap();
    assert!(!format!("{steps:?}").contains("Body of secret-skill"));
    site.get(&format!("/api/v1/executions/{run}")).await.is(404);
}

#[tokio::test]
async fn a_body_over_the_limit_and_a_broken_one_get_each_protocols_own_error() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    for (path, field) in [
        ("/v1/runs", "/error/message"),
        ("/api/v1/execute/org.desk", "/message"),
        ("/agents/desk/run", "/error"),
        ("/ard/search", "/message"),
        ("/a2a/desk", "/error/message"),
        ("/mcp", "/error/message"),
    ] {
        let post = |body: Vec<u8>| {
            send(
                site.request(Method::POST, path)
                    .header("content-type", "application/json")
                    .header("accept", "application/json, text/event-stream")
                    .body(body),
            )
        };
        let large = post(vec![b' '; 4 * 1024 * 1024 + 1]).await.is(413);
        assert!(large.pointer(field).unwrap().as_str().unwrap().contains("4 MiB"), "{path}: {large}");
        let broken = post(b"{\xff".to_vec()).await;
        assert!(
            broken.status < 500 && broken.json.pointer(field).is_some_and(|said| said.is_string()),
            "{path}: {}",
            broken.text
        );
    }
}

#[tokio::test]
async fn a_full_queue_says_when_to_try_again_and_recovers() {
    let project = shop();
    project.write("workforce.toml", "[serve]\nmax_runs = 1\nqueue = 0");
    let (site, _, gate) = serve(&project).await;
    let first = site.post("/v1/runs", json!({"worker": "billing.refunds", "task": "call pause"})).await.is(202);
    for refused in [
        site.post("/api/v1/execute/async/org.desk", json!({"input": {"task": "hi"}})).await,
        crate::a2a::rpc(&site, "desk", "SendMessage", crate::a2a::message("hi")).await,
    ] {
        assert!(refused.status == 503 && refused.headers.contains_key("retry-after"), "{}", refused.text);
    }
    gate.add_permits(1);
    site.get(&format!("/v1/runs/{}?wait=true", first["run"].as_str().unwrap())).await.is(200);
    let accepted = async || (site.post("/agents/desk/run", json!({"input": "hi"})).await.status == 200).then_some(());
    workforce_tests::eventually("the place came free", accepted).await;
}
