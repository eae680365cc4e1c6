//! Three nodes take 300 runs while one is killed, one is paused, and both servers crash.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};
use workforce_tests::{Servers, eventually};

use crate::nodes::{Deployment, Node, office};

const RUNS: usize = 300;
const CLIENTS: usize = 24;
/// Past the timeouts of both a step and a workflow's task.
const PAUSE: Duration = Duration::from_secs(20);
/// How long a client waits for a node before it asks the next.
const PATIENCE: Duration = Duration::from_secs(8);

/// A client behind a balancer: it asks the nodes in turn until the run is over, and approves what waits.
async fn see_through(nodes: &[Node; 3], invoice: usize) -> Value {
    let mut run = Value::Null;
    for node in nodes.iter().cycle().skip(invoice % 3) {
        let id = run["run"].as_str().unwrap_or_default();
        let request = match run["status"].as_str() {
            None => {
                let task = json!({"worker": "desk", "task": format!("clerk {invoice}")});
                node.request(Method::POST, "/v1/runs").header("idempotency-key", invoice).json(&task)
            }
            Some("waiting") => node.request(Method::POST, &format!("/v1/runs/{id}/approve")),
            Some("running" | "interrupted") => node.request(Method::GET, &format!("/v1/runs/{id}?wait=true")),
            Some(_) => break,
        };
        let answer = async { request.timeout(PATIENCE).send().await?.error_for_status()?.json::<Value>().await };
        match answer.await {
            Ok(answer) => run = answer,
            // The approval may have been taken all the same.
            Err(_) if run["status"] == "waiting" => run["status"] = json!("running"),
            Err(_) => {}
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    run
}

/// Returns when `node` is in the middle of a payment, and gives its invoice.
async fn catch_paying(node: &Node) -> usize {
    node.hold(true);
    let earlier = node.paid().len();
    eventually("the node is paying", async || node.paid().get(earlier).cloned()).await.parse().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn every_accepted_run_finishes_once_and_nothing_is_paid_twice() {
    let deployment = Deployment::on_temporal(Servers::own(None));
    let (nodes, finished) = ([(); 3].map(|()| deployment.node(office())), AtomicUsize::new(0));
    let [killed, paused, steady] = &nodes;
    let clients = stream::iter(0..RUNS).map(async |invoice| (invoice, see_through(&nodes, invoice).await));
    let clients = clients.buffer_unordered(CLIENTS).inspect(|_| _ = finished.fetch_add(1, Ordering::SeqCst));
    let after_more = async |count| {
        let wanted = finished.load(Ordering::SeqCst) + count;
        assert!(wanted < RUNS, "the runs are used up before the faults");
        eventually("more runs finished", async || (finished.load(Ordering::SeqCst) >= wanted).then_some(())).await;
    };
    let faults = async {
        after_more(10).await;
        let while_paused = catch_paying(paused).await;
        paused.signal("STOP");
        tokio::time::sleep(PAUSE).await;
        paused.hold(false);
        paused.signal("CONT");
        after_more(10).await;
        let while_killed = catch_paying(killed).await;
        killed.signal("KILL");
        for (server, failing) in [("postgres", "state"), ("temporal", "temporal")] {
            after_more(10).await;
            deployment.servers.crash(server).await;
            let unready = steady.get("/health/ready").await.is(503);
            assert!(unready["failing"].as_array().unwrap().contains(&json!(failing)), "{unready}");
            deployment.servers.revive(server).await;
        }
        after_more(10).await;
        [while_paused, while_killed]
    };
    let both = async { tokio::join!(clients.collect::<BTreeMap<_, _>>(), faults) };
    let (runs, caught) = tokio::time::timeout(Duration::from_secs(900), both).await.expect("some runs never finished");

    let paid: Vec<String> = nodes.iter().flat_map(Node::paid).collect();
    let mut interrupted = Vec::new();
    for (invoice, run) in &runs {
        assert_eq!(run["status"], "completed", "{run}");
        let (output, id) = (run["output"].as_str().unwrap(), run["run"].as_str().unwrap());
        let times = paid.iter().filter(|paid| **paid == invoice.to_string()).count();
        if output.contains("was interrupted") {
            assert!(times <= 1, "{invoice} was paid {times} times");
            interrupted.push(*invoice);
        } else {
            assert!(times == 1 && output.contains(&format!("paid {invoice}")), "paid {times} times: {run}");
        }
        let events = paused.get(&format!("/v1/runs/{id}/events")).await.events();
        let count = |kind: &str| events.iter().filter(|(_, event)| event["type"] == kind).count();
        let counts = ["started", "replied", "tool_called", "tool_returned", "approval_decided", "ended"].map(count);
        assert_eq!(counts, [2, 4, 2, 2, 1, 2], "{events:?}");
        assert_eq!(events.last().unwrap().1["output"], output);
    }
    assert!(interrupted.contains(&caught[1]), "the killed node's payment was not taken over");
    assert_eq!(steady.get("/v1/runs?limit=1000").await.is(200).as_array().unwrap().len(), 2 * RUNS);
    let open = ["workflow", "count", "--query", "ExecutionStatus = 'Running'"];
    let is_none = |counted: &Value| counted.is_object() && counted["count"].is_null();
    eventually("no workflow is open", async || Some(deployment.servers.ask_temporal(&open).await).filter(is_none))
        .await;
    println!(
        "{} calls were told to be interrupted, {} model calls were repeated, and the paused node's payment was {}",
        interrupted.len(),
        deployment.model.requests().len() - 4 * RUNS,
        if interrupted.contains(&caught[0]) { "taken over" } else { "kept" },
    );
}
