//! One call of a run's models: the budget, falling back through the list, and reading the reply.

use std::borrow::Cow;
use std::time::Instant;

use parking_lot::Mutex;
use tracing::Instrument;
use workforce_core::failure::Failure;
use workforce_core::model::{AssistantMessage, Message, Model, ModelError, Progress, Purpose, Reply, Request, Usage};
use workforce_core::reply::{StreamFilter, interpret, restore_reasoning};
use workforce_core::run::{ModelCall, Step, estimate_request};
use workforce_core::text::{estimate_tokens, one_line};
use workforce_models::OFFLINE;

use super::{Driver, Halt, millis};
use crate::Error;
use crate::events::Transient;
use crate::telemetry::ModelWatch;
use crate::world::models::price_help;

/// The most characters of a refusal that an error quotes.
const MAX_REFUSAL_CHARS: usize = 1000;

pub(super) enum Response {
    Replied(Box<AssistantMessage>, ModelCall),
    /// The provider says, in these words, that the request does not fit the context.
    Overflow(String),
}

/// Why one model of the list gave nothing to go on with.
enum Miss {
    Error(ModelError),
    Refusal(String),
}

impl Miss {
    fn describe(&self) -> String {
        match self {
            Self::Error(error) => error.to_string(),
            Self::Refusal(words) => words.clone(),
        }
    }
}

impl Driver {
    /// Makes one model call, with the app's hooks before and after it.
    pub(super) async fn ask(&self, request: &mut Request) -> Result<Response, Halt> {
        request.run = self.run.id.to_string();
        if self.hooks().is_empty() {
            return self.ask_lineup(request).await;
        }
        let response = match self.released_reply(request)? {
            Some((reply, by)) => Response::Replied(Box::new(reply), by),
            None => {
                let mut response = Box::pin(self.ask_lineup(&mut self.screen_request(request).await?)).await?;
                if let Response::Replied(reply, by) = &mut response {
                    self.screen_reply(request, reply, by).await?;
                }
                response
            }
        };
        if let Response::Replied(reply, _) = &response
            && request.purpose == Purpose::Turn
            && !self.streams()
            && !reply.text.is_empty()
        {
            self.emit(Transient::Text(reply.text.clone()));
        }
        Ok(response)
    }

    /// Whether a reply's text is shown before the hooks have seen it.
    fn streams(&self) -> bool {
        self.hooks().iter().all(|hook| hook.allows_streaming())
    }

    /// Makes one model call within the budget, falling back through the lineup.
    async fn ask_lineup(&self, request: &mut Request) -> Result<Response, Halt> {
        let lineup = self.lineup.as_ref().map_err(|fault| Halt::Fail(Failure::Model, fault.clone()))?;
        self.load_attachments(&mut request.messages).await?;
        self.take_step(lineup.models.iter().map(|model| model.name())).await?;
        let prompt = if request.purpose == Purpose::Turn { self.keep_prompt(&request.system).await? } else { None };
        let mut misses: Vec<Miss> = Vec::new();
        for model in &lineup.models {
            if let Some(miss) = misses.last() {
                self.emit_retry(&format!("{}; falling back to {}", miss.describe(), model.name()), 0);
            }
            let of_alias = self.run.setup.alias_settings.get(model.name()).copied().unwrap_or_default();
            request.settings = self.run.setup.settings.or(self.profile.policy.model_settings).or(of_alias);
            request.context_tokens = self.world().snapshot().catalog.roster.config.context.get(model.name()).copied();
            match self.call_model(&**model, request).await {
                Err(error) => misses.push(Miss::Error(error)),
                Ok((Reply { refusal: Some(words), .. }, by)) => {
                    let mut reason = format!("{} refused: {}", model.name(), one_line(&words, MAX_REFUSAL_CHARS));
                    self.secrets().redact(&mut reason);
                    self.record(Step::Discarded { reason: reason.clone(), by }).await?;
                    misses.push(Miss::Refusal(reason));
                }
                Ok((reply, by)) => return Ok(Response::Replied(Box::new(reply.message), ModelCall { prompt, ..by })),
            }
        }
        let error = misses.iter().map(Miss::describe).collect::<Vec<_>>().join("; ");
        if misses.iter().any(|miss| matches!(miss, Miss::Refusal(_))) {
            Err(Halt::Fail(Failure::Refusal, error))
        } else if misses.iter().any(|miss| matches!(miss, Miss::Error(ModelError::ContextOverflow(_)))) {
            Ok(Response::Overflow(error))
        } else if misses.iter().any(|miss| matches!(miss, Miss::Error(ModelError::Unavailable(_)))) {
            self.meter.return_step();
            Err(Halt::Outage(error))
        } else {
            Err(Halt::Fail(Failure::Model, error))
        }
    }

    /// Takes one step from the budget, for a call of any of `models`.
    async fn take_step(&self, mut models: impl Iterator<Item = &str> + Send) -> Result<(), Halt> {
        let snapshot = self.world().snapshot();
        let config = &snapshot.catalog.roster.config;
        let user = self.run.setup.principal.user.as_ref().filter(|_| config.user_limits.cost.is_some());
        if (self.meter.limits_cost() || user.is_some())
            && let Some(name) = models.find(|name| !self.world().app.models.has_price(name, config))
        {
            let help = price_help(name);
            return Err(Halt::Fail(
                Failure::Budget,
                format!("a limit on cost cannot be kept, because `{name}` has no price; {help}"),
            ));
        }
        if let Some(user) = user {
            match self.world().users.check_cost(user, config.user_limits).await {
                Err(Error::Limit(why)) => return Err(Halt::Fail(Failure::Budget, why)),
                checked => checked?,
            }
        }
        // A call that was put off has been counted.
        let was_deferred = || {
            let is_call = |step: &&Step| step.model_call().is_some() || matches!(step, Step::Deferred { .. });
            matches!(self.log().steps.iter().rfind(is_call), Some(Step::Deferred { .. }))
        };
        if self.meter.limits_tree_steps() && !was_deferred() {
            let _turn = self.services.counting.lock(self.run.id.top()).await;
            self.meter.has_taken(0, self.count("steps").await?);
            return Ok(self.meter.take_step(self.is_summing_up())?);
        }
        Ok(self.meter.take_step(self.is_summing_up())?)
    }

    fn emit_retry(&self, reason: &str, wait_ms: u64) {
        let mut reason = reason.to_owned();
        self.secrets().redact(&mut reason);
        self.emit(Transient::Retrying { reason, wait_ms });
    }

    /// Calls one model, passes its text on as it comes, and counts what it used.
    async fn call_model(&self, model: &dyn Model, request: &Request) -> Result<(Reply, ModelCall), ModelError> {
        let request = with_reasoning_for(model.name(), request);
        let filter = Mutex::new(StreamFilter::default());
        let show = |text: &str| {
            if request.purpose == Purpose::Turn && !text.is_empty() && self.streams() {
                self.emit(Transient::Text(text.to_owned()));
            }
        };
        let progress = |progress: Progress<'_>| match progress {
            Progress::Text(piece) => show(&filter.lock().push(piece)),
            Progress::Retry(reason, wait) => {
                *filter.lock() = StreamFilter::default();
                self.emit_retry(reason, millis(wait));
            }
            Progress::Warning(message) => self.emit(Transient::Notice(message.to_owned())),
            _ => {}
        };

        let started = Instant::now();
        let watch = ModelWatch::start(self.recorder(), &self.run, model.name(), &request);
        let reply = match model.reply(&request, &progress).instrument(watch.span()).await {
            Ok(reply) => reply,
            Err(error) => {
                watch.failed(&error);
                return Err(error);
            }
        };
        let usage = self.usage_of(model.name(), &request, &reply);
        self.meter.spend(usage);
        let mut reply = interpret(reply, model.name(), &request, self.output.as_ref());
        if reply.refusal.is_none() && !reply.has_unreadable_call {
            show(filter.lock().finish(&reply.message.text));
        }
        self.secrets().redact_reply(&mut reply.message);
        let by = ModelCall {
            model: model.name().to_owned(),
            usage,
            millis: millis(started.elapsed()),
            truncated: reply.truncated,
            has_unreadable_call: reply.has_unreadable_call,
            prompt: None,
        };
        watch.replied(&reply.message, &by);
        Ok((reply, by))
    }

    fn usage_of(&self, model: &str, request: &Request, reply: &Reply) -> Usage {
        let mut usage = reply.usage;
        // A server that reports no usage must not escape a budget.
        if usage.tokens() == 0 && model != OFFLINE {
            usage.input_tokens = estimate_request(request);
            usage.output_tokens = estimate_tokens(&serde_json::to_string(&reply.message).unwrap_or_default());
        }
        usage.steps = 1;
        let snapshot = self.world().snapshot();
        let cost = self.world().app.models.cost(model, &usage, &snapshot.catalog.roster.config);
        usage.cost = cost.unwrap_or_default();
        usage.unpriced_calls = cost.is_none().into();
        usage
    }
}

/// `request` as `model` is sent it: with the `<think>` blocks that its own provider wrote, and no others.
fn with_reasoning_for<'a>(model: &str, request: &'a Request) -> Cow<'a, Request> {
    let has_reasoning = |message: &Message| matches!(message, Message::Assistant(reply) if reply.reasoning.is_some());
    let mut request = Cow::Borrowed(request);
    if request.messages.iter().any(has_reasoning) {
        restore_reasoning(&mut request.to_mut().messages, model);
    }
    request
}
