//! The [`Store`] trait: where the inventory and the journal are kept.

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;

use crate::{InventoryEvent, PlannedEvent, Record, RunRecord, Standing, Status, top_run_id};

/// The state could not be read or written. What it had acknowledged is safe.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct StoreError {
    message: String,
}

/// A store's error, whose `message` names the place and the cause.
pub fn store_error(message: impl Into<String>) -> StoreError {
    StoreError { message: message.into() }
}

/// What a store's methods return.
pub type Stored<T> = Result<T, StoreError>;

/// The sole right to drive one top run and the runs under it. It ends when it is dropped, or when its process dies.
pub type Claim = Box<dyn Send + Sync>;

/// Which runs to list. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct RunFilter {
    /// This run and the runs under it.
    pub within: Option<String>,
    /// Only runs that no other started.
    pub top_only: bool,
    /// The turns of this conversation.
    pub conversation: Option<String>,
    /// The run with this idempotency key.
    pub key: Option<String>,
    /// This worker's runs.
    pub worker: Option<String>,
    /// Runs that a server accepted on this route.
    pub channel: Option<String>,
    /// Runs with one of these statuses, if any are given.
    pub statuses: Vec<Status>,
    /// At most this many.
    pub limit: Option<usize>,
}

impl RunFilter {
    /// The run `id` and the runs under it.
    pub fn within(id: &str) -> Self {
        Self { within: Some(id.to_owned()), ..Self::default() }
    }
}

/// How far a reader has come through the steps of all runs.
#[derive(Clone, Debug, Default)]
pub struct Bookmark {
    /// The position of the last step that was read.
    pub position: u64,
    /// Where positions are not committed in order: the commits that have been read.
    pub seen: String,
    /// And those that are being read, a page at a time.
    pub reading: Option<String>,
}

/// Passes a word on to the other processes that share a store. It may be lost.
pub type Tell = Box<dyn Fn(String) + Send + Sync>;

/// Takes another process's word, or `None` when some may have been lost.
pub type Hear = Box<dyn Fn(Option<&str>) + Send + Sync>;

/// The name of a counter that is pruned with the top run of `run`.
pub fn tree_counter(run: &str, what: &str) -> String {
    format!("/{}/{what}", top_run_id(run))
}

/// Durable state. Each write is whole or absent, and is durable once it returns. Writes under one top run take effect
/// in the order that they were begun, even if their futures are dropped, and in the order of their positions.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// The `seq` of the inventory's last event, or 0. This is read at every step, so it is cheap.
    async fn head(&self) -> Stored<u64>;

    /// The fold of the inventory. Its cost follows the number of workers, not of events.
    async fn standing(&self) -> Stored<Standing>;

    /// Appends `events` and keeps their definitions, unless the head is no longer `head`, which gives `None`.
    async fn append_events(&self, head: u64, events: Vec<PlannedEvent>) -> Stored<Option<Vec<InventoryEvent>>>;

    /// Up to `limit` events that come after the `seq` `after`, in order.
    async fn events(&self, after: u64, limit: usize) -> Stored<Vec<InventoryEvent>>;

    /// The definition behind a digest.
    async fn definition(&self, digest: &str) -> Stored<Option<Value>>;

    /// Stores a run with its first step, and gives that step's position. A top run comes claimed.
    ///
    /// Gives `None` if its id, its key or its turn of a conversation is taken, or if its parent is finished.
    async fn start_run(&self, run: RunRecord, first: Record) -> Stored<Option<(u64, Option<Claim>)>>;

    /// Stores one more step of a run and gives its position, or `None` if the run is finished or unknown.
    ///
    /// It gives `None` too if the writer says how many steps it `knows`, and the run has more.
    async fn append_step(&self, record: Record, knows: Option<u32>) -> Stored<Option<u64>>;

    /// Stores a cancelling step for every unfinished run under `run`, but not for `run` itself, and gives those steps.
    async fn cancel_under(&self, run: &str) -> Stored<Vec<Record>>;

    /// One run.
    async fn run(&self, id: &str) -> Stored<Option<RunRecord>>;

    /// The runs that `filter` keeps, the latest to start first.
    async fn runs(&self, filter: &RunFilter) -> Stored<Vec<RunRecord>>;

    /// The steps of one run, in order.
    async fn steps(&self, run: &str) -> Stored<Vec<Record>>;

    /// The steps of `run` and of the runs under it whose position is after `after`, in order.
    async fn steps_within(&self, run: &str, after: u64) -> Stored<Vec<Record>>;

    /// Up to `limit` steps of any run that were stored since `bookmark`, which is moved past them. None is skipped,
    /// however late it commits.
    async fn steps_since(&self, bookmark: &mut Bookmark, limit: usize) -> Stored<Vec<Record>>;

    /// A bookmark after every step that is stored now.
    async fn bookmark(&self) -> Stored<Bookmark>;

    /// Takes the right to drive a top run, unless someone alive or the cluster has it.
    async fn claim(&self, top_run: &str) -> Stored<Option<Claim>>;

    /// Passes this process's right to drive a running top run to the cluster, until the run waits or ends.
    async fn hand_over(&self, top_run: &str) -> Stored<()>;

    /// Asks whoever drives `run` to cancel it.
    async fn request_cancel(&self, run: &str) -> Stored<()>;

    /// The unfinished runs that someone has asked to cancel.
    async fn cancel_requests(&self) -> Stored<Vec<String>>;

    /// How often `counter` was counted before this call.
    async fn count(&self, counter: &str) -> Stored<u64>;

    /// Keeps `item` under `id` among the items of one `kind`, such as nodes or services, or with `None`, drops it.
    async fn put_item(&self, kind: &str, id: &str, item: Option<Value>) -> Stored<()>;

    /// The items of one `kind`, in order of id.
    async fn items(&self, kind: &str) -> Stored<Vec<(String, Value)>>;

    /// Drops the finished top runs whose last step is older than `before`, with the runs under them, and says how many
    /// runs that was. A conversation goes whole or not at all. The inventory is not touched.
    async fn prune(&self, before: Timestamp) -> Stored<u64>;

    /// Joins the other processes, if this store can carry words between them. It is called once.
    fn relay(&self, _hear: Hear) -> Option<Tell> {
        None
    }

    /// Finishes pending writes and lets go of files and connections.
    async fn close(&self);
}
