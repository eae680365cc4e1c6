//! What belongs to users, in SQLite.

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;
use sqlx::{SqliteConnection, query, query_scalar};
use workforce_core::store::{Erased, StoreResult, UserStore, store_error};

use super::SqliteStore;
use super::writer::Statements::{Alone, One, Several};
use crate::sql::{
    COST_SINCE, DROP_USER_ITEM, ERASE_COUNTERS, ERASE_RUNS, ERASE_USER_ITEMS, PUT_USER_ITEM, USER_ITEM, USER_ITEMS,
    rows,
};

#[async_trait]
impl UserStore for SqliteStore {
    async fn put_user_item(&self, user: &str, kind: &str, id: &str, item: Option<Value>) -> StoreResult<()> {
        let keyed = |sql| query(sql).bind(user.to_owned()).bind(kind.to_owned()).bind(id.to_owned());
        let change = item.map_or_else(|| keyed(DROP_USER_ITEM), |item| keyed(PUT_USER_ITEM).bind(item.to_string()));
        self.writer.write(One, move |db| Box::pin(async move { change.execute(db).await.map(drop) })).await
    }

    async fn user_items(&self, user: &str, kind: &str, id: Option<&str>) -> StoreResult<Vec<(String, Value)>> {
        let of_kind = |sql| query(sql).bind(user).bind(kind);
        let items = id.map_or_else(|| of_kind(USER_ITEMS), |id| of_kind(USER_ITEM).bind(id));
        self.explained(items.try_map(rows::item).fetch_all(&mut *self.reader().await?).await)
    }

    async fn cost_since(&self, user: &str, time: Timestamp) -> StoreResult<f64> {
        let sum = query_scalar(COST_SINCE).bind(user).bind(time.as_millisecond());
        self.explained(sum.fetch_one(&mut *self.reader().await?).await)
    }

    async fn erase_user(&self, user: &str) -> StoreResult<Erased> {
        let user = user.to_owned();
        let erased = self.writer.write(Several, move |db| Box::pin(delete(db, user))).await?;
        if self.writer.write(Alone, |db| Box::pin(scrub(db))).await? {
            Ok(erased)
        } else {
            Err(store_error("the user is deleted, but a reader keeps their text in the state's log; try again"))
        }
    }
}

async fn delete(connection: &mut SqliteConnection, user: String) -> sqlx::Result<Erased> {
    let steps = "DELETE FROM steps WHERE run IN (SELECT id FROM runs WHERE user_id = $1 AND user_id <> '')";
    let mut counts = [0; 4];
    for (sql, count) in [steps, ERASE_COUNTERS, ERASE_RUNS, ERASE_USER_ITEMS].into_iter().zip(&mut counts) {
        *count = query(sql).bind(&user).execute(&mut *connection).await?.rows_affected();
    }
    let [.., runs, items] = counts;
    Ok(Erased::new(runs, items))
}

/// Deleted and overwritten rows linger in free space and in the log, so the file is written anew and the log emptied.
/// It gives `false` if a reader kept the log from that.
async fn scrub(connection: &mut SqliteConnection) -> sqlx::Result<bool> {
    query("VACUUM").execute(&mut *connection).await?;
    let is_busy: bool = query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(connection).await?;
    Ok(!is_busy)
}
