//! The inventory from its end, and what each event changed.

use axum::Json;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_core::inventory::InventoryEvent;
use workforce_runtime::Result;

use crate::problem::{ApiResult, Problem};
use crate::shared::{Shared, State};

const EVENTS_IN_A_PAGE: u16 = 50;
const EVENTS_SCANNED_AT_ONCE: u16 = 2000;

#[derive(Deserialize)]
pub(super) struct Before {
    /// Only the events before this `seq`.
    before: Option<u64>,
}

/// The `count` events up to and with the `seq` `last`, the latest first.
async fn ending_at(shared: &Shared, last: u64, count: u16) -> Result<Vec<InventoryEvent>> {
    let events = shared.team.inventory(last.saturating_sub(count.into()), count.into()).await?;
    Ok(events.into_iter().filter(|event| event.seq <= last).rev().collect())
}

pub(super) async fn latest(shared: State, Query(page): Query<Before>) -> ApiResult<Json<Vec<InventoryEvent>>> {
    let head = shared.host().runs.store.head().await?;
    let last = page.before.map_or(head, |before| before.saturating_sub(1).min(head));
    Ok(Json(ending_at(&shared, last, EVENTS_IN_A_PAGE).await?))
}

/// A worker's definition on both sides of an event.
#[derive(Serialize)]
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
    let head = shared.host().runs.store.head().await?;
    let event = ending_at(&shared, seq.min(head), 1).await?.pop().filter(|event| event.seq == seq);
    let event = event.ok_or_else(|| Problem::not_found(format!("the inventory has no event {seq}")))?;
    let mut previous = None;
    let mut last = seq.saturating_sub(1);
    while previous.is_none() && last > 0 {
        let earlier = ending_at(&shared, last, EVENTS_SCANNED_AT_ONCE).await?;
        previous = earlier.into_iter().find(|earlier| earlier.worker == event.worker);
        last = last.saturating_sub(EVENTS_SCANNED_AT_ONCE.into());
    }
    let before = definition_after(&shared, previous.as_ref()).await?;
    Ok(Json(Change { before, after: definition_after(&shared, Some(&event)).await? }))
}
