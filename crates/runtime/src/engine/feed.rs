//! Word of what runs do, in this process and in those that the store connects it to.
//!
//! A word may be lost, so one about a stored step only says when to read the journal.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::{Receiver, Sender};
use workforce_core::{Record, Status, Store, Tell, top_run_id};

use crate::api::event::Remark;

const CAPACITY: usize = 1024;
const CAPACITY_OF_TREE: usize = 256;
/// How long a reader trusts silence, where other processes' words arrive, and where they do not.
const SILENCE: [Duration; 2] = [Duration::from_secs(2), Duration::from_millis(250)];

#[derive(Serialize, Deserialize)]
pub(crate) enum Word {
    /// A step was stored. With `stops`, its run is over or waits.
    Stepped { run: String, position: u64, stops: bool },
    /// Something that is not stored happened in a run whose last step was at `after`.
    Remarked { run: String, worker: String, after: u64, at: Timestamp, remark: Remark },
    /// Some words were lost.
    Missed,
}

pub(crate) struct Feed {
    all: Sender<Arc<Word>>,
    /// By top run, so that a word does not wake the readers of every other.
    trees: Mutex<HashMap<String, Sender<Arc<Word>>>>,
    others: OnceLock<Tell>,
}

/// A place in the feed.
pub(crate) struct Words {
    feed: Arc<Feed>,
    top: Option<String>,
    receiver: Receiver<Arc<Word>>,
}

impl Feed {
    pub(crate) fn of(store: &dyn Store) -> Arc<Self> {
        let feed = Arc::new(Self { all: Sender::new(CAPACITY), trees: Mutex::default(), others: OnceLock::new() });
        let hearer = Arc::downgrade(&feed);
        let hear = move |text: Option<&str>| {
            // A later version may say what this one cannot read.
            let word = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or(Word::Missed);
            hearer.upgrade().into_iter().zip([word]).for_each(|(feed, word)| feed.spread(word));
        };
        if let Some(tell) = store.relay(Box::new(hear)) {
            let _ = feed.others.set(tell);
        }
        feed
    }

    fn trees(&self) -> MutexGuard<'_, HashMap<String, Sender<Arc<Word>>>> {
        self.trees.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn reaches_others(&self) -> bool {
        self.others.get().is_some()
    }

    /// Passes a word on, if anyone could hear it.
    pub(crate) fn say(&self, word: impl FnOnce() -> Word) {
        if self.reaches_others() || self.all.receiver_count() > 0 || !self.trees().is_empty() {
            let word = word();
            if let Some(tell) = self.others.get() {
                serde_json::to_string(&word).into_iter().for_each(tell);
            }
            self.spread(word);
        }
    }

    pub(crate) fn stepped(&self, record: &Record) {
        let stops = record.step.status() != Status::Running;
        self.say(|| Word::Stepped { run: record.run.clone(), position: record.position, stops });
    }

    fn spread(&self, word: Word) {
        let (word, trees) = (Arc::new(word), self.trees());
        let send = |sender: &Sender<_>| drop(sender.send(word.clone()));
        match &*word {
            Word::Stepped { run, .. } | Word::Remarked { run, .. } => {
                trees.get(top_run_id(run)).into_iter().for_each(send);
            }
            Word::Missed => trees.values().for_each(send),
        }
        send(&self.all);
    }

    pub(crate) fn of_all(self: &Arc<Self>) -> Words {
        Words { feed: self.clone(), top: None, receiver: self.all.subscribe() }
    }

    /// The words of the top run of `run`, and of the runs under that.
    pub(crate) fn of_tree(self: &Arc<Self>, run: &str) -> Words {
        let top = top_run_id(run).to_owned();
        let receiver = self.trees().entry(top.clone()).or_insert_with(|| Sender::new(CAPACITY_OF_TREE)).subscribe();
        Words { feed: self.clone(), top: Some(top), receiver }
    }
}

impl Words {
    /// How long to wait for a word before reading the journal all the same.
    pub(crate) fn patience(&self) -> Duration {
        SILENCE[usize::from(!self.feed.reaches_others())]
    }

    pub(crate) async fn next(&mut self) -> Arc<Word> {
        self.receiver.recv().await.unwrap_or_else(|_| Arc::new(Word::Missed))
    }

    /// Returns when a step that `matters`, by its run and whether that stops, may have been stored.
    pub(crate) async fn step(&mut self, matters: impl Fn(&str, bool) -> bool) {
        let patience = self.patience();
        let heard = async {
            loop {
                match &*self.next().await {
                    Word::Stepped { run, stops, .. } if matters(run, *stops) => return,
                    Word::Missed => return,
                    _ => {}
                }
            }
        };
        let _ = tokio::time::timeout(patience, heard).await;
    }

    /// Forgets what has been said so far.
    pub(crate) fn skip(&mut self) {
        self.receiver = self.receiver.resubscribe();
    }
}

impl Drop for Words {
    fn drop(&mut self) {
        let Some(top) = &self.top else { return };
        let mut trees = self.feed.trees();
        // The receiver goes under the lock, so that of two readers who leave together, one sees that it is the last.
        self.receiver = self.feed.all.subscribe();
        if trees.get(top).is_some_and(|sender| sender.receiver_count() == 0) {
            trees.remove(top);
        }
    }
}
