//! Server-sent events.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::{Path, Query};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::response::sse::{Event as Sent, KeepAlive, Sse};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use workforce_core::run::RunId;
use workforce_runtime::runs::Until;
use workforce_runtime::{Error, Result};

use super::catalog::{Overview, overview};
use super::views::check_own;
use crate::problem::{ApiResult, Problem};
use crate::role::Visitor;
use crate::shared::{Shared, State};
use crate::streams::spawned;

/// How often the inventory is read for what other processes appended.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const EVENTS_AT_ONCE: usize = 500;

fn last_event_id(headers: &HeaderMap) -> ApiResult<Option<u64>> {
    let id = headers
        .get("last-event-id")
        .filter(|id| !id.is_empty())
        .map(|id| id.to_str().ok().and_then(|id| id.parse().ok()));
    id.map(|id| id.ok_or_else(|| Problem::invalid("the Last-Event-ID is not one that this stream sent"))).transpose()
}

fn sent(name: &str, id: Option<u64>, data: &serde_json::Value) -> Sent {
    let mut event = Sent::default().event(name);
    if let Some(id) = id {
        event = event.id(id.to_string());
    }
    event.data(data.to_string())
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Following {
    /// With `false`, the stream ends after the events that are stored by now.
    follow: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Previewing {
    /// Adds `preview` events: what runs say and do not store. Text with another `after` starts a new reply.
    #[serde(default)]
    previews: bool,
}

pub(super) async fn of_run(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
    Query(Following { follow }): Query<Following>,
    headers: HeaderMap,
) -> ApiResult {
    check_own(&shared, &visitor, &id).await?;
    let id = RunId::from(id);
    let after = last_event_id(&headers)?.unwrap_or(0);
    let follower = shared.follower();
    let runs = &shared.host().runs;
    if runs.record(&id).await?.status.is_finished() && runs.events(&id, after).await?.is_empty() {
        // This is what stops a browser from connecting again.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let events = match follow {
        Some(false) => stream::iter(runs.events(&id, after).await?).map(Ok).left_stream(),
        _ => follower.follow(id, after, Until::Settled).right_stream(),
    };
    let events = events.map_ok(|event| {
        let data = json!(event);
        sent(data["type"].as_str().unwrap_or_default(), event.position, &data)
    });
    Ok(Sse::new(spawned(events)).keep_alive(KeepAlive::default()).into_response())
}

/// The inventory's events after `after`, and the status whenever it changes.
fn changes(shared: Arc<Shared>, after: u64) -> impl Stream<Item = Result<Sent>> {
    let batches =
        stream::try_unfold((shared, after, None), async |(shared, mut after, last): (_, _, Option<Overview>)| {
            loop {
                let events = shared.team.inventory(after, EVENTS_AT_ONCE).await?;
                after = events.last().map_or(after, |event| event.seq);
                let mut batch: Vec<_> =
                    events.iter().map(|event| sent("inventory", Some(event.seq), &json!(event))).collect();
                let generation = shared.team.generation();
                let status = overview(&shared).await?;
                if last.as_ref().is_none_or(|last| *last != status) {
                    batch.push(sent("status", None, &json!(status)));
                }
                if !batch.is_empty() {
                    return Ok::<_, Error>(Some((stream::iter(batch).map(Ok), (shared, after, Some(status)))));
                }
                let _ = tokio::time::timeout(POLL_INTERVAL, shared.team.reloaded(generation)).await;
            }
        });
    batches.try_flatten()
}

pub(super) async fn of_workforce(shared: State, Query(wanted): Query<Previewing>, headers: HeaderMap) -> ApiResult {
    let runs = &shared.host().runs;
    let after = match last_event_id(&headers)? {
        Some(after) => after,
        None => runs.store.head().await?,
    };
    let runs = shared.follower().follow_all().await?.map_ok(|event| sent("run", None, &json!(event)));
    let previews = wanted.previews.then(|| shared.follower().previews());
    let previews = stream::iter(previews).flatten().map(|(after, event)| {
        let mut data = json!(event);
        data["after"] = after.into();
        Ok(sent("preview", None, &data))
    });
    let runs = stream::select(runs, previews);
    let events = stream::select(spawned(changes(shared.0.clone(), after)), spawned(runs))
        .take_until(shared.runner.drained.clone().cancelled_owned());
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}
