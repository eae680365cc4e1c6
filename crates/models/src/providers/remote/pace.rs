//! The pace that all calls of this process keep with one provider.
//!
//! Requests go out in rounds. A round ends when the provider says that its limit is reached, and nothing is sent until
//! the wait that it asked for is over. The next round starts with as many requests as the last one got through, and then
//! speeds up until the provider objects again. Until the first objection, nothing is held.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Endpoint, retry};

/// The first wait after a refusal that names none.
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
/// The bounds on the time in which a round's requests double.
const FASTEST_DOUBLING: Duration = Duration::from_millis(100);
const SLOWEST_DOUBLING: Duration = Duration::from_secs(1);

/// By the provider's name and origin.
static PACES: Mutex<BTreeMap<(String, String), Arc<Pace>>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
pub(super) struct Pace {
    /// The call that holds this is the next to go. Calls get it in the order in which they asked.
    queue: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    round: Round,
    /// Set once the round has ended.
    pause: Option<Pause>,
    /// The latest round in which the provider took a request.
    last_productive_round: Option<u64>,
}

#[derive(Default)]
struct Round {
    number: u64,
    sent: u64,
    refused: u64,
    /// `None` in the first round, which has no limit.
    ramp: Option<Ramp>,
}

/// Lets `burst` requests go at `start`, and doubles their total in each `doubling` from then on.
#[derive(Clone, Copy)]
struct Ramp {
    start: Instant,
    burst: u64,
    doubling: Duration,
}

#[derive(Clone, Copy)]
struct Pause {
    until: Instant,
    length: Duration,
}

/// Names the round in which a request went out.
#[derive(Clone, Copy)]
pub(super) struct RoundId(u64);

impl Pace {
    pub(super) fn of(endpoint: &Endpoint) -> Arc<Self> {
        PACES.lock().entry((endpoint.provider.clone(), endpoint.origin())).or_default().clone()
    }

    /// The round in which a request that is made now would go out, at the earliest.
    pub(super) fn next_round(&self) -> RoundId {
        RoundId(self.state.lock().ended_rounds())
    }

    /// Waits until a request may go out. Gives `None` once [`is_stalled`](Self::is_stalled).
    pub(super) async fn admit(&self, since: RoundId, patience: u32) -> Option<RoundId> {
        let _first_in_line = self.queue.lock().await;
        while !self.is_stalled(since, patience) {
            let turn = self.state.lock().take_turn(Instant::now());
            match turn {
                Ok(round) => return Some(round),
                Err(later) => tokio::time::sleep_until(later).await,
            }
        }
        None
    }

    /// Whether the provider has taken no request at all in over `patience` rounds running, from `since` on.
    pub(super) fn is_stalled(&self, since: RoundId, patience: u32) -> bool {
        self.state.lock().fruitless_rounds(since) > patience
    }

    /// Notes that a request got its reply.
    pub(super) fn succeeded(&self, round: RoundId) {
        let mut state = self.state.lock();
        state.last_productive_round = state.last_productive_round.max(Some(round.0));
    }

    /// Notes that a request of `round` took the last of an allowance, which returns after `wait`.
    pub(super) fn used_up(&self, round: RoundId, wait: Duration) {
        let mut state = self.state.lock();
        if round.0 == state.round.number && wait <= retry::MAX_WAIT {
            state.pause_for(wait);
        }
    }

    /// Notes that a request of `round` was over the limit, and gives the time that its call must wait at least.
    pub(super) fn refused(&self, round: RoundId, asked: Option<Duration>) -> Duration {
        let mut state = self.state.lock();
        // News of an earlier round has been acted on already.
        if round.0 != state.round.number {
            return asked.unwrap_or(FIRST_BACKOFF);
        }
        state.round.refused += 1;
        let wait = match (asked, state.pause) {
            (Some(asked), _) => asked,
            (None, Some(pause)) => return pause.until.saturating_duration_since(Instant::now()),
            (None, None) => retry::backoff(FIRST_BACKOFF, state.fruitless_rounds(RoundId(0))),
        };
        state.pause_for(wait);
        wait
    }
}

impl State {
    fn ended_rounds(&self) -> u64 {
        self.round.number + u64::from(self.pause.is_some())
    }

    fn fruitless_rounds(&self, since: RoundId) -> u32 {
        // Requests that have not been refused count as taken, since their replies may be a long time coming.
        if self.pause.is_some() && self.round.sent > self.round.refused {
            return 0;
        }
        let first = self.last_productive_round.map_or(0, |round| round + 1).max(since.0);
        self.ended_rounds().saturating_sub(first).try_into().unwrap_or(u32::MAX)
    }

    fn pause_for(&mut self, length: Duration) {
        let until = Instant::now() + length;
        if self.pause.is_none_or(|pause| pause.until < until) {
            self.pause = Some(Pause { until, length });
        }
    }

    /// Counts a request as sent, or says when to ask again.
    fn take_turn(&mut self, now: Instant) -> Result<RoundId, Instant> {
        if let Some(pause) = self.pause {
            if now < pause.until {
                return Err(pause.until);
            }
            self.start_round(now, pause.length);
        }
        if let Some(ramp) = self.round.ramp {
            let doublings = ((self.round.sent + 1) as f64 / ramp.burst as f64).log2().max(0.0);
            let due = ramp.start + ramp.doubling.mul_f64(doublings);
            if now < due {
                return Err(due);
            }
        }
        self.round.sent += 1;
        Ok(RoundId(self.round.number))
    }

    fn start_round(&mut self, now: Instant, pause: Duration) {
        let taken = self.round.sent.saturating_sub(self.round.refused);
        let burst = if taken > 0 {
            self.last_productive_round = Some(self.round.number);
            taken
        } else {
            // The wait was too short, which says nothing of how many requests the limit allows.
            self.round.ramp.map_or(1, |ramp| ramp.burst)
        };
        let ramp = Ramp { start: now, burst, doubling: pause.clamp(FASTEST_DOUBLING, SLOWEST_DOUBLING) };
        self.round = Round { number: self.round.number + 1, sent: 0, refused: 0, ramp: Some(ramp) };
        self.pause = None;
    }
}
