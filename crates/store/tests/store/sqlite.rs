//! What is particular to a file.

use std::fs;
use std::path::Path;

use sqlx::{ConnectOptions, Connection};
use workforce_core::inventory::InventoryChange;
use workforce_store::Location;

use crate::conformance::{
    event, {self},
};

async fn execute(path: &Path, sql: &'static str) -> sqlx::Result<()> {
    let mut connection =
        sqlx::sqlite::SqliteConnectOptions::new().filename(path).create_if_missing(true).connect().await?;
    let outcome = sqlx::raw_sql(sql).execute(&mut connection).await;
    connection.close().await?;
    outcome.map(drop)
}

async fn assert_refused_untouched(path: &Path, says: &str) {
    let before = fs::read(path).unwrap();
    let message = Location::File(path.into()).open().await.err().unwrap().to_string();
    assert!(message.contains(says) && message.contains("state.db"), "{message}");
    assert_eq!(fs::read(path).unwrap(), before);
}

#[tokio::test]
async fn the_database_itself_refuses_to_rewrite_an_event() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    let store = Location::File(path.clone()).open().await.unwrap();
    let log = store
        .append_events(0, vec![event(InventoryChange::Registered, "a", 1)], Default::default())
        .await
        .unwrap()
        .unwrap();
    for sql in [
        "UPDATE inventory SET worker = 'b'",
        "DELETE FROM inventory",
        "INSERT OR REPLACE INTO inventory (seq, at, event, worker, origin, digest) VALUES (1, 0, 'retired', 'a', 'tree', 'd1')",
        "UPDATE definitions SET definition = '{}'",
        "DELETE FROM definitions",
    ] {
        assert!(execute(&path, sql).await.unwrap_err().to_string().contains("append-only"), "{sql}");
    }
    assert_eq!(store.events(&Default::default()).await.unwrap(), log);
}

#[tokio::test]
async fn a_run_passes_between_processes_and_the_cluster() {
    let folder = tempfile::tempdir().unwrap();
    conformance::a_run_passes_between_processes_and_the_cluster(&Location::File(folder.path().join("state.db"))).await;
}

#[tokio::test]
async fn a_file_that_is_damaged_foreign_or_newer_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    fs::write(&path, "not a database, ".repeat(100)).unwrap();
    assert_refused_untouched(&path, "damaged").await;

    fs::remove_file(&path).unwrap();
    execute(&path, "CREATE TABLE invoices (id)").await.unwrap();
    assert_refused_untouched(&path, "another program's").await;

    fs::remove_file(&path).unwrap();
    Location::File(path.clone()).open().await.unwrap().close().await;
    execute(&path, "PRAGMA user_version = 99").await.unwrap();
    assert_refused_untouched(&path, "upgrade Workforce").await;
}

#[test]
fn a_url_is_refused_without_its_password() {
    let message = Location::parse(Path::new("mysql://me:hunter2@localhost/db")).unwrap_err().to_string();
    assert!(message.contains("mysql://") && !message.contains("hunter2"), "{message}");
}
