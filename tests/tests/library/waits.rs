//! The order of a reply's calls, questions, and providers that are down.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::json;
use workforce::model::{Model, ModelError, OnProgress, Reply, Request, Scripted};
use workforce::{Builder, Error, EventKind, Failure, Outcome, Status, Task, ToolSpec, Workforce, async_trait};
use workforce_tests::{Project, eventually};

use crate::support::*;

fn ask(question: &str) -> Call<'static> {
    ("askUser", json!({"question": question, "choices": ["red", "blue"]}))
}

fn plain(tool: &str) -> Call<'_> {
    (tool, json!({}))
}

fn office() -> Project {
    let project = solo("tools: '*'\ndelegates: all").worker("clerk", "Pays.", "tools: '*'\napprove: pay");
    project.write("workforce.toml", "[tools]\ngrant = ['askUser']");
    project
}

/// Waits until the run has what `is_ready` looks for.
async fn once(team: &Workforce, run: &str, is_ready: impl Fn(&Outcome) -> bool) -> Outcome {
    eventually("the run is ready", async || Some(team.outcome(run).await.unwrap()).filter(&is_ready)).await
}

#[tokio::test]
async fn reads_run_together_and_an_effect_runs_alone_in_the_order_written() {
    let look = Probe::new("look").marked(ToolSpec::read_only).gated();
    let send = Probe::new("send").gated();
    let check = Probe::new("check").marked(ToolSpec::read_only);
    let team = open(staged(&solo("tools: '*'")).tool(look.clone()).tool(send.clone()).tool(check.clone())).await;
    let run = team.stream("solo", &script(&[&["look", "look", "send", "send", "check"].map(plain)])).await.unwrap();
    let id = run.id().to_owned();
    look.entered(2).await;
    look.release();
    send.entered(1).await;
    send.release();
    assert_eq!(run.outcome().await.unwrap().status, Status::Completed);

    let steps: Vec<i64> = (team.events(&id).await.unwrap().iter())
        .filter_map(|event| match event.kind {
            EventKind::ToolCalled { call, .. } => Some(i64::from(call)),
            EventKind::ToolReturned { call, .. } => Some(-i64::from(call)),
            _ => None,
        })
        .collect();
    assert!(steps[..2].iter().all(|step| *step > 0), "{steps:?}");
    assert_eq!(steps[4..], [3, -3, 4, -4, 5, -5]);
}

#[tokio::test]
async fn a_call_that_waits_for_approval_holds_those_after_it() {
    let (pay, send) = (Probe::new("pay"), Probe::new("send"));
    let team = open(staged(&office()).tool(pay.clone()).tool(send.clone())).await;
    let waiting = team.run("clerk", &script(&[&["pay", "send", "pay"].map(plain)])).await.unwrap();
    assert_eq!((waiting.approvals.len(), send.calls().len()), (1, 0));
    let waiting = finish(team.approve(&waiting.run).await).await;
    assert_eq!((&waiting.approvals[0].id, send.calls().len()), (&format!("{}.3", waiting.run), 1));
}

#[tokio::test]
async fn a_decision_takes_effect_while_a_sibling_still_runs() {
    let (pay, slow) = (Probe::new("pay"), Probe::new("slow").gated());
    let team = open(staged(&office()).tool(pay.clone()).tool(slow.clone())).await;
    let to_clerk = |call| delegate("clerk", &script(&[&[call]]));
    let task =
        script(&[&[to_clerk(plain("pay")), to_clerk(ask("Which?")), to_clerk(plain("pay")), to_clerk(plain("slow"))]]);
    let run = team.stream("solo", &task).await.unwrap();
    let id = run.id().to_owned();
    slow.entered(1).await;
    let running = once(&team, &id, |run| (run.approvals.len(), run.questions.len()) == (2, 1)).await;
    assert_eq!(running.status, Status::Running);

    let call = format!("{id}.1.1");
    let (first, second) = tokio::join!(team.approve(&call), team.approve(&call));
    assert!(first.is_ok() != second.is_ok(), "a decision is taken once");
    pay.entered(1).await;
    team.answer(&id, "red").await.unwrap().detach();
    once(&team, &format!("{id}.2"), |run| run.status == Status::Completed).await;
    once(&team, &format!("{id}.3"), |run| run.status == Status::Waiting).await;
    assert_eq!(team.cancel(&format!("{id}.3")).await.unwrap().status, Status::Cancelled);

    slow.release();
    let answers = results(&run.outcome().await.unwrap());
    for (answer, part) in answers.iter().zip(["pay done", "red", "was cancelled", "slow done"]) {
        assert_says(&answer.content, part);
    }
    assert_eq!(pay.calls().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_decision_that_races_the_parking_of_its_run_is_never_lost() {
    let project = office();
    for _ in 0..8 {
        let (pay, slow) = (Probe::new("pay"), Probe::new("slow").gated());
        let team = open(project.builder().model(puppet()).tool(pay.clone()).tool(slow.clone())).await;
        let task = script(&[&["pay", "slow"].map(|tool| delegate("clerk", &script(&[&[plain(tool)]])))]);
        let run = team.stream("solo", &task).await.unwrap();
        let id = run.id().to_owned();
        run.detach();
        once(&team, &id, |run| run.approvals.len() == 1).await;
        slow.release();
        assert_eq!(finish(team.approve(&id).await).await.status, Status::Completed);
        assert_eq!(pay.calls().len(), 1);
        team.close().await;
    }
}

#[tokio::test]
async fn a_question_surfaces_from_a_delegate_survives_a_restart_and_is_answered_once() {
    let project = office();
    let reopened = async || open(project.builder().model(puppet()).tool(Probe::new("pay"))).await;
    let team = reopened().await;
    let asks_twice = script(&[&[ask("Which colour?")], &[ask("And the lid?")]]);
    let waiting = team.run("solo", &script(&[&[delegate("clerk", &asks_twice)]])).await.unwrap();
    let first = &waiting.questions[0];
    assert_eq!((waiting.status, &*first.worker, &*first.question), (Status::Waiting, "clerk", "Which colour?"));
    assert_eq!(first.choices, ["red", "blue"]);
    team.close().await;

    let team = reopened().await;
    assert_says(team.approve(&first.id).await.err().unwrap(), "nothing waits for approval");
    assert!(matches!(team.answer(&first.id, " ").await, Err(Error::Invalid(_))));
    let second = finish(team.answer(&waiting.run, "green").await).await.questions.remove(0);
    assert_says(team.answer(&first.id, "green").await.err().unwrap(), "decided already");
    assert_says(team.answer(&waiting.run, "green").await.err().unwrap(), &format!("{} (a question)", second.id));
    let done = finish(team.answer(&second.id, "blue").await).await;
    assert_says(&done, "green");
    assert_says(&done, "blue");
}

#[tokio::test]
async fn in_a_conversation_the_next_message_answers_a_question_and_never_an_approval() {
    let team = open(staged(&office()).tool(Probe::new("pay"))).await;
    let say = async |text: &str, key: &str| team.start(Task::new("clerk", text).conversation("c").key(key)).await;
    let asked = finish(say(&script(&[&[ask("Which?")], &[ask("Sure?")], &[plain("pay")]]), "1").await).await;
    for _ in 0..2 {
        let again = finish(say("red", "2").await).await;
        assert_eq!((&again.run, &*again.questions[0].question), (&asked.run, "Sure?"));
    }
    assert_eq!(finish(say("yes", "3").await).await.approvals.len(), 1);
    let refusal = say("yes, pay", "4").await.err().unwrap().to_string();
    assert!(refusal.contains("waiting for approval") && !refusal.contains(&asked.run), "{refusal}");
}

/// A [`puppet`] whose provider goes down once a request holds a tool's result.
#[derive(Clone)]
struct Flaky {
    model: Scripted,
    is_down: Arc<AtomicBool>,
    refused: Arc<AtomicUsize>,
}

impl Flaky {
    fn new() -> Self {
        Self { model: puppet(), is_down: Arc::new(true.into()), refused: Arc::default() }
    }

    fn builder(&self, project: &Project, pay: &Probe) -> Builder {
        project.builder().model(self.clone()).tool(pay.clone())
    }

    fn come_back(&self) {
        self.is_down.store(false, Ordering::SeqCst);
    }
}

#[async_trait]
impl Model for Flaky {
    fn name(&self) -> &str {
        "flaky"
    }

    async fn reply(&self, request: &Request, progress: OnProgress<'_>) -> Result<Reply, ModelError> {
        if self.is_down.load(Ordering::SeqCst) && !results_in(&request.messages).is_empty() {
            self.refused.fetch_add(1, Ordering::SeqCst);
            return Err(ModelError::Unavailable("HTTP 503".to_owned()));
        }
        Model::reply(&self.model, request, progress).await
    }
}

fn pay_through_clerk() -> String {
    script(&[&[delegate("clerk", &script(&[&[plain("pay")]]))]])
}

#[tokio::test]
async fn in_process_an_outage_interrupts_a_run_that_nothing_would_wake_and_resuming_repeats_no_effect() {
    let (project, model, pay) = (office(), Flaky::new(), Probe::new("pay"));
    let team = open(model.builder(&project, &pay)).await;
    let id = team.run("solo", &pay_through_clerk()).await.unwrap().run;
    let stopped = finish(team.approve(&id).await).await;
    assert_eq!(
        (stopped.status, stopped.outage.as_deref(), stopped.retry_at),
        (Status::Interrupted, Some("HTTP 503"), None)
    );
    model.come_back();
    assert_says(finish(team.resume(&id).await).await, "pay done");
    assert_eq!(pay.calls().len(), 1);
}

#[tokio::test]
async fn with_recovery_a_run_waits_an_outage_out_also_across_a_restart() {
    let (project, model, pay) = (office(), Flaky::new(), Probe::new("pay"));
    project.write("workforce.toml", "[limits.tree]\nsteps = 4");
    let team = open(model.builder(&project, &pay).recover()).await;
    let id = team.run("solo", &pay_through_clerk()).await.unwrap().run;
    let parked = team.approve(&id).await.unwrap().stopped().await.unwrap();
    assert_eq!((parked.status, parked.outage.as_deref()), (Status::Waiting, Some("HTTP 503")));
    assert!(parked.is_under_way() && parked.retry_at.is_some());
    once(&team, &id, |run| run.status == Status::Waiting && model.refused.load(Ordering::SeqCst) > 1).await;
    team.close().await;

    model.come_back();
    let team = open(model.builder(&project, &pay).recover()).await;
    let done = once(&team, &id, |run| run.status.is_finished()).await;
    assert_says(&done, "pay done");
    assert_eq!((done.usage.steps, pay.calls().len(), done.outage), (4, 1, None));
}

#[tokio::test]
async fn an_outage_past_its_limit_fails_the_run() {
    let (project, model, pay) = (solo("tools: pay"), Flaky::new(), Probe::new("pay"));
    project.write("workforce.toml", "[limits]\noutage = 1");
    let team = open(model.builder(&project, &pay).recover()).await;
    let failed = finish(team.stream("solo", &script(&[&[plain("pay")]])).await).await;
    assert_eq!(failed.failure, Some(Failure::Model));
    assert_says(failed, "`outage` under [limits]");
}

#[tokio::test]
async fn in_process_an_app_with_recovery_resumes_its_own_interrupted_runs_and_no_others() {
    let (project, look) = (solo("tools: look"), Probe::new("look").marked(ToolSpec::read_only).gated());
    let builder = || project.builder().model(puppet()).tool(look.clone());
    let mut ids = Vec::new();
    for builder in [builder(), builder().recover()] {
        let team = open(builder).await;
        let run = team.stream("solo", &script(&[&[plain("look")]])).await.unwrap();
        ids.push(run.id().to_owned());
        look.entered(ids.len()).await;
        run.interrupt().await;
        team.close().await;
    }
    look.release();
    let team = open(builder().recover()).await;
    once(&team, &ids[1], |run| run.status == Status::Completed).await;
    assert_eq!(team.outcome(&ids[0]).await.unwrap().status, Status::Interrupted);
}

#[tokio::test]
async fn a_skill_is_no_way_around_the_input_schema() {
    let project = solo("input: {type: object}").skill("total", "Adds up.", "");
    let team = open(staged(&project)).await;
    assert_says(team.run("solo", "/total junk").await.unwrap_err(), "`input` schema");
    assert_eq!(team.run("solo", "/total {}").await.unwrap().status, Status::Completed);
}
