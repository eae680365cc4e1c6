//! A filter on runs, as SQL over `run` and its `top`.

use sqlx::{Database, Encode, QueryBuilder, Type};
use workforce_core::{RunFilter, RunRecord, Status};

use super::columns::signed;

/// Only a look at its owner tells a running run from an interrupted one, so SQL cannot finish a filter on one of them.
fn is_exact(filter: &RunFilter) -> bool {
    filter.statuses.contains(&Status::Running) == filter.statuses.contains(&Status::Interrupted)
}

/// Adds the conditions, the order and the limit. `text` makes a value fit to be bound.
pub(crate) fn narrow<D: Database>(sql: &mut QueryBuilder<D>, filter: &RunFilter, text: fn(&str) -> String)
where
    for<'a> String: Encode<'a, D> + Type<D>,
    for<'a> i64: Encode<'a, D> + Type<D>,
{
    let RunFilter { within, top_only, conversation, key, worker, channel, statuses, limit } = filter;
    if let Some(run) = within {
        sql.push(" AND run.id >= ").push_bind(text(run)).push(" AND run.id < ").push_bind(text(run) + "/");
    }
    if *top_only {
        sql.push(" AND run.id = run.top");
    }
    for (column, wanted) in [("conversation", conversation), ("key", key), ("worker", worker), ("channel", channel)] {
        if let Some(wanted) = wanted {
            sql.push(format_args!(" AND run.{column} = ")).push_bind(text(wanted));
        }
    }
    if !statuses.is_empty() {
        let stored = [Status::Running, Status::Waiting, Status::Completed, Status::Failed, Status::Cancelled];
        let is_wanted = |status: &Status| {
            statuses.contains(status) || (*status == Status::Running && statuses.contains(&Status::Interrupted))
        };
        // These are written out, so that the index of unfinished runs is seen to apply.
        let names: Vec<_> = stored.into_iter().filter(is_wanted).map(|status| format!("'{status}'")).collect();
        sql.push(format_args!(" AND run.status IN ({})", names.join(", ")));
    }
    sql.push(" ORDER BY run.number DESC");
    if let Some(limit) = limit.filter(|_| is_exact(filter)) {
        sql.push(" LIMIT ").push_bind(signed(limit));
    }
}

/// Does what [`narrow`] could not.
pub(crate) fn finish(mut runs: Vec<RunRecord>, filter: &RunFilter) -> Vec<RunRecord> {
    runs.retain(|run| is_exact(filter) || filter.statuses.contains(&run.status));
    runs.truncate(filter.limit.unwrap_or(usize::MAX));
    runs
}
