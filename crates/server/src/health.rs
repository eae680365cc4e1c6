//! What a supervisor and a load balancer ask. They need no token, so they name no address and quote no error.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::shared::{Shared, State};

pub(crate) const ROUTES: [&str; 3] = ["/health", "/health/live", "/health/ready"];
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) fn routes() -> Router<Arc<Shared>> {
    let ([health, live, readiness], alive) = (ROUTES, || get(async || Json(json!({"status": "ok"}))));
    Router::new().route(health, alive()).route(live, alive()).route(readiness, get(ready))
}

async fn ready(shared: State) -> (StatusCode, Json<Value>) {
    let host = shared.host();
    let cluster = async { if let Some(cluster) = host.scheduler.cluster() { cluster.check().await } else { Ok(()) } };
    let (state, cluster) = tokio::join!(timeout(PATIENCE, host.runs.is_healthy()), timeout(PATIENCE, cluster));
    let checks = [
        ("state", state == Ok(true)),
        ("temporal", matches!(cluster, Ok(Ok(())))),
        ("stopping", !shared.runner.is_stopping()),
    ];
    let failing: Vec<_> = checks.into_iter().filter(|(_, passes)| !passes).map(|(name, _)| name).collect();
    if failing.is_empty() {
        (StatusCode::OK, Json(json!({"status": "ok"})))
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"status": "unavailable", "failing": failing})))
    }
}
