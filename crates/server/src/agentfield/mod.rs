//! AgentField: a team is an agent, a worker is a reasoner, and a skill of the org is a skill.

mod directory;
mod discovery;
mod execute;
mod execution;
mod filter;
mod listing;
mod nodes;
mod webhook;
mod xml;

use std::sync::Arc;

use axum::routing::{get, patch, post};
use axum::{Json, Router};
use serde_json::json;

pub use self::directory::Directory;
pub use self::filter::Filter;
pub(crate) use self::listing::Local;
pub use self::listing::{Agent, Capabilities, Function, Pagination};
use crate::shared::Shared;

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/api/v1/health", get(async || Json(json!({"status": "healthy"}))))
        .route("/api/v1/discovery/capabilities", get(discovery::capabilities))
        .route("/api/v1/execute/{target}", post(execute::sync))
        .route("/api/v1/execute/async/{target}", post(execute::detached))
        .route("/api/v1/executions/batch-status", post(execute::statuses))
        .route("/api/v1/executions/{id}", get(execute::status))
        .route("/api/v1/executions/{id}/status", post(nodes::report))
        .route("/api/v1/nodes", get(nodes::list).post(nodes::register))
        .route("/api/v1/nodes/register", post(nodes::register))
        .route("/api/v1/nodes/{id}", get(nodes::read).delete(nodes::remove))
        .route("/api/v1/nodes/{id}/heartbeat", post(nodes::heartbeat))
        .route("/api/v1/nodes/{id}/status", patch(nodes::heartbeat))
        .route("/api/v1/nodes/{id}/shutdown", post(nodes::shutdown))
}
