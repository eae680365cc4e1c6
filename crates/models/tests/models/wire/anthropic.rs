use std::collections::BTreeMap;

use serde_json::{Value, json};
use workforce_core::model::{Message, Reply, UserMessage};
use workforce_models::Providers;
use workforce_roster::{Format, Provider};

use super::mock::{KEY, Mock, events, ok};
use super::{add_stored_reply, listen, objection, parameters, request, step, tokens};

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

fn thinking(signature: &str) -> Vec<Value> {
    let deltas = [
        json!({"type": "thinking_delta", "thinking": "Hm"}),
        json!({"type": "thinking_delta", "thinking": "m."}),
        json!({"type": "signature_delta", "signature": signature}),
    ];
    block(json!({"type": "thinking", "thinking": "", "signature": ""}), &deltas)
}

pub(super) fn call(id: &str, pieces: &[&str]) -> Vec<Value> {
    let deltas: Vec<_> =
        pieces.iter().map(|piece| json!({"type": "input_json_delta", "partial_json": piece})).collect();
    block(json!({"type": "tool_use", "id": id, "name": "web_search", "input": {}}), &deltas)
}

pub(super) fn whole(blocks: &[Vec<Value>], stop: &str) -> String {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 5, "output_tokens": 1});
    let message =
        json!({"id": "msg", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage});
    let mut frames = vec![json!({"type": "message_start", "message": message})];
    for (index, block) in blocks.iter().enumerate() {
        frames.extend(block.iter().cloned().map(|mut frame| {
            frame["index"] = index.into();
            frame
        }));
    }
    frames.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}}));
    frames.push(json!({"type": "message_stop"}));
    events(frames)
}

/// A reply that thinks, speaks and calls, twice over.
pub(super) fn calls() -> String {
    let blocks =
        [thinking("s1"), text("One."), call("a", &["{\"q\"", ":1}"]), thinking("s2"), text("Two."), call("b", &[])];
    whole(&blocks, "tool_use")
}

fn thinks(signature: &str) -> String {
    whole(&[thinking(signature), text("So.")], "end_turn")
}

/// The signatures of the thinking blocks in a request.
fn signatures(body: &Value) -> Vec<&str> {
    let blocks = body["messages"].as_array().unwrap().iter().flat_map(|message| message["content"].as_array().unwrap());
    blocks.filter_map(|block| block["signature"].as_str()).collect()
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
            "tools": [{"name": "web_search", "description": "Searches.", "input_schema": parameters(), "cache_control": mark}],
            "messages": [{"role": "user", "content": [{"type": "text", "text": "Refund?", "cache_control": mark}]}],
        });
        assert_eq!(sent.body, expected);
    }
}

#[tokio::test]
async fn the_prompt_only_grows_with_thinking_intact_and_results_together() {
    let redacted = json!({"type": "redacted_thinking", "data": "opaque"});
    let blocks = [
        thinking("sig"),
        block(redacted.clone(), &[]),
        text("\n"),
        call("a", &["", "{\"q\"", ":1}"]),
        call("functions.b:0", &[]),
    ];
    let mock = Mock::start([ok(whole(&blocks, "tool_use")), ok(says("Done.")), ok(super::openai::says("Hi"))]).await;
    let (model, mut request) = (mock.model("anthropic/claude-sonnet-5-5"), request());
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
    let mended_id = second["messages"][1]["content"][3]["id"].as_str().unwrap();
    assert!(mended_id.bytes().all(|byte| byte.is_ascii_alphanumeric()), "{mended_id}");
    let said = json!([
        {"type": "thinking", "thinking": "Hmm.", "signature": "sig"},
        redacted,
        {"type": "tool_use", "id": "a", "name": "web_search", "input": {"q": 1}},
        {"type": "tool_use", "id": mended_id, "name": "web_search", "input": {}},
    ]);
    assert_eq!(second["messages"][1]["content"], said);
    let results = json!([
        {"type": "tool_result", "tool_use_id": "a", "content": "found"},
        {"type": "tool_result", "tool_use_id": mended_id, "content": "broke", "is_error": true, "cache_control": {"type": "ephemeral"}},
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
    assert_eq!(body["messages"][0]["content"][0]["text"], "Refund?\n\n(empty)");
    assert_eq!(body["tool_choice"]["disable_parallel_tool_use"], true);
}

#[tokio::test]
async fn blocks_go_back_in_the_order_in_which_they_came() {
    let mock = Mock::start([ok(calls()), ok(says("Done."))]).await;
    let (model, mut request) = (mock.model("anthropic/m"), request());
    assert_eq!(step(&*model, &mut request).await.usage.cache_write_tokens, 5);
    step(&*model, &mut request).await;
    let expected = json!([
        {"type": "thinking", "thinking": "Hmm.", "signature": "s1"},
        {"type": "text", "text": "One."},
        {"type": "tool_use", "id": "a", "name": "web_search", "input": {"q": 1}},
        {"type": "thinking", "thinking": "Hmm.", "signature": "s2"},
        {"type": "text", "text": "Two."},
        {"type": "tool_use", "id": "b", "name": "web_search", "input": {}},
    ]);
    assert_eq!(mock.sent()[1].body["messages"][1]["content"], expected);
}

#[tokio::test]
async fn thinking_goes_back_only_under_the_prefix_that_it_was_made_under() {
    let changes: [fn(&mut workforce_core::model::Request); 3] = [
        |request| request.system.push('!'),
        |request| request.tools.clear(),
        |request| request.messages[0] = Message::User(UserMessage::new("A summary.")),
    ];
    for change in changes {
        let mock = Mock::start(["s1", "s2", "s3", "s4"].map(|signature| ok(thinks(signature)))).await;
        let (model, mut request) = (mock.model("anthropic/m"), request());
        for turn in 0..4 {
            if turn == 2 {
                change(&mut request);
            }
            step(&*model, &mut request).await;
            request.messages.push(Message::User(UserMessage::new("And?")));
        }
        let sent = mock.sent();
        let sent: Vec<_> = sent.iter().map(|one| signatures(&one.body)).collect();
        assert_eq!(sent, [vec![], vec!["s1"], vec![], vec!["s3"]]);
    }
}

#[tokio::test]
async fn refused_thinking_is_left_out_once_and_stays_out_in_another_process() {
    let refusal = || objection("messages.1.content.0: Invalid `signature` in `thinking` block.");
    let mock = Mock::start([ok(thinks("s1")), refusal(), ok(thinks("s2")), refusal(), refusal()]).await;
    let mut request = request();
    for _ in 0..2 {
        step(&*mock.model("anthropic/m"), &mut request).await;
        request.messages.push(Message::User(UserMessage::new("And?")));
    }
    assert!(listen(&*mock.model("anthropic/m"), &request).await.error().contains("Invalid `signature`"));
    let sent = mock.sent();
    let sent: Vec<_> = sent.iter().map(|one| signatures(&one.body)).collect();
    assert_eq!(sent, [vec![], vec!["s1"], vec![], vec!["s2"], vec![]]);
}

#[tokio::test]
async fn a_conversation_of_release_0_1_goes_on_without_its_thinking() {
    let mock = Mock::start([ok(says("Done."))]).await;
    let mut request = request();
    let block = json!({"type": "thinking", "thinking": "Hmm.", "signature": "old"});
    add_stored_reply(&mut request, json!({"provider": "anthropic", "format": "anthropic", "blocks": [block]}));
    step(&*mock.model("anthropic/m"), &mut request).await;
    let expected = json!([{"type": "text", "text": "Looking."}, {"type": "tool_use", "id": "a", "name": "web_search", "input": {}}]);
    assert_eq!(mock.sent()[0].body["messages"][1]["content"], expected);
}

#[tokio::test]
async fn an_auth_token_is_sent_as_a_bearer_token() {
    let mock = Mock::start([ok(says("Hi"))]).await;
    let address = mock.url.clone();
    let providers = Providers::with_env(move |name| match name {
        "ANTHROPIC_BASE_URL" => Some(address.clone()),
        "ANTHROPIC_AUTH_TOKEN" => Some(KEY.into()),
        _ => None,
    });
    step(&*providers.model("anthropic/m", &BTreeMap::new()).unwrap(), &mut request()).await;
    let sent = &mock.sent()[0];
    assert_eq!(sent.headers["authorization"], format!("Bearer {KEY}"));
    assert!(!sent.headers.contains_key("x-api-key"));
}
