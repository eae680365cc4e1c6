//! Connections to the database, and riding out its restarts.

use std::time::{Duration, Instant};

use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection, PgPool};
use workforce_core::store::{StoreError, StoreResult, store_error};

use super::connect::{Route, TLS_FAILED};
use super::{RETRY_AFTER, session};
use crate::DatabaseUrl;

/// The least time that a statement waits for a connection of the pool.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a statement is tried again while the server is away.
const PATIENCE: Duration = Duration::from_secs(30);
/// A statement that takes longer is taken to be on a connection that died without a word.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) struct Database {
    pub(super) url: DatabaseUrl,
    pub(super) pool: PgPool,
    route: Route,
}

fn is_passing(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::PoolTimedOut => true,
        // A lost connection, a shutdown or a start, a deadlock, too many clients, and a primary that was demoted.
        sqlx::Error::Database(error) => error
            .code()
            .is_some_and(|code| ["08", "57P", "40", "53300", "25006"].iter().any(|class| code.starts_with(class))),
        _ => false,
    }
}

fn has_code(error: &sqlx::Error, code: &str) -> bool {
    error.as_database_error().and_then(|error| error.code()).is_some_and(|own| own == code)
}

fn is_about_tls(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Tls(_) => true,
        sqlx::Error::Io(error) => error.kind() == std::io::ErrorKind::InvalidData,
        _ => has_code(error, TLS_FAILED),
    }
}

/// The setting that would allow the connection.
fn tls_advice(cause: &str) -> &'static str {
    if cause.contains("does not support TLS") {
        "; `sslmode=disable` connects in the clear"
    } else if cause.contains("not valid for name") {
        "; use a name that the certificate has, or `sslmode=verify-ca&sslrootcert=FILE`, which checks no name"
    } else {
        "; name the server's root authority with `sslrootcert=FILE`"
    }
}

fn timed_out() -> sqlx::Error {
    sqlx::Error::Io(std::io::ErrorKind::TimedOut.into())
}

impl Database {
    /// Connects to nothing yet.
    pub(crate) fn new(url: &DatabaseUrl) -> StoreResult<Self> {
        let route = Route::new(url).map_err(|error| store_error(format!("the state {url} cannot be used: {error}")))?;
        // A connection that died is found by the statement that is then tried again, which saves a round trip.
        let pool = session::pool_options(&url.schema).max_connections(url.connections).test_before_acquire(false);
        let pool = pool.acquire_timeout(ACQUIRE_TIMEOUT.max(route.timeout)).connect_lazy_with(route.first.clone());
        Ok(Self { url: url.clone(), pool, route })
    }

    /// A connection of its own. Unlike the pool, this fails at once, and says why. The pool then goes the same way.
    pub(crate) async fn connect(&self) -> StoreResult<PgConnection> {
        let refusal = match self.connect_with(&self.route.first).await {
            Ok(connection) => return Ok(connection),
            Err(error) => error,
        };
        // 28000 is `pg_hba.conf` turning down this kind of connection.
        let may_fall_back = is_about_tls(&refusal) || has_code(&refusal, "28000");
        let Some(fallback) = self.route.fallback.as_ref().filter(|_| may_fall_back) else {
            return Err(self.explain(&refusal));
        };
        let connected = self.connect_with(fallback).await;
        connected.map_err(|error| store_error(format!("{}\nand then {}", self.explain(&refusal), self.explain(&error))))
    }

    async fn connect_with(&self, options: &PgConnectOptions) -> sqlx::Result<PgConnection> {
        let connect = async {
            let mut connection = PgConnection::connect_with(options).await?;
            session::prepare(&mut connection, &self.url.schema).await.map(|()| connection)
        };
        let connected = tokio::time::timeout(self.route.timeout, connect).await;
        let connection = connected.unwrap_or_else(|_| Err(timed_out()))?;
        self.pool.set_connect_options(options.clone());
        Ok(connection)
    }

    /// Runs a statement that is safe to repeat.
    pub(super) async fn run<T, F>(&self, statement: impl Fn() -> F) -> StoreResult<T>
    where
        F: Future<Output = sqlx::Result<T>>,
    {
        let mut first_fault = None;
        loop {
            let outcome = tokio::time::timeout(STATEMENT_TIMEOUT, statement()).await;
            match outcome.unwrap_or_else(|_| Err(timed_out())) {
                Err(error) if is_passing(&error) && first_fault.get_or_insert(Instant::now()).elapsed() < PATIENCE => {
                    tokio::time::sleep(RETRY_AFTER).await;
                }
                outcome => return outcome.map_err(|error| self.explain(&error)),
            }
        }
    }

    pub(crate) fn refuse(&self, why: impl std::fmt::Display) -> StoreError {
        store_error(format!("the state {} {why}", self.url))
    }

    pub(crate) fn explain(&self, error: &sqlx::Error) -> StoreError {
        let said = error.as_database_error();
        let cause = said.map_or_else(|| error.to_string(), |error| error.message().to_owned());
        let (what, advice) = match (error, said.and_then(|error| error.code()).as_deref()) {
            (sqlx::Error::PoolClosed, _) => return store_error("the state has been closed"),
            (_, Some("28000" | "28P01")) => ("refused to log in", "; check the user, and the password or PGPASSWORD"),
            (_, Some("3D000")) => ("is not there", "; create the database first"),
            (_, Some("42501")) => ("lacks a right", "; let the user create the schema, or own it"),
            (_, Some("53100")) => ("cannot be written", "; what was stored is safe: make room on its disk"),
            (sqlx::Error::Decode(_) | sqlx::Error::ColumnDecode { .. }, _) => ("is damaged", "; restore a backup"),
            _ if is_about_tls(error) => ("cannot be reached over TLS", tls_advice(&cause)),
            _ if is_passing(error) => ("cannot be reached", "; check that PostgreSQL is running there"),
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
