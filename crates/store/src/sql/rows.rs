//! Rows, as the values that they stand for.

use serde_json::Value;
use workforce_core::run::{Record, RunId, RunRecord, Status};

use super::columns::Columns;

/// Who drives a top run.
#[derive(PartialEq)]
pub(crate) enum Driver {
    Nobody,
    Process,
    Cluster,
}

pub(crate) fn run(row: &impl Columns, driver_of: impl FnOnce(&RunId) -> Driver) -> sqlx::Result<RunRecord> {
    let owned = |column| row.optional_text(column).map(|text| text.map(str::to_owned));
    let mut run = RunRecord::new(row.text("id")?.into(), row.text("worker")?, row.text("digest")?, row.json("setup")?);
    run.conversation = owned("conversation")?.map(|id| row.integer("turn").map(|turn| (id, turn))).transpose()?;
    run.channel = owned("channel")?;
    run.key = owned("key")?;
    run.status = row.named("status")?;
    if !run.status.is_finished() {
        let driver = driver_of(&run.id.top());
        run.in_cluster = driver == Driver::Cluster;
        if run.status == Status::Running && driver == Driver::Nobody {
            run.status = Status::Interrupted;
        }
    }
    run.needs_person = row.flag("needs_person")?;
    run.wake_at = row.optional_integer("wake_at")?.map(|_| row.time("wake_at")).transpose()?;
    run.changed_at = row.time("changed_at")?;
    run.output = row.optional_json("output")?;
    run.error = row.optional_json("error")?;
    run.failure = row.optional_text("failure")?.map(|_| row.named("failure")).transpose()?;
    run.truncated = row.flag("truncated")?;
    run.usage.cache_write_tokens = row.integer("cache_write_tokens")?;
    run.usage.reasoning_tokens = row.integer("reasoning_tokens")?;
    run.usage.unpriced_calls = row.integer("unpriced_calls")?;
    run.usage.steps = row.integer("steps")?;
    run.usage.input_tokens = row.integer("input_tokens")?;
    run.usage.cached_tokens = row.integer("cached_tokens")?;
    run.usage.output_tokens = row.integer("output_tokens")?;
    run.usage.cost = row.real("cost")?;
    run.worked_ms = row.integer("worked_ms")?;
    run.started_at = row.time("started_at")?;
    run.updated_at = row.time("updated_at")?;
    Ok(run)
}

pub(crate) fn record(row: impl Columns) -> sqlx::Result<Record> {
    let position = row.integer("position")?;
    let run = row.text("run")?.into();
    let worked_ms = row.integer("worked_ms")?;
    Ok(Record { position, run, at: row.time("at")?, worked_ms, step: row.json("step")? })
}

pub(crate) fn item(row: impl Columns) -> sqlx::Result<(String, Value)> {
    Ok((row.text("id")?.into(), row.json("item")?))
}
