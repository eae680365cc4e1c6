//! Rate limits. How fast runs finish under one is measured in the benchmark.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use futures::future::join_all;
use jiff::Timestamp;
use workforce_roster::Provider;

use super::mock::{Mock, status};
use super::{listen, openai, request, says};

#[tokio::test]
async fn two_hundred_calls_all_finish_under_a_limit() {
    const WINDOW: Duration = Duration::from_millis(100);
    let window = Mutex::new((Instant::now(), 0));
    let mock = Mock::answering(move || {
        let (start, taken) = &mut *window.lock().unwrap();
        if start.elapsed() >= WINDOW {
            *start = Instant::now();
            *taken = 0;
        }
        *taken += 1;
        if *taken <= 20 { says("openai", "Hi") } else { status(429, &[("retry-after-ms", "100")], "") }
    })
    .await;
    let calls = (0..200).map(|_| async { listen(&*mock.model("openai/m"), &request()).await.outcome });
    assert!(join_all(calls).await.into_iter().all(|outcome| outcome.unwrap().message.text == "Hi"));
    // Calls that each kept their own pace would make over a thousand requests.
    assert!(mock.sent().len() < 700, "{}", mock.sent().len());
}

#[tokio::test]
async fn a_rate_limit_does_not_use_up_the_retries() {
    let refusals = (0..6).map(|_| status(429, &[("retry-after", "0")], ""));
    let mock = Mock::start(refusals.chain([says("openai", "Hi")])).await;
    assert_eq!(listen(&*mock.model("openai/m"), &request()).await.text, "Hi");
}

#[tokio::test]
async fn a_limit_that_lets_nothing_through_ends_every_call() {
    let mock = Mock::answering(|| status(429, &[("retry-after-ms", "10")], "Slow down.")).await;
    let model = mock.custom(Provider { retries: Some(2), ..Provider::default() });
    assert_eq!(listen(&*model, &request()).await.error(), "openai/m: HTTP 429: Slow down. (tried 3 times)");
    let calls = (0..30).map(|_| async { listen(&*mock.model("openai/m"), &request()).await.error() });
    assert!(join_all(calls).await.iter().all(|error| error.contains("HTTP 429")));
}

#[tokio::test]
async fn a_used_up_allowance_holds_the_next_call_of_any_model_until_it_returns() {
    const WAIT: Duration = Duration::from_millis(300);
    for vendor in ["openai", "anthropic"] {
        let started = Instant::now();
        let reset = (Timestamp::now() + WAIT).to_string();
        let headers = match vendor {
            "openai" => [("x-ratelimit-remaining-requests", "0"), ("x-ratelimit-reset-requests", "0m0.3s")],
            _ => [("anthropic-ratelimit-tokens-remaining", "0"), ("anthropic-ratelimit-tokens-reset", reset.as_str())],
        };
        let mock = Mock::start([status(200, &headers, openai::says("Hi")), says("openai", "Hi")]).await;
        for name in ["openai/a", "openai-chat/b"] {
            listen(&*mock.model(name), &request()).await.outcome.unwrap();
        }
        assert!(started.elapsed() >= WAIT, "{vendor}");
    }
}
