//! The store on one SQLite file, which any number of processes on one machine can share.

mod fault;
mod inventory;
mod items;
mod journal;
mod open;
mod owners;
mod prune;
mod users;
mod writer;

use std::io;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;
use sqlx::{Connection, SqliteConnection};
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};
use workforce_core::run::{Record, RunId, RunRecord};
use workforce_core::store::Spending;
use workforce_core::store::{AttachmentStore, Bytes};
use workforce_core::store::{
    Bookmark, Claim, CoordinationStore, ItemStore, JournalStore, RunFilter, Started, Store, StoreError, StoreResult,
    store_error,
};
use workforce_core::store::{Scan, Visit};

use self::fault::explain;
pub(crate) use self::open::inspect;
use self::owners::{CLUSTER, Owners};
use self::writer::Statements::{One, Several};
use self::writer::Writer;
use crate::sql::scan;
use crate::sql::{ATTACHMENT, PUT_ATTACHMENT};
use crate::sql::{SharedRead, confirmed};

pub(crate) struct SqliteStore {
    path: Arc<Path>,
    reader: Mutex<Option<SqliteConnection>>,
    head: SharedRead,
    writer: Writer,
    owners: Arc<Owners>,
}

fn unusable(path: &Path, error: &io::Error) -> StoreError {
    store_error(format!("the state {} cannot be used: {error}", path.display()))
}

impl SqliteStore {
    pub(crate) async fn open(path: &Path) -> StoreResult<Self> {
        // Every spelling of the path must lead to the same lock files.
        let real = open::create(path).and_then(|()| path.canonicalize()).map_err(|error| unusable(path, &error))?;
        let connect = async || open::connect(&real).await.map_err(|error| explain(path, &error));
        let mut connection = connect().await?;
        open::migrate(&mut connection, path).await?;
        let (path, reader): (Arc<Path>, _) = (path.into(), Mutex::new(Some(connect().await?)));
        Ok(Self {
            head: SharedRead::default(),
            writer: Writer::start(connection, path.clone()),
            owners: Arc::new(Owners::beside(&real)),
            path,
            reader,
        })
    }

    pub(crate) async fn reader(&self) -> StoreResult<MappedMutexGuard<'_, SqliteConnection>> {
        MutexGuard::try_map(self.reader.lock().await, Option::as_mut)
            .map_err(|_| store_error("the state has been closed"))
    }

    pub(crate) fn explained<T>(&self, outcome: sqlx::Result<T>) -> StoreResult<T> {
        outcome.map_err(|error| explain(&self.path, &error))
    }

    /// Holds `run` within this process. Its row names the owner only once that is written too.
    fn hold(&self, run: &str) -> StoreResult<Option<Claim>> {
        self.owners.announce().map_err(|error| unusable(&self.path, &error))?;
        let writer = self.writer.clone();
        let me = self.owners.me.clone();
        Ok(self.owners.held.take(run, move |run| {
            let run = run.to_owned();
            let me = me.clone();
            drop(writer.write(One, move |db| Box::pin(async move { journal::pass_on(db, &run, &me, None).await })));
        }))
    }
}

#[async_trait]
impl JournalStore for SqliteStore {
    async fn start_run(&self, run: RunRecord, first: Record) -> StoreResult<Option<Started>> {
        let claim = if run.id.is_top() { self.hold(&run.id)? } else { None };
        let owner = claim.as_ref().map(|_| self.owners.me.clone());
        let position = self.writer.write(Several, move |db| Box::pin(journal::start(db, run, first, owner))).await?;
        Ok(position.map(|position| Started { position, claim }))
    }

    async fn append_step(&self, record: Record, knows: Option<u32>) -> StoreResult<Option<u64>> {
        self.writer.write(One, move |db| Box::pin(async move { journal::append(db, &record, knows).await })).await
    }

    async fn cancel_under(&self, run: &RunId) -> StoreResult<Vec<Record>> {
        let run = run.to_owned();
        self.writer.write(Several, move |db| Box::pin(async move { journal::cancel_under(db, &run).await })).await
    }

    async fn run(&self, id: &RunId) -> StoreResult<Option<RunRecord>> {
        let read = || async { self.explained(journal::run(&mut *self.reader().await?, id, &self.owners).await) };
        confirmed::<Option<_>, _>(read).await
    }

    async fn runs(&self, filter: &RunFilter) -> StoreResult<Vec<RunRecord>> {
        let read = || async { self.explained(journal::runs(&mut *self.reader().await?, filter, &self.owners).await) };
        confirmed::<Vec<_>, _>(read).await
    }

    async fn count_runs(&self, filter: &RunFilter) -> StoreResult<u64> {
        self.explained(journal::count_runs(&mut *self.reader().await?, filter).await)
    }

    async fn steps(&self, run: &RunId) -> StoreResult<Vec<Record>> {
        self.explained(journal::steps(&mut *self.reader().await?, run, &format!("{run}."), 0).await)
    }

    async fn steps_within(&self, run: &RunId, after: u64) -> StoreResult<Vec<Record>> {
        self.explained(journal::steps(&mut *self.reader().await?, run, &format!("{run}/"), after).await)
    }

    async fn steps_since(&self, bookmark: &mut Bookmark, limit: usize) -> StoreResult<Vec<Record>> {
        let steps = self.explained(journal::steps_since(&mut *self.reader().await?, bookmark.position, limit).await)?;
        bookmark.position = steps.last().map_or(bookmark.position, |step| step.position);
        Ok(steps)
    }

    async fn scan(&self, scan: Scan, time: Timestamp, visit: Visit<'_>) -> StoreResult<()> {
        let since = time.as_millisecond();
        let start = sqlx::query_scalar(scan::START).bind(since).fetch_one(&mut *self.reader().await?).await;
        let read = |after: i64| async move {
            let page = sqlx::query_as(scan::page(scan)).bind(after).bind(since);
            self.explained(page.fetch_all(&mut *self.reader().await?).await)
        };
        scan::visit_pages(self.explained(start)?, read, visit).await
    }

    async fn spending(&self, time: Timestamp) -> StoreResult<Vec<Spending>> {
        let totals =
            sqlx::query_as(scan::TOTALS).bind(time.as_millisecond()).fetch_all(&mut *self.reader().await?).await;
        Ok(self.explained(totals)?.into_iter().map(scan::spending).collect())
    }

    async fn bookmark(&self) -> StoreResult<Bookmark> {
        let position = self.explained(journal::last_position(&mut *self.reader().await?).await)?;
        Ok(Bookmark { position, ..Bookmark::default() })
    }

    async fn prune(&self, before: Timestamp) -> StoreResult<u64> {
        prune::prune(&self.writer, before).await
    }
}

#[async_trait]
impl CoordinationStore for SqliteStore {
    async fn claim(&self, top_run: &RunId) -> StoreResult<Option<Claim>> {
        let Some(claim) = self.hold(top_run)? else { return Ok(None) };
        let run = top_run.to_owned();
        let owners = self.owners.clone();
        let won = self
            .writer
            .write(Several, move |db| Box::pin(async move { journal::claim(db, &run, &owners).await }))
            .await?;
        Ok(won.then_some(claim))
    }

    async fn hand_over(&self, top_run: &RunId) -> StoreResult<()> {
        let run = top_run.to_owned();
        let me = self.owners.me.clone();
        self.writer
            .write(One, move |db| Box::pin(async move { journal::pass_on(db, &run, &me, Some(CLUSTER)).await }))
            .await
    }

    async fn request_cancel(&self, run: &RunId) -> StoreResult<()> {
        let run = run.to_owned();
        self.writer.write(One, move |db| Box::pin(async move { journal::request_cancel(db, &run).await })).await
    }

    async fn cancel_requests(&self) -> StoreResult<Vec<RunId>> {
        self.explained(journal::cancel_requests(&mut *self.reader().await?).await)
    }

    async fn count(&self, counter: &str) -> StoreResult<u64> {
        let counter = counter.to_owned();
        self.writer.write(Several, move |db| Box::pin(async move { journal::count(db, &counter).await })).await
    }
}

#[async_trait]
impl ItemStore for SqliteStore {
    async fn put_item(&self, kind: &str, id: &str, item: Option<Value>) -> StoreResult<()> {
        let kind = kind.to_owned();
        let id = id.to_owned();
        self.writer.write(One, move |db| Box::pin(items::put(db, kind, id, item))).await
    }

    async fn items(&self, kind: &str) -> StoreResult<Vec<(String, Value)>> {
        self.explained(items::all(&mut *self.reader().await?, kind).await)
    }
}

#[async_trait]
impl AttachmentStore for SqliteStore {
    async fn put_attachment(&self, run: &str, digest: &str, data: Bytes) -> StoreResult<()> {
        let insert = sqlx::query(PUT_ATTACHMENT).bind(run.to_owned()).bind(digest.to_owned()).bind(Vec::from(data));
        self.writer.write(One, move |db| Box::pin(async move { insert.execute(db).await.map(drop) })).await
    }

    async fn attachment(&self, run: &str, digest: &str) -> StoreResult<Option<Bytes>> {
        let select = sqlx::query_scalar::<_, Vec<u8>>(ATTACHMENT).bind(run).bind(digest);
        Ok(self.explained(select.fetch_optional(&mut *self.reader().await?).await)?.map(Bytes::from))
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn close(&self) {
        if let Some(reader) = self.reader.lock().await.take() {
            let _ = reader.close().await;
        }
        self.writer.close().await;
        self.owners.withdraw();
    }
}
