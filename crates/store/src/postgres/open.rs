//! Creating, recognising and migrating the schema.

use sqlx::{AssertSqlSafe, Connection, PgConnection, query, query_as, query_scalar, raw_sql};
use workforce_core::store::StoreResult;

use super::database::Database;
use crate::sql::too_new;
use crate::{Condition, DatabaseUrl};

/// "WKFC", the first half of the lock under which a schema is migrated.
const MIGRATION_LOCK: i32 = 0x574B_4643;
/// The format's version is the number of these that have been applied. One that is released never changes.
const MIGRATIONS: [&str; 2] =
    [include_str!("../../migrations/postgres/1.sql"), include_str!("../../migrations/postgres/2.sql")];
const OLDEST_SERVER: u32 = 14_00_00;

pub(crate) async fn exists(url: &DatabaseUrl) -> StoreResult<bool> {
    let database = Database::new(url)?;
    let mut connection = database.connect().await?;
    let version = version(&database, &mut connection).await;
    let _ = connection.close().await;
    Ok(version?.is_some_and(|version| version > 0))
}

pub(crate) async fn inspect(url: &DatabaseUrl) -> StoreResult<Condition> {
    let database = Database::new(url)?;
    let mut connection = database.connect().await?;
    check_server(&database, &connection)?;
    let version = version(&database, &mut connection).await?;
    let right = query_scalar("SELECT has_database_privilege(current_database(), 'CREATE')");
    let may_create: bool = right.fetch_one(&mut connection).await.map_err(|error| database.explain(&error))?;
    let _ = connection.close().await;
    if version.is_none() && !may_create {
        return Err(database.refuse(format_args!("lacks a right; let the user create the schema `{}`", url.schema)));
    }
    Ok(Condition::of(version.unwrap_or(0), MIGRATIONS.len()))
}

fn check_server(database: &Database, connection: &PgConnection) -> StoreResult<()> {
    if connection.server_version_num().is_some_and(|server| server < OLDEST_SERVER) {
        return Err(database.refuse("needs PostgreSQL 14 or later"));
    }
    Ok(())
}

/// Brings the schema to the present format. One of another program's, or of a later version, is left untouched.
pub(crate) async fn migrate(database: &Database, connection: &mut PgConnection) -> StoreResult<()> {
    let fail = |error| database.explain(&error);
    let schema = &database.url.schema;
    check_server(database, connection)?;
    if version(database, connection).await? != Some(MIGRATIONS.len()) {
        let mut transaction = connection.begin().await.map_err(fail)?;
        let lock = query("SELECT pg_advisory_xact_lock($1, hashtext($2))").bind(MIGRATION_LOCK).bind(schema);
        lock.execute(&mut *transaction).await.map_err(fail)?;
        // Another node may have got there first.
        let version = version(database, &mut transaction).await?;
        let create = version.is_none().then(|| format!("CREATE SCHEMA \"{schema}\""));
        let steps = MIGRATIONS[version.unwrap_or(0)..].iter().map(|migration| (*migration).to_owned());
        let stamp = format!("UPDATE workforce_format SET version = {}", MIGRATIONS.len());
        for sql in create.into_iter().chain(steps).chain([stamp]) {
            raw_sql(AssertSqlSafe(sql)).execute(&mut *transaction).await.map_err(fail)?;
        }
        transaction.commit().await.map_err(fail)?;
    }
    // Steps that were restored from another server bear its transaction ids, which may lie in this one's future.
    let age = "UPDATE steps SET xact = '3' WHERE xact >= pg_snapshot_xmax(pg_current_snapshot())";
    query(age).execute(connection).await.map(drop).map_err(fail)
}

/// The schema's format, or `None` if there is no such schema.
async fn version(database: &Database, connection: &mut PgConnection) -> StoreResult<Option<usize>> {
    let fail = |error| database.explain(&error);
    let schema = &database.url.schema;
    let sql = "SELECT count(relname), count(*) FILTER (WHERE relname = 'workforce_format') \
               FROM pg_namespace LEFT JOIN pg_class ON relnamespace = pg_namespace.oid \
               WHERE nspname = $1 GROUP BY nspname";
    let found: Option<(i64, i64)> = query_as(sql).bind(schema).fetch_optional(&mut *connection).await.map_err(fail)?;
    let version: i64 = match found {
        None => return Ok(None),
        Some((0, _)) => 0,
        Some((_, 0)) => {
            let help = "name another with `?schema=`";
            return Err(database.refuse(format_args!("has another program's tables in the schema `{schema}`; {help}")));
        }
        Some(_) => {
            let sql = AssertSqlSafe(format!("SELECT version FROM \"{schema}\".workforce_format"));
            query_scalar(sql).fetch_one(connection).await.map_err(fail)?
        }
    };
    match usize::try_from(version).unwrap_or(usize::MAX) {
        version if version <= MIGRATIONS.len() => Ok(Some(version)),
        version => Err(database.refuse(too_new(version, MIGRATIONS.len()))),
    }
}
