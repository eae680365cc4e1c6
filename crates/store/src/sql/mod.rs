//! What the SQLite store and the PostgreSQL store share. Their tables have the same names and columns.

pub(crate) mod columns;
pub(crate) mod filter;
pub(crate) mod inventory;
pub(crate) mod rows;
pub(crate) mod scan;

use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::Mutex;
use workforce_core::run::{Ending, Record, RunId, RunRecord, Status, Step};
use workforce_core::store::StoreResult;

pub(crate) const ITEMS: &str = "SELECT id, item FROM items WHERE kind = $1 ORDER BY id";
pub(crate) const PUT_ATTACHMENT: &str =
    "INSERT INTO attachments SELECT id, $2, $3 FROM runs WHERE id = $1 ON CONFLICT DO NOTHING";
pub(crate) const ATTACHMENT: &str = "SELECT data FROM attachments WHERE run = $1 AND digest = $2";

pub(crate) const PUT_USER_ITEM: &str =
    "INSERT INTO user_items VALUES ($1, $2, $3, $4) ON CONFLICT (user_id, kind, id) DO UPDATE SET item = excluded.item";
pub(crate) const DROP_USER_ITEM: &str = "DELETE FROM user_items WHERE user_id = $1 AND kind = $2 AND id = $3";
pub(crate) const USER_ITEM: &str = "SELECT id, item FROM user_items WHERE user_id = $1 AND kind = $2 AND id = $3";
pub(crate) const USER_ITEMS: &str = "SELECT id, item FROM user_items WHERE user_id = $1 AND kind = $2 ORDER BY id";
pub(crate) const COST_SINCE: &str = "SELECT coalesce(sum(steps.cost), 0.0) FROM runs JOIN steps ON run = id \
    WHERE user_id = $1 AND user_id <> '' AND updated_at >= $2 AND at >= $2";
pub(crate) const ERASE_COUNTERS: &str = "DELETE FROM counters WHERE name IN (SELECT name FROM runs CROSS JOIN counters \
    WHERE user_id = $1 AND user_id <> '' AND id = top AND name > '/' || id || '/' AND name < '/' || id || '0')";
pub(crate) const ERASE_RUNS: &str = "DELETE FROM runs WHERE user_id = $1 AND user_id <> ''";
pub(crate) const ERASE_USER_ITEMS: &str = "DELETE FROM user_items WHERE user_id = $1";
pub(crate) const COUNT_RUNS: &str = "SELECT count(*) FROM runs run WHERE true";
/// How many rows of `runs` one step of pruning looks at.
pub(crate) const PRUNE_BATCH: i64 = 200;
/// The first row from the number `$1` on.
pub(crate) const NEXT_RUN: &str = "SELECT min(number) FROM runs WHERE number >= $1";
/// The top runs to prune, among the rows from the number `$2` up to `$3`, with the other turns of their conversations.
/// `$1` is the time from which runs are kept.
pub(crate) const STALE_RUNS: &str = "WITH stale AS ( \
        SELECT id, conversation, user_id FROM runs run \
        WHERE number >= $2 AND number < $3 AND id = top AND status NOT IN ('running', 'waiting') AND updated_at < $1 \
        AND NOT EXISTS (SELECT 1 FROM runs other WHERE other.conversation = run.conversation AND other.user_id = run.user_id \
            AND (other.status IN ('running', 'waiting') OR other.updated_at >= $1))) \
    SELECT id FROM stale UNION SELECT id FROM runs \
    WHERE (conversation, user_id) IN (SELECT conversation, user_id FROM stale)";

pub(crate) fn cancelling(run: &RunId, worked_ms: u64) -> Record {
    Record::new(run, worked_ms, Step::Ended(Ending::Cancelled))
}

/// A provider can report any number, and a sum that overflows would fail the write.
pub(crate) fn tokens(count: u64) -> i64 {
    columns::signed(count.min(u64::from(u32::MAX)))
}

pub(crate) fn too_new(format: usize, latest: usize) -> String {
    format!("has format {format}, and this version of Workforce reads up to {latest}; upgrade Workforce")
}

/// A read that began after a call did is as fresh as one of its own, so callers that wait together share one.
#[derive(Default)]
pub(crate) struct SharedRead {
    begun: AtomicU64,
    /// The last read's number and result.
    last: Mutex<(u64, u64)>,
}

impl SharedRead {
    pub(crate) async fn get(&self, read: impl Future<Output = StoreResult<u64>>) -> StoreResult<u64> {
        let before = self.begun.load(Ordering::SeqCst);
        let mut last = self.last.lock().await;
        if last.0 <= before {
            let number = self.begun.fetch_add(1, Ordering::SeqCst) + 1;
            *last = (number, read.await?);
        }
        Ok(last.1)
    }
}

/// A run whose driver lets go between the reading of its row and the look at that driver only seems interrupted.
pub(crate) async fn confirmed<T, F>(read: impl Fn() -> F) -> StoreResult<T>
where
    F: Future<Output = StoreResult<T>>,
    for<'a> &'a T: IntoIterator<Item = &'a RunRecord>,
{
    let first = read().await?;
    if (&first).into_iter().any(|run| run.status == Status::Interrupted) { read().await } else { Ok(first) }
}
