//! AgentField nodes that register with the server.

mod call;
mod owner;
mod registration;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use workforce_core::remote::{Health, RemoteWorker};
use workforce_core::store::{Store, StoreError};
use workforce_core::text::one_line;
use workforce_roster::NodeSettings;

use self::call::{Calls, Reasoner, Target};
pub use self::owner::Sender;
use self::owner::instance_digest;
pub use self::registration::Node;
use self::registration::{Beat, Registration, heartbeat_interval};
use crate::net::Guard;

const REGISTRATIONS: &str = "node";
/// Beats are stored apart, so that one is a small write, and cannot undo another process's newer registration.
const BEATS: &str = "node-heartbeat";
const REREAD: Duration = Duration::from_secs(1);
const MAX_NODES: usize = 1000;

/// A node, and how it stands.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeState {
    /// What it registered.
    pub node: Arc<Node>,
    /// Its health at the time of asking.
    pub health: Health,
    /// What it last said of itself: `starting`, `ready`, `degraded` or `offline`.
    pub lifecycle: String,
    /// When it last registered or sent a heartbeat.
    pub last_heartbeat: Timestamp,
}

/// Why a node's request was not met.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NodeError {
    /// The request is wrong, for this reason.
    #[error("{0}")]
    Invalid(String),
    /// No node has this id.
    #[error("no node `{0}` is registered")]
    Unknown(String),
    /// The node is not the sender's, as this says.
    #[error("{0}")]
    Taken(String),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The registered nodes. They are written through to the store, which is read again at most once a second.
pub struct Nodes {
    store: Arc<dyn Store>,
    calls: Arc<Calls>,
    state: Mutex<State>,
    /// Held around each use of the store, so that a slow read cannot undo a later write.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    members: BTreeMap<String, Member>,
    read_at: Option<Instant>,
    timeout: Option<f64>,
    workers: Arc<[Arc<RemoteWorker>]>,
    /// What `workers` was made from.
    listed: Vec<(Arc<Target>, Health)>,
}

struct Member {
    target: Arc<Target>,
    beat: Beat,
}

impl State {
    fn is_fresh(&self) -> bool {
        self.read_at.is_some_and(|at| at.elapsed() < REREAD)
    }

    fn healths(&self) -> impl Iterator<Item = (&Member, Health)> {
        let now = Timestamp::now();
        self.members.values().map(move |member| {
            let health = match member.beat.health(now, self.timeout, member.target.registration.interval) {
                Health::Inactive => Health::Inactive,
                health => member.target.failure_since(member.beat.at).unwrap_or(health),
            };
            (member, health)
        })
    }

    /// The node that must go to make room for `id`: the one that has been inactive for longest.
    fn displaced_by(&self, id: &str, sender: Sender) -> Result<Option<String>, NodeError> {
        if self.members.len() < MAX_NODES || self.members.contains_key(id) {
            return Ok(None);
        }
        let inactive = self
            .healths()
            .filter(|(member, health)| *health == Health::Inactive && sender.covers(member.target.registration.owner));
        match inactive.min_by_key(|(member, _)| member.beat.at) {
            Some((member, _)) => Ok(Some(member.target.registration.node.id.clone())),
            None => Err(NodeError::Invalid(format!("{MAX_NODES} live nodes are registered, which is the most"))),
        }
    }
}

impl Nodes {
    /// The kinds of item that they are stored as.
    pub const ITEM_KINDS: [&str; 2] = [REGISTRATIONS, BEATS];

    /// The nodes that `store` holds.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, calls: Arc::default(), state: Mutex::default(), turn: tokio::sync::Mutex::default() }
    }

    /// Sets the timeout, and the guard that calls pass.
    pub fn configure(&self, settings: &NodeSettings, guard: Guard) {
        self.state.lock().timeout = settings.timeout;
        *self.calls.guard.lock() = Some(guard);
    }

    /// Says that this process passes nodes' callbacks to [`Self::report`], so that a node may answer 202.
    pub fn accept_callbacks(&self) {
        self.calls.accepts_callbacks.store(true, Ordering::Relaxed);
    }

    /// Registers the node that `body` describes, in place of one with its id that `sender` may replace.
    ///
    /// # Errors
    ///
    /// If `body` is wrong or too large, `guard` refuses its address, its id is taken, there is no room, or the store
    /// fails.
    pub async fn register(&self, body: &Value, guard: &Guard, sender: Sender) -> Result<Arc<Node>, NodeError> {
        let node = Arc::new(Node::read(body).map_err(NodeError::Invalid)?);
        guard.vet(&node.base_url).await.map_err(|why| NodeError::Invalid(format!("`base_url` is refused: {why}")))?;
        let beat = Beat::now(body["lifecycle_status"].as_str(), "").map_err(NodeError::Invalid)?;
        let registration = Registration {
            revision: uuid::Uuid::new_v4().to_string(),
            node: node.clone(),
            loopback: guard.check("http://127.0.0.1/").is_ok(),
            interval: heartbeat_interval(body),
            owner: sender,
            instance: instance_digest(body["instance_id"].as_str()),
        };
        if sender == Sender::Caller {
            // Another process may have registered this id within the last second.
            self.state.lock().read_at = None;
        }
        self.refresh().await?;
        let _turn = self.turn.lock().await;
        let displaced = {
            let state = self.state.lock();
            if let Some((held, health)) = state.healths().find(|(held, _)| held.target.registration.node.id == node.id)
            {
                held.target.registration.check_replacement(&registration, health)?;
            }
            state.displaced_by(&node.id, sender)?
        };
        if let Some(id) = displaced {
            self.forget(&id).await?;
        }
        self.store.put_item(BEATS, &node.id, Some(json!(beat))).await?;
        self.store.put_item(REGISTRATIONS, &node.id, Some(json!(registration))).await?;
        let member = Member { target: Target::new(registration, &self.calls), beat };
        self.state.lock().members.insert(node.id.clone(), member);
        Ok(node)
    }

    /// Removes the node `id`, which frees its id.
    ///
    /// # Errors
    ///
    /// If there is no such node, or the store fails.
    pub async fn remove(&self, id: &str) -> Result<(), NodeError> {
        self.refresh().await?;
        let _turn = self.turn.lock().await;
        self.member(id, |_| ())?;
        Ok(self.forget(id).await?)
    }

    async fn forget(&self, id: &str) -> Result<(), StoreError> {
        self.store.put_item(REGISTRATIONS, id, None).await?;
        self.store.put_item(BEATS, id, None).await?;
        self.state.lock().members.remove(id);
        Ok(())
    }

    /// Notes that the node `id` is alive, and what it says of itself. `offline` is a shutdown.
    ///
    /// # Errors
    ///
    /// If there is no such node or lifecycle, the node is not the sender's, or the store fails.
    pub async fn heartbeat(
        &self,
        id: &str,
        lifecycle: Option<&str>,
        sender: Sender,
        instance: Option<&str>,
    ) -> Result<(), NodeError> {
        self.refresh().await?;
        let _turn = self.turn.lock().await;
        self.member(id, |member| member.target.registration.check_heartbeat(sender, lifecycle, instance))??;
        let last = self.member(id, |member| member.beat.lifecycle.clone())?;
        let beat = Beat::now(lifecycle, &last).map_err(NodeError::Invalid)?;
        self.store.put_item(BEATS, id, Some(json!(beat))).await?;
        self.member(id, |member| member.beat = beat)
    }

    /// The nodes, in order of id.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn list(&self) -> Result<Vec<NodeState>, StoreError> {
        self.refresh().await?;
        let state = self.state.lock();
        let listed = state.healths().map(|(Member { target, beat }, health)| NodeState {
            node: target.registration.node.clone(),
            health,
            lifecycle: beat.lifecycle.clone(),
            last_heartbeat: beat.at,
        });
        Ok(listed.collect())
    }

    /// Each reasoner as the worker `<node>.<reasoner>`. It is the same `Arc` until a registration or a health changes.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn workers(&self) -> Result<Arc<[Arc<RemoteWorker>]>, StoreError> {
        self.refresh().await?;
        let mut state = self.state.lock();
        let is_same = state.members.len() == state.listed.len()
            && state
                .healths()
                .zip(&state.listed)
                .all(|((member, health), (target, listed))| Arc::ptr_eq(&member.target, target) && health == *listed);
        if !is_same {
            state.listed = state.healths().map(|(member, health)| (member.target.clone(), health)).collect();
            state.workers = state.listed.iter().flat_map(|(target, health)| reasoners(target, *health)).collect();
        }
        Ok(state.workers.clone())
    }

    /// Runs a node's skill as the execution `execution`, and gives its result.
    ///
    /// # Errors
    ///
    /// If there is no such skill, or the call fails.
    pub async fn call_skill(&self, node: &str, skill: &str, input: &Value, execution: &str) -> Result<Value, String> {
        self.refresh().await.map_err(|error| error.to_string())?;
        let target = self.member(node, |member| member.target.clone()).map_err(|error| error.to_string())?;
        if !target.registration.node.skills.iter().any(|known| known.id == skill) {
            return Err(format!("the node `{node}` has no skill `{}`", one_line(skill, 128)));
        }
        let mut report = target.call("skills", skill, input, execution).await.map_err(|error| error.message)?;
        Ok(report["result"].take())
    }

    /// Takes a node's report on an execution, and says whether anything waits for it from `sender`.
    pub fn report(&self, execution: &str, body: &Value, sender: Sender) -> bool {
        self.calls.report(execution, body, sender)
    }

    fn member<T>(&self, id: &str, act: impl FnOnce(&mut Member) -> T) -> Result<T, NodeError> {
        self.state.lock().members.get_mut(id).map(act).ok_or_else(|| NodeError::Unknown(one_line(id, 128)))
    }

    /// Takes in other processes' changes. An item that cannot be read is left out, until its node registers again.
    async fn refresh(&self) -> Result<(), StoreError> {
        if self.state.lock().is_fresh() {
            return Ok(());
        }
        let _turn = self.turn.lock().await;
        if self.state.lock().is_fresh() {
            return Ok(());
        }
        let registrations = self.store.items(REGISTRATIONS).await?;
        let mut beats = HashMap::new();
        if !registrations.is_empty() {
            beats.extend(self.store.items(BEATS).await?);
        }
        let mut state = self.state.lock();
        let members = registrations.into_iter().filter_map(|(id, item)| {
            let held = state.members.get(&id).map(|member| &member.target);
            let target = match held.filter(|target| item["revision"] == target.registration.revision) {
                Some(target) => target.clone(),
                None => Target::new(serde_json::from_value(item).ok()?, &self.calls),
            };
            let beat = serde_json::from_value(beats.remove(&id)?).ok()?;
            Some((id, Member { target, beat }))
        });
        state.members = members.collect();
        state.read_at = Some(Instant::now());
        Ok(())
    }
}

fn reasoners(target: &Arc<Target>, health: Health) -> impl Iterator<Item = Arc<RemoteWorker>> {
    let node = &target.registration.node;
    node.reasoners.iter().map(move |function| {
        let client = Reasoner { target: target.clone(), id: function.id.clone(), intake: function.intake() };
        function.listing(&node.id, health).worker("agentfield", true, Arc::new(client))
    })
}
