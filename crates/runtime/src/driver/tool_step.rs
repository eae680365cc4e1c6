//! Settling a reply's tool calls: reach, approval, the call itself, and its result.

use std::time::Instant;

use futures::stream::{self, StreamExt, TryStreamExt};
use serde_json::Value;
use tracing::Instrument;
use workforce_core::reply::{Repetition, repetition};
use workforce_core::text::{clip, page};
use workforce_core::{
    AcceptedCall, ApprovalState, Bounds, CallNote, Failure, Handler, OpenCall, Reach, Reading, Shortfall, Step,
    ToolCall, ToolContext, ToolResult, guarded, transcript, wording,
};

use super::{Driver, Halt, millis};
use crate::telemetry::ToolWatch;
use crate::{Error, Result};

/// The most calls of one reply that run at once.
const MAX_PARALLEL_CALLS: usize = 32;

/// What came of a call.
pub(super) struct Answer {
    /// What the model reads: what the tool gave, or why it failed.
    pub(super) text: Result<String, String>,
    pub(super) failure: Option<Failure>,
    pub(super) truncated: bool,
}

impl Answer {
    pub(super) fn failed(failure: Failure, text: String) -> Self {
        Self { failure: Some(failure), ..Err(text).into() }
    }
}

impl From<Result<String, String>> for Answer {
    fn from(text: Result<String, String>) -> Self {
        Self { text, failure: None, truncated: false }
    }
}

impl From<Shortfall> for Answer {
    fn from(shortfall: Shortfall) -> Self {
        match shortfall {
            Shortfall::Truncated(text) => Self { truncated: true, ..Ok(text).into() },
            Shortfall::Failed { failure, message } => Self::failed(failure, message),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Settled {
    /// Each call has its result, or waits for a person in this run.
    Here,
    /// A delegate waits for a person, or for the cluster to drive it.
    ChildWaits,
}

impl Driver {
    /// With no budget left to read their results, tools would only have their side effects.
    pub(super) fn check_budget_for(&self, calls: &[OpenCall]) -> Result<(), Halt> {
        let untouched = calls.iter().all(|open| !open.started && open.approval == ApprovalState::NotAsked);
        if !untouched || !self.profile.thinks() {
            return Ok(());
        }
        // A delegate reads them when it sums up.
        let checked =
            if self.run.parent().is_some() { self.meter.check_beyond_own_steps() } else { self.meter.check() };
        checked.map_err(|error| match self.repetition_before_last_reply() {
            Some(repetition) => Halt::Fail(Failure::Loop, repetition.describe(&self.run.worker)),
            None => Halt::over_budget(error),
        })
    }

    fn repetition_before_last_reply(&self) -> Option<Repetition> {
        let steps = &self.log().steps;
        let last_reply = steps.iter().rposition(|step| matches!(step, Step::Replied { .. }))?;
        repetition(&steps[..last_reply])
    }

    pub(super) async fn tool_step(&self, calls: Vec<OpenCall>) -> Result<Settled, Halt> {
        self.check_budget_for(&calls)?;
        let settling: Vec<_> = calls.into_iter().map(|open| self.settle(open)).collect();
        let settled = stream::iter(settling).buffer_unordered(MAX_PARALLEL_CALLS);
        Ok(settled.try_fold(Settled::Here, async |so_far, next| Ok(so_far.max(next))).await?)
    }

    pub(super) fn call_of(&self, open: &OpenCall) -> Result<ToolCall> {
        match self.log().steps.get(open.reply as usize) {
            Some(Step::Replied { message, .. }) => message.calls.get(open.index as usize).cloned(),
            _ => None,
        }
        .ok_or_else(|| Error::Conflict(format!("the journal of the run {} lacks its call {}", self.run.id, open.call)))
    }

    fn denial(&self, place: u32) -> Answer {
        let text = match self.log().steps.get(place as usize) {
            Some(Step::Decided { reason, .. }) => wording::denied(reason.as_deref()),
            _ => wording::denied(None),
        };
        Answer::failed(Failure::Denied, text)
    }

    pub(super) async fn settle(&self, open: OpenCall) -> Result<Settled> {
        let (call, started) = (self.call_of(&open)?, Instant::now());
        let depth = self.run.setup.chain.len();
        // A call of `delegate` may continue a run that is counted already, and otherwise takes its own from the meter.
        let at_limit = |bounds: &Bounds| match call.name == "delegate" {
            true => bounds.is_too_deep(depth),
            false => !self.meter.may_delegate(depth, bounds),
        };
        let reach = self.reach(at_limit).await?;
        let accepted = self.accept(&reach, &call);
        // A person is shown the tool that would really run, whatever name or wrapper the model called it by.
        let (tool, arguments) =
            accepted.as_ref().map_or((&call.name, &call.arguments), |real| (&real.tool.spec.name, &real.arguments));
        let mut note =
            CallNote { call: open.call, tool: tool.clone(), arguments: arguments.clone(), ..CallNote::default() };
        self.engine().edition().secrets.redact_json(&mut note.arguments);
        let known = match &accepted {
            Ok(real) => Some(real.tool.spec.name.clone()),
            Err(_) => reach.offers(&call.name).then(|| call.name.clone()),
        };
        let interrupted = || Answer::from(Err(wording::CALL_INTERRUPTED.to_owned()));
        let accepted = match (open.approval, accepted) {
            (ApprovalState::Denied(place), _) => Err(self.denial(place)),
            (_, Ok(accepted)) if open.started && !accepted.tool.spec.idempotent => Err(interrupted()),
            (_, Err(_)) if open.started && call.name != "delegate" => Err(interrupted()),
            (ApprovalState::NotAsked, Ok(accepted)) if !self.has_child(&open) => {
                if let Some(held) = self.hold(&call, &accepted, &note).await {
                    self.record(held).await?;
                    return Ok(Settled::Here);
                }
                Ok(accepted)
            }
            (_, accepted) => accepted.map_err(|refusal| Answer::from(Err(refusal))),
        };
        if !open.started && !matches!(open.approval, ApprovalState::Denied(_)) {
            // A call that was refused ran nothing, but its step shows what the model tried.
            self.record(Step::Called(note)).await?;
        }
        let is_whole = matches!(&accepted, Ok(accepted) if matches!(accepted.tool.handler, Handler::LoadSkill));
        let is_from_server = accepted.as_ref().is_ok_and(|accepted| accepted.tool.spec.original_name.is_some());
        let context = self.tool_context(&reach, &open);
        let watch = ToolWatch::start(self.engine(), &self.run, &call, known.as_deref(), accepted.is_err());
        let answer = match accepted {
            Ok(accepted) => self.run_tool(&reach, &open, accepted, &context).instrument(watch.span()).await?,
            Err(refusal) => Some(self.abandon_child(&open, refusal).await?),
        };
        let Some(answer) = answer else {
            watch.waits();
            return Ok(Settled::ChildWaits);
        };

        let mut result = ToolResult::new(&call, answer.text);
        result.failure = answer.failure;
        result.truncated = answer.truncated;
        self.redact_result(&mut result, is_from_server);
        if !is_whole {
            result.content = clip(result.content);
        }
        watch.returned(&result);
        let elsewhere = self.earlier_child(&open).filter(|_| self.tree.is_stepwise).map_or(0, |child| child.worked_ms);
        let millis = millis(started.elapsed()) + elsewhere;
        let file_versions = self.conceal_paths(context.files.recorded());
        self.record(Step::Returned { call: open.call, result, millis, file_versions }).await?;
        Ok(Settled::Here)
    }

    /// The call's answer, or `None` while a delegate waits for a person.
    async fn run_tool(
        &self,
        reach: &Reach,
        open: &OpenCall,
        call: AcceptedCall,
        context: &ToolContext,
    ) -> Result<Option<Answer>> {
        let AcceptedCall { tool, arguments, .. } = call;
        let text = match &tool.handler {
            Handler::Delegate => return self.delegate(reach, open, &arguments).await,
            Handler::CallTool => Err(wording::call_directly(&arguments["name"])),
            Handler::Discover => reach.call_discover(&arguments).await,
            Handler::LoadSkill => {
                reach.call_load_skill(&arguments, &transcript(self.history.clone(), &self.log().steps))
            }
            Handler::ReadResource => read_resource(reach, &arguments).await,
            Handler::Hire => match serde_json::from_value(arguments) {
                Ok(hire) => told(self.engine().hire(hire, Some(&self.run.worker)).await)?.map(|id| wording::hired(&id)),
                Err(fault) => Err(wording::wrong_arguments("hire", fault)),
            },
            Handler::Fire => {
                let worker = arguments["worker"].as_str().unwrap_or_default();
                told(self.engine().fire(worker, Some(&self.run.worker)).await)?.map(|_| wording::fired(worker))
            }
            Handler::Tool(tool) => {
                let intercept = self.engine().app.intercept_tools.as_ref();
                let tool = intercept.map_or_else(|| tool.clone(), |intercept| intercept(tool.clone()));
                let call = async {
                    match tool.call(arguments, context).await {
                        Ok(text) => Ok(Answer::from(Ok(text))),
                        Err(fault) => fault.downcast::<Shortfall>().map(|shortfall| Answer::from(*shortfall)),
                    }
                };
                return Ok(Some(guarded(call).await.unwrap_or_else(|fault| Err(fault).into())));
            }
        };
        Ok(Some(text.into()))
    }
}

/// A refusal is for the model to read. Only a failure of the store stops the run.
pub(super) fn told<T>(outcome: Result<T>) -> Result<Result<T, String>> {
    match outcome {
        Err(fault @ (Error::Store(_) | Error::System(_))) => Err(fault),
        outcome => Ok(outcome.map_err(|refusal| refusal.to_string())),
    }
}

/// What `readResource` answers.
pub async fn read_resource(reach: &Reach, arguments: &Value) -> Result<String, String> {
    match reach.call_read_resource(arguments)? {
        Reading::Text(text) => Ok(text),
        Reading::File(skill, path, offset) => {
            let text = tokio::task::spawn_blocking(move || skill.read_file(&path)).await;
            page(&text.map_err(|fault| fault.to_string())??, offset, "readResource")
        }
    }
}
