//! What the binary of release 0.1 leaves behind, taken over by this one. `.ci/check-upgrade` builds that binary.

use std::fs;

use serde_json::json;
use workforce_tests::{Binary, Process, Project, Servers, eventually, unique_name};

use crate::nodes::{Node, binary, model, office};

fn released(project: &Project) -> Binary {
    Binary::new(std::env::var_os("WORKFORCE_RELEASED").expect("run this with .ci/check-upgrade"), project)
}

/// Kills a released server while one payment waits for approval and another is being made.
async fn takes_over(variables: &[(&str, String)]) {
    let model = model();
    let set_up = |binary| variables.iter().fold(model.serving(binary), |it, (name, value)| it.env(name, value));
    let project = office();
    let settings = fs::read_to_string(project.root().join("workforce.toml")).unwrap();
    project.write("workforce.toml", "[tools]\ngrant = ['shell']");
    let mut node = Node { process: Process::start(&set_up(released(&project)), "serve"), project };
    let (waiting, cut) = (node.invoice("1").await, node.invoice("2").await);
    node.hold(true);
    node.post(&format!("/v1/runs/{cut}/approve"), json!({})).await;
    eventually("the payment has begun", async || (node.paid() == ["2"]).then_some(())).await;
    node.process.child.kill().unwrap();
    node.process.child.wait().unwrap();
    node.hold(false);

    node.project.write("workforce.toml", &settings);
    node.process = Process::start(&set_up(binary(&node.project)), "serve");
    let resumed = node.run_once(&cut, "completed").await;
    assert!(resumed["output"].as_str().unwrap().contains("interrupted"), "{resumed}");
    node.post(&format!("/v1/runs/{waiting}/approve"), json!({})).await;
    assert!(node.run_once(&waiting, "completed").await["output"].as_str().unwrap().contains("paid 1"));
    assert_eq!(node.paid(), ["2", "1"]);
}

#[tokio::test]
#[ignore = "needs .ci/check-upgrade"]
async fn its_runs_finish_on_sqlite() {
    takes_over(&[]).await;
}

#[tokio::test]
#[ignore = "needs .ci/check-upgrade"]
async fn its_runs_finish_on_postgres() {
    takes_over(&[("WORKFORCE_STATE", Servers::shared().state(&unique_name()))]).await;
}

#[cfg(feature = "temporal")]
#[tokio::test]
#[ignore = "needs .ci/check-upgrade"]
async fn its_runs_finish_on_temporal() {
    let (servers, name) = (Servers::shared(), unique_name());
    let state = servers.state(&name);
    takes_over(&[
        ("WORKFORCE_STATE", state),
        ("WORKFORCE_TEMPORAL", servers.temporal()),
        ("TEMPORAL_TASK_QUEUE", name),
    ])
    .await;
}

#[test]
#[ignore = "needs .ci/check-upgrade"]
fn its_record_of_trust_holds() {
    let project = Project::new(&[("workforce.toml", "[tools]\ngrant = ['shell']\n[mcp.notes]\ncommand = 'true'")]);
    let config = project.folder().join("config").display().to_string();
    let [old, new] = [released(&project), binary(&project)].map(|it| it.env("XDG_CONFIG_HOME", &config));
    let is_trusted = || new.run(&["trust", "--show", "--json"]).json()["trusted"].clone();
    assert_eq!(is_trusted(), false);
    old.run(&["trust"]).exits(0);
    assert_eq!(is_trusted(), true);
}
