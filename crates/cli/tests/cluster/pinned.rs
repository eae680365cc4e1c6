//! States that releases stored, which every later version must open whole. They are never made again.
//!
//! Each folder of `states/` has a SQLite file, the same state as `pg_dump` gives it, and what the commands showed of it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sqlx::{ConnectOptions, Connection};
use workforce_tests::{Binary, Project, Provider, Servers, eventually, unique_name};

use crate::nodes::{binary, everything, model, office};

fn releases() -> Vec<PathBuf> {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cluster/states")).unwrap();
    let mut folders: Vec<_> = folders.map(|folder| folder.unwrap().path()).collect();
    folders.sort();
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
        (Value::Null, Value::Number(_)) if place.ends_with("usage.cost") => assert_eq!(then, 0.0, "at {place}"),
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
    let is_first_format = release.ends_with("0.1");
    // Were the first to migrate the state, the second would not say so.
    for _ in (0..2).filter(|_| is_first_format) {
        binary.run(&["doctor"]).exits(0).prints("earlier version");
    }
    assert_shows(&everything(binary).into(), &then, "");
    assert_eq!(then[0]["status"], "waiting");
    let clerk = binary.run(&["inventory", "show", "clerk", "--json"]).exits(0).json();
    assert_eq!((&clerk["instructions"], &clerk["partial"]), (&"You are clerk.".into(), &is_first_format.into()));
    binary.run(&["runs", "approve", then[0]["run"].as_str().unwrap(), "--trust"]).exits(0).prints("paid 7");
    for (worker, conversation, earlier) in
        [("desk", "letters", "a letter to Zoë"), ("scribe", "notes", "Notes were written")]
    {
        binary.run(&["run", worker, "scribe more", "--conversation", conversation]).exits(0);
        assert!(model.requests().last().unwrap().to_string().contains(earlier), "{conversation}");
    }
    if !is_first_format {
        binary.run(&["users", "memories", "customer-1"]).exits(0).prints("Likes green tea.");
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

/// Starts a command that migrates the state, and kills it once `is_halfway`.
async fn kill_a_migration(binary: &Binary, is_halfway: impl AsyncFn() -> bool) {
    let mut migrating = binary.command(&["inventory", "sync"]).spawn().unwrap();
    eventually("the migration is under way", async || is_halfway().await.then_some(())).await;
    assert!(migrating.try_wait().unwrap().is_none());
    migrating.kill().unwrap();
    migrating.wait().unwrap();
}

#[tokio::test]
async fn a_migration_that_is_killed_halfway_loses_nothing() {
    let release = &releases()[0];
    let (project, model) = (with_file(release), model());
    let binary = model.serving(binary(&project));
    let mut state = sqlx::sqlite::SqliteConnectOptions::new().filename(project.state()).connect().await.unwrap();
    // Once the migration has added its columns, this writes more than fits in memory, and then never ends.
    let stall = "CREATE TABLE ballast (bytes); CREATE TRIGGER stall AFTER UPDATE ON runs BEGIN \
                   INSERT INTO ballast VALUES (zeroblob(50000000)); \
                   SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n); END";
    sqlx::raw_sql(stall).execute(&mut state).await.unwrap();
    let log = project.state().with_extension("db-wal");
    kill_a_migration(&binary, async || log.metadata().is_ok_and(|log| log.len() > 10_000_000)).await;
    sqlx::raw_sql("DROP TRIGGER stall; DROP TABLE ballast").execute(&mut state).await.unwrap();
    state.close().await.unwrap();
    assert_is_whole_and_goes_on(release, &binary, &model);
}

#[tokio::test]
#[ignore = "needs servers"]
async fn nor_does_one_on_postgres() {
    let release = &releases()[0];
    let (servers, schema, project, model) = (Servers::shared(), unique_name(), with_file(release), model());
    let dump = fs::read_to_string(release.join("postgres.sql")).unwrap();
    servers.sql(&schema, &dump.replace("pinned_state", &schema)).await.unwrap();
    let binary = model.serving(binary(&project)).env("WORKFORCE_STATE", servers.state(&schema));
    let stall = "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql \
                   AS 'BEGIN PERFORM pg_advisory_xact_lock(7, 7); RETURN new; END'; \
                 CREATE TRIGGER stall BEFORE UPDATE ON runs FOR EACH ROW EXECUTE FUNCTION stall()";
    servers.sql(&schema, stall).await.unwrap();
    let mut holder = servers.connect(&schema).await;
    sqlx::query("SELECT pg_advisory_lock(7, 7)").execute(&mut holder).await.unwrap();
    let waiting = "SELECT count(*) > 0 FROM pg_locks WHERE classid = 7 AND objid = 7 AND NOT granted";
    let is_halfway = async || sqlx::query_scalar(waiting).fetch_one(&mut servers.connect(&schema).await).await.unwrap();
    kill_a_migration(&binary, is_halfway).await;
    holder.close().await.unwrap();
    servers.sql(&schema, "DROP FUNCTION stall CASCADE").await.unwrap();
    assert_is_whole_and_goes_on(release, &binary, &model);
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
