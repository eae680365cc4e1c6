//! One step of a run, and stopping it.

use std::collections::HashMap;
use std::time::Duration;

use workforce_core::failure::Failure;
use workforce_core::model::ModelError;
use workforce_core::run::{Blocked, CallState, Ending, Next, RunId, Step, Turn, now};

use super::{Driver, Due, Halt, Stepped, Stop, Work, backoff, millis};
use crate::Result;

/// How long a run waits for a provider that is down, unless `outage` under `[limits]` says otherwise.
const DEFAULT_OUTAGE_SECONDS: u32 = 3600;
const LONGEST_OUTAGE_DELAY: Duration = Duration::from_secs(60);

impl Driver {
    /// Takes one step. It is safe to take twice, even at once: of two that rival, one is stored.
    ///
    /// An error leaves the run as it was, to be resumed.
    pub(crate) async fn step(&self, work: Work) -> Result<Stepped> {
        let stepped = match work {
            Work::Advance => Box::pin(self.advance()).await,
            Work::Call(call) => return Box::pin(self.call(call)).await.map(Stepped::Due),
        };
        match stepped {
            Ok(stepped) => Ok(stepped),
            Err(Halt::Fail(failure, error)) => Ok(self.fail(failure, error)),
            Err(Halt::Outage(error)) => self.defer(error).await,
            Err(Halt::Held) => Ok(Stepped::Due(Due::Advance)),
            Err(Halt::Broken(error)) => Err(error),
        }
    }

    async fn advance(&self) -> Result<Stepped, Halt> {
        if self.log().turn.is_parked() {
            // Only whoever holds the claim on a top run resumes it.
            let is_last = matches!(self.log().steps.last(), Some(Step::Parked { .. }));
            if self.run.id.is_top() || (is_last && self.blocked().await?.is_some()) {
                return Ok(Stepped::Due(Due::Wait));
            }
            self.record(Step::Resumed).await?;
        }
        if self.log().turn.next() == Next::CallModel {
            self.model_step().await?;
        }
        let id = &self.run.id;
        let under = self.turns_under().await?;
        let turn = self.log().turn.clone();
        if let Some(blocked) = turn.blocked(id, &under) {
            return Ok(Stepped::Stop(Stop::Parked(blocked)));
        }
        let due = match turn.next() {
            _ if turn.itself_blocked(id, &under).is_some() => Due::Listen,
            Next::Conclude => match self.conclude().await? {
                Some(ending) => return Ok(Stepped::Stop(Stop::Ended(ending))),
                None => Due::Advance,
            },
            Next::HearDelegates => {
                self.hear_the_rest().await?;
                Due::Advance
            }
            Next::CallTools(calls) => {
                self.check_budget_for_calls()?;
                Due::Calls(calls.iter().map(|open| open.call).collect())
            }
            Next::Nothing => return Err(self.overtaken().into()),
            Next::CallModel | Next::Sleep | Next::AwaitApproval => Due::Advance,
        };
        let delegates = turn.ready_delegates(id, &under);
        Ok(Stepped::Due(if delegates.is_empty() { due } else { Due::Alongside { delegates, then: Box::new(due) } }))
    }

    /// The turns of the runs under it, which are read only if it may wait for one.
    async fn turns_under(&self) -> Result<HashMap<RunId, Turn>> {
        let may_have_child = {
            let turn = &self.log().turn;
            !turn.background().is_empty() || turn.open_calls().iter().any(|open| open.state == CallState::Running)
        };
        if may_have_child { self.runs().parked_turns_within(&self.run.id).await } else { Ok(HashMap::new()) }
    }

    /// Why the run can take no step, if it cannot.
    async fn blocked(&self) -> Result<Option<Blocked>> {
        let under = self.turns_under().await?;
        Ok(self.log().turn.blocked(&self.run.id, &under))
    }

    fn fail(&self, failure: Failure, mut error: String) -> Stepped {
        self.secrets().redact(&mut error);
        Stepped::Stop(Stop::Ended(Ending::Failed { error, failure }))
    }

    /// Puts the model call off, since its providers are down.
    async fn defer(&self, mut error: String) -> Result<Stepped> {
        self.secrets().redact(&mut error);
        if !self.services.waits_out_outages() {
            self.record(Step::Deferred { error: error.clone(), delay_ms: None }).await?;
            return Err(ModelError::Unavailable(error).into());
        }
        let limit = self.world().snapshot().catalog.roster.config.outage.unwrap_or(DEFAULT_OUTAGE_SECONDS);
        let waited = self.log().turn.delayed_for();
        if waited >= Duration::from_secs(limit.into()) {
            let help = format!("the run waited {} s for it, and `outage` under [limits] is {limit}", waited.as_secs());
            return Ok(self.fail(Failure::Model, format!("{error}; {help}")));
        }
        let delay = backoff(waited, LONGEST_OUTAGE_DELAY);
        self.record(Step::Deferred { error, delay_ms: Some(millis(delay)) }).await?;
        Ok(Stepped::Due(Due::Advance))
    }

    /// Stores that the run stops. A wait that has ended meanwhile makes it go on instead.
    pub(crate) async fn stop(&self, stop: &Stop) -> Result<Due> {
        match stop {
            Stop::Ended(ending) => {
                if !self.log().turn.background().is_empty() {
                    self.cancel_under(&self.run.id).await?;
                }
                let last = Step::Ended(ending.clone());
                let status = last.status();
                self.record(last).await?;
                Ok(Due::Nothing(status))
            }
            Stop::Parked(blocked) => {
                let wake_at = self.log().turn.delay().and_then(|delay| now().checked_add(delay).ok());
                let parked = Step::Parked { needs_person: *blocked == Blocked::OnPerson, wake_at };
                Ok(if self.record_unless_woken(parked).await? { Due::Wait } else { Due::Advance })
            }
        }
    }

    /// Ends a run whose steps have just been dropped, and cancels the runs under it.
    pub(crate) async fn cut_short(&self, ending: Ending) -> Result<()> {
        let turn = self.log().turn.clone();
        if !turn.open_calls().is_empty() || !turn.background().is_empty() {
            self.cancel_under(&self.run.id).await?;
        }
        self.record_regardless(Step::Ended(ending)).await
    }
}
