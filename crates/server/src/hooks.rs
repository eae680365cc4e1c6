//! Webhooks: `POST /hooks/<worker>/<name>`. A delivery's signature stands in for a token.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Extension, Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use workforce_core::run::now;
use workforce_runtime::triggers::Delivery;

use crate::problem::{ApiResult, Problem};
use crate::shared::{Shared, State};

pub(crate) const PREFIX: &str = "/hooks/";
pub(crate) const MAX_BODY_BYTES: usize = 1024 * 1024;
const MAX_RUNS_A_MINUTE: u32 = 60;

/// How many runs each webhook has started on this node, and since when. Only signed deliveries count, so a stranger
/// cannot use the allowance up.
#[derive(Default)]
struct Rates(Mutex<HashMap<String, (Instant, u32)>>);

impl Rates {
    fn admit(&self, trigger: String) -> ApiResult<()> {
        let mut rates = self.0.lock();
        rates.retain(|_, (since, _)| since.elapsed() < Duration::from_secs(60));
        let (_, started) = rates.entry(trigger).or_insert((Instant::now(), 0));
        if *started == MAX_RUNS_A_MINUTE {
            let why = format!("a webhook is limited to {MAX_RUNS_A_MINUTE} runs a minute");
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, why));
        }
        *started += 1;
        Ok(())
    }
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new().route("/hooks/{worker}/{name}", post(deliver).layer(Extension(Arc::new(Rates::default()))))
}

async fn deliver(
    shared: State,
    Extension(rates): Extension<Arc<Rates>>,
    Path((worker, name)): Path<(String, String)>,
    headers: HeaderMap,
    body: Bytes,
) -> ApiResult<(StatusCode, Json<Value>)> {
    let triggers = &shared.host().triggers;
    let found = triggers.webhook(&worker, &name);
    let (declared, secret) = found
        .as_ref()
        .and_then(|declared| Some((declared, declared.secret()?)))
        .ok_or_else(|| Problem::not_found("no such webhook is on; `workforce triggers` tells the operator why"))?;
    let id = workforce_connect::webhooks::verify(secret, &headers, &body, now())
        .map_err(|why| Problem::new(StatusCode::UNAUTHORIZED, why))?;
    let body: Value = serde_json::from_slice(&body)
        .map_err(|error| Problem::invalid(format!("the body must be JSON, and not a form: {error}")))?;

    Ok(match triggers.delivery(declared, &id, &body).await? {
        Delivery::Dropped(why) => (StatusCode::OK, Json(json!({"run": null, "dropped": why}))),
        Delivery::Repeated(run) => (StatusCode::OK, Json(json!({"run": run}))),
        Delivery::New(task) => {
            rates.admit(declared.id())?;
            let started = shared.runner.drive(triggers.start(task.channel(Some(crate::runner::TRIGGERS)))).await?;
            (StatusCode::ACCEPTED, Json(json!({"run": started.id})))
        }
    })
}
