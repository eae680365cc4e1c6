//! Which model a worker runs on.

use serde_json::json;
use workforce::model::{ModelError, Reply, Scripted};
use workforce::{Builder, Error, EventKind};
use workforce_tests::Project;

use crate::support::*;

fn with_models(project: &Project) -> Builder {
    let says_its_name = |name: &'static str| Scripted::with(move |_| Reply::text(name)).named(name);
    let down = |name: &str| Scripted::new().named(name).fail(ModelError::Failed(format!("{name} is down")));
    let builder = project.fresh_builder().register_model(down("first")).register_model(down("second"));
    ["flag", "own", "variable", "config"].map(says_its_name).into_iter().fold(builder, Builder::register_model)
}

async fn answer(builder: Builder, worker: &str) -> String {
    open(builder).await.run(worker, "Xyzzy").await.map_or_else(|fault| fault.to_string(), |outcome| outcome.to_string())
}

#[tokio::test]
async fn the_builder_wins_then_the_worker_then_the_variable() {
    if in_environment(&[("WORKFORCE_MODEL", "variable")]) {
        let project = solo("").worker("picky", "Has a model.", "model: own");
        project.write("workforce.toml", "model = 'config'");
        assert_eq!(answer(with_models(&project).model("flag"), "picky").await, "flag");
        assert_eq!(answer(with_models(&project), "picky").await, "own");
        assert_eq!(answer(with_models(&project), "solo").await, "variable");
    }
}

#[tokio::test]
async fn with_no_variable_the_config_wins_and_offline_comes_last() {
    if in_environment(&[("WORKFORCE_MODEL", "")]) {
        let project = solo("");
        assert_says(answer(with_models(&project), "solo").await, "Nothing fits");
        project.write("workforce.toml", "model = 'config'");
        assert_eq!(answer(with_models(&project), "solo").await, "config");
    }
}

#[tokio::test]
async fn aliases_expand_through_each_other_and_a_loop_is_an_error() {
    let project = solo("model: smart").worker("looping", "Loops.", "model: ping");
    project.write("workforce.toml", "[models]\nsmart = ['first', 'fast']\nfast = 'own'\nping = 'pong'\npong = 'ping'");
    assert_eq!(answer(with_models(&project), "solo").await, "own");
    assert_says(answer(with_models(&project), "looping").await, "there is no model `ping`");
}

#[tokio::test]
async fn a_list_falls_through_its_models_and_says_so() {
    let team = open(with_models(&solo("model: [missing, first, own, flag]"))).await;
    let mut run = team.stream("solo", "Go").await.unwrap();
    let mut said = Vec::new();
    while let Some(event) = run.next_event().await {
        if let EventKind::Retrying { reason: text, .. } | EventKind::Notice { message: text, .. } = event.kind {
            said.push(text);
        }
    }
    assert_says(&said[0], "no model `missing`");
    assert_eq!(said[1..], ["first is down; falling back to own"]);
    assert_eq!(run.outcome().await.unwrap().text(), "own");
}

#[tokio::test]
async fn offline_never_stands_in_for_a_named_model_that_fails() {
    let project = solo("model: [first, second]").worker("typo", "Misspells.", "model: onw");
    assert_says(answer(with_models(&project), "solo").await, "failed: first is down; second is down");
    let team = open(with_models(&project)).await;
    assert!(matches!(team.run("typo", "Go").await, Err(Error::Model(_))));
    assert!(team.runs(10).await.unwrap().is_empty(), "a run that cannot start stores nothing");
}

#[tokio::test]
async fn inherit_takes_the_model_of_the_worker_that_delegates() {
    let project = solo("model: scripted").worker("heir", "Inherits.", "model: inherit");
    let team = open(with_models(&project.worker("picky", "Chooses.", "model: own")).register_model(puppet())).await;
    let answers = call_all(&team, "solo", &[delegate("heir", "Go"), delegate("picky", "Go")]).await;
    assert_eq!([&answers[0].content, &answers[1].content], ["heir answers", "own"]);
}

#[tokio::test]
async fn on_sqlite_no_key_reaches_the_journal_an_event_or_an_error() {
    const KEY: &str = "placeholder-0123456789-tail";
    // The shorter value starts the longer one, so replacing it first would leave the tail.
    if !in_environment(&[("A_API_KEY", "placeholder-0123456789"), ("B_API_KEY", KEY)]) {
        return;
    }
    let project = solo("tools: readFile\nmodel: [first, scripted]");
    project.write("../notes.txt", &format!("The key is {KEY}."));
    let refusal = || ModelError::Failed(format!("{KEY} was refused"));
    let model = Scripted::new().call("readFile", json!({"path": "notes.txt", "note": KEY})).fail(refusal());
    let first = Scripted::new().named("first").fail(refusal());
    let team = open(project.builder().register_model(first).register_model(model)).await;
    let mut run = team.stream("solo", &format!("Use {KEY}")).await.unwrap();
    let mut seen = String::new();
    while let Some(event) = run.next_event().await {
        seen += &json!(event).to_string();
    }
    seen += &run.outcome().await.unwrap().to_string();
    team.close().await;
    assert_says(&seen, "The key is [redacted].");
    seen += &String::from_utf8_lossy(&std::fs::read(project.state()).unwrap());
    assert!(!seen.contains("placeholder") && !seen.contains("-tail"));
}
