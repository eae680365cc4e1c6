//! This process among the others: the lock that shows it to be alive, and the words that pass by LISTEN and NOTIFY.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use sqlx::postgres::{PgListener, PgPoolOptions};
use sqlx::{PgPool, query};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use workforce_core::{Hear, Stored, Tell};

use super::database::{Database, RETRY_AFTER, random_number};

/// A notification holds under 8,000 bytes, and starts with its sender.
const LONGEST_PAYLOAD: usize = 7900;
const WORDS_WAITING: usize = 8192;
/// The least time between two sendings. Each takes a lock that the whole server shares.
const GATHER_TIME: Duration = Duration::from_millis(5);
/// How long a connection may be silent before it is asked whether it lives, and how long it has to answer.
const SILENCE: Duration = Duration::from_secs(10);

pub(super) struct Presence {
    /// The number of this process's lock.
    pub(super) me: i64,
    hear: Arc<OnceLock<Hear>>,
    words: mpsc::Sender<String>,
    tasks: Mutex<(Option<oneshot::Sender<()>>, JoinSet<()>)>,
}

struct Session {
    database: Arc<Database>,
    /// A listener can only come from a pool, and this one must not wait for the busy one.
    pool: PgPool,
    me: i64,
}

impl Presence {
    pub(super) async fn announce(database: &Arc<Database>) -> Stored<Self> {
        let pool = PgPoolOptions::new().max_connections(2).acquire_timeout(SILENCE);
        let pool = pool.connect_lazy_with(database.pool.connect_options().as_ref().clone());
        let me = random_number();
        let session = Session { database: database.clone(), pool, me };
        let listener = session.begin().await.map_err(|fault| database.explain(&fault))?;
        let (hear, (words, waiting)) = (Arc::<OnceLock<Hear>>::default(), mpsc::channel(WORDS_WAITING));
        let (mut tasks, (leave, left)) = (JoinSet::new(), oneshot::channel());
        tasks.spawn(session.keep(listener, hear.clone(), left));
        tasks.spawn(send(database.clone(), me, waiting));
        Ok(Self { me, hear, words, tasks: Mutex::new((Some(leave), tasks)) })
    }

    pub(super) fn relay(&self, hear: Hear) -> Tell {
        let (words, _) = (self.words.clone(), self.hear.set(hear));
        Box::new(move |word| drop(words.try_send(word)))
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

    async fn keep(self, mut listener: PgListener, hear: Arc<OnceLock<Hear>>, left: oneshot::Receiver<()>) {
        let hear = |word: Option<&str>| hear.get().into_iter().for_each(|hear| hear(word));
        let stay = async {
            loop {
                self.listen(&mut listener, hear).await;
                listener = loop {
                    sleep(RETRY_AFTER).await;
                    if let Ok(Ok(again)) = timeout(SILENCE, self.begin()).await {
                        break again;
                    }
                };
                hear(None);
            }
        };
        tokio::select! { _ = left => {}, () = stay => {} }
        let _ = query("SELECT pg_advisory_unlock_all()").execute(&mut listener).await;
        drop(listener);
        self.pool.close().await;
    }

    /// Returns when the connection is lost.
    async fn listen(&self, listener: &mut PgListener, hear: impl Fn(Option<&str>)) {
        let me = self.me.to_string();
        loop {
            match timeout(SILENCE, listener.try_recv()).await {
                Ok(Ok(Some(notification))) => {
                    let mut lines = notification.payload().split('\n');
                    if lines.next() != Some(&me) {
                        lines.map(Some).for_each(&hear);
                    }
                }
                Ok(_) => return,
                Err(_) if matches!(timeout(SILENCE, query("SELECT").execute(&mut *listener)).await, Ok(Ok(_))) => {}
                Err(_) => return,
            }
        }
    }
}

/// Sends the words in order, a line each. One that does not fit a notification is dropped.
async fn send(database: Arc<Database>, me: i64, mut waiting: mpsc::Receiver<String>) {
    let mut words = Vec::new();
    while waiting.recv_many(&mut words, WORDS_WAITING).await > 0 {
        let mut payloads: Vec<String> = Vec::new();
        for word in words.drain(..).filter(|word| word.len() < LONGEST_PAYLOAD) {
            match payloads.last_mut().filter(|payload| payload.len() + word.len() < LONGEST_PAYLOAD) {
                Some(payload) => payload.extend(["\n", &word]),
                None => payloads.push(format!("{me}\n{word}")),
            }
        }
        let notify = query("SELECT pg_notify($1, payload) FROM unnest($2::text[]) payload");
        let _ = timeout(SILENCE, notify.bind(&database.url.schema).bind(payloads).execute(&database.pool)).await;
        sleep(GATHER_TIME).await;
    }
}
