//! The inventory's queries.

use serde_json::Value;
use sqlx::sqlite::SqliteRow;
use sqlx::{SqliteConnection, query, query_scalar};
use workforce_core::catalog::HIRED_ORIGIN;
use workforce_core::inventory::{InventoryEvent, InventoryState, PlannedEvent};

use crate::sql::columns::{Columns, signed, to_json};
use crate::sql::{EVENTS, HEAD, STANDING, numbered, rows};

pub(super) async fn head(connection: &mut SqliteConnection) -> sqlx::Result<u64> {
    query_scalar(HEAD).fetch_one(connection).await
}

pub(super) async fn inventory_state(connection: &mut SqliteConnection) -> sqlx::Result<InventoryState> {
    rows::inventory_state(&query(STANDING).bind(HIRED_ORIGIN).fetch_all(connection).await?)
}

pub(super) async fn append(
    connection: &mut SqliteConnection,
    expected_head: u64,
    events: Vec<PlannedEvent>,
) -> sqlx::Result<Option<Vec<InventoryEvent>>> {
    if head(connection).await? != expected_head {
        return Ok(None);
    }
    let (at, appended) = numbered(&events, expected_head);
    let definitions = events.iter().filter_map(|event| Some((&event.digest, event.definition.as_ref()?.to_string())));
    // Each table takes its rows as one JSON array: a statement for each would take seconds on a large tree.
    query("INSERT OR IGNORE INTO definitions SELECT value ->> 0, value ->> 1 FROM json_each(?)")
        .bind(to_json(&definitions.collect::<Vec<_>>())?)
        .execute(&mut *connection)
        .await?;
    let sql = "INSERT INTO inventory SELECT value ->> 'seq', ?, value ->> 'event', value ->> 'worker', \
               value ->> 'origin', value ->> 'digest' FROM json_each(?)";
    query(sql).bind(at.as_millisecond()).bind(to_json(&appended)?).execute(connection).await?;
    Ok(Some(appended))
}

pub(super) async fn events(
    connection: &mut SqliteConnection,
    after: u64,
    limit: usize,
) -> sqlx::Result<Vec<InventoryEvent>> {
    query(EVENTS).bind(signed(after)).bind(signed(limit)).try_map(rows::event).fetch_all(connection).await
}

pub(super) async fn definition(connection: &mut SqliteConnection, digest: &str) -> sqlx::Result<Option<Value>> {
    let found = query("SELECT definition FROM definitions WHERE digest = ?").bind(digest);
    found.try_map(|row: SqliteRow| row.json("definition")).fetch_optional(connection).await
}
