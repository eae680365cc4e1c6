//! Guards that follow one piece of work. One that is dropped early reports the work as interrupted.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::Value;
use tracing::Span;
use workforce_core::model::{
    AssistantMessage, Message, ModelError, Reply, Request, ToolCall, ToolResult, Usage, UserMessage,
};
use workforce_core::run::{Ending, ModelCall, RunRecord, Status};

use super::{Measure, Telemetry, Work, gen_ai};
use crate::outcome::as_text;
use crate::secrets::Secrets;

/// Stands for a tool that the worker does not have, so that a model cannot invent span names or labels.
const UNKNOWN_TOOL: &str = "(unknown)";

/// Where measures go, and the secrets to keep out of spans.
pub(crate) struct Recorder {
    pub(crate) telemetry: Arc<Telemetry>,
    pub(crate) secrets: Arc<Secrets>,
}

/// A [`Work`] that owns its names, since the watch of a delegation outlives the step that began it.
enum Subject {
    Run,
    Model(String, Usage),
    Tool(String),
}

struct Watch {
    recorder: Recorder,
    worker: String,
    span: Span,
    subject: Subject,
    outcome: &'static str,
    since: Instant,
}

impl Watch {
    fn new(recorder: Recorder, run: &RunRecord, subject: Subject, span: Span) -> Self {
        let outcome = Status::Interrupted.as_str();
        let watch = Self { recorder, worker: run.worker.clone(), span, subject, outcome, since: Instant::now() };
        if let Some((conversation, _)) = &run.conversation {
            watch.text(gen_ai::CONVERSATION, conversation);
        }
        watch
    }

    /// Records text that came from outside, with no key in it.
    fn text(&self, field: &str, text: &str) {
        if !self.span.is_disabled() {
            let mut text = text.to_owned();
            self.recorder.secrets.redact(&mut text);
            self.span.record(field, text.as_str());
        }
    }

    /// Records content, if the operator asked for it.
    fn content(&self, field: &str, content: impl FnOnce() -> Value) {
        if !self.span.is_disabled() && *gen_ai::CAPTURES_CONTENT {
            let mut content = content();
            // JSON's escapes could hide a key from the pass over the whole text.
            self.recorder.secrets.redact_json(&mut content);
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

impl Drop for Watch {
    fn drop(&mut self) {
        let work = match &self.subject {
            Subject::Run => Work::Run,
            Subject::Model(model, usage) => Work::Model { model, usage: *usage },
            Subject::Tool(tool) => Work::Tool { tool },
        };
        self.span.record(gen_ai::OUTCOME, self.outcome);
        let measure = Measure { work, worker: &self.worker, outcome: self.outcome, time: self.since.elapsed() };
        self.recorder.telemetry.report(measure);
    }
}

/// A run, for as long as one driver drives it.
pub(crate) struct RunWatch(Watch);

impl RunWatch {
    pub(crate) fn start(recorder: Recorder, run: &RunRecord) -> Self {
        let watch = Watch::new(recorder, run, Subject::Run, gen_ai::run_span(run));
        watch.content(gen_ai::INPUT, || gen_ai::input(&[Message::User(UserMessage::new(&run.setup.task))]));
        watch.recorder.telemetry.in_flight.fetch_add(1, Ordering::Relaxed);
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
    pub(crate) fn broke(mut self, error: &crate::Error) {
        self.0.fail(Status::Interrupted.as_str(), "system", || error.to_string());
    }

    /// The run ended, or waits if there is no `ending`. `usage` is what it used under this driver.
    pub(crate) fn stopped(mut self, run: &RunRecord, ending: Option<&Ending>, usage: Usage, worked_ms: u64) {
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
        let mut total = run.usage;
        total += usage;
        tracing::info!(
            run = run.id.as_str(),
            worker = run.worker,
            status = watch.outcome,
            millis = worked_ms,
            input_tokens = total.input_tokens,
            output_tokens = total.output_tokens,
            "a run finished"
        );
    }
}

impl Drop for RunWatch {
    fn drop(&mut self) {
        self.0.recorder.telemetry.in_flight.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A call of one model.
pub(crate) struct ModelWatch(Watch);

impl ModelWatch {
    pub(crate) fn start(recorder: Recorder, run: &RunRecord, model: &str, request: &Request) -> Self {
        let subject = Subject::Model(model.to_owned(), Usage::default());
        let watch = Watch::new(recorder, run, subject, gen_ai::model_span(run, model));
        watch.content(gen_ai::INSTRUCTIONS, || gen_ai::instructions(&request.system));
        watch.content(gen_ai::INPUT, || gen_ai::input(&request.messages));
        Self(watch)
    }

    pub(crate) fn span(&self) -> Span {
        self.0.span.clone()
    }

    pub(crate) fn failed(mut self, error: &ModelError) {
        let kind = match error {
            ModelError::Setup(_) => "setup",
            ModelError::ContextOverflow(_) => "context_overflow",
            ModelError::Unavailable(_) => "unavailable",
            _ => "model_failed",
        };
        self.0.fail("error", kind, || error.to_string());
    }

    pub(crate) fn replied(mut self, reply: &AssistantMessage, by: &ModelCall) {
        if let Subject::Model(_, usage) = &mut self.0.subject {
            *usage = by.usage;
        }
        self.0.outcome = "ok";
        gen_ai::record_usage(&self.0.span, &by.usage);
        self.0.content(gen_ai::OUTPUT, || gen_ai::output(reply, by.truncated));
    }
}

/// A tool call that no longer waits for approval.
pub(crate) struct ToolWatch {
    watch: Watch,
    is_refused: bool,
}

impl ToolWatch {
    /// `tool` is the tool that `call` reaches, if the worker has one such.
    pub(crate) fn start(
        recorder: Recorder,
        run: &RunRecord,
        call: &ToolCall,
        tool: Option<&str>,
        is_refused: bool,
    ) -> Self {
        let tool = tool.unwrap_or(UNKNOWN_TOOL);
        let watch = Watch::new(recorder, run, Subject::Tool(tool.to_owned()), gen_ai::tool_span(run, tool));
        watch.text(gen_ai::CALL_ID, &call.id);
        watch.content(gen_ai::ARGUMENTS, || call.arguments.clone());
        Self { watch, is_refused }
    }

    pub(crate) fn span(&self) -> Span {
        self.watch.span.clone()
    }

    /// The call has no result yet, and waits.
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
