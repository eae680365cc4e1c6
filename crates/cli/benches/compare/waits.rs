//! What long conversations, waiting runs and an outage cost.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Json, Router};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use workforce::model::{Reply, Scripted, ToolCall};
use workforce::{BoxError, Status, Task, Tool, ToolContext, ToolSpec, async_trait};
use workforce_tests::{Process, Project};

use crate::Row;
use crate::measure::{binary, block_on, cpu_millis, peak_mib};
use crate::mock::reply;

pub(crate) fn long_conversation() -> Vec<Row> {
    // The history is summarised every 25 turns or so, and each sample spans several of those cycles.
    let project = Project::new(&[("workforce.toml", "[context]\nscripted = 4000")]).worker("clerk", "Talks.", "");
    let model = Scripted::with(|_| Reply::text("word ".repeat(40)));
    let hundreds = block_on(async {
        let team = project.builder().model(model).open().await.unwrap();
        let mut hundreds = Vec::new();
        let mut start = cpu_millis();
        for turn in 1..=1050 {
            let task = Task::new("clerk", format!("Message {turn}.")).conversation("long");
            assert_eq!(team.start(task).await.unwrap().outcome().await.unwrap().status, Status::Completed);
            if turn % 100 == 50 {
                hundreds.push((cpu_millis() - start) / 100.0);
                start = cpu_millis();
            }
        }
        hundreds
    });
    let (early, late) = (hundreds[1], hundreds[10]);
    vec![Row(
        "CPU for a turn of a summarised conversation, around turn 1,000".into(),
        format!("{late:.2} ms, {:.2} times", late / early),
        format!("around turn 100, {early:.2} ms"),
        "within 1.5 times",
        late <= early * 1.5,
    )]
}

pub(crate) fn many_waiting_runs() -> Vec<Row> {
    const RUNS: usize = 100_000;
    let project = Project::new(&[("workforce.toml", "[tools]\ngrant = ['askUser']")]);
    let project = project.worker("clerk", "Asks.", "tools: askUser");
    let ask = json!({"question": "Which?"});
    let model = Scripted::with(move |_| Reply::calls([ToolCall::new("", "askUser", ask.clone())]));
    // The server has swept for interrupted and delayed runs by the time that it is measured.
    let served_mib = async || {
        let server = Process::start(&binary(&project), "serve");
        server.site.get("/v1/runs?status=waiting").await.is(200);
        tokio::time::sleep(Duration::from_secs(4)).await;
        peak_mib(server.child.id()).unwrap()
    };
    let added = block_on(async {
        let empty = served_mib().await;
        let team = project.builder().model(model).open().await.unwrap();
        let waits = async |_| assert_eq!(team.run("clerk", "Go").await.unwrap().status, Status::Waiting);
        stream::iter(0..RUNS).for_each_concurrent(256, waits).await;
        team.close().await;
        served_mib().await - empty
    });
    vec![Row(
        "what 100,000 waiting runs add to a server".into(),
        format!("{added:.1} MiB"),
        String::new(),
        "under 50 MiB",
        added < 50.0,
    )]
}

/// A tool with an effect, which fails the benchmark if one call reaches it twice.
#[derive(Clone, Default)]
struct Effect(Arc<Mutex<HashSet<String>>>);

#[async_trait]
impl Tool for Effect {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new("lookup_order", "Has an effect.", json!({"type": "object"}))
    }

    async fn call(&self, _: Value, context: &ToolContext) -> Result<String, BoxError> {
        assert!(self.0.lock().unwrap().insert(context.call_id.clone()), "an effect was repeated");
        Ok("Shipped.".to_owned())
    }
}

pub(crate) fn outage() -> Vec<Row> {
    const RUNS: usize = 200;
    const OUTAGE: Duration = Duration::from_secs(60);
    // It goes down at the first request that follows an effect.
    let down_since = Arc::new(Mutex::new(None::<Instant>));
    let answer = move |Json(request): Json<Value>| async move {
        let follows_effect = request["messages"].as_array().unwrap().len() > 2;
        if follows_effect && down_since.lock().unwrap().get_or_insert_with(Instant::now).elapsed() < OUTAGE {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        reply(&request)
    };
    let effect = Effect::default();
    let start = Instant::now();
    let finished = block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = format!("[providers.flaky]\nbase_url = 'http://{}/v1'", listener.local_addr().unwrap());
        tokio::spawn(async { axum::serve(listener, Router::new().fallback(answer)).await });
        let project = Project::new(&[("workforce.toml", &config)]).worker("clerk", "Ships.", "tools: lookup_order");
        let team = project.builder().trust().recover().model("flaky/mock").tool(effect.clone()).open().await.unwrap();
        let outcomes = futures::future::join_all((0..RUNS).map(|_| team.run("clerk", "Ship them."))).await;
        outcomes.into_iter().flatten().filter(|outcome| outcome.status == Status::Completed).count()
    });
    let effects = effect.0.lock().unwrap().len();
    vec![Row(
        "200 runs of two effects each, with the provider down for 60 s in between".into(),
        format!("{finished} finish in {:.0} s, with {effects} effects", start.elapsed().as_secs_f64()),
        String::new(),
        "all finish; no effect twice",
        finished == RUNS && effects == 2 * RUNS,
    )]
}
