//! Asking the app's hooks. What they say is stored, and a run that is resumed reads that in place of asking again.

use serde_json::{Value, json};
use workforce_core::failure::Failure;
use workforce_core::hook::{Hook, Verdict};
use workforce_core::model::{AssistantMessage, Message, Request, ToolCall, ToolResult, Usage};
use workforce_core::reach::AcceptedCall;
use workforce_core::run::screening::{MODEL_CALL, Rewrite, fingerprint, hold_of_model, hold_of_result};
use workforce_core::run::{CallNote, ModelCall, Step};
use workforce_core::tool::ToolContext;
use workforce_core::unwind::catch_failure;
use workforce_core::wording;

use super::{Driver, Halt};
use crate::Result;

/// What the hooks have said of one thing so far. A refusal ends the asking, and of several holds, all reasons count.
#[derive(Default)]
struct Verdicts(Verdict);

impl Verdicts {
    /// Adds what one hook said, and gives whether the next may be asked.
    fn add(&mut self, said: Result<Verdict, String>) -> bool {
        self.0 = match (std::mem::take(&mut self.0), said) {
            (_, Err(error)) => Verdict::Refuse(format!("a hook failed: {error}")),
            (Verdict::Hold(first), Ok(Verdict::Hold(second))) => Verdict::Hold(format!("{first} {second}")),
            (earlier, Ok(Verdict::Pass)) => earlier,
            (_, Ok(verdict)) => verdict,
        };
        !matches!(self.0, Verdict::Refuse(_))
    }
}

fn refused(what: &str, reason: &str) -> Halt {
    Halt::Fail(Failure::Denied, format!("the model's {what} was refused: {reason}"))
}

impl Driver {
    pub(super) fn hooks(&self) -> &[Box<dyn Hook>] {
        &self.world().app.hooks
    }

    /// The verdict, with no secret in its reason.
    fn settled(&self, Verdicts(mut verdict): Verdicts) -> Verdict {
        if let Verdict::Hold(reason) | Verdict::Refuse(reason) = &mut verdict {
            self.secrets().redact(reason);
        }
        verdict
    }

    fn hold(&self, number: u32, tool: &str, mut shown: Value, reason: String) -> CallNote {
        self.secrets().redact_json(&mut shown);
        CallNote { call: number, tool: tool.to_owned(), arguments: shown, warning: Some(reason), ..CallNote::default() }
    }

    /// The steps since the last model call that took effect.
    fn steps_of_this_call(&self) -> Vec<Step> {
        let steps = &self.log().steps;
        let last = steps.iter().rposition(|step| matches!(step, Step::Replied { .. } | Step::Compacted { .. }));
        steps[last.map_or(0, |last| last + 1)..].to_vec()
    }

    /// `request` as the hooks let it go to a model.
    pub(super) async fn screen_request(&self, request: &Request) -> Result<Request, Halt> {
        let own = fingerprint(request);
        let steps = self.steps_of_this_call();
        let stored = steps.iter().find_map(|step| match step {
            Step::RequestScreened { request, rewrite, hold } if *request == own => Some((rewrite, hold)),
            _ => None,
        });
        let rewrite = match stored {
            Some((rewrite, hold)) => {
                hold.as_ref().map_or(Ok(()), |hold| check_approved(&steps, hold, "request"))?;
                rewrite.clone()
            }
            None => self.ask_before_model(request, own).await?,
        };
        let mut screened = request.clone();
        rewrite.apply(&mut screened);
        Ok(screened)
    }

    async fn ask_before_model(&self, request: &Request, fingerprint: String) -> Result<Rewrite, Halt> {
        let mut changed = request.clone();
        let mut verdicts = Verdicts::default();
        for hook in self.hooks() {
            if !verdicts.add(catch_failure(hook.before_model(&mut changed)).await) {
                break;
            }
        }
        let hold = match self.settled(verdicts) {
            Verdict::Refuse(reason) => return Err(refused("request", &reason)),
            Verdict::Hold(reason) => {
                let shown = json!({"request": changed.messages.last().map(text_of)});
                let number = hold_of_model(self.log().steps.len());
                Some(self.hold(number, MODEL_CALL, shown, reason))
            }
            _ => None,
        };
        let is_held = hold.is_some();
        let rewrite = self.without_secrets(Rewrite::between(request, changed));
        self.record(Step::RequestScreened { request: fingerprint, rewrite: rewrite.clone(), hold }).await?;
        if is_held { Err(Halt::Held) } else { Ok(rewrite) }
    }

    fn without_secrets(&self, rewrite: Rewrite) -> Rewrite {
        let mut json = json!(rewrite);
        self.secrets().redact_json(&mut json);
        serde_json::from_value(json).unwrap_or(rewrite)
    }

    /// The reply to `request` that a hook held, once a person has approved it. Its cost has been counted.
    pub(super) fn released_reply(&self, request: &Request) -> Result<Option<(AssistantMessage, ModelCall)>, Halt> {
        let own = fingerprint(request);
        let steps = self.steps_of_this_call();
        for step in &steps {
            if let Step::ReplyHeld { request, message, by, hold } = step
                && *request == own
            {
                check_approved(&steps, hold, "reply")?;
                return Ok(Some((message.clone(), ModelCall { usage: Usage::default(), millis: 0, ..by.clone() })));
            }
        }
        Ok(None)
    }

    /// Has the hooks look at the reply to `request`, and change it.
    pub(super) async fn screen_reply(
        &self,
        request: &Request,
        reply: &mut AssistantMessage,
        by: &ModelCall,
    ) -> Result<(), Halt> {
        let original = reply.clone();
        let mut verdicts = Verdicts::default();
        for hook in self.hooks() {
            if !verdicts.add(catch_failure(hook.after_model(reply, &request.caller)).await) {
                break;
            }
        }
        if *reply != original {
            // The provider's own copy still holds what was changed.
            reply.provider_data = None;
            reply.reasoning = None;
            self.secrets().redact(&mut reply.text);
        }
        match self.settled(verdicts) {
            Verdict::Refuse(reason) => {
                self.record(Step::Discarded { reason: format!("a hook refused it: {reason}"), by: by.clone() }).await?;
                Err(refused("reply", &reason))
            }
            Verdict::Hold(reason) => {
                let calls: Vec<_> =
                    reply.calls.iter().map(|it| json!({"tool": it.name, "arguments": it.arguments})).collect();
                let number = hold_of_model(self.log().steps.len());
                let hold = self.hold(number, MODEL_CALL, json!({"reply": reply.text, "calls": calls}), reason);
                let request = fingerprint(request);
                self.record(Step::ReplyHeld { request, message: reply.clone(), by: by.clone(), hold }).await?;
                Err(Halt::Held)
            }
            _ => Ok(()),
        }
    }

    /// Whether the hooks took `tool` out of the request that the reply at the place `reply` answers.
    pub(super) fn was_hidden(&self, tool: &str, reply: u32) -> bool {
        let rewrite = |step: &Step| match step {
            Step::RequestScreened { rewrite, .. } => Some(rewrite.hidden_tools.iter().any(|name| name == tool)),
            _ => None,
        };
        self.log().steps[..reply as usize].iter().rev().find_map(rewrite).unwrap_or(false)
    }

    /// What the hooks said of the call with this number, and the call as they changed it.
    pub(super) fn screened_call(&self, number: u32) -> Option<(Verdict, Option<ToolCall>)> {
        self.log().steps.iter().find_map(|step| match step {
            Step::CallScreened { call, verdict, rewritten } if *call == number => {
                Some((verdict.clone(), rewritten.clone()))
            }
            _ => None,
        })
    }

    /// Asks the hooks about a call, and stores what they say.
    pub(super) async fn screen_call(&self, number: u32, accepted: &AcceptedCall, context: &ToolContext) -> Result<()> {
        let tool = &accepted.tool.spec.name;
        let mut arguments = accepted.arguments.clone();
        let mut verdicts = Verdicts::default();
        for hook in self.hooks() {
            if !verdicts.add(catch_failure(hook.before_tool(tool, &mut arguments, context)).await) {
                break;
            }
        }
        // A secret is hidden as in a model's call, so that the tool still gets it.
        let mut changed = AssistantMessage::default();
        changed.calls.extend((arguments != accepted.arguments).then(|| ToolCall::new("", tool, arguments)));
        self.secrets().redact_reply(&mut changed);
        self.record(Step::CallScreened {
            call: number,
            rewritten: changed.calls.pop(),
            verdict: self.settled(verdicts),
        })
        .await
    }

    /// Has the hooks look at the result of the call with this number, and change it. It gives the wait, if they ask for one.
    pub(super) async fn screen_result(
        &self,
        number: u32,
        tool: &str,
        result: &mut ToolResult,
        context: &ToolContext,
    ) -> Option<Box<CallNote>> {
        let mut changed = result.clone();
        let mut verdicts = Verdicts::default();
        for hook in self.hooks() {
            if !verdicts.add(catch_failure(hook.after_tool(tool, &mut changed, context)).await) {
                break;
            }
        }
        result.content = changed.content;
        result.attachments = changed.attachments;
        result.is_error = changed.is_error;
        match self.settled(verdicts) {
            Verdict::Refuse(reason) => {
                result.content = wording::result_withheld(&reason);
                result.is_error = true;
                result.failure = Some(Failure::Denied);
                None
            }
            Verdict::Hold(reason) => {
                Some(Box::new(self.hold(hold_of_result(number), tool, json!({"result": result.content}), reason)))
            }
            _ => None,
        }
    }
}

/// Fails the run if a person has denied `hold`. The turn lets no model be called while it is undecided.
fn check_approved(steps: &[Step], hold: &CallNote, what: &str) -> Result<(), Halt> {
    let decision = steps.iter().find_map(|step| match step {
        Step::Decided { call, approved, reason, .. } if *call == hold.call => Some((*approved, reason.as_deref())),
        _ => None,
    });
    match decision {
        Some((true, _)) => Ok(()),
        Some((false, reason)) => Err(refused(what, reason.unwrap_or(wording::NOT_APPROVED))),
        None => Err(Halt::Held),
    }
}

fn text_of(message: &Message) -> &str {
    match message {
        Message::User(user) => &user.text,
        Message::Assistant(reply) => &reply.text,
        Message::Tool(result) => &result.content,
        _ => "",
    }
}
