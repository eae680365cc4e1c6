//! The OpenTelemetry conventions for generative AI. Their names still change, so every one of them is here.

use std::sync::LazyLock;

use serde_json::{Value, json};
use tracing::field::Empty;
use tracing::{Span, info_span};
use workforce_core::model::{AssistantMessage, Message, ToolCall, Usage};
use workforce_core::run::RunRecord;

pub(super) const CONVERSATION: &str = "gen_ai.conversation.id";
pub(super) const CALL_ID: &str = "gen_ai.tool.call.id";
pub(super) const INSTRUCTIONS: &str = "gen_ai.system_instructions";
pub(super) const INPUT: &str = "gen_ai.input.messages";
pub(super) const OUTPUT: &str = "gen_ai.output.messages";
pub(super) const ARGUMENTS: &str = "gen_ai.tool.call.arguments";
pub(super) const RESULT: &str = "gen_ai.tool.call.result";
pub(super) const ERROR_MESSAGE: &str = "otel.status_description";
pub(super) const OUTCOME: &str = "workforce.outcome";
const ERROR_TYPE: &str = "error.type";
const STATUS: &str = "otel.status_code";
const INPUT_TOKENS: &str = "gen_ai.usage.input_tokens";
const CACHED_TOKENS: &str = "gen_ai.usage.cache_read.input_tokens";
const OUTPUT_TOKENS: &str = "gen_ai.usage.output_tokens";
const CACHE_WRITE_TOKENS: &str = "gen_ai.usage.cache_creation.input_tokens";
const REASONING_TOKENS: &str = "gen_ai.usage.reasoning.output_tokens";
const UNPRICED_CALLS: &str = "workforce.unpriced_calls";
const COST: &str = "workforce.cost";

/// Whether the operator asked for message content on spans.
pub(super) static CAPTURES_CONTENT: LazyLock<bool> = LazyLock::new(|| {
    let asked = std::env::var("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT").unwrap_or_default();
    ["true", "span_only", "span_and_event"].iter().any(|yes| asked.trim().eq_ignore_ascii_case(yes))
});

/// A span of one operation, with the fields that all of them have.
macro_rules! operation {
    ($operation:literal, $subject:expr, $run:expr, $($fields:tt)*) => {
        info_span!(
            $operation,
            otel.name = format!("{} {}", $operation, $subject),
            gen_ai.operation.name = $operation,
            gen_ai.agent.name = $run.worker,
            workforce.run.id = $run.id.as_str(),
            { CONVERSATION } = Empty,
            { OUTCOME } = Empty,
            { STATUS } = Empty,
            { ERROR_TYPE } = Empty,
            { ERROR_MESSAGE } = Empty,
            $($fields)*
        )
    };
}

pub(super) fn run_span(run: &RunRecord) -> Span {
    operation!(
        "invoke_agent",
        run.worker,
        run,
        gen_ai.provider.name = run.setup.models.first().map(|model| provider_and_model(model).0),
        gen_ai.request.model = run.setup.models.first().map(|model| provider_and_model(model).1),
        { INPUT_TOKENS } = Empty,
        { CACHED_TOKENS } = Empty,
        { OUTPUT_TOKENS } = Empty,
        { CACHE_WRITE_TOKENS } = Empty,
        { REASONING_TOKENS } = Empty,
        { COST } = Empty,
        { UNPRICED_CALLS } = Empty,
        { INPUT } = Empty,
        { OUTPUT } = Empty,
    )
}

pub(super) fn model_span(run: &RunRecord, name: &str) -> Span {
    let (provider, model) = provider_and_model(name);
    operation!(
        "chat",
        model,
        run,
        otel.kind = "client",
        gen_ai.provider.name = provider,
        gen_ai.request.model = model,
        gen_ai.request.stream = true,
        { INPUT_TOKENS } = Empty,
        { CACHED_TOKENS } = Empty,
        { OUTPUT_TOKENS } = Empty,
        { CACHE_WRITE_TOKENS } = Empty,
        { REASONING_TOKENS } = Empty,
        { COST } = Empty,
        { UNPRICED_CALLS } = Empty,
        { INSTRUCTIONS } = Empty,
        { INPUT } = Empty,
        { OUTPUT } = Empty,
    )
}

pub(super) fn tool_span(run: &RunRecord, tool: &str) -> Span {
    operation!(
        "execute_tool",
        tool,
        run,
        gen_ai.tool.name = tool,
        "gen_ai.tool.type" = "function",
        { CALL_ID } = Empty,
        { ARGUMENTS } = Empty,
        { RESULT } = Empty,
    )
}

fn provider_and_model(name: &str) -> (&str, &str) {
    match name.split_once('/') {
        Some(("gemini", model)) => ("gcp.gemini", model),
        Some(parts) => parts,
        None => ("workforce", name),
    }
}

pub(super) fn record_usage(span: &Span, usage: &Usage) {
    // OpenTelemetry has no unsigned integer, and would send one as text.
    let signed = |count: u64| i64::try_from(count).unwrap_or(i64::MAX);
    span.record(INPUT_TOKENS, signed(usage.input_tokens)).record(CACHED_TOKENS, signed(usage.cached_tokens));
    span.record(OUTPUT_TOKENS, signed(usage.output_tokens)).record(COST, usage.known_cost());
    let others = [
        (CACHE_WRITE_TOKENS, usage.cache_write_tokens),
        (REASONING_TOKENS, usage.reasoning_tokens),
        (UNPRICED_CALLS, usage.unpriced_calls.into()),
    ];
    for (name, count) in others.into_iter().filter(|(_, count)| *count > 0) {
        span.record(name, signed(count));
    }
}

pub(super) fn record_error(span: &Span, kind: &str) {
    span.record(STATUS, "error").record(ERROR_TYPE, kind);
}

fn text_part(text: &str) -> Value {
    json!({"type": "text", "content": text})
}

fn reply_parts(reply: &AssistantMessage) -> Vec<Value> {
    let call =
        |call: &ToolCall| json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments});
    let text = (!reply.text.is_empty()).then(|| text_part(&reply.text));
    text.into_iter().chain(reply.calls.iter().map(call)).collect()
}

pub(super) fn instructions(system: &str) -> Value {
    json!([text_part(system)])
}

pub(super) fn input(messages: &[Message]) -> Value {
    let shaped = messages.iter().filter_map(|message| {
        let (role, parts) = match message {
            Message::User(user) => ("user", vec![text_part(&user.content())]),
            Message::Assistant(reply) => ("assistant", reply_parts(reply)),
            Message::Tool(result) => {
                ("tool", vec![json!({"type": "tool_call_response", "id": result.call_id, "response": result.content})])
            }
            _ => return None,
        };
        Some(json!({"role": role, "parts": parts}))
    });
    shaped.collect()
}

pub(super) fn output(reply: &AssistantMessage, truncated: bool) -> Value {
    let reason = match (truncated, reply.calls.is_empty()) {
        (true, _) => "length",
        (false, true) => "stop",
        (false, false) => "tool_call",
    };
    json!([{"role": "assistant", "parts": reply_parts(reply), "finish_reason": reason}])
}
