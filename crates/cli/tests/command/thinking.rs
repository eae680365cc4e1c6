//! A conversation with a mock that keeps Anthropic's rule: a thinking block is valid only while the system prompt, the
//! tools and everything before the block are what they were when it was made.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::{Json, Router};
use serde_json::{Value, json};
use workforce_tests::Project;

use crate::support::binary;

/// Adds `part` to `prefix`, without its cache mark, which may move.
fn absorb(prefix: &mut DefaultHasher, part: &Value) {
    let mut part = part.clone();
    part.as_object_mut().unwrap().shift_remove("cache_control");
    part.to_string().hash(prefix);
}

/// The signature for the next thinking block and the number of valid ones, or `None` if one is not valid.
fn verify(request: &Value) -> Option<(String, usize)> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut prefix = DefaultHasher::new();
    [list(&request["system"]), list(&request["tools"])].concat().iter().for_each(|part| absorb(&mut prefix, part));
    let mut valid = 0;
    for block in list(&request["messages"]).iter().flat_map(|message| list(&message["content"])) {
        if block["type"] == "thinking" {
            (block["signature"].as_str()? == prefix.finish().to_string()).then_some(())?;
            valid += 1;
        }
        absorb(&mut prefix, &block);
    }
    Some((prefix.finish().to_string(), valid))
}

/// Thinks, and then calls a tool for a new request, or else answers at some length.
fn reply(request: &Value, signature: &str) -> String {
    let messages = request["messages"].as_array().unwrap();
    let is_new = request.get("tools").is_some() && messages.last().unwrap()["content"][0]["type"] == "text";
    let action = if is_new {
        json!({"type": "tool_use", "id": format!("call_{signature}"), "name": "discover", "input": {}})
    } else {
        json!({"type": "text", "text": "So it is. ".repeat(100)})
    };
    let frames = [
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": "", "signature": signature}}),
        json!({"type": "content_block_start", "index": 1, "content_block": action}),
        json!({"type": "message_stop"}),
    ];
    frames.iter().map(|frame| format!("data: {frame}\n\n")).collect()
}

#[test]
fn no_thinking_is_refused_after_an_edit_a_hire_or_a_compaction() {
    let verdicts = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&verdicts);
    let answer = move |Json(request): Json<Value>| async move {
        let verdict = verify(&request);
        record.lock().unwrap().push(verdict.as_ref().map(|(_, valid)| *valid));
        match verdict {
            Some((signature, _)) => (StatusCode::OK, reply(&request, &signature)),
            None => (StatusCode::BAD_REQUEST, "Invalid `signature` in `thinking` block.".to_owned()),
        }
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(async { axum::serve(listener, Router::new().fallback(answer)).await });

    let project = Project::new(&[]).worker("w", "Works.", "").skill("greet", "Greets.", "");
    let binary = binary(&project).env("ANTHROPIC_BASE_URL", address).env("ANTHROPIC_API_KEY", "x");
    // Each turn is a new process. It gives the number of thinking blocks in each of its requests.
    let turn = || {
        let ran = binary.run(&["run", "w", "Go", "--model", "anthropic/m", "--conversation", "c"]).exits(0);
        let sent: Option<Vec<usize>> = verdicts.lock().unwrap().drain(..).collect();
        (sent.expect("a request was refused"), ran)
    };
    assert_eq!([turn().0, turn().0], [[0, 1], [2, 3]]);

    project.write("org/workers/w/WORKER.md", "---\ndescription: Works.\n---\nNew instructions.");
    assert_eq!([turn().0, turn().0], [[0, 1], [2, 3]]);

    binary.run(&["hire", "temp", "--description", "Helps out.", "--instructions", "Help."]).exits(0);
    assert_eq!([turn().0, turn().0], [[0, 1], [2, 3]]);

    project.write("workforce.toml", "[context]\n\"anthropic/m\" = 3200\n");
    let (sent, ran) = turn();
    ran.says("compacted the history");
    assert_eq!(sent[..2], [0, 0], "the summary's request, and the first one after it");
    project.write("workforce.toml", "");
    assert!(turn().0[0] > 0, "thinking that was made since goes back");
}
