//! Delegates that work while their lead goes on, and sequences.

use serde_json::{Value, json};
use workforce::model::{Message, Reply, Request, Scripted};
use workforce::{Builder, Status, Workforce};
use workforce_tests::{Project, eventually};

use crate::support::*;

fn office(keys: &str) -> Project {
    Project::new(&[]).worker("lead", "Leads.", "background: true\ndelegates: [helper]\ntools: [note]").worker(
        "helper",
        "Helps.",
        &format!("tools: [work, slow]\n{keys}"),
    )
}

fn start(task: &str) -> Call<'static> {
    ("delegate", json!({"worker": "helper", "task": task, "background": true}))
}

fn doing(tool: &str) -> String {
    script(&[&[(tool, json!({}))]])
}

/// A puppet whose script can say `RUN` for the id of the lead's run, and which answers with a note that it is given.
fn lead_model() -> Scripted {
    Scripted::with(|request: &Request| {
        let (task, since) = this_turn(request);
        if let Some(Message::User(note)) = since.last() {
            return Reply::text(note.content());
        }
        let started =
            results_in(&request.messages).into_iter().find_map(|it| serde_json::from_str::<Value>(&it.content).ok());
        let run = started.and_then(|it| Some(it["run"].as_str()?.split('.').next()?.to_owned())).unwrap_or_default();
        let task = task.replace("RUN", &run);
        let Ok(replies) = serde_json::from_str::<Vec<Vec<Call<'_>>>>(&task) else {
            return Reply::text(format!("did {task} after {} messages", request.messages.len() - 1));
        };
        match replies.get(since.iter().filter(|it| matches!(it, Message::Assistant(_))).count()) {
            Some(calls) => calling(calls),
            None => Reply::text(json!(results_in(since)).to_string()),
        }
    })
}

fn equipped(builder: Builder, work: &Probe, slow: &Probe) -> Builder {
    builder.model(lead_model()).tool(work.clone()).tool(slow.clone()).tool(Probe::new("note"))
}

async fn staffed(keys: &str) -> (Project, Workforce, Probe, Probe) {
    let (project, work, slow) = (office(keys), Probe::new("work"), Probe::new("slow").gated());
    let team = open(equipped(project.fresh_builder(), &work, &slow)).await;
    (project, team, work, slow)
}

#[tokio::test]
async fn a_lead_hears_each_as_it_ends_cancels_one_and_continues_another() {
    let (_project, team, _, _slow) = staffed("").await;
    assert!(!tool_names(&team, "helper").await.contains(&"waitFor".to_owned()));
    let task = script(&[
        &[start(&doing("slow")), start("one")],
        &[("waitFor", json!({}))],
        &[("cancelDelegate", json!({"run": "RUN.1"}))],
        &[("delegate", json!({"continue": "RUN.2", "task": "two"}))],
        &[("waitFor", json!({})), ("waitFor", json!({"runs": ["other.1"]}))],
        &[("delegate", json!({"continue": "other.1", "task": "three"}))],
    ]);
    let outcome = team.run("lead", &task).await.unwrap();
    let results = results(&outcome);
    assert_eq!(results[0].content, json!({"run": format!("{}.1", outcome.run)}).to_string());
    assert_says(&results[2].content, "yet to hear from 1 more]\ndid one after 0");
    assert!(!results[3].is_error);
    assert_eq!(team.outcome(&format!("{}.1", outcome.run)).await.unwrap().status, Status::Cancelled);
    assert_says(&results[4].content, "did two after 2");
    assert_refused(&results[5], "Nobody is working");
    assert_refused(&results[6], "not a run that you started");
    assert_refused(&results[7], "not a run that you started");
}

#[tokio::test]
async fn a_lead_that_answers_early_is_held_and_told() {
    let (_project, team, _, slow) = staffed("").await;
    let run = team.stream("lead", &script(&[&[start(&doing("slow"))], &[("note", json!({}))]])).await.unwrap();
    slow.entered(1).await;
    let has_answered = async || (team.outcome(run.id()).await.unwrap().usage.steps == 4).then_some(());
    eventually("the lead has answered", has_answered).await;
    assert_eq!(team.outcome(run.id()).await.unwrap().status, Status::Running);
    slow.release();
    let answer = run.outcome().await.unwrap().text().to_string();
    assert_says(&answer, "while colleagues were still working");
    assert_says(&answer, "slow done");
}

#[tokio::test]
async fn an_approval_under_it_takes_effect_beside_a_busy_delegate_and_parks_it_otherwise() {
    let (_project, team, work, slow) = staffed("approve: [work]").await;
    let task = script(&[&[start(&doing("work")), start(&doing("slow")), start(&doing("work"))]]);
    let run = team.stream("lead", &task).await.unwrap();
    let id = run.id().to_owned();
    let held = async || (team.outcome(&id).await.unwrap().approvals.len() == 2).then_some(());
    eventually("both calls wait", held).await;
    slow.entered(1).await;
    team.approve(&format!("{id}.1.1")).await.unwrap().detach();
    work.entered(1).await;
    slow.release();
    assert_eq!(run.outcome().await.unwrap().status, Status::Waiting);
    assert_eq!(finish(team.approve(&format!("{id}.3.1")).await).await.status, Status::Completed);
    assert_eq!(work.calls().len(), 2);
}

#[tokio::test]
async fn cancelling_or_failing_the_lead_ends_its_delegates() {
    let (_project, team, _, slow) = staffed("").await;
    let run = team.stream("lead", &script(&[&[start(&doing("slow"))]])).await.unwrap();
    slow.entered(1).await;
    team.cancel(run.id()).await.unwrap();
    assert_eq!(team.outcome(&format!("{}.1", run.id())).await.unwrap().status, Status::Cancelled);

    let wrong: &[Call<'_>] = &[("nothing", json!({}))];
    let task = script(&[&[start(&doing("slow"))], wrong, wrong, wrong, wrong, wrong, wrong, wrong]);
    let failed = finish(team.stream("lead", &task).await).await;
    assert_eq!(failed.status, Status::Failed);
    assert_eq!(team.outcome(&format!("{}.1", failed.run)).await.unwrap().status, Status::Cancelled);
}

/// A trigger in the state refuses the step at each position in turn, which stops the process's work as a kill would.
#[tokio::test]
async fn on_sqlite_a_stop_at_any_position_gives_the_same_answers_and_repeats_no_effect() {
    let wait: &[Call<'_>] = &[("waitFor", json!({}))];
    let task = script(&[&[start(&doing("work")), start(&doing("work")), start(&doing("work"))], wait, wait, wait]);
    for position in 1.. {
        let (project, work, slow) = (office(""), Probe::new("work"), Probe::new("slow"));
        let team = open(equipped(project.builder(), &work, &slow)).await;
        let full = format!("(SELECT count(*) FROM steps) >= {position}");
        sql(
            &project,
            &format!("CREATE TRIGGER stop BEFORE INSERT ON steps WHEN {full} BEGIN SELECT raise(FAIL, 'off'); END"),
        )
        .await
        .unwrap();
        let run = team.stream("lead", &task).await.unwrap();
        let id = run.id().to_owned();
        if run.outcome().await.is_ok() {
            assert!(position > 30, "{position}");
            break;
        }
        sql(&project, "DROP TRIGGER stop").await.unwrap();
        let team = reopened(team, equipped(project.builder(), &work, &slow)).await;
        let heard = results(&finish(team.resume(&id).await).await);
        for child in 1..=3 {
            let is_its = |it: &&workforce::model::ToolResult| it.content.starts_with(&format!("[Run {id}.{child} "));
            assert_eq!(heard.iter().filter(is_its).count(), 1, "at {position}: {heard:?}");
        }
        let mut calls: Vec<String> = work.calls().into_iter().map(|(id, _)| id).collect();
        calls.sort();
        calls.dedup();
        assert_eq!(calls.len(), work.calls().len(), "at {position}");
        team.close().await;
    }
}

fn press(steps: &str) -> Project {
    let typed = "{type: object, required: [title]}";
    Project::new(&[])
        .worker("press", "Publishes.", &format!("flow: coordinator\nrouting: sequence\ndelegates: [{steps}]"))
        .worker("writer", "Drafts.", "")
        .worker("editor", "Edits.", &format!("output: {typed}"))
        .worker("printer", "Prints.", &format!("input: {typed}"))
}

fn press_model() -> Scripted {
    Scripted::with(|request| match &*request.caller.worker {
        "editor" => Reply::text(r#"{"title": "Tea"}"#),
        worker => Reply::text(format!("{worker}({})", this_turn(request).0)),
    })
}

#[tokio::test]
async fn a_sequence_passes_each_answer_on_and_names_the_step_that_fails() {
    let run = async |steps| {
        let project = press(steps);
        finish(open(project.fresh_builder().model(press_model())).await.stream("press", "Tea").await).await
    };
    let typed = run("writer, editor, printer").await;
    assert_eq!((&*typed.text(), typed.usage.steps), (r#"printer({"title":"Tea"})"#, 3));
    let twice = run("writer, writer").await;
    assert_eq!(twice.text(), "writer(Tea\n\nThe step before yours, by writer, gave this:\n\nwriter(Tea))");

    assert_says(run("writer, printer, editor").await.error.unwrap(), "step 2 of `press`, by `printer`, failed");
    let unknown = run("writer, nobody").await;
    assert_eq!(unknown.usage.steps, 0);
    assert_says(unknown.error.unwrap(), "step 2 of `press`, by `nobody`");
    assert_eq!(codes(&open(staged(&press("all"))).await), ["invalid-value"]);
}
