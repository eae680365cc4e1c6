//! A step of the model: making its request, shortening the history, and deciding what its last reply leads to.

use workforce_core::extensions::Extensions;
use workforce_core::failure::Failure;
use workforce_core::model::{AssistantMessage, Request, ToolCall};
use workforce_core::reach::Reach;
use workforce_core::reply::{
    Conclusion, is_summing_up, {self},
};
use workforce_core::run::{
    Compaction, DEFAULT_CONTEXT_TOKENS, Ending, ModelCall, Reask, Step, estimate_request, give_calls_ids,
    needs_compaction, transcript,
};
use workforce_core::tool::CallKind;
use workforce_roster::Config;

use super::model_call::Response;
use super::{Driver, Halt};
use crate::events::Transient;

/// How often a history is shortened in answer to the provider's own overflow error, for one call.
const MAX_OVERFLOWS: usize = 4;
/// How often a summary is asked for, before the history is kept as it is.
const MAX_SUMMARY_TRIES: usize = 3;
/// A context window that nearly every model has. One with less says so, and the history is then shortened.
const SMALL_CONTEXT_TOKENS: u64 = 8000;

impl Driver {
    pub(super) async fn model_step(&self) -> Result<(), Halt> {
        let depth = self.run.setup.chain.len();
        let reach = self.reach(|limits| !self.meter.may_delegate(depth, limits)).await?;
        let (mut message, by) = if self.thinks() {
            self.check_progress().await?;
            let (message, by) = self.think(&reach).await?;
            (message, Some(by))
        } else {
            self.route(&reach).await?
        };
        if self.is_summing_up() {
            message.calls.clear();
        }
        if !message.calls.is_empty() {
            give_calls_ids(&mut message.calls, &transcript(self.history.clone(), &self.log().steps));
        }
        let kinds = self.kinds_of(&message.calls, &reach);
        Ok(self.record(Step::Replied { message, by, kinds }).await?)
    }

    /// A call that is refused now may be accepted once the calls before it have run, so it counts as an effect.
    fn kinds_of(&self, calls: &[ToolCall], reach: &Reach) -> Vec<CallKind> {
        if calls.len() < 2 {
            return Vec::new();
        }
        let kind_of = |call| reach.accept(call).map_or(CallKind::Effect, |accepted| accepted.tool.kind());
        calls.iter().map(kind_of).collect()
    }

    pub(super) fn is_summing_up(&self) -> bool {
        is_summing_up(&self.log().steps)
    }

    /// Ends a loop, warns of one, or asks a delegate that has used its steps for what it has found.
    async fn check_progress(&self) -> Result<(), Halt> {
        let repetition = reply::repetition(&self.log().steps);
        let out_of_steps = self.meter.out_of_steps();
        if let Some(repetition) = repetition {
            // More steps would not help a run that is going round in circles.
            if repetition.is_hopeless() || out_of_steps.is_some() {
                return Err(Halt::Fail(Failure::Loop, repetition.describe(&self.run.worker)));
            }
            let was_told = matches!(self.last_exchange(), Some(Step::Reasked { reason: Reask::Repeating, .. }));
            if !was_told {
                self.record(repetition.step()).await?;
            }
        }
        if let Some(limit) = out_of_steps.filter(|_| !self.run.id.is_top() && !self.is_summing_up()) {
            self.meter.check_beyond_own_steps()?;
            self.emit(Transient::Notice(limit.to_string()));
            self.record(Step::sum_up()).await?;
        }
        Ok(())
    }

    /// The last step that the model said or will read.
    fn last_exchange(&self) -> Option<Step> {
        let is_exchange = |step: &&Step| matches!(step, Step::Replied { .. } | Step::Reasked { .. });
        self.log().steps.iter().rfind(is_exchange).cloned()
    }

    fn request(&self, reach: &Reach) -> Request {
        let mut request = Request::default();
        request.system = reach.system_prompt(&self.instructions, self.output.as_ref());
        if !self.is_summing_up() {
            request.tools = reach.tool_specs();
        }
        request.messages = transcript(self.history.clone(), &self.log().steps);
        request.output = self.output.as_ref().map(|schema| schema.json().clone());
        request.caller = reach.caller();
        request.extensions = Extensions::of(reach.clone());
        request
    }

    async fn think(&self, reach: &Reach) -> Result<(AssistantMessage, ModelCall), Halt> {
        let mut request = self.request(reach);
        let tokens = estimate_request(&request).max(self.last_reported_tokens());
        let mut context = self.context_for(tokens, &reach.world().catalog.roster.config);
        if needs_compaction(tokens, context) && self.compact(&request, context).await? {
            request = self.request(reach);
        }
        let mut overflows = 0;
        loop {
            let overflow = match self.ask(&mut request).await? {
                Response::Replied(message, by) => return Ok((*message, by)),
                Response::Overflow(overflow) => overflow,
            };
            overflows += 1;
            context = context.min(estimate_request(&request)) / 2;
            if overflows > MAX_OVERFLOWS || !self.compact(&request, context).await? {
                let error =
                    format!("{overflow}; the history cannot be made shorter, so use a model with a larger context");
                return Err(Halt::Fail(Failure::Model, error));
            }
            request = self.request(reach);
        }
    }

    /// The context window against which to judge a request of `tokens`.
    fn context_for(&self, tokens: u64, config: &Config) -> u64 {
        let Some(model) = self.run.setup.models.first() else { return DEFAULT_CONTEXT_TOKENS };
        // The built-in table is slow to load, and a short request does not wait for it.
        if needs_compaction(tokens, SMALL_CONTEXT_TOKENS) || config.context.contains_key(model) {
            self.world().app.models.context_tokens(model, config)
        } else {
            SMALL_CONTEXT_TOKENS
        }
    }

    /// The size of the history by the provider's own count, which sees what four bytes a token misses.
    fn last_reported_tokens(&self) -> u64 {
        let reported = self.log().steps.iter().rev().find_map(|step| match step {
            Step::Replied { by, .. } => Some(by.as_ref().map_or(0, |by| by.usage.tokens())),
            Step::Compacted { .. } => Some(0),
            _ => None,
        });
        reported.unwrap_or_default()
    }

    /// Replaces the older history with a summary, and says whether it did.
    async fn compact(&self, request: &Request, mut context: u64) -> Result<bool, Halt> {
        let mut overflows = 0;
        let mut tries = 0;
        // A run that is on its last step keeps that for its answer.
        while overflows < MAX_OVERFLOWS && tries < MAX_SUMMARY_TRIES && !self.is_summing_up() {
            let Some(mut plan) = Compaction::plan(request, &self.task(), context) else { break };
            let (summary, by) = match self.ask(&mut plan.request).await {
                Ok(Response::Replied(summary, by)) => (summary, by),
                Ok(Response::Overflow(_)) => {
                    overflows += 1;
                    context /= 2;
                    continue;
                }
                Err(Halt::Fail(Failure::Refusal, _)) => break,
                Err(halt) => return Err(halt),
            };
            let Some(flaw) = flaw_of_summary(&summary, &by) else {
                self.record(Step::Compacted { history: plan.history(&summary.text), by }).await?;
                return Ok(true);
            };
            let reason = format!("the summary {flaw}, so the history is kept");
            self.record(Step::Discarded { reason, by }).await?;
            tries += 1;
        }
        Ok(false)
    }

    /// How the run ends after a reply that calls no tool, unless the model has been asked again.
    pub(super) async fn conclude(&self) -> Result<Option<Ending>, Halt> {
        let conclusion = reply::conclude(&self.log().steps, &self.run.worker, self.output.as_ref());
        match conclusion {
            Conclusion::End(ending) => Ok(Some(ending)),
            Conclusion::AskAgain(step) => {
                self.record(*step).await?;
                Ok(None)
            }
        }
    }
}

fn flaw_of_summary(summary: &AssistantMessage, by: &ModelCall) -> Option<&'static str> {
    if by.truncated {
        Some("was cut by the output limit")
    } else if !summary.calls.is_empty() || by.has_unreadable_call {
        Some("was a tool call")
    } else {
        summary.text.trim().is_empty().then_some("was empty")
    }
}
