//! Runs as workflows, as Temporal's own command sees them.

use base64::Engine;
use serde_json::{Value, json};
use workforce_tests::{Answer, Provider, Servers, eventually};

use crate::nodes::{Deployment, office};

async fn history(deployment: &Deployment, run: &str) -> Value {
    deployment.servers.ask_temporal(&["workflow", "show", "--workflow-id", run]).await
}

/// The workflow's history, once its last event is of this kind.
async fn closed_as(deployment: &Deployment, run: &str, kind: &str) -> Value {
    let wanted = format!("EVENT_TYPE_WORKFLOW_EXECUTION_{kind}");
    let is_closed = |history: &Value| {
        history["events"].as_array().and_then(|events| events.last()).is_some_and(|last| last["eventType"] == wanted)
    };
    eventually(&format!("{run} is {kind}"), async || Some(history(deployment, run).await).filter(is_closed)).await
}

fn payloads(value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) if fields.contains_key("metadata") && fields.contains_key("data") => {
            let data = base64::engine::general_purpose::STANDARD.decode(fields["data"].as_str().unwrap());
            vec![String::from_utf8(data.unwrap()).unwrap()]
        }
        Value::Object(fields) => fields.values().flat_map(payloads).collect(),
        Value::Array(items) => items.iter().flat_map(payloads).collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_run_is_a_workflow_that_holds_no_word_of_its_transcript() {
    let deployment = Deployment::on_temporal(Servers::shared());
    let (here, there) = (deployment.node(office()), deployment.node(office()));
    let run = here.invoice("confidential").await;
    let ended = there.post(&format!("/v1/runs/{run}/approve?wait=true"), json!({})).await.is(200);
    assert!(ended["output"].as_str().unwrap().contains("paid confidential"), "{ended}");

    let top = closed_as(&deployment, &run, "COMPLETED").await;
    let delegate = closed_as(&deployment, &format!("{run}.1"), "COMPLETED").await;
    for part in ["model_call", "tool_call", "CHILD_WORKFLOW_EXECUTION_COMPLETED", "EXECUTION_SIGNALED"] {
        assert!(top.to_string().contains(part), "{part} is not in {top}");
    }
    let payloads = [payloads(&top), payloads(&delegate)].concat();
    assert!(payloads.len() > 10 && payloads.iter().all(|text| text.len() < 60 && !text.contains("confidential")));
}

#[tokio::test]
#[ignore = "needs servers"]
async fn cancelling_on_a_node_or_in_temporal_reaches_the_other_and_the_delegates() {
    let deployment = Deployment::on_temporal(Servers::shared());
    let node = deployment.node(office());
    let waiting = node.invoice("waiting").await;
    assert_eq!(node.post(&format!("/v1/runs/{waiting}/cancel"), json!({})).await.is(200)["status"], "cancelled");
    closed_as(&deployment, &waiting, "CANCELED").await;

    node.hold(true);
    for in_temporal in [false, true] {
        let run = node.invoice("$$").await;
        let earlier = node.paid().len();
        node.post(&format!("/v1/runs/{run}/approve"), json!({})).await.is(202);
        let shell = eventually("it pays", async || node.paid().get(earlier).cloned()).await;
        if in_temporal {
            deployment.servers.ask_temporal(&["workflow", "cancel", "--workflow-id", &run]).await
        } else {
            node.post(&format!("/v1/runs/{run}/cancel"), json!({})).await.is(200)
        };
        for run in [format!("{run}.1"), run.clone()] {
            node.run_once(&run, "cancelled").await;
            closed_as(&deployment, &run, "CANCELED").await;
        }
        let is_running = || std::fs::read(format!("/proc/{shell}/cmdline")).is_ok_and(|command| !command.is_empty());
        eventually("the shell has been stopped", async || (!is_running()).then_some(())).await;
    }
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_run_whose_workflow_was_terminated_is_resumed_from_the_journal() {
    let deployment = Deployment::on_temporal(Servers::shared());
    let node = deployment.node(office());
    let run = node.invoice("7").await;
    for action in ["approve", "resume"] {
        deployment.servers.ask_temporal(&["workflow", "terminate", "--workflow-id", &run]).await;
        closed_as(&deployment, &run, "TERMINATED").await;
        node.hold(action == "approve");
        node.post(&format!("/v1/runs/{run}/{action}"), json!({})).await;
        eventually("it pays", async || node.paid().pop()).await;
    }
    node.run_once(&run, "completed").await;
    assert_eq!(node.paid(), ["7"]);
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_step_finds_the_node_that_has_its_worker() {
    let deployment = Deployment::on_temporal(Servers::shared());
    let _old = [deployment.node(office()), deployment.node(office())];
    let new = deployment.node(office().worker("scribe", "Writes.", ""));
    let runs = futures::future::join_all((0..4).map(|_| new.ask("scribe a note"))).await;
    for run in runs {
        assert_eq!(run["output"], "desk: scribe did a note");
    }
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_node_that_is_told_to_stop_finishes_its_step_and_leaves_the_run_to_another() {
    let deployment = Deployment::on_temporal(Servers::shared());
    let mut leaving = deployment.node(office());
    let run = leaving.invoice("7").await;
    leaving.hold(true);
    leaving.post(&format!("/v1/runs/{run}/approve"), json!({})).await.is(202);
    eventually("it pays", async || leaving.paid().pop()).await;
    leaving.signal("TERM");
    let staying = deployment.node(office());
    leaving.hold(false);
    assert!(leaving.process.child.wait().unwrap().success());
    assert!(staying.run_once(&run, "completed").await["output"].as_str().unwrap().contains("paid 7"));
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_command_takes_steps_only_where_no_node_serves() {
    let (deployment, project) = (Deployment::on_temporal(Servers::shared()), office());
    let command = deployment.binary(&project).env("TEMPORAL_NAMESPACE", "other");
    let pay = |invoice: &str| {
        let run = command.run(&["run", "desk", &format!("clerk {invoice}"), "--trust", "--json"]).exits(3).json();
        let approved = command.run(&["runs", "approve", run["run"].as_str().unwrap(), "--trust"]).exits(0);
        approved.prints(&format!("paid {invoice}")).says("completed");
    };
    pay("alone");
    let served = office();
    let process =
        workforce_tests::Process::start(&deployment.binary(&served).env("TEMPORAL_NAMESPACE", "other"), "serve");
    let node = crate::nodes::Node { process, project: served };
    node.invoice("first").await;
    pay("served");
    assert_eq!(std::fs::read_to_string(project.folder().join("paid")).unwrap(), "alone\n");
    assert_eq!(node.paid(), ["served"]);
    command.run(&["run", "desk", "Go", "--temporal-namespace", "missing"]).exits(1).says("the namespace `missing`");
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_long_run_keeps_within_the_limits_on_payloads_and_history() {
    const ROUNDS: usize = 180;
    let mut deployment = Deployment::on_temporal(Servers::shared());
    // Over the 2 MiB that one payload may have.
    let answer = "word ".repeat(600_000);
    let rounds = std::iter::repeat_n(Answer::call("discover", json!({"domain": "skills"})), ROUNDS);
    deployment.model = Provider::start(rounds.chain([Answer::say(&answer)]));
    let project = office();
    project.write("workforce.toml", "[limits]\nsteps = 1000");
    let ended = deployment.node(project).ask("Go").await;
    assert!(ended["output"] == answer, "{}", ended["error"]);
    assert_eq!(ended["usage"]["steps"], ROUNDS + 1);
    let last = closed_as(&deployment, ended["run"].as_str().unwrap(), "COMPLETED").await;
    assert!(last["events"][0]["workflowExecutionStartedEventAttributes"]["continuedExecutionRunId"].is_string());
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_reply_that_cannot_be_stored_yet_is_not_paid_for_again() {
    let deployment = Deployment::on_temporal(Servers::shared());
    let (node, sql) = (deployment.node(office().worker("scribe", "Writes.", "")), async |sql| {
        deployment.servers.sql(&deployment.name, sql).await
    });
    // A sequence counts the refusals, since it is not rolled back with them.
    let full = "CREATE SEQUENCE tries; \
                ALTER TABLE steps ADD CHECK (CASE WHEN model_calls = 0 THEN true ELSE nextval('tries') > 2 END)";
    sql(full).await.unwrap();
    let run = node.post("/v1/runs?wait=true", json!({"worker": "scribe", "task": "a note"})).await.is(200);
    assert_eq!((&run["output"], deployment.model.requests().len()), (&json!("scribe did a note"), 1));
    assert!(sql("SELECT 1 / (last_value - 3) FROM tries").await.is_err(), "it was stored at the third try");
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_delegate_that_is_cancelled_while_temporal_is_away_never_pays() {
    let deployment = Deployment::on_temporal(Servers::own(None));
    let node = deployment.node(office());
    let run = node.invoice("7").await;
    deployment.servers.crash("temporal").await;
    node.post(&format!("/v1/runs/{run}/approve"), json!({})).await.is(202);
    node.post(&format!("/v1/runs/{run}.1/cancel"), json!({})).await.is(200);
    deployment.servers.revive("temporal").await;
    assert!(node.run_once(&run, "completed").await["output"].as_str().unwrap().contains("was cancelled"));
    assert!(node.paid().is_empty());
}
