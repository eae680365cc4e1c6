//! Creating, recognising and migrating a state file.

use std::fs::{
    OpenOptions, {self},
};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sqlx::sqlite::{SqliteConnectOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, SqliteConnection};
use workforce_core::store::{StoreResult, store_error};

use super::fault::{explain, is_busy};
use super::unusable;
use crate::Condition;
use crate::sql::too_new;

/// "WKFC", in the file's header.
const APPLICATION_ID: i32 = 0x574B_4643;
/// The format's version is the number of these that have been applied. One that is released never changes.
const MIGRATIONS: [&str; 2] =
    [include_str!("../../migrations/sqlite/1.sql"), include_str!("../../migrations/sqlite/2.sql")];
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// Makes the file, for its owner alone, since it holds conversations.
pub(super) fn create(path: &Path) -> io::Result<()> {
    // Closing a file drops the locks that this process has on it, so no connection may be made meanwhile.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = CREATING.lock();
    if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        fs::create_dir_all(folder)?;
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(_) if path.is_dir() => Err(io::Error::other("it is a folder; name a file")),
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

pub(super) async fn connect(path: &Path) -> sqlx::Result<SqliteConnection> {
    let options = SqliteConnectOptions::new().filename(path).busy_timeout(BUSY_TIMEOUT);
    options.synchronous(SqliteSynchronous::Full).disable_statement_logging().connect().await
}

/// Only for a process that does not have the state open, since closing a file drops the process's locks on it.
pub(crate) async fn inspect(path: &Path) -> StoreResult<Condition> {
    let real = match OpenOptions::new().write(true).open(path).and_then(|_| path.canonicalize()) {
        Ok(real) => real,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Condition::Absent),
        Err(error) => return Err(unusable(path, &error)),
    };
    let mut log = real.clone().into_os_string();
    log.push("-wal");
    // A reader would make a log where there is none, and could not remove it. With no log, the file holds everything.
    let options = SqliteConnectOptions::new().filename(real).read_only(true).immutable(!Path::new(&log).exists());
    let fail = |error| explain(path, &error);
    let mut connection = options.disable_statement_logging().connect().await.map_err(fail)?;
    let version = version(&mut connection, path).await;
    connection.close().await.map_err(fail)?;
    Ok(Condition::of(version?, MIGRATIONS.len()))
}

/// Brings the file to the present format. One of another program's, or of a later version, is left untouched.
pub(super) async fn migrate(connection: &mut SqliteConnection, path: &Path) -> StoreResult<()> {
    let fail = |error| explain(path, &error);
    let found = version(connection, path).await?;
    if found < MIGRATIONS.len() {
        allow_shrinking(connection, found > 0).await;
    }
    use_write_ahead_log(connection).await.map_err(fail)?;
    if found == MIGRATIONS.len() {
        return Ok(());
    }
    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await.map_err(fail)?;
    // Another process may have got there first.
    for migration in &MIGRATIONS[version(&mut transaction, path).await?..] {
        sqlx::raw_sql(*migration).execute(&mut *transaction).await.map_err(fail)?;
    }
    let stamp = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {}", MIGRATIONS.len());
    sqlx::raw_sql(AssertSqlSafe(stamp)).execute(&mut *transaction).await.map_err(fail)?;
    transaction.commit().await.map_err(fail)
}

/// Lets pruning give room back. A file that has tables must be written anew for that.
///
/// The state works without it, so a failure, such as for want of room for the copy, is no reason to refuse it.
async fn allow_shrinking(connection: &mut SqliteConnection, has_tables: bool) {
    let _ = sqlx::query("PRAGMA auto_vacuum = INCREMENTAL").execute(&mut *connection).await;
    if has_tables {
        let _ = sqlx::query("VACUUM").execute(connection).await;
    }
}

async fn version(connection: &mut SqliteConnection, path: &Path) -> StoreResult<usize> {
    let header = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) \
                  FROM pragma_application_id, pragma_user_version";
    let (application, version, tables): (i32, i32, i64) =
        sqlx::query_as(header).fetch_one(connection).await.map_err(|error| explain(path, &error))?;
    let refuse = |why: String| Err(store_error(format!("the state {} {why}", path.display())));
    match usize::try_from(version) {
        Ok(0) if application == 0 && tables == 0 => Ok(0),
        Ok(version) if application == APPLICATION_ID && version <= MIGRATIONS.len() => Ok(version),
        Ok(version) if application == APPLICATION_ID => refuse(too_new(version, MIGRATIONS.len())),
        _ => refuse("is another program's database; name another file".to_owned()),
    }
}

/// SQLite does not wait for a lock while it changes its journal mode, so processes that start together must retry.
async fn use_write_ahead_log(connection: &mut SqliteConnection) -> sqlx::Result<()> {
    let started = Instant::now();
    loop {
        match sqlx::query("PRAGMA journal_mode = WAL").execute(&mut *connection).await {
            Err(error) if is_busy(&error) && started.elapsed() < BUSY_TIMEOUT => {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            outcome => return outcome.map(drop),
        }
    }
}
