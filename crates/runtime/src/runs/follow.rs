//! Runs' events, for a reader of any speed and in any process.
//!
//! Stored events are always read from the journal, so none is missed or repeated. The feed only says when to look,
//! and adds the text as it comes. A reader that lags loses some of that text, and holds nothing up.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use workforce_core::run::{RunId, RunRecord, Status};

use super::Runs;
use crate::events::{Event, Listener, Notification, Subscription, Transient};
use crate::{Error, Outcome, Result};

const STEPS_AT_ONCE: usize = 500;

/// How far to follow a run.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    /// Until nobody drives it: it is over, waits, or was interrupted.
    Stopped,
    /// As `Stopped`, but through the waits that end by themselves.
    Settled,
    /// Until it is over.
    Finished,
}

impl Until {
    pub(crate) fn is_reached(self, run: &RunRecord) -> bool {
        match self {
            Self::Stopped => run.status != Status::Running,
            Self::Settled => !run.is_under_way(),
            Self::Finished => run.status.is_finished(),
        }
    }
}

/// A place in the feed. Take it before a run starts, to miss none of its text.
pub struct Follower {
    runs: Arc<Runs>,
    subscription: Subscription,
    stop: CancellationToken,
}

struct Following {
    follower: Follower,
    run: RunId,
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
    pub fn new(runs: &Arc<Runs>, stop: CancellationToken) -> Self {
        Self { runs: runs.clone(), subscription: runs.feed.subscribe_to_all(), stop }
    }

    pub(crate) fn of_tree(runs: &Arc<Runs>, run: &RunId) -> Self {
        Self { runs: runs.clone(), subscription: runs.feed.subscribe(run), stop: CancellationToken::new() }
    }

    /// The events of `run` and of the runs under it that come after the position `after`.
    pub fn follow(self, run: RunId, after: u64, until: Until) -> impl Stream<Item = Result<Event>> + Send + use<> {
        let ready = VecDeque::new();
        let look_at = Instant::now();
        let latest = HashMap::new();
        let following = Following { follower: self, run, until, after, latest, ready, look_at, is_over: false };
        stream::try_unfold(following, async |mut following| {
            while following.ready.is_empty() && !following.is_over {
                following.advance().await?;
            }
            Ok(following.ready.pop_front().map(|event| (event, following)))
        })
    }

    /// Sends `listener` the events of `run` after the position `after`, and gives the run once it has stopped.
    pub(crate) async fn forward(self, run: RunId, after: u64, listener: Listener) -> Result<Outcome> {
        let runs = self.runs.clone();
        let forwarded = self.follow(run.clone(), after, Until::Stopped).try_for_each(|event| {
            listener.send(|| Some(event));
            std::future::ready(Ok(()))
        });
        tokio::select! {
            forwarded = forwarded => forwarded?,
            () = listener.closed() => {}
        }
        runs.wait(&run, Until::Stopped).await
    }

    /// What every run says from now on and does not store, each with the position of its run's last step.
    pub fn previews(self) -> impl Stream<Item = (u64, Event)> + Send + use<> {
        let previews = stream::unfold(self.subscription, async |mut subscription| {
            loop {
                if let Notification::Transient { run, worker, after, at, transient } = &*subscription.next().await {
                    return Some(((*after, transient.clone().into_event(run, worker, *at)), subscription));
                }
            }
        });
        previews.take_until(self.stop.cancelled_owned())
    }

    /// The stored events of every run from now on.
    pub async fn follow_all(self) -> Result<impl Stream<Item = Result<Event>> + Send + use<>> {
        let bookmark = self.runs.store.bookmark().await?;
        let stop = self.stop.clone();
        let pages = stream::try_unfold((self, bookmark), async |(mut follower, mut bookmark)| {
            loop {
                follower.subscription.skip();
                let runs = &follower.runs;
                let was_mid_page = bookmark.reading.is_some();
                let steps = runs.store.steps_since(&mut bookmark, STEPS_AT_ONCE).await?;
                if !steps.is_empty() {
                    let events = runs.events_of(&steps).await?;
                    return Ok::<_, Error>(Some((stream::iter(events).map(Ok), (follower, bookmark))));
                }
                if !was_mid_page {
                    follower.subscription.step(|_, _| true).await;
                }
            }
        });
        Ok(pages.try_flatten().take_until(stop.cancelled_owned()))
    }
}

impl Following {
    async fn advance(&mut self) -> Result<()> {
        // What is in the feed already is taken before the time is looked at, so text keeps its place among the steps.
        let Follower { subscription, stop, .. } = &mut self.follower;
        let notified = timeout_at(self.look_at, stop.run_until_cancelled(subscription.next())).await;
        match notified.ok().flatten().as_deref() {
            Some(Notification::Stepped { run, .. } | Notification::Transient { run, .. })
                if !run.is_within(&self.run) =>
            {
                if self.look_at.elapsed() < subscription.poll_interval() {
                    Ok(())
                } else {
                    self.catch_up().await
                }
            }
            Some(Notification::Stepped { run, stops: true, .. }) if *run == self.run => self.catch_up().await,
            Some(Notification::Stepped { position, .. }) => self.read_up_to(*position).await,
            Some(Notification::Transient { run, worker, after, at, transient }) => {
                self.read_up_to(*after).await?;
                if !matches!(transient, Transient::Text(_))
                    || self.latest.get(run.as_str()).is_none_or(|latest| latest <= after)
                {
                    self.ready.push_back(transient.clone().into_event(run, worker, *at));
                }
                Ok(())
            }
            Some(Notification::Missed) | None => self.catch_up().await,
        }
    }

    async fn read_up_to(&mut self, last: u64) -> Result<()> {
        if last > self.after {
            let events = self.follower.runs.events(&self.run, self.after).await?;
            for event in events.into_iter().take_while(|event| event.position <= Some(last)) {
                self.after = event.position.unwrap_or(self.after);
                self.latest.insert(event.run.clone(), self.after);
                self.ready.push_back(event);
            }
        }
        self.look_at = Instant::now() + self.follower.subscription.poll_interval();
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<()> {
        // The status is read first, so that the steps which led to it are among those read next.
        let run = self.follower.runs.record(&self.run).await?;
        self.is_over = self.until.is_reached(&run) || self.follower.stop.is_cancelled();
        self.read_up_to(u64::MAX).await
    }
}
