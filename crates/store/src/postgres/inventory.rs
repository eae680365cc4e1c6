//! The inventory in PostgreSQL.

use async_trait::async_trait;
use serde_json::Value;
use sqlx::postgres::PgRow;
use sqlx::{PgPool, query, query_scalar};
use workforce_core::inventory::{Author, InventoryEvent, InventoryKind, PlannedEvent, Rename, Standing};
use workforce_core::store::{Definitions, EventFilter, InventoryStore, Moment, StoreResult};

use super::{PostgresStore, plain};
use crate::sql::columns::{Columns, signed};
use crate::sql::inventory::{self as sql, DEFINITION, DIGESTS, HEAD, RENAMES, STANDING};

#[async_trait]
impl InventoryStore for PostgresStore {
    async fn head(&self) -> StoreResult<u64> {
        let read = self.database.run(|| query_scalar(HEAD).fetch_one(self.pool()));
        self.head.get(async { read.await.map(i64::unsigned_abs) }).await
    }

    async fn standing(&self, kind: InventoryKind, seq: u64, definitions: Definitions) -> StoreResult<Vec<Standing>> {
        let rows = || query(STANDING).bind(kind.as_str()).bind(signed(seq)).bind(definitions == Definitions::All);
        self.database.run(|| rows().try_map(sql::standing).fetch_all(self.pool())).await
    }

    async fn renames(&self, seq: u64) -> StoreResult<Vec<Rename>> {
        self.database.run(|| query(RENAMES).bind(signed(seq)).try_map(sql::rename).fetch_all(self.pool())).await
    }

    async fn head_at(&self, moment: Moment) -> StoreResult<u64> {
        let (sql, bound) = sql::head_at(moment);
        let head = self.database.run(|| query_scalar(sql).bind(bound).fetch_optional(self.pool())).await?;
        Ok(head.map_or(0, i64::unsigned_abs))
    }

    async fn append_events(
        &self,
        head: u64,
        events: Vec<PlannedEvent>,
        author: Author,
    ) -> StoreResult<Option<Vec<InventoryEvent>>> {
        self.database.run(|| append(self.pool(), head, &events, &author)).await
    }

    async fn events(&self, filter: &EventFilter) -> StoreResult<Vec<InventoryEvent>> {
        let read = || async { sql::events(filter, plain).build().try_map(sql::event).fetch_all(self.pool()).await };
        self.database.run(read).await
    }

    async fn keep_definitions(&self, mut definitions: Vec<(String, Value)>) -> StoreResult<()> {
        // Nodes that start together keep the same texts, and one order keeps them from a deadlock.
        definitions.sort_by(|one, other| one.0.cmp(&other.0));
        let (digests, texts): (Vec<_>, Vec<_>) =
            definitions.iter().map(|(digest, it)| (digest.clone(), it.to_string())).unzip();
        let sql = "INSERT INTO definitions SELECT * FROM unnest($1::text[], $2::text[]) ON CONFLICT DO NOTHING";
        self.database.run(|| query(sql).bind(&digests).bind(&texts).execute(self.pool())).await.map(drop)
    }

    async fn definition(&self, digest: &str) -> StoreResult<Option<Value>> {
        let found = || query(DEFINITION).bind(plain(digest)).try_map(|row: PgRow| row.json("definition"));
        self.database.run(|| found().fetch_optional(self.pool())).await
    }

    async fn digests_starting_with(&self, prefix: &str) -> StoreResult<Vec<String>> {
        self.database.run(|| query_scalar(DIGESTS).bind(plain(prefix)).fetch_all(self.pool())).await
    }
}

async fn append(
    pool: &PgPool,
    head: u64,
    events: &[PlannedEvent],
    author: &Author,
) -> sqlx::Result<Option<Vec<InventoryEvent>>> {
    let (at, appended) = sql::numbered(events, head, author);
    let column = |of: fn(&PlannedEvent) -> &str| events.iter().map(of).collect::<Vec<_>>();
    let definitions: Vec<_> = events.iter().map(|event| event.definition.as_ref().map(ToString::to_string)).collect();
    let landed: bool = query_scalar("SELECT append_events($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)")
        .bind(signed(head))
        .bind(at.as_millisecond())
        .bind(&author.actor)
        .bind(&author.commit)
        .bind(author.dirty)
        .bind(column(|event| event.event.as_str()))
        .bind(column(|event| event.kind.as_str()))
        .bind(column(|event| &event.id))
        .bind(events.iter().map(|event| event.from.as_deref()).collect::<Vec<_>>())
        .bind(column(|event| &event.origin))
        .bind(column(|event| &event.digest))
        .bind(events.iter().map(|event| event.is_hidden).collect::<Vec<_>>())
        .bind(definitions)
        .fetch_one(pool)
        .await?;
    Ok(landed.then_some(appended))
}
