use std::collections::BTreeMap;

use serde_json::{Value, json};
use workforce_models::Providers;

use super::mock::{Mock, ok};
use super::{request, step, tokens};

pub(super) fn line(message: Value, done: bool) -> String {
    format!("{}\n", json!({"message": message, "done": done, "prompt_eval_count": 20, "eval_count": 5}))
}

pub(super) fn says(text: &str) -> String {
    line(json!({"content": text}), true)
}

#[tokio::test]
async fn ollama_host_needs_no_scheme_and_no_key() {
    let call = json!({"function": {"name": "web_search", "arguments": {"q": 1}}});
    let mock = Mock::start([ok(line(json!({"tool_calls": [call, call]}), false) + &says("")), ok(says("Done."))]).await;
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
    assert_eq!(messages[3..], ["found", "broke"].map(|content| json!({"role": "tool", "content": content})));
}
