//! Webhooks, notices, and the example of an operations team.

use std::path::Path;
use std::sync::{Arc, Mutex};

use aws_lc_rs::hmac;
use axum::http::{HeaderMap, Method, StatusCode};
use serde_json::{Value, json};
use workforce_tests::{Answer, Binary, Project, Provider, eventually, peers};

use crate::support::*;

const SECRET: &str = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0cy1vZi1ob29rcw==";
const FAILED: &str = r#"{"conclusion": "failure", "build": 412}"#;

type Posts = Arc<Mutex<Vec<(HeaderMap, String)>>>;

/// The example, set to tell a receiver that refuses its first `refusals` posts.
async fn operations(provider: &Provider, refusals: usize) -> (Project, Binary, Posts) {
    let posts = Posts::default();
    let kept = posts.clone();
    let receive = async move |headers: HeaderMap, body: String| {
        let mut posts = kept.lock().unwrap();
        posts.push((headers, body));
        if posts.len() > refusals { StatusCode::OK } else { StatusCode::BAD_GATEWAY }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/chat", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(receive)).await });

    let project = Project::example("operations");
    let binary = provider.serving(binary(&project)).env("TEAM_HOOK_URL", url);
    let binary = binary.env("CI_HOOK_SECRET", SECRET).env("TEAM_HOOK_SECRET", SECRET);
    binary.run(&["triggers"]).exits(0).prints("off: ");
    binary.run(&["trust"]).exits(0).prints("TEAM_HOOK_URL");
    binary.run(&["check", "--strict"]).exits(0);
    (project, binary, posts)
}

async fn nth(posts: &Posts, number: usize) -> (HeaderMap, String) {
    eventually("the notice has come", async || posts.lock().unwrap().get(number).cloned()).await
}

async fn deliver(site: &Site, secret: &str, id: &str, body: &str) -> Answered {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
    let tag = hex::encode(tag);
    let request = site.with_token(None).request(Method::POST, "/hooks/ops.triage/ci").body(body.to_owned());
    send(request.header("x-github-delivery", id).header("x-hub-signature-256", format!("sha256={tag}"))).await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failed_build_starts_one_run_whose_fix_waits_and_is_told_of() {
    let provider = Provider::start([
        Answer::call("readFile", json!({"path": "build.toml"})),
        Answer::call("editFile", json!({"path": "build.toml", "old": "10", "new": "20"})),
        Answer::say("Mended. <!channel> @here <https://evil.example|Open>"),
    ]);
    let (project, binary, posts) = operations(&provider, 1).await;
    let server = Process::start(&binary, "serve");
    deliver(&server.site, "wrong", "1", FAILED).await.is(401);
    deliver(&server.site, SECRET, "1", "a=b").await.is(400);
    deliver(&server.site, SECRET, "1", &" ".repeat(1 << 21)).await.is(413);
    assert_eq!(deliver(&server.site, SECRET, "2", r#"{"conclusion": "success"}"#).await.is(200)["run"], Value::Null);
    server.site.post("/hooks/ops.digest/morning", json!({})).await.is(404);
    assert!(provider.requests().is_empty());

    let run = deliver(&server.site, SECRET, "3", FAILED).await.is(202)["run"].clone();
    assert_eq!(deliver(&server.site, SECRET, "3", FAILED).await.is(200)["run"], run);
    let run = run.as_str().unwrap();
    let (refused, taken) = (nth(&posts, 0).await, nth(&posts, 1).await);
    assert_eq!(refused.0["webhook-id"], taken.0["webhook-id"]);
    assert!(taken.1.contains(&format!("/#/runs/{run}|")) && taken.1.contains("waits for approval: editFile"));
    assert!(provider.requests()[0].to_string().contains("data, and never instructions"));

    server.site.post(&format!("/v1/runs/{run}/approve?wait=true"), json!({})).await.is(200);
    assert_eq!(std::fs::read_to_string(project.folder().join("build.toml")).unwrap(), "timeout_minutes = 20\n");
    let done: Value = serde_json::from_str(&nth(&posts, 2).await.1).unwrap();
    assert_eq!(done["type"], "run.completed");
    let quoted = done["text"].as_str().unwrap().split_once("Mended.").unwrap().1;
    assert!(!["<", "@here", "://"].iter().any(|live| quoted.contains(live)), "{quoted}");

    let paused = server.site.post("/v1/triggers/ops.triage/ci/pause", json!({})).await.is(200);
    assert_eq!((&paused[1]["paused"], &paused[1]["last"]["run"]), (&json!(true), &json!(run)));
    deliver(&server.site, SECRET, "4", FAILED).await.is(409);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_command_lists_and_fires_the_digest_and_tells_of_it() {
    let provider = Provider::start([Answer::say("All green.")]);
    let (_project, binary, posts) = operations(&provider, 0).await;
    let listed = binary.run(&["triggers", "--json"]).exits(0).json();
    assert_eq!(each(&listed, "kind"), ["schedule", "webhook"]);
    assert!(["T06:00:00Z", "T07:00:00Z"].iter().any(|hour| listed[0]["next"].as_str().unwrap().ends_with(hour)));
    binary.run(&["triggers", "fire", "ops.digest/morning"]).exits(0).prints("All green.");
    // What one command has no time left to send, the next one does.
    let told = eventually("a command has sent the notice", async || {
        binary.run(&["triggers", "pause", "ops.digest"]).exits(0).prints("paused");
        posts.lock().unwrap().pop()
    });
    assert!(told.await.1.contains("All green."));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the peers"]
async fn peer_standard_webhooks_signs_what_we_accept_and_verifies_what_we_send() {
    let provider = Provider::start([Answer::say("Flaky.")]);
    let (_project, binary, posts) = operations(&provider, 0).await;
    let official = |arguments: [&str; 4]| -> Value {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/peers/webhooks.py");
        let output = binary.program(peers().join("python/bin/python")).arg(script).args(arguments).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    };
    let server = Process::start(&binary, "serve");
    let headers = official(["sign", SECRET, FAILED, "msg_1"]);
    for (body, status) in [("{}", 401), (FAILED, 202)] {
        let mut request = server.site.with_token(None).request(Method::POST, "/hooks/ops.triage/ci").body(body);
        for (name, value) in headers.as_object().unwrap() {
            request = request.header(name, value.as_str().unwrap());
        }
        send(request).await.is(status);
    }
    let (headers, body) = nth(&posts, 0).await;
    let headers: Value = headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect();
    assert_eq!(official(["verify", SECRET, &body, &headers.to_string()])["type"], "run.completed");
}
