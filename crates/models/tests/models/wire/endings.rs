//! How each format says that a reply was cut, refused or unreadable.

use serde_json::json;

use super::mock::{Mock, events, ok, status};
use super::{anthropic, gemini, listen, ollama, openai, request, responses};

#[derive(Debug, PartialEq)]
pub(super) enum Ending {
    Plain,
    Cut,
    /// The refusal ends in these words.
    Refused(&'static str),
    UnreadableCall,
}

/// A provider, a reply of its own, and what that amounts to.
pub(super) fn endings() -> Vec<(&'static str, String, Ending)> {
    use Ending::{Cut, Plain, Refused, UnreadableCall};
    let chat = |delta, reason| openai::whole([openai::delta(delta), openai::finish(reason)]);
    let refusal = responses::message(json!({"type": "refusal", "refusal": "I cannot."}));
    let cut_line = json!({"message": {"role": "assistant", "content": "Ste"}, "done": true, "done_reason": "length"});
    vec![
        ("openai", chat(json!({"content": "Ste"}), "length"), Cut),
        ("openai", chat(json!({"refusal": "I cannot."}), "stop"), Refused("I cannot.")),
        ("openai", chat(json!({"content": "Ste"}), "content_filter"), Refused("content_filter")),
        ("openai-responses", responses::whole(&[responses::reasoning("rs_1")], Some("max_output_tokens")), Cut),
        ("openai-responses", responses::whole(&[refusal], None), Refused("I cannot.")),
        (
            "openai-responses",
            responses::whole(&[responses::words("Ste")], Some("content_filter")),
            Refused("content_filter"),
        ),
        ("anthropic", anthropic::whole(&[anthropic::text("Ste")], "max_tokens"), Cut),
        ("anthropic", anthropic::whole(&[anthropic::text("Ste")], "model_context_window_exceeded"), Cut),
        (
            "anthropic",
            anthropic::whole(&[anthropic::text("No."), anthropic::call("a", &[])], "refusal"),
            Refused("No."),
        ),
        ("anthropic", anthropic::whole(&[], "refusal"), Refused("refusal")),
        ("gemini", events([json!({"candidates": [{"content": {"role": "model"}, "finishReason": "STOP"}]})]), Plain),
        ("gemini", gemini::chunk(json!([{"text": "Ste"}]), Some("MAX_TOKENS")), Cut),
        ("gemini", gemini::chunk(json!([{"text": "Let me look."}]), Some("MALFORMED_FUNCTION_CALL")), UnreadableCall),
        ("gemini", gemini::chunk(json!([{"text": "Ste"}]), Some("RECITATION")), Refused("RECITATION")),
        ("gemini", events([json!({"promptFeedback": {"blockReason": "SAFETY"}})]), Refused("SAFETY")),
        ("ollama", format!("{cut_line}\n"), Cut),
        ("ollama", ollama::says(""), Plain),
    ]
}

#[tokio::test]
async fn each_ending_is_reported_and_none_is_retried() {
    let filtered = status(400, &[], json!({"error": {"code": "content_filter", "message": "Filtered."}}));
    let cases = endings().into_iter().map(|(provider, reply, ending)| (provider, ok(reply), ending));
    for (provider, answer, expected) in cases.chain([("openai", filtered, Ending::Refused("Filtered."))]) {
        let mock = Mock::start([answer]).await;
        let reply = listen(&*mock.model(&format!("{provider}/m")), &request()).await.outcome.unwrap();
        assert_eq!(reply.truncated, expected == Ending::Cut, "{provider}: {reply:?}");
        assert_eq!(reply.has_unreadable_call, expected == Ending::UnreadableCall, "{provider}: {reply:?}");
        match (expected, &reply.refusal) {
            (Ending::Refused(words), Some(refusal)) => assert!(refusal.ends_with(words), "{refusal}"),
            (expected, refusal) => assert!(!matches!(expected, Ending::Refused(_)) && refusal.is_none(), "{reply:?}"),
        }
    }
}
