//! What is particular to PostgreSQL. These run under `.ci/servers run`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::future::join_all;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use workforce_core::inventory::InventoryChange;
use workforce_core::run::{Record, Step};
use workforce_store::Location;

use crate::conformance::{
    event, start, {self},
};

pub(crate) struct Schema {
    url: String,
    name: String,
}

impl Schema {
    pub(crate) fn new() -> Self {
        let servers = PathBuf::from(std::env::var_os("WORKFORCE_SERVERS").expect("run this under `.ci/servers run`"));
        let url = std::fs::read_to_string(servers.join("postgres.url")).unwrap().trim().to_owned();
        Self { url, name: format!("store_{}", fastrand::u64(..)) }
    }

    pub(crate) fn location(&self) -> Location {
        Location::parse(Path::new(&format!("{}?schema={1}&application_name={1}", self.url, self.name))).unwrap()
    }

    /// Runs statements as another program would, and keeps its connection.
    async fn execute(&self, sql: &str) -> sqlx::Result<PgConnection> {
        let mut connection = PgConnection::connect(&self.url).await?;
        sqlx::raw_sql(AssertSqlSafe(format!("SET search_path = {}; {sql}", self.name)))
            .execute(&mut connection)
            .await?;
        Ok(connection)
    }

    async fn refusal(&self) -> String {
        self.location().open().await.err().unwrap().to_string()
    }
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_run_passes_between_processes_and_the_cluster() {
    conformance::a_run_passes_between_processes_and_the_cluster(&Schema::new().location()).await;
}

#[tokio::test]
#[ignore = "needs servers"]
async fn handles_that_open_together_migrate_once_and_append_once() {
    let location = Schema::new().location();
    let open_and_append = async |_| {
        let store = location.open().await.unwrap();
        store.append_events(0, vec![event(InventoryChange::Registered, "a", 1)], Default::default()).await.unwrap()
    };
    assert_eq!(join_all((0..8).map(open_and_append)).await.into_iter().flatten().count(), 1);
}

#[tokio::test]
#[ignore = "needs servers"]
async fn the_database_itself_refuses_to_rewrite_an_event() {
    let schema = Schema::new();
    let store = schema.location().open().await.unwrap();
    store.append_events(0, vec![event(InventoryChange::Registered, "a", 1)], Default::default()).await.unwrap();
    for table in ["inventory", "definitions"] {
        for sql in
            [format!("UPDATE {table} SET digest = 'x'"), format!("DELETE FROM {table}"), format!("TRUNCATE {table}")]
        {
            assert!(schema.execute(&sql).await.unwrap_err().to_string().contains("append-only"), "{sql}");
        }
    }
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_schema_that_is_foreign_or_newer_is_refused_untouched_and_reading_creates_none() {
    let schema = Schema::new();
    assert_eq!(schema.location().open_existing().await.unwrap().head().await.unwrap(), 0);
    schema.execute(&format!("CREATE SCHEMA {}; CREATE TABLE runs (shoe text)", schema.name)).await.unwrap();
    assert!(schema.refusal().await.contains("another program's tables"));
    schema.execute("SELECT shoe FROM runs; DROP TABLE runs").await.unwrap();

    schema.location().open().await.unwrap().close().await;
    schema.execute("UPDATE workforce_format SET version = 99").await.unwrap();
    assert!(schema.refusal().await.contains("has format 99"));
    assert!(schema.refusal().await.contains("has format 99, and this version"));
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_step_that_commits_late_is_not_skipped() {
    let schema = Schema::new();
    let store = schema.location().open().await.unwrap();
    let _claims = [start(&*store, "slow").await, start(&*store, "quick").await];
    let mut bookmark = store.bookmark().await.unwrap();
    let late = r#"BEGIN; SELECT append_step('slow', 1, 0, 0, 'running', 0, 0, 0, 0, 0, '{"step":"resumed"}', NULL, NULL, NULL)"#;
    let mut late = schema.execute(late).await.unwrap();
    let append = |run: &str| store.append_step(Record::new(&run.into(), 0, Step::Resumed), None);
    let quick = append("quick").await.unwrap().unwrap();
    let mut read = async || -> Vec<u64> {
        store.steps_since(&mut bookmark, 10).await.unwrap().iter().map(|record| record.position).collect()
    };
    assert_eq!(read().await, [quick]);

    // Within one tree, a later step waits for it, so a reader of that tree can go by position alone.
    let mut next = std::pin::pin!(append("slow"));
    assert!(tokio::time::timeout(Duration::from_millis(300), &mut next).await.is_err());
    sqlx::query("COMMIT").execute(&mut late).await.unwrap();
    let next = next.await.unwrap().unwrap();
    assert_eq!(read().await, [quick - 1, next]);
    assert!(read().await.is_empty());
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_step_whose_transaction_id_was_given_out_before_a_crash_is_not_skipped() {
    let schema = Schema::new();
    let store = schema.location().open().await.unwrap();
    let _claim = start(&*store, "a").await;
    let mut connection = schema.execute("SELECT").await.unwrap();
    let lost: String =
        sqlx::query_scalar("SELECT pg_current_xact_id()::text").fetch_one(&mut connection).await.unwrap();
    let mut bookmark = store.bookmark().await.unwrap();
    let position = store.append_step(Record::new(&"a".into(), 0, Step::Resumed), None).await.unwrap().unwrap();
    schema.execute(&format!("UPDATE steps SET xact = '{lost}' WHERE position = {position}")).await.unwrap();
    assert_eq!(store.steps_since(&mut bookmark, 10).await.unwrap().len(), 1);
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_write_that_is_sent_again_is_stored_once() {
    let schema = Schema::new();
    let store = schema.location().open().await.unwrap();
    let _claim = start(&*store, "a").await;
    let write = r#"SELECT append_step('a', 7, 0, 0, 'running', 0, 0, 0, 0, 0, '{"step":"resumed"}', NULL, NULL, 1)"#;
    let mut connection = schema.execute(write).await.unwrap();
    let again: i64 = sqlx::query_scalar(write).fetch_one(&mut connection).await.unwrap();
    let positions: Vec<_> = store.steps(&"a".into()).await.unwrap().iter().map(|record| record.position).collect();
    assert_eq!(positions[1..], [again.unsigned_abs()]);
}

#[tokio::test]
#[ignore = "needs servers"]
async fn words_pass_between_handles_and_a_lost_connection_is_made_known() {
    let schema = Schema::new();
    let (speaker, hearer) = (schema.location().open().await.unwrap(), schema.location().open().await.unwrap());
    let (sender, mut heard) = tokio::sync::mpsc::unbounded_channel();
    let tell = speaker.relay(Box::new(|_| ())).unwrap();
    let _ = hearer.relay(Box::new(move |word| drop(sender.send(word.map(str::to_owned)))));
    let words: Vec<_> = (0..500).map(|number| format!("{number} {}", "é".repeat(40))).collect();
    words.iter().cloned().for_each(&tell);
    for word in words {
        assert_eq!(heard.recv().await.unwrap(), Some(word));
    }

    let _claim = start(&*hearer, "a").await;
    let cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = current_schema";
    schema.execute(cut).await.unwrap();
    assert_eq!(heard.recv().await.unwrap(), None);
    assert!(speaker.claim(&"a".into()).await.unwrap().is_none(), "its lock is back");
}
