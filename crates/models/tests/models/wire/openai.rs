use std::collections::BTreeMap;
use std::time::Duration;

use axum::body::Bytes;
use serde_json::{Value, json};
use workforce_roster::Provider;

use super::mock::{KEY, Mock, events, ok, paced};
use super::{add_stored_reply, listen, objection, parameters, request, step, tokens};

fn chunk(choices: Value, usage: Value) -> Value {
    json!({"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices, "usage": usage})
}

pub(super) fn delta(delta: Value) -> Value {
    chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), Value::Null)
}

pub(super) fn finish(reason: &str) -> Value {
    chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}]), Value::Null)
}

pub(super) fn whole(frames: impl IntoIterator<Item = Value>) -> String {
    events(frames) + "data: [DONE]\n\n"
}

/// A reply that makes two calls.
pub(super) fn calls() -> String {
    let usage = json!({
        "prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107,
        "prompt_tokens_details": {"cached_tokens": 64},
    });
    let frames = [call(0, "a", "{\"q\""), more(0, ":1}"), call(1, "b", "{}"), finish("tool_calls")];
    whole(frames.into_iter().chain([chunk(json!([]), usage)]))
}

pub(super) fn says(text: &str) -> String {
    whole([delta(json!({"content": text})), finish("stop")])
}

pub(super) fn call(index: impl Into<Value>, id: &str, arguments: &str) -> Value {
    let function = json!({"name": "web_search", "arguments": arguments});
    delta(json!({"tool_calls": [{"index": index.into(), "id": id, "type": "function", "function": function}]}))
}

fn more(index: impl Into<Value>, arguments: &str) -> Value {
    delta(json!({"tool_calls": [{"index": index.into(), "function": {"arguments": arguments}}]}))
}

#[tokio::test]
async fn the_request_is_chat_completions_at_any_address_but_openais() {
    for name in ["gpt-5-codex", "gpt-6", "claude-x", "mistral-medium", "qwen3-max", "maker/model:8b", "a::b"] {
        let mock = Mock::start([ok(says("Hi"))]).await;
        let model = mock.providers("/v1/").model(&format!("openai/{name}"), &BTreeMap::new()).unwrap();
        step(&*model, &mut request()).await;
        let sent = &mock.sent()[0];
        assert_eq!(sent.uri, "/v1/chat/completions");
        assert_eq!(sent.headers["authorization"], format!("Bearer {KEY}"));
        let tool = json!({"name": "web_search", "description": "Searches.", "parameters": parameters()});
        let expected = json!({
            "model": name, "stream": true, "stream_options": {"include_usage": true},
            "tools": [{"type": "function", "function": tool}],
            "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Refund?"}],
        });
        assert_eq!(sent.body, expected);
    }
}

#[tokio::test]
async fn the_prompt_only_grows_and_reasoning_goes_back() {
    let counts = json!({"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 64}});
    let first = whole([
        delta(json!({"reasoning_content": "Hmm."})),
        call(0, "a", "{\"q\""),
        call(1, "b", ""),
        more(0, ":1}"),
        finish("tool_calls"),
        json!({"choices": [], "usage": counts}),
    ]);
    let mock = Mock::start([ok(first), ok(says("Five days.")), ok(says("Yes."))]).await;
    let (model, mut request) = (mock.model("openai/m"), request());
    assert_eq!(tokens(&step(&*model, &mut request).await), [100, 64, 7]);
    assert_eq!(listen(&*model, &request).await.text, "Five days.");
    listen(&*mock.model("openrouter/m"), &request).await.outcome.unwrap();

    let sent = mock.sent();
    let messages = sent[1].body["messages"].as_array().unwrap();
    assert_eq!(sent[0].body["tools"].to_string(), sent[1].body["tools"].to_string());
    assert_eq!(sent[0].body["messages"].to_string(), json!(messages[..2]).to_string());
    assert_eq!(messages[2]["reasoning_content"], "Hmm.");
    assert_eq!(messages[2]["tool_calls"][0]["function"]["arguments"], "{\"q\":1}");
    assert_eq!(messages[2]["tool_calls"][1]["function"]["arguments"], "{}");
    assert_eq!(messages[4], json!({"role": "tool", "tool_call_id": "b", "content": "broke"}));
    assert!(!sent[2].body.to_string().contains("Hmm."), "another provider is not sent the reasoning");
}

#[tokio::test]
async fn cut_arguments_are_kept_apart_and_never_sent_back() {
    let mock = Mock::start([ok(whole([call(0, "a", "{\"q\": \"ref"), finish("length")])), ok(says("Sorry."))]).await;
    let (model, mut request) = (mock.model("openai/m"), request());
    let reply = step(&*model, &mut request).await;
    assert!(reply.truncated);
    assert_eq!(reply.message.calls[0].malformed.as_deref(), Some("{\"q\": \"ref"));
    step(&*model, &mut request).await;
    assert_eq!(mock.sent()[1].body["messages"][2]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn calls_are_told_apart_however_they_are_indexed() {
    for [a, b] in [[json!(1), json!(2)], [json!(0), json!(0)], [json!(null), json!(null)], [json!(0), json!(u32::MAX)]]
    {
        let frames = [call(a.clone(), "a", "{\"q\""), more(a, ":1}"), call(b, "b", "{\"q\":2}"), finish("tool_calls")];
        let mock = Mock::start([ok(whole(frames))]).await;
        let calls = step(&*mock.model("openai/m"), &mut request()).await.message.calls;
        let calls: Vec<_> = calls.iter().map(|call| format!("{} {}", call.id, call.arguments)).collect();
        assert_eq!(calls, ["a {\"q\":1}", "b {\"q\":2}"]);
    }
}

#[tokio::test]
async fn openrouters_reasoning_details_go_back_whole() {
    let detail = |text: &str, signature: Option<&str>| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let first = events([
        delta(json!({"reasoning": "Hm", "reasoning_details": [detail("Hm", None)]})),
        delta(json!({"reasoning": "m.", "reasoning_details": [detail("m.", Some("sig"))]})),
        call(0, "a", "{}"),
        finish("tool_calls"),
        json!({"choices": [{"delta": {"content": ""}}], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}),
    ]);
    let mock = Mock::start([ok(first), ok(says("Done."))]).await;
    let (model, mut request) = (mock.model("openrouter/maker/m"), request());
    assert_eq!(tokens(&step(&*model, &mut request).await), [9, 0, 2]);
    step(&*model, &mut request).await;
    assert_eq!(mock.sent()[1].body["messages"][2]["reasoning_details"], json!([detail("Hmm.", Some("sig"))]));
}

#[tokio::test]
async fn a_custom_provider_sends_its_settings_and_not_the_built_in_key() {
    let mock = Mock::start([ok(says("Hi"))]).await;
    let model = mock.custom(Provider {
        base_url: "/own?api-version=1".into(),
        max_tokens: Some(50),
        temperature: Some(0.5),
        parallel_tool_calls: Some(false),
        ..Provider::default()
    });
    step(&*model, &mut request()).await;
    let sent = &mock.sent()[0];
    assert_eq!(sent.uri, "/own/chat/completions?api-version=1");
    assert!(!sent.headers.contains_key("authorization"));
    let settings = ["max_tokens", "temperature", "parallel_tool_calls"].map(|key| &sent.body[key]);
    assert_eq!(json!(settings), json!([50, 0.5, false]));
}

#[tokio::test]
async fn a_reply_may_be_split_at_any_byte() {
    let bytes = says("né 日本").replace('\n', "\r\n").bytes().map(|byte| Bytes::from(vec![byte])).collect();
    let mock = Mock::start([paced(bytes, Duration::ZERO)]).await;
    assert_eq!(step(&*mock.model("openai/m"), &mut request()).await.message.text, "né 日本");
}

#[tokio::test]
async fn models_of_one_providers_share_a_connection() {
    let mock = Mock::start((0..3).map(|_| ok(says("Hi")))).await;
    let providers = mock.providers("");
    for _ in 0..3 {
        step(&*providers.model("openai/m", &BTreeMap::new()).unwrap(), &mut request()).await;
    }
    let sent = mock.sent();
    assert!(sent.iter().all(|one| one.peer == sent[0].peer));
}

#[tokio::test]
async fn what_a_server_adds_goes_back_under_its_own_name_or_not_at_all() {
    let signature = json!({"google": {"thought_signature": "sig"}});
    let mut signed = call(0, "a", "{}");
    signed["choices"][0]["delta"]["tool_calls"][0]["extra_content"] = signature.clone();
    let first = whole([delta(json!({"reasoning": "Hmm."})), signed, finish("tool_calls")]);
    let refusal = objection(
        "'messages.2' : for 'role:assistant' the following must be satisfied[property 'reasoning' is unsupported]",
    );
    let mock = Mock::start([ok(first.clone()), refusal, ok(first), ok(says("Done."))]).await;
    let (model, mut request) = (mock.model("openai/m"), request());
    for _ in 0..3 {
        step(&*model, &mut request).await;
    }
    let sent = mock.sent();
    let reply = &sent[1].body["messages"][2];
    assert_eq!([&reply["reasoning"], &reply["reasoning_content"]], [&json!("Hmm."), &Value::Null]);
    assert_eq!(reply["tool_calls"][0]["extra_content"], signature);
    assert!(sent[2..].iter().all(|later| !later.body.to_string().contains("Hmm.")));
}

#[tokio::test]
async fn reasoning_that_release_0_1_stored_goes_back() {
    let mock = Mock::start([ok(says("Done."))]).await;
    let mut request = request();
    add_stored_reply(&mut request, json!({"provider": "openai", "format": "openai", "text": "Hmm."}));
    step(&*mock.model("openai/m"), &mut request).await;
    assert_eq!(mock.sent()[0].body["messages"][2]["reasoning_content"], "Hmm.");
}

#[tokio::test]
async fn only_claude_through_openrouter_gets_cache_marks() {
    for (name, marks) in
        [("openrouter/anthropic/claude-sonnet-5.5", 2), ("openrouter/openai/m", 0), ("openai/claude", 0)]
    {
        let mock = Mock::start([ok(says("Hi"))]).await;
        step(&*mock.model(name), &mut request()).await;
        assert_eq!(mock.sent()[0].body.to_string().matches(r#""cache_control":{"type":"ephemeral"}"#).count(), marks);
    }
}

#[tokio::test]
async fn a_gateway_gets_its_headers_and_their_variables_stay_out_of_errors() {
    let mock = Mock::start([objection(&format!("no team has {KEY}"))]).await;
    let headers = [("X-Gateway", "Key ${GATEWAY_KEY}"), ("X-Team", "${TEAM:-support}")];
    let headers = headers.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let heard = listen(&*mock.custom(Provider { headers, ..Provider::default() }), &request()).await;
    assert_eq!(heard.error(), "openai/m: HTTP 400: no team has [redacted]");
    let sent = &mock.sent()[0];
    assert_eq!(sent.headers["x-gateway"], format!("Key {KEY}"));
    assert_eq!(sent.headers["x-team"], "support");
}
