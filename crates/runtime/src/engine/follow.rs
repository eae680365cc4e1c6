//! Runs' events, for a reader of any speed and in any process.
//!
//! Stored events are always read from the journal, so none is missed or repeated. The feed only says when to look,
//! and adds the text as it comes. A reader that lags loses some of that text, and holds nothing up.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use workforce_core::{Status, is_within};

use super::Engine;
use super::feed::{Word, Words};
use crate::api::event::Remark;
use crate::{Error, Event, Result};

const STEPS_AT_ONCE: usize = 500;

/// Where a stream ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    /// When nobody drives the run: it is over, waits for a person, or was interrupted.
    Settled,
    /// When the run is over.
    Finished,
}

/// A place in the feed. Take it before a run starts, to miss none of its text.
pub struct Follower {
    engine: Arc<Engine>,
    words: Words,
    stop: CancellationToken,
}

struct Following {
    follower: Follower,
    run: String,
    until: Until,
    after: u64,
    /// The position of each run's last event. Text from before it has been overtaken by its whole reply.
    latest: HashMap<String, u64>,
    ready: VecDeque<Event>,
    look_at: Instant,
    is_over: bool,
}

impl Follower {
    /// A follower whose stream ends, with what is stored by then, once `stop` is cancelled.
    pub fn new(engine: &Arc<Engine>, stop: CancellationToken) -> Self {
        Self { engine: engine.clone(), words: engine.ledger.feed.of_all(), stop }
    }

    pub(crate) fn of_tree(engine: &Arc<Engine>, run: &str) -> Self {
        Self { engine: engine.clone(), words: engine.ledger.feed.of_tree(run), stop: CancellationToken::new() }
    }

    /// The events of `run` and of the runs under it that come after the position `after`.
    pub fn follow(self, run: String, after: u64, until: Until) -> impl Stream<Item = Result<Event>> + Send + use<> {
        let (ready, look_at, latest) = (VecDeque::new(), Instant::now(), HashMap::new());
        let following = Following { follower: self, run, until, after, latest, ready, look_at, is_over: false };
        stream::try_unfold(following, async |mut following| {
            while following.ready.is_empty() && !following.is_over {
                following.advance().await?;
            }
            Ok(following.ready.pop_front().map(|event| (event, following)))
        })
    }

    /// The stored events of every run from now on.
    pub async fn follow_all(self) -> Result<impl Stream<Item = Result<Event>> + Send + use<>> {
        let (bookmark, stop) = (self.engine.ledger.store.bookmark().await?, self.stop.clone());
        let pages = stream::try_unfold((self, bookmark), async |(mut follower, mut bookmark)| {
            loop {
                follower.words.skip();
                let (ledger, was_mid_page) = (&follower.engine.ledger, bookmark.reading.is_some());
                let steps = ledger.store.steps_since(&mut bookmark, STEPS_AT_ONCE).await?;
                if !steps.is_empty() {
                    let events = ledger.told(&steps).await?;
                    return Ok::<_, Error>(Some((stream::iter(events).map(Ok), (follower, bookmark))));
                }
                if !was_mid_page {
                    follower.words.step(|_, _| true).await;
                }
            }
        });
        Ok(pages.try_flatten().take_until(stop.cancelled_owned()))
    }
}

impl Following {
    async fn advance(&mut self) -> Result<()> {
        // What is in the feed already is taken before the time is looked at, so text keeps its place among the steps.
        let Follower { words, stop, .. } = &mut self.follower;
        let heard = timeout_at(self.look_at, stop.run_until_cancelled(words.next())).await;
        match heard.ok().flatten().as_deref() {
            Some(Word::Stepped { run, .. } | Word::Remarked { run, .. }) if !is_within(run, &self.run) => {
                if self.look_at.elapsed() < words.patience() { Ok(()) } else { self.catch_up().await }
            }
            Some(Word::Stepped { run, stops: true, .. }) if *run == self.run => self.catch_up().await,
            Some(Word::Stepped { position, .. }) => self.read_up_to(*position).await,
            Some(Word::Remarked { run, worker, after, at, remark }) => {
                self.read_up_to(*after).await?;
                if !matches!(remark, Remark::Text(_)) || self.latest.get(run).is_none_or(|latest| latest <= after) {
                    let (run, worker, kind) = (run.clone(), worker.clone(), remark.clone().into_kind());
                    self.ready.push_back(Event { position: None, run, worker, at: *at, kind });
                }
                Ok(())
            }
            Some(Word::Missed) | None => self.catch_up().await,
        }
    }

    async fn read_up_to(&mut self, last: u64) -> Result<()> {
        if last > self.after {
            let events = self.follower.engine.ledger.events(&self.run, self.after).await?;
            for event in events.into_iter().take_while(|event| event.position <= Some(last)) {
                self.after = event.position.unwrap_or(self.after);
                self.latest.insert(event.run.clone(), self.after);
                self.ready.push_back(event);
            }
        }
        self.look_at = Instant::now() + self.follower.words.patience();
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<()> {
        // The status is read first, so that the steps which led to it are among those read next.
        let status = self.follower.engine.ledger.record(&self.run).await?.status;
        let is_settled = self.until == Until::Settled && status != Status::Running;
        self.is_over = status.is_finished() || is_settled || self.follower.stop.is_cancelled();
        self.read_up_to(u64::MAX).await
    }
}
