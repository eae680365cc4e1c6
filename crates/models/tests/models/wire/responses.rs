use serde_json::{Value, json};

use super::mock::{KEY, Mock, events, ok};
use super::{objection, parameters, request, step, tokens};

pub(super) fn message(content: Value) -> Value {
    json!({"type": "message", "role": "assistant", "status": "completed", "content": [content], "id": "msg_1", "phase": "commentary"})
}

pub(super) fn words(text: &str) -> Value {
    message(json!({"type": "output_text", "text": text, "annotations": []}))
}

pub(super) fn reasoning(id: &str) -> Value {
    json!({"type": "reasoning", "id": id, "summary": [], "encrypted_content": format!("sealed-{id}")})
}

fn call(id: &str, arguments: &str) -> Value {
    json!({"type": "function_call", "call_id": id, "name": "web_search", "arguments": arguments, "id": format!("fc_{id}")})
}

/// The events that build `item` up.
fn item_events(item: &Value) -> Vec<Value> {
    let mut start = item.clone();
    let content = &item["content"][0];
    let deltas = match item["type"].as_str().unwrap() {
        "message" => {
            start["content"] = json!([]);
            let (field, kind) =
                if content["type"] == "refusal" { ("refusal", "refusal") } else { ("text", "output_text") };
            let mut part = content.clone();
            part[field] = "".into();
            vec![
                json!({"type": "response.content_part.added", "content_index": 0, "part": part}),
                json!({"type": format!("response.{kind}.delta"), "content_index": 0, "delta": content[field], "logprobs": []}),
            ]
        }
        "function_call" => {
            start["arguments"] = "".into();
            vec![json!({"type": "response.function_call_arguments.delta", "delta": item["arguments"]})]
        }
        _ => {
            start["encrypted_content"] = Value::Null;
            Vec::new()
        }
    };
    let mut frames = vec![json!({"type": "response.output_item.added", "item": start})];
    frames.extend(deltas);
    frames.push(json!({"type": "response.output_item.done", "item": item}));
    frames
}

/// A response of `items`, which is incomplete if there is a `reason` for that.
pub(super) fn whole(items: &[Value], reason: Option<&str>) -> String {
    let mut response = json!({
        "id": "resp", "object": "response", "created_at": 1, "model": "m", "output": [],
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
    });
    let mut frames = vec![json!({"type": "response.created", "response": response})];
    for (index, item) in items.iter().enumerate() {
        frames.extend(item_events(item).into_iter().map(|mut frame| {
            frame["output_index"] = index.into();
            frame["item_id"] = item["id"].clone();
            frame
        }));
    }
    response["output"] = json!(items);
    response["incomplete_details"] = json!(reason.map(|reason| json!({"reason": reason})));
    response["usage"] = json!({
        "input_tokens": 100, "input_tokens_details": {"cached_tokens": 64, "cache_write_tokens": 9},
        "output_tokens": 7, "output_tokens_details": {"reasoning_tokens": 3}, "total_tokens": 107,
    });
    frames.push(json!({"type": if reason.is_some() { "response.incomplete" } else { "response.completed" }, "response": response}));
    for (number, frame) in frames.iter_mut().enumerate() {
        frame["sequence_number"] = number.into();
    }
    events(frames)
}

pub(super) fn says(text: &str) -> String {
    whole(&[words(text)], None)
}

fn interleaved() -> [Value; 5] {
    [reasoning("rs_1"), words("Looking."), call("a", "{\"q\":1}"), reasoning("rs_2"), call("b", "{}")]
}

/// A reply that reasons before each of two calls.
pub(super) fn calls() -> String {
    whole(&interleaved(), None)
}

#[tokio::test]
async fn nothing_is_stored_and_items_go_back_as_they_came_to_this_format_alone() {
    let mock = Mock::start([ok(calls()), ok(says("Done.")), ok(super::openai::says("Hi"))]).await;
    let (model, mut request) = (mock.model("openai-responses/m"), request());
    let reply = step(&*model, &mut request).await;
    assert_eq!((tokens(&reply), reply.usage.cache_write_tokens, reply.usage.reasoning_tokens), ([100, 64, 7], 9, 3));
    assert_eq!(step(&*model, &mut request).await.message.text, "Done.");
    step(&*mock.model("openai-chat/m"), &mut request).await;

    let sent = mock.sent();
    assert_eq!([&sent[0].uri, &sent[2].uri], ["/responses", "/chat/completions"]);
    assert_eq!(sent[0].headers["authorization"], format!("Bearer {KEY}"));
    let expected = json!({
        "model": "m", "instructions": "Be brief.", "stream": true, "store": false,
        "include": ["reasoning.encrypted_content"],
        "input": [{"type": "message", "role": "user", "content": "Refund?"}],
        "tools": [{"type": "function", "name": "web_search", "description": "Searches.", "parameters": parameters(), "strict": false}],
    });
    assert_eq!(sent[0].body, expected);
    let input = sent[1].body["input"].as_array().unwrap();
    assert_eq!(input[1..6], interleaved());
    assert_eq!(input[7], json!({"type": "function_call_output", "call_id": "b", "output": "broke"}));
    assert!(!sent[2].body.to_string().contains("sealed"));
}

#[tokio::test]
async fn reasoning_that_cannot_go_back_takes_the_ids_of_its_items_with_it() {
    let only_an_id = json!({"type": "reasoning", "id": "rs_1", "summary": []});
    let first = ok(whole(&[only_an_id, call("a", "{}")], None));
    let refusal = objection("The encrypted content for item rs_1 could not be verified.");
    for answers in [vec![first, ok(says("Done."))], vec![ok(calls()), refusal, ok(says("Done."))]] {
        let mock = Mock::start(answers).await;
        let (model, mut request) = (mock.model("openai-responses/m"), request());
        step(&*model, &mut request).await;
        step(&*model, &mut request).await;
        let input = mock.sent().pop().unwrap().body["input"].take();
        assert!(input.as_array().unwrap().iter().all(|item| item.get("id").is_none()), "{input}");
    }
}

#[tokio::test]
async fn a_server_may_finish_all_of_its_items_at_the_end() {
    let items = [reasoning("rs_1"), words("Looking."), call("a", "{\"q\":1}")];
    let (mut frames, ends): (Vec<_>, Vec<_>) =
        items.iter().flat_map(item_events).partition(|frame| frame["type"] != "response.output_item.done");
    frames.extend(ends);
    frames.push(json!({"type": "response.completed", "response": {}}));
    let mock = Mock::start([ok(events(frames)), ok(says("Done."))]).await;
    let (model, mut request) = (mock.model("openai-responses/m"), request());
    step(&*model, &mut request).await;
    step(&*model, &mut request).await;
    assert_eq!(mock.sent()[1].body["input"].as_array().unwrap()[1..4], items);
}
