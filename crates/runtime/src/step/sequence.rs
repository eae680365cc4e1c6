//! `routing: sequence`: each reply hands the task to the next delegate, with the answer of the one before.

use workforce_core::failure::Failure;
use workforce_core::model::{AssistantMessage, Message, Reply, ToolResult};
use workforce_core::reach::Reach;
use workforce_core::reach::routing::hand_over;
use workforce_core::run::transcript;
use workforce_core::wording;

use super::{Driver, Halt};
use crate::events::Transient;

impl Driver {
    /// The worker and the result of each step that has been taken.
    fn steps_taken(&self) -> Vec<(String, ToolResult)> {
        let mut worker = String::new();
        let mut taken = Vec::new();
        for message in transcript(Vec::new(), &self.log().steps) {
            match message {
                Message::Assistant(reply) => {
                    worker = reply.calls.iter().filter_map(|call| call.arguments["worker"].as_str()).collect();
                }
                Message::Tool(result) => taken.push((worker.clone(), result)),
                _ => {}
            }
        }
        taken
    }

    pub(super) fn next_in_sequence(&self, reach: &Reach) -> Result<AssistantMessage, Halt> {
        let id = &self.run.worker;
        let steps = reach.sequence();
        let taken = self.steps_taken();
        let fail = |number: usize, worker: &str, failure, why: &str| {
            Halt::Fail(failure, format!("step {number} of `{id}`, by `{worker}`, failed: {why}"))
        };
        if let Some((worker, result)) = taken.last().filter(|(_, result)| result.is_error) {
            return Err(fail(taken.len(), worker, result.failure.unwrap_or_default(), &result.content));
        }

        // A step that cannot be taken is found before an earlier one has had its effects.
        let why = "it is out of reach, or the limit on `depth` or `runs` under [limits] was reached";
        if let Some(place) = (taken.len()..steps.len()).find(|place| reach.delegate(&steps[*place]).is_none()) {
            return Err(fail(place + 1, &steps[place], Failure::Other, why));
        }
        let Some(next) = steps.get(taken.len()).and_then(|next| reach.delegate(next)) else {
            let none = || Halt::Fail(Failure::Other, format!("the sequence `{id}` has no step in reach"));
            let (_, last) = taken.last().ok_or_else(none)?;
            self.emit(Transient::Text(last.content.clone()));
            return Ok(Reply::text(last.content.clone()).message);
        };

        let setup = &self.run.setup;
        let task = match taken.last() {
            None => setup.task.clone(),
            Some((_, before)) if next.input.is_some() => before.content.clone(),
            Some((worker, before)) => wording::next_in_sequence(&setup.task, worker, &before.content),
        };
        Ok(hand_over(&[next.id().to_owned()], &task, &setup.attachments))
    }
}
