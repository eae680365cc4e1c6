//! A worker's agent card.

use axum::Json;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use serde_json::{Value, json};
use workforce_core::catalog::Profile;
use workforce_roster::digest;

use super::task::system_time;
use crate::access::Base;
use crate::problem::ApiResult;
use crate::published::{DEFAULT_VERSION, segment};
use crate::shared::{Shared, State};

/// The card of `profile`. Its one skill is the worker itself: the skills that it loads are its own business.
pub(crate) fn card(shared: &Shared, profile: &Profile, base: &str) -> Value {
    let worker = &profile.worker;
    let name = worker.name.as_deref().unwrap_or(&worker.id);
    let url = format!("{base}/a2a/{}", segment(&worker.id));
    let interface = |binding| json!({"url": url, "protocolBinding": binding, "protocolVersion": "1.0"});
    let mode = |is_typed: bool| if is_typed { "application/json" } else { "text/plain" };
    // The protocol's lists may not be empty where they are required.
    let tags = if worker.tags.is_empty() {
        vec![worker.team.as_deref().unwrap_or("org").to_owned()]
    } else {
        worker.tags.clone()
    };
    let mut card = json!({
        "name": name,
        "description": worker.description,
        "version": worker.version.as_deref().unwrap_or(DEFAULT_VERSION),
        "supportedInterfaces": [interface("JSONRPC"), interface("HTTP+JSON")],
        "capabilities": {"streaming": true, "pushNotifications": false, "extendedAgentCard": false},
        "defaultInputModes": [mode(profile.input.is_some()), "image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"],
        "defaultOutputModes": [mode(profile.output.is_some())],
        "skills": [{"id": worker.id, "name": name, "description": worker.description, "tags": tags, "examples": worker.examples}],
    });
    if !shared.host().world.snapshot().catalog.roster.config.serve.public.iter().any(|open| open == "a2a") {
        card["securitySchemes"] = json!({"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}});
        card["securityRequirements"] = json!([{"schemes": {"bearer": {"list": []}}}]);
    }
    card
}

pub(super) async fn serve(shared: State, Base(base): Base, Path(id): Path<String>, headers: HeaderMap) -> ApiResult {
    let published = shared.published().await?;
    let card = card(&shared, published.worker(&id)?, &base);
    let tag = format!("\"{}\"", digest(&card).replace(':', "-"));
    let known = headers.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
    let is_unchanged = known.is_some_and(|tags| {
        tags.split(',').any(|known| [tag.as_str(), "*"].contains(&known.trim().trim_start_matches("W/")))
    });
    // A reload can change a card at any moment, so a cache must ask each time.
    let caching = [
        (header::CACHE_CONTROL, "max-age=0, must-revalidate".to_owned()),
        (header::ETAG, tag),
        (header::LAST_MODIFIED, httpdate::fmt_http_date(system_time(published.since))),
    ];
    Ok(if is_unchanged {
        (StatusCode::NOT_MODIFIED, caching).into_response()
    } else {
        (caching, Json(card)).into_response()
    })
}
