//! A run has one version of its instructions, and the next turn has the present one.

use serde_json::json;
use workforce::model::Scripted;
use workforce::{Builder, Error, Status};
use workforce_tests::Project;

use crate::support::*;

fn skill(project: &Project, body: &str) {
    project.write("org/skills/greet/SKILL.md", &format!("---\ndescription: Greet.\n---\n{body}"));
}

fn builder(project: &Project, model: &Scripted) -> Builder {
    project.builder().model(model.clone()).tool(Probe::new("pay")).tool(Probe::new("ship"))
}

#[tokio::test]
async fn a_run_that_waited_keeps_its_body_and_its_skills_and_loses_a_tool_at_once() {
    let project = solo("tools: [pay, ship]\napprove: pay\nskills: [greet]");
    let model = puppet();
    skill(&project, "Bow.");
    let team = open(builder(&project, &model)).await;
    let waiting = team.run("solo", &script(&[&[("pay", json!({}))], &[("ship", json!({}))]])).await.unwrap();

    skill(&project, "Shout.");
    project.write("org/workers/solo/WORKER.md", "---\ntools: pay\napprove: pay\nskills: [greet]\n---\nBe new.");
    let team = reopened(team, builder(&project, &model)).await;
    let done = finish(team.approve(&waiting.approvals[0].id).await).await;
    assert_refused(&results(&done)[1], "no tool");
    let requests = model.requests();
    assert_says(&requests[0].system, "Bow.");
    assert!(requests.iter().all(|request| request.system == requests[0].system));
    assert_eq!(team.prompts(&done.run).await.unwrap(), [requests[0].system.clone()]);
}

#[tokio::test]
async fn each_prompt_of_a_run_whose_reach_changed_is_kept() {
    let project = solo("tools: hire");
    let model = puppet();
    let team = open(builder(&project, &model).grant(["hire"])).await;
    let done = team.run("solo", &script(&[&[hire("temp")], &[("discover", json!({}))]])).await.unwrap();
    let mut sent: Vec<_> = model.requests().into_iter().map(|request| request.system).collect();
    sent.dedup();
    assert_eq!(sent.len(), 2);
    assert_eq!(team.prompts(&done.run).await.unwrap(), sent);
}

#[tokio::test]
async fn the_next_turn_has_the_present_text_of_a_skill_that_was_loaded_or_invoked() {
    for first in [script(&[&[("loadSkill", json!({"name": "greet", "input": "Ann"}))]]), "/greet Ann".to_owned()] {
        let project = solo("");
        let model = Scripted::with(|request| match this_turn(request) {
            (task, []) if task.starts_with('[') => calling(&[("loadSkill", json!({"name": "greet", "input": "Ann"}))]),
            _ => workforce::model::Reply::text("Done."),
        });
        let sent = || format!("{:?}", model.requests().last().unwrap().messages);
        skill(&project, "Insult $ARGUMENTS.");
        let team = open(builder(&project, &model)).await;
        say(&team, "solo", "talk", &first).await;
        assert_says(sent(), "Insult Ann.");

        skill(&project, "Welcome $ARGUMENTS.");
        let team = reopened(team, builder(&project, &model)).await;
        say(&team, "solo", "talk", "More").await;
        assert!(sent().contains("Welcome Ann.") && !sent().contains("Insult"), "{}", sent());

        std::fs::remove_dir_all(project.root().join("org/skills")).unwrap();
        let team = reopened(team, builder(&project, &model)).await;
        say(&team, "solo", "talk", "More").await;
        assert!(
            sent().contains("withdrawn") && !sent().contains("Insult") && !sent().contains("Welcome"),
            "{}",
            sent()
        );
    }
}

#[tokio::test]
async fn an_approval_is_not_spent_while_trust_has_lapsed_or_a_delegate_is_kept_out() {
    let project = solo("delegates: [clerk]").worker("clerk", "Writes.", "tools: writeFile");
    project.write("workforce.toml", "[tools]\ngrant = ['writeFile']");
    let builder = |project: &Project| project.builder().model(puppet());
    let team = open(builder(&project).trust()).await;
    let write = script(&[&[("writeFile", json!({"path": "a.txt", "content": "A"}))]]);
    let waiting = team.run("solo", &script(&[&[delegate("clerk", &write)]])).await.unwrap();
    let call = &waiting.approvals[0].id;

    let team = reopened(team, builder(&project)).await;
    assert!(matches!(team.approve(call).await, Err(Error::Conflict(why)) if why.contains("workforce trust")));
    let project = project.worker("clerk", "Writes.", "tools: [writeFile");
    let team = reopened(team, builder(&project).trust()).await;
    assert!(matches!(team.approve(call).await, Err(Error::Conflict(why)) if why.contains("clerk/WORKER.md")));
    assert_eq!(team.outcome(&waiting.run).await.unwrap().status, Status::Waiting);

    let project = project.worker("clerk", "Writes.", "tools: writeFile");
    let team = reopened(team, builder(&project).trust()).await;
    finish(team.approve(call).await).await;
    assert!(project.folder().join("a.txt").exists());
}
