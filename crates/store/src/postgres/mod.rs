//! The store on a schema of a PostgreSQL database, which processes on any number of machines can share.

mod connect;
mod database;
mod inventory;
mod journal;
mod open;
mod presence;
mod session;
mod turns;
mod users;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;
use sqlx::{Connection, PgPool, query, query_scalar};
use workforce_core::run::{Record, RunId, RunRecord};
use workforce_core::store::Spending;
use workforce_core::store::{AttachmentStore, Bytes};
use workforce_core::store::{
    Bookmark, Claim, CoordinationStore, ItemStore, JournalStore, Publish, Receive, RunFilter, Started, Store,
    StoreResult,
};
use workforce_core::store::{Scan, Visit};

pub(crate) use self::database::Database;
use self::database::{plain, random_number};
use self::journal::{CLUSTER, Reader};
pub(crate) use self::open::{exists, inspect, migrate};
use self::presence::Presence;
use self::turns::Turns;
use crate::DatabaseUrl;
use crate::held::Held;
use crate::sql::scan;
use crate::sql::{ATTACHMENT, PUT_ATTACHMENT};
use crate::sql::{ITEMS, NEXT_RUN, PRUNE_BATCH, SharedRead, confirmed, rows};

const RETRY_AFTER: Duration = Duration::from_millis(100);
/// How long closing waits for a server that is away.
const CLOSE_TIME: Duration = Duration::from_secs(5);

pub(crate) struct PostgresStore {
    database: Arc<Database>,
    presence: Presence,
    turns: Turns,
    held: Held,
    head: SharedRead,
}

impl PostgresStore {
    pub(crate) async fn open(url: &DatabaseUrl) -> StoreResult<Self> {
        let database = Arc::new(Database::new(url)?);
        let mut connection = database.connect().await?;
        let migrated = migrate(&database, &mut connection).await;
        let _ = connection.close().await;
        migrated?;
        let presence = Presence::announce(&database).await?;
        Ok(Self { database, presence, turns: Turns::new(), held: Held::default(), head: SharedRead::default() })
    }

    fn pool(&self) -> &PgPool {
        &self.database.pool
    }

    fn reader(&self) -> Reader<'_> {
        Reader { pool: self.pool(), me: self.presence.me, held: &self.held }
    }

    /// Holds `run` within this process. Its row names the owner only once that is written too.
    fn hold(&self, run: &str) -> Option<Claim> {
        let database = self.database.clone();
        let turns = self.turns.clone();
        let me = self.presence.me;
        self.held.take(run, move |run| {
            let db = database.clone();
            let id = plain(run);
            drop(turns.take(run, async move { db.run(|| journal::pass_on(&db.pool, &id, me, None)).await }));
        })
    }
}

#[async_trait]
impl JournalStore for PostgresStore {
    async fn start_run(&self, run: RunRecord, first: Record) -> StoreResult<Option<Started>> {
        let claim = if run.id.is_top() { self.hold(&run.id) } else { None };
        let db = self.database.clone();
        let id = run.id.clone();
        let token = random_number();
        let owner = claim.as_ref().map(|_| self.presence.me);
        let write = async move { db.run(|| journal::start(&db.pool, &run, &first, token, owner)).await };
        Ok(self.turns.take(&id, write).await?.map(|position| Started { position, claim }))
    }

    async fn append_step(&self, record: Record, knows: Option<u32>) -> StoreResult<Option<u64>> {
        let db = self.database.clone();
        let id = record.run.clone();
        let token = random_number();
        self.turns.take(&id, async move { db.run(|| journal::append(&db.pool, &record, token, knows)).await }).await
    }

    async fn cancel_under(&self, run: &RunId) -> StoreResult<Vec<Record>> {
        let db = self.database.clone();
        let id = plain(run);
        self.turns.take(run, async move { db.run(|| journal::cancel_under(&db.pool, &id)).await }).await
    }

    async fn run(&self, id: &RunId) -> StoreResult<Option<RunRecord>> {
        confirmed::<Option<_>, _>(|| self.database.run(|| self.reader().run(id))).await
    }

    async fn runs(&self, filter: &RunFilter) -> StoreResult<Vec<RunRecord>> {
        confirmed::<Vec<_>, _>(|| self.database.run(|| self.reader().runs(filter))).await
    }

    async fn count_runs(&self, filter: &RunFilter) -> StoreResult<u64> {
        self.database.run(|| journal::count_runs(self.pool(), filter)).await
    }

    async fn steps(&self, run: &RunId) -> StoreResult<Vec<Record>> {
        self.database.run(|| journal::steps(self.pool(), run, ".", 0)).await
    }

    async fn steps_within(&self, run: &RunId, after: u64) -> StoreResult<Vec<Record>> {
        self.database.run(|| journal::steps(self.pool(), run, "/", after)).await
    }

    async fn steps_since(&self, bookmark: &mut Bookmark, limit: usize) -> StoreResult<Vec<Record>> {
        if bookmark.reading.is_none() {
            bookmark.reading = Some(self.database.run(|| journal::snapshot(self.pool())).await?);
        }
        let steps = self.database.run(|| journal::steps_between(self.pool(), bookmark, limit)).await?;
        match steps.last().filter(|_| steps.len() == limit) {
            Some(last) => bookmark.position = last.position,
            None => (bookmark.position, bookmark.seen) = (0, bookmark.reading.take().unwrap_or_default()),
        }
        Ok(steps)
    }

    async fn scan(&self, scan: Scan, time: Timestamp, visit: Visit<'_>) -> StoreResult<()> {
        let since = time.as_millisecond();
        let start = self.database.run(|| sqlx::query_scalar(scan::START).bind(since).fetch_one(self.pool())).await?;
        let read = |after: i64| {
            self.database.run(move || sqlx::query_as(scan::page(scan)).bind(after).bind(since).fetch_all(self.pool()))
        };
        scan::visit_pages(start, read, visit).await
    }

    async fn spending(&self, time: Timestamp) -> StoreResult<Vec<Spending>> {
        let totals = || sqlx::query_as(scan::TOTALS).bind(time.as_millisecond()).fetch_all(self.pool());
        Ok(self.database.run(totals).await?.into_iter().map(scan::spending).collect())
    }

    async fn bookmark(&self) -> StoreResult<Bookmark> {
        Ok(Bookmark { seen: self.database.run(|| journal::snapshot(self.pool())).await?, ..Bookmark::default() })
    }

    async fn prune(&self, before: Timestamp) -> StoreResult<u64> {
        let mut dropped = 0;
        let mut from = 0;
        loop {
            let next = self.database.run(|| query_scalar(NEXT_RUN).bind(from).fetch_one(self.pool())).await?;
            let Some(first): Option<i64> = next else { return Ok(dropped) };
            from = first + PRUNE_BATCH;
            dropped += self.database.run(|| journal::prune(self.pool(), before, first..from)).await?;
        }
    }
}

#[async_trait]
impl CoordinationStore for PostgresStore {
    async fn claim(&self, top_run: &RunId) -> StoreResult<Option<Claim>> {
        let Some(claim) = self.hold(top_run) else { return Ok(None) };
        let db = self.database.clone();
        let id = plain(top_run);
        let me = self.presence.me;
        let write = async move {
            db.run(|| query_scalar::<_, bool>("SELECT claim($1, $2)").bind(&id).bind(me).fetch_one(&db.pool)).await
        };
        Ok(self.turns.take(top_run, write).await?.then_some(claim))
    }

    async fn hand_over(&self, top_run: &RunId) -> StoreResult<()> {
        let db = self.database.clone();
        let id = plain(top_run);
        let me = self.presence.me;
        self.turns
            .take(top_run, async move { db.run(|| journal::pass_on(&db.pool, &id, me, Some(CLUSTER))).await })
            .await
    }

    async fn request_cancel(&self, run: &RunId) -> StoreResult<()> {
        let sql = "UPDATE runs SET cancel = 1 WHERE id = $1 AND status IN ('running', 'waiting')";
        self.database.run(|| query(sql).bind(plain(run)).execute(self.pool())).await.map(drop)
    }

    async fn cancel_requests(&self) -> StoreResult<Vec<RunId>> {
        let read = || query_scalar("SELECT id FROM runs WHERE cancel = 1").fetch_all(self.pool());
        let ids: Vec<String> = self.database.run(read).await?;
        Ok(ids.into_iter().map(RunId::from).collect())
    }

    async fn count(&self, counter: &str) -> StoreResult<u64> {
        let sql = "INSERT INTO counters VALUES ($1, 1) \
                   ON CONFLICT (name) DO UPDATE SET count = counters.count + 1 RETURNING count - 1";
        self.database.run(|| query_scalar(sql).bind(plain(counter)).fetch_one(self.pool())).await.map(i64::unsigned_abs)
    }

    fn relay(&self, receive: Receive) -> Option<Publish> {
        Some(self.presence.relay(receive))
    }
}

#[async_trait]
impl ItemStore for PostgresStore {
    async fn put_item(&self, kind: &str, id: &str, item: Option<Value>) -> StoreResult<()> {
        let put = "INSERT INTO items VALUES ($1, $2, $3) ON CONFLICT (kind, id) DO UPDATE SET item = excluded.item";
        let change = || match &item {
            Some(item) => query(put).bind(kind).bind(plain(id)).bind(item.to_string()),
            None => query("DELETE FROM items WHERE kind = $1 AND id = $2").bind(kind).bind(plain(id)),
        };
        self.database.run(|| change().execute(self.pool())).await.map(drop)
    }

    async fn items(&self, kind: &str) -> StoreResult<Vec<(String, Value)>> {
        self.database.run(|| query(ITEMS).bind(kind).try_map(rows::item).fetch_all(self.pool())).await
    }
}

#[async_trait]
impl AttachmentStore for PostgresStore {
    async fn put_attachment(&self, run: &str, digest: &str, data: Bytes) -> StoreResult<()> {
        let insert = || query(PUT_ATTACHMENT).bind(plain(run)).bind(plain(digest)).bind(&data[..]);
        self.database.run(|| insert().execute(self.pool())).await.map(drop)
    }

    async fn attachment(&self, run: &str, digest: &str) -> StoreResult<Option<Bytes>> {
        let select = || query_scalar::<_, Vec<u8>>(ATTACHMENT).bind(plain(run)).bind(plain(digest));
        Ok(self.database.run(|| select().fetch_optional(self.pool())).await?.map(Bytes::from))
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn close(&self) {
        let _ = tokio::time::timeout(CLOSE_TIME, self.turns.finish()).await;
        self.presence.withdraw().await;
        let _ = tokio::time::timeout(CLOSE_TIME, self.pool().close()).await;
    }
}
