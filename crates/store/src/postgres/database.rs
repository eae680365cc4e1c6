//! Connections to the database, and riding out its restarts.

use std::time::{Duration, Instant};

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool};
use workforce_core::{StoreError, Stored, store_error};

use crate::DatabaseUrl;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a statement is tried again while the server is away.
const PATIENCE: Duration = Duration::from_secs(30);
/// A statement that takes longer is taken to be on a connection that died without a word.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(120);
pub(super) const RETRY_AFTER: Duration = Duration::from_millis(100);
const SETTINGS: [(&str, &str); 6] = [
    ("default_transaction_isolation", "read committed"),
    ("client_min_messages", "error"),
    // These free the locks of a process that froze while it migrated, or of a machine that is gone.
    ("idle_in_transaction_session_timeout", "60s"),
    ("tcp_keepalives_idle", "10"),
    ("tcp_keepalives_interval", "5"),
    ("tcp_keepalives_count", "3"),
];

pub(crate) struct Database {
    pub(super) url: DatabaseUrl,
    pub(super) options: PgConnectOptions,
    pub(super) pool: PgPool,
}

fn is_passing(fault: &sqlx::Error) -> bool {
    match fault {
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::PoolTimedOut => true,
        // A lost connection, a shutdown or a start, a deadlock, too many clients, and a primary that was demoted.
        sqlx::Error::Database(fault) => fault
            .code()
            .is_some_and(|code| ["08", "57P", "40", "53300", "25006"].iter().any(|class| code.starts_with(class))),
        _ => false,
    }
}

fn timed_out() -> sqlx::Error {
    sqlx::Error::Io(std::io::ErrorKind::TimedOut.into())
}

impl Database {
    /// Connects to nothing yet.
    pub(crate) fn new(url: &DatabaseUrl) -> Stored<Self> {
        let unreadable = |fault| store_error(format!("the state {url} cannot be used: {fault}"));
        let options = PgConnectOptions::from_url(&url.url).map_err(unreadable)?;
        let options = url.password().into_iter().fold(options, PgConnectOptions::password);
        let name = options.get_application_name().unwrap_or("workforce").to_owned();
        let schema = format!("\"{}\"", url.schema);
        let options = options.options(SETTINGS).options([("search_path", schema)]).application_name(&name);
        let options = options.disable_statement_logging();
        // A connection that died is found by the statement that is then tried again, which saves a round trip.
        let pool = PgPoolOptions::new().max_connections(url.connections).test_before_acquire(false);
        let pool = pool.acquire_timeout(CONNECT_TIMEOUT).connect_lazy_with(options.clone());
        Ok(Self { url: url.clone(), options, pool })
    }

    /// A connection of its own. Unlike the pool, this fails at once, and says why.
    pub(crate) async fn connect(&self) -> Stored<PgConnection> {
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, PgConnection::connect_with(&self.options)).await;
        connected.unwrap_or_else(|_| Err(timed_out())).map_err(|fault| self.explain(&fault))
    }

    /// Runs a statement that is safe to repeat.
    pub(super) async fn run<T, F>(&self, statement: impl Fn() -> F) -> Stored<T>
    where
        F: Future<Output = sqlx::Result<T>>,
    {
        let mut first_fault = None;
        loop {
            let outcome = tokio::time::timeout(STATEMENT_TIMEOUT, statement()).await;
            match outcome.unwrap_or_else(|_| Err(timed_out())) {
                Err(fault) if is_passing(&fault) && first_fault.get_or_insert(Instant::now()).elapsed() < PATIENCE => {
                    tokio::time::sleep(RETRY_AFTER).await;
                }
                outcome => return outcome.map_err(|fault| self.explain(&fault)),
            }
        }
    }

    pub(crate) fn refuse(&self, why: impl std::fmt::Display) -> StoreError {
        store_error(format!("the state {} {why}", self.url))
    }

    pub(crate) fn explain(&self, fault: &sqlx::Error) -> StoreError {
        let said = fault.as_database_error();
        let cause = said.map_or_else(|| fault.to_string(), |fault| fault.message().to_owned());
        let (what, advice) = match (fault, said.and_then(|fault| fault.code()).as_deref()) {
            (sqlx::Error::PoolClosed, _) => return store_error("the state has been closed"),
            (_, Some("28000" | "28P01")) => ("refused to log in", "; check the user, and the password or PGPASSWORD"),
            (_, Some("3D000")) => ("is not there", "; create the database first"),
            (_, Some("42501")) => ("lacks a right", "; let the user create the schema, or own it"),
            (_, Some("53100")) => ("cannot be written", "; what was stored is safe: make room on its disk"),
            (sqlx::Error::Decode(_) | sqlx::Error::ColumnDecode { .. }, _) => ("is damaged", "; restore a backup"),
            _ if matches!(fault, sqlx::Error::Tls(_)) || cause.contains("certificate") => {
                ("cannot be reached over TLS", "; check `sslmode` and `sslrootcert`")
            }
            _ if is_passing(fault) => ("cannot be reached", "; check that PostgreSQL is running there"),
            _ => ("cannot be used", ""),
        };
        self.refuse(format_args!("{what}: {cause}{advice}"))
    }
}

/// PostgreSQL's text cannot hold a NUL. JSON has it escaped, so this is only for names, which then match nothing.
pub(super) fn plain(name: &str) -> String {
    name.replace('\0', "\u{FFFD}")
}

/// A number above 0 that no other process will draw.
pub(super) fn random_number() -> i64 {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    ((high ^ low.rotate_left(32)) >> 1).cast_signed().max(1)
}
