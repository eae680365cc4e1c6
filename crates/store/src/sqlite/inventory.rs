//! The inventory's queries.

use serde_json::Value;
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection, query, query_scalar};
use workforce_core::{HIRED_ORIGIN, InventoryEvent, PlannedEvent, Registration, Standing, now};

use super::columns::{json, named, optional_json, signed, time, to_json};

pub(super) async fn head(connection: &mut SqliteConnection) -> sqlx::Result<u64> {
    query_scalar("SELECT coalesce(max(seq), 0) FROM inventory").fetch_one(connection).await
}

pub(super) async fn standing(connection: &mut SqliteConnection) -> sqlx::Result<Standing> {
    // One statement, so that the head and the rows are of one moment.
    let sql = "SELECT head, worker, origin, standing.digest, definition \
               FROM (SELECT coalesce(max(seq), 0) AS head FROM inventory) LEFT JOIN standing \
               LEFT JOIN definitions ON origin = ? AND definitions.digest = standing.digest";
    let mut standing = Standing::default();
    for row in query(sql).bind(HIRED_ORIGIN).fetch_all(connection).await? {
        standing.head = row.try_get("head")?;
        if let Some(worker) = row.try_get("worker")? {
            let definition = optional_json(&row, "definition")?;
            let registration = Registration::new(row.try_get("origin")?, row.try_get("digest")?, definition.as_ref());
            standing.workers.insert(worker, registration);
        }
    }
    Ok(standing)
}

pub(super) async fn append(
    connection: &mut SqliteConnection,
    expected_head: u64,
    events: Vec<PlannedEvent>,
) -> sqlx::Result<Option<Vec<InventoryEvent>>> {
    if head(connection).await? != expected_head {
        return Ok(None);
    }
    let at = now();
    let appended: Vec<_> = events.iter().zip(expected_head + 1..).map(|(event, seq)| event.appended(seq, at)).collect();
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
    let event = |row: SqliteRow| {
        let (worker, origin, digest) = (row.try_get("worker")?, row.try_get("origin")?, row.try_get("digest")?);
        let planned = PlannedEvent { event: named(&row, "event")?, worker, origin, digest, definition: None };
        Ok(planned.appended(row.try_get("seq")?, time(&row, "at")?))
    };
    let sql = "SELECT * FROM inventory WHERE seq > ? ORDER BY seq LIMIT ?";
    query(sql).bind(signed(after)).bind(signed(limit)).try_map(event).fetch_all(connection).await
}

pub(super) async fn definition(connection: &mut SqliteConnection, digest: &str) -> sqlx::Result<Option<Value>> {
    let found = query("SELECT definition FROM definitions WHERE digest = ?").bind(digest);
    found.try_map(|row| json(&row, "definition")).fetch_optional(connection).await
}
