//! Taking up what the watcher loads.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::mpsc;
use workforce_core::reach::World;
use workforce_roster::{Code, Diagnostic, LoadError, Loaded, Loader, Place, Watcher};

use super::LiveWorld;
use super::app::Snapshot;
use crate::{Error, Result};

/// How soon a reload that the store refused is tried again.
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) fn follow(live: &Arc<LiveWorld>, loader: Loader, poll: Option<Duration>) -> Result<Watcher> {
    let (send, loads) = mpsc::unbounded_channel();
    let watcher = workforce_roster::watch(loader, poll, move |load| drop(send.send(load)));
    tokio::spawn(apply_loads(Arc::downgrade(live), loads));
    watcher.map_err(|error| Error::System(format!("the files cannot be watched: {error}")))
}

async fn apply_loads(live: Weak<LiveWorld>, mut loads: mpsc::UnboundedReceiver<Result<Loaded, LoadError>>) {
    let mut refused: Option<Arc<Snapshot>> = None;
    loop {
        let mut latest = tokio::select! {
            load = loads.recv() => if load.is_some() { load } else { return },
            () = tokio::time::sleep(RETRY_AFTER), if refused.is_some() => None,
        };
        while let Ok(later) = loads.try_recv() {
            latest = Some(later);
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
