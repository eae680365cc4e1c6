//! Nodes that share PostgreSQL, and each drive their own runs.

use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use workforce_tests::{
    Answer, Process, Project, Provider, Servers, each, events_in, eventually, read_until, send, unique_name,
};

use crate::nodes::{Deployment, Node, binary, office};

fn kinds(stream: &str) -> Vec<String> {
    let events = events_in(stream).into_iter().filter(|(_, event)| event["position"].is_u64());
    events
        .map(|(_, event)| format!("{} {}", event["worker"].as_str().unwrap(), event["type"].as_str().unwrap()))
        .collect()
}

#[tokio::test]
#[ignore = "needs servers"]
async fn nodes_that_start_together_migrate_once_and_see_each_hire_and_fire_at_once() {
    let deployment = Deployment::on_postgres(Servers::shared());
    let nodes: Vec<_> = std::thread::scope(|scope| {
        let starting: Vec<_> = (0..4).map(|_| scope.spawn(|| deployment.node(office()))).collect();
        starting.into_iter().map(|node| node.join().unwrap()).collect()
    });
    assert_eq!(each(&nodes[3].get("/v1/inventory").await.is(200), "event"), ["registered"; 2]);
    for round in 0..8 {
        let (here, there) = (&nodes[round % 4], &nodes[(round + 1) % 4]);
        here.post("/v1/workers", json!({"name": "temp", "description": "Helps.", "instructions": "Help."}))
            .await
            .is(201);
        assert_eq!(there.workers().await, ["clerk", "desk", "hired.temp"]);
        send(there.request(Method::DELETE, "/v1/workers/hired.temp")).await.is(200);
        assert_eq!(here.workers().await, ["clerk", "desk"]);
    }
    assert_eq!(nodes[0].get("/v1/runs/a%00b").await.status, 404);
}

#[tokio::test]
#[ignore = "needs servers"]
async fn in_a_rolling_deploy_the_log_holds_still_and_each_node_lists_what_it_can_run() {
    let deployment = Deployment::on_postgres(Servers::shared());
    let old = deployment.node(office().worker("typist", "Types.", ""));
    let new = deployment.node(office().worker("scribe", "Writes.", "").worker("clerk", "Pays bills.", "tools: shell"));
    let log = new.get("/v1/inventory").await.is(200);
    assert_eq!(each(&log, "event")[3..], ["changed", "registered", "retired"]);
    for _ in 0..3 {
        assert_eq!(old.workers().await, ["clerk", "desk"]);
        assert_eq!(new.workers().await, ["clerk", "desk", "scribe"]);
        assert_eq!(new.ask("scribe a note").await["output"], "desk: scribe did a note");
        old.invoice("7").await;
    }
    assert_eq!(old.get("/v1/inventory").await.is(200), log);
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_run_streams_from_another_node_with_its_text() {
    let deployment = Deployment::on_postgres(Servers::shared());
    let (here, there) = (deployment.node(office()), deployment.node(office()));
    let run = here.invoice("7").await;
    here.hold(true);
    here.post(&format!("/v1/runs/{run}/approve"), json!({})).await.is(202);
    let mut stream = there.request(Method::GET, &format!("/v1/runs/{run}/events")).send().await.unwrap();
    let mut streamed = read_until(&mut stream, "approval_decided").await;
    here.hold(false);
    streamed += &stream.text().await.unwrap();
    assert_eq!(kinds(&streamed), kinds(&here.get(&format!("/v1/runs/{run}/events")).await.text));
    let pieces = events_in(&streamed).into_iter().filter(|(_, event)| event["type"] == "text" && event["run"] == run);
    let text: String = pieces.map(|(_, event)| event["text"].as_str().unwrap().to_owned()).collect();
    assert_eq!(text, there.run_once(&run, "completed").await["output"]);
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_node_rides_out_a_crash_of_the_database_and_its_streams_catch_up() {
    let deployment = Deployment::on_postgres(Servers::own(Some("postgres")));
    let (here, there) = (deployment.node(office()), deployment.node(office()));
    let mut stream = there.request(Method::GET, "/v1/events").send().await.unwrap();
    let run = here.invoice("7").await;
    here.hold(true);
    here.post(&format!("/v1/runs/{run}/approve"), json!({})).await.is(202);
    eventually("it pays", async || here.paid().pop()).await;

    // The reader sleeps through it all, so it hears no notification.
    there.signal("STOP");
    deployment.servers.crash("postgres").await;
    assert_eq!(here.get("/health/ready").await.is(503), json!({"status": "unavailable", "failing": ["state"]}));
    here.get("/health/live").await.is(200);
    here.hold(false);
    deployment.servers.revive("postgres").await;
    let output = here.run_once(&run, "completed").await["output"].clone();
    assert!(output.as_str().unwrap().contains("paid 7"), "{output}");
    here.get("/health/ready").await.is(200);
    there.signal("CONT");

    let streamed = read_until(&mut stream, &format!("\"output\":{output}")).await + "\n\n";
    let stored = kinds(&here.get(&format!("/v1/runs/{run}/events")).await.text);
    assert_eq!(kinds(&streamed), stored);
}

#[tokio::test]
#[ignore = "needs servers"]
async fn the_runs_of_a_killed_node_are_taken_up_by_another() {
    let deployment = Deployment::on_postgres(Servers::shared());
    let (doomed, heir) = (deployment.node(office()), deployment.node(office()));
    let run = heir.invoice("7").await;
    doomed.hold(true);
    doomed.post(&format!("/v1/runs/{run}/approve"), json!({})).await.is(202);
    eventually("it pays", async || doomed.paid().pop()).await;
    heir.post(&format!("/v1/runs/{run}/resume"), json!({})).await.is(409);
    doomed.signal("KILL");
    let ended: Value = heir.run_once(&run, "completed").await;
    assert!(ended["output"].as_str().unwrap().contains("was interrupted"), "{ended}");
    assert_eq!((doomed.paid().len(), heir.paid().len()), (1, 0));
}

/// Has a node of `project` approve `run`, freezes it while it pays, and cuts it off. The task gives the approval's status.
async fn freeze_paying(deployment: &Deployment, project: Project, run: &str) -> (Node, JoinHandle<StatusCode>) {
    let state = format!("{}&application_name={}", deployment.servers.state(&deployment.name), deployment.name);
    let named = deployment.binary(&project).env("WORKFORCE_STATE", state);
    let frozen = Node { process: Process::start(&named, "serve"), project };
    frozen.hold(true);
    let approval = frozen.request(Method::POST, &format!("/v1/runs/{run}/approve?wait=true")).send();
    let approval = tokio::spawn(async { approval.await.unwrap().status() });
    eventually("it pays", async || frozen.paid().pop()).await;
    frozen.signal("STOP");
    let cut_off = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = current_schema";
    deployment.servers.sql(&deployment.name, cut_off).await.unwrap();
    (frozen, approval)
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_frozen_node_that_lost_its_run_adds_nothing_when_it_thaws() {
    let deployment = Deployment::on_postgres(Servers::shared());
    let heir = deployment.node(office());
    let run = heir.invoice("7").await;
    let (frozen, approval) = freeze_paying(&deployment, office(), &run).await;
    heir.run_once(&run, "completed").await;
    let events = heir.get(&format!("/v1/runs/{run}/events")).await.text;

    frozen.hold(false);
    frozen.signal("CONT");
    assert_eq!(approval.await.unwrap(), 409);
    assert_eq!(frozen.get(&format!("/v1/runs/{run}/events")).await.text, events);
}

#[tokio::test]
#[ignore = "needs servers"]
async fn the_time_that_a_node_was_frozen_fails_no_run_that_another_took_up() {
    let mut deployment = Deployment::on_postgres(Servers::shared());
    let pay =
        |_: &Value| Answer::call("shell", json!({"command": "echo 7 >>paid; while [ -e hold ]; do sleep 0.2; done"}));
    deployment.model = Provider::answering(Duration::ZERO, pay);
    let project = || office().worker("teller", "Pays.", "tools: shell\nlimits: {seconds: 10}");
    let heir = deployment.node(project());
    let run = heir.post("/v1/runs?wait=true", json!({"worker": "teller", "task": "7"})).await.is(200);
    let run = run["run"].as_str().unwrap();
    let (frozen, approval) = freeze_paying(&deployment, project(), run).await;
    let (waiting, ()) = tokio::join!(heir.run_once(run, "waiting"), tokio::time::sleep(Duration::from_secs(10)));

    frozen.signal("CONT");
    assert_eq!(approval.await.unwrap(), 409);
    assert_eq!(heir.get(&format!("/v1/runs/{run}")).await.json, waiting);
}

#[tokio::test]
#[ignore = "needs servers"]
async fn an_approval_that_a_stalled_node_stores_late_overturns_no_denial() {
    let deployment = Deployment::on_postgres(Servers::shared());
    let node = deployment.node(office());
    let run = node.invoice("7").await;
    for approved in [false, true] {
        let step = json!({"step": "decided", "call": 1, "approved": approved, "reason": null});
        let store =
            format!("SELECT append_step('{run}.1', NULL, 0, 0, 'running', 0, 0, 0, 0, 0, '{step}', NULL, NULL, NULL)");
        deployment.servers.sql(&deployment.name, &store).await.unwrap();
    }
    let ended = node.post(&format!("/v1/runs/{run}/resume?wait=true"), json!({})).await.is(200);
    assert_eq!((&ended["output"], node.paid()), (&json!("desk: clerk: A person denied this call."), vec![]));
}

#[tokio::test]
#[ignore = "needs servers"]
async fn tls_is_verified_and_the_password_is_never_shown_or_stored() {
    let (servers, project, schema) = (Servers::shared(), office(), unique_name());
    let (state, password, model) = (servers.state(&schema), servers.password(), crate::nodes::model());
    let run = |state: &str| {
        let binary = model.serving(binary(&project)).env("WORKFORCE_LOG", "trace");
        let ran = binary.run(&["run", "clerk", &format!("7\nwith {password}"), "--trust", "--state", state]);
        assert!(!ran.to_string().contains(&password), "{ran}");
        ran
    };
    let verified = format!("{state}&sslmode=verify-full&sslrootcert={}", servers.file("ca.pem").display());
    run(&verified).exits(3).says("--state 'postgres://workforce@127.0.0.1:");
    run(&format!("{state}&sslrootcert=system")).exits(1).says("cannot be reached over TLS");
    run(&state.replace(&password, &format!("{password}x"))).exits(1).says("refused to log in");
    run(&state.replace("/postgres?", "/nowhere?")).exits(1).says("create the database first");
    let sql = "SELECT string_agg(step, '') || (SELECT string_agg(setup, '') FROM runs) FROM steps";
    let stored: String = sqlx::query_scalar(sql).fetch_one(&mut servers.connect(&schema).await).await.unwrap();
    assert!(stored.contains("with [redacted]") && !stored.contains(&password), "{stored}");

    let from_environment = binary(&project).env("PGPASSWORD", &password);
    from_environment.run(&["runs", "--state", &state.replace(&format!(":{password}"), "")]).exits(0).prints("waiting");
}

#[tokio::test]
#[ignore = "needs servers"]
async fn through_pgbouncer_the_tables_are_in_their_schema_and_a_killed_nodes_run_goes_on() {
    let deployment = Deployment::on_postgres(Servers::shared());
    let node = |project: Project| {
        let binary =
            deployment.binary(&project).env("WORKFORCE_STATE", deployment.servers.pooled_state(&deployment.name));
        Node { process: Process::start(&binary, "serve"), project }
    };
    let (killed, steady) = (node(office()), node(office()));
    let run = steady.invoice("7").await;
    assert!(deployment.servers.sql(&deployment.name, "SELECT 1 / count(*) FROM runs").await.is_ok());
    assert!(deployment.servers.sql("public", "SELECT FROM runs").await.is_err());

    killed.hold(true);
    killed.post(&format!("/v1/runs/{run}/approve"), json!({})).await.is(202);
    eventually("it pays", async || killed.paid().pop()).await;
    assert_eq!(steady.get(&format!("/v1/runs/{run}")).await.is(200)["status"], "running");
    killed.signal("KILL");
    assert!(steady.run_once(&run, "completed").await["output"].as_str().unwrap().contains("was interrupted"));
}
