//! The PostgreSQL and Temporal servers of `.ci/servers`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

use crate::Ran;

/// A name that no other test has, for a schema or a task queue.
pub fn unique_name() -> String {
    format!("test_{:016x}", fastrand::u64(..))
}

/// A pair of servers on loopback.
#[derive(Clone)]
pub struct Servers {
    folder: PathBuf,
    _own: Option<Arc<Own>>,
}

struct Own(TempDir);

fn script(action: &str, folder: &Path, server: Option<&str>) -> bool {
    let mut script = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.ci/servers"));
    script.arg(action).arg(folder).args(server).status().unwrap().success()
}

impl Drop for Own {
    fn drop(&mut self) {
        script("stop", self.0.path(), None);
    }
}

impl Servers {
    /// The pair that the tests share.
    pub fn shared() -> Self {
        let folder = std::env::var_os("WORKFORCE_SERVERS").expect("run this under `.ci/servers run`");
        Self { folder: folder.into(), _own: None }
    }

    /// Starts a pair, or just `server`, that a test may crash. They stop when the last clone is dropped.
    pub fn own(server: Option<&str>) -> Self {
        let own = Own(tempfile::tempdir().unwrap());
        assert!(script("start", own.0.path(), server));
        Self { folder: own.0.path().to_owned(), _own: Some(own.into()) }
    }

    /// Crashes `postgres` or `temporal`.
    pub async fn crash(&self, server: &'static str) {
        self.tell("stop", server).await;
    }

    /// Starts it again, on the same data and port.
    pub async fn revive(&self, server: &'static str) {
        self.tell("start", server).await;
    }

    async fn tell(&self, action: &'static str, server: &'static str) {
        let folder = self.folder.clone();
        assert!(tokio::task::spawn_blocking(move || script(action, &folder, Some(server))).await.unwrap());
    }

    /// One of the files in their folder, such as `ca.pem`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.file(name)).unwrap().trim().to_owned()
    }

    /// The database's password.
    pub fn password(&self) -> String {
        self.read("postgres/password")
    }

    /// The URL of the state in `schema`, with the password.
    pub fn state(&self, schema: &str) -> String {
        format!("{}?schema={schema}", self.read("postgres.url"))
    }

    /// The same state, through PgBouncer. Only the shared servers have one.
    pub fn pooled_state(&self, schema: &str) -> String {
        format!("{}?schema={schema}", self.read("pgbouncer.url"))
    }

    /// Connects to `schema` as another program would.
    pub async fn connect(&self, schema: &str) -> PgConnection {
        let mut connection = PgConnection::connect(&self.read("postgres.url")).await.unwrap();
        sqlx::query(AssertSqlSafe(format!("SET search_path = {schema}"))).execute(&mut connection).await.unwrap();
        connection
    }

    /// Runs statements in `schema`.
    pub async fn sql(&self, schema: &str, statements: &str) -> sqlx::Result<()> {
        sqlx::raw_sql(AssertSqlSafe(statements.to_owned())).execute(&mut self.connect(schema).await).await.map(drop)
    }

    /// Temporal's `HOST:PORT`.
    pub fn temporal(&self) -> String {
        self.read("temporal.address")
    }

    /// What Temporal's own command prints as JSON, or null if it fails or prints something else.
    pub async fn ask_temporal(&self, arguments: &[&str]) -> Value {
        let mut command = Command::new(self.file("bin/temporal"));
        command.args(arguments).args(["--address", &self.temporal(), "--output", "json"]);
        let ran: Ran = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap().into();
        serde_json::from_str(&ran.stdout).unwrap_or_default()
    }
}
