//! One tool call: reach, the wait for a person, the call itself, and its result.

use std::time::{Duration, Instant};

use serde_json::json;
use tracing::Instrument;
use workforce_core::budget::RunLimits;
use workforce_core::failure::Failure;
use workforce_core::hook::Verdict;
use workforce_core::model::{ToolCall, ToolResult};
use workforce_core::reach::{AcceptedCall, Reach};
use workforce_core::reply::repetition;
use workforce_core::run::{Background, CallNote, CallState, Decided, Next, OpenCall, RunRecord, Step, transcript};
use workforce_core::text::clip;
use workforce_core::tool::names::DELEGATE;
use workforce_core::tool::{Handler, Question, ToolContext};
use workforce_core::unwind::catch_failure;
use workforce_core::wording;

use super::answer::{Answer, Progress, for_model};
use super::{Driver, Due, Halt, backoff, millis};
use crate::telemetry::ToolWatch;
use crate::world::read_resource;
use crate::{Error, Result};

/// The longest time between two looks at a remote task that asks for input.
const LONGEST_POLL_DELAY: Duration = Duration::from_secs(300);

/// An open call, with all that is known of it at this step.
pub(super) struct Call {
    pub(super) open: OpenCall,
    /// As the model wrote it.
    pub(super) written: ToolCall,
    /// The run that it has started, if it is a delegation.
    pub(super) child: Option<RunRecord>,
    pub(super) reach: Reach,
}

impl Driver {
    /// With no budget left to read their results, tools would only have their side effects.
    pub(super) fn check_budget_for_calls(&self) -> Result<(), Halt> {
        if !self.log().turn.is_reply_untouched() || !self.thinks() {
            return Ok(());
        }
        // A delegate reads them when it sums up.
        let checked = if self.run.id.is_top() { self.meter.check() } else { self.meter.check_beyond_own_steps() };
        let Err(limit) = checked else { return Ok(()) };
        let steps = &self.log().steps;
        let last_reply = steps.iter().rposition(|step| matches!(step, Step::Replied { .. })).unwrap_or_default();
        Err(match repetition(&steps[..last_reply]) {
            Some(repetition) => Halt::Fail(Failure::Loop, repetition.describe(&self.run.worker)),
            None => limit.into(),
        })
    }

    /// The call with this number, if it is due.
    fn due_call(&self, number: u32) -> Option<OpenCall> {
        let Next::CallTools(due) = self.log().turn.next() else { return None };
        due.into_iter().find(|open| open.call == number)
    }

    fn as_written(&self, open: &OpenCall) -> Result<ToolCall> {
        let call = match self.log().steps.get(open.reply as usize) {
            Some(Step::Replied { message, .. }) => message.calls.get(open.index as usize).cloned(),
            _ => None,
        };
        call.ok_or_else(|| Error::Conflict(format!("the journal lacks the call {}", self.run.id.call(open.call))))
    }

    /// Takes the call with this number as far as it can go: to its result, to a wait, or to its delegate.
    pub(super) async fn call(&self, number: u32) -> Result<Due> {
        let Some(open) = self.due_call(number) else { return Ok(Due::Advance) };
        let child = self.child_of(&open).await?;
        if self.is_blocked(&open, child.as_ref()).await? {
            return Ok(Due::Wait);
        }
        let started = Instant::now();
        let written = self.as_written(&open)?;
        let depth = self.run.setup.chain.len();
        // A delegation may continue a run that is counted already, and otherwise takes its own from the meter.
        let at_limit = |limits: &RunLimits| {
            if written.name == DELEGATE { limits.is_too_deep(depth) } else { !self.meter.may_delegate(depth, limits) }
        };
        let reach = self.reach(at_limit).await?;
        let call = Call { open, written, child, reach };

        let (accepted, verdict) = self.accept_and_screen(&call).await?;
        let note = self.note_of(&call, accepted.as_ref().ok());
        let known_tool = (accepted.is_ok() || call.reach.offers(&note.tool)).then(|| note.tool.clone());
        let accepted = match &verdict {
            Verdict::Refuse(reason) => Err(Answer::failed(Failure::Denied, wording::refused_by_hook(reason))),
            _ => self.unless_settled(&call, accepted),
        };
        if let Ok(accepted) = &accepted
            && let Some(request) = self.request_to_person(&call, accepted, &note, verdict).await
        {
            self.record(request).await?;
            return Ok(Due::Wait);
        }
        if open.state == CallState::Pending && !matches!(open.decided, Some(Decided::Denied(_))) {
            // A call that was refused runs nothing, but its step shows what the model tried.
            self.record(Step::Called(note)).await?;
        }

        let begun = self.delegations.lock().remove(&number);
        let watch = begun.unwrap_or_else(|| {
            ToolWatch::start(self.recorder(), &self.run, &call.written, known_tool.as_deref(), accepted.is_err())
        });
        let tool = accepted.as_ref().ok().map(|accepted| accepted.tool.clone());
        let context = self.tool_context(&call);
        let progress = match accepted {
            Ok(accepted) => self.run_tool(&call, accepted, &context).instrument(watch.span()).await?,
            Err(answer) => Progress::Answered(self.abandon_child(&call, answer).await?),
        };
        let mut answer = match progress {
            Progress::Answered(answer) => answer,
            Progress::Delegated => {
                self.delegations.lock().insert(number, watch);
                return Ok(Due::Delegate(self.run.id.child(number)));
            }
            Progress::Listening(delegates) => {
                watch.waits();
                self.record(Step::Listening { call: number, delegates }).await?;
                return Ok(Due::Wait);
            }
        };
        if let Some(question) = answer.question {
            watch.waits();
            self.record(self.question_step(number, *question)).await?;
            return Ok(Due::Wait);
        }
        let mut continuation = answer.paused.take().map(|task| json!(task));
        if let Some(continuation) = &mut continuation {
            self.secrets().redact_json(continuation);
        }
        if open.decided.is_none() && continuation.as_ref() == Some(&call.written.arguments) {
            watch.waits();
            return self.ask_again(&call).await;
        }
        let mut result = ToolResult::new(&call.written, answer.text);
        result.failure = answer.failure;
        result.truncated = answer.truncated;
        result.attachments = context.take_attached();
        let hold = match tool.as_ref().filter(|_| !self.hooks().is_empty()) {
            Some(tool) => self.screen_result(number, &tool.spec.name, &mut result, &context).await,
            None => None,
        };
        let hides_secrets = tool.as_ref().is_some_and(|it| it.spec.original_name.is_some() || it.spec.is_declared);
        self.redact_result(&mut result, hides_secrets);
        // A sequence passes an answer on as it is.
        let is_passed_on = self.profile.routing == Some(workforce_roster::Routing::Sequence);
        if !is_passed_on && !tool.is_some_and(|tool| tool.is_result_whole()) {
            result.content = clip(result.content);
        }
        self.keep_attached(&mut result).await?;
        watch.returned(&result);
        let millis = millis(started.elapsed()) + call.child.map_or(0, |child| child.worked_ms);
        let file_versions = self.conceal_paths(context.files.recorded());
        let background = answer.background;
        self.record(Step::Returned { call: number, result, millis, file_versions, continuation, hold, background })
            .await?;
        if background == Some(Background::Started) {
            return Ok(Due::Alongside { delegates: vec![self.run.id.child(number)], then: Box::new(Due::Advance) });
        }
        Ok(Due::Advance)
    }

    /// The call as reach accepts it once the hooks have had their say, and what that was.
    async fn accept_and_screen(&self, call: &Call) -> Result<(Result<AcceptedCall, String>, Verdict)> {
        let accepted = self.accept(&call.reach, &call.written);
        let Some(original) = accepted.as_ref().ok().filter(|_| !self.hooks().is_empty()) else {
            return Ok((accepted, Verdict::Pass));
        };
        let names = [&original.tool.spec.name, &call.written.name];
        if names.iter().any(|name| self.was_hidden(name, call.open.reply)) {
            return Ok((Err(wording::refused_by_hook("the tool was not offered")), Verdict::Pass));
        }
        if self.screened_call(call.open.call).is_none() {
            self.screen_call(call.open.call, original, &self.tool_context(call)).await?;
        }
        let (verdict, rewritten) = self.screened_call(call.open.call).unwrap_or_default();
        Ok((rewritten.map_or(accepted, |rewritten| self.accept(&call.reach, &rewritten)), verdict))
    }

    /// A person is shown the tool that would really run, whatever name or wrapper the model called it by.
    fn note_of(&self, call: &Call, accepted: Option<&AcceptedCall>) -> CallNote {
        let (tool, mut arguments) = match accepted {
            Some(real) => (real.tool.spec.name.clone(), real.arguments.clone()),
            None => (call.written.name.clone(), call.written.arguments.clone()),
        };
        self.secrets().redact_json(&mut arguments);
        CallNote { call: call.open.call, tool, arguments, ..CallNote::default() }
    }

    /// The call to make, or the answer of one that is not to be made.
    fn unless_settled(&self, call: &Call, accepted: Result<AcceptedCall, String>) -> Result<AcceptedCall, Answer> {
        if let Some(Decided::Denied(place)) = call.open.decided {
            let text = match self.log().steps.get(place as usize) {
                Some(Step::Decided { reason, .. }) => wording::denied(reason.as_deref()),
                _ => wording::denied(None),
            };
            return Err(Answer::failed(Failure::Denied, text));
        }
        let may_repeat = match &accepted {
            Ok(accepted) => accepted.tool.spec.idempotent,
            Err(_) => call.written.name == DELEGATE,
        };
        if call.open.state == CallState::Running && !may_repeat {
            return Err(Err(wording::CALL_INTERRUPTED.to_owned()).into());
        }
        // What a person has answered reaches the model even if the tool that asked has been withdrawn since.
        accepted.map_err(|refusal| self.answer_to(&call.open).ok_or(refusal).into())
    }

    /// The step that puts a question to a person.
    pub(super) fn question_step(&self, call: u32, mut question: Question) -> Step {
        let secrets = self.secrets();
        for text in question.choices.iter_mut().chain([&mut question.text]) {
            secrets.redact(text);
        }
        secrets.redact_json(&mut question.state);
        let delay = question.is_remote.then(|| backoff(self.log().turn.delayed_for(), LONGEST_POLL_DELAY));
        Step::Questioned { call, question, delay_ms: delay.map(millis) }
    }

    /// The remote task still asks the same question, so the call goes on waiting.
    async fn ask_again(&self, call: &Call) -> Result<Due> {
        let text = call.written.arguments["question"].as_str().unwrap_or_default().to_owned();
        let question = Question { text, is_remote: true, ..Question::default() };
        let still_waits = self.record_unless_woken(self.question_step(call.open.call, question)).await?;
        Ok(if still_waits { Due::Wait } else { Due::Advance })
    }

    async fn run_tool(&self, call: &Call, accepted: AcceptedCall, context: &ToolContext) -> Result<Progress> {
        let AcceptedCall { tool, arguments, .. } = accepted;
        let reach = &call.reach;
        let principal = &self.run.setup.principal;
        let text = match &tool.handler {
            Handler::Delegate => return self.delegate(call, arguments).await,
            Handler::WaitFor => return self.wait_for(&arguments).await,
            Handler::CancelDelegate => return self.cancel_delegate(&arguments).await.map(Progress::Answered),
            Handler::CallTool => Err(wording::call_directly(&arguments["name"])),
            Handler::Discover => reach.call_discover(&arguments).await,
            Handler::LoadSkill => {
                reach.call_load_skill(&arguments, &transcript(self.history.clone(), &self.log().steps))
            }
            Handler::ReadResource => read_resource(reach, &arguments, context).await,
            Handler::Hire => match serde_json::from_value(arguments) {
                Ok(hire) => for_model(self.world().hire(hire, Some(&self.run.worker), principal).await)?
                    .map(|id| wording::hired(&id)),
                Err(error) => Err(wording::wrong_arguments("hire", error)),
            },
            Handler::Fire => {
                let worker = arguments["worker"].as_str().unwrap_or_default();
                for_model(self.world().fire(worker, Some(&self.run.worker), principal).await)?
                    .map(|_| wording::fired(worker))
            }
            Handler::Remember => {
                let text = arguments["text"].as_str().unwrap_or_default();
                self.world().users.remember(principal.owner(), text, &self.run.worker).await?
            }
            Handler::Forget => {
                let id = arguments["id"].as_str().unwrap_or_default();
                Ok(wording::forgotten(id, self.world().users.forget(principal.owner(), id).await?))
            }
            Handler::Tool(tool) => {
                let intercept = self.world().app.intercept_tools.as_ref();
                let tool = intercept.map_or_else(|| tool.clone(), |intercept| intercept(tool.clone()));
                let call = async {
                    match tool.call(arguments, context).await {
                        Ok(text) => Ok(Answer::from(Ok(text))),
                        Err(error) => Answer::try_from(error),
                    }
                };
                return Ok(Progress::Answered(catch_failure(call).await.unwrap_or_else(|error| Err(error).into())));
            }
        };
        Ok(Progress::Answered(text.into()))
    }

    /// Whether another node may know the call better. In a rolling deploy, the node that offered it to the model may
    /// have had newer files than this one.
    pub(crate) async fn is_behind_for(&self, number: u32) -> Result<bool> {
        let Some(open) = self.due_call(number) else { return Ok(false) };
        let call = self.as_written(&open)?;
        let world = self.world().of(&self.run.setup.principal).await?;
        let registered = |worker: &str| world.inventory.workers.get(worker);
        let delegate = call.arguments["worker"].as_str().filter(|_| call.name == DELEGATE);
        if delegate.is_some_and(|worker| registered(worker).is_some() && world.profile(worker).is_none()) {
            return Ok(true);
        }
        let is_behind = registered(&self.run.worker).is_some_and(|held| held.digest != self.profile.digest());
        Ok(is_behind && self.reach(|_| false).await?.accept(&call).is_err())
    }
}
