//! Taking one step of a run: the I/O that its turn says is due, with each step stored before it takes effect.
//!
//! [`Driver::step`] is the only way forward. The schedulers differ in where and when they call it, and in nothing else.

mod advance;
mod answer;
mod attachments;
mod background;
mod delegate;
mod driver;
mod guard;
mod hooks;
mod instructions;
mod journal;
mod model_call;
mod model_step;
mod route;
mod sequence;
mod tool_call;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use workforce_core::failure::Failure;
use workforce_core::run::{Blocked, Ending, LimitReached, RunId, Status};

pub(crate) use self::driver::{Driver, meter_of};
use crate::Error;
use crate::locks::KeyedLocks;
use crate::runs::Runs;
use crate::telemetry::Telemetry;
use crate::world::LiveWorld;

/// What every step needs.
pub(crate) struct Services {
    pub(crate) world: Arc<LiveWorld>,
    pub(crate) runs: Arc<Runs>,
    pub(crate) telemetry: Arc<Telemetry>,
    /// How many parts of this process wake the runs that wait for a time.
    pub(crate) supervisors: AtomicUsize,
    pub(crate) closed: CancellationToken,
    /// The runs of one tree count in turn. A store may answer them out of order, and a run that had taken the last
    /// step but one would then be refused it.
    pub(crate) counting: KeyedLocks<RunId>,
}

impl Services {
    /// Whether runs wait for a provider or a store that is down. Where nothing would wake them, they are interrupted.
    fn waits_out_outages(&self) -> bool {
        self.supervisors.load(Ordering::Relaxed) > 0
    }
}

/// Which step to take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    /// Call the model if that is due, and say what is due after it.
    Advance,
    /// Take the tool call with this number as far as it can go.
    Call(u32),
}

/// What a run needs next. A cluster keeps this in its history, so it holds nothing that was said in the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Due {
    /// [`Work::Advance`].
    Advance,
    /// [`Work::Call`] for each of these calls, side by side.
    Calls(Vec<u32>),
    /// That this delegate's run be driven, and then the same call again.
    Delegate(RunId),
    /// That these background delegates be driven from now on, unless they are already, and `then` something else.
    Alongside {
        /// Their runs.
        delegates: Vec<RunId>,
        /// What is due meanwhile.
        then: Box<Self>,
    },
    /// That a background delegate stop, or a wait end, and then [`Work::Advance`].
    Listen,
    /// That a wait end. Whoever ends it wakes the run.
    #[serde(rename = "person")]
    Wait,
    /// The same step on another node, since this one lacks something.
    Elsewhere,
    /// Nothing: it is over.
    Nothing(Status),
}

/// What a step leads to.
pub(crate) enum Stepped {
    Due(Due),
    /// The run is to stop, through [`Driver::stop`].
    Stop(Stop),
}

/// Why a run stops.
#[derive(Clone)]
pub(crate) enum Stop {
    Ended(Ending),
    Parked(Blocked),
}

/// Why a run cannot take its next step.
enum Halt {
    /// The run fails, for this reason.
    Fail(Failure, String),
    /// No provider of its models can be reached, in these words.
    Outage(String),
    /// A hook holds the model's request or its reply, and that has been stored.
    Held,
    /// The infrastructure failed. The run is left as it is, to be resumed.
    Broken(Error),
}

impl From<LimitReached> for Halt {
    fn from(limit: LimitReached) -> Self {
        Self::Fail(Failure::Budget, limit.to_string())
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Broken(error)
    }
}

pub(crate) fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}

/// The next delay of a run that has been delayed for `so_far`. Delays double, and differ so that runs spread out.
fn backoff(so_far: Duration, longest: Duration) -> Duration {
    const FIRST: Duration = Duration::from_secs(2);
    so_far.clamp(FIRST, longest).mul_f64(0.5 + fastrand::f64() / 2.0)
}
