//! The queries of nodes, services and other items.

use serde_json::Value;
use sqlx::{SqliteConnection, query};

use crate::sql::{ITEMS, rows};

pub(super) async fn put(
    connection: &mut SqliteConnection,
    kind: String,
    id: String,
    item: Option<Value>,
) -> sqlx::Result<()> {
    let change = match item {
        Some(item) => query("INSERT OR REPLACE INTO items VALUES (?, ?, ?)").bind(kind).bind(id).bind(item.to_string()),
        None => query("DELETE FROM items WHERE kind = ? AND id = ?").bind(kind).bind(id),
    };
    change.execute(connection).await.map(drop)
}

pub(super) async fn all(connection: &mut SqliteConnection, kind: &str) -> sqlx::Result<Vec<(String, Value)>> {
    query(ITEMS).bind(kind).try_map(rows::item).fetch_all(connection).await
}
