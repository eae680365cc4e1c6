//! States that releases stored, which every later version must open whole. They are never made again.
//!
//! Each folder of `states/` has a SQLite file, the same state as `pg_dump` gives it, and what the commands showed of it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sqlx::{ConnectOptions, Connection};
use workforce_tests::{Binary, Project, Provider, Servers, unique_name};

use crate::nodes::{binary, everything, model, office};

fn releases() -> Vec<PathBuf> {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cluster/states")).unwrap();
    let folders: Vec<_> = folders.map(|folder| folder.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders
}

/// A later version may show more fields, and no fewer.
fn assert_shows(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(name, field)| assert_shows(&now[name], field, &format!("{place}.{name}")));
        }
        (Value::Array(items), Value::Array(earlier)) if items.len() == earlier.len() => {
            (0..items.len()).for_each(|at| assert_shows(&items[at], &earlier[at], &format!("{place}[{at}]")));
        }
        // Release 0.1 showed an unknown price as 0.
        (Value::Null, _) if place.ends_with("usage.cost") => assert_eq!(then, 0.0, "at {place}"),
        _ => assert_eq!(now, then, "at {place}"),
    }
}

fn with_file(release: &Path) -> Project {
    let project = office().worker("scribe", "Writes letters.", "");
    fs::create_dir(project.state().parent().unwrap()).unwrap();
    fs::copy(release.join("state.db"), project.state()).unwrap();
    project
}

fn assert_is_whole_and_goes_on(release: &Path, binary: &Binary, model: &Provider) {
    let then: Value = serde_json::from_slice(&fs::read(release.join("shown.json")).unwrap()).unwrap();
    // Were the first to migrate the state, the second would not say so.
    for _ in 0..2 {
        binary.run(&["doctor"]).exits(0).prints("earlier version");
    }
    assert_shows(&everything(binary).into(), &then, "");
    assert_eq!(then[0]["status"], "waiting");
    let clerk = binary.run(&["inventory", "show", "clerk", "--json"]).exits(0).json();
    assert_eq!((&clerk["instructions"], &clerk["partial"]), (&"You are clerk.".into(), &true.into()));
    binary.run(&["runs", "approve", then[0]["run"].as_str().unwrap(), "--trust"]).exits(0).prints("paid 7");
    for (worker, conversation, earlier) in
        [("desk", "letters", "a letter to Zoë"), ("scribe", "notes", "Notes were written")]
    {
        binary.run(&["run", worker, "scribe more", "--conversation", conversation]).exits(0);
        assert!(model.requests().last().unwrap().to_string().contains(earlier), "{conversation}");
    }
    binary.run(&["run", "hired.temp", "Go", "--model", "offline"]).exits(0);
    binary.run(&["run", "hired.gone", "Go"]).exits(1).says("there is no worker");
}

#[test]
fn a_file_of_each_release_opens_whole_and_its_waiting_run_finishes() {
    for release in releases() {
        let (project, model) = (with_file(&release), model());
        assert_is_whole_and_goes_on(&release, &model.serving(binary(&project)), &model);
    }
}

#[tokio::test]
#[ignore = "needs servers"]
async fn so_does_a_restored_dump_of_each_release() {
    for release in releases() {
        let (servers, schema, project, model) = (Servers::shared(), unique_name(), with_file(&release), model());
        let dump = fs::read_to_string(release.join("postgres.sql")).unwrap();
        servers.sql(&schema, &dump.replace("pinned_state", &schema)).await.unwrap();
        let binary = model.serving(binary(&project)).env("WORKFORCE_STATE", servers.state(&schema));
        assert_is_whole_and_goes_on(&release, &binary, &model);
    }
}

#[tokio::test]
async fn a_file_of_a_later_version_is_refused_untouched() {
    let project = with_file(&releases()[0]);
    let mut connection = sqlx::sqlite::SqliteConnectOptions::new().filename(project.state()).connect().await.unwrap();
    sqlx::query("PRAGMA user_version = 1000").execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    let before = fs::read(project.state()).unwrap();
    for command in [&["runs"][..], &["run", "desk", "Go"], &["inventory", "sync"], &["runs", "prune"]] {
        binary(&project).run(command).exits(1).says("has format 1000").says("upgrade Workforce");
    }
    assert!(fs::read(project.state()).unwrap() == before);
}

#[cfg(feature = "temporal")]
#[tokio::test]
#[ignore = "needs servers"]
async fn on_temporal_a_waiting_run_of_each_release_goes_on_from_its_journal() {
    for release in releases() {
        let (project, model) = (with_file(&release), model());
        let binary = model.serving(binary(&project)).env("WORKFORCE_TEMPORAL", Servers::shared().temporal());
        let binary = binary.env("TEMPORAL_TASK_QUEUE", unique_name());
        let run = binary.run(&["runs", "--status", "waiting", "--json"]).json()[0]["run"].clone();
        binary.run(&["runs", "approve", run.as_str().unwrap(), "--trust"]).exits(0).prints("paid 7");
    }
}
