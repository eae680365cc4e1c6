//! The four ways of routing.

use serde_json::json;
use workforce::model::{ModelError, Purpose, Scripted};
use workforce::{Flow, Skills, Status};
use workforce_tests::Project;

use crate::support::*;

fn desk(keys: &str) -> Project {
    Project::new(&[])
        .worker("desk", "Routes.", &format!("flow: coordinator\n{keys}"))
        .worker("billing", "Handles refunds and invoices.", "")
        .worker("shipping", "Handles parcels and delivery.", "")
        .worker("general", "Takes whatever is left.", "")
}

#[tokio::test]
async fn judgment_leaves_the_choice_to_the_model() {
    let team = open(staged(&desk("fallback: general\ndelegates: billing"))).await;
    assert_says(team.prompt("desk").await.unwrap().system, "When none fits, use general.");
    let answers = call_all(&team, "desk", &["billing", "general", "shipping"].map(|id| delegate(id, "Go"))).await;
    assert_eq!(answers.iter().map(|answer| answer.is_error).collect::<Vec<_>>(), [false, false, true]);
}

#[tokio::test]
async fn best_fit_ranks_first_then_asks_once_then_falls_back() {
    let model = puppet().for_worker("desk").say("I would say shipping.").say("none");
    let team = open(staged(&desk("routing: best-fit\nfallback: general")).model(model.clone())).await;
    for (task, answer, asked) in
        [("Where is my refund?", "billing", 0), ("A refund for my parcel", "shipping", 1), ("Xyzzy", "general", 2)]
    {
        assert_eq!(team.run("desk", task).await.unwrap().text(), format!("{answer} answers"));
        let routings =
            model.requests().into_iter().filter(|request| matches!(request.purpose, Purpose::Routing { .. }));
        assert_eq!(routings.count(), asked);
    }
    let team = open(staged(&desk("routing: best-fit"))).await;
    assert_says(team.run("desk", "Xyzzy").await.unwrap_err(), "name one as its `fallback`");
}

#[tokio::test]
async fn round_robin_takes_turns_in_the_files_order_across_restarts() {
    let project = desk("routing: round-robin\ndelegates: [shipping, billing]\nfallback: general");
    for expected in ["shipping answers", "billing answers", "shipping answers"] {
        assert_eq!(open(project.builder().model(puppet())).await.run("desk", "Go").await.unwrap().text(), expected);
    }
}

#[tokio::test]
async fn everyone_works_in_parallel_and_one_failure_does_not_lose_the_other_answers() {
    let project = desk("routing: everyone\ndelegates: all");
    let project = project.worker("billing", "Bills.", "tools: meet").worker("shipping", "Ships.", "tools: meet");
    let (meet, model) =
        (Probe::new("meet").gated(), puppet().for_worker("general").fail(ModelError::Failed("ill".into())));
    let team = open(staged(&project).model(model).tool(meet.clone())).await;
    let run = team.stream("desk", &script(&[&[("meet", json!({}))]])).await;
    meet.entered(2).await;
    meet.release();
    let answer = finish(run).await.to_string();
    assert_eq!(answer.matches("meet done").count(), 2);
    assert_says(answer, "## general\n\nThe delegate failed (model): ill");
    let team = open(staged(&project).model(Scripted::new())).await;
    assert_says(team.run("desk", "Go").await.unwrap_err(), "no reply left");
}

#[tokio::test]
async fn a_routed_run_waits_for_its_delegates_approval_and_is_not_routed_again() {
    let project = desk("routing: round-robin\ndelegates: [billing, shipping]");
    let project = project.worker("billing", "Bills.", "tools: pay\napprove: pay");
    let team = open(staged(&project).tool(Probe::new("pay"))).await;
    let waiting = team.run("desk", &script(&[&[("pay", json!({}))]])).await.unwrap();
    assert_eq!(waiting.status, Status::Waiting);
    assert_says(finish(team.approve(&waiting.run).await).await, "pay done");
    assert_eq!(team.run("desk", "Go").await.unwrap().text(), "shipping answers");
}

#[tokio::test]
async fn a_delegate_that_is_chosen_by_rule_is_held_to_the_coordinators_output_schema() {
    let model = Scripted::new().say("Five days.").say("[5]");
    let team = open(staged(&desk("routing: best-fit")).model(model)).await;
    assert_eq!(team.ask::<Vec<u32>>("desk", "When is my refund due?").await.unwrap(), [5]);
}

#[tokio::test]
async fn choosing_the_coordinator_flow_does_not_get_round_a_narrowed_agent_flow() {
    let project = desk("").skill("greet", "Greet.", "").skill("scold", "Scold.", "");
    let team = open(staged(&project).flow("agent", Flow::standard().uses(Skills::new().allowed(["greet"])))).await;
    assert_eq!(listed(&team, "desk", "skills").await, ["greet"]);
}
