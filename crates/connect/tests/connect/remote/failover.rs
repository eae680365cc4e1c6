//! Health, and remotes with several addresses.

use std::sync::Arc;

use serde_json::{Value, json};
use workforce_core::remote::Health;
use workforce_roster::{Protocol, Remote};

use super::mock::*;

#[tokio::test]
async fn a_task_that_surely_did_not_start_goes_to_the_next_address() {
    for status in [None, Some(429), Some(503)] {
        let (mut one, two) = (Mock::agent("one"), Mock::agent("two"));
        let remotes = configured(remote(Protocol::A2a, &[&one.url, &two.url]));
        let worker = once_it_is(Health::Active, &remotes).await;
        assert_eq!(ask(&worker, "hi").await.unwrap(), "one");
        match status {
            Some(status) => one.script("SendMessage", [Reply::Json(status, Value::Null)]),
            None => one.stop().await,
        }
        assert_eq!(ask(&worker, "hi").await.unwrap(), "two");
        assert!(remotes.problems()[0].contains(&one.url));
        let tried = one.seen("SendMessage").len();
        assert_eq!((&*ask(&worker, "hi").await.unwrap(), one.seen("SendMessage").len()), ("two", tried));
        assert_eq!(first(&remotes).await.health, Health::Degraded);
    }
}

#[tokio::test]
async fn a_task_that_may_have_started_is_never_sent_again() {
    let started = json!({"result": {"task": {"id": "t", "status": {"state": "TASK_STATE_WORKING"}}}});
    for reply in [
        Reply::Cut,
        Reply::After(Arc::default(), Value::Null),
        Reply::Json(500, Value::Null),
        Reply::Json(504, Value::Null),
        Reply::Json(200, started),
    ] {
        let (one, two) = (Mock::agent(""), Mock::agent("two"));
        one.script("SendMessage", [reply]);
        one.script("GetTask", [Reply::Json(503, Value::Null)]);
        let remotes = configured(Remote { timeout: Some(0.3), ..remote(Protocol::A2a, &[&one.url, &two.url]) });
        ask(&*once_it_is(Health::Active, &remotes).await, "hi").await.unwrap_err();
        one.wait_for("SendMessage").await;
        assert_eq!((one.seen("SendMessage").len(), two.seen("SendMessage").len()), (1, 0));
        assert_eq!(first(&remotes).await.health, Health::Degraded);
    }
}

#[tokio::test]
async fn a_dead_remote_is_inactive_at_once_and_recovers() {
    let mut mock = Mock::agent("back");
    mock.stop().await;
    let remotes = configured(remote(Protocol::A2a, &[&mock.url]));
    for _ in 0..2 {
        assert_eq!(first(&remotes).await.health, Health::Inactive);
        assert!(remotes.problems()[0].contains("cannot be reached"));
        mock.start();
        let worker = once_it_is(Health::Active, &remotes).await;
        assert_eq!((&*ask(&worker, "hi").await.unwrap(), remotes.problems().len()), ("back", 0));
        mock.stop().await;
        assert!(ask(&worker, "hi").await.unwrap_err().contains("did not start the task"));
    }
}

#[tokio::test]
async fn an_address_that_was_down_at_first_is_still_failed_over_to() {
    let (mut one, mut two) = (Mock::agent("one"), Mock::agent("two"));
    two.stop().await;
    let worker = once_it_is(Health::Degraded, &configured(remote(Protocol::A2a, &[&one.url, &two.url]))).await;
    two.start();
    one.stop().await;
    assert_eq!(ask(&worker, "hi").await.unwrap(), "two");
}
