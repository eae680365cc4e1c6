//! The journal's statements.

use std::ops::Range;

use jiff::Timestamp;
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, PgPool, Postgres, QueryBuilder, Row, query, query_as, query_scalar};
use workforce_core::run::{Ending, Record, RunRecord, Step};
use workforce_core::store::{Bookmark, RunFilter};

use super::database::plain;
use crate::held::Held;
use crate::sql::columns::{signed, to_json};
use crate::sql::rows::{
    Driver, {self},
};
use crate::sql::{COUNT_RUNS, STALE_RUNS, cancelling, filter, tokens};

/// The owner of a run that a cluster drives.
pub(super) const CLUSTER: i64 = 0;
const SELECT_RUNS: &str = "SELECT run.*, top.owner AS driver, \
        CASE WHEN top.owner > 0 THEN top.owner IN (SELECT live_owners()) ELSE false END AS is_alive \
    FROM runs run JOIN runs top ON top.id = run.top WHERE true";

pub(super) async fn start(
    pool: &PgPool,
    run: &RunRecord,
    first: &Record,
    token: i64,
    owner: Option<i64>,
) -> sqlx::Result<Option<u64>> {
    let sql = "SELECT start_run($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)";
    let (conversation, turn) = run.conversation.as_ref().map(|(id, turn)| (id, i64::from(*turn))).unzip();
    let call =
        query_scalar(sql).bind(run.id.as_str()).bind(token).bind(first.at.as_millisecond()).bind(to_json(&first.step)?);
    let parent = run.id.parent();
    let call = call.bind(parent.as_deref()).bind(&run.worker).bind(&run.digest).bind(conversation).bind(turn);
    let call = call.bind(&run.channel).bind(&run.key).bind(to_json(&run.setup)?).bind(run.started_at.as_millisecond());
    let position: Option<i64> = call.bind(owner).bind(run.setup.principal.owner()).fetch_one(pool).await?;
    Ok(position.map(i64::unsigned_abs))
}

pub(super) async fn append(
    pool: &PgPool,
    record: &Record,
    token: i64,
    knows: Option<u32>,
) -> sqlx::Result<Option<u64>> {
    let sql = "SELECT append_step($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, \
               $19, $20, $21)";
    let (Record { run, at, worked_ms, step, .. }, usage) = (record, record.step.usage());
    let (output, truncated) = match step {
        Step::Ended(Ending::Completed { output, truncated }) => (Some(to_json(output)?), *truncated),
        _ => (None, false),
    };
    let (error, failure) = match step {
        Step::Ended(Ending::Failed { error, failure }) => (Some(to_json(error)?), Some(failure.as_str())),
        _ => (None, None),
    };
    let call = query_scalar(sql).bind(plain(run)).bind(token).bind(at.as_millisecond()).bind(signed(*worked_ms));
    let call = call.bind(step.status().as_str()).bind(i64::from(usage.steps)).bind(tokens(usage.input_tokens));
    let call = call.bind(tokens(usage.cached_tokens)).bind(tokens(usage.output_tokens)).bind(usage.cost);
    let call = call.bind(to_json(step)?).bind(output).bind(error).bind(knows.map(i64::from));
    let call = call.bind(failure).bind(truncated).bind(tokens(usage.cache_write_tokens));
    let call = call.bind(tokens(usage.reasoning_tokens)).bind(i64::from(usage.unpriced_calls));
    let (needs_person, wake_at) = step.waits();
    let call = call.bind(needs_person).bind(wake_at.map(Timestamp::as_millisecond));
    let position: Option<i64> = call.fetch_one(pool).await?;
    Ok(position.map(i64::unsigned_abs))
}

pub(super) async fn cancel_under(pool: &PgPool, run: &str) -> sqlx::Result<Vec<Record>> {
    let Record { at, step, .. } = cancelling(&run.into(), 0);
    let call = query_as("SELECT * FROM cancel_under($1, $2, $3)").bind(run).bind(at.as_millisecond());
    let ended: Vec<(String, i64, i64)> = call.bind(to_json(&step)?).fetch_all(pool).await?;
    let record = |(run, worked_ms, position): (String, i64, i64)| Record {
        position: position.unsigned_abs(),
        at,
        ..cancelling(&run.into(), worked_ms.unsigned_abs())
    };
    Ok(ended.into_iter().map(record).collect())
}

/// Reads runs as the process `me` sees them, which knows better than its lock what it holds.
pub(super) struct Reader<'a> {
    pub(super) pool: &'a PgPool,
    pub(super) me: i64,
    pub(super) held: &'a Held,
}

impl Reader<'_> {
    fn run_from(&self, row: &PgRow) -> sqlx::Result<RunRecord> {
        let (owner, is_alive): (Option<i64>, bool) = (row.try_get("driver")?, row.try_get("is_alive")?);
        rows::run(row, |top| match owner {
            Some(CLUSTER) => Driver::Cluster,
            Some(owner) if owner == self.me && self.held.contains(top) => Driver::Process,
            Some(owner) if owner != self.me && is_alive => Driver::Process,
            _ => Driver::Nobody,
        })
    }

    pub(super) async fn run(self, id: &str) -> sqlx::Result<Option<RunRecord>> {
        let mut sql = QueryBuilder::<Postgres>::new(SELECT_RUNS);
        let row = sql.push(" AND run.id = ").push_bind(plain(id)).build().fetch_optional(self.pool).await?;
        row.map(|row| self.run_from(&row)).transpose()
    }

    pub(super) async fn runs(self, wanted: &RunFilter) -> sqlx::Result<Vec<RunRecord>> {
        let mut sql = QueryBuilder::<Postgres>::new(SELECT_RUNS);
        filter::narrow(&mut sql, wanted, plain);
        filter::page(&mut sql, wanted, plain);
        let rows = sql.build().fetch_all(self.pool).await?;
        Ok(filter::finish(rows.iter().map(|row| self.run_from(row)).collect::<sqlx::Result<_>>()?, wanted))
    }
}

/// The steps of `run`, and of the runs after it up to but not including its id with `end` added.
pub(super) async fn steps(pool: &PgPool, run: &str, end: &str, after: u64) -> sqlx::Result<Vec<Record>> {
    // The sum keeps the planner from walking every step in order of position.
    let sql = "SELECT * FROM steps WHERE run >= $1 AND run < $1 || $2 AND position + 0 > $3 ORDER BY position + 0";
    query(sql).bind(plain(run)).bind(end).bind(signed(after)).try_map(rows::record).fetch_all(pool).await
}

/// The present snapshot, cut off after the latest step's transaction. Ids after that may not be on disk yet, and a
/// server that has crashed gives those out again.
pub(super) async fn snapshot(pool: &PgPool) -> sqlx::Result<String> {
    let sql = "SELECT coalesce((SELECT xact FROM steps ORDER BY xact DESC LIMIT 1), '2')::text::bigint, \
                      array(SELECT pg_snapshot_xip(pg_current_snapshot())::text::bigint ORDER BY 1)";
    let (latest, mut open): (i64, Vec<i64>) = query_as(sql).fetch_one(pool).await?;
    // An id whose lower half is 0 is not valid, and is never used.
    let end = latest + 1 + i64::from(latest as u32 == u32::MAX);
    open.retain(|id| *id < end);
    let list: Vec<_> = open.iter().map(i64::to_string).collect();
    Ok(format!("{}:{end}:{}", open.first().unwrap_or(&end), list.join(",")))
}

/// The next page of the steps that were committed between the bookmark's two snapshots.
pub(super) async fn steps_between(pool: &PgPool, bookmark: &Bookmark, limit: usize) -> sqlx::Result<Vec<Record>> {
    let sql = "SELECT * FROM steps \
               WHERE xact >= pg_snapshot_xmin($1::pg_snapshot) AND NOT pg_visible_in_snapshot(xact, $1::pg_snapshot) \
               AND xact < pg_snapshot_xmax($2::pg_snapshot) AND pg_visible_in_snapshot(xact, $2::pg_snapshot) \
               AND position + 0 > $3 ORDER BY position + 0 LIMIT $4";
    let page = query(sql).bind(&bookmark.seen).bind(&bookmark.reading).bind(signed(bookmark.position));
    page.bind(signed(limit)).try_map(rows::record).fetch_all(pool).await
}

/// Passes `run` to `next`, if `owner` still has it.
pub(super) async fn pass_on(pool: &PgPool, run: &str, owner: i64, next: Option<i64>) -> sqlx::Result<()> {
    let sql = "UPDATE runs SET owner = $1 WHERE id = $2 AND owner = $3 AND ($1 IS NULL OR status = 'running')";
    query(sql).bind(next).bind(run).bind(owner).execute(pool).await.map(drop)
}

pub(super) async fn count_runs(pool: &PgPool, wanted: &RunFilter) -> sqlx::Result<u64> {
    let mut sql = QueryBuilder::<Postgres>::new(COUNT_RUNS);
    filter::narrow(&mut sql, wanted, plain);
    sql.build_query_scalar().fetch_one(pool).await.map(i64::unsigned_abs)
}

/// Drops the stale runs among the rows with these `numbers`. Their steps go with them, by their foreign key.
pub(super) async fn prune(pool: &PgPool, before: Timestamp, numbers: Range<i64>) -> sqlx::Result<u64> {
    let sql = format!(
        "WITH doomed AS MATERIALIZED ({STALE_RUNS}), \
         uncounted AS (DELETE FROM counters USING doomed WHERE name > '/' || id || '/' AND name < '/' || id || '0') \
         DELETE FROM runs USING doomed WHERE runs.id >= doomed.id AND runs.id < doomed.id || '/'"
    );
    let delete = query(AssertSqlSafe(sql)).bind(before.as_millisecond()).bind(numbers.start).bind(numbers.end);
    Ok(delete.execute(pool).await?.rows_affected())
}
