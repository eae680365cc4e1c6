//! The engine: the live world, kept in step with the files and the inventory.

pub(crate) mod active;
mod feed;
pub(crate) mod follow;
pub(crate) mod ledger;
mod reload;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use workforce_core::text::{one_line, suggest};
use workforce_core::{
    Beyond, Catalog, Hire, HireDefinition, InventoryEvent, Meter, PlannedEvent, Profile, Reach, Situation, Standing,
    Store, Usage, World,
};
use workforce_roster::{Diagnostic, Severity, Watcher};
use workforce_search::{Mode, Patience};
use workforce_store::Location;

use self::ledger::Ledger;
use crate::api::builder::Reading;
use crate::app::{App, Edition, sorted};
use crate::cluster::Conductor;
use crate::driver::Stepper;
use crate::error::refused;
use crate::outside::Outside;
use crate::telemetry::Telemetry;
use crate::{Error, Result};

/// How long closing waits for runs to reach the cluster, and then for this node's steps to finish.
const CLOSE_TIME: Duration = Duration::from_secs(10);

/// How many retired and fired workers a node of a cluster remembers, for their unfinished runs.
const DEPARTED_KEPT: usize = 1000;

/// What a workforce is inside.
pub struct Engine {
    /// Its runs.
    pub ledger: Ledger,
    /// What opening appended to the inventory.
    pub appended_on_open: Vec<InventoryEvent>,
    /// The other programs that it uses.
    pub outside: Outside,
    /// Who counts its work.
    pub telemetry: Telemetry,
    /// What drives its runs, where this process does not.
    pub cluster: OnceLock<Arc<dyn Conductor>>,
    /// The tasks that are passing runs to the cluster.
    pub(crate) passing: TaskTracker,
    pub(crate) closed: CancellationToken,
    pub(crate) app: App,
    live: watch::Sender<Live>,
    /// Held while the world is replaced, so that a catalog is never paired with an inventory that lacks it.
    changing: tokio::sync::Mutex<()>,
    watcher: Mutex<Option<Watcher>>,
    untold: Mutex<BTreeSet<String>>,
    /// The warnings of restrictions that match nothing, each of which is given once.
    warned: parking_lot::Mutex<BTreeSet<String>>,
    /// The workers that it has taken steps of for a cluster, as they last were.
    stepped: Mutex<HashMap<String, Arc<Profile>>>,
}

#[derive(Clone)]
struct Live {
    world: Arc<World>,
    edition: Arc<Edition>,
    /// Why the last reload was not taken up.
    stuck_on: Vec<Diagnostic>,
    generation: u64,
}

/// Appends what `plan` makes of the inventory, and plans again if another process appended first.
async fn amend(
    store: &dyn Store,
    plan: impl Fn(&Standing) -> Result<Vec<PlannedEvent>>,
) -> Result<(Arc<Standing>, Vec<InventoryEvent>)> {
    loop {
        let mut standing = store.standing().await?;
        let events = plan(&standing)?;
        if events.is_empty() {
            return Ok((Arc::new(standing), Vec::new()));
        }
        let head = standing.head;
        events.iter().for_each(|event| standing.apply(event));
        if let Some(appended) = store.append_events(head, events).await? {
            return Ok((Arc::new(standing), appended));
        }
    }
}

async fn reconcile(store: &dyn Store, catalog: &Arc<Catalog>) -> Result<(Arc<World>, Vec<InventoryEvent>)> {
    let (standing, appended) = amend(store, |standing| Ok(standing.reconcile(catalog))).await?;
    Ok((World::new(catalog.clone(), standing, Default::default()), appended))
}

impl Engine {
    pub(crate) async fn open(reading: Reading, store: Arc<dyn Store>) -> Result<Arc<Self>> {
        let Reading { app, edition, watch, cluster } = reading;
        let (world, appended_on_open) = reconcile(&*store, &edition.catalog).await?;
        let live = watch::Sender::new(Live { world, edition: Arc::new(edition), stuck_on: Vec::new(), generation: 1 });
        let outside = Outside::new(store.clone());
        outside.configure(&live.borrow().edition.catalog.roster);
        let (ledger, changing, watcher) = (Ledger::new(store), Default::default(), Mutex::new(None));
        let engine = Arc::new(Self {
            ledger,
            outside,
            appended_on_open,
            telemetry: Telemetry::default(),
            cluster: OnceLock::new(),
            passing: TaskTracker::new(),
            closed: CancellationToken::new(),
            app,
            live,
            changing,
            watcher,
            untold: Mutex::default(),
            warned: parking_lot::Mutex::default(),
            stepped: Mutex::default(),
        });
        if let Some((loader, poll)) = watch {
            let watcher = reload::follow(&engine, loader, poll)?;
            *engine.watcher.lock().unwrap_or_else(PoisonError::into_inner) = Some(watcher);
        }
        if let Some(cluster) = cluster {
            match cluster.0.connect(Stepper(Arc::downgrade(&engine))).await {
                Ok(conductor) => drop(engine.cluster.set(conductor)),
                Err(fault) => {
                    engine.close().await;
                    return Err(fault);
                }
            }
        }
        engine.warm_up();
        Ok(engine)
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
    pub async fn world(&self) -> Result<Arc<World>> {
        let (head, beyond) = (self.ledger.store.head().await?, self.outside.beyond().await?);
        let known = self.live.borrow().world.clone();
        if known.standing.head >= head && known.beyond == beyond {
            return Ok(known);
        }
        // Whoever held the lock may have moved on meanwhile, so both are looked at again.
        let _alone = self.changing.lock().await;
        let beyond = self.outside.beyond().await?;
        let known = self.live.borrow().world.clone();
        Ok(match known.standing.head >= head {
            true if known.beyond == beyond => known,
            true => self.stand(known.standing.clone(), beyond),
            false => self.stand(Arc::new(self.ledger.store.standing().await?), beyond),
        })
    }

    /// The world once the MCP servers that `profile` may use are up, and what has newly gone wrong outside.
    pub(crate) async fn world_for(&self, profile: &Profile) -> Result<(Arc<World>, Vec<String>)> {
        let world = self.world().await?;
        let Some(present) = world.profile(profile.id()) else { return Ok((world, Vec::new())) };
        let mut news = [self.take_news(), self.outside.equip(present).await].concat();
        if present.servers.is_empty() {
            return Ok((world, news));
        }
        let world = self.world().await?;
        let idle = Reach::new(world.clone(), present, Situation::default()).idle_restrictions();
        news.extend(idle.into_iter().filter(|warning| self.warned.lock().insert(warning.clone())));
        Ok((world, news))
    }

    /// As [`world_for`](Self::world_for), where there is no run to tell the news to.
    async fn equipped(&self, profile: &Profile) -> Result<Arc<World>> {
        let (world, news) = self.world_for(profile).await?;
        self.untold.lock().unwrap_or_else(PoisonError::into_inner).extend(news);
        Ok(world)
    }

    pub(crate) fn add_news(&self, news: String) {
        self.untold.lock().unwrap_or_else(PoisonError::into_inner).insert(news);
    }

    /// What went wrong outside while no run was listening.
    pub fn take_news(&self) -> Vec<String> {
        let of_ranking = self.edition().catalog.grants.ranker.as_ref().and_then(|ranker| ranker.take_warning());
        let untold = std::mem::take(&mut *self.untold.lock().unwrap_or_else(PoisonError::into_inner));
        untold.into_iter().chain(of_ranking).collect()
    }

    fn stand(&self, standing: Arc<Standing>, beyond: Beyond) -> Arc<World> {
        let world = World::new(self.edition().catalog.clone(), standing, beyond);
        self.live.send_modify(|live| live.world = world.clone());
        self.warm_up();
        world
    }

    /// The models that a top run of `profile` would fall back through.
    pub fn models_of(&self, profile: &Profile) -> Vec<String> {
        let (models, edition) = (&self.app.models, self.edition());
        let default = models.default_names(&edition.catalog.roster.config);
        models.choose(profile, &edition.catalog.roster.config, &models.forced, &default, &default)
    }

    /// Whether the price of `model` is known.
    pub fn has_price(&self, model: &str) -> bool {
        self.app.models.has_price(model, &self.edition().catalog.roster.config)
    }

    /// Where the state is kept.
    pub fn state(&self) -> &Location {
        &self.app.state
    }

    /// Whether runs outlive the process.
    pub fn is_durable(&self) -> bool {
        self.app.state != Location::Memory
    }

    /// Whether it is one node of several, which outlive one another.
    pub fn is_node(&self) -> bool {
        self.cluster.get().is_some() || self.ledger.feed.reaches_others()
    }

    /// What `check` would find, and why the last reload was not taken up. This reads files.
    pub fn problems(&self) -> Vec<Diagnostic> {
        let Live { stuck_on, edition, .. } = self.live.borrow().clone();
        sorted([stuck_on, edition.lint()].concat())
    }

    /// The present reading of the files.
    pub fn edition(&self) -> Arc<Edition> {
        self.live.borrow().edition.clone()
    }

    pub(crate) fn diagnostics(&self) -> Vec<Diagnostic> {
        let live = self.live.borrow();
        sorted(live.stuck_on.iter().chain(&live.edition.diagnostics).cloned().collect())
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
        let is_its_fault = |fault: &&Diagnostic| {
            let parent = fault.path().parent();
            fault.severity() == Severity::Error
                && (declared.is_some_and(|worker| *worker.path == *fault.path())
                    || parent.is_some_and(|parent| parent.ends_with(&folder) || parent.ends_with(&team)))
        };
        if let Some(hirer) = world.standing.workers.get(id).and_then(|held| held.hire.as_ref()?.hirer.as_ref()) {
            let why = format!("`{id}` is out of reach until `{hirer}`, which hired it, is back");
            return Err(Error::NotFound(why));
        }
        Err(Error::NotFound(match self.edition().diagnostics.iter().find(is_its_fault) {
            Some(fault) => format!("the worker `{id}` is kept out by {fault}"),
            None if declared.is_some() => format!("another process retired `{id}`; run `workforce inventory sync`"),
            None => format!(
                "there is no worker `{}`: {}",
                one_line(id, 200),
                suggest(id, world.staff().iter().map(|p| p.id()))
            ),
        }))
    }

    /// A run goes on when its worker has been retired or fired, on a node that knew it or still has its file.
    pub(crate) fn profile_for_step(&self, world: &World, id: &str) -> Result<Arc<Profile>> {
        let mut known = self.stepped.lock().unwrap_or_else(PoisonError::into_inner);
        let declared = || world.catalog.profiles().find(|profile| profile.id() == id);
        let profile = self.profile(world, id).or_else(|fault| known.get(id).or_else(declared).cloned().ok_or(fault))?;
        if known.len() > world.staff().len() + DEPARTED_KEPT {
            known.retain(|id, _| world.profile(id).is_some());
        }
        known.insert(id.to_owned(), profile.clone());
        Ok(profile)
    }

    /// The reach that `worker` would have at the start of a top run.
    pub async fn reach(&self, worker: &str) -> Result<Reach> {
        let world = self.world().await?;
        let profile = self.profile(&world, worker)?;
        let world = if profile.servers.is_empty() { world } else { self.equipped(&profile).await? };
        let bounds = &world.catalog.grants.bounds;
        let at_delegation_limit = !Meter::tree(bounds, Usage::default(), 0).may_delegate(0, bounds);
        Ok(Reach::new(world, &profile, Situation { at_delegation_limit, ..Situation::default() }))
    }

    async fn amend(&self, plan: impl Fn(&Standing) -> Result<Vec<PlannedEvent>>) -> Result<Vec<InventoryEvent>> {
        let _alone = self.changing.lock().await;
        let (standing, appended) = amend(&*self.ledger.store, plan).await?;
        let beyond = self.live.borrow().world.beyond.clone();
        self.stand(standing, beyond);
        Ok(appended)
    }

    /// Hires for the worker `hirer`, or else for the operator.
    pub(crate) async fn hire(&self, mut hire: Hire, hirer: Option<&str>) -> Result<String> {
        let edition = self.edition();
        edition.secrets.redact(&mut hire.description);
        edition.secrets.redact(&mut hire.instructions);
        let definition = HireDefinition { hire, hirer: hirer.map(str::to_owned) };
        self.world().await?.check_hire(&definition).map_err(refused)?;
        self.amend(|standing| definition.plan(standing).map_err(refused)).await?;
        Ok(definition.id())
    }

    /// Fires for the worker `by`, or else for the operator, and gives the events.
    pub async fn fire(&self, worker: &str, by: Option<&str>) -> Result<Vec<InventoryEvent>> {
        self.amend(|standing| standing.fire(worker, by).map_err(refused)).await
    }

    pub(crate) async fn close(&self) {
        drop(self.watcher.lock().unwrap_or_else(PoisonError::into_inner).take());
        self.passing.close();
        let _ = tokio::time::timeout(CLOSE_TIME, self.passing.wait()).await;
        self.closed.cancel();
        if let Some(cluster) = self.cluster.get() {
            cluster.retire(CLOSE_TIME).await;
        }
        self.outside.close().await;
        self.ledger.store.close().await;
    }
}
