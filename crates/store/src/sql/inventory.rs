//! The inventory's queries, and their rows.

use jiff::Timestamp;
use sqlx::{Database, Encode, QueryBuilder, Type};
use workforce_core::inventory::{Author, InventoryEvent, PlannedEvent, Rename, Standing};
use workforce_core::run::now;
use workforce_core::store::{EventFilter, Moment};

use super::columns::{Columns, signed};

pub(crate) const HEAD: &str = "SELECT coalesce(max(seq), 0) FROM inventory";
/// What stands of the kind `$1` at the `seq` `$2`. `$3` says whether to read every definition, or only those of hires.
pub(crate) const STANDING: &str = "SELECT life.id, seq, origin, event.digest, hidden, definition FROM lifetimes life \
    JOIN inventory event ON event.seq = \
        (SELECT max(seq) FROM inventory WHERE kind = life.kind AND worker = life.id AND seq <= $2) \
    LEFT JOIN definitions ON ($3 OR origin = 'hired') AND definitions.digest = event.digest \
    WHERE life.kind = $1 AND left_seq > $2 AND first_seq <= $2 AND event.event NOT IN ('retired', 'fired')";
pub(crate) const RENAMES: &str = "SELECT seq, renamed_from, worker, \
        (SELECT min(seq) FROM inventory later \
         WHERE kind = 'worker' AND worker = own.renamed_from AND seq > own.seq AND seq <= $1) AS until \
    FROM inventory own WHERE renamed_from IS NOT NULL AND seq <= $1 ORDER BY seq";
pub(crate) const DEFINITION: &str = "SELECT definition FROM definitions WHERE digest = $1";
pub(crate) const DIGESTS: &str =
    "SELECT digest FROM definitions WHERE digest >= $1 AND digest < $1 || '~' ORDER BY digest LIMIT 2";

/// The query for the head at `moment`, and its parameter.
pub(crate) fn head_at(moment: Moment) -> (&'static str, i64) {
    const BY_SEQ: &str = "SELECT coalesce(last_seq, seq) FROM inventory WHERE seq <= $1 ORDER BY seq DESC LIMIT 1";
    const BY_TIME: &str = "SELECT seq FROM inventory WHERE at <= $1 ORDER BY at DESC, seq DESC LIMIT 1";
    match moment {
        Moment::Time(time) => (BY_TIME, time.as_millisecond()),
        Moment::Seq(seq) => (BY_SEQ, signed(seq)),
        _ => (BY_SEQ, i64::MAX),
    }
}

/// The query for the events that `filter` keeps. `text` makes a value fit to be bound.
pub(crate) fn events<D: Database>(filter: &EventFilter, text: fn(&str) -> String) -> QueryBuilder<D>
where
    for<'a> String: Encode<'a, D> + Type<D>,
    for<'a> i64: Encode<'a, D> + Type<D>,
{
    let mut sql = QueryBuilder::new("SELECT * FROM inventory WHERE seq > ");
    sql.push_bind(signed(filter.after)).push(" AND seq < ").push_bind(filter.before.map_or(i64::MAX, signed));
    if let Some(kind) = filter.kind {
        sql.push(" AND kind = ").push_bind(kind.as_str().to_owned());
    }
    if let Some(id) = &filter.id {
        sql.push(" AND worker = ").push_bind(text(id));
    }
    sql.push(if filter.latest_first { " ORDER BY seq DESC" } else { " ORDER BY seq" });
    sql.push(" LIMIT ").push_bind(filter.limit.map_or(i64::MAX, signed));
    sql
}

/// The time of an append, and its events as they stand after `head`.
pub(crate) fn numbered(events: &[PlannedEvent], head: u64, author: &Author) -> (Timestamp, Vec<InventoryEvent>) {
    let at = now();
    (at, events.iter().zip(head + 1..).map(|(event, seq)| event.appended(seq, at, author)).collect())
}

pub(crate) fn event(row: impl Columns) -> sqlx::Result<InventoryEvent> {
    let owned = |column| row.optional_text(column).map(|text| text.map(str::to_owned));
    let change = row.named("event")?;
    let kind = row.named("kind")?;
    let mut planned = PlannedEvent::new(change, kind, row.text("worker")?, row.text("origin")?, row.text("digest")?);
    planned.from = owned("renamed_from")?;
    let author = Author { actor: owned("actor")?, commit: owned("git_commit")?, dirty: row.flag("dirty")? };
    Ok(planned.appended(row.integer("seq")?, row.time("at")?, &author))
}

pub(crate) fn standing(row: impl Columns) -> sqlx::Result<Standing> {
    Ok(Standing {
        id: row.text("id")?.into(),
        seq: row.integer("seq")?,
        origin: row.text("origin")?.into(),
        digest: row.text("digest")?.into(),
        is_hidden: row.flag("hidden")?,
        definition: row.optional_json("definition")?,
    })
}

pub(crate) fn rename(row: impl Columns) -> sqlx::Result<Rename> {
    Ok(Rename {
        from: row.text("renamed_from")?.into(),
        to: row.text("worker")?.into(),
        seq: row.integer("seq")?,
        until: row.optional_integer("until")?.map(i64::unsigned_abs),
    })
}
