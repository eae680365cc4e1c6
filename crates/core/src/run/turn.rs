//! A turn, as a state machine with no I/O. A driver asks it what is due, does that, and tells it the step.
//!
//! Every wait is kept here: for an approval, an answer, a child or a time.

use std::collections::HashMap;
use std::time::Duration;

use super::{Background, Reask, RunId, Step};
use crate::tool::CallKind;

/// Control data and the places of messages in the journal, never the messages themselves.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Turn {
    steps: u32,
    calls: u32,
    phase: Phase,
    /// How long the run must wait before it tries again. Resuming the run ends that wait.
    delay: Option<Duration>,
    /// The delays since the run last made progress.
    delayed_for: Duration,
    is_parked: bool,
    /// The numbers of the waits that hooks have asked for, which keep the model from being called.
    holds: Vec<u32>,
    /// The calls that started the background delegates of which the model has yet to hear.
    background: Vec<u32>,
    /// Those of them that the listening call waits for. Such a call runs alone.
    listened_for: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Model,
    /// The calls of the last reply that are not done, in the order written.
    Tools(Vec<OpenCall>),
    Answered,
    Ended,
}

/// A tool call that has no result yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenCall {
    /// Its number in the run.
    pub call: u32,
    /// The place in the run's journal of the reply that made it.
    pub reply: u32,
    /// Its place among that reply's calls.
    pub index: u32,
    /// The number of the first call of its group. The calls of a group run together, after those of earlier groups.
    group: u32,
    /// How far it has come.
    pub state: CallState,
    /// What a person has said of it.
    pub decided: Option<Decided>,
}

/// How far a call has come. Once it is done, it is no longer open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallState {
    /// It has not started.
    Pending,
    /// It waits for a person.
    Waiting(WaitFor),
    /// Its tool has started. A delegation in this state waits for its child.
    Running,
    /// It waits for a background delegate to end.
    Listening,
}

/// What a call needs of a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitFor {
    /// A yes or a no.
    Approval,
    /// An answer to its question.
    Answer,
    /// An answer, unless the program that asks has gone on without it. That is looked at after each delay.
    AnswerOrChange,
}

/// What a person has said of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decided {
    /// It may run.
    Approved,
    /// It may not. The reason is in the step at this place.
    Denied(u32),
    /// Its question has the answer in the step at this place.
    Answered(u32),
}

/// What a driver must do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Call the model.
    CallModel,
    /// Settle these calls, side by side. Some of them, or all, may be [blocked](Turn::blocked).
    CallTools(Vec<OpenCall>),
    /// Wait out a delay before the model is called again.
    Sleep,
    /// Wait for a person to decide on what a hook holds.
    AwaitApproval,
    /// The last reply calls no tool, but the background delegates must end, and be heard, first.
    HearDelegates,
    /// The last reply calls no tool: end the run with it, or ask again.
    Conclude,
    /// Nothing: the run is over.
    Nothing,
}

/// Why no step can be taken. A run whose calls differ in this has the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocked {
    /// It waits for a time.
    OnTime,
    /// It waits for a person.
    OnPerson,
}

impl Turn {
    /// What comes next.
    pub fn next(&self) -> Next {
        match &self.phase {
            Phase::Model if !self.holds.is_empty() => Next::AwaitApproval,
            Phase::Model if self.delay.is_some() => Next::Sleep,
            Phase::Model => Next::CallModel,
            Phase::Tools(open) => {
                // A call that has started out of order, as calls did in format 1, must still be seen to its end.
                let is_due = |call: &&OpenCall| call.group == open[0].group || call.state == CallState::Running;
                Next::CallTools(open.iter().filter(is_due).copied().collect())
            }
            Phase::Answered if !self.background.is_empty() => Next::HearDelegates,
            Phase::Answered => Next::Conclude,
            Phase::Ended => Next::Nothing,
        }
    }

    /// Why neither the run `id`, whose turn this is, nor any run under it can take a step. `under` has the turns of the
    /// unfinished runs under it.
    pub fn blocked(&self, id: &RunId, under: &HashMap<RunId, Self>) -> Option<Blocked> {
        let own = self.itself_blocked(id, under)?;
        self.at_work(id, under).try_fold(own, |most, child| Some(most.max(Self::child_blocked(&child, under)?)))
    }

    /// As [`blocked`](Self::blocked), whatever its background delegates could do.
    pub fn itself_blocked(&self, id: &RunId, under: &HashMap<RunId, Self>) -> Option<Blocked> {
        match self.next() {
            Next::Sleep => Some(Blocked::OnTime),
            Next::AwaitApproval => Some(Blocked::OnPerson),
            Next::CallTools(due) => {
                due.iter().try_fold(Blocked::OnTime, |most, call| Some(most.max(self.call_blocked(id, call, under)?)))
            }
            Next::HearDelegates => self.at_work(id, under).next().map(|_| Blocked::OnTime),
            Next::CallModel | Next::Conclude | Next::Nothing => None,
        }
    }

    /// As [`itself_blocked`](Self::itself_blocked), for one of its calls.
    pub fn call_blocked(&self, id: &RunId, call: &OpenCall, under: &HashMap<RunId, Self>) -> Option<Blocked> {
        match call.state {
            CallState::Pending => None,
            CallState::Waiting(WaitFor::AnswerOrChange) if self.delay.is_none() => None,
            CallState::Waiting(_) => Some(Blocked::OnPerson),
            CallState::Running => Self::child_blocked(&id.child(call.call), under),
            CallState::Listening => {
                self.listened_for.iter().all(|call| under.contains_key(&id.child(*call))).then_some(Blocked::OnTime)
            }
        }
    }

    fn child_blocked(child: &RunId, under: &HashMap<RunId, Self>) -> Option<Blocked> {
        under.get(child).filter(|turn| turn.is_parked)?.blocked(child, under)
    }

    /// Its background delegates that are not over.
    fn at_work(&self, id: &RunId, under: &HashMap<RunId, Self>) -> impl Iterator<Item = RunId> {
        self.background.iter().map(|call| id.child(*call)).filter(|child| under.contains_key(child))
    }

    /// Its background delegates that can take a step.
    pub fn ready_delegates(&self, id: &RunId, under: &HashMap<RunId, Self>) -> Vec<RunId> {
        self.at_work(id, under).filter(|child| Self::child_blocked(child, under).is_none()).collect()
    }

    /// The calls that started the background delegates of which the model has yet to hear.
    pub fn background(&self) -> &[u32] {
        &self.background
    }

    /// The calls that have no result yet.
    pub fn open_calls(&self) -> &[OpenCall] {
        match &self.phase {
            Phase::Tools(open) => open,
            _ => &[],
        }
    }

    /// The numbers of the waits that hooks have asked for, and nobody has decided.
    pub fn holds(&self) -> &[u32] {
        &self.holds
    }

    /// The open call with this number.
    pub fn open_call(&self, call: u32) -> Option<OpenCall> {
        self.open_calls().iter().find(|open| open.call == call).copied()
    }

    /// Whether `step` is a person's decision of the kind that its call waits for. Any other has no effect.
    pub fn awaits(&self, step: &Step) -> bool {
        let state = step.call().and_then(|call| self.open_call(call)).map(|open| open.state);
        match (step, state) {
            (Step::Decided { call, .. }, None) => self.holds.contains(call),
            (Step::Decided { .. }, Some(CallState::Waiting(wait))) => wait == WaitFor::Approval,
            (Step::Answered { .. }, Some(CallState::Waiting(wait))) => wait != WaitFor::Approval,
            _ => false,
        }
    }

    /// Whether none of the last reply's calls has been started, or put to a person.
    pub fn is_reply_untouched(&self) -> bool {
        let open = self.open_calls();
        let is_untouched = |call: &OpenCall| call.state == CallState::Pending && call.decided.is_none();
        open.first().is_some_and(|first| first.index == 0) && open.iter().all(is_untouched)
    }

    /// Whether the run has been parked, and not resumed since.
    pub fn is_parked(&self) -> bool {
        self.is_parked
    }

    /// How long the run must wait before it tries again.
    pub fn delay(&self) -> Option<Duration> {
        self.delay
    }

    /// The sum of its delays since it last made progress.
    pub fn delayed_for(&self) -> Duration {
        self.delayed_for
    }

    /// Takes in the run's next step.
    pub fn apply(&mut self, step: &Step) {
        let place = self.steps;
        self.steps += 1;
        self.holds.extend(step.hold().map(|hold| hold.call));
        match step {
            Step::Asked(_) | Step::Woken | Step::RequestScreened { .. } | Step::CallScreened { .. } => {}
            Step::Compacted { .. } | Step::Discarded { .. } | Step::ReplyHeld { .. } => self.clear_delays(),
            Step::Reasked { reason: Reask::Background, .. } => {
                self.background.clear();
                self.phase = Phase::Model;
            }
            Step::Corrected(_) | Step::Reasked { .. } => self.phase = Phase::Model,
            Step::Replied { message, kinds, .. } => {
                self.clear_delays();
                self.open(place, message.calls.len(), kinds);
            }
            Step::Deferred { delay_ms, .. } => self.add_delay(*delay_ms),
            Step::Held(note) => self.update(note.call, CallState::Waiting(WaitFor::Approval), None),
            Step::Questioned { call, delay_ms, .. } => {
                let wait = if delay_ms.is_some() { WaitFor::AnswerOrChange } else { WaitFor::Answer };
                self.update(*call, CallState::Waiting(wait), None);
                self.add_delay(*delay_ms);
            }
            // The first decision stands.
            Step::Decided { .. } | Step::Answered { .. } if !self.awaits(step) => {}
            Step::Decided { call, approved, .. } => {
                self.holds.retain(|hold| hold != call);
                let decided = if *approved { Decided::Approved } else { Decided::Denied(place) };
                self.update(*call, CallState::Pending, Some(decided));
            }
            Step::Answered { call, .. } => {
                self.clear_delays();
                self.update(*call, CallState::Pending, Some(Decided::Answered(place)));
            }
            Step::Called(note) => self.update(note.call, CallState::Running, None),
            Step::Listening { call, delegates } => {
                self.listened_for.clone_from(delegates);
                self.update(*call, CallState::Listening, None);
            }
            Step::Returned { call, background, .. } => {
                match background {
                    Some(Background::Started) => self.background.push(*call),
                    Some(Background::Heard(heard)) => self.background.retain(|started| started != heard),
                    None => {}
                }
                self.close(*call);
            }
            Step::Parked { .. } => self.is_parked = true,
            Step::Resumed => {
                self.is_parked = false;
                self.delay = None;
            }
            Step::Ended(_) => {
                self.phase = Phase::Ended;
                self.holds.clear();
            }
        }
    }

    /// Opens the calls of a reply. Neighbours that read form a group, and so do neighbouring delegations.
    fn open(&mut self, reply: u32, count: usize, kinds: &[CallKind]) {
        let kind_at = |index: usize| kinds.get(index).copied().unwrap_or_default();
        let mut open: Vec<OpenCall> = Vec::new();
        for index in 0..count {
            self.calls += 1;
            let joins = |_: &&OpenCall| kind_at(index) != CallKind::Effect && kind_at(index) == kind_at(index - 1);
            let group = open.last().filter(joins).map_or(self.calls, |before| before.group);
            let state = CallState::Pending;
            open.push(OpenCall { call: self.calls, reply, index: index as u32, group, state, decided: None });
        }
        self.phase = if open.is_empty() { Phase::Answered } else { Phase::Tools(open) };
    }

    fn close(&mut self, call: u32) {
        if let Phase::Tools(open) = &mut self.phase {
            open.retain(|open| open.call != call);
            if open.is_empty() {
                self.phase = Phase::Model;
            }
        }
    }

    fn update(&mut self, call: u32, state: CallState, decided: Option<Decided>) {
        if let Phase::Tools(open) = &mut self.phase
            && let Some(open) = open.iter_mut().find(|open| open.call == call)
        {
            open.state = state;
            open.decided = decided.or(open.decided);
        }
    }

    fn add_delay(&mut self, delay_ms: Option<u64>) {
        self.delay = delay_ms.map(Duration::from_millis);
        self.delayed_for += self.delay.unwrap_or_default();
    }

    fn clear_delays(&mut self) {
        self.delay = None;
        self.delayed_for = Duration::ZERO;
    }
}

impl<'a> FromIterator<&'a Step> for Turn {
    fn from_iter<I: IntoIterator<Item = &'a Step>>(steps: I) -> Self {
        let mut turn = Self::default();
        for step in steps {
            turn.apply(step);
        }
        turn
    }
}
