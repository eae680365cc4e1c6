use serde_json::{Value, json};

use super::mock::{KEY, Mock, events, ok};
use super::{add_stored_reply, parameters, request, step, tokens};

pub(super) fn chunk(parts: Value, finish: Option<&str>) -> String {
    let usage = json!({"promptTokenCount": 50, "cachedContentTokenCount": 30, "candidatesTokenCount": 4, "thoughtsTokenCount": 3});
    events([
        json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}], "usageMetadata": usage}),
    ])
}

pub(super) fn says(text: &str) -> String {
    chunk(json!([{"text": text}]), Some("STOP"))
}

/// A reply that makes two calls, and signs the first.
pub(super) fn calls() -> String {
    let first =
        json!([{"functionCall": {"id": "a", "name": "web_search", "args": {"q": 1}}, "thoughtSignature": "c2ln"}]);
    chunk(first, None) + &chunk(json!([{"functionCall": {"name": "web_search", "args": {}}}]), Some("STOP"))
}

#[tokio::test]
async fn signatures_go_back_on_the_parts_that_had_them() {
    let calls = json!([
        {"functionCall": {"name": "web_search", "args": {"q": 1}}, "thoughtSignature": "on-call"},
        {"functionCall": {"name": "web_search", "args": {"q": 2}}},
    ]);
    let words = json!([{"text": "Done.", "thoughtSignature": "on-text"}]);
    let answers = [chunk(calls.clone(), Some("STOP")), chunk(words.clone(), Some("STOP")), says("Bye.")];
    let mock = Mock::start(answers.map(ok)).await;
    let (model, mut request) = (mock.model("gemini/gemini-3-pro"), request());
    assert_eq!(tokens(&step(&*model, &mut request).await), [50, 30, 7]);
    step(&*model, &mut request).await;
    step(&*model, &mut request).await;

    let sent = &mock.sent()[2];
    assert_eq!(sent.uri, "/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse");
    assert_eq!(sent.headers["x-goog-api-key"], KEY);
    assert_eq!(sent.body["systemInstruction"]["parts"][0]["text"], "Be brief.");
    assert_eq!(sent.body["tools"][0]["functionDeclarations"][0]["parametersJsonSchema"], parameters());
    assert!(sent.body.get("generationConfig").is_none());
    let contents = &sent.body["contents"];
    assert_eq!([&contents[1]["parts"], &contents[3]["parts"]], [&calls, &words]);
    assert_eq!(contents[2]["parts"][1]["functionResponse"]["response"]["error"], "broke");
}

#[tokio::test]
async fn a_stored_call_has_its_signature_and_another_providers_has_the_stand_in() {
    for (provider, signature) in [("gemini", "old"), ("other", "skip_thought_signature_validator")] {
        let mock = Mock::start([ok(says("Done."))]).await;
        let mut request = request();
        add_stored_reply(
            &mut request,
            json!({"provider": provider, "format": "gemini", "call_signatures": [[0, "old"]]}),
        );
        step(&*mock.model("gemini/gemini-3.8-flash"), &mut request).await;
        let call = json!({"functionCall": {"name": "web_search", "args": {}}, "thoughtSignature": signature});
        assert_eq!(mock.sent()[0].body["contents"][1]["parts"], json!([{"text": "Looking."}, call]));
    }
}
