//! A turn, as a state machine with no I/O. A driver asks it what comes next, does that, and tells it the step.

use serde::{Deserialize, Serialize};

use crate::Step;

/// Control data and the places of messages in the journal, never the messages themselves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    steps: u32,
    calls: u32,
    phase: Phase,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Phase {
    #[default]
    Model,
    Tools(Vec<OpenCall>),
    Answered,
    Ended,
}

/// A tool call that has no result yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenCall {
    /// Its number in the run.
    pub call: u32,
    /// The place in the run's journal of the reply that made it.
    pub reply: u32,
    /// Its place among that reply's calls.
    pub index: u32,
    /// What a person has said of it.
    pub approval: ApprovalState,
    /// Whether its tool was started, by a driver that then stopped.
    pub started: bool,
}

/// Where a call stands with a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ApprovalState {
    /// Nobody has been asked.
    NotAsked,
    /// It waits.
    Pending,
    /// It may run.
    Given,
    /// It may not. The reason is in the step at this place.
    Denied(u32),
}

/// What a driver must do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Next {
    /// Call the model.
    CallModel,
    /// Settle these calls, in any order.
    CallTools(Vec<OpenCall>),
    /// Stop until a person decides.
    WaitForApproval,
    /// The last reply calls no tool: end the run with it, or ask again.
    Conclude,
    /// Nothing: the run is over.
    Nothing,
}

impl Turn {
    /// What comes next.
    pub fn next(&self) -> Next {
        match &self.phase {
            Phase::Model => Next::CallModel,
            Phase::Tools(open) => {
                let ready: Vec<_> =
                    open.iter().filter(|call| call.approval != ApprovalState::Pending).copied().collect();
                if ready.is_empty() { Next::WaitForApproval } else { Next::CallTools(ready) }
            }
            Phase::Answered => Next::Conclude,
            Phase::Ended => Next::Nothing,
        }
    }

    /// The calls that have no result yet.
    pub fn open_calls(&self) -> &[OpenCall] {
        match &self.phase {
            Phase::Tools(open) => open,
            _ => &[],
        }
    }

    /// Whether the call with this number waits for a person.
    pub fn is_pending(&self, call: u32) -> bool {
        self.open_calls().iter().any(|open| open.call == call && open.approval == ApprovalState::Pending)
    }

    /// Takes in the run's next step.
    pub fn apply(&mut self, step: &Step) {
        let place = self.steps;
        self.steps += 1;
        match step {
            Step::Asked(_) | Step::Compacted { .. } | Step::Discarded { .. } | Step::Parked | Step::Resumed => {}
            Step::Corrected(_) | Step::Reasked { .. } => self.phase = Phase::Model,
            Step::Replied { message, .. } if message.calls.is_empty() => self.phase = Phase::Answered,
            Step::Replied { message, .. } => {
                let (first, approval) = (self.calls + 1, ApprovalState::NotAsked);
                let open = |index| OpenCall { call: first + index, reply: place, index, approval, started: false };
                let count = message.calls.len() as u32;
                self.phase = Phase::Tools((0..count).map(open).collect());
                self.calls += count;
            }
            Step::Held(note) => self.update(note.call, |open| open.approval = ApprovalState::Pending),
            // The first decision stands.
            Step::Decided { call, .. } if !self.is_pending(*call) => {}
            Step::Decided { call, approved, .. } => {
                self.update(*call, |open| {
                    open.approval = if *approved { ApprovalState::Given } else { ApprovalState::Denied(place) }
                });
            }
            Step::Called(note) => self.update(note.call, |open| open.started = true),
            Step::Returned { call, .. } => {
                if let Phase::Tools(open) = &mut self.phase {
                    open.retain(|open| open.call != *call);
                    if open.is_empty() {
                        self.phase = Phase::Model;
                    }
                }
            }
            Step::Ended(_) => self.phase = Phase::Ended,
        }
    }

    fn update(&mut self, call: u32, change: impl FnOnce(&mut OpenCall)) {
        if let Phase::Tools(open) = &mut self.phase {
            open.iter_mut().find(|open| open.call == call).map(change);
        }
    }
}

impl<'a> FromIterator<&'a Step> for Turn {
    fn from_iter<I: IntoIterator<Item = &'a Step>>(steps: I) -> Self {
        let mut turn = Self::default();
        steps.into_iter().for_each(|step| turn.apply(step));
        turn
    }
}
