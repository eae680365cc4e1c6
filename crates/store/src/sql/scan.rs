//! Reading the steps of all runs, a page at a time.

use jiff::Timestamp;
use workforce_core::store::{Scan, Scanned, StoreResult, Visit, store_error};

/// A step's position, run, worker, user, time and JSON.
pub(crate) type Row = (i64, String, String, String, i64, String);

macro_rules! page {
    ($condition:literal) => {
        concat!(
            "SELECT s.position, s.run, r.worker, r.user_id, s.at, s.step FROM steps s JOIN runs r ON r.id = s.run ",
            r#"WHERE s.position > $1 AND s.at >= $2 AND (s.step LIKE '{"step":"asked"%' OR s.status = 'failed' OR "#,
            $condition,
            ") ORDER BY s.position LIMIT 2000"
        )
    };
}

/// The page after a position, since a time.
pub(crate) fn page(scan: Scan) -> &'static str {
    match scan {
        Scan::ModelCalls => page!("s.model_calls > 0"),
        Scan::ToolCalls => page!(r#"s.step LIKE '{"step":"called"%'"#),
    }
}

/// Visits `rows`, and gives the position of the last.
pub(crate) fn visit_all(rows: Vec<Row>, visit: Visit<'_>) -> StoreResult<Option<i64>> {
    let last = rows.last().map(|row| row.0);
    for (_, run, worker, user, at, step) in rows {
        let unreadable = |error| store_error(format!("a step of the run {run} cannot be read: {error}"));
        let step = serde_json::from_str(&step).map_err(unreadable)?;
        visit(Scanned { run: run.into(), worker, user, at: Timestamp::from_millisecond(at).unwrap_or_default(), step });
    }
    Ok(last)
}
