//! A decision that is sent again never reaches a call that nobody saw.

use reqwest::Method;
use serde_json::{Value, json};
use workforce::Server;
use workforce::model::Scripted;

use crate::support::*;

/// A run that waits on the first of three payments, and its id.
async fn paying() -> (workforce_tests::Project, Site, String) {
    let project = shop();
    let pay = |model: Scripted| model.call("pay", json!({}));
    let model = pay(pay(pay(Scripted::new()))).say("Paid.");
    let team = scripted(&project).0.model(model).open().await.unwrap();
    let site = Site::serving(Server::new(&team)).await;
    let waiting = site.post("/v1/runs?wait=true", json!({"worker": "billing.refunds", "task": "Pay"})).await.is(200);
    (project, site, waiting["run"].as_str().unwrap().to_owned())
}

async fn decide(site: &Site, id: &str, action: &str, key: Option<&str>) -> Answered {
    let mut request = site.request(Method::POST, &format!("/v1/runs/{id}/{action}?wait=true"));
    if let Some(key) = key {
        request = request.header("idempotency-key", key);
    }
    send(request).await
}

fn waiting_call(run: &Value) -> &str {
    run["approvals"][0]["id"].as_str().unwrap()
}

#[tokio::test]
async fn a_runs_id_decides_once() {
    let (_project, site, run) = paying().await;
    let after = decide(&site, &run, "approve", None).await.is(200);
    let second = waiting_call(&after);
    let again = decide(&site, &run, "approve", None).await;
    assert!(again.status == 409 && again.text.contains(second), "{}", again.text);

    assert_ne!(waiting_call(&decide(&site, second, "approve", None).await.is(200)), second);
    decide(&site, second, "approve", None).await.is(409);
    assert_eq!(site.get(&format!("/v1/runs/{run}")).await.is(200)["status"], "waiting");
}

#[tokio::test]
async fn a_retry_with_the_same_key_gets_the_run_and_decides_nothing() {
    let (_project, site, run) = paying().await;
    let first = decide(&site, &run, "approve", Some("once")).await.is(200);
    let retried = decide(&site, &run, "approve", Some("once")).await.is(200);
    assert_eq!(waiting_call(&retried), waiting_call(&first));
    decide(&site, &run, "deny", Some("once")).await.is(409);
    decide(&site, waiting_call(&first), "approve", Some("once")).await.is(409);
}
