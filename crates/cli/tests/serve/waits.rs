//! Questions, outages and a full disk, under a server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use sqlx::ConnectOptions;
use workforce::model::{Message, Reply, Scripted, ToolCall};
use workforce::{Server, Status, Workforce};
use workforce_tests::{Answer, Project, Provider, eventually};

use crate::a2a::{message, rpc};
use crate::support::*;

/// A model that makes these calls, one to a reply, and then answers with their results.
fn calling(calls: Vec<(&'static str, Value)>) -> Scripted {
    Scripted::with(move |request| {
        let results = request.messages.iter().filter_map(|message| match message {
            Message::Tool(result) => Some(result.content.as_str()),
            _ => None,
        });
        let results: Vec<_> = results.collect();
        match calls.get(results.len()) {
            Some((tool, arguments)) => Reply::calls([ToolCall::new("", *tool, arguments.clone())]),
            None => Reply::text(results.join(" and ")),
        }
    })
}

/// A served `tailor`, which asks two questions and then needs its operator's approval for a `discover`.
async fn tailor() -> (Project, Site) {
    let project =
        Project::new(&[("workforce.toml", "[tools]\ngrant = ['askUser']\n[serve]\npublic = ['cards', 'a2a']")]);
    let project = project.worker("tailor", "Sews.", "tools: askUser\napprove: discover");
    let ask = |question| ("askUser", json!({"question": question}));
    let model = calling(vec![ask("Which size?"), ask("Which colour?"), ("discover", json!({}))]);
    let team = project.builder().trust().model(model).open().await.unwrap();
    (project, Site::serving(Server::new(&team)).await)
}

#[tokio::test]
async fn a_question_is_answered_once_through_v1() {
    let (_project, site) = tailor().await;
    let run = site.post("/v1/runs?wait=true", json!({"worker": "tailor", "task": "A coat"})).await.is(200);
    let answer = format!("/v1/runs/{}/answer?wait=true", run["questions"][0]["id"].as_str().unwrap());
    site.post(&answer, json!({})).await.is(400);
    assert_eq!(site.post(&answer, json!({"answer": "L"})).await.is(200)["questions"][0]["question"], "Which colour?");
    site.post(&answer, json!({"answer": "L"})).await.is(409);
}

#[tokio::test]
async fn over_a2a_a_question_is_input_required_and_a_message_that_is_sent_again_answers_no_other() {
    let (_project, site) = tailor().await;
    let send = async |params| rpc(&site, "tailor", "SendMessage", params).await.is(200)["result"]["task"].clone();
    let said =
        |task: &Value| [&task["status"]["state"], &task["status"]["message"]["parts"][0]["text"]].map(Value::clone);
    let task = send(message("A coat")).await;
    assert_eq!(said(&task), ["TASK_STATE_INPUT_REQUIRED", "Which size?"]);
    let mut answer = message("L");
    answer["message"]["taskId"] = task["id"].clone();
    for _ in 0..2 {
        assert_eq!(said(&send(answer.clone()).await), ["TASK_STATE_INPUT_REQUIRED", "Which colour?"]);
    }
}

#[tokio::test]
async fn a_run_waits_for_the_questions_and_the_approval_of_another_workforce() {
    let (_theirs, site) = tailor().await;
    let settings = format!("[remotes.tailor]\nprotocol = 'a2a'\nurl = '{}/a2a/tailor'", site.url);
    let project = Project::new(&[("workforce.toml", &settings)]).worker("desk", "Passes on.", "delegates: tailor");
    let model = calling(vec![("delegate", json!({"worker": "tailor", "task": "A coat"}))]);
    let open = async || project.builder().trust().recover().model(model.clone()).open().await.unwrap();
    let team: Workforce = open().await;
    let mut outcome = team.run("desk", "A coat").await.unwrap();
    for (question, answer) in [("Which size?", "L"), ("Which colour?", "green")] {
        assert_eq!((outcome.status, &*outcome.questions[0].question), (Status::Waiting, question));
        outcome = team.answer(&outcome.questions[0].id, answer).await.unwrap().outcome().await.unwrap();
    }
    assert!(outcome.questions[0].question.contains("operator's approval"), "{outcome:?}");
    team.close().await;

    let team = open().await;
    let theirs = site.get("/v1/runs").await.is(200)[0]["run"].clone();
    site.post(&format!("/v1/runs/{}/approve", theirs.as_str().unwrap()), json!({})).await;
    let is_over = async || Some(team.outcome(&outcome.run).await.unwrap()).filter(|run| run.status.is_finished());
    let over = eventually("the run is over", is_over).await;
    assert!(over.text().starts_with("L and green"), "{over:?}");
}

#[tokio::test]
async fn two_hundred_runs_wait_out_an_outage_without_a_place_and_repeat_no_call() {
    const RUNS: usize = 200;
    static IS_DOWN: AtomicBool = AtomicBool::new(true);
    let provider = Provider::answering(Duration::ZERO, |request| match request["messages"][3]["role"].as_str() {
        None => Answer::call("discover", json!({})),
        Some(_) if IS_DOWN.load(Ordering::SeqCst) => Answer::Refuse(503, "Overloaded".to_owned()),
        Some(_) => Answer::say("Done."),
    });
    let project = Project::new(&[("workforce.toml", "[serve]\nmax_runs = 50")]).worker("desk", "Looks.", "");
    let server = Process::start(&provider.serving(binary(&project)), "serve");
    let site = &server.site;
    let count = async |status: &str| {
        site.get(&format!("/v1/runs?status={status}&limit=1000")).await.is(200).as_array().unwrap().len()
    };
    let task = json!({"worker": "desk", "task": "Go"});
    for _ in 0..RUNS - 1 {
        site.post("/v1/runs", task.clone()).await.is(202);
    }
    let outage = async {
        eventually("a run waits", async || (count("waiting").await > RUNS / 2).then_some(())).await;
        IS_DOWN.store(false, Ordering::SeqCst);
    };
    let (waited_for, ()) = tokio::join!(site.post("/v1/runs?wait=true", task.clone()), outage);
    assert_eq!(waited_for.is(200)["output"], "Done.");
    eventually("all have finished", async || (count("completed").await == RUNS).then_some(())).await;

    let runs = site.get("/v1/runs?limit=1000").await.is(200);
    let events =
        each(&runs, "run").into_iter().map(async |run| site.get(&format!("/v1/runs/{run}/events")).await.events());
    for events in join_all(events).await {
        assert_eq!(events.iter().filter(|(_, event)| event["type"] == "tool_called").count(), 1);
    }
}

#[tokio::test]
async fn a_state_that_cannot_be_written_makes_the_server_unready_and_its_runs_go_on_when_it_can() {
    let project = shop();
    let (site, _team, gate) = serve(&project).await;
    let run = site.post("/v1/runs", json!({"worker": "billing.refunds", "task": "call pause"})).await.is(202);
    let mut state = sqlx::sqlite::SqliteConnectOptions::new().filename(project.state()).connect().await.unwrap();
    let full = "CREATE TRIGGER no_room BEFORE INSERT ON steps WHEN new.step ->> 'step' = 'returned' \
                BEGIN SELECT raise(ABORT, 'database or disk is full'); END";
    sqlx::query(full).execute(&mut state).await.unwrap();
    gate.add_permits(1);
    let readiness = async |status| (site.get("/health/ready").await.status == status).then_some(());
    eventually("it is unready", async || readiness(503).await).await;

    sqlx::query("DROP TRIGGER no_room").execute(&mut state).await.unwrap();
    let over = site.get(&format!("/v1/runs/{}?wait=true", run["run"].as_str().unwrap())).await.is(200);
    assert_eq!(over["output"], "went on");
    assert!(readiness(200).await.is_some());
}
