//! How soon many runs finish when the provider limits requests.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Json, Router};
use serde_json::Value;
use workforce::Status;
use workforce_tests::Project;

use crate::Row;
use crate::measure::block_on;
use crate::mock::reply;

const RUNS: usize = 200;
const REQUESTS_A_SECOND: usize = 20;

/// The seconds that all runs take and the requests that are refused, with at most 20 requests taken in any second.
async fn measure(says_how_long: bool) -> (f64, usize) {
    let state = Arc::new(Mutex::new((Vec::<Instant>::new(), 0)));
    let shared = Arc::clone(&state);
    let answer = move |Json(request): Json<Value>| async move {
        let (taken, refused) = &mut *shared.lock().unwrap();
        taken.retain(|at| at.elapsed() < Duration::from_secs(1));
        if taken.len() < REQUESTS_A_SECOND {
            taken.push(Instant::now());
            return reply(&request);
        }
        *refused += 1;
        (StatusCode::TOO_MANY_REQUESTS, says_how_long.then_some([("retry-after", "1")]), "Slow down.").into_response()
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = format!("[providers.limited]\nbase_url = 'http://{}/v1'", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, Router::new().fallback(answer)).await });

    let project = Project::new(&[("workforce.toml", &config)]).worker("clerk", "Looks orders up.", "");
    let team = project.builder().trust().model("limited/mock").open().await.unwrap();
    let start = Instant::now();
    let outcomes = futures::future::join_all((0..RUNS).map(|_| team.run("clerk", "Where are my orders?"))).await;
    assert!(outcomes.into_iter().all(|outcome| outcome.unwrap().status == Status::Completed));
    let refused = state.lock().unwrap().1;
    (start.elapsed().as_secs_f64(), refused)
}

pub(crate) fn runs_under_a_rate_limit() -> Vec<Row> {
    // The first 20 need not wait.
    let least = (RUNS / REQUESTS_A_SECOND - 1) as f64;
    let row = |(says_how_long, how): (bool, &str)| {
        let (seconds, refused) = block_on(measure(says_how_long));
        Row(
            format!("200 runs against a limit of 20 requests a second, {how}"),
            format!("all finish in {seconds:.1} s, {:.2} times the least; {refused} requests refused", seconds / least),
            format!("the least possible, {least} s"),
            "all finish, within 1.5 times",
            seconds <= least * 1.5,
        )
    };
    [(true, "with `Retry-After: 1`"), (false, "with no header")].map(row).into()
}
