//! Telling other programs that a top run waits, has failed or has completed.
//!
//! Notices are read from the journal, so none is lost to a crash and no run waits for one. Each is kept until its
//! receiver has taken it. Its tries have fixed times, and a counter in the store gives each try to one node.

mod message;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use workforce_core::environment::variable;
use workforce_core::run::{Ending, Record, RunId, Step, now};
use workforce_core::store::{Bookmark, tree_counter};
use workforce_roster::{NoticeKind, Notify};

use crate::runs::Runs;
use crate::world::LiveWorld;
use crate::{Error, Result};

const NOTICE: &str = "notice";
const BOOKMARK: &str = "notice-bookmark";
const TICK: Duration = Duration::from_millis(500);
const PAGE: usize = 500;
/// How long closing waits for receivers.
const CLOSE_TIME: Duration = Duration::from_secs(2);
/// The seconds from what happened to each try. At the last, the notice is given up.
const TRIES: [i64; 12] = [0, 5, 20, 60, 300, 900, 3600, 3 * 3600, 8 * 3600, 24 * 3600, 48 * 3600, 72 * 3600];
const MAX_POSTS_AT_ONCE: usize = 32;

/// A notice that has yet to be taken. It holds none of the run's text, which is read when it is sent.
#[derive(Serialize, Deserialize)]
struct Notice {
    run: RunId,
    receiver: String,
    kind: NoticeKind,
    at: Timestamp,
}

/// The sender of a process.
pub struct Notices {
    world: Arc<LiveWorld>,
    runs: Arc<Runs>,
    /// Where this process serves the console.
    address: OnceLock<String>,
    /// The last try of each notice that this process has looked at.
    tried: Mutex<HashMap<String, usize>>,
    /// The notices that it is posting now, with their receivers.
    posting: parking_lot::Mutex<HashMap<String, String>>,
    posts: TaskTracker,
    stop: CancellationToken,
}

impl Notices {
    /// Starts sending what happens from now on, and what earlier processes have left.
    pub(crate) async fn start(world: Arc<LiveWorld>, runs: Arc<Runs>) -> Result<Arc<Self>> {
        let (address, tried, posting, posts, stop) = Default::default();
        let notices = Arc::new(Self { world, runs, address, tried, posting, posts, stop });
        if notices.has_receivers() {
            notices.bookmark().await?;
        }
        let weak = Arc::downgrade(&notices);
        tokio::spawn(notices.stop.clone().run_until_cancelled_owned(async move {
            loop {
                tokio::time::sleep(TICK).await;
                let Some(notices) = weak.upgrade() else { return };
                // A store that cannot be read now is read again at the next tick.
                let _ = notices.tick().await;
            }
        }));
        Ok(notices)
    }

    /// Has notices link to the console at `url`, unless `url` under `[serve]` names another.
    pub fn link_to(&self, url: String) {
        let _ = self.address.set(url);
    }

    /// Gives what is due one short try. The rest is left for the next process.
    pub(crate) async fn close(self: &Arc<Self>) {
        let last_try = async {
            let _ = self.tick().await;
            self.posts.close();
            self.posts.wait().await;
        };
        let _ = tokio::time::timeout(CLOSE_TIME, last_try).await;
        self.stop.cancel();
    }

    fn has_receivers(&self) -> bool {
        !self.world.snapshot().catalog.roster.config.notify.is_empty()
    }

    async fn tick(self: &Arc<Self>) -> Result<()> {
        if self.has_receivers() {
            let mut tried = self.tried.lock().await;
            self.collect().await?;
            self.send_due(&mut tried).await?;
        }
        Ok(())
    }

    /// A state that was copied to another kind of store has other positions, so each kind has its own bookmark.
    fn bookmark_id(&self) -> &'static str {
        if self.runs.feed.has_relay() { "shared" } else { "local" }
    }

    async fn bookmark(&self) -> Result<Bookmark> {
        let stored = self.runs.store.user_items("", BOOKMARK, Some(self.bookmark_id())).await?.pop();
        if let Some(bookmark) = stored.and_then(|(_, item)| serde_json::from_value(item).ok()) {
            return Ok(bookmark);
        }
        let bookmark = self.runs.store.bookmark().await?;
        self.keep(&bookmark).await?;
        Ok(bookmark)
    }

    async fn keep(&self, bookmark: &Bookmark) -> Result<()> {
        Ok(self.runs.store.put_user_item("", BOOKMARK, self.bookmark_id(), Some(json!(bookmark))).await?)
    }

    /// Stores a notice for each step since the bookmark that calls for one.
    async fn collect(&self) -> Result<()> {
        let snapshot = self.world.snapshot();
        let mut bookmark = self.bookmark().await?;
        loop {
            let steps = self.runs.store.steps_since(&mut bookmark, PAGE).await?;
            if steps.is_empty() {
                return Ok(());
            }
            for step in steps.iter().filter(|step| step.run.is_top()) {
                let Some(kind) = self.kind_of(step).await? else { continue };
                for (name, _) in snapshot.catalog.roster.config.notify.iter().filter(|(_, it)| it.on.contains(&kind)) {
                    let id = format!("msg_{}_{}_{}", step.run, step.position, short_digest(name));
                    let notice = Notice { run: step.run.clone(), receiver: name.clone(), kind, at: step.at };
                    self.runs.store.put_user_item("", NOTICE, &id, Some(json!(notice))).await?;
                }
            }
            self.keep(&bookmark).await?;
        }
    }

    async fn kind_of(&self, step: &Record) -> Result<Option<NoticeKind>> {
        Ok(match step.step {
            Step::Ended(Ending::Completed { .. }) => Some(NoticeKind::Completed),
            Step::Ended(Ending::Failed { .. }) => Some(NoticeKind::Failed),
            Step::Parked { needs_person: true, .. } => {
                let tree = self.runs.store.steps_within(&step.run, 0).await?;
                asks_anew(&tree, step).then_some(NoticeKind::Waiting)
            }
            _ => None,
        })
    }

    async fn send_due(self: &Arc<Self>, tried: &mut HashMap<String, usize>) -> Result<()> {
        let store = &self.runs.store;
        let snapshot = self.world.snapshot();
        let stored = store.user_items("", NOTICE, None).await?;
        let ids: HashSet<&String> = stored.iter().map(|(id, _)| id).collect();
        tried.retain(|id, _| ids.contains(id));

        for (id, item) in &stored {
            let Ok(notice) = Notice::deserialize(item) else { continue };
            let age = now().as_second() - notice.at.as_second();
            let attempt = TRIES.iter().rposition(|after| *after <= age).unwrap_or_default();
            if attempt == TRIES.len() - 1 {
                tracing::warn!("a notice of the run {} for `{}` is given up", notice.run, notice.receiver);
                store.put_user_item("", NOTICE, id, None).await?;
                continue;
            }
            let Some(receiver) = snapshot.catalog.roster.config.notify.get(&notice.receiver) else { continue };
            if self.is_busy(id, &notice.receiver) || tried.insert(id.clone(), attempt) == Some(attempt) {
                continue;
            }
            // The tries are left to a process that has the variables.
            if let Some(unset) = receiver.secret_env.iter().chain([&receiver.url_env]).find(|it| variable(it).is_none())
            {
                tracing::warn!("a notice for `{}` waits, since `{unset}` is not set", notice.receiver);
            } else if store.count(&tree_counter(&notice.run, &format!("{id}/{attempt}"))).await? == 0 {
                self.spawn_post(id.clone(), notice, receiver.clone());
            }
        }
        Ok(())
    }

    /// Whether the notice is on its way, or its receiver has as many posts as it may.
    fn is_busy(&self, id: &str, receiver: &str) -> bool {
        let posting = self.posting.lock();
        posting.contains_key(id) || posting.values().filter(|other| *other == receiver).count() >= MAX_POSTS_AT_ONCE
    }

    fn spawn_post(self: &Arc<Self>, id: String, notice: Notice, receiver: Notify) {
        self.posting.lock().insert(id.clone(), notice.receiver.clone());
        let own = self.clone();
        self.posts.spawn(self.stop.clone().run_until_cancelled_owned(async move {
            if let Err(error) = own.post(&id, &notice, &receiver).await {
                tracing::warn!("a notice for `{}` will be tried again: {error}", notice.receiver);
            }
            own.posting.lock().remove(&id);
        }));
    }

    /// Sends a notice and drops it. One whose run is gone, or no longer waits, is only dropped.
    async fn post(&self, id: &str, notice: &Notice, receiver: &Notify) -> Result<()> {
        let run = match self.runs.outcome(&notice.run).await {
            Err(Error::NotFound(_)) => None,
            run => Some(run?),
        };
        let still_holds =
            |run: &crate::Outcome| notice.kind != NoticeKind::Waiting || run.approvals.len() + run.questions.len() > 0;
        if let Some(run) = run.filter(still_holds) {
            let console = self.world.snapshot().catalog.roster.config.serve.url.clone();
            let body =
                message::body(notice.kind, notice.at, &run, console.as_ref().or(self.address.get()).map(|it| &**it));
            let url = variable(&receiver.url_env).unwrap_or_default();
            let secret = receiver.secret_env.as_deref().and_then(variable);
            workforce_connect::webhooks::post(&url, secret.as_deref(), id, body.to_string())
                .await
                .map_err(Error::System)?;
        }
        Ok(self.runs.store.put_user_item("", NOTICE, id, None).await?)
    }
}

/// A receiver's name may hold what a header cannot.
fn short_digest(name: &str) -> String {
    workforce_roster::digest(&json!(name)).chars().rev().take(8).collect()
}

/// Whether `tree` has put something to a person since it was last parked, before the step `parked`.
fn asks_anew(tree: &[Record], parked: &Record) -> bool {
    let mut asked = HashSet::new();
    let mut is_new = false;
    for record in tree.iter().take_while(|record| record.position != parked.position) {
        match &record.step {
            Step::Parked { needs_person: true, .. } if record.run == parked.run => is_new = false,
            // A remote task's question is stored again each time that it is looked at.
            Step::Questioned { call, question, .. } => is_new |= asked.insert((&record.run, *call, &question.text)),
            step => is_new |= matches!(step, Step::Held(_)) || step.hold().is_some(),
        }
    }
    is_new
}
