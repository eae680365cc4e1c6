//! A worker that is renamed keeps its life.

use serde_json::json;
use workforce::{Builder, Error, Moment, Status, Task, Workforce};
use workforce_tests::Project;

use crate::support::*;

fn before() -> Project {
    let project = Project::new(&[]).worker("desk", "Routes.", "delegates: [support.billing]");
    project.worker("support.billing", "Bills.", "tools: [hire, pay]\napprove: pay")
}

fn after(project: Project) -> Project {
    let keys = "tools: [hire, pay]\napprove: pay\nrenamedFrom: [support.billing]";
    project.without("support.billing").worker("billing.refunds", "Bills.", keys)
}

fn builder(project: &Project) -> Builder {
    project.builder().model(puppet()).grant(["hire"]).tool(Probe::new("pay"))
}

async fn log(team: &Workforce) -> Vec<String> {
    let events = team.inventory(0, 100).await.unwrap();
    events.iter().map(|event| format!("{} {}", event.event.as_str(), event.worker)).collect()
}

#[tokio::test]
async fn hires_conversations_waiting_runs_and_callers_follow_it() {
    let project = before();
    let team = open(builder(&project)).await;
    call_all(&team, "support.billing", &[hire("temp")]).await;
    say(&team, "support.billing", "talk", "Hello").await;
    let pay = script(&[&[("pay", json!({}))]]);
    let own = team.run("support.billing", &pay).await.unwrap();
    let delegated = team.run("desk", &script(&[&[delegate("support.billing", &pay)]])).await.unwrap();

    let project = after(project);
    let team = reopened(team, builder(&project)).await;
    assert_eq!(log(&team).await[3..], ["renamed billing.refunds"]);
    assert_eq!(codes(&team), [""; 0]);
    assert_eq!(listed(&team, "desk", "workers").await, ["billing.refunds"]);
    assert!(listed(&team, "billing.refunds", "workers").await.contains(&"hired.temp".to_owned()));
    for waiting in [own, delegated] {
        assert_says(finish(team.approve(&waiting.approvals[0].id).await).await.text(), "pay done");
    }
    for id in ["billing.refunds", "support.billing"] {
        assert_eq!(say(&team, id, "talk", "Again").await.worker, "billing.refunds");
        assert_eq!(call_all(&team, "desk", &[delegate(id, "Go")]).await[0].content, "billing.refunds answers");
        assert_eq!(team.worker_at(id, Moment::Seq(1)).await.unwrap().id, "support.billing");
        assert_eq!(team.worker_at(id, Moment::Now).await.unwrap().id, "billing.refunds");
    }
}

#[tokio::test]
async fn the_key_may_come_a_save_late_and_may_go_once_it_is_recorded() {
    let project = before();
    let team = open(builder(&project)).await;
    call_all(&team, "support.billing", &[hire("temp")]).await;
    let project = project.without("support.billing").worker("billing.refunds", "Bills.", "tools: hire");
    let team = reopened(team, builder(&project)).await;
    assert!(team.run("hired.temp", "Go").await.is_err());

    let project = project.worker("billing.refunds", "Bills.", "renamedFrom: support.billing");
    let team = reopened(team, builder(&project)).await;
    let project = project.worker("billing.refunds", "Bills.", "");
    let team = reopened(team, builder(&project)).await;
    assert_eq!(log(&team).await[5..], ["renamed billing.refunds", "changed billing.refunds"]);
    assert_eq!(team.run("hired.temp", "Go").await.unwrap().status, Status::Completed);
    assert_eq!(team.run("support.billing", "Go").await.unwrap().worker, "billing.refunds");
}

#[tokio::test]
async fn a_stranger_that_takes_the_old_id_gets_nothing_of_its_life() {
    let project = before();
    let team = open(builder(&project)).await;
    call_all(&team, "support.billing", &[hire("temp")]).await;
    say(&team, "support.billing", "talk", "Hello").await;
    let project = after(project);
    let team = reopened(team, builder(&project)).await;
    let project = project.worker("support.billing", "Is new.", "");
    let team = reopened(team, builder(&project)).await;

    assert_eq!(codes(&team), ["invalid-rename"]);
    assert!(!listed(&team, "support.billing", "workers").await.contains(&"hired.temp".to_owned()));
    let taken = team.start(Task::new("support.billing", "Hi").conversation("talk")).await;
    assert!(matches!(taken, Err(Error::Conflict(_))));
    assert_eq!(say(&team, "billing.refunds", "talk", "Hi").await.status, Status::Completed);
}

#[tokio::test]
async fn nodes_on_both_sides_of_a_rename_serve_and_the_log_does_not_grow() {
    // In a cluster either node may take a step, so the answers would come from both.
    if std::env::var("WORKFORCE_TEST_ON").is_ok_and(|setup| setup == "temporal") {
        return;
    }
    let project = before().skill("greet", "Greet.", "");
    let old = open(builder(&project)).await;
    call_all(&old, "support.billing", &[hire("temp")]).await;
    let project = after(project).skill("greet", "Greet anew.", "");
    let new = open(builder(&project)).await;
    let events = new.inventory_of(None, 0, 100).await.unwrap();
    for _ in 0..3 {
        for (node, id) in [(&old, "support.billing"), (&new, "billing.refunds")] {
            assert_eq!(say(node, "support.billing", "talk", "Hi").await.text(), format!("{id} answers"));
            assert_eq!(call_all(node, id, &[delegate("hired.temp", "Go")]).await[0].content, "hired.temp answers");
        }
    }
    assert_eq!(old.inventory_of(None, 0, 100).await.unwrap(), events);
}
