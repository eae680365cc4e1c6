//! Runs that stop and go on.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use workforce::model::{Reply, Scripted};
use workforce::{Error, EventKind, Outcome, Status, Task, Tool, ToolSpec, Workforce, tool};
use workforce_tests::Project;

use crate::support::*;

/// A run with delegation two deep, parallel tools and an approval, on a state file.
struct Errand {
    project: Project,
    model: Scripted,
    /// `look` is idempotent. `send` and `pay` are not, and `pay` waits for a person.
    tools: [Probe; 3],
}

impl Errand {
    fn new(seed: u64) -> Self {
        let keys = "tools: '*'\napprove: pay";
        let project = solo(keys).worker("middle", "Relays.", keys).worker("clerk", "Pays.", keys);
        let tools = [Probe::new("look").marked(ToolSpec::idempotent), Probe::new("send"), Probe::new("pay")];
        let acted = tools.clone();
        let model = Scripted::with(move |request| {
            let worker = request.caller.worker.as_str();
            let mut wanted = vec![("look", json!({"by": worker})), ("send", json!({"by": worker}))];
            wanted.push(match worker {
                "solo" => delegate("middle", "Go"),
                "middle" => delegate("clerk", "Go"),
                _ => ("pay", json!({"by": worker})),
            });
            fastrand::Rng::with_seed(seed + worker.len() as u64).shuffle(&mut wanted);
            let results = results_in(&request.messages);
            // Told that a call was interrupted, it checks before it calls again.
            let took_effect = |(name, arguments): &Call<'_>| {
                let tool = acted.iter().find(|tool| tool.spec().name == *name);
                tool.is_none_or(|tool| tool.calls().iter().any(|(_, given)| given == arguments))
            };
            wanted.retain(|call| results.is_empty() || !took_effect(call));
            if !wanted.is_empty() {
                return calling(&wanted);
            }
            assert!(results.iter().all(|result| !result.is_error || ["send", "pay"].contains(&&*result.name)));
            let below =
                results.iter().find(|result| result.name == "delegate").map_or("paid", |result| &result.content);
            Reply::text(format!("{worker}({below})"))
        });
        Self { project, model, tools }
    }

    async fn open(&self) -> Workforce {
        let builder = self.project.builder().model(self.model.clone());
        open(self.tools.iter().fold(builder, |builder, tool| builder.tool(tool.clone()))).await
    }

    /// Starts or continues the run, and approves whatever waits.
    async fn drive(&self, team: &Workforce) -> workforce::Result<Outcome> {
        let mut outcome = team.start(Task::new("solo", "Go").key("errand")).await?.outcome().await?;
        while outcome.status == Status::Waiting {
            outcome = team.approve(&outcome.run).await?.outcome().await?;
        }
        Ok(outcome)
    }
}

async fn stored_model_calls(team: &Workforce) -> usize {
    team.runs(1).await.unwrap().first().map_or(0, |top| top.usage.steps as usize)
}

/// Lets the journal take `rows` steps, and then finishes the run on a new driver. Says whether that stopped it.
async fn stop_after(rows: usize, seed: u64) -> bool {
    let (errand, context) = (Errand::new(seed), format!("seed {seed}, {rows} rows"));
    let team = errand.open().await;
    let when = format!("(SELECT count(*) FROM steps) >= {rows}");
    let stop = format!("CREATE TRIGGER stop BEFORE INSERT ON steps WHEN {when} BEGIN SELECT raise(ABORT, 'stop'); END");
    sql(&errand.project, &stop).await.unwrap();
    let first = errand.drive(&team).await;
    assert!(matches!(first, Ok(_) | Err(Error::Store(_))), "{context}: {first:?}");
    team.close().await;
    sql(&errand.project, "DROP TRIGGER stop").await.unwrap();

    let team = errand.open().await;
    let lost = errand.model.requests().len() - stored_model_calls(&team).await;
    let outcome = errand.drive(&team).await.unwrap();
    assert_eq!(outcome.to_string(), "solo(middle(clerk(paid)))", "{context}");
    assert!(lost <= 1, "{context}: only the call in flight may be lost");
    assert_eq!(errand.model.requests().len() - lost, outcome.usage.steps as usize, "{context}");
    let [look, send, pay] = errand.tools.each_ref().map(Probe::calls);
    assert_eq!((send.len(), pay.len()), (3, 1), "{context}: {send:?} {pay:?}");
    assert_eq!(look.into_iter().collect::<BTreeMap<_, _>>().len(), 3, "{context}: a retry keeps its call id");
    let statuses: Vec<_> = team.runs(10).await.unwrap().iter().map(|run| run.status).collect();
    assert_eq!(statuses, [Status::Completed; 3], "{context}");
    let events = team.events(&outcome.run).await.unwrap();
    let at = |is: fn(&EventKind) -> bool| events.iter().position(|event| is(&event.kind)).unwrap();
    let approved = at(|kind| matches!(kind, EventKind::ApprovalDecided { .. }));
    assert!(approved < at(|kind| matches!(kind, EventKind::ToolCalled { tool, .. } if tool == "pay")), "{context}");
    team.close().await;
    first.is_err()
}

#[tokio::test]
async fn on_sqlite_stopping_at_every_journal_position_gives_the_same_result_and_repeats_no_side_effect() {
    for seed in [1, 2] {
        let mut rows = 0;
        while stop_after(rows, seed).await {
            rows += 1;
        }
        assert_eq!(rows, 38, "the steps of the whole run");
    }
}

#[tokio::test]
async fn in_process_a_tool_in_flight_is_retried_only_if_it_is_idempotent() {
    for is_idempotent in [true, false] {
        let probe = Probe::new("pay").gated();
        let probe = if is_idempotent { probe.marked(ToolSpec::idempotent) } else { probe };
        let (project, model) = (solo("tools: pay"), puppet());
        let builder = || project.builder().model(model.clone()).tool(probe.clone());
        let team = open(builder()).await;
        let run = team.stream("solo", &script(&[&[("pay", json!({}))]])).await.unwrap();
        let id = run.id().to_owned();
        probe.entered(1).await;
        let other = open(builder()).await;
        assert!(matches!(other.resume(run.id()).await, Err(Error::Conflict(_))), "two processes cannot drive one run");
        run.interrupt().await;
        assert_eq!(team.outcome(&id).await.unwrap().status, Status::Interrupted);
        team.close().await;

        project.write("org/workers/solo/WORKER.md", "---\ntools: pay\n---\nNew instructions.");
        probe.release();
        let answers = results(&finish(open(builder()).await.resume(&id).await).await);
        if is_idempotent {
            assert_eq!(answers[0].content, "pay done");
            assert_eq!(probe.calls()[0], probe.calls()[1]);
        } else {
            assert_refused(&answers[0], "interrupted");
        }
        assert_eq!((probe.calls().len(), model.requests().len()), (1 + usize::from(is_idempotent), 2));
        assert_says(&model.requests()[1].system, "You are solo.");
    }
}

#[tokio::test]
async fn an_idempotency_key_gives_the_first_run_again_and_refuses_another_task() {
    let model = puppet();
    let team = open(staged(&solo("")).model(model.clone())).await;
    let start = async |text| finish(team.start(Task::new("solo", text).key("k")).await).await;
    let (first, second) = tokio::join!(start("Go"), start("Go"));
    assert_eq!((first.run, model.requests().len()), (second.run, 1));
    assert!(matches!(team.start(Task::new("solo", "Stop").key("k")).await, Err(Error::Conflict(_))));
}

#[tokio::test]
async fn pruning_drops_finished_runs_and_leaves_waiting_ones_and_the_inventory() {
    let project = solo("tools: pay\napprove: pay").worker("aide", "Helps.", "");
    let team = open(project.builder().model(puppet()).tool(Probe::new("pay"))).await;
    call_all(&team, "solo", &[delegate("aide", "Go")]).await;
    team.run("solo", &script(&[&[("pay", json!({}))]])).await.unwrap();
    assert_eq!(team.prune(Duration::from_secs(3600)).await.unwrap(), 0);
    tokio::time::sleep(Duration::from_millis(5)).await;
    assert_eq!(team.prune(Duration::ZERO).await.unwrap(), 2);
    assert_eq!((team.runs(10).await.unwrap().len(), team.inventory(0, 10).await.unwrap().len()), (1, 2));
}

#[tokio::test]
async fn json_that_is_too_deep_to_read_back_never_reaches_the_journal() {
    let deep = format!("{{\"a\": {}{}}}", "[".repeat(126), "]".repeat(126));
    let model = Scripted::new().call("discover", json!(deep)).say(&deep).say("{}");
    let project = solo("output: {type: object}");
    let team = open(project.builder().model(model)).await;
    let outcome = team.run("solo", "Go").await.unwrap();
    let events = json!(team.events(&outcome.run).await.unwrap());
    assert_says(&events, "not a whole, valid JSON object");
    assert_says(&events, "more than 100 levels deep");
}

#[tokio::test]
async fn on_sqlite_a_damaged_state_file_is_named_and_left_alone() {
    let (project, damage) = (solo(""), "This is no database. ".repeat(100));
    project.write("../.workforce/state.db", &damage);
    assert_says(project.builder().open().await.err().unwrap(), "state.db is damaged");
    assert_eq!(std::fs::read_to_string(project.state()).unwrap(), damage);
}

#[tokio::test(flavor = "multi_thread")]
async fn in_process_a_thousand_runs_at_once_on_one_state_all_finish() {
    const RUNS: usize = 1000;
    // No run gets past its tool until every run is inside it.
    let barrier = std::sync::Arc::new(tokio::sync::Barrier::new(RUNS));
    let meet = tool(move |arguments: BTreeMap<String, usize>| {
        let barrier = barrier.clone();
        async move {
            barrier.wait().await;
            Ok::<_, String>(arguments["n"])
        }
    });
    let project = solo("tools: meet");
    let builder = || project.builder().model(puppet()).tool(meet.clone().name("meet"));
    let teams = [open(builder()).await, open(builder()).await];
    let runs = (0..RUNS).map(|n| {
        let team = teams[n % 2].clone();
        tokio::spawn(async move { team.run("solo", &script(&[&[("meet", json!({"n": n}))]])).await })
    });
    let outcomes = tokio::time::timeout(Duration::from_secs(300), futures::future::join_all(runs)).await.unwrap();
    for (n, outcome) in outcomes.into_iter().enumerate() {
        assert_eq!(results(&outcome.unwrap().unwrap())[0].content, n.to_string());
    }
}
