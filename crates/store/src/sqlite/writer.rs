//! The one connection that writes. Writes that wait together are committed together, so many runs share one sync.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use futures::future::BoxFuture;
use sqlx::{Connection, SqliteConnection};
use tokio::sync::{mpsc, oneshot};
use workforce_core::store::{StoreResult, store_error};

use super::fault::explain;

const MAX_BATCH: usize = 512;

type Outcome = Box<dyn Any + Send>;
type Reply = oneshot::Sender<StoreResult<Outcome>>;
type Work = Box<dyn for<'c> FnOnce(&'c mut SqliteConnection) -> BoxFuture<'c, sqlx::Result<Outcome>> + Send>;

/// How many statements a write has. One alone is whole or absent with no transaction around it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Statements {
    One,
    Several,
    /// Statements that cannot run in a transaction.
    Alone,
}

enum Order {
    Write(Statements, Work, Reply),
    Close(oneshot::Sender<()>),
}

#[derive(Clone)]
pub(super) struct Writer(mpsc::UnboundedSender<Order>);

impl Writer {
    pub(super) fn start(connection: SqliteConnection, path: Arc<Path>) -> Self {
        let (orders, queue) = mpsc::unbounded_channel();
        tokio::spawn(serve(connection, path, queue));
        Self(orders)
    }

    /// Queues `work` at once. The future gives its result when it has been committed.
    pub(super) fn write<T, F>(
        &self,
        statements: Statements,
        work: F,
    ) -> impl Future<Output = StoreResult<T>> + use<T, F>
    where
        T: Send + 'static,
        F: for<'c> FnOnce(&'c mut SqliteConnection) -> BoxFuture<'c, sqlx::Result<T>> + Send + 'static,
    {
        let (reply, committed) = oneshot::channel();
        let work: Work = Box::new(|connection| {
            let work = work(connection);
            Box::pin(async { Ok(Box::new(work.await?) as Outcome) })
        });
        // A closed queue drops `reply`, which is reported below.
        let _ = self.0.send(Order::Write(statements, work, reply));
        async {
            let closed = || store_error("the state has been closed");
            committed.await.map_err(|_| closed())??.downcast().map(|outcome| *outcome).map_err(|_| closed())
        }
    }

    pub(super) async fn close(&self) {
        let (reply, closed) = oneshot::channel();
        let _ = self.0.send(Order::Close(reply));
        let _ = closed.await;
    }
}

async fn serve(mut connection: SqliteConnection, path: Arc<Path>, mut queue: mpsc::UnboundedReceiver<Order>) {
    let mut orders = Vec::new();
    let mut closers = Vec::new();
    while closers.is_empty() && queue.recv_many(&mut orders, MAX_BATCH).await > 0 {
        let mut batch = Vec::new();
        for order in orders.drain(..) {
            match order {
                Order::Write(Statements::Alone, work, reply) => {
                    settle(&mut connection, &path, std::mem::take(&mut batch)).await;
                    settle(&mut connection, &path, vec![((Statements::Alone, work), reply)]).await;
                }
                Order::Write(statements, work, reply) => batch.push(((statements, work), reply)),
                Order::Close(reply) => closers.push(reply),
            }
        }
        settle(&mut connection, &path, batch).await;
    }
    // Every write was committed or refused, so a failure to close loses nothing.
    let _ = connection.close().await;
}

/// Commits `writes` together, and answers each.
async fn settle(connection: &mut SqliteConnection, path: &Path, writes: Vec<((Statements, Work), Reply)>) {
    if writes.is_empty() {
        return;
    }
    let (batch, replies): (Vec<_>, Vec<_>) = writes.into_iter().unzip();
    match commit(connection, batch).await {
        Ok(outcomes) => replies.into_iter().zip(outcomes).for_each(|(reply, outcome)| drop(reply.send(Ok(outcome)))),
        Err(error) => {
            // After some faults SQLite has rolled back already, and this one fails harmlessly.
            let _ = sqlx::query("ROLLBACK").execute(connection).await;
            replies.into_iter().for_each(|reply| drop(reply.send(Err(explain(path, &error)))));
        }
    }
}

async fn commit(connection: &mut SqliteConnection, batch: Vec<(Statements, Work)>) -> sqlx::Result<Vec<Outcome>> {
    let needs_transaction = !matches!(batch[..], [(Statements::One | Statements::Alone, _)]);
    if needs_transaction {
        sqlx::query("BEGIN IMMEDIATE").execute(&mut *connection).await?;
    }
    let mut outcomes = Vec::with_capacity(batch.len());
    for (_, work) in batch {
        outcomes.push(work(connection).await?);
    }
    if needs_transaction {
        sqlx::query("COMMIT").execute(connection).await?;
    }
    Ok(outcomes)
}
