//! Looking at a tree or a state without running anything, and recording what runs do. The commands need these.
//!
//! They give the runtime's own types, so they are hidden and not stable.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use workforce_core::inventory::PlannedEvent;
use workforce_core::store::{ItemStore, UserStore};
use workforce_roster::{Trust, Watcher};
use workforce_store::{Location, MemoryStore};

use super::builder::Builder;
use super::default_state::beside;
use crate::error::unloadable;
use crate::runs::Runs;
use crate::users::{HIRE, MEMORY};
use crate::world::{AppWithFiles, Clients, Intercept, InterceptTools, Ledger, Opening, Snapshot};
use crate::{Error, Result, Workforce};

#[doc(hidden)]
impl Builder {
    /// The folder that holds the root.
    pub fn folder(&self) -> PathBuf {
        beside(&self.load.root)
    }

    /// Says that the program is a server, so that the inventory records the models that it was given.
    pub fn stays_up(mut self) -> Self {
        self.stays_up = true;
        self
    }

    /// Reads the files, and opens no state.
    pub fn read(self) -> Result<Snapshot> {
        Ok(self.load()?.snapshot)
    }

    /// Reads the files now and after every save, and opens no state. A tree that cannot be loaded is watched too.
    pub fn read_on_save(
        self,
        poll: Option<Duration>,
        mut on_read: impl FnMut(Result<Snapshot>) + Send + 'static,
    ) -> Result<Watcher> {
        let (app, mut loader) = self.assemble()?;
        let mut on_load =
            move |load: Result<_, _>| on_read(load.map_err(unloadable).and_then(|loaded| app.compose(loaded, None)));
        on_load(loader.load());
        workforce_roster::watch(loader, poll, on_load)
            .map_err(|error| Error::System(format!("the files cannot be watched: {error}")))
    }

    /// The runs and the inventory, with no files read. A state that is not there reads as empty.
    pub async fn open_runs(&self) -> Result<Runs> {
        self.check_state().await?;
        Ok(Runs::new(self.location()?.open_existing().await?))
    }

    /// The trust that the default state needs, if that is the one in use.
    pub async fn state_trust(&self) -> Option<Trust> {
        Some(self.default_state()?.trust().await)
    }

    /// What opening would append to the inventory, and the files that it follows from.
    pub async fn plan(self) -> Result<(Vec<PlannedEvent>, Snapshot)> {
        self.check_state().await?;
        let loaded = self.load()?;
        let store = loaded.app.state.open_existing().await?;
        let ledger = Ledger::new(store.clone(), &loaded.app, Opening::Brief);
        let planned = async { ledger.plan(&mut store.inventory_state().await?, &loaded.snapshot.catalog).await }.await;
        store.close().await;
        Ok((planned?, loaded.snapshot))
    }

    /// Opens on a copy of the inventory in memory, so that hires are there and nothing is written. A stranger's state
    /// is left out, so that a clone can be looked at before it is trusted.
    pub async fn open_copy(self, user: Option<&str>) -> Result<Workforce> {
        let refusal = self.check_state().await.err();
        let loaded = AppWithFiles { opening: Opening::Copy, ..self.load()? };
        let copy = if refusal.is_some() { MemoryStore::default() } else { copy_of(&loaded.app.state, user).await? };
        let team = Workforce::open(loaded, Arc::new(copy), None, false).await?;
        if let Some(refusal) = refusal {
            team.host().world.add_notice(format!("the state is left out: {refusal}"));
        }
        Ok(team)
    }

    /// Has every model pass through `models`, and every tool but those that follow from reach through `tools`.
    pub(crate) fn intercept(mut self, models: Box<Intercept>, tools: Box<InterceptTools>) -> Self {
        self.models.intercept = Some(models);
        self.intercept_tools = Some(tools);
        self
    }
}

/// The state of the inventory, the registered nodes and what is kept for `user`, in memory.
async fn copy_of(location: &Location, user: Option<&str>) -> Result<MemoryStore> {
    let store = location.open_existing().await?;
    let copy = async {
        let copy = MemoryStore::with_inventory(store.inventory_state().await?);
        for kind in Clients::ITEM_KINDS {
            for (id, item) in store.items(kind).await? {
                copy.put_item(kind, &id, Some(item)).await?;
            }
        }
        if let Some(user) = user {
            for kind in [MEMORY, HIRE] {
                for (id, item) in store.user_items(user, kind, None).await? {
                    copy.put_user_item(user, kind, &id, Some(item)).await?;
                }
            }
        }
        Ok(copy)
    };
    let copy = copy.await;
    store.close().await;
    copy
}
