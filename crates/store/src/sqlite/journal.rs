//! The journal's queries.

use sqlx::sqlite::SqliteRow;
use sqlx::{QueryBuilder, Row, Sqlite, SqliteConnection, query, query_as, query_scalar};
use workforce_core::run::{Record, RunId, RunRecord};
use workforce_core::store::RunFilter;

use super::owners::{CLUSTER, Owners};
use crate::sql::columns::{signed, to_json};
use crate::sql::rows::{
    Driver, {self},
};
use crate::sql::{COUNT_RUNS, cancelling, filter, tokens};

pub(super) async fn start(
    connection: &mut SqliteConnection,
    run: RunRecord,
    first: Record,
    owner: Option<String>,
) -> sqlx::Result<Option<u64>> {
    let sql = "INSERT INTO runs (id, top, worker, digest, conversation, turn, channel, key, setup, status, \
                                 started_at, updated_at, changed_at, owner, user_id) \
               SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 'running', ?10, ?10, ?10, ?11, ?13 \
               WHERE ?12 IS NULL OR EXISTS (SELECT 1 FROM runs WHERE id = ?12 AND status IN ('running', 'waiting')) \
               ON CONFLICT DO NOTHING";
    let top = run.id.top();
    let parent = run.id.parent();
    let (conversation, turn) = run.conversation.clone().unzip();
    let insert = query(sql).bind(run.id.as_str()).bind(top.as_str()).bind(&run.worker).bind(&run.digest);
    let insert = insert.bind(conversation).bind(turn).bind(&run.channel).bind(&run.key).bind(to_json(&run.setup)?);
    let insert = insert.bind(run.started_at.as_millisecond()).bind(owner).bind(parent.as_deref());
    match insert.bind(run.setup.principal.owner()).execute(&mut *connection).await?.rows_affected() {
        0 => Ok(None),
        _ => append(connection, &first, None).await,
    }
}

pub(super) async fn append(
    connection: &mut SqliteConnection,
    record: &Record,
    knows: Option<u32>,
) -> sqlx::Result<Option<u64>> {
    let sql = "INSERT INTO steps SELECT NULL, id, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?12, ?13, ?14 \
               FROM runs WHERE id = ?1 AND status IN ('running', 'waiting') AND length = coalesce(?11, length)";
    let usage = record.step.usage();
    let insert = query(sql).bind(record.run.as_str()).bind(record.at.as_millisecond()).bind(signed(record.worked_ms));
    let insert = insert.bind(record.step.status().as_str()).bind(usage.steps).bind(tokens(usage.input_tokens));
    let insert = insert.bind(tokens(usage.cached_tokens)).bind(tokens(usage.output_tokens)).bind(usage.cost);
    let insert = insert.bind(to_json(&record.step)?).bind(knows).bind(tokens(usage.cache_write_tokens));
    let inserted = insert.bind(tokens(usage.reasoning_tokens)).bind(usage.unpriced_calls).execute(connection).await?;
    Ok((inserted.rows_affected() > 0).then(|| inserted.last_insert_rowid().unsigned_abs()))
}

pub(super) async fn cancel_under(connection: &mut SqliteConnection, run: &str) -> sqlx::Result<Vec<Record>> {
    let sql = "SELECT id, worked_ms FROM runs \
               WHERE id > ?1 AND id < ?1 || '/' AND status IN ('running', 'waiting') ORDER BY id DESC";
    let under: Vec<(String, u64)> = query_as(sql).bind(run).fetch_all(&mut *connection).await?;
    let mut endings = Vec::new();
    for (id, worked_ms) in under {
        let ending = cancelling(&id.into(), worked_ms);
        endings.extend(append(connection, &ending, None).await?.map(|position| Record { position, ..ending }));
    }
    Ok(endings)
}

const SELECT_RUNS: &str =
    "SELECT run.*, top.owner AS driver FROM runs run JOIN runs top ON top.id = run.top WHERE true";

fn run_from(row: &SqliteRow, owners: &Owners) -> sqlx::Result<RunRecord> {
    let owner: Option<&str> = row.try_get("driver")?;
    rows::run(row, |top| match owner {
        Some(CLUSTER) => Driver::Cluster,
        owner if owners.drives(owner, top) => Driver::Process,
        _ => Driver::Nobody,
    })
}

pub(super) async fn run(
    connection: &mut SqliteConnection,
    id: &str,
    owners: &Owners,
) -> sqlx::Result<Option<RunRecord>> {
    let mut sql = QueryBuilder::<Sqlite>::new(SELECT_RUNS);
    let row = sql.push(" AND run.id = ").push_bind(id).build().fetch_optional(connection).await?;
    row.map(|row| run_from(&row, owners)).transpose()
}

pub(super) async fn runs(
    connection: &mut SqliteConnection,
    wanted: &RunFilter,
    owners: &Owners,
) -> sqlx::Result<Vec<RunRecord>> {
    let mut sql = QueryBuilder::<Sqlite>::new(SELECT_RUNS);
    filter::narrow(&mut sql, wanted, str::to_owned);
    filter::page(&mut sql, wanted, str::to_owned);
    let rows = sql.build().fetch_all(connection).await?;
    Ok(filter::finish(rows.iter().map(|row| run_from(row, owners)).collect::<sqlx::Result<_>>()?, wanted))
}

pub(super) async fn count_runs(connection: &mut SqliteConnection, wanted: &RunFilter) -> sqlx::Result<u64> {
    let mut sql = QueryBuilder::<Sqlite>::new(COUNT_RUNS);
    filter::narrow(&mut sql, wanted, str::to_owned);
    sql.build_query_scalar().fetch_one(connection).await
}

/// The steps of the runs from `first` up to but not including `end`.
pub(super) async fn steps(
    connection: &mut SqliteConnection,
    first: &str,
    end: &str,
    after: u64,
) -> sqlx::Result<Vec<Record>> {
    let sql =
        "SELECT * FROM steps INDEXED BY steps_by_run WHERE run >= ? AND run < ? AND position > ? ORDER BY position";
    query(sql).bind(first).bind(end).bind(signed(after)).try_map(rows::record).fetch_all(connection).await
}

pub(super) async fn steps_since(
    connection: &mut SqliteConnection,
    after: u64,
    limit: usize,
) -> sqlx::Result<Vec<Record>> {
    let sql = "SELECT * FROM steps WHERE position > ? ORDER BY position LIMIT ?";
    query(sql).bind(signed(after)).bind(signed(limit)).try_map(rows::record).fetch_all(connection).await
}

pub(super) async fn last_position(connection: &mut SqliteConnection) -> sqlx::Result<u64> {
    query_scalar("SELECT coalesce(max(position), 0) FROM steps").fetch_one(connection).await
}

/// Makes this process the owner of `run`, unless another that is alive is.
pub(super) async fn claim(connection: &mut SqliteConnection, run: &str, owners: &Owners) -> sqlx::Result<bool> {
    let select = query_scalar::<_, Option<String>>("SELECT owner FROM runs WHERE id = ?").bind(run);
    let Some(owner) = select.fetch_optional(&mut *connection).await? else { return Ok(false) };
    if owner.as_ref() != Some(&owners.me) && owners.drives(owner.as_deref(), run) {
        return Ok(false);
    }
    query("UPDATE runs SET owner = ? WHERE id = ?").bind(&owners.me).bind(run).execute(connection).await?;
    Ok(true)
}

/// Passes `run` to `next`, if `owner` still has it.
pub(super) async fn pass_on(
    connection: &mut SqliteConnection,
    run: &str,
    owner: &str,
    next: Option<&str>,
) -> sqlx::Result<()> {
    let sql = "UPDATE runs SET owner = ?1 WHERE id = ?2 AND owner = ?3 AND (?1 IS NULL OR status = 'running')";
    query(sql).bind(next).bind(run).bind(owner).execute(connection).await.map(drop)
}

pub(super) async fn request_cancel(connection: &mut SqliteConnection, run: &str) -> sqlx::Result<()> {
    let sql = "UPDATE runs SET cancel = 1 WHERE id = ? AND status IN ('running', 'waiting')";
    query(sql).bind(run).execute(connection).await.map(drop)
}

pub(super) async fn cancel_requests(connection: &mut SqliteConnection) -> sqlx::Result<Vec<RunId>> {
    let ids: Vec<String> = query_scalar("SELECT id FROM runs WHERE cancel = 1").fetch_all(connection).await?;
    Ok(ids.into_iter().map(RunId::from).collect())
}

pub(super) async fn count(connection: &mut SqliteConnection, counter: &str) -> sqlx::Result<u64> {
    let sql = "INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count - 1";
    Ok(query_scalar(sql).bind(counter).fetch_all(connection).await?.pop().unwrap_or_default())
}
