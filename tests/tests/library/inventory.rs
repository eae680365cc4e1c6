//! Reconciling the files with the inventory.

use workforce::{Builder, Error, Workforce};

use crate::support::*;

async fn log(team: &Workforce, after: u64) -> Vec<String> {
    let events = team.inventory(after, 100).await.unwrap();
    events.iter().map(|event| format!("{} {}", event.event.as_str(), event.worker)).collect()
}

/// The events after `after`, once `builder` has opened.
async fn synced(builder: Builder, after: u64) -> Vec<String> {
    log(&open(builder).await, after).await
}

#[tokio::test]
async fn opening_appends_the_difference_and_nothing_else() {
    let project = solo("").worker("red.bob", "Builds.", "");
    assert_eq!(synced(project.builder(), 0).await, ["registered red.bob", "registered solo"]);
    let project = project.worker("solo", "Works alone.", "# a comment changes nothing");
    assert!(synced(project.builder(), 2).await.is_empty());
    project.write("teams/red/TEAM.md", "Be bold.");
    assert_eq!(synced(project.builder(), 2).await, ["changed red.bob"]);
    std::fs::remove_dir_all(project.root().join("org/workers/solo")).unwrap();
    assert_eq!(synced(project.builder(), 4).await, ["retired solo"]);
    assert_eq!(synced(project.worker("solo", "Is back.", "").builder(), 5).await, ["registered solo"]);
}

#[tokio::test]
async fn a_broken_file_is_not_a_removed_file() {
    let project = solo("").worker("red.bob", "Builds.", "").worker("odd", "Chooses a flow.", "");
    open(project.builder()).await;
    let project = project.worker("solo", "Works alone.", "tools: [unclosed").worker("odd", "Odd.", "flow: missing");
    project.write("teams/red/TEAM.md", "---\nname: [unclosed\n---\n");
    let team = open(project.builder()).await;
    assert!(log(&team, 3).await.is_empty());
    for worker in ["solo", "red.bob", "odd"] {
        assert_says(team.run(worker, "Go").await.unwrap_err(), "kept out");
    }
}

#[tokio::test]
async fn an_unreadable_root_or_a_broken_config_does_not_open_and_retires_nobody() {
    let project = solo("");
    let team = open(project.builder()).await;
    project.write("workforce.toml", "model = ");
    assert!(matches!(project.builder().open().await, Err(Error::Load(_))));
    std::fs::remove_dir_all(project.root()).unwrap();
    assert!(matches!(project.builder().open().await, Err(Error::Load(_))));
    assert_eq!(log(&team, 0).await, ["registered solo"]);
}

#[tokio::test]
async fn only_the_origins_that_were_read_retire() {
    let project = solo("");
    project.write("../agents/scout.md", "---\nname: scout\ndescription: Scouts.\ntools: []\n---\nScout.");
    let importing = || project.builder().agents(project.folder().join("agents"));
    assert_eq!(synced(importing(), 0).await, ["registered scout", "registered solo"]);
    let without = open(project.builder()).await;
    assert!(log(&without, 2).await.is_empty() && listed(&without, "solo", "workers").await.is_empty());
    std::fs::remove_file(project.folder().join("agents/scout.md")).unwrap();
    assert_eq!(synced(importing(), 2).await, ["retired scout"]);
}

#[tokio::test]
async fn nodes_with_different_trees_do_not_fight() {
    let project = solo("").worker("aide", "Helps.", "");
    let first = open(project.builder().model(puppet())).await;
    std::fs::remove_dir_all(project.root().join("org/workers/aide")).unwrap();
    open(project.builder()).await;
    assert!(listed(&first, "solo", "workers").await.is_empty(), "declared, but no longer registered");
    first.run("solo", "Go").await.unwrap();
    assert_eq!(log(&first, 2).await, ["retired aide"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn opening_one_new_state_many_times_at_once_appends_each_event_once() {
    let project = solo("").worker("aide", "Helps.", "");
    for opened in futures::future::join_all((0..8).map(|_| tokio::spawn(project.builder().open()))).await {
        assert_eq!(log(&opened.unwrap().unwrap(), 0).await, ["registered aide", "registered solo"]);
    }
}

#[tokio::test]
async fn on_sqlite_a_run_can_show_the_instructions_that_it_ran_on_and_events_cannot_be_changed() {
    let project = solo("");
    let outcome = open(project.builder().model(puppet())).await.run("solo", "Go").await.unwrap();
    project.write("org/workers/solo/WORKER.md", "Something new.");
    let definition = open(project.builder()).await.definition(&outcome.digest).await.unwrap().unwrap();
    assert_says(&definition["instructions"], "You are solo.");
    for statement in ["DELETE FROM inventory", "UPDATE inventory SET worker = 'x'"] {
        assert_says(sql(&project, statement).await.unwrap_err(), "append-only");
    }
}
