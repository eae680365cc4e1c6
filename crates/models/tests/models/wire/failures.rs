use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::response::Response;
use futures::{StreamExt, stream};
use serde_json::json;
use tracing::span::{Attributes, Id, Record};
use workforce_core::model::ModelError;
use workforce_roster::Provider;

use super::mock::{KEY, Mock, events, ok, paced, status, streamed};
use super::{Heard, anthropic, gemini, listen, ollama, openai, request, responses, says};

const AT_ONCE: &[(&str, &str)] = &[("retry-after", "0")];

/// Calls a server that answers `first`, and then a whole reply.
async fn after(provider: &str, first: Response) -> Heard {
    let mock = Mock::start([first, says(provider, "Whole.")]).await;
    let heard = listen(&*mock.model(&format!("{provider}/m")), &request()).await;
    let sent = mock.sent();
    assert_eq!(sent.len(), heard.retries.len() + 1);
    assert!(sent.iter().all(|one| one.body == sent[0].body));
    heard
}

/// The reason and the wait of the one retry that a call needed.
async fn recovers(provider: &str, first: Response) -> (String, Duration) {
    let mut heard = after(provider, first).await;
    assert_eq!([heard.outcome.unwrap().message.text, heard.text], ["Whole."; 2], "{provider}");
    heard.retries.pop().unwrap()
}

#[tokio::test]
async fn passing_statuses_are_retried_and_others_are_not() {
    let body = json!({"error": {"message": "Not\nnow."}});
    for provider in ["openai", "anthropic"] {
        for code in [408, 429, 500, 503, 529] {
            let (reason, _) = recovers(provider, status(code, AT_ONCE, &body)).await;
            assert_eq!(reason, format!("{provider}/m: HTTP {code}: Not now."));
        }
        for code in [400, 403, 404, 422] {
            let heard = after(provider, status(code, AT_ONCE, &body)).await;
            assert_eq!(heard.outcome, Err(ModelError::Failed(format!("{provider}/m: HTTP {code}: Not now."))));
        }
    }
}

#[tokio::test]
async fn retry_after_is_honoured_in_every_form() {
    let in_body = json!({"error": {"details": [{"retryDelay": "0.25s"}]}});
    for (answer, milliseconds) in [
        (status(429, &[("retry-after", "0.125")], ""), 125),
        (status(429, &[("retry-after", "9"), ("retry-after-ms", "20")], ""), 20),
        (status(429, &[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")], ""), 0),
        (status(429, &[], in_body), 250),
        (status(429, &[("x-ratelimit-remaining-tokens", "0"), ("x-ratelimit-reset-tokens", "30ms")], ""), 30),
    ] {
        assert_eq!(recovers("openai", answer).await.1, Duration::from_millis(milliseconds));
    }
    let (_, backoff) = recovers("openai", status(503, &[("retry-after", "-1")], "")).await;
    assert!((250..=500).contains(&backoff.as_millis()));
    for long in ["3600", "1e99", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let heard = after("openai", status(429, &[("retry-after", long)], "")).await;
        assert!(heard.error().contains("Retry-After asks for"), "{}", heard.error());
    }
}

#[tokio::test]
async fn retries_run_out() {
    let mock = Mock::start((0..9).map(|_| status(503, AT_ONCE, ""))).await;
    let heard = listen(&*mock.custom(Provider { retries: Some(2), ..Provider::default() }), &request()).await;
    assert_eq!(heard.error(), "openai/m: HTTP 503: Service Unavailable (tried 3 times)");
    assert_eq!(mock.sent().len(), 3);
}

#[tokio::test]
async fn a_stream_that_is_cut_or_carries_an_error_starts_again() {
    let error = json!({"type": "error", "error": {"message": "Overloaded"}});
    let halves = [
        ("openai", events([openai::delta(json!({"content": "Ha"}))]), events([error.clone()])),
        ("openai-responses", responses::says("Ha").split_inclusive("\n\n").take(4).collect(), events([error.clone()])),
        ("anthropic", events(anthropic::text("Ha")), events([error.clone()])),
        ("gemini", gemini::chunk(json!([{"text": "Ha"}]), None), events([error])),
        ("ollama", ollama::line(json!({"content": "Ha"}), false), "{\"error\":\"Overloaded\"}\n".into()),
    ];
    let cases = halves.into_iter().flat_map(|(provider, half, error)| {
        let reset = stream::iter([Ok(half.clone()), Err(std::io::Error::other("reset"))]);
        [
            (provider, ok(&half), "cut off"),
            (provider, ok(&half[..half.len() - 9]), "cut off"),
            (provider, ok(half + &error), "Overloaded"),
            (provider, Response::new(Body::from_stream(reset)), "the connection to http://127.0.0.1"),
        ]
    });
    let checks = stream::iter(cases).for_each_concurrent(None, async |(provider, answer, expected)| {
        let (reason, _) = recovers(provider, answer).await;
        assert!(reason.contains(expected), "{reason}");
    });
    checks.await;
}

#[tokio::test]
async fn each_providers_overflow_is_recognised() {
    for (provider, code, message) in [
        ("openai", 400, "This model's maximum context length is 8192 tokens. However, you requested 9000"),
        ("openai", 400, "The decoder prompt (length 9000) is longer than the maximum model length of 8192"),
        ("openai", 400, "request (9000 tokens) exceeds the available context size (8192 tokens)"),
        ("openai", 400, "Invalid request: Your request exceeded model token limit: 262144"),
        ("openai", 400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens."),
        ("openai", 400, "Please reduce the length of the messages or completion."),
        ("openai", 429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 50000."),
        ("openai-responses", 200, "Your input exceeds the context window of this model."),
        ("ollama", 400, "the input length exceeds the context length"),
        ("openai", 500, "Context size has been exceeded."),
        ("openai", 200, "Context size has been exceeded."),
        ("anthropic", 400, "prompt is too long: 210000 tokens > 200000 maximum"),
        ("gemini", 400, "The input token count (9000) exceeds the maximum number of tokens allowed (8192)."),
    ] {
        let body = json!({"error": {"message": message}});
        let answer = if code == 200 { ok(events([body])) } else { status(code, &[], body) };
        let outcome = after(provider, answer).await.outcome;
        assert!(matches!(&outcome, Err(ModelError::ContextOverflow(text)) if text.ends_with(message)), "{outcome:?}");
    }
}

#[tokio::test]
async fn silence_times_out_and_keep_alives_do_not() {
    let patient = |timeout| Provider { timeout: Some(timeout), retries: Some(0), ..Provider::default() };
    let mut slow = vec![Bytes::from(": working\n\n"); 30];
    slow.push(openai::says("Late.").into());
    let mock = Mock::start([paced(slow, Duration::from_millis(50)), streamed(stream::pending())]).await;
    assert_eq!(listen(&*mock.custom(patient(1.0)), &request()).await.text, "Late.");
    let error = listen(&*mock.custom(patient(0.05)), &request()).await.error();
    assert!(error.contains("sent nothing for 0.05 s; WORKFORCE_MODEL_TIMEOUT"), "{error}");
}

#[tokio::test]
async fn an_endless_reply_is_stopped() {
    // Here it is one line that never ends.
    for provider in ["anthropic", "ollama"] {
        let heard = after(provider, streamed(stream::repeat("x".repeat(1 << 16).into()))).await;
        assert_eq!(heard.error(), format!("{provider}/m: the reply is over 128 MiB"));
    }
}

#[tokio::test]
async fn an_endless_error_is_stopped_and_judged_by_its_status() {
    let endless = |code: u16| {
        let mut response = streamed(stream::repeat("x".repeat(1 << 16).into()));
        *response.status_mut() = code.try_into().unwrap();
        response
    };
    assert!(after("openai", endless(400)).await.error().starts_with("openai/m: HTTP 400: xxx"));
    assert!(recovers("ollama", endless(503)).await.0.starts_with("ollama/m: HTTP 503: xxx"));
}

#[tokio::test]
async fn a_spent_quota_or_a_bad_key_fails_at_once_and_says_what_to_do() {
    let daily = json!([{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}]);
    for (provider, code, error, advice) in [
        ("openai", 429, json!({"code": "insufficient_quota"}), "add credit"),
        ("openai-responses", 200, json!({"code": "insufficient_quota"}), "add credit"),
        ("openrouter", 402, json!({"message": "Insufficient credits"}), "add credit"),
        ("anthropic", 400, json!({"message": "Your credit balance is too low"}), "add credit"),
        ("anthropic", 429, json!({"details": {"error_code": "enforced_spend_limit_reached"}}), "add credit"),
        ("gemini", 429, json!({"details": daily}), "add credit"),
        ("openai", 401, json!({"message": "Incorrect API key provided"}), "set OPENAI_API_KEY to a valid key"),
        ("gemini", 400, json!({"details": [{"reason": "API_KEY_INVALID"}]}), "set GEMINI_API_KEY to a valid key"),
        ("openai", 400, json!({"message": "To use function tools, use /v1/responses"}), "use `openai-responses/`"),
    ] {
        let heard = after(provider, status(code, AT_ONCE, json!({"error": error}))).await;
        assert!(heard.error().contains(advice) && heard.retries.is_empty(), "{}", heard.error());
    }
}

#[tokio::test]
async fn what_the_provider_behind_openrouter_said_is_kept() {
    let raw = json!({"error": {"message": "tools.0.name is too long"}}).to_string();
    let body = json!({"error": {"message": "Provider returned error", "metadata": {"raw": raw}}});
    let heard = after("openrouter", status(400, &[], body)).await;
    assert_eq!(heard.error(), "openrouter/m: HTTP 400: Provider returned error: tools.0.name is too long");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Mock::start([]).await;
    let heard = after("anthropic", status(307, &[("location", &elsewhere.url)], "")).await;
    assert!(heard.error().contains("HTTP 307: redirects are not followed"));
    assert!(elsewhere.sent().is_empty());
}

/// Keeps every event that is logged.
struct Log(Arc<Mutex<String>>);

impl tracing::Subscriber for Log {
    fn event(&self, event: &tracing::Event<'_>) {
        self.0.lock().unwrap().push_str(&format!("{event:?}"));
    }
    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[tokio::test]
async fn an_echoed_secret_reaches_no_error_and_no_log() {
    let log = Arc::<Mutex<String>>::default();
    let _guard = tracing::subscriber::set_default(Log(Arc::clone(&log)));
    let echo = format!("bad key {KEY}, {} at ?token=query-0123456789 {}", KEY.replace('/', "\\/"), "é".repeat(999));
    let mock = Mock::start([status(500, AT_ONCE, json!({"error": echo})), status(401, &[], &echo)]).await;
    let base_url = "?token=query-0123456789".into();
    let model = mock.custom(Provider { base_url, api_key_env: Some("OWN_KEY".into()), ..Provider::default() });
    let heard = listen(&*model, &request()).await;
    assert!(heard.error().starts_with("openai/m: HTTP 401: bad key [redacted], [redacted] at ?token=[redacted] é"));
    assert!(heard.error().chars().count() < 500);
    let shown = format!("{:?} {:?} {log:?}", heard.outcome, heard.retries);
    assert!(!shown.contains("0123456789"), "{shown}");
}
