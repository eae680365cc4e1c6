//! A model on loopback that calls `lookup_order` twice and then answers, streamed or not as it is asked.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use tokio::sync::Barrier;

use crate::measure::block_on;
use crate::runs::WAITING_RUNS;

pub(crate) const ANSWER: &str = "Both orders have shipped.";

pub(crate) fn reply(request: &Value) -> Response {
    let results = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool").count();
    let has_tool = request["tools"]
        .as_array()
        .is_some_and(|tools| tools.iter().any(|tool| tool["function"]["name"] == "lookup_order"));
    let call = json!({"index": 0, "id": format!("call_{results}"), "type": "function", "function": {"name": "lookup_order", "arguments": "{\"number\": 881}"}});
    let (message, finish) = if has_tool && results < 2 {
        (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
    } else {
        (json!({"role": "assistant", "content": ANSWER}), "stop")
    };
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110});
    let with = |object: &str, choices: Value, usage: &Value| json!({"id": "c", "object": object, "created": 1, "model": "mock", "choices": choices, "usage": usage});
    if request["stream"] != true {
        return Json(with(
            "chat.completion",
            json!([{"index": 0, "message": message, "finish_reason": finish}]),
            &usage,
        ))
        .into_response();
    }
    let chunks = [
        with("chat.completion.chunk", json!([{"index": 0, "delta": message}]), &Value::Null),
        with("chat.completion.chunk", json!([{"index": 0, "delta": {}, "finish_reason": finish}]), &Value::Null),
        with("chat.completion.chunk", json!([]), &usage),
    ];
    let body: String = chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect();
    ([("content-type", "text/event-stream")], body + "data: [DONE]\n\n").into_response()
}

/// Prints its address and serves. The model `slow` answers only once all the waiting runs have asked.
pub(crate) fn serve() {
    let all_here = Arc::new(Barrier::new(WAITING_RUNS));
    let complete = async move |Json(request): Json<Value>| {
        if request["model"] == "slow" {
            all_here.wait().await;
        }
        reply(&request)
    };
    block_on(async {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let listener = socket.listen(WAITING_RUNS as u32).unwrap();
        println!("http://{}/v1", listener.local_addr().unwrap());
        axum::serve(listener, Router::new().route("/v1/chat/completions", post(complete))).await.unwrap();
    });
}
