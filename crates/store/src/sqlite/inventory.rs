//! The inventory in SQLite.

use async_trait::async_trait;
use serde_json::{Value, json};
use sqlx::sqlite::SqliteRow;
use sqlx::{SqliteConnection, query, query_scalar};
use workforce_core::inventory::{Author, InventoryEvent, InventoryKind, PlannedEvent, Rename, Standing};
use workforce_core::store::{Definitions, EventFilter, InventoryStore, Moment, StoreResult};

use super::SqliteStore;
use super::writer::Statements::{One, Several};
use crate::sql::columns::{Columns, signed, to_json};
use crate::sql::inventory::{self as sql, DEFINITION, DIGESTS, HEAD, RENAMES, STANDING};

#[async_trait]
impl InventoryStore for SqliteStore {
    async fn head(&self) -> StoreResult<u64> {
        self.head.get(async { self.explained(query_scalar(HEAD).fetch_one(&mut *self.reader().await?).await) }).await
    }

    async fn standing(&self, kind: InventoryKind, seq: u64, definitions: Definitions) -> StoreResult<Vec<Standing>> {
        let rows = query(STANDING).bind(kind.as_str()).bind(signed(seq)).bind(definitions == Definitions::All);
        self.explained(rows.try_map(sql::standing).fetch_all(&mut *self.reader().await?).await)
    }

    async fn renames(&self, seq: u64) -> StoreResult<Vec<Rename>> {
        self.explained(
            query(RENAMES).bind(signed(seq)).try_map(sql::rename).fetch_all(&mut *self.reader().await?).await,
        )
    }

    async fn head_at(&self, moment: Moment) -> StoreResult<u64> {
        let (sql, bound) = sql::head_at(moment);
        let head = query_scalar(sql).bind(bound).fetch_optional(&mut *self.reader().await?).await;
        Ok(self.explained(head)?.unwrap_or(0))
    }

    async fn append_events(
        &self,
        head: u64,
        events: Vec<PlannedEvent>,
        author: Author,
    ) -> StoreResult<Option<Vec<InventoryEvent>>> {
        self.writer.write(Several, move |db| Box::pin(append(db, head, events, author))).await
    }

    async fn events(&self, filter: &EventFilter) -> StoreResult<Vec<InventoryEvent>> {
        let mut page = sql::events(filter, str::to_owned);
        self.explained(page.build().try_map(sql::event).fetch_all(&mut *self.reader().await?).await)
    }

    async fn keep_definitions(&self, definitions: Vec<(String, Value)>) -> StoreResult<()> {
        let texts = definitions.into_iter().map(|(digest, definition)| (digest, definition.to_string())).collect();
        self.writer.write(One, move |db| Box::pin(keep(db, texts))).await
    }

    async fn definition(&self, digest: &str) -> StoreResult<Option<Value>> {
        let found = query(DEFINITION).bind(digest).try_map(|row: SqliteRow| row.json("definition"));
        self.explained(found.fetch_optional(&mut *self.reader().await?).await)
    }

    async fn digests_starting_with(&self, prefix: &str) -> StoreResult<Vec<String>> {
        self.explained(query_scalar(DIGESTS).bind(prefix).fetch_all(&mut *self.reader().await?).await)
    }
}

/// Each table takes its rows as one JSON array: a statement for each would take seconds on a large tree.
async fn keep(connection: &mut SqliteConnection, texts: Vec<(String, String)>) -> sqlx::Result<()> {
    let sql = "INSERT OR IGNORE INTO definitions SELECT value ->> 0, value ->> 1 FROM json_each(?)";
    query(sql).bind(to_json(&texts)?).execute(connection).await.map(drop)
}

async fn append(
    connection: &mut SqliteConnection,
    head: u64,
    events: Vec<PlannedEvent>,
    author: Author,
) -> sqlx::Result<Option<Vec<InventoryEvent>>> {
    if query_scalar::<_, u64>(HEAD).fetch_one(&mut *connection).await? != head {
        return Ok(None);
    }
    let (at, appended) = sql::numbered(&events, head, &author);
    let texts = events.iter().filter_map(|event| Some((event.digest.clone(), event.definition.as_ref()?.to_string())));
    keep(connection, texts.collect()).await?;
    let row = |it: &PlannedEvent| json!([it.event, it.kind, it.id, it.from, it.origin, it.digest, it.is_hidden]);
    let sql = "INSERT INTO inventory ( \
            seq, last_seq, at, actor, git_commit, dirty, event, kind, worker, renamed_from, origin, digest, hidden) \
        SELECT ? + key + 1, ?, ?, ?, ?, ?, \
            value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, value ->> 5, value ->> 6 FROM json_each(?)";
    query(sql)
        .bind(signed(head))
        .bind(signed(head) + signed(events.len()))
        .bind(at.as_millisecond())
        .bind(author.actor)
        .bind(author.commit)
        .bind(author.dirty)
        .bind(to_json(&events.iter().map(row).collect::<Vec<_>>())?)
        .execute(connection)
        .await?;
    Ok(Some(appended))
}
