//! Taking up what the watcher loads.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use workforce_core::reach::World;
use workforce_roster::{Code, Declarations, Diagnostic, LoadError, Loaded, Loader, Place, Watcher};

use super::LiveWorld;
use super::app::Snapshot;
use crate::{Error, Result};

/// How soon a reload that the store refused is tried again.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// What loads the declarations again.
pub(super) struct Reloader {
    watcher: Watcher,
    news: mpsc::UnboundedSender<News>,
}

enum News {
    Load(Result<Loaded, LoadError>),
    /// Someone waits until the loads before this have been taken up.
    Barrier(oneshot::Sender<()>),
}

pub(super) fn follow(live: &Arc<LiveWorld>, loader: Loader, poll: Option<Duration>) -> Result<Reloader> {
    let (news, received) = mpsc::unbounded_channel();
    let loads = news.clone();
    let watcher = workforce_roster::watch(loader, poll, move |load| drop(loads.send(News::Load(load))));
    tokio::spawn(apply_loads(Arc::downgrade(live), received));
    let watcher = watcher.map_err(|error| Error::System(format!("the files cannot be watched: {error}")))?;
    Ok(Reloader { watcher, news })
}

async fn apply_loads(live: Weak<LiveWorld>, mut news: mpsc::UnboundedReceiver<News>) {
    let mut refused: Option<Arc<Snapshot>> = None;
    loop {
        let first = tokio::select! {
            first = news.recv() => if first.is_some() { first } else { return },
            () = tokio::time::sleep(RETRY_AFTER), if refused.is_some() => None,
        };
        let mut latest = None;
        // Dropping these, however this round ends, lets those who wait go on.
        let mut barriers = Vec::new();
        for item in first.into_iter().chain(std::iter::from_fn(|| news.try_recv().ok())) {
            match item {
                News::Load(load) => latest = Some(load),
                News::Barrier(barrier) => barriers.push(barrier),
            }
        }
        let Some(live) = live.upgrade() else { return };
        let snapshot = match (latest, refused.take()) {
            (Some(Ok(loaded)), _) => live.app.compose(loaded, Some(&live.snapshot().catalog)).map(Arc::new),
            (Some(Err(error)), _) => Err(Error::Load(error.diagnostics)),
            (None, Some(snapshot)) => Ok(snapshot),
            (None, None) => continue,
        };
        let swapped = match snapshot {
            Ok(snapshot) => live.swap(snapshot.clone()).await.inspect_err(|_| refused = Some(snapshot)),
            Err(error) => Err(error),
        };
        if let Err(error) = swapped {
            live.keep_last_good(error);
        }
    }
}

impl LiveWorld {
    /// Loads with `declarations` in place of those from code, and returns once that is in use.
    pub(crate) async fn declare(&self, declarations: Declarations) -> Result<()> {
        let (barrier, passed) = oneshot::channel();
        {
            let reloader = self.reloader.lock();
            let why = "this workforce is closed, or was opened with neither `declare` nor `watch`";
            let Reloader { watcher, news } = reloader.as_ref().ok_or_else(|| Error::Invalid(why.to_owned()))?;
            let news = news.clone();
            watcher.declare(declarations, move || drop(news.send(News::Barrier(barrier))));
        }
        drop(passed.await);
        let stuck_on = self.live.borrow().stuck_on.clone();
        if stuck_on.is_empty() { Ok(()) } else { Err(Error::Load(stuck_on)) }
    }

    async fn swap(&self, snapshot: Arc<Snapshot>) -> Result<()> {
        let _alone = self.changing.lock().await;
        let known = self.live.borrow().world.inventory.clone();
        let (inventory, _) = self.ledger.reconcile(&snapshot, Some(&known)).await?;
        let world = World::new(snapshot.catalog.clone(), inventory, Default::default());
        self.clients.configure(&snapshot.catalog.roster);
        self.live.send_modify(|live| {
            *live = super::Live { world, snapshot, stuck_on: Vec::new(), generation: live.generation + 1 }
        });
        self.warm_up();
        Ok(())
    }

    fn keep_last_good(&self, error: Error) {
        let stuck_on: Vec<Diagnostic> = match error {
            Error::Load(diagnostics) => diagnostics,
            other => {
                let place = Place::file(&self.snapshot().catalog.roster.root);
                vec![place.error(Code::ReloadFailed, other.to_string(), "the last good version stays in use")]
            }
        };
        self.live.send_if_modified(|live| {
            let is_news = live.stuck_on != stuck_on;
            live.generation += u64::from(is_news);
            live.stuck_on = stuck_on;
            is_news
        });
    }
}
