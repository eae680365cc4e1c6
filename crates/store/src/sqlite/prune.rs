//! Dropping old runs, and giving their room back. Each step is a short write of its own, so runs go on in between.

use jiff::Timestamp;
use sqlx::{SqliteConnection, query, query_scalar};
use workforce_core::store::StoreResult;

use super::writer::Statements::{One, Several};
use super::writer::Writer;
use crate::sql::columns::to_json;
use crate::sql::{NEXT_RUN, PRUNE_BATCH, STALE_RUNS};

// `?` is a JSON list of top runs. The cross join makes it the outer loop, so that each run is found by its index.
const DROP_STEPS: &str = "DELETE FROM steps WHERE position IN ( \
    SELECT position FROM json_each(?) top CROSS JOIN steps ON run >= top.value AND run < top.value || '/')";
const DROP_COUNTERS: &str = "DELETE FROM counters WHERE name IN ( \
    SELECT name FROM json_each(?) top CROSS JOIN counters ON name > '/' || top.value || '/' \
    AND name < '/' || top.value || '0')";
const DROP_RUNS: &str = "DELETE FROM runs WHERE number IN ( \
    SELECT number FROM json_each(?) top CROSS JOIN runs ON runs.id >= top.value AND runs.id < top.value || '/')";

/// What one step did.
struct Batch {
    dropped: u64,
    /// The number of the row that the next step starts from.
    next: i64,
}

pub(super) async fn prune(writer: &Writer, before: Timestamp) -> StoreResult<u64> {
    let mut dropped = 0;
    let mut from = 0;
    while let Some(batch) = writer.write(Several, move |db| Box::pin(drop_batch(db, before, from))).await? {
        dropped += batch.dropped;
        from = batch.next;
    }
    while writer.write(Several, |db| Box::pin(release_pages(db))).await? {}
    // The file shrinks when its log is written back. If another write shares this one's commit, SQLite refuses, and
    // does it later by itself.
    writer.write(One, |db| Box::pin(async { Ok(query("PRAGMA wal_checkpoint").execute(db).await.is_ok()) })).await?;
    Ok(dropped)
}

/// Gives `None` when there is no row left to look at.
async fn drop_batch(connection: &mut SqliteConnection, before: Timestamp, from: i64) -> sqlx::Result<Option<Batch>> {
    let first: Option<i64> = query_scalar(NEXT_RUN).bind(from).fetch_one(&mut *connection).await?;
    let Some(first) = first else { return Ok(None) };
    let next = first + PRUNE_BATCH;
    let stale = query_scalar(STALE_RUNS).bind(before.as_millisecond()).bind(first).bind(next);
    let stale: Vec<String> = stale.fetch_all(&mut *connection).await?;
    let stale = to_json(&stale)?;
    query(DROP_STEPS).bind(&stale).execute(&mut *connection).await?;
    query(DROP_COUNTERS).bind(&stale).execute(&mut *connection).await?;
    let dropped = query(DROP_RUNS).bind(&stale).execute(connection).await?.rows_affected();
    Ok(Some(Batch { dropped, next }))
}

/// Cuts some free pages off the file, and says whether there were any to cut.
async fn release_pages(connection: &mut SqliteConnection) -> sqlx::Result<bool> {
    const FREE_PAGES: &str = "PRAGMA freelist_count";
    let before: i64 = query_scalar(FREE_PAGES).fetch_one(&mut *connection).await?;
    query("PRAGMA incremental_vacuum(500)").execute(&mut *connection).await?;
    let after: i64 = query_scalar(FREE_PAGES).fetch_one(connection).await?;
    Ok(after < before)
}
