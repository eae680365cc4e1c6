//! Calling the model: budgets, fallback, compaction, and holding an answer to its schema.

use std::time::Instant;

use serde_json::Value;
use tracing::Instrument;
use workforce_core::text::estimate_tokens;
use workforce_core::{
    AssistantMessage, Compaction, DEFAULT_CONTEXT_TOKENS, MAX_CORRECTIONS, ModelCall, ModelError, Progress, Reach,
    Reply, Request, Step, UserMessage, cost, estimate_request, give_calls_ids, needs_compaction, transcript,
};
use workforce_models::OFFLINE;

use super::{Driver, Halt, millis};
use crate::api::event::Remark;
use crate::models::{is_unpriced, price_help};
use crate::telemetry::ModelWatch;

/// How often a history is shortened in answer to the provider's own overflow error, for one call.
const MAX_OVERFLOWS: usize = 4;

/// A reply and the call that it took, or the provider's word that the request does not fit.
pub(super) type Asked = Result<(AssistantMessage, ModelCall), String>;

impl Driver {
    pub(super) async fn model_step(&self) -> Result<(), Halt> {
        let depth = self.run.setup.chain.len();
        let reach = self.reach(|bounds| !self.meter.may_delegate(depth, bounds)).await?;
        let (mut message, by) = match self.profile.thinks() {
            true => self.think(&reach).await.map(|(message, by)| (message, Some(by)))?,
            false => self.route(&reach).await?,
        };
        if !message.calls.is_empty() {
            give_calls_ids(&mut message.calls, &transcript(self.history.clone(), &self.log().steps));
        }
        Ok(self.record(Step::Replied { message, by }).await?)
    }

    async fn request(&self, reach: &Reach) -> Request {
        let mut request = Request::default();
        request.system = reach.system_prompt(&self.instructions, self.output.as_ref());
        request.tools = reach.tool_specs();
        request.messages = transcript(self.history.clone(), &self.log().steps);
        request.output = self.output.as_ref().map(|schema| schema.json().clone());
        request.caller = reach.caller();
        request.reach = Some(reach.clone());
        if reach.world().catalog.grants.ranker.is_some() && self.run.setup.models.iter().any(|model| model == OFFLINE) {
            reach.note_own_fit(&mut request, &self.run.setup.task).await;
        }
        request
    }

    async fn think(&self, reach: &Reach) -> Result<(AssistantMessage, ModelCall), Halt> {
        let known = &reach.world().catalog.roster.config.context;
        let mut context =
            self.run.setup.models.first().and_then(|model| known.get(model)).copied().unwrap_or(DEFAULT_CONTEXT_TOKENS);
        let mut request = self.request(reach).await;
        if needs_compaction(estimate_request(&request).max(self.last_reported_tokens()), context)
            && self.compact(&request, context).await?
        {
            request = self.request(reach).await;
        }
        let mut overflows = 0;
        loop {
            let overflow = match self.ask(&request, true).await? {
                Ok(replied) => return Ok(replied),
                Err(overflow) => overflow,
            };
            overflows += 1;
            context = context.min(estimate_request(&request)) / 2;
            if overflows > MAX_OVERFLOWS || !self.compact(&request, context).await? {
                return Err(Halt::Fail(format!(
                    "{overflow}; the history cannot be made shorter, so use a model with a larger context"
                )));
            }
            request = self.request(reach).await;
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

    /// Replaces the older history with a summary, and says whether there was any to replace.
    async fn compact(&self, request: &Request, mut context: u64) -> Result<bool, Halt> {
        for _ in 0..MAX_OVERFLOWS {
            let Some(plan) = Compaction::plan(request, &self.task(), context) else { break };
            if let Ok((summary, by)) = self.ask(&plan.request, false).await? {
                self.record(Step::Compacted { history: plan.history(&summary.text), by }).await?;
                return Ok(true);
            }
            context /= 2;
        }
        Ok(false)
    }

    /// Makes one model call within the budget, falling back through the lineup.
    pub(super) async fn ask(&self, request: &Request, streams: bool) -> Result<Asked, Halt> {
        let request = &{
            let mut request = request.clone();
            request.run.clone_from(&self.run.id);
            request
        };
        let edition = self.engine().edition();
        let config = &edition.catalog.roster.config;
        let models = &self.lineup.as_ref().map_err(|fault| Halt::Fail(fault.clone()))?.models;
        if let Some(name) =
            models.iter().map(|model| model.name()).find(|name| self.meter.limits_cost() && is_unpriced(name, config))
        {
            return Err(Halt::Fail(format!(
                "a limit on cost cannot be kept, because `{name}` has no price; {}",
                price_help(name)
            )));
        }
        if self.tree.is_stepwise && self.meter.limits_tree_steps() {
            self.meter.has_taken(0, self.count("steps").await?);
        }
        self.meter.take_step().map_err(Halt::Fail)?;

        let retrying = |reason: &str, wait_ms| {
            let mut reason = reason.to_owned();
            edition.secrets.redact(&mut reason);
            self.tell(Remark::Retrying { reason, wait_ms });
        };
        let progress = |progress: Progress<'_>| match progress {
            Progress::Text(text) if streams => self.tell(Remark::Text(text.to_owned())),
            Progress::Retry(reason, wait) => retrying(reason, millis(wait)),
            _ => {}
        };
        let mut faults: Vec<ModelError> = Vec::new();
        for model in models {
            if let Some(fault) = faults.last() {
                retrying(&format!("{fault}; falling back to {}", model.name()), 0);
            }
            let started = Instant::now();
            let watch = ModelWatch::start(self.engine(), &self.run, model.name(), request);
            let replied = model.reply(request, &progress).instrument(watch.span()).await;
            let Reply { mut message, mut usage, truncated, .. } = match replied {
                Ok(reply) => reply,
                Err(fault) => {
                    watch.failed(&fault);
                    faults.push(fault);
                    continue;
                }
            };
            // A server that reports no usage must not escape a budget.
            if usage.tokens() == 0 && model.name() != OFFLINE {
                usage.input_tokens = estimate_request(request);
                usage.output_tokens = estimate_tokens(&serde_json::to_string(&message).unwrap_or_default());
            }
            usage.steps = 1;
            usage.cost = config.prices.get(model.name()).map_or(0.0, |price| cost(&usage, price));
            self.meter.spend(usage);
            edition.secrets.redact(&mut message.text);
            for call in &mut message.calls {
                edition.secrets.redact_json(&mut call.arguments);
                call.malformed.iter_mut().for_each(|sent| edition.secrets.redact(sent));
            }
            let by = ModelCall { model: model.name().to_owned(), usage, millis: millis(started.elapsed()), truncated };
            watch.replied(&message, &by);
            return Ok(Ok((message, by)));
        }
        let said = faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
        match faults.iter().any(|fault| matches!(fault, ModelError::ContextOverflow(_))) {
            true => Ok(Err(said)),
            false => Err(Halt::Fail(said)),
        }
    }

    /// The run's output from the reply at `place`, unless the model has been asked to try again.
    pub(super) async fn conclude(&self, place: u32) -> Result<Option<Value>, Halt> {
        let (text, by_model, may_correct) = {
            let log = self.log();
            let Some(Step::Replied { message, by }) = log.steps.get(place as usize) else {
                return Ok(Some(Value::Null));
            };
            (message.text.clone(), by.is_some(), log.turn.may_correct())
        };
        let Some(schema) = &self.output else { return Ok(Some(text.into())) };
        match schema.read(&text) {
            Ok(output) => Ok(Some(output)),
            Err(fault) if by_model && may_correct => {
                let correction = format!(
                    "Your answer does not satisfy the output schema: {fault}. Reply with the corrected JSON alone."
                );
                self.record(Step::Corrected(UserMessage::new(correction))).await?;
                Ok(None)
            }
            Err(fault) => {
                let tries = if by_model { format!(" after {} tries", MAX_CORRECTIONS + 1) } else { String::new() };
                Err(Halt::Fail(format!(
                    "the answer of `{}` does not satisfy its output schema{tries}: {fault}",
                    self.run.worker
                )))
            }
        }
    }
}
