//! What a run costs: CPU, start-up, and memory while it waits.

use std::io::Read;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Instant;

use workforce::{Status, Workforce, tool};
use workforce_tests::Project;

use crate::Row;
use crate::measure::*;
use crate::mock::ANSWER;
use crate::peers::{peer, rig};

pub(crate) const WAITING_RUNS: usize = 5000;
const PEERS: [&str; 2] = ["openai-agents", "pydantic-ai"];
const TASK: &str = "Where are my orders?";

/// Look up an order by its number.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    number: u32,
}

async fn lookup_order(order: Order) -> Result<String, String> {
    Ok(format!("Order {} has shipped.", order.number))
}

fn on<'a>(command: &'a mut Command, address: &str) -> &'a mut Command {
    command.envs([("OPENAI_BASE_URL", address), ("OPENAI_API_KEY", "x"), ("NO_PROXY", "127.0.0.1")])
}

fn beside_peers(figures: [f64; 2], unit: &str) -> String {
    format!("{} {:.1} {unit}; {} {:.1} {unit}", PEERS[0], figures[0], PEERS[1], figures[1])
}

/// Prints the CPU milliseconds of one run, among many made one after another.
pub(crate) fn in_turn(state: &str) {
    let project = Project::new(&[]).worker("clerk", "Looks orders up.", "tools: [lookup_order]");
    let builder = project.builder().model("openai/mock").tool(tool(lookup_order).read_only());
    let builder = if state == "memory" { builder.state(state) } else { builder };
    let work = async {
        let team = builder.open().await.unwrap();
        let mut start = 0.0;
        for done in 0..1100 {
            start = if done == 100 { cpu_millis() } else { start };
            let outcome = team.run("clerk", TASK).await.unwrap();
            assert_eq!((outcome.text().as_ref(), outcome.usage.steps), (ANSWER, 3));
        }
        println!("{}", (cpu_millis() - start) / 1000.0);
    };
    block_on(async { tokio::spawn(work).await.unwrap() });
}

pub(crate) fn cpu() -> Vec<Row> {
    let mock = Running::start(&mut myself(&["--mock"]));
    let theirs = PEERS.map(|name| figure(on(&mut peer(&[name, "150"]), &mock.1)));
    let [warming_up, in_all] = [100, 1100].map(|runs| process_cpu_millis(on(&mut rig(runs), &mock.1)));
    let rigs = (in_all - warming_up) / 1000.0;
    let [in_memory, journalled] = ["memory", "file"].map(|state| figure(on(&mut myself(&["--runs", state]), &mock.1)));
    let row = |ours: f64, work: &str, target, factor: f64| {
        let times = theirs[0].min(theirs[1]) / ours;
        Row(
            work.into(),
            format!("{ours:.2} ms, {times:.1} times less"),
            beside_peers(theirs, "ms"),
            target,
            times >= factor,
        )
    };
    let beside_rig = Row(
        "the same, beside rig".into(),
        format!("{in_memory:.2} ms"),
        format!("rig {rigs:.2} ms"),
        "at most rig's",
        in_memory <= rigs,
    );
    vec![
        row(in_memory, "CPU for a run of 3 model calls and 2 tool calls, state in memory", "25 times less", 25.0),
        beside_rig,
        row(journalled, "the same, journalled in SQLite", "5 times less", 5.0),
    ]
}

/// The median milliseconds from starting `command` to the first byte of its first request.
fn to_first_request(command: &mut Command) -> f64 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    on(command, &format!("http://{}/v1", listener.local_addr().unwrap())).stdout(Stdio::null()).stderr(Stdio::null());
    median((0..7).map(|_| {
        let (start, mut child) = (Instant::now(), command.spawn().unwrap());
        let mut connection = listener.accept().unwrap().0;
        connection.read_exact(&mut [0]).unwrap();
        let took = millis_since(start);
        child.kill().and_then(|()| child.wait()).unwrap();
        took
    }))
}

pub(crate) fn start() -> Vec<Row> {
    let (project, mock) = (Project::new(&[]), Running::start(&mut myself(&["--mock"])));
    binary(&project).run(&["init"]).exits(0);
    let mut own = binary(&project).command(&["run", "front-desk", TASK, "--model", "openai/mock"]);
    let (our_memory, their_memory) = (
        process_peak_mib(on(&mut own, &mock.1)),
        PEERS.map(|name| process_peak_mib(on(&mut peer(&[name, "0"]), &mock.1))),
    );
    let (ours, theirs) = (to_first_request(&mut own), PEERS.map(|name| to_first_request(&mut peer(&[name, "0"]))));
    let (times, share) = (theirs[0].min(theirs[1]) / ours, our_memory / their_memory[0].min(their_memory[1]));
    vec![
        Row(
            "start to first model request, example team".into(),
            format!("{ours:.1} ms, {times:.0} times faster"),
            beside_peers(theirs, "ms"),
            "30 times faster",
            times >= 30.0,
        ),
        Row(
            "peak memory of that process".into(),
            format!("{our_memory:.1} MiB"),
            beside_peers(their_memory, "MiB"),
            "under half",
            share < 0.5,
        ),
    ]
}

/// Prints the KiB that each run adds to the peak, when all wait on the model at once, each on its own connection.
pub(crate) fn all_at_once() {
    let project = Project::new(&[]).worker("clerk", "Looks orders up.", "");
    block_on(async {
        let team: Workforce = project.builder().model("openai/slow").open().await.unwrap();
        let before = peak_mib(std::process::id()).unwrap();
        let outcomes = futures::future::join_all((0..WAITING_RUNS).map(|_| team.run("clerk", TASK))).await;
        assert!(outcomes.into_iter().all(|outcome| outcome.unwrap().status == Status::Completed));
        println!("{}", (peak_mib(std::process::id()).unwrap() - before) * 1024.0 / WAITING_RUNS as f64);
    });
}

pub(crate) fn waiting() -> Vec<Row> {
    let mock = Running::start(&mut myself(&["--mock"]));
    let each = figure(on(&mut myself(&["--waiting"]), &mock.1));
    let work = "5,000 runs waiting on a slow model over HTTP, in SQLite".into();
    vec![Row(
        work,
        format!("all finish; {each:.0} KiB each"),
        String::new(),
        "all finish; under 100 KiB each",
        each < 100.0,
    )]
}
