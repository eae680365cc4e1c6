//! Guards that follow one piece of work. One that is dropped early reports the work as interrupted.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::Value;
use tracing::Span;
use workforce_core::{
    AssistantMessage, Ending, Message, ModelCall, ModelError, Reply, Request, RunRecord, Status, ToolCall, ToolResult,
    Usage, UserMessage,
};

use super::{Measure, Work, gen_ai};
use crate::api::outcome::as_text;
use crate::engine::Engine;

/// Stands for a tool that the worker does not have, so that a model cannot invent span names or labels.
const UNKNOWN_TOOL: &str = "(unknown)";

struct Watch<'a> {
    engine: &'a Engine,
    run: &'a RunRecord,
    span: Span,
    work: Work<'a>,
    outcome: &'static str,
    since: Instant,
}

impl<'a> Watch<'a> {
    fn new(engine: &'a Engine, run: &'a RunRecord, work: Work<'a>, span: Span) -> Self {
        let watch = Self { engine, run, span, work, outcome: Status::Interrupted.as_str(), since: Instant::now() };
        run.conversation.iter().for_each(|(id, _)| watch.text(gen_ai::CONVERSATION, id));
        watch
    }

    /// Records text that came from outside, with no key in it.
    fn text(&self, field: &str, text: &str) {
        if !self.span.is_disabled() {
            let mut text = text.to_owned();
            self.engine.edition().secrets.redact(&mut text);
            self.span.record(field, text.as_str());
        }
    }

    /// Records content, if the operator asked for it.
    fn content(&self, field: &str, content: impl FnOnce() -> Value) {
        if !self.span.is_disabled() && *gen_ai::CAPTURES_CONTENT {
            let mut content = content();
            // JSON's escapes could hide a key from the pass over the whole text.
            self.engine.edition().secrets.redact_json(&mut content);
            self.text(field, &as_text(&content));
        }
    }

    /// An error's message may quote a prompt or a result, so it counts as content.
    fn fail(&mut self, outcome: &'static str, kind: &str, message: impl FnOnce() -> String) {
        self.outcome = outcome;
        gen_ai::record_error(&self.span, kind);
        self.content(gen_ai::ERROR_MESSAGE, || message().into());
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let Self { work, outcome, .. } = *self;
        self.span.record(gen_ai::OUTCOME, outcome);
        self.engine.telemetry.tell(Measure { work, worker: &self.run.worker, outcome, time: self.since.elapsed() });
    }
}

/// A run, for as long as one driver drives it.
pub(crate) struct RunWatch<'a>(Watch<'a>);

impl<'a> RunWatch<'a> {
    pub(crate) fn start(engine: &'a Engine, run: &'a RunRecord) -> Self {
        let watch = Watch::new(engine, run, Work::Run, gen_ai::run_span(run));
        watch.content(gen_ai::INPUT, || gen_ai::input(&[Message::User(UserMessage::new(&run.setup.task))]));
        engine.telemetry.in_flight.fetch_add(1, Ordering::Relaxed);
        Self(watch)
    }

    pub(crate) fn span(&self) -> Span {
        self.0.span.clone()
    }

    /// Counts `time` too, which the run has worked on any node.
    pub(crate) fn after(mut self, time: Duration) -> Self {
        self.0.since = self.0.since.checked_sub(time).unwrap_or(self.0.since);
        self
    }

    /// The infrastructure failed, and left the run to be resumed.
    pub(crate) fn broke(mut self, fault: &crate::Error) {
        self.0.fail(Status::Interrupted.as_str(), "system", || fault.to_string());
    }

    /// The run ended, or waits if there is no `ending`. `usage` is what it used under this driver.
    pub(crate) fn stopped(mut self, ending: Option<&Ending>, usage: Usage, worked_ms: u64) {
        let watch = &mut self.0;
        gen_ai::record_usage(&watch.span, &usage);
        match ending {
            None => {
                watch.outcome = Status::Waiting.as_str();
                return;
            }
            Some(Ending::Cancelled) => watch.outcome = Status::Cancelled.as_str(),
            Some(Ending::Failed { error, .. }) => watch.fail(Status::Failed.as_str(), "run_failed", || error.clone()),
            Some(Ending::Completed { output, truncated }) => {
                watch.outcome = Status::Completed.as_str();
                let reply = || Reply::text(as_text(output).into_owned()).message;
                watch.content(gen_ai::OUTPUT, || gen_ai::output(&reply(), *truncated));
            }
        }
        let mut total = watch.run.usage;
        total += usage;
        tracing::info!(
            run = watch.run.id,
            worker = watch.run.worker,
            status = watch.outcome,
            millis = worked_ms,
            input_tokens = total.input_tokens,
            output_tokens = total.output_tokens,
            "a run finished"
        );
    }
}

impl Drop for RunWatch<'_> {
    fn drop(&mut self) {
        self.0.engine.telemetry.in_flight.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A call of one model.
pub(crate) struct ModelWatch<'a>(Watch<'a>);

impl<'a> ModelWatch<'a> {
    pub(crate) fn start(engine: &'a Engine, run: &'a RunRecord, model: &'a str, request: &Request) -> Self {
        let work = Work::Model { model, usage: Usage::default() };
        let watch = Watch::new(engine, run, work, gen_ai::model_span(run, model));
        watch.content(gen_ai::INSTRUCTIONS, || gen_ai::instructions(&request.system));
        watch.content(gen_ai::INPUT, || gen_ai::input(&request.messages));
        Self(watch)
    }

    pub(crate) fn span(&self) -> Span {
        self.0.span.clone()
    }

    pub(crate) fn failed(mut self, fault: &ModelError) {
        let kind = match fault {
            ModelError::Setup(_) => "setup",
            ModelError::ContextOverflow(_) => "context_overflow",
            _ => "model_failed",
        };
        self.0.fail("error", kind, || fault.to_string());
    }

    pub(crate) fn replied(mut self, reply: &AssistantMessage, by: &ModelCall) {
        if let Work::Model { usage, .. } = &mut self.0.work {
            *usage = by.usage;
        }
        self.0.outcome = "ok";
        gen_ai::record_usage(&self.0.span, &by.usage);
        self.0.content(gen_ai::OUTPUT, || gen_ai::output(reply, by.truncated));
    }
}

/// A tool call that no longer waits for approval.
pub(crate) struct ToolWatch<'a> {
    watch: Watch<'a>,
    is_refused: bool,
}

impl<'a> ToolWatch<'a> {
    /// `tool` is the tool that `call` reaches, if the worker has one such.
    pub(crate) fn start(
        engine: &'a Engine,
        run: &'a RunRecord,
        call: &ToolCall,
        tool: Option<&'a str>,
        is_refused: bool,
    ) -> Self {
        let tool = tool.unwrap_or(UNKNOWN_TOOL);
        let watch = Watch::new(engine, run, Work::Tool { tool }, gen_ai::tool_span(run, tool));
        watch.text(gen_ai::CALL_ID, &call.id);
        watch.content(gen_ai::ARGUMENTS, || call.arguments.clone());
        Self { watch, is_refused }
    }

    pub(crate) fn span(&self) -> Span {
        self.watch.span.clone()
    }

    /// The delegate that it started waits for a person.
    pub(crate) fn waits(mut self) {
        self.watch.outcome = Status::Waiting.as_str();
    }

    pub(crate) fn returned(self, result: &ToolResult) {
        let Self { mut watch, is_refused } = self;
        match (result.is_error, is_refused) {
            (true, true) => watch.fail("refused", "refused", || result.content.clone()),
            (true, false) => watch.fail("error", "tool_error", || result.content.clone()),
            (false, _) => {
                watch.outcome = "ok";
                watch.content(gen_ai::RESULT, || result.content.as_str().into());
            }
        }
    }
}
