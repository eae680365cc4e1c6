//! Calls that wait for a person.

use serde_json::json;
use workforce::{Error, Outcome, Status, ToolSpec, Workforce};
use workforce_tests::Project;

use crate::support::*;

fn pay_task(sum: u32) -> String {
    script(&[&[("pay", json!({"sum": sum}))]])
}

fn chain() -> Project {
    solo("").worker("middle", "Relays.", "delegates: clerk").worker("clerk", "Pays.", "tools: pay\napprove: pay")
}

async fn reopened(project: &Project, pay: &Probe) -> Workforce {
    open(project.builder().model(puppet()).tool(pay.clone())).await
}

/// Has the clerk, two delegations down, wait to pay each of `sums` in a run of its own.
async fn park(project: &Project, pay: &Probe, sums: &[u32]) -> Outcome {
    let team = reopened(project, pay).await;
    let to_clerks: Vec<_> = sums.iter().map(|&sum| delegate("clerk", &pay_task(sum))).collect();
    let waiting = team.run("solo", &script(&[&[delegate("middle", &script(&[&to_clerks]))]])).await.unwrap();
    assert_eq!((waiting.status, waiting.approvals.len()), (Status::Waiting, sums.len()));
    team.close().await;
    waiting
}

#[tokio::test]
async fn an_approval_surfaces_from_any_depth_and_survives_a_restart() {
    let (project, pay) = (chain(), Probe::new("pay"));
    let waiting = park(&project, &pay, &[5]).await;
    let approval = &waiting.approvals[0];
    assert_eq!((&*approval.worker, &*approval.tool, &approval.arguments), ("clerk", "pay", &json!({"sum": 5})));

    let team = reopened(&project, &pay).await;
    assert_eq!(finish(team.resume(&waiting.run).await).await.status, Status::Waiting, "resuming is not approving");
    assert!(pay.calls().is_empty());
    assert_says(finish(team.approve(&waiting.run).await).await, "pay done");
    assert!(matches!(team.approve(&waiting.run).await, Err(Error::Conflict(_))));
    assert_eq!(pay.calls(), [(approval.id.clone(), json!({"sum": 5}))]);
}

#[tokio::test]
async fn calls_are_decided_one_by_one_and_the_model_reads_why_one_was_denied() {
    let (project, pay) = (chain(), Probe::new("pay"));
    let waiting = park(&project, &pay, &[5, 5000]).await;
    let id = |sum| &waiting.approvals.iter().find(|approval| approval.arguments["sum"] == sum).unwrap().id;
    let team = reopened(&project, &pay).await;
    let half = finish(team.deny(id(5000), "too much").await).await;
    assert_eq!((half.status, half.approvals.len(), pay.calls().len()), (Status::Waiting, 1, 0));
    assert_says(finish(team.approve(id(5)).await).await, "A person denied this call: too much");
    assert_eq!(pay.calls(), [(id(5).clone(), json!({"sum": 5}))]);
}

#[tokio::test]
async fn reach_is_read_again_after_an_approval() {
    for (worker, keys, why) in [("clerk", "", "no tool `pay`"), ("middle", "delegates: solo", "no worker `clerk`")] {
        let (project, pay) = (chain(), Probe::new("pay"));
        let waiting = park(&project, &pay, &[5]).await;
        let project = project.worker(worker, "Was narrowed.", keys);
        let team = reopened(&project, &pay).await;
        assert_says(finish(team.approve(&waiting.run).await).await, why);
        assert!(pay.calls().is_empty());
        assert!(team.runs(1).await.unwrap().iter().all(|run| run.status.is_finished() && run.approvals.is_empty()));
    }
}

#[tokio::test]
async fn a_call_that_waits_still_waits_when_its_file_drops_the_approval() {
    let (project, pay) = (chain(), Probe::new("pay"));
    let waiting = park(&project, &pay, &[5]).await;
    let project = project.worker("clerk", "Pays.", "tools: pay");
    let outcome = finish(reopened(&project, &pay).await.resume(&waiting.run).await).await;
    assert_eq!((outcome.status, pay.calls().len()), (Status::Waiting, 0));
}

#[tokio::test]
async fn cancelling_a_waiting_run_or_its_waiting_delegate_runs_nothing() {
    let (project, pay) = (chain(), Probe::new("pay"));
    let (first, second) = (park(&project, &pay, &[5]).await, park(&project, &pay, &[6]).await);
    let team = reopened(&project, &pay).await;
    let cancelled = team.cancel(&first.run).await.unwrap();
    assert_eq!((cancelled.status, cancelled.approvals.len()), (Status::Cancelled, 0));
    assert!(team.approve(&first.run).await.is_err());
    team.cancel(&format!("{}.1.1", second.run)).await.unwrap();
    assert_says(finish(team.resume(&second.run).await).await, "run was cancelled");
    assert!(pay.calls().is_empty());
}

#[tokio::test]
async fn a_file_cannot_lift_an_approval_that_the_app_demands() {
    let (project, pay) = (solo("tools: pay\napprove: []"), Probe::new("pay"));
    project.write("workforce.toml", "[tools]\nunattended = ['shell']");
    let by_pattern = staged(&project).trust().tool(pay.clone()).approve(["p*"]);
    for builder in [by_pattern, staged(&project).trust().tool(pay.clone().marked(ToolSpec::needs_approval))] {
        assert_eq!(open(builder).await.run("solo", &pay_task(5)).await.unwrap().status, Status::Waiting);
    }
    assert!(pay.calls().is_empty());
}

#[tokio::test]
async fn a_misspelt_approval_never_fails_open() {
    let refund = || Probe::new("refund");
    let team = open(staged(&solo("tools: refund\napprove: refnud")).tool(refund())).await;
    assert_says(team.run("solo", "Go").await.unwrap_err(), "would go unrestricted");
    let in_the_app = staged(&solo("tools: refund")).tool(refund()).approve(["refnud"]).open().await;
    assert_says(in_the_app.err().unwrap(), "did you mean `refund`");
    open(staged(&solo("")).tool(refund()).approve(["refund", "shell", "delegate", "mcp__github"])).await;
}

#[tokio::test]
async fn a_decision_that_is_sent_again_never_reaches_a_later_call() {
    let (project, pay) = (solo("tools: pay\napprove: pay"), Probe::new("pay"));
    let team = reopened(&project, &pay).await;
    let task = script(&[&[("pay", json!({"sum": 5}))], &[("pay", json!({"sum": 5000}))]]);
    let first = team.run("solo", &task).await.unwrap();
    let second = finish(team.approve(&first.run).await).await;
    let waiting = &second.approvals[0].id;
    for (id, why) in [(&first.run, "must now name its call"), (&first.approvals[0].id, "decided already")] {
        for refusal in [team.approve(id).await.err().unwrap(), team.deny(id, "").await.err().unwrap()] {
            assert_says(&refusal, why);
            assert_says(&refusal, &format!("these calls wait: {waiting} (pay)"));
        }
    }
    assert_eq!(pay.calls().len(), 1);
    assert_eq!(finish(team.approve(waiting).await).await.status, Status::Completed);
}

#[tokio::test]
async fn the_id_of_a_held_delegation_does_not_cover_the_calls_of_its_child() {
    let project = solo("delegates: clerk\napprove: delegate").worker("clerk", "Pays.", "tools: pay\napprove: pay");
    let pay = Probe::new("pay");
    let team = reopened(&project, &pay).await;
    let held = team.run("solo", &script(&[&[delegate("clerk", &pay_task(5))]])).await.unwrap();
    let delegation = &held.approvals[0].id;
    assert_eq!(finish(team.approve(delegation).await).await.approvals[0].id, format!("{delegation}.1"));
    assert_says(team.approve(delegation).await.err().unwrap(), "decided already");
    assert!(pay.calls().is_empty());
}

#[tokio::test]
async fn a_workers_approve_binds_the_runs_that_it_starts_at_any_depth() {
    let project =
        solo("approve: pay").worker("middle", "Relays.", "delegates: clerk").worker("clerk", "Pays.", "tools: pay");
    let pay = Probe::new("pay");
    let waiting = park(&project, &pay, &[5]).await;
    assert_eq!((&*waiting.approvals[0].worker, pay.calls().len()), ("clerk", 0));
    let team = reopened(&project, &pay).await;
    assert!(team.diagnostics().is_empty(), "{:?}", team.diagnostics());
    assert_says(team.run("clerk", &pay_task(6)).await.unwrap(), "pay done");
}
