//! The replies that are made by rule: a coordinator's routing, and the one call of a remote worker or of `workforce call`.

use serde_json::json;
use workforce_core::failure::Failure;
use workforce_core::model::ToolCall;
use workforce_core::model::{AssistantMessage, Message, Reply};
use workforce_core::reach::Reach;
use workforce_core::reach::routing::{BestFit, call_remote, chosen, gather, hand_over};
use workforce_core::run::{ModelCall, Step, transcript};
use workforce_roster::Routing;

use super::model_call::Response;
use super::{Driver, Halt};
use crate::Error;
use crate::events::Transient;

impl Driver {
    /// First it hands the task over, and then it answers with what came back.
    pub(super) async fn route(&self, reach: &Reach) -> Result<(AssistantMessage, Option<ModelCall>), Halt> {
        let routing = self.profile.routing.filter(|_| self.run.setup.tool.is_none());
        if routing == Some(Routing::Sequence) {
            return Ok((self.next_in_sequence(reach)?, None));
        }
        let continuation = self.log().steps.iter().rev().find_map(|step| match step {
            Step::Returned { continuation, .. } => Some(continuation.clone()),
            _ => None,
        });
        if let Some(arguments) = continuation.flatten() {
            return Ok((call_remote(arguments), None));
        }
        let this_turn = transcript(Vec::new(), &self.log().steps);
        let last_reply = this_turn.iter().rposition(|message| matches!(message, Message::Assistant(_)));
        if let Some([Message::Assistant(handed), rest @ ..]) = last_reply.map(|at| &this_turn[at..]) {
            let results = rest.iter().filter_map(|message| match message {
                Message::Tool(result) => Some(result),
                _ => None,
            });
            let results: Vec<_> = results.collect();
            let failure = results.iter().find_map(|result| result.failure).unwrap_or_default();
            let answer = gather(&handed.calls, &results, routing == Some(Routing::Everyone))
                .map_err(|error| Halt::Fail(failure, error))?;
            self.emit(Transient::Text(answer.clone()));
            return Ok((Reply::text(answer).message, None));
        }

        let id = &self.run.worker;
        let task = &self.run.setup.task;
        let attachments = &self.run.setup.attachments;
        if let Some(tool) = &self.run.setup.tool {
            return Ok((Reply::calls([ToolCall::new("", tool, task.as_str().into())]).message, None));
        }
        let Some(routing) = routing else {
            if !attachments.is_empty() {
                return Err(Halt::Fail(Failure::Other, format!("`{id}` is a remote worker, and takes no attachments")));
            }
            return Ok((call_remote(json!({"task": task})), None));
        };
        if reach.delegates().is_empty() {
            let why = "it has no delegate in reach, or the limit on `depth` or `runs` under [limits] was reached";
            return Err(Halt::Fail(Failure::Other, format!("the coordinator `{id}` cannot hand the task over: {why}")));
        }
        let rota: Vec<String> = reach.rota().iter().map(|other| other.id().to_owned()).collect();
        let (mut workers, by) = match routing {
            Routing::BestFit => self.best_fit(reach).await?,
            Routing::RoundRobin if !rota.is_empty() => {
                let turn = self.runs().store.count(&format!("round-robin:{id}")).await.map_err(Error::from)?;
                (vec![rota[(turn % rota.len() as u64) as usize].clone()], None)
            }
            _ => (rota, None),
        };
        if workers.is_empty() {
            let none = || {
                Halt::Fail(Failure::Other, format!("no delegate of `{id}` fits the task; name one as its `fallback`"))
            };
            workers.push(reach.fallback().ok_or_else(none)?.id().to_owned());
        }
        Ok((hand_over(&workers, task, attachments), by))
    }

    async fn best_fit(&self, reach: &Reach) -> Result<(Vec<String>, Option<ModelCall>), Halt> {
        let (mut request, choices) = match reach.best_fit(&self.run.setup.task).await {
            BestFit::Sure(worker) => return Ok((vec![worker], None)),
            BestFit::Unsure(request, choices) => (request, choices),
        };
        match self.ask(&mut request).await? {
            Response::Replied(reply, by) => {
                Ok((chosen(&reply.text, &choices).cloned().into_iter().collect(), Some(by)))
            }
            Response::Overflow(error) => Err(Halt::Fail(Failure::Model, error)),
        }
    }
}
