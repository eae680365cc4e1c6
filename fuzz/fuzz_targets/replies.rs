//! Only an offered tool is called by text, and what is streamed of a reply is a start of its final text.
#![no_main]

use libfuzzer_sys::fuzz_target;
use workforce_core::model::{Reply, Request};
use workforce_core::reply::{StreamFilter, interpret};
use workforce_core::tool::ToolSpec;

fuzz_target!(|text: &str| {
    let mut request = Request::default();
    request.tools = vec![ToolSpec::new("look", "", serde_json::Value::Null)];
    let message = interpret(Reply::text(text), "a/b", &request, None).message;
    assert!(message.calls.iter().all(|call| call.name == "look"));

    let mut filter = StreamFilter::default();
    let shown: String = text.chars().map(|character| filter.push(&character.to_string())).collect();
    let is_plain =
        message.calls.is_empty() && (message.reasoning.is_none() || text.trim_start().starts_with("<think>"));
    assert!(!is_plain || message.text.starts_with(&shown), "{shown:?} is no start of {:?}", message.text);
});
