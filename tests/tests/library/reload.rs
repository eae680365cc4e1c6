//! Saves that a watching workforce takes up.

use std::time::Duration;

use serde_json::json;
use workforce::{Task, Workforce};
use workforce_tests::{Project, eventually};

use crate::support::*;

/// Saves by rename, as editors do, so that half a file is never seen.
fn save(project: &Project, path: &str, text: &str) {
    project.write("../draft", text);
    std::fs::rename(project.folder().join("draft"), project.root().join(path)).unwrap();
}

async fn until_listed(team: &Workforce, domain: &str, expected: &[&str]) {
    eventually("the save was taken up", async || (listed(team, "solo", domain).await == expected).then_some(())).await;
}

async fn until_reported(team: &Workforce, code: &str) {
    eventually("the fault was reported", async || codes(team).contains(&code).then_some(())).await;
}

#[tokio::test]
async fn a_running_turn_sees_and_uses_a_save_and_keeps_its_own_instructions() {
    let (project, pause, model) = (solo("tools: pause"), Probe::new("pause").gated(), puppet());
    let team = open(staged(&project).model(model.clone()).tool(pause.clone()).watch()).await;
    let uses = [("discover", json!({})), ("loadSkill", json!({"name": "greet"})), delegate("aide", "Go")];
    let run = team.start(Task::new("solo", script(&[&[("pause", json!({}))], &uses])).conversation("chat")).await;
    pause.entered(1).await;
    save(&project, "org/workers/solo/WORKER.md", "---\ndescription: Changed.\n---\nNew instructions.");
    let _project = project.worker("aide", "Helps.", "").skill("greet", "Greet.", "");
    until_listed(&team, "workers", &["aide"]).await;
    until_listed(&team, "skills", &["greet"]).await;
    pause.release();

    let answers = results(&finish(run).await);
    assert!(answers[1].content.contains("aide") && answers[1].content.contains("greet"));
    assert_eq!([answers[2].content.trim(), &answers[3].content], ["Body of greet.", "aide answers"]);
    assert!(model.requests().pop().unwrap().system.starts_with("You are solo."));
    finish(team.start(Task::new("solo", "Again").conversation("chat")).await).await;
    assert!(model.requests().pop().unwrap().system.starts_with("New instructions."));
    assert!(team.generation() > 1 && team.inventory(1, 10).await.unwrap().iter().any(|event| event.worker == "aide"));
}

#[tokio::test]
async fn a_syntax_fault_keeps_the_last_good_version_and_an_unreadable_restriction_withdraws_it() {
    let project = solo("").worker("aide", "Helps.", "");
    let team = open(staged(&project).poll(Duration::from_millis(20))).await;
    let path = "org/workers/aide/WORKER.md";
    save(&project, path, "---\ndescription: Helps.\ntags: [unclosed\n---\nYou are aide.");
    until_reported(&team, "invalid-yaml").await;
    assert_eq!(call_all(&team, "solo", &[delegate("aide", "Go")]).await[0].content, "aide answers");
    save(&project, path, "---\ndescription: Helps.\ndisable-model-invocation: perhaps\n---\nYou are aide.");
    until_listed(&team, "workers", &[]).await;
    save(&project, path, "---\ndescription: Helps.\n---\nYou are aide.");
    until_listed(&team, "workers", &["aide"]).await;
    assert!(codes(&team).is_empty());
    assert_eq!(team.inventory(0, 10).await.unwrap().iter().filter(|event| event.event.is_departure()).count(), 0);
}

#[tokio::test]
async fn the_config_reloads_and_a_broken_one_leaves_the_last_good_one() {
    let project = solo("tools: [readFile, listFiles]\ndiscover: []");
    let team = open(staged(&project).watch()).await;
    save(&project, "workforce.toml", "[tools]\ngrant = ['listFiles']");
    eventually("the grant narrowed", async || (tool_names(&team, "solo").await == ["listFiles"]).then_some(())).await;
    save(&project, "workforce.toml", "[tools");
    until_reported(&team, "invalid-config").await;
    assert_eq!(tool_names(&team, "solo").await, ["listFiles"]);
}

#[tokio::test]
async fn a_worker_that_is_removed_while_it_runs_finishes_with_nothing_in_reach() {
    let (project, pause) = (solo("").worker("aide", "Helps.", "tools: pause"), Probe::new("pause").gated());
    let team = open(staged(&project).tool(pause.clone()).watch()).await;
    let again = [("pause", json!({})), delegate("solo", "Go")];
    let run = team.stream("aide", &script(&[&again[..1], &again])).await;
    pause.entered(1).await;
    std::fs::remove_dir_all(project.root().join("org/workers/aide")).unwrap();
    eventually("it was retired", async || team.prompt("aide").await.err()).await;
    pause.release();
    results(&finish(run).await)[1..].iter().for_each(|answer| assert_refused(answer, "You have no tool"));
}

#[tokio::test]
async fn on_sqlite_a_save_that_the_state_refuses_is_reported_and_taken_up_later() {
    let project = solo("");
    let team = open(project.builder().watch()).await;
    let refuse = "CREATE TRIGGER full BEFORE INSERT ON inventory BEGIN SELECT raise(ABORT, 'no room'); END";
    sql(&project, refuse).await.unwrap();
    let project = project.worker("aide", "Helps.", "");
    until_reported(&team, "reload-failed").await;
    sql(&project, "DROP TRIGGER full").await.unwrap();
    until_listed(&team, "workers", &["aide"]).await;
}
