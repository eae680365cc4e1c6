//! The queries of nodes, services and other items.

use serde_json::Value;
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection, query};

use super::columns::json;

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
    let item = |row: SqliteRow| Ok((row.try_get("id")?, json(&row, "item")?));
    query("SELECT id, item FROM items WHERE kind = ? ORDER BY id").bind(kind).try_map(item).fetch_all(connection).await
}
