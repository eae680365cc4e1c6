//! What only the real process shows: its address, signals, reloads and restarts.

use axum::routing::post;
use serde_json::json;
use tokio::sync::{Semaphore, mpsc};
use workforce_tests::{Binary, Project, eventually};

use crate::support::*;

/// The binary, on a model that tells of each call and answers when it gets a permit.
async fn on_a_slow_model(project: &Project) -> (Binary, mpsc::UnboundedReceiver<()>, &'static Semaphore) {
    let ((called, calls), gate) = (mpsc::unbounded_channel(), &*Box::leak(Box::new(Semaphore::new(0))));
    let reply = async move || {
        called.send(()).unwrap();
        let _permit = gate.acquire().await;
        let chunk = json!({"choices": [{"index": 0, "delta": {"content": "At last."}, "finish_reason": "stop"}]});
        ([("content-type", "text/event-stream")], format!("data: {chunk}\n\ndata: [DONE]\n\n"))
    };
    let model = Site::of(axum::Router::new().route("/chat/completions", post(reply))).await;
    (
        binary(project)
            .env("OPENAI_BASE_URL", model.url)
            .env("OPENAI_API_KEY", "x")
            .env("WORKFORCE_MODEL", "openai/slow"),
        calls,
        gate,
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn with_no_token_set_it_makes_one_that_only_its_owner_can_read_and_keeps_it() {
    let project = example();
    project.write("workforce.toml", "serve.url = 'https://team.example.com'");
    let binary = binary(&project);
    let token = binary.run(&["token"]).exits(0).stdout.trim().to_owned();
    for command in ["serve", "dev"] {
        let server = Process::start_as_set(&binary, command);
        for path in ["/v1/runs", "/metrics", "/agents", "/v1/team"] {
            assert!(server.site.with_token(None).get(path).await.text.contains("workforce token"), "{path}");
            server.site.get(path).await.is(401);
            server.site.with_token(Some(&token)).get(path).await.is(200);
        }
    }
    #[cfg(unix)]
    {
        let find = "find \"$XDG_CONFIG_HOME/workforce/tokens\" -type f -perm 600 -exec cat {} +";
        workforce_tests::Ran::from(binary.program("sh").args(["-c", find]).output().unwrap()).prints(&token);
    }
    let other = example();
    let of_other = binary.run(&["token", "--root", other.root().to_str().unwrap()]).exits(0);
    assert_ne!(of_other.stdout.trim(), token);
}

#[tokio::test(flavor = "multi_thread")]
async fn dev_reloads_every_protocol_on_a_save() {
    let project = example();
    let server = Process::start(&binary(&project), "dev");
    server.site.get("/agents/newcomer/card").await.is(404);
    let _project = project.worker("newcomer", "Is new.", "");
    eventually("it reloaded", async || (server.site.get("/v1/status").await.json["workers"] == 7).then_some(())).await;
    assert_eq!(server.site.get("/agents/newcomer/card").await.is(200)["description"], "Is new.");
}

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
async fn sigterm_lets_a_run_and_its_request_finish() {
    let project = example();
    let (binary, mut calls, gate) = on_a_slow_model(&project).await;
    let mut server = Process::start(&binary, "serve");
    let site = server.site.clone();
    let request = tokio::spawn(async move { site.post("/agents/front-desk/run", json!({"input": "hi"})).await });
    calls.recv().await;
    assert!(
        binary.program("sh").args(["-c", &format!("kill -TERM {}", server.child.id())]).status().unwrap().success()
    );
    let address = server.site.url.trim_start_matches("http://");
    eventually("it stopped listening", async || tokio::net::TcpStream::connect(address).await.err()).await;
    gate.add_permits(1);
    assert_eq!(request.await.unwrap().is(200)["text"], "At last.");
    assert!(server.child.wait().unwrap().success());
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_kill_the_next_server_finishes_what_was_accepted() {
    let project = example();
    let (binary, mut calls, gate) = on_a_slow_model(&project).await;
    let server = Process::start(&binary, "serve");
    let queued =
        server.site.post("/api/v1/execute/async/org.front-desk", json!({"input": {"task": "hi"}})).await.is(202);
    calls.recv().await;
    drop(server);
    gate.add_permits(2);

    let (server, path) =
        (Process::start(&binary, "serve"), format!("/api/v1/executions/{}", queued["execution_id"].as_str().unwrap()));
    let done = eventually("it finished", async || {
        Some(server.site.get(&path).await.json).filter(|run| run["status"] == "succeeded")
    })
    .await;
    assert_eq!(done["result"], "At last.");
}
