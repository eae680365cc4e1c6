//! What belongs to users, in PostgreSQL.

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;
use sqlx::{query, query_scalar};
use workforce_core::store::{Erased, StoreResult, UserStore};

use super::{PostgresStore, plain};
use crate::sql::{
    COST_SINCE, DROP_USER_ITEM, ERASE_COUNTERS, ERASE_RUNS, ERASE_USER_ITEMS, PUT_USER_ITEM, USER_ITEM, USER_ITEMS,
    rows,
};

#[async_trait]
impl UserStore for PostgresStore {
    async fn put_user_item(&self, user: &str, kind: &str, id: &str, item: Option<Value>) -> StoreResult<()> {
        let keyed = |sql| query(sql).bind(plain(user)).bind(kind).bind(plain(id));
        let change =
            || item.as_ref().map_or_else(|| keyed(DROP_USER_ITEM), |it| keyed(PUT_USER_ITEM).bind(it.to_string()));
        self.database.run(|| change().execute(self.pool())).await.map(drop)
    }

    async fn user_items(&self, user: &str, kind: &str, id: Option<&str>) -> StoreResult<Vec<(String, Value)>> {
        let of_kind = |sql| query(sql).bind(plain(user)).bind(kind);
        let items = || id.map_or_else(|| of_kind(USER_ITEMS), |id| of_kind(USER_ITEM).bind(plain(id)));
        self.database.run(|| items().try_map(rows::item).fetch_all(self.pool())).await
    }

    async fn cost_since(&self, user: &str, time: Timestamp) -> StoreResult<f64> {
        let sum = || query_scalar(COST_SINCE).bind(plain(user)).bind(time.as_millisecond());
        self.database.run(|| sum().fetch_one(self.pool())).await
    }

    /// Steps go with their runs, by their foreign key.
    async fn erase_user(&self, user: &str) -> StoreResult<Erased> {
        let mut counts = [0; 3];
        for (sql, count) in [ERASE_COUNTERS, ERASE_RUNS, ERASE_USER_ITEMS].into_iter().zip(&mut counts) {
            *count = self.database.run(|| query(sql).bind(plain(user)).execute(self.pool())).await?.rows_affected();
        }
        let [_, runs, items] = counts;
        Ok(Erased::new(runs, items))
    }
}
