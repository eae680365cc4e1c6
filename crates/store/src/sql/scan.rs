//! Reading all runs for a report: their steps a page at a time, or their totals.

use jiff::Timestamp;
use workforce_core::model::Usage;
use workforce_core::store::{Scan, Scanned, Spending, StoreResult, Visit, store_error};

/// A step's position, run, worker, user, the time that its run started, and its JSON.
pub(crate) type Row = (i64, String, String, String, i64, String);

/// The position before the first step of the first run since a time.
pub(crate) const START: &str = "SELECT min(position) - 1 FROM steps \
    WHERE run = (SELECT id FROM runs WHERE started_at >= $1 ORDER BY number LIMIT 1)";

macro_rules! page {
    ($condition:literal) => {
        concat!(
            "SELECT s.position, s.run, r.worker, r.user_id, r.started_at, s.step FROM steps s JOIN runs r ON r.id = s.run ",
            r#"WHERE s.position > $1 AND r.started_at >= $2 AND (s.step LIKE '{"step":"asked"%' OR s.status = 'failed' OR "#,
            $condition,
            ") ORDER BY s.position LIMIT 2000"
        )
    };
}

/// The page after a position, since a time.
pub(crate) fn page(scan: Scan) -> &'static str {
    match scan {
        Scan::ModelCalls => page!("s.model_calls > 0"),
        // The tool's name stands before its arguments, which may hold anything.
        Scan::ToolCalls => page!(
            r#"(s.step LIKE '{"step":"called"%' AND substr(s.step, 1, 48) NOT LIKE '%"tool":"discover"%'
                AND substr(s.step, 1, 48) NOT LIKE '%"tool":"delegate"%')"#
        ),
    }
}

fn time(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or_default()
}

/// Visits the rows of each page after `start`, while the database reads the next.
pub(crate) async fn visit_pages<F: Future<Output = StoreResult<Vec<Row>>>>(
    start: Option<i64>,
    read: impl Fn(i64) -> F,
    visit: Visit<'_>,
) -> StoreResult<()> {
    let Some(start) = start else { return Ok(()) };
    let mut rows = read(start).await?;
    while let Some(last) = rows.last().map(|row| row.0) {
        let visiting = async {
            for (number, (_, run, worker, user, started_at, step)) in rows.into_iter().enumerate() {
                // The query needs turns to be sent, and to hand its rows over.
                if number % 32 == 0 {
                    tokio::task::yield_now().await;
                }
                let unreadable = |error| store_error(format!("a step of the run {run} cannot be read: {error}"));
                let step = serde_json::from_str(&step).map_err(unreadable)?;
                visit(Scanned { run: run.into(), worker, user, started_at: time(started_at), step });
            }
            Ok(())
        };
        rows = tokio::try_join!(read(last), visiting)?.0;
    }
    Ok(())
}

pub(crate) type Total = (String, String, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, f64);

pub(crate) const TOTALS: &str = "SELECT worker, user_id, min(started_at), count(*), \
    count(CASE WHEN status = 'failed' THEN 1 END), CAST(sum(steps) AS BIGINT), CAST(sum(unpriced_calls) AS BIGINT), \
    CAST(sum(input_tokens) AS BIGINT), CAST(sum(cached_tokens) AS BIGINT), CAST(sum(cache_write_tokens) AS BIGINT), \
    CAST(sum(output_tokens) AS BIGINT), CAST(sum(reasoning_tokens) AS BIGINT), sum(cost) \
    FROM runs WHERE started_at >= $1 GROUP BY worker, user_id, started_at / 86400000";

pub(crate) fn spending(total: Total) -> Spending {
    let (worker, user, at, runs, failures, steps, unpriced, input, cached, cache_write, output, reasoning, cost) =
        total;
    let mut usage = Usage::default();
    usage.steps = steps as u32;
    usage.unpriced_calls = unpriced as u32;
    usage.input_tokens = input as u64;
    usage.cached_tokens = cached as u64;
    usage.cache_write_tokens = cache_write as u64;
    usage.output_tokens = output as u64;
    usage.reasoning_tokens = reasoning as u64;
    usage.cost = cost;
    Spending { worker, user, started_at: time(at), runs: runs as usize, failures: failures as usize, usage }
}
