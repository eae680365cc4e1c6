//! A run's events, for a reader of any speed and in any process.
//!
//! Stored events are always read from the journal, so none is missed or repeated. The live feed only says when to
//! look, and adds the text as it comes. A reader that lags loses some of that text, and holds nothing up.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures::Stream;
use jiff::Timestamp;
use tokio::sync::broadcast::Receiver;
use tokio::time::{Instant, timeout_at};
use workforce_core::{Status, is_within};
use workforce_runtime::{Event, EventKind, Result};

use crate::server::Shared;

/// How often the journal is read when the feed is silent, as it is of a run that another process drives.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Where a stream ends.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Until {
    /// When nobody drives the run: it is over, waits for a person, or was interrupted.
    Settled,
    /// When the run is over.
    Finished,
}

/// A place in the live feed. Take it before a run starts, to miss none of its text.
pub(crate) struct Follower {
    shared: Arc<Shared>,
    feed: Receiver<Arc<Event>>,
}

struct Following {
    follower: Follower,
    run: String,
    until: Until,
    after: u64,
    latest_at: Timestamp,
    ready: VecDeque<Event>,
    look_at: Instant,
    is_over: bool,
}

impl Follower {
    pub(crate) fn new(shared: &Arc<Shared>) -> Self {
        Self { shared: shared.clone(), feed: shared.engine().ledger.feed.subscribe() }
    }

    /// The events of `run` and of the runs under it that come after the position `after`.
    pub(crate) fn follow(
        self,
        run: String,
        after: u64,
        until: Until,
    ) -> impl Stream<Item = Result<Event>> + Send + use<> {
        let (ready, look_at, latest_at) = (VecDeque::new(), Instant::now(), Timestamp::UNIX_EPOCH);
        let following = Following { follower: self, run, until, after, latest_at, ready, look_at, is_over: false };
        futures::stream::try_unfold(following, async |mut following| {
            while following.ready.is_empty() && !following.is_over {
                following.advance().await?;
            }
            Ok(following.ready.pop_front().map(|event| (event, following)))
        })
    }
}

impl Following {
    async fn advance(&mut self) -> Result<()> {
        // What is in the feed already is taken before the time is looked at, so text keeps its place among the steps.
        let heard = timeout_at(self.look_at, self.follower.feed.recv()).await;
        match heard.ok().and_then(Result::ok) {
            Some(event) if !is_within(&event.run, &self.run) && self.look_at.elapsed() < POLL_INTERVAL => Ok(()),
            Some(event) if is_within(&event.run, &self.run) => match event.position {
                None if event.at >= self.latest_at => {
                    self.ready.push_back(Event::clone(&event));
                    Ok(())
                }
                Some(position) if position > self.after => {
                    let may_be_last =
                        event.run == self.run && matches!(event.kind, EventKind::Ended { .. } | EventKind::Waiting);
                    if may_be_last { self.catch_up().await } else { self.read_up_to(position).await }
                }
                _ => Ok(()),
            },
            _ => self.catch_up().await,
        }
    }

    async fn read_up_to(&mut self, last: u64) -> Result<()> {
        let events = self.follower.shared.engine().ledger.events(&self.run, self.after).await?;
        for event in events.into_iter().take_while(|event| event.position <= Some(last)) {
            (self.after, self.latest_at) = (event.position.unwrap_or(self.after), event.at);
            self.ready.push_back(event);
        }
        self.look_at = Instant::now() + POLL_INTERVAL;
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<()> {
        // The status is read first, so that the steps which led to it are among those read next.
        let shared = &self.follower.shared;
        let status = shared.engine().ledger.record(&self.run).await?.status;
        let is_settled = self.until == Until::Settled && status != Status::Running;
        self.is_over = status.is_finished() || is_settled || shared.runner.drained.is_cancelled();
        self.read_up_to(u64::MAX).await
    }
}
