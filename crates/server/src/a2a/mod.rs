//! A2A 1.0, over JSON-RPC and HTTP+JSON: one agent for each published worker. A task is a run.

mod card;
mod handler;
mod task;
mod updates;

use std::sync::Arc;

use a2a::A2AError;
use a2a_server::jsonrpc::jsonrpc_router;
use a2a_server::rest::rest_router;
use axum::extract::{Path, Request};
use axum::http::{Method, header};
use axum::response::IntoResponse;
use axum::routing::{any, get};
use axum::{Json, Router};
use serde_json::json;
use tower::ServiceExt;

pub(crate) use self::card::card;
use self::handler::{ASKED, Asked, Handler};
use crate::problem::{ApiResult, Problem};
use crate::role::Visitor;
use crate::shared::{Shared, State};

pub(crate) fn routes(shared: &Arc<Shared>) -> Router<Arc<Shared>> {
    let handler = Arc::new(Handler(shared.clone()));
    let bindings = jsonrpc_router(handler.clone()).merge(rest_router(handler));
    let forward = any(async move |shared: State, Path(path): Path<Vec<String>>, request: Request| {
        forward(&shared, bindings, path.first().cloned().unwrap_or_default(), request).await
    });
    Router::new()
        .route("/a2a/{id}/.well-known/agent-card.json", get(card::serve))
        .route("/a2a/{id}", forward.clone())
        .route("/a2a/{id}/", forward.clone())
        .route("/a2a/{id}/{*rest}", forward)
}

/// Hands a request to the official bindings, which know of one agent only.
async fn forward(shared: &Shared, bindings: Router, worker: String, request: Request) -> ApiResult {
    shared.published().await?.worker(&worker)?;
    let (parts, body) = request.into_parts();
    let visitor = parts.extensions.get::<Visitor>().cloned().unwrap_or_default();
    let rest = parts.uri.path().splitn(4, '/').nth(3).unwrap_or_default();
    let kind = parts.headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    let is_json = kind.split(';').next().is_some_and(|kind| kind.trim().to_lowercase().ends_with("json"));
    if rest.is_empty() && parts.method == Method::POST && !is_json {
        let error = A2AError::content_type_not_supported().to_jsonrpc_error();
        return Ok(Json(json!({"jsonrpc": "2.0", "id": null, "error": error})).into_response());
    }
    // A new request, since this one's extensions hold path parameters that the bindings would take for their own.
    let uri = format!("/{rest}{}", parts.uri.query().map(|query| format!("?{query}")).unwrap_or_default());
    let mut inner = Request::builder()
        .method(parts.method)
        .uri(uri)
        .body(body)
        .map_err(|_| Problem::invalid("the path is not valid"))?;
    *inner.headers_mut() = parts.headers;
    let answer = async {
        let Ok(response) = bindings.oneshot(inner).await;
        ASKED.with(|asked| asked.overloaded.take()).map_or(Ok(response), Err)
    };
    ASKED.scope(Asked { worker, visitor, overloaded: Default::default() }, answer).await
}
