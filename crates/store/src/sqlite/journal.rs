//! The journal's queries.

use jiff::Timestamp;
use sqlx::sqlite::SqliteRow;
use sqlx::{QueryBuilder, Row, Sqlite, SqliteConnection, query, query_as, query_scalar};
use workforce_core::{Ending, Record, RunFilter, RunRecord, Status, Step, top_run_id};

use super::columns::{json, named, optional_json, signed, time, to_json};
use super::owners::Owners;

pub(super) async fn start(
    connection: &mut SqliteConnection,
    run: RunRecord,
    first: Record,
    owner: Option<String>,
) -> sqlx::Result<Option<u64>> {
    let sql = "INSERT INTO runs (id, top, worker, digest, conversation, turn, channel, key, setup, status, \
                                 started_at, updated_at, owner) \
               SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 'running', ?10, ?10, ?11 \
               WHERE ?12 IS NULL OR EXISTS (SELECT 1 FROM runs WHERE id = ?12 AND status IN ('running', 'waiting')) \
               ON CONFLICT DO NOTHING";
    let (conversation, turn) = run.conversation.clone().unzip();
    let insert = query(sql).bind(&run.id).bind(top_run_id(&run.id)).bind(&run.worker).bind(&run.digest);
    let insert = insert.bind(conversation).bind(turn).bind(&run.channel).bind(&run.key).bind(to_json(&run.setup)?);
    let insert = insert.bind(run.started_at.as_millisecond()).bind(owner).bind(run.parent());
    match insert.execute(&mut *connection).await?.rows_affected() {
        0 => Ok(None),
        _ => append(connection, &first).await,
    }
}

pub(super) async fn append(connection: &mut SqliteConnection, record: &Record) -> sqlx::Result<Option<u64>> {
    let sql = "INSERT INTO steps SELECT NULL, id, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10 \
               FROM runs WHERE id = ?1 AND status IN ('running', 'waiting')";
    let usage = record.step.usage();
    // A provider can report any number, and a sum that overflows would fail every write of the batch.
    let tokens = |count: u64| signed(count.min(u64::from(u32::MAX)));
    let insert = query(sql).bind(&record.run).bind(record.at.as_millisecond()).bind(signed(record.worked_ms));
    let insert = insert.bind(record.step.status().as_str()).bind(usage.steps).bind(tokens(usage.input_tokens));
    let insert = insert.bind(tokens(usage.cached_tokens)).bind(tokens(usage.output_tokens)).bind(usage.cost);
    let inserted = insert.bind(to_json(&record.step)?).execute(connection).await?;
    Ok((inserted.rows_affected() > 0).then(|| inserted.last_insert_rowid().unsigned_abs()))
}

pub(super) async fn cancel_under(connection: &mut SqliteConnection, run: &str) -> sqlx::Result<Vec<Record>> {
    let sql = "SELECT id, worked_ms FROM runs \
               WHERE id > ?1 AND id < ?1 || '/' AND status IN ('running', 'waiting') ORDER BY id DESC";
    let under: Vec<(String, u64)> = query_as(sql).bind(run).fetch_all(&mut *connection).await?;
    let mut endings = Vec::new();
    for (id, worked_ms) in under {
        let ending = Record::new(&id, worked_ms, Step::Ended(Ending::Cancelled));
        endings.extend(append(connection, &ending).await?.map(|position| Record { position, ..ending }));
    }
    Ok(endings)
}

const SELECT_RUNS: &str =
    "SELECT run.*, top.owner AS driver FROM runs run JOIN runs top ON top.id = run.top WHERE true";

fn run_from(row: &SqliteRow, owners: &Owners) -> sqlx::Result<RunRecord> {
    let mut run =
        RunRecord::new(row.try_get("id")?, row.try_get("worker")?, row.try_get("digest")?, json(row, "setup")?);
    run.conversation = Option::zip(row.try_get("conversation")?, row.try_get("turn")?);
    run.channel = row.try_get("channel")?;
    run.key = row.try_get("key")?;
    run.status = match named(row, "status")? {
        Status::Running if !owners.drives(row.try_get("driver")?, top_run_id(&run.id)) => Status::Interrupted,
        status => status,
    };
    run.output = optional_json(row, "output")?;
    run.error = row.try_get("error")?;
    run.usage.steps = row.try_get("steps")?;
    run.usage.input_tokens = row.try_get("input_tokens")?;
    run.usage.cached_tokens = row.try_get("cached_tokens")?;
    run.usage.output_tokens = row.try_get("output_tokens")?;
    run.usage.cost = row.try_get("cost")?;
    run.worked_ms = row.try_get("worked_ms")?;
    run.started_at = time(row, "started_at")?;
    run.updated_at = time(row, "updated_at")?;
    Ok(run)
}

pub(super) async fn run(
    connection: &mut SqliteConnection,
    id: &str,
    owners: &Owners,
) -> sqlx::Result<Option<RunRecord>> {
    let mut sql = QueryBuilder::<Sqlite>::new(SELECT_RUNS);
    let row = sql.push(" AND run.id = ").push_bind(id).build().fetch_optional(connection).await?;
    row.map(|row| run_from(&row, owners)).transpose()
}

pub(super) async fn runs(
    connection: &mut SqliteConnection,
    filter: &RunFilter,
    owners: &Owners,
) -> sqlx::Result<Vec<RunRecord>> {
    let mut sql = QueryBuilder::<Sqlite>::new(SELECT_RUNS);
    if let Some(run) = &filter.within {
        sql.push(" AND run.id >= ").push_bind(run).push(" AND run.id < ").push_bind(format!("{run}/"));
    }
    if filter.top_only {
        sql.push(" AND run.id = run.top");
    }
    let RunFilter { conversation, key, worker, channel, statuses, limit, .. } = filter;
    for (column, wanted) in [("conversation", conversation), ("key", key), ("worker", worker), ("channel", channel)] {
        if let Some(wanted) = wanted {
            sql.push(format_args!(" AND run.{column} = ")).push_bind(wanted);
        }
    }
    if !statuses.is_empty() {
        let stored =
            statuses.iter().map(|&status| if status == Status::Interrupted { Status::Running } else { status });
        sql.push(" AND run.status IN (SELECT value FROM json_each(")
            .push_bind(to_json(&stored.collect::<Vec<_>>())?)
            .push("))");
    }
    // Only the lock files tell running from interrupted, so a filter on one of them is finished here.
    let exact = statuses.contains(&Status::Running) == statuses.contains(&Status::Interrupted);
    sql.push(" ORDER BY run.number DESC LIMIT ").push_bind(limit.filter(|_| exact).map_or(-1, signed));
    let rows = sql.build().fetch_all(connection).await?;
    let mut runs = rows.iter().map(|row| run_from(row, owners)).collect::<sqlx::Result<Vec<_>>>()?;
    runs.retain(|run| exact || statuses.contains(&run.status));
    runs.truncate(limit.unwrap_or(usize::MAX));
    Ok(runs)
}

/// The steps of the runs from `first` up to but not including `end`.
pub(super) async fn steps(
    connection: &mut SqliteConnection,
    first: &str,
    end: &str,
    after: u64,
) -> sqlx::Result<Vec<Record>> {
    let record = |row: SqliteRow| {
        let (position, run, worked_ms) = (row.try_get("position")?, row.try_get("run")?, row.try_get("worked_ms")?);
        Ok(Record { position, run, at: time(&row, "at")?, worked_ms, step: json(&row, "step")? })
    };
    let sql =
        "SELECT * FROM steps INDEXED BY steps_by_run WHERE run >= ? AND run < ? AND position > ? ORDER BY position";
    query(sql).bind(first).bind(end).bind(signed(after)).try_map(record).fetch_all(connection).await
}

/// Makes this process the owner of `run`, unless another that is alive is.
pub(super) async fn claim(connection: &mut SqliteConnection, run: &str, owners: &Owners) -> sqlx::Result<bool> {
    let found = query_scalar("SELECT owner FROM runs WHERE id = ?").bind(run).fetch_optional(&mut *connection).await?;
    let Some(owner): Option<Option<String>> = found else { return Ok(false) };
    if owner.as_ref() != Some(&owners.me) && owners.drives(owner.as_deref(), run) {
        return Ok(false);
    }
    query("UPDATE runs SET owner = ? WHERE id = ?").bind(&owners.me).bind(run).execute(connection).await?;
    Ok(true)
}

pub(super) async fn release(connection: &mut SqliteConnection, run: &str, owner: &str) -> sqlx::Result<()> {
    query("UPDATE runs SET owner = NULL WHERE id = ? AND owner = ?")
        .bind(run)
        .bind(owner)
        .execute(connection)
        .await
        .map(drop)
}

pub(super) async fn request_cancel(connection: &mut SqliteConnection, run: &str) -> sqlx::Result<()> {
    let sql = "UPDATE runs SET cancel = 1 WHERE id = ? AND status IN ('running', 'waiting')";
    query(sql).bind(run).execute(connection).await.map(drop)
}

pub(super) async fn cancel_requests(connection: &mut SqliteConnection) -> sqlx::Result<Vec<String>> {
    query_scalar("SELECT id FROM runs WHERE cancel = 1").fetch_all(connection).await
}

pub(super) async fn count(connection: &mut SqliteConnection, counter: &str) -> sqlx::Result<u64> {
    let sql = "INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count - 1";
    Ok(query_scalar(sql).bind(counter).fetch_all(connection).await?.pop().unwrap_or_default())
}

pub(super) async fn prune(connection: &mut SqliteConnection, before: Timestamp) -> sqlx::Result<u64> {
    let sql = "WITH tops AS (SELECT id, conversation, status NOT IN ('running', 'waiting') AND updated_at < ? AS old \
                             FROM runs WHERE id = top) \
               DELETE FROM runs WHERE top IN (SELECT id FROM tops WHERE old AND (conversation IS NULL OR \
                 conversation NOT IN (SELECT conversation FROM tops WHERE conversation IS NOT NULL AND NOT old)))";
    let dropped = query(sql).bind(before.as_millisecond()).execute(&mut *connection).await?.rows_affected();
    query("DELETE FROM steps WHERE run NOT IN (SELECT id FROM runs)").execute(connection).await?;
    Ok(dropped)
}
