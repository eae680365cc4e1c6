//! The traits of a [`Store`]: where the inventory and the journal are kept.

use std::str::FromStr;

use async_trait::async_trait;
pub use bytes::Bytes;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::inventory::{Author, InventoryEvent, InventoryKind, InventoryState, PlannedEvent, Rename, Standing};
use crate::run::{Record, RunId, RunRecord, Status};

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
pub type StoreResult<T> = Result<T, StoreError>;

/// The sole right to drive one top run and the runs under it. It ends when it is dropped, or when its process dies.
pub type Claim = Box<dyn Send + Sync>;

/// A run that has just been stored.
pub struct Started {
    /// The position of its first step.
    pub position: u64,
    /// The right to drive it, if it is a top run.
    pub claim: Option<Claim>,
}

/// Which runs to list. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct RunFilter {
    /// This run and the runs under it.
    pub within: Option<RunId>,
    /// Only runs that no other started.
    pub top_only: bool,
    /// The runs of this user, or with an empty name, those of the operator. A conversation and a key need this.
    pub owner: Option<String>,
    /// The turns of this conversation.
    pub conversation: Option<String>,
    /// Only the turns of conversations.
    pub in_conversation: bool,
    /// The turns of that conversation before this one.
    pub before_turn: Option<u32>,
    /// The run with this idempotency key.
    pub key: Option<String>,
    /// The runs of these workers, if any are given.
    pub workers: Vec<String>,
    /// Runs that a server accepted on this route.
    pub channel: Option<String>,
    /// Runs with one of these statuses, if any are given.
    pub statuses: Vec<Status>,
    /// Of the waiting runs, only those that need a person, or only those that do not.
    pub needs_person: Option<bool>,
    /// The runs that are to be woken by this time.
    pub wakes_by: Option<Timestamp>,
    /// Orders the runs by when their status last changed, the latest first, and keeps these.
    pub by_change: Option<ChangeRange>,
    /// The runs that the trigger with this name started.
    pub trigger: Option<String>,
    /// The runs that started at this time or later.
    pub started_since: Option<Timestamp>,
    /// The runs that started before this one.
    pub started_before: Option<RunId>,
    /// Turns the order of starting round, so that the earliest come first.
    pub earliest_first: bool,
    /// At most this many.
    pub limit: Option<usize>,
}

/// A page of runs, in order of when their status last changed.
#[derive(Clone, Debug, Default)]
pub struct ChangeRange {
    /// The earliest time to keep.
    pub since: Option<Timestamp>,
    /// The time and the id of the last run of the page before.
    pub before: Option<(Timestamp, RunId)>,
}

impl RunFilter {
    /// The run `id` and the runs under it.
    pub fn within(id: &RunId) -> Self {
        Self { within: Some(id.clone()), ..Self::default() }
    }
}

/// Which events of the inventory to read. The default is all of them, the earliest first.
#[derive(Clone, Debug, Default)]
pub struct EventFilter {
    /// Only those after this `seq`.
    pub after: u64,
    /// Only those before this one.
    pub before: Option<u64>,
    /// Only those of this kind.
    pub kind: Option<InventoryKind>,
    /// Only those about this id.
    pub id: Option<String>,
    /// Whether the latest comes first.
    pub latest_first: bool,
    /// At most this many.
    pub limit: Option<usize>,
}

/// Whose definitions to read along with what stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Definitions {
    /// Those of hires, which have no files.
    OfHires,
    /// Everything's.
    All,
}

/// A point in the inventory's history.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Moment {
    /// The present.
    Now,
    /// Once the event with this `seq`, and those that were appended with it, had happened.
    Seq(u64),
    /// A time.
    Time(Timestamp),
}

impl FromStr for Moment {
    type Err = String;

    /// Reads a `seq`, or a time in RFC 3339. One with no offset is local, and a date alone is the end of that day.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let local = || {
            let time: DateTime = text.parse().ok()?;
            let is_whole_day = !text.contains(['T', 't', ' ']);
            let time = if is_whole_day { time.end_of_day() } else { time };
            Some(time.to_zoned_datetime(TimeZone::system()).ok()?.timestamp())
        };
        let moment = text.parse().map(Self::Seq).ok().or_else(|| text.parse().ok().or_else(local).map(Self::Time));
        moment.ok_or_else(|| {
            "give an event's `seq`, a date such as 2026-03-01, or a time such as 2026-03-01T14:30Z".into()
        })
    }
}

/// How far a reader has come through the steps of all runs.
#[derive(Clone, Debug, Default, Serialize, serde::Deserialize)]
pub struct Bookmark {
    /// The position of the last step that was read.
    pub position: u64,
    /// Where positions are not committed in order: the commits that have been read.
    pub seen: String,
    /// And those that are being read, a page at a time.
    pub reading: Option<String>,
}

/// Which steps a scan reads, beside the first of each run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scan {
    /// Those that paid for a model call, and the failures of runs.
    ModelCalls,
    /// The calls of tools other than `discover` and `delegate`, and the failures of runs.
    ToolCalls,
}

/// A step, with what a report needs of its run.
pub struct Scanned {
    /// The run.
    pub run: RunId,
    /// Its worker.
    pub worker: String,
    /// Its user, or empty for the operator.
    pub user: String,
    /// When the run started.
    pub started_at: Timestamp,
    /// The step.
    pub step: crate::run::Step,
}

/// What some runs of one worker, for one user, that started on one day have used themselves.
pub struct Spending {
    /// The worker.
    pub worker: String,
    /// The user, or empty for the operator.
    pub user: String,
    /// When one of them started.
    pub started_at: Timestamp,
    /// How many they are.
    pub runs: usize,
    /// How many of them failed.
    pub failures: usize,
    /// Their model calls.
    pub usage: crate::model::Usage,
}

/// Takes the steps of a scan.
pub type Visit<'a> = &'a mut (dyn FnMut(Scanned) + Send);

/// Sends a notification to the other processes that share a store. It may be lost.
pub type Publish = Box<dyn Fn(String) + Send + Sync>;

/// Takes another process's notification, or `None` when some may have been lost.
pub type Receive = Box<dyn Fn(Option<&str>) + Send + Sync>;

/// The name of a counter that is pruned with the top run of `run`.
pub fn tree_counter(run: &RunId, what: &str) -> String {
    format!("/{}/{what}", run.top())
}

/// The inventory, and the definitions that its events name.
#[async_trait]
pub trait InventoryStore: Send + Sync + 'static {
    /// The `seq` of the inventory's last event, or 0. This is read at every step, so it is cheap.
    async fn head(&self) -> StoreResult<u64>;

    /// The fold of the workers' events. Its cost follows the number of workers, not of events.
    async fn inventory_state(&self) -> StoreResult<InventoryState> {
        let head = self.head().await?;
        let workers = self.standing(InventoryKind::Worker, head, Definitions::OfHires).await?;
        Ok(InventoryState::new(head, &workers, self.renames(head).await?))
    }

    /// Each thing of one `kind` whose last event up to `seq` is no departure. A worker that was renamed may be among
    /// them under its old id too.
    async fn standing(&self, kind: InventoryKind, seq: u64, definitions: Definitions) -> StoreResult<Vec<Standing>>;

    /// The renames up to `seq`, in order.
    async fn renames(&self, seq: u64) -> StoreResult<Vec<Rename>>;

    /// The `seq` of the last event of the append that `moment` falls in or after, or 0.
    async fn head_at(&self, moment: Moment) -> StoreResult<u64>;

    /// Appends `events` and keeps their definitions, unless the head is no longer `head`, which gives `None`.
    async fn append_events(
        &self,
        head: u64,
        events: Vec<PlannedEvent>,
        author: Author,
    ) -> StoreResult<Option<Vec<InventoryEvent>>>;

    /// The events that `filter` keeps.
    async fn events(&self, filter: &EventFilter) -> StoreResult<Vec<InventoryEvent>>;

    /// Keeps each of `definitions` under its digest, unless one is there.
    async fn keep_definitions(&self, definitions: Vec<(String, Value)>) -> StoreResult<()>;

    /// The definition behind a digest.
    async fn definition(&self, digest: &str) -> StoreResult<Option<Value>>;

    /// Up to two of the kept digests that start with `prefix`.
    async fn digests_starting_with(&self, prefix: &str) -> StoreResult<Vec<String>>;
}

/// Runs and their steps. Writes under one top run take effect in the order that they were begun, even if their futures
/// are dropped, and in the order of their positions.
#[async_trait]
pub trait JournalStore: Send + Sync + 'static {
    /// Stores a run with its first step. Gives `None` if its id, its key or its turn of a conversation is taken, or if
    /// its parent is finished.
    async fn start_run(&self, run: RunRecord, first: Record) -> StoreResult<Option<Started>>;

    /// Stores one more step of a run and gives its position, or `None` if the run is finished or unknown.
    ///
    /// It gives `None` too if the writer says how many steps it `knows`, and the run has more.
    async fn append_step(&self, record: Record, knows: Option<u32>) -> StoreResult<Option<u64>>;

    /// Stores a cancelling step for every unfinished run under `run`, but not for `run` itself, and gives those steps.
    async fn cancel_under(&self, run: &RunId) -> StoreResult<Vec<Record>>;

    /// One run.
    async fn run(&self, id: &RunId) -> StoreResult<Option<RunRecord>>;

    /// The runs that `filter` keeps, the latest to start first.
    async fn runs(&self, filter: &RunFilter) -> StoreResult<Vec<RunRecord>>;

    /// How many runs `filter` keeps, whatever its page. An interrupted run counts as a running one.
    async fn count_runs(&self, filter: &RunFilter) -> StoreResult<u64>;

    /// The steps of one run, in order.
    async fn steps(&self, run: &RunId) -> StoreResult<Vec<Record>>;

    /// The steps of `run` and of the runs under it whose position is after `after`, in order.
    async fn steps_within(&self, run: &RunId, after: u64) -> StoreResult<Vec<Record>>;

    /// Up to `limit` steps of any run that were stored since `bookmark`, which is moved past them. None is skipped,
    /// however late it commits.
    async fn steps_since(&self, bookmark: &mut Bookmark, limit: usize) -> StoreResult<Vec<Record>>;

    /// Gives `visit` the steps that `scan` picks of the runs that started since `time`, in order, a page at a time.
    async fn scan(&self, scan: Scan, time: Timestamp, visit: Visit<'_>) -> StoreResult<()>;

    /// What the runs that started since `time` have used, in groups that stay within a day in UTC.
    async fn spending(&self, time: Timestamp) -> StoreResult<Vec<Spending>>;

    /// A bookmark after every step that is stored now.
    async fn bookmark(&self) -> StoreResult<Bookmark>;

    /// Drops the finished top runs whose last step is older than `before`, with the runs under them, and says how many
    /// runs that was. A conversation goes whole or not at all. It works in short steps, so that other writes go on.
    async fn prune(&self, before: Timestamp) -> StoreResult<u64>;
}

/// What lets several processes share the runs: claims, requests to cancel, counters and notifications.
#[async_trait]
pub trait CoordinationStore: Send + Sync + 'static {
    /// Takes the right to drive a top run, unless someone alive or the cluster has it.
    async fn claim(&self, top_run: &RunId) -> StoreResult<Option<Claim>>;

    /// Passes this process's right to drive a running top run to the cluster, until the run waits or ends.
    async fn hand_over(&self, top_run: &RunId) -> StoreResult<()>;

    /// Asks whoever drives `run` to cancel it.
    async fn request_cancel(&self, run: &RunId) -> StoreResult<()>;

    /// The unfinished runs that someone has asked to cancel.
    async fn cancel_requests(&self) -> StoreResult<Vec<RunId>>;

    /// How often `counter` was counted before this call.
    async fn count(&self, counter: &str) -> StoreResult<u64>;

    /// Joins the other processes, if this store can carry notifications between them. It is called once.
    fn relay(&self, _receive: Receive) -> Option<Publish> {
        None
    }
}

/// What is known of other programs.
#[async_trait]
pub trait ItemStore: Send + Sync + 'static {
    /// Keeps `item` under `id` among the items of one `kind`, such as nodes or services, or with `None`, drops it.
    async fn put_item(&self, kind: &str, id: &str, item: Option<Value>) -> StoreResult<()>;

    /// The items of one `kind`, in order of id.
    async fn items(&self, kind: &str) -> StoreResult<Vec<(String, Value)>>;
}

/// The bytes of images and PDFs.
#[async_trait]
pub trait AttachmentStore: Send + Sync + 'static {
    /// Keeps `data` for as long as `run` is kept, unless it has that `digest` already.
    async fn put_attachment(&self, run: &str, digest: &str, data: Bytes) -> StoreResult<()>;

    /// What `run` keeps under `digest`.
    async fn attachment(&self, run: &str, digest: &str) -> StoreResult<Option<Bytes>>;
}

/// What belongs to one user, beside their runs. An empty name is the operator's.
#[async_trait]
pub trait UserStore: Send + Sync + 'static {
    /// Keeps `item` under `id` among the user's items of one `kind`, such as memories, or with `None`, drops it.
    async fn put_user_item(&self, user: &str, kind: &str, id: &str, item: Option<Value>) -> StoreResult<()>;

    /// The user's items of one `kind`, in order of id. With `id`, only that one.
    async fn user_items(&self, user: &str, kind: &str, id: Option<&str>) -> StoreResult<Vec<(String, Value)>>;

    /// What the user's model calls have cost since `time`.
    async fn cost_since(&self, user: &str, time: Timestamp) -> StoreResult<f64>;

    /// Erases the user's runs and items.
    async fn erase_user(&self, user: &str) -> StoreResult<Erased>;
}

/// How much of a user was erased.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Erased {
    /// Runs, delegates' included.
    pub runs: u64,
    /// Memories, hires and other items.
    pub items: u64,
}

impl Erased {
    #[doc(hidden)]
    pub fn new(runs: u64, items: u64) -> Self {
        Self { runs, items }
    }
}

/// Durable state. Each write is whole or absent, and is durable once it returns.
#[async_trait]
pub trait Store: InventoryStore + JournalStore + CoordinationStore + ItemStore + AttachmentStore + UserStore {
    /// Finishes pending writes and lets go of files and connections.
    async fn close(&self);
}
