//! The inventory's statements.

use sqlx::{PgPool, query_scalar};
use workforce_core::inventory::{InventoryEvent, PlannedEvent};

use crate::sql::columns::signed;
use crate::sql::numbered;

pub(super) async fn append(
    pool: &PgPool,
    head: u64,
    events: &[PlannedEvent],
) -> sqlx::Result<Option<Vec<InventoryEvent>>> {
    let (at, appended) = numbered(events, head);
    let column = |of: fn(&PlannedEvent) -> &str| events.iter().map(of).collect::<Vec<_>>();
    let definitions: Vec<_> = events.iter().map(|event| event.definition.as_ref().map(ToString::to_string)).collect();
    let landed: bool = query_scalar("SELECT append_events($1, $2, $3, $4, $5, $6, $7)")
        .bind(signed(head))
        .bind(at.as_millisecond())
        .bind(column(|event| event.event.as_str()))
        .bind(column(|event| &event.worker))
        .bind(column(|event| &event.origin))
        .bind(column(|event| &event.digest))
        .bind(definitions)
        .fetch_one(pool)
        .await?;
    Ok(landed.then_some(appended))
}
