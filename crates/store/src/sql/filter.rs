//! A filter on runs, as SQL over `run` and its `top`.

use sqlx::{Database, Encode, QueryBuilder, Type};
use workforce_core::run::{RunRecord, Status};
use workforce_core::store::RunFilter;

use super::columns::signed;

/// Only a look at its owner tells a running run from an interrupted one, so SQL cannot finish a filter on one of them.
fn is_exact(filter: &RunFilter) -> bool {
    filter.statuses.contains(&Status::Running) == filter.statuses.contains(&Status::Interrupted)
}

/// Adds the conditions. `text` makes a value fit to be bound.
pub(crate) fn narrow<D: Database>(sql: &mut QueryBuilder<D>, filter: &RunFilter, text: fn(&str) -> String)
where
    for<'a> String: Encode<'a, D> + Type<D>,
    for<'a> i64: Encode<'a, D> + Type<D>,
{
    let RunFilter { within, conversation, key, workers, channel, statuses, .. } = filter;
    if let Some(run) = within {
        sql.push(" AND run.id >= ").push_bind(text(run)).push(" AND run.id < ").push_bind(text(run) + "/");
    }
    if filter.top_only {
        sql.push(" AND run.id = run.top");
    }
    if filter.in_conversation {
        sql.push(" AND run.conversation IS NOT NULL");
    }
    for (column, wanted) in [("conversation", conversation), ("key", key), ("channel", channel)] {
        if let Some(wanted) = wanted {
            sql.push(format_args!(" AND run.{column} = ")).push_bind(text(wanted));
        }
    }
    if let Some(owner) = &filter.owner {
        sql.push(" AND run.user_id = ").push_bind(text(owner));
        // This lets the planner use the index of users' runs, unless a better one is there.
        if !owner.is_empty() && conversation.is_none() && key.is_none() {
            sql.push(" AND run.user_id <> ''");
        }
    }
    if !workers.is_empty() {
        let mut list = sql.push(" AND run.worker IN (").separated(", ");
        for worker in workers {
            list.push_bind(text(worker));
        }
        list.push_unseparated(")");
    }
    if let Some(trigger) = &filter.trigger {
        let pattern = format!("%\"trigger\":{}%", serde_json::Value::from(&**trigger));
        sql.push(" AND run.setup LIKE ").push_bind(text(&pattern));
    }
    if let Some(time) = filter.started_since {
        sql.push(" AND run.started_at >= ").push_bind(time.as_millisecond());
    }
    if let Some(later) = &filter.started_before {
        sql.push(" AND run.number < (SELECT number FROM runs WHERE id = ").push_bind(text(later)).push(")");
    }
    if let Some(turn) = filter.before_turn {
        sql.push(" AND run.turn < ").push_bind(i64::from(turn));
    }
    let stored = [Status::Running, Status::Waiting, Status::Completed, Status::Failed, Status::Cancelled];
    let is_wanted = |status: &Status| {
        statuses.contains(status) || (*status == Status::Running && statuses.contains(&Status::Interrupted))
    };
    // These are written out, so that the planner sees which partial index applies.
    let conditions: Vec<_> =
        stored.into_iter().filter(is_wanted).map(|status| format!("run.status = '{status}'")).collect();
    if !conditions.is_empty() {
        sql.push(format_args!(" AND ({})", conditions.join(" OR ")));
    }
    if let Some(needs_person) = filter.needs_person {
        sql.push(" AND (run.status <> 'waiting' OR run.needs_person = ").push_bind(i64::from(needs_person)).push(")");
    }
    if let Some(time) = filter.wakes_by {
        sql.push(" AND run.wake_at <= ").push_bind(time.as_millisecond());
    }
    if let Some(since) = filter.by_change.as_ref().and_then(|range| range.since) {
        sql.push(" AND run.changed_at >= ").push_bind(since.as_millisecond());
    }
}

/// Adds the start of the page, the order and the limit. Each order is that of the index which the filter uses.
pub(crate) fn page<D: Database>(sql: &mut QueryBuilder<D>, filter: &RunFilter, text: fn(&str) -> String)
where
    for<'a> String: Encode<'a, D> + Type<D>,
    for<'a> i64: Encode<'a, D> + Type<D>,
{
    if let Some(range) = &filter.by_change {
        if let Some((time, id)) = &range.before {
            sql.push(" AND (run.changed_at, run.id) < (").push_bind(time.as_millisecond());
            sql.push(", ").push_bind(text(id)).push(")");
        }
        sql.push(" ORDER BY run.changed_at DESC, run.id DESC");
    } else if filter.conversation.is_some() {
        sql.push(" ORDER BY run.turn DESC");
    } else if filter.wakes_by.is_some() {
        sql.push(" ORDER BY run.wake_at");
    } else if filter.earliest_first {
        sql.push(" ORDER BY run.number");
    } else {
        sql.push(" ORDER BY run.number DESC");
    }
    if let Some(limit) = filter.limit.filter(|_| is_exact(filter)) {
        sql.push(" LIMIT ").push_bind(signed(limit));
    }
}

/// Does what SQL could not.
pub(crate) fn finish(mut runs: Vec<RunRecord>, filter: &RunFilter) -> Vec<RunRecord> {
    runs.retain(|run| is_exact(filter) || filter.statuses.contains(&run.status));
    runs.retain(|run| filter.trigger.is_none() || run.setup.trigger == filter.trigger);
    runs.truncate(filter.limit.unwrap_or(usize::MAX));
    runs
}
