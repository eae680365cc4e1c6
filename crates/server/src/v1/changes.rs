//! The inventory from its end, and what each event changed.

use axum::Json;
use axum::extract::{Path, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_core::inventory::{InventoryEvent, InventoryKind};
use workforce_core::store::EventFilter;
use workforce_runtime::Result;

use crate::problem::{ApiResult, Problem};
use crate::shared::{Shared, State};

const EVENTS_IN_A_PAGE: usize = 50;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Before {
    /// Only the events before this `seq`.
    before: Option<u64>,
    /// Only those of this worker, under the ids that it had before too.
    worker: Option<String>,
}

/// Up to `limit` of the workers' events before the `seq` `before`, the latest first. With `id`, only that one's.
async fn earlier(
    shared: &Shared,
    before: Option<u64>,
    id: Option<String>,
    limit: usize,
) -> Result<Vec<InventoryEvent>> {
    let kind = Some(InventoryKind::Worker);
    let filter = EventFilter { before, kind, id, latest_first: true, limit: Some(limit), after: 0 };
    Ok(shared.host().runs.store.events(&filter).await?)
}

pub(super) async fn latest(shared: State, Query(page): Query<Before>) -> ApiResult<Json<Vec<InventoryEvent>>> {
    let world = shared.host().world.current().await?;
    let ids = page.worker.map_or(vec![None], |worker| world.ids_of(&worker).into_iter().map(Some).collect());
    let mut events = Vec::new();
    for id in ids {
        events.extend(earlier(&shared, page.before, id, EVENTS_IN_A_PAGE).await?);
    }
    events.sort_by_key(|event| std::cmp::Reverse(event.seq));
    events.truncate(EVENTS_IN_A_PAGE);
    Ok(Json(events))
}

/// A worker's definition on both sides of an event.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DefinitionChange")]
pub(super) struct Change {
    /// Null if the worker was not there before.
    before: Option<Value>,
    /// Null if the worker left.
    after: Option<Value>,
}

async fn definition_after(shared: &Shared, event: Option<&InventoryEvent>) -> Result<Option<Value>> {
    match event.filter(|event| !event.event.is_departure()) {
        Some(event) => shared.team.definition(&event.digest).await,
        None => Ok(None),
    }
}

pub(super) async fn change(shared: State, Path(seq): Path<u64>) -> ApiResult<Json<Change>> {
    let event = earlier(&shared, seq.checked_add(1), None, 1).await?.pop().filter(|event| event.seq == seq);
    let event = event.ok_or_else(|| Problem::not_found(format!("the inventory has no event {seq} of a worker")))?;
    let id = event.from.clone().unwrap_or_else(|| event.id.clone());
    let previous = earlier(&shared, Some(seq), Some(id), 1).await?.pop();
    let before = definition_after(&shared, previous.as_ref()).await?;
    Ok(Json(Change { before, after: definition_after(&shared, Some(&event)).await? }))
}
