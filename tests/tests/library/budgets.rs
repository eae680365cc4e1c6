//! Runs end within their limits, and the error says how to raise them.

use std::time::Duration;

use serde_json::json;
use workforce::model::Scripted;
use workforce::{Budget, Builder, Error, Outcome, Status};

use crate::support::*;

/// Never stops calling tools, never repeats a call, and reports 1,000 tokens for each call.
fn restless() -> Scripted {
    Scripted::with(|request| {
        let mut reply = calling(&[("discover", json!({"limit": 0, "offset": request.messages.len()}))]);
        (reply.usage.input_tokens, reply.usage.output_tokens) = (900, 100);
        reply
    })
}

async fn failure(builder: Builder, task: &str) -> Outcome {
    match open(builder).await.run("solo", task).await {
        Err(Error::Run(outcome)) if outcome.status == Status::Failed => *outcome,
        other => panic!("it did not fail: {other:?}"),
    }
}

#[tokio::test]
async fn a_model_that_never_stops_ends_after_fifty_calls_whatever_its_file_asks() {
    let model = restless();
    let outcome = failure(staged(&solo("limits: {steps: 500}")).model(model.clone()), "Go").await;
    assert_eq!((model.requests().len(), outcome.usage.steps), (50, 50));
    assert_says(outcome, "50 model calls; raise `steps` under [limits]");
}

#[tokio::test]
async fn a_top_run_has_at_most_a_hundred_runs_under_it() {
    let team = open(staged(&solo("").worker("aide", "Helps.", ""))).await;
    let answers = call_all(&team, "solo", &vec![delegate("aide", "Go"); 104]).await;
    assert_eq!(answers.iter().filter(|answer| answer.is_error).count(), 4);
    assert_eq!(team.runs(1).await.unwrap().len(), 101);
}

#[tokio::test]
async fn a_model_that_always_delegates_stops_five_deep() {
    let model = Scripted::with(|request| {
        calling(&[delegate(if request.caller.worker == "solo" { "twin" } else { "solo" }, "You do it")])
    });
    let project = solo("").worker("twin", "Delegates back.", "");
    let team = open(staged(&project).model(model.clone()).budget(Budget::new().steps(2))).await;
    assert_says(team.run("solo", "Go").await.unwrap_err(), "2 model calls");
    let runs = team.runs(1).await.unwrap();
    assert!(runs.iter().all(|run| run.status == Status::Failed), "{runs:?}");
    let requests = model.requests();
    assert_eq!(requests.iter().map(|request| request.caller.chain.len()).max(), Some(5));
    let mut deepest = requests.iter().filter(|request| request.caller.chain.len() == 5);
    assert!(deepest.all(|request| request.tools.iter().all(|tool| tool.name != "delegate")));
}

#[tokio::test]
async fn at_the_limit_on_runs_the_tool_is_withheld_and_discover_lists_nobody() {
    let model = puppet();
    let team = open(staged(&solo("").worker("aide", "Helps.", "")).model(model.clone()).max_runs(1)).await;
    let task = script(&[&[delegate("aide", "One"), delegate("aide", "Two")], &[("discover", json!({}))]]);
    let mut answers = results(&team.run("solo", &task).await.unwrap());
    answers[..2].sort_by_key(|answer| answer.is_error);
    assert_eq!(answers[0].content, "aide answers");
    assert_refused(&answers[1], "`runs` under [limits]");
    assert!(!answers[2].content.contains("aide"), "{answers:?}");
    assert!(model.requests().pop().unwrap().tools.iter().all(|tool| tool.name != "delegate"));
}

#[tokio::test]
async fn steps_tokens_and_cost_stop_a_run_wherever_they_are_set() {
    let prices = "[prices.scripted]\ninput = 1000\noutput = 1000\n";
    for (key, amount, budget) in [
        ("steps", "3", Budget::new().steps(3)),
        ("tokens", "2500", Budget::new().tokens(2500)),
        ("cost", "2.5", Budget::new().cost(2.5)),
    ] {
        let (none, unset) = (String::new, Budget::new());
        let (for_each, for_all) = (format!("`{key}` under [limits] "), format!("`{key}` under [limits.tree]"));
        for (keys, config, own, tree, help) in [
            (format!("limits.{key}: {amount}"), none(), unset, unset, &format!("`limits.{key}` in ")),
            (format!("limits.{key}: 9000"), format!("[limits]\n{key} = {amount}"), unset, unset, &for_each),
            (none(), format!("[limits]\n{key} = 9000"), budget, unset, &for_each),
            (none(), format!("[limits.tree]\n{key} = {amount}"), unset, unset, &for_all),
            (none(), none(), unset, budget, &for_all),
        ] {
            let project = solo(&keys);
            project.write("workforce.toml", &format!("{prices}{config}"));
            let outcome = failure(staged(&project).model(restless()).budget(own).tree_budget(tree), "Go").await;
            assert_eq!((outcome.usage.steps, outcome.usage.tokens(), outcome.usage.cost), (3, 3000, 3.0), "{help}");
            assert_says(outcome, help);
        }
    }
}

#[tokio::test]
async fn parallel_delegates_share_the_budget_of_their_tree() {
    let model = restless().for_worker("solo").reply(calling(&[(); 4].map(|()| delegate("aide", "Go"))));
    let project = solo("").worker("aide", "Helps.", "");
    let builder = staged(&project).model(model.clone());
    assert_says(failure(builder.tree_budget(Budget::new().steps(10)), "Go").await, "[limits.tree]");
    assert_eq!(model.requests().len(), 10);
}

#[tokio::test]
async fn a_limit_on_cost_with_no_price_fails_before_any_call() {
    let model = restless();
    assert_says(failure(staged(&solo("limits.cost: 1")).model(model.clone()), "Go").await, "has no price");
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn a_limit_on_time_stops_a_run_inside_its_delegates_tool() {
    let project = solo("delegates: all").worker("aide", "Helps.", "tools: hang");
    let builder = staged(&project).tool(Probe::new("hang").gated());
    let team = open(builder.tree_budget(Budget::new().time(Duration::from_millis(250)))).await;
    let task = script(&[&[delegate("aide", &script(&[&[("hang", json!({}))]]))]]);
    assert_says(team.run("solo", &task).await.unwrap_err(), "0.25 seconds; raise `seconds` under [limits.tree]");
    assert!(team.runs(1).await.unwrap().iter().all(|run| run.status.is_finished()));
    let project = solo("tools: hang\nlimits.seconds: 0.05");
    let outcome = failure(staged(&project).tool(Probe::new("hang").gated()), &script(&[&[("hang", json!({}))]])).await;
    let file = project.root().join("org/workers/solo/WORKER.md");
    assert_says(outcome, &format!("`limits.seconds` in {}", file.display()));
}

#[tokio::test]
async fn what_was_spent_before_a_wait_still_counts_after_it() {
    let project = solo("approve: discover\nlimits.steps: 3");
    let team = open(staged(&project).model(restless())).await;
    let mut outcome = team.run("solo", "Go").await.unwrap();
    for _ in 0..2 {
        outcome = finish(team.approve(&outcome.approvals[0].id).await).await;
    }
    assert_eq!((outcome.status, outcome.usage.steps), (Status::Failed, 3));
}
