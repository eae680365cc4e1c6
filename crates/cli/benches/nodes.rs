//! Runs a second on one, two and three nodes, against a slow model. It starts its own PostgreSQL and Temporal.
#![allow(clippy::unwrap_used)]

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use workforce_tests::{Answer, Binary, Process, Project, Provider, Servers, unique_name};

const MODEL_TIME: Duration = Duration::from_millis(500);
const WARM_UP: Duration = Duration::from_secs(8);
const MEASURED: Duration = Duration::from_secs(15);
/// As many runs as a node drives at once by default, which is also as many calls as it makes at once on Temporal.
const DEFAULT_LIMIT: usize = 256;

/// Each node takes `limit` runs, or calls, at once, and has enough clients to keep it full.
async fn runs_a_second(on_temporal: bool, limit: usize, nodes: usize) -> f64 {
    let model = Provider::answering(MODEL_TIME, |request| match request["messages"].as_array().unwrap().len() {
        2 => Answer::call("discover", json!({"domain": "workers"})),
        _ => Answer::say("Done."),
    });
    let settings = if on_temporal { String::new() } else { format!("[serve]\nmax_runs = {limit}") };
    let project = Project::new(&[("workforce.toml", &settings)]).worker("clerk", "Looks things up.", "");
    let servers = Servers::own((!on_temporal).then_some("postgres"));
    let binary = model.serving(Binary::new(env!("CARGO_BIN_EXE_workforce"), &project));
    let mut binary = binary.env("WORKFORCE_STATE", servers.state(&unique_name())).env("WORKFORCE_LOG", "error");
    if on_temporal {
        binary = binary.env("WORKFORCE_TEMPORAL", servers.temporal()).env("WORKFORCE_MAX_STEPS", limit.to_string());
    }
    let (nodes, finished): (Vec<_>, _) =
        ((0..nodes).map(|_| Process::start(&binary, "serve")).collect(), AtomicUsize::new(0));
    let client = async |node: &Process, number: usize, of: usize| {
        // Clients that start together would finish in waves.
        tokio::time::sleep(WARM_UP.mul_f64(number as f64 / of as f64 / 2.0)).await;
        loop {
            let run = node.site.post("/v1/runs?wait=true", json!({"worker": "clerk", "task": "Go"})).await.is(200);
            assert_eq!((&run["output"], &run["usage"]["steps"]), (&json!("Done."), &json!(2)));
            finished.fetch_add(1, Ordering::Relaxed);
        }
    };
    let clients = if on_temporal { (limit * 2).min(DEFAULT_LIMIT / 4) } else { limit };
    let load = join_all(
        nodes
            .iter()
            .flat_map(|node| (0..clients).map(move |number| (node, number)))
            .map(|(node, number)| client(node, number, clients)),
    );
    let count = async {
        tokio::time::sleep(WARM_UP).await;
        finished.store(0, Ordering::Relaxed);
        tokio::time::sleep(MEASURED).await;
    };
    tokio::select! { _ = load => {}, () = count => {} }
    finished.into_inner() as f64 / MEASURED.as_secs_f64()
}

#[tokio::main]
async fn main() {
    let mut table = "| driver | limit of a node | 1 node | 2 nodes | 3 nodes |\n|---|---|---|---|---|".to_owned();
    for (driver, on_temporal, unit) in [("Temporal", true, "calls"), ("in process, on PostgreSQL", false, "runs")] {
        for limit in [4, DEFAULT_LIMIT] {
            table += &format!("\n| {driver} | {limit} {unit} at once |");
            for nodes in 1..=3 {
                table += &format!(" {:.1} |", runs_a_second(on_temporal, limit, nodes).await);
            }
        }
    }
    // Last, so that what the nodes print does not break it up.
    println!("{table}");
}
