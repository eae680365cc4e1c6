use std::collections::BTreeMap;

use serde_json::{Value, json};
use workforce_models::Providers;

use super::mock::{Mock, ok};
use super::{request, step, tokens};

pub(super) fn line(mut message: Value, done: bool) -> String {
    message["role"] = "assistant".into();
    format!("{}\n", json!({"message": message, "done": done, "prompt_eval_count": 20, "eval_count": 5}))
}

pub(super) fn says(text: &str) -> String {
    line(json!({"content": text}), true)
}

/// A reply that thinks, and makes two calls.
pub(super) fn calls() -> String {
    let call = json!({"function": {"name": "web_search", "arguments": {"q": 1}}});
    line(json!({"thinking": "Hmm."}), false) + &line(json!({"tool_calls": [call, call]}), false) + &says("")
}

#[tokio::test]
async fn ollama_host_needs_no_scheme_and_no_key() {
    let call = json!({"function": {"name": "web_search", "arguments": {"q": 1}}});
    let mock = Mock::start([ok(calls()), ok(says("Done."))]).await;
    let host = mock.url.replace("http://", "");
    let providers = Providers::with_env(move |name| (name == "OLLAMA_HOST").then(|| host.clone()));
    let (model, mut request) = (providers.model("ollama/qwen3:8b", &BTreeMap::new()).unwrap(), request());
    assert_eq!(tokens(&step(&*model, &mut request).await), [20, 0, 5]);
    assert_eq!(step(&*model, &mut request).await.message.text, "Done.");

    let sent = &mock.sent()[1];
    assert_eq!(sent.uri, "/api/chat");
    assert!(!sent.headers.contains_key("authorization"));
    assert_eq!(sent.body["model"], "qwen3:8b");
    assert_eq!(sent.body["tools"][0]["function"]["name"], "web_search");
    let messages = sent.body["messages"].as_array().unwrap();
    assert_eq!(messages[2]["tool_calls"], json!([call, call]));
    assert_eq!(
        messages[3..],
        ["found", "broke"].map(|content| json!({"role": "tool", "content": content, "tool_name": "web_search"}))
    );
    assert_eq!(messages[2]["thinking"], "Hmm.");
}

#[tokio::test]
async fn ollama_is_told_its_window_and_to_drop_nothing() {
    for (stated, window) in [(None, 32_768), (Some(8192), 8192)] {
        let mock = Mock::start([ok(says("Hi"))]).await;
        let mut request = request();
        request.context_tokens = stated;
        step(&*mock.model("ollama/m"), &mut request).await;
        let body = &mock.sent()[0].body;
        assert_eq!(json!([body["options"]["num_ctx"], body["truncate"], body["shift"]]), json!([window, false, false]));
    }
}
