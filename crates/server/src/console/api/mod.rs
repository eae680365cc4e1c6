//! What the pages need beyond `/v1`. These routes are the operator's, and change with the pages.

mod changes;
mod explain;
mod markdown;
mod services;
mod team;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};

use crate::shared::Shared;

pub(super) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/console/api/team", get(team::page))
        .route("/console/api/workers/{id}/explain", get(explain::reach))
        .route("/console/api/discover/explain", post(explain::ranking))
        .route("/console/api/changes", get(changes::latest))
        .route("/console/api/changes/{seq}", get(changes::change))
        .route("/console/api/services", get(services::list))
        .route("/console/api/services/check", post(services::check))
        .route("/console/api/markdown", post(markdown::tokens))
}
