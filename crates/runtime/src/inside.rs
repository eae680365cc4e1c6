//! What the binary and the server need beyond the public API. The `workforce` crate exports none of it.

use std::sync::Arc;
use std::time::Duration;

use workforce_core::{PlannedEvent, Store};
use workforce_roster::{Trust, Watcher};
use workforce_store::MemoryStore;

use crate::api::builder::Reading;
pub use crate::api::builder::beside;
pub use crate::app::{CASES_FILE, Edition, InterceptTools};
pub use crate::cluster::{Conductor, Connect};
pub use crate::driver::{Decision, Due, Stepper, read_resource};
pub use crate::engine::Engine;
pub use crate::engine::follow::{Follower, Until};
pub use crate::engine::ledger::Ledger;
use crate::error::unloadable;
pub use crate::models::Intercept;
pub use crate::outside::Outside;
pub use crate::telemetry::{Measure, Observer, Telemetry, Work};
use crate::{Builder, Cluster, Error, Result, Run, Task, Workforce};

/// The engine of `workforce`.
pub fn engine(workforce: &Workforce) -> &Arc<Engine> {
    &workforce.0
}

/// The cluster that `settings` connect to.
pub fn cluster(settings: impl Connect) -> Cluster {
    Cluster(Box::new(settings))
}

/// Where `builder` keeps the state.
pub fn location(builder: &Builder) -> Result<workforce_store::Location> {
    builder.location()
}

/// `task` as a server accepted it on `channel`. Only a person's task can invoke a skill with `/name`.
pub fn accepted(task: Task, channel: Option<&str>, from_person: bool) -> Task {
    Task { channel: channel.map(str::to_owned), from_person, ..task }
}

/// Approves or denies, as [`Workforce::approve`] and [`Workforce::deny`] do.
pub async fn decide(workforce: &Workforce, id: &str, decision: Decision) -> Result<Run> {
    crate::driver::resume(&workforce.0, id, Some(decision)).await
}

/// The top run `run`, for a request that is sent again.
pub async fn rejoin(workforce: &Workforce, run: &str) -> Result<Run> {
    crate::driver::rejoin(&workforce.0, &workforce.0.ledger.record(run).await?).await
}

/// Reads the files, and opens no state.
pub fn read(builder: Builder) -> Result<Edition> {
    Ok(builder.read()?.edition)
}

/// Reads the files now and after every save, and opens no state. A tree that cannot be loaded is watched all the same.
pub fn read_on_save(
    builder: Builder,
    poll: Option<Duration>,
    mut on_read: impl FnMut(Result<Edition>) + Send + 'static,
) -> Result<Watcher> {
    let (app, mut loader) = builder.assemble()?;
    let mut on_load =
        move |load: Result<_, _>| on_read(load.map_err(unloadable).and_then(|loaded| app.compose(loaded, None)));
    on_load(loader.load());
    workforce_roster::watch(loader, poll, on_load)
        .map_err(|fault| Error::System(format!("the files cannot be watched: {fault}")))
}

/// The runs and the inventory, with no files read. A state that is not there reads as empty.
pub async fn ledger(builder: &Builder) -> Result<Ledger> {
    builder.check_state().await?;
    Ok(Ledger::new(builder.location()?.open_existing().await?))
}

/// Refuses a default state that came with a clone, or is a link, unless it is trusted.
pub async fn check_state(builder: &Builder) -> Result<()> {
    builder.check_state().await
}

/// The trust that the default state needs, if that is the one in use.
pub async fn state_trust(builder: &Builder) -> Option<Trust> {
    Some(builder.default_state()?.trust().await)
}

/// The standing of the inventory and the registered nodes, in memory.
async fn copy_of(location: &workforce_store::Location) -> Result<MemoryStore> {
    let store = location.open_existing().await?;
    let copy = async {
        let copy = MemoryStore::standing_as(store.standing().await?);
        for kind in Outside::ITEM_KINDS {
            for (id, item) in store.items(kind).await? {
                copy.put_item(kind, &id, Some(item)).await?;
            }
        }
        Ok(copy)
    };
    let copy = copy.await;
    store.close().await;
    copy
}

/// What opening would append to the inventory, and the files that it follows from.
pub async fn plan(builder: Builder) -> Result<(Vec<PlannedEvent>, Edition)> {
    builder.check_state().await?;
    let reading = builder.read()?;
    let standing = copy_of(&reading.app.state).await?.standing().await?;
    Ok((standing.reconcile(&reading.edition.catalog), reading.edition))
}

/// Opens on a copy of the inventory in memory, so that hires are there and nothing is written. A stranger's state is
/// left out, so that a clone can be looked at before it is trusted.
pub async fn open_copy(builder: Builder) -> Result<Workforce> {
    let refusal = builder.check_state().await.err();
    let reading = Reading { cluster: None, ..builder.read()? };
    let copy = if refusal.is_some() { MemoryStore::default() } else { copy_of(&reading.app.state).await? };
    let engine = Engine::open(reading, Arc::new(copy)).await?;
    if let Some(refusal) = refusal {
        engine.add_news(format!("the state is left out: {refusal}"));
    }
    Ok(Workforce(engine))
}

/// Has every model pass through `intercept`.
pub fn intercept(mut builder: Builder, intercept: Box<Intercept>) -> Builder {
    builder.models.intercept = Some(intercept);
    builder
}

/// Has every tool of the app, of an MCP server or of a remote worker, and every file or shell tool, pass through
/// `intercept`.
pub fn intercept_tools(mut builder: Builder, intercept: Box<InterceptTools>) -> Builder {
    builder.intercept_tools = Some(intercept);
    builder
}

/// Hides the secrets that `workforce` knows of, in something that is about to be stored.
pub fn redact(workforce: &Workforce, json: &mut serde_json::Value) {
    workforce.0.edition().secrets.redact_json(json);
}
