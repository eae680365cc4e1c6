//! Telling a caller that its execution is over. A webhook holds secrets, so it is kept in memory alone.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use serde::Deserialize;
use serde_json::json;
use url::Url;
use workforce_connect::net::{Guard, describe};
use workforce_core::run::now;

use crate::agentfield::execution::{Execution, find};
use crate::problem::{ApiResult, Problem};
use crate::role::Visitor;
use crate::shared::Shared;

const TIMEOUT: Duration = Duration::from_secs(10);
/// The seconds before each try.
const PAUSES: [u64; 3] = [0, 1, 4];
/// How often an execution that waits for a person is looked at.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
pub(super) struct WebhookRequest {
    url: String,
    secret: Option<String>,
    headers: Option<BTreeMap<String, String>>,
}

pub(super) struct Webhook {
    url: Url,
    secret: Option<String>,
    headers: HeaderMap,
    guard: Guard,
}

impl Webhook {
    pub(super) async fn vet(asked: WebhookRequest, guard: Guard) -> ApiResult<Self> {
        let url = guard
            .vet(&asked.url)
            .await
            .map_err(|why| Problem::invalid(format!("the webhook's address is refused: {why}")))?;
        let ours =
            [header::HOST, header::CONTENT_LENGTH, header::CONTENT_TYPE, header::TRANSFER_ENCODING, header::CONNECTION];
        let header = |(name, value): (String, String)| {
            let name = HeaderName::try_from(name).ok().filter(|name| !ours.contains(name));
            name.zip(HeaderValue::try_from(value).ok())
                .ok_or_else(|| Problem::invalid("a header of the webhook cannot be sent"))
        };
        let headers = asked.headers.into_iter().flatten().map(header).collect::<ApiResult<_>>()?;
        Ok(Self { url, secret: asked.secret, headers, guard })
    }

    pub(super) fn deliver_when_over(
        self,
        shared: &Arc<Shared>,
        visitor: Visitor,
        id: String,
        what: (String, &'static str),
        settled: impl Future<Output = ()> + Send + 'static,
    ) {
        let own = shared.clone();
        // A drain waits for a delivery that is due, and not for an approval that may never come.
        shared.runner.spawn(async move {
            settled.await;
            match find(&own, &visitor, &id).await {
                Ok(Some(over)) if over.completed_at.is_some() => self.deliver(over, what).await,
                _ => drop(tokio::spawn(
                    own.runner.drained.clone().run_until_cancelled_owned(self.deliver_later(own, visitor, id, what)),
                )),
            }
        });
    }

    async fn deliver_later(self, shared: Arc<Shared>, visitor: Visitor, id: String, what: (String, &'static str)) {
        while let Ok(Some(execution)) = find(&shared, &visitor, &id).await {
            if execution.completed_at.is_some() {
                return self.deliver(execution, what).await;
            }
            tokio::time::sleep(LOOK_AGAIN_AFTER).await;
        }
    }

    async fn deliver(mut self, execution: Execution, (target, kind): (String, &str)) {
        let Execution { execution_id: id, status, result, error, failure, truncated, duration_ms, .. } = execution;
        let event = if status == "succeeded" { "execution.completed" } else { "execution.failed" };
        let body = json!({
            "event": event, "execution_id": id, "workflow_id": id, "status": status, "target": target, "type": kind,
            "duration_ms": duration_ms, "result": result, "error_message": error, "timestamp": now(),
            "failure": failure, "truncated": truncated,
        });
        let body = body.to_string();
        if let Some(secret) = &self.secret {
            let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
            let hex: String = hex::encode(tag.as_ref());
            self.headers.extend(
                HeaderValue::try_from(format!("sha256={hex}"))
                    .map(|value| (HeaderName::from_static("x-agentfield-signature"), value)),
            );
        }
        let mut why = String::new();
        for pause in PAUSES {
            tokio::time::sleep(Duration::from_secs(pause)).await;
            let request = self
                .guard
                .client()
                .post(self.url.clone())
                .headers(self.headers.clone())
                .header(header::CONTENT_TYPE, "application/json");
            why = match request.body(body.clone()).timeout(TIMEOUT).send().await {
                Ok(response) if response.status().is_success() => return,
                Ok(response) => response.status().to_string(),
                Err(fault) => describe(&fault),
            };
        }
        tracing::warn!("the webhook of the execution {id} was not delivered: {why}");
    }
}
