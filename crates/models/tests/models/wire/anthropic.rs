use std::collections::BTreeMap;

use serde_json::{Value, json};
use workforce_core::{Message, Reply, UserMessage};
use workforce_roster::{Format, Provider};

use super::mock::{KEY, Mock, events, ok};
use super::{request, step, tokens};

/// A block's start, deltas and stop.
fn block(start: Value, deltas: &[Value]) -> Vec<Value> {
    let mut frames = vec![json!({"type": "content_block_start", "content_block": start})];
    frames.extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "delta": delta})));
    frames.push(json!({"type": "content_block_stop"}));
    frames
}

pub(super) fn text(text: &str) -> Vec<Value> {
    block(json!({"type": "text", "text": ""}), &[json!({"type": "text_delta", "text": text})])
}

fn call(id: &str, pieces: &[&str]) -> Vec<Value> {
    let deltas: Vec<_> =
        pieces.iter().map(|piece| json!({"type": "input_json_delta", "partial_json": piece})).collect();
    block(json!({"type": "tool_use", "id": id, "name": "web_search", "input": {}}), &deltas)
}

fn whole(blocks: &[Vec<Value>], stop: &str) -> String {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 5});
    let start = json!({"type": "message_start", "message": {"usage": usage}});
    let end = json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}});
    events([vec![start], blocks.concat(), vec![end, json!({"type": "message_stop"})]].concat())
}

pub(super) fn says(words: &str) -> String {
    whole(&[text(words)], "end_turn")
}

#[tokio::test]
async fn the_request_has_cache_marks_at_any_spelling_of_the_address() {
    for path in ["", "/", "/v1", "/v1/"] {
        let mock = Mock::start([ok(says("Hi"))]).await;
        let model = mock.providers(path).model("anthropic/qwen3-max", &BTreeMap::new()).unwrap();
        assert_eq!(tokens(&step(&*model, &mut request()).await), [95, 80, 7]);
        let sent = &mock.sent()[0];
        assert_eq!(sent.uri, "/v1/messages");
        assert_eq!([&sent.headers["x-api-key"], &sent.headers["anthropic-version"]], [KEY, "2023-06-01"]);
        let mark = json!({"type": "ephemeral"});
        let expected = json!({
            "model": "qwen3-max", "stream": true, "max_tokens": 8192,
            "system": [{"type": "text", "text": "Be brief.", "cache_control": mark}],
            "tools": [{"name": "web_search", "description": "Searches.", "input_schema": {"type": "object"}, "cache_control": mark}],
            "messages": [{"role": "user", "content": [{"type": "text", "text": "Refund?\n\nSearch first.", "cache_control": mark}]}],
        });
        assert_eq!(sent.body, expected);
    }
}

#[tokio::test]
async fn the_prompt_only_grows_with_thinking_intact_and_results_together() {
    let thought = [json!({"thinking": "Hm"}), json!({"thinking": "m."}), json!({"signature": "sig"})];
    let redacted = json!({"type": "redacted_thinking", "data": "opaque"});
    let blocks = [
        block(json!({"type": "thinking", "thinking": ""}), &thought),
        block(redacted.clone(), &[]),
        text("\n"),
        call("a", &["", "{\"q\"", ":1}"]),
        call("functions.b:0", &[]),
    ];
    let mock = Mock::start([ok(whole(&blocks, "tool_use")), ok(says("Done.")), ok(super::openai::says("Hi"))]).await;
    let (model, mut request) = (mock.model("anthropic/claude-sonnet-4-5"), request());
    step(&*model, &mut request).await;
    step(&*model, &mut request).await;
    step(&*mock.model("openai/m"), &mut request).await;

    let sent = mock.sent();
    let [first, second] = [&sent[0].body, &sent[1].body];
    let unmarked = |body: &Value| {
        let prefix = json!([body["tools"], body["system"], body["messages"][0]]);
        prefix.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "")
    };
    assert_eq!(unmarked(first), unmarked(second));
    assert_eq!(second.to_string().matches("cache_control").count(), 3);
    let said = json!([
        {"type": "thinking", "thinking": "Hmm.", "signature": "sig"},
        redacted,
        {"type": "tool_use", "id": "a", "name": "web_search", "input": {"q": 1}},
        {"type": "tool_use", "id": "functions_b_0", "name": "web_search", "input": {}},
    ]);
    assert_eq!(second["messages"][1]["content"], said);
    let results = json!([
        {"type": "tool_result", "tool_use_id": "a", "content": "found"},
        {"type": "tool_result", "tool_use_id": "functions_b_0", "content": "broke", "is_error": true, "cache_control": {"type": "ephemeral"}},
    ]);
    assert_eq!(second["messages"][2], json!({"role": "user", "content": results}));
    assert!(!sent[2].body.to_string().contains("Hmm."), "another format is not sent the thinking");
}

#[tokio::test]
async fn a_block_closed_late_and_cut_arguments_both_give_calls() {
    let mut unclosed = call("a", &["{\"q\":1}"]);
    unclosed.pop();
    let mock = Mock::start([ok(whole(&[unclosed, call("b", &["{\"q"])], "max_tokens"))]).await;
    let reply = step(&*mock.model("anthropic/m"), &mut request()).await;
    assert!(reply.truncated);
    assert_eq!(reply.message.calls[0].arguments, json!({"q": 1}));
    assert_eq!(reply.message.calls[1].malformed.as_deref(), Some("{\"q"));
}

#[tokio::test]
async fn nothing_empty_is_sent() {
    let mock = Mock::start([ok(says("Hi"))]).await;
    let mut request = request();
    request.system.clear();
    request.messages.extend([Message::Assistant(Reply::text("").message), Message::User(UserMessage::new(" "))]);
    let provider = Provider { format: Format::Anthropic, parallel_tool_calls: Some(false), ..Provider::default() };
    step(&*mock.custom(provider), &mut request).await;
    let body = &mock.sent()[0].body;
    assert!(body.get("system").is_none());
    assert_eq!(body["messages"][1]["content"][0]["text"], "(empty)");
    assert_eq!(body["tool_choice"]["disable_parallel_tool_use"], true);
}
