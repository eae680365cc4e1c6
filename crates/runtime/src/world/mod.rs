//! The live world: the catalog, the inventory and other programs, kept in step with the files and the state.

mod app;
mod clients;
mod history;
mod ledger;
pub(crate) mod models;
mod reload;
mod resources;
pub(crate) mod search;
mod staffing;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::watch;
use workforce_core::budget::RunLimits;
use workforce_core::caller::Principal;
use workforce_core::catalog::Profile;
use workforce_core::inventory::{InventoryEvent, InventoryState};
use workforce_core::model::Usage;
use workforce_core::reach::{Reach, RunContext, World};
use workforce_core::remote::RemoteState;
use workforce_core::run::{Meter, RunRecord};
use workforce_core::store::Store;
use workforce_core::text::{one_line, suggest};
use workforce_roster::{Diagnostic, Severity};
use workforce_search::{Mode, Patience};
use workforce_store::Location;

pub(crate) use self::app::{App, AppWithFiles, Opening, sorted};
pub use self::app::{CASES_FILE, InterceptTools, Snapshot};
pub use self::clients::Clients;
pub use self::history::History;
pub(crate) use self::ledger::{Ledger, actor};
pub use self::models::Intercept;
pub use self::resources::read_resource;
use crate::users::Users;
use crate::{Error, Result};

/// How many retired and fired workers a process remembers, for their unfinished runs.
const DEPARTED_KEPT: usize = 1000;

/// The present [`World`], which is replaced whenever the files, the inventory or another program change.
pub struct LiveWorld {
    /// What opening appended to the inventory.
    pub appended_on_open: Vec<InventoryEvent>,
    /// The clients of the other programs that it uses.
    pub clients: Clients,
    pub(crate) app: App,
    pub(crate) ledger: Ledger,
    pub(crate) users: Arc<Users>,
    live: watch::Sender<Live>,
    /// Held while the world is replaced, so that a catalog is never paired with an inventory that lacks it.
    changing: tokio::sync::Mutex<()>,
    reloader: Mutex<Option<reload::Reloader>>,
    /// What has gone wrong, and no run or command has shown yet.
    notices: Mutex<BTreeSet<String>>,
    /// The warnings of restrictions that match nothing, each of which is given once.
    warned: Mutex<BTreeSet<String>>,
    /// The workers that runs have been restored for, as they last were.
    restored: Mutex<HashMap<String, Arc<Profile>>>,
}

#[derive(Clone)]
struct Live {
    world: Arc<World>,
    snapshot: Arc<Snapshot>,
    /// Why the last reload was not taken up.
    stuck_on: Vec<Diagnostic>,
    generation: u64,
}

/// Whether a top run that has just started may delegate.
fn may_delegate(limits: &RunLimits) -> bool {
    Meter::tree(limits, Usage::default(), 0).may_delegate(0, limits)
}

impl LiveWorld {
    pub(crate) async fn open(loaded: AppWithFiles, store: Arc<dyn Store>) -> Result<Arc<Self>> {
        let AppWithFiles { app, snapshot, opening, watch } = loaded;
        let ledger = Ledger::new(store.clone(), &app, opening);
        let (inventory, appended_on_open) = ledger.reconcile(&snapshot, None).await?;
        let world = World::new(snapshot.catalog.clone(), inventory, Default::default());
        let clients = Clients::new(store.clone());
        clients.configure(&snapshot.catalog.roster);
        let live = Live { world, snapshot: Arc::new(snapshot), stuck_on: Vec::new(), generation: 1 };
        let world = Arc::new(Self {
            appended_on_open,
            clients,
            app,
            ledger,
            users: Arc::new(Users(store)),
            live: watch::Sender::new(live),
            changing: Default::default(),
            reloader: Mutex::default(),
            notices: Mutex::default(),
            warned: Mutex::default(),
            restored: Mutex::default(),
        });
        if let Some((loader, poll)) = watch {
            *world.reloader.lock() = Some(reload::follow(&world, loader, poll)?);
        }
        world.warm_up();
        Ok(world)
    }

    pub(crate) fn stop_watching(&self) {
        let reloader = self.reloader.lock().take();
        drop(reloader);
    }

    /// Has the present world's vectors filled in the background, unless searches are to do that.
    fn warm_up(&self) {
        let world = self.live.borrow().world.clone();
        if self.app.search.patience == Patience::Brief && world.search_mode() == Mode::Warming {
            tokio::spawn(world.warm());
        }
    }

    /// How ranking is done at present.
    pub fn search_mode(&self) -> Mode {
        // An outage may have ended with an index still unfilled.
        self.warm_up();
        self.live.borrow().world.search_mode()
    }

    /// The world as it is now, with what other processes have appended to the inventory.
    pub async fn current(&self) -> Result<Arc<World>> {
        let head = self.ledger.store.head().await?;
        let remote_state = self.clients.remote_state().await?;
        let known = self.live.borrow().world.clone();
        if known.inventory.head >= head && known.remote_state == remote_state {
            return Ok(known);
        }
        // Whoever held the lock may have moved on meanwhile, so both are looked at again.
        let _alone = self.changing.lock().await;
        let remote_state = self.clients.remote_state().await?;
        let known = self.live.borrow().world.clone();
        if known.inventory.head < head {
            return Ok(self.replace(Arc::new(self.ledger.store.inventory_state().await?), remote_state));
        }
        Ok(if known.remote_state == remote_state { known } else { self.replace(known.inventory.clone(), remote_state) })
    }

    /// The world as the runs of `principal` have it: with that user's hires, and with nobody else's.
    pub(crate) async fn of(&self, principal: &Principal) -> Result<Arc<World>> {
        let world = self.current().await?;
        let Some(user) = &principal.user else { return Ok(world) };
        Ok(world.of_user(&self.users.hires(user).await?))
    }

    /// Where a top run of `principal` stands as it starts.
    pub(crate) fn context_of(&self, principal: &Principal) -> RunContext {
        RunContext { principal: principal.clone(), memories: Some(self.users.clone()), ..RunContext::default() }
    }

    /// The world once the MCP servers that `profile` may use are up, and what has newly gone wrong outside.
    pub(crate) async fn world_for(
        &self,
        profile: &Profile,
        principal: &Principal,
    ) -> Result<(Arc<World>, Vec<String>)> {
        let world = self.of(principal).await?;
        let Some(present) = world.profile(profile.id()) else { return Ok((world, Vec::new())) };
        let mut notices = [self.take_notices(), self.clients.equip(present).boxed().await].concat();
        if present.servers.is_empty() {
            return Ok((world, notices));
        }
        let world = self.of(principal).await?;
        let idle = Reach::new(world.clone(), present, RunContext::default()).idle_restrictions();
        notices.extend(idle.into_iter().filter(|warning| self.warned.lock().insert(warning.clone())));
        Ok((world, notices))
    }

    /// As [`world_for`](Self::world_for), where there is no run to tell the notices to.
    async fn equipped(&self, profile: &Profile, principal: &Principal) -> Result<Arc<World>> {
        let (world, notices) = self.world_for(profile, principal).await?;
        self.notices.lock().extend(notices);
        Ok(world)
    }

    pub(crate) fn add_notice(&self, notice: String) {
        self.notices.lock().insert(notice);
    }

    /// What went wrong outside while no run was listening.
    pub fn take_notices(&self) -> Vec<String> {
        let of_ranking = self.snapshot().catalog.grants.ranker.as_ref().and_then(|ranker| ranker.take_warning());
        let unshown = std::mem::take(&mut *self.notices.lock());
        unshown.into_iter().chain(of_ranking).collect()
    }

    fn replace(&self, inventory_state: Arc<InventoryState>, remote_state: RemoteState) -> Arc<World> {
        let world = World::new(self.snapshot().catalog.clone(), inventory_state, remote_state);
        self.live.send_modify(|live| live.world = world.clone());
        self.warm_up();
        world
    }

    /// The models that a top run of `profile` would fall back through.
    pub fn models_of(&self, profile: &Profile) -> Vec<String> {
        let models = &self.app.models;
        let snapshot = self.snapshot();
        let default = models.default_names(&snapshot.catalog.roster.config);
        models.choose(profile, &snapshot.catalog.roster.config, &models.forced, &default, &default)
    }

    /// Whether the price of `model` is known.
    pub fn has_price(&self, model: &str) -> bool {
        self.app.models.has_price(model, &self.snapshot().catalog.roster.config)
    }

    /// Where the state is kept.
    pub fn state(&self) -> &Location {
        &self.app.state
    }

    /// Whether runs outlive the process.
    pub fn is_durable(&self) -> bool {
        self.app.state != Location::Memory
    }

    /// What `check` would find, and why the last reload was not taken up. This reads files.
    pub fn problems(&self) -> Vec<Diagnostic> {
        let Live { stuck_on, snapshot, .. } = self.live.borrow().clone();
        sorted([stuck_on, snapshot.lint()].concat())
    }

    /// Whether saves are followed.
    pub fn is_watching(&self) -> bool {
        self.reloader.lock().is_some()
    }

    /// Whether the last save could not be taken up at all, so that the version before it still runs.
    pub fn is_stuck(&self) -> bool {
        !self.live.borrow().stuck_on.is_empty()
    }

    /// The present reading of the files.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.live.borrow().snapshot.clone()
    }

    pub(crate) fn diagnostics(&self) -> Vec<Diagnostic> {
        let live = self.live.borrow();
        sorted(live.stuck_on.iter().chain(&live.snapshot.diagnostics).cloned().collect())
    }

    pub(crate) fn generation(&self) -> u64 {
        self.live.borrow().generation
    }

    pub(crate) async fn reloaded(&self, seen: u64) -> u64 {
        self.live.subscribe().wait_for(|live| live.generation > seen).await.map_or(seen, |live| live.generation)
    }

    /// The worker `id`, or why it cannot run.
    pub(crate) fn profile(&self, world: &World, id: &str) -> Result<Arc<Profile>> {
        if let Some(profile) = world.profile(id) {
            return Ok(profile.clone());
        }
        let (team, name) =
            id.split_once('.').map_or(("org".to_owned(), id), |(team, name)| (format!("teams/{team}"), name));
        let folder = format!("{team}/workers/{name}");
        let declared = world.catalog.roster.workers.get(id);
        let is_its_fault = |error: &&Diagnostic| {
            let parent = error.path().parent();
            error.severity() == Severity::Error
                && (declared.is_some_and(|worker| *worker.path == *error.path())
                    || parent.is_some_and(|parent| parent.ends_with(&folder) || parent.ends_with(&team)))
        };
        if let Some(hirer) = world.inventory.workers.get(id).and_then(|held| held.hire.as_ref()?.hirer.as_ref()) {
            let why = format!("`{id}` is out of reach until `{hirer}`, which hired it, is back");
            return Err(Error::NotFound(why));
        }
        Err(Error::NotFound(match self.snapshot().diagnostics.iter().find(is_its_fault) {
            Some(error) => format!("the worker `{id}` is kept out by {error}"),
            None if declared.is_some() => format!("another process retired `{id}`; run `workforce inventory sync`"),
            None => format!(
                "there is no worker `{}`: {}",
                one_line(id, 200),
                suggest(id, world.staff().iter().map(|p| p.id()))
            ),
        }))
    }

    /// A run goes on when its worker has been retired or fired, on a node that knew it or still has its file.
    pub(crate) fn profile_of_run(&self, world: &World, run: &RunRecord) -> Result<Arc<Profile>> {
        let id = world.inventory.id_since(&run.worker, run.setup.seq);
        // Two users may each have a hire of one name, so those are never remembered.
        if run.setup.principal.user.is_some() && id.starts_with("hired.") {
            return self.profile(world, id);
        }
        let mut known = self.restored.lock();
        let declared = || world.catalog.profiles().find(|profile| profile.id() == id);
        let profile = self.profile(world, id).or_else(|error| known.get(id).or_else(declared).cloned().ok_or(error))?;
        if known.len() > world.staff().len() + DEPARTED_KEPT {
            known.retain(|id, _| world.profile(id).is_some());
        }
        known.insert(id.to_owned(), profile.clone());
        Ok(profile)
    }

    /// The reach that `worker` would have at the start of a top run.
    pub async fn reach(&self, worker: &str) -> Result<Reach> {
        self.reach_for(worker, &Principal::default()).await
    }

    /// The same, in a run of `principal`.
    pub async fn reach_for(&self, worker: &str, principal: &Principal) -> Result<Reach> {
        let world = self.of(principal).await?;
        let profile = self.profile(&world, worker)?;
        let world = if profile.servers.is_empty() { world } else { self.equipped(&profile, principal).await? };
        let at_delegation_limit = !may_delegate(&world.catalog.grants.limits);
        Ok(Reach::new(world, &profile, RunContext { at_delegation_limit, ..self.context_of(principal) }))
    }
}
