//! The turn, by tables and by a simulation.

use std::collections::HashMap;

use serde_json::json;

use super::*;
use crate::model::{Reply, ToolCall, ToolResult};
use crate::tool::CallKind::{self, Delegation, Effect, Read};
use crate::tool::Question;

fn reply(kinds: &[CallKind]) -> Step {
    let calls = kinds.iter().map(|_| ToolCall::new("", "tool", json!({})));
    Step::Replied { message: Reply::calls(calls).message, by: None, kinds: kinds.to_vec() }
}

fn called(call: u32) -> Step {
    Step::Called(CallNote { call, ..CallNote::default() })
}

fn held(call: u32) -> Step {
    Step::Held(CallNote { call, ..CallNote::default() })
}

fn decided(call: u32, approved: bool) -> Step {
    Step::Decided { call, approved, reason: None, key: None, by: None }
}

fn questioned(call: u32, delay_ms: Option<u64>) -> Step {
    Step::Questioned { call, question: Question::default(), delay_ms }
}

fn answered(call: u32) -> Step {
    Step::Answered { call, answer: String::new(), key: None }
}

fn returned(call: u32) -> Step {
    let result = ToolResult::new(&ToolCall::new("", "tool", json!({})), Ok(String::new()));
    Step::Returned {
        call,
        result,
        millis: 0,
        file_versions: Default::default(),
        continuation: None,
        hold: None,
        background: None,
    }
}

fn deferred() -> Step {
    Step::Deferred { error: String::new(), delay_ms: Some(1000) }
}

const PARKED: Step = Step::Parked { needs_person: true, wake_at: None };

fn due(turn: &Turn) -> Vec<u32> {
    match turn.next() {
        Next::CallTools(calls) => calls.iter().map(|open| open.call).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn the_calls_of_a_reply_are_due_in_the_order_written() {
    let table: [(&[CallKind], &[&[u32]]); 5] = [
        (&[Read, Read, Read], &[&[1, 2, 3]]),
        (&[Effect, Effect], &[&[1], &[2]]),
        (&[Read, Effect, Read, Read], &[&[1], &[2], &[3, 4]]),
        (&[Delegation, Delegation, Read, Delegation], &[&[1, 2], &[3], &[4]]),
        (&[Read, Read, Delegation, Effect], &[&[1, 2], &[3], &[4]]),
    ];
    for (kinds, groups) in table {
        let mut turn = Turn::from_iter([&reply(kinds)]);
        for group in groups {
            assert_eq!(due(&turn), *group, "{kinds:?}");
            for call in group.iter().rev() {
                turn.apply(&returned(*call));
            }
        }
        assert_eq!(turn.next(), Next::CallModel);
    }
}

#[test]
fn a_run_is_blocked_only_when_every_due_call_is() {
    let person = Some(Blocked::OnPerson);
    let time = Some(Blocked::OnTime);
    let two_children = || vec![reply(&[Delegation, Delegation]), called(1), called(2), returned(2)];
    let table = [
        (vec![reply(&[Effect, Read]), held(1)], vec![], person),
        (vec![reply(&[Read, Read]), held(1)], vec![], None),
        (vec![reply(&[Effect]), held(1), decided(1, false)], vec![], None),
        (vec![reply(&[Effect]), held(1), answered(1)], vec![], person),
        (vec![reply(&[Read]), questioned(1, None), decided(1, true), Step::Resumed], vec![], person),
        (vec![reply(&[Read]), questioned(1, None), answered(1)], vec![], None),
        (vec![reply(&[Effect]), questioned(1, Some(5))], vec![], person),
        (vec![reply(&[Effect]), questioned(1, Some(5)), PARKED, Step::Resumed], vec![], None),
        (vec![deferred(), PARKED, Step::Woken], vec![], time),
        (vec![deferred(), PARKED, Step::Resumed], vec![], None),
        (two_children(), vec![deferred(), PARKED], time),
        (two_children(), vec![reply(&[Effect]), held(1), PARKED], person),
        (two_children(), vec![reply(&[Effect]), held(1), PARKED, decided(1, true)], None),
        // The child stopped before it was parked, so it must be driven again.
        (two_children(), vec![reply(&[Effect]), held(1)], None),
    ];
    let id = RunId::from("top");
    for (steps, of_child, expected) in table {
        let under = HashMap::from([(id.child(1), of_child.iter().collect())]);
        assert_eq!(Turn::from_iter(&steps).blocked(&id, &under), expected, "{steps:?} {of_child:?}");
    }
}

#[test]
fn a_journal_of_format_1_reads_as_effects_and_its_started_calls_stay_due() {
    let calls = json!([{"id": "a", "name": "a", "arguments": {}}, {"id": "b", "name": "b", "arguments": {}}]);
    let steps = json!([{"step": "replied", "message": {"calls": calls}, "by": null}, {"step": "parked"}]);
    let steps: Vec<Step> = serde_json::from_value(steps).unwrap();
    assert_eq!(steps[1], PARKED);
    assert_eq!(due(&Turn::from_iter(&steps)), [1]);
    assert_eq!(due(&Turn::from_iter([&steps[0], &called(2)])), [1, 2]);
}

/// One reply's calls, under a driver that forgets everything after each step, and people who send whatever they like.
struct Simulation {
    random: fastrand::Rng,
    kinds: Vec<CallKind>,
    needs: Vec<Option<WaitFor>>,
    journal: Vec<Step>,
    /// The decisions that are on their way. Each may be delivered again.
    in_transit: Vec<Step>,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(1..8);
        let kinds: Vec<_> = (0..count).map(|_| [Read, Delegation, Effect][random.usize(..3)]).collect();
        let needs = [None, Some(WaitFor::Approval), Some(WaitFor::Answer)];
        let needs = (0..count).map(|_| needs[random.usize(..3)]).collect();
        Self { random, journal: vec![reply(&kinds)], kinds, needs, in_transit: Vec::new() }
    }

    /// The turn of a driver that has just started, from the journal as a store gives it.
    fn turn(&self) -> Turn {
        let stored: Vec<Step> = serde_json::from_value(json!(self.journal)).unwrap();
        stored.iter().collect()
    }

    fn drive(&mut self, turn: &Turn) {
        let Next::CallTools(mut calls) = turn.next() else { return };
        calls.retain(|open| turn.call_blocked(&"top".into(), open, &HashMap::new()).is_none());
        let Some(open) = self.random.choice(calls) else { return self.journal.push(PARKED) };
        let call = open.call;
        let step = match (open.state, open.decided, self.needs[open.index as usize]) {
            (CallState::Running, ..) | (_, Some(Decided::Denied(_)), _) => returned(call),
            (_, None, Some(WaitFor::Approval)) => {
                self.in_transit.extend([decided(call, true), decided(call, false), answered(call)]);
                held(call)
            }
            (_, None, Some(_)) => {
                self.in_transit.extend([answered(call), decided(call, false)]);
                questioned(call, None)
            }
            _ => called(call),
        };
        self.journal.push(step);
    }

    fn run(&mut self) {
        for _ in 0..2000 {
            let turn = self.turn();
            if turn.next() == Next::CallModel {
                return;
            }
            match self.random.choice(&self.in_transit).filter(|_| self.random.bool()) {
                Some(decision) => self.journal.push(decision.clone()),
                None => self.drive(&turn),
            }
        }
        panic!("it never finished: {:?}", self.journal);
    }

    fn places(&self, is_wanted: impl Fn(&Step) -> bool) -> Vec<usize> {
        (0..self.journal.len()).filter(|&place| is_wanted(&self.journal[place])).collect()
    }

    fn check(&self, call: u32) {
        let index = call as usize - 1;
        let starts = self.places(|step| *step == called(call));
        assert_eq!(self.places(|step| *step == returned(call)).len(), 1);

        let release = match self.needs[index] {
            None => Some(0),
            Some(WaitFor::Approval) => {
                let first = self.places(|step| matches!(step, Step::Decided { .. }) && step.call() == Some(call))[0];
                (self.journal[first] == decided(call, true)).then_some(first)
            }
            Some(_) => Some(self.places(|step| *step == answered(call))[0]),
        };
        assert_eq!(starts.len(), usize::from(release.is_some()), "the first decision stands");
        assert!(starts.first().copied() >= release);

        let first_touched = self.places(|step| step.call() == Some(call))[0];
        for earlier in 0..index {
            let is_together =
                self.kinds[earlier..=index].iter().all(|&kind| kind == self.kinds[index] && kind != Effect);
            let ended = self.places(|step| *step == returned(earlier as u32 + 1))[0];
            assert!(is_together || ended < first_touched, "call {call} overtook an earlier one");
        }
    }
}

#[test]
fn under_crashes_and_late_or_repeated_decisions_each_call_runs_once_and_in_order() {
    for seed in 0..100 {
        let mut simulation = Simulation::new(seed);
        simulation.run();
        println!("seed {seed}");
        for call in 1..=simulation.kinds.len() {
            simulation.check(call as u32);
        }
    }
}
