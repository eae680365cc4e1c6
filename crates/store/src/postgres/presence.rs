//! This process among the others: the lock that shows it to be alive, and the messages that pass by LISTEN and NOTIFY.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use sqlx::postgres::PgListener;
use sqlx::{PgPool, query};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use workforce_core::store::{Publish, Receive, StoreResult};

use super::database::{Database, random_number};
use super::session::pool_options;
use crate::postgres::RETRY_AFTER;

/// A notification holds under 8,000 bytes, and starts with its sender.
const LONGEST_PAYLOAD: usize = 7900;
const MAX_QUEUED: usize = 8192;
/// The least time between two sendings. Each takes a lock that the whole server shares.
const GATHER_TIME: Duration = Duration::from_millis(5);
/// How long a connection may be silent before it is asked whether it lives, and how long it has to answer.
const SILENCE: Duration = Duration::from_secs(10);

pub(super) struct Presence {
    /// The number of this process's lock.
    pub(super) me: i64,
    receive: Arc<OnceLock<Receive>>,
    messages: mpsc::Sender<String>,
    tasks: Mutex<(Option<oneshot::Sender<()>>, JoinSet<()>)>,
}

struct Session {
    database: Arc<Database>,
    /// A listener can only come from a pool, and this one must not wait for the busy one.
    pool: PgPool,
    me: i64,
}

impl Presence {
    pub(super) async fn announce(database: &Arc<Database>) -> StoreResult<Self> {
        let pool = pool_options(&database.url.schema).max_connections(2).acquire_timeout(SILENCE);
        let pool = pool.connect_lazy_with(database.pool.connect_options().as_ref().clone());
        let me = random_number();
        let session = Session { database: database.clone(), pool, me };
        let listener = session.begin().await.map_err(|error| database.explain(&error))?;
        let (receive, (messages, waiting)) = (Arc::<OnceLock<Receive>>::default(), mpsc::channel(MAX_QUEUED));
        let (mut tasks, (leave, left)) = (JoinSet::new(), oneshot::channel());
        tasks.spawn(session.keep(listener, receive.clone(), left));
        tasks.spawn(send(database.clone(), me, waiting));
        Ok(Self { me, receive, messages, tasks: Mutex::new((Some(leave), tasks)) })
    }

    pub(super) fn relay(&self, receive: Receive) -> Publish {
        let messages = self.messages.clone();
        let _ = self.receive.set(receive);
        Box::new(move |message| drop(messages.try_send(message)))
    }

    /// Returns once the lock is free.
    pub(super) async fn withdraw(&self) {
        let (leave, tasks) = &mut *self.tasks.lock().await;
        if leave.take().is_some() {
            let _ = timeout(SILENCE, tasks.join_next()).await;
        }
        tasks.shutdown().await;
    }
}

impl Session {
    async fn begin(&self) -> sqlx::Result<PgListener> {
        let mut listener = PgListener::connect_with(&self.pool).await?;
        listener.eager_reconnect(false);
        listener.listen(&self.database.url.schema).await?;
        // It is shared, since the server may not have noticed yet that an earlier session is dead.
        query("SELECT pg_advisory_lock_shared($1)").bind(self.me).execute(&mut listener).await?;
        Ok(listener)
    }

    async fn keep(self, mut listener: PgListener, receive: Arc<OnceLock<Receive>>, left: oneshot::Receiver<()>) {
        let receive = |message: Option<&str>| receive.get().into_iter().for_each(|receive| receive(message));
        let stay = async {
            loop {
                self.listen(&mut listener, receive).await;
                listener = loop {
                    sleep(RETRY_AFTER).await;
                    if let Ok(Ok(again)) = timeout(SILENCE, self.begin()).await {
                        break again;
                    }
                };
                receive(None);
            }
        };
        tokio::select! { _ = left => {}, () = stay => {} }
        let _ = query("SELECT pg_advisory_unlock_all()").execute(&mut listener).await;
        drop(listener);
        self.pool.close().await;
    }

    /// Returns when the connection is lost.
    async fn listen(&self, listener: &mut PgListener, receive: impl Fn(Option<&str>)) {
        let me = self.me.to_string();
        loop {
            match timeout(SILENCE, listener.try_recv()).await {
                Ok(Ok(Some(notification))) => {
                    let mut lines = notification.payload().split('\n');
                    if lines.next() != Some(&me) {
                        lines.map(Some).for_each(&receive);
                    }
                }
                Ok(_) => return,
                Err(_) if matches!(timeout(SILENCE, query("SELECT").execute(&mut *listener)).await, Ok(Ok(_))) => {}
                Err(_) => return,
            }
        }
    }
}

/// Sends the messages in order, a line each. One that does not fit a notification is dropped.
async fn send(database: Arc<Database>, me: i64, mut waiting: mpsc::Receiver<String>) {
    let mut messages = Vec::new();
    while waiting.recv_many(&mut messages, MAX_QUEUED).await > 0 {
        let mut payloads: Vec<String> = Vec::new();
        for message in messages.drain(..).filter(|message| message.len() < LONGEST_PAYLOAD) {
            match payloads.last_mut().filter(|payload| payload.len() + message.len() < LONGEST_PAYLOAD) {
                Some(payload) => payload.extend(["\n", &message]),
                None => payloads.push(format!("{me}\n{message}")),
            }
        }
        let notify = query("SELECT pg_notify($1, payload) FROM unnest($2::text[]) payload");
        let _ = timeout(SILENCE, notify.bind(&database.url.schema).bind(payloads).execute(&database.pool)).await;
        sleep(GATHER_TIME).await;
    }
}
