//! Notifications of what runs do, in this process and in those that the store connects it to.
//!
//! A notification may be lost, so one about a stored step only says when to read the journal.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::{Receiver, Sender};
use workforce_core::run::{Record, RunId, Status};
use workforce_core::store::{CoordinationStore, Publish};

use super::event::Transient;

const CAPACITY: usize = 1024;
const CAPACITY_OF_TREE: usize = 256;
/// How often a subscriber reads the journal anyway, where other processes' notifications arrive.
const POLL_WITH_RELAY: Duration = Duration::from_secs(2);
/// And where they do not.
const POLL_WITHOUT_RELAY: Duration = Duration::from_millis(250);

#[derive(Serialize, Deserialize)]
pub(crate) enum Notification {
    /// A step was stored. With `stops`, its run is over or waits.
    Stepped { run: RunId, position: u64, stops: bool },
    /// Something that is not stored happened in a run whose last step was at `after`.
    Transient { run: RunId, worker: String, after: u64, at: Timestamp, transient: Transient },
    /// Some notifications were lost.
    Missed,
}

pub(crate) struct Feed {
    all: Sender<Arc<Notification>>,
    /// By top run, so that one tree's notifications do not wake the subscribers of every other.
    trees: Mutex<HashMap<RunId, Sender<Arc<Notification>>>>,
    relay: OnceLock<Publish>,
}

/// The notifications from one moment on.
pub(crate) struct Subscription {
    feed: Arc<Feed>,
    top: Option<RunId>,
    receiver: Receiver<Arc<Notification>>,
}

impl Feed {
    pub(crate) fn of(store: &dyn CoordinationStore) -> Arc<Self> {
        let feed = Arc::new(Self { all: Sender::new(CAPACITY), trees: Mutex::default(), relay: OnceLock::new() });
        let receiver = Arc::downgrade(&feed);
        let receive = move |text: Option<&str>| {
            // A later version may send what this one cannot read.
            let notification = text.and_then(|text| serde_json::from_str(text).ok());
            if let Some(feed) = receiver.upgrade() {
                feed.broadcast(notification.unwrap_or(Notification::Missed));
            }
        };
        if let Some(publish) = store.relay(Box::new(receive)) {
            let _ = feed.relay.set(publish);
        }
        feed
    }

    /// Whether other processes get its notifications.
    pub(crate) fn has_relay(&self) -> bool {
        self.relay.get().is_some()
    }

    /// Sends a notification, if anyone could receive it.
    pub(crate) fn publish(&self, notification: impl FnOnce() -> Notification) {
        if self.has_relay() || self.all.receiver_count() > 0 || !self.trees.lock().is_empty() {
            let notification = notification();
            if let Some(publish) = self.relay.get()
                && let Ok(text) = serde_json::to_string(&notification)
            {
                publish(text);
            }
            self.broadcast(notification);
        }
    }

    pub(crate) fn stepped(&self, record: &Record) {
        let stops = record.step.status() != Status::Running;
        self.publish(|| Notification::Stepped { run: record.run.clone(), position: record.position, stops });
    }

    fn broadcast(&self, notification: Notification) {
        let notification = Arc::new(notification);
        let send = |sender: &Sender<_>| drop(sender.send(notification.clone()));
        let trees = self.trees.lock();
        match &*notification {
            Notification::Stepped { run, .. } | Notification::Transient { run, .. } => {
                if let Some(tree) = trees.get(&run.top()) {
                    send(tree);
                }
            }
            Notification::Missed => trees.values().for_each(send),
        }
        send(&self.all);
    }

    pub(crate) fn subscribe_to_all(self: &Arc<Self>) -> Subscription {
        Subscription { feed: self.clone(), top: None, receiver: self.all.subscribe() }
    }

    /// Subscribes to the top run of `run`, and to the runs under that.
    pub(crate) fn subscribe(self: &Arc<Self>, run: &RunId) -> Subscription {
        let receiver = self.trees.lock().entry(run.top()).or_insert_with(|| Sender::new(CAPACITY_OF_TREE)).subscribe();
        Subscription { feed: self.clone(), top: Some(run.top()), receiver }
    }
}

impl Subscription {
    /// How long to wait for a notification before reading the journal anyway.
    pub(crate) fn poll_interval(&self) -> Duration {
        if self.feed.has_relay() { POLL_WITH_RELAY } else { POLL_WITHOUT_RELAY }
    }

    /// A subscriber that has fallen behind gets `Missed`, and holds no sender up.
    pub(crate) async fn next(&mut self) -> Arc<Notification> {
        self.receiver.recv().await.unwrap_or_else(|_| Arc::new(Notification::Missed))
    }

    /// Returns when a step that `matters`, by its run and whether that stops, may have been stored.
    pub(crate) async fn step(&mut self, matters: impl Fn(&RunId, bool) -> bool) {
        let interval = self.poll_interval();
        let notified = async {
            loop {
                match &*self.next().await {
                    Notification::Stepped { run, stops, .. } if matters(run, *stops) => return,
                    Notification::Missed => return,
                    _ => {}
                }
            }
        };
        let _ = tokio::time::timeout(interval, notified).await;
    }

    /// Drops the notifications that have not been read.
    pub(crate) fn skip(&mut self) {
        self.receiver = self.receiver.resubscribe();
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let Some(top) = &self.top else { return };
        let mut trees = self.feed.trees.lock();
        // The receiver goes under the lock, so that of two who leave together, one sees that it is the last.
        self.receiver = self.feed.all.subscribe();
        if trees.get(top).is_some_and(|sender| sender.receiver_count() == 0) {
            trees.remove(top);
        }
    }
}
