//! Histories, and shortening them.

use serde_json::json;
use workforce::model::{Message, Model, ModelError, OnProgress, Purpose, Reply, Request, Scripted};
use workforce::{Error, Outcome, Status, Task, Workforce, async_trait};
use workforce_tests::Project;

use crate::support::*;

async fn say(team: &Workforce, text: &str) -> Outcome {
    finish(team.start(Task::new("solo", text).conversation("chat")).await).await
}

fn size(request: &Request) -> usize {
    json!(request.messages).to_string().len()
}

#[track_caller]
fn assert_calls_have_their_results(request: &Request) {
    let mut open = Vec::new();
    for message in &request.messages {
        match message {
            Message::Tool(result) => assert_eq!(open.pop(), Some(&result.call_id)),
            Message::Assistant(reply) if open.is_empty() => open = reply.calls.iter().rev().map(|c| &c.id).collect(),
            _ => assert!(open.is_empty(), "{open:?} were parted from their results"),
        }
    }
    assert!(open.is_empty());
}

/// Refuses a request of more than `most` bytes, as a provider does, and otherwise is a [`puppet`] that can summarise.
struct Small {
    most: usize,
    inner: Scripted,
}

#[async_trait]
impl Model for Small {
    fn name(&self) -> &str {
        "small"
    }

    async fn reply(&self, request: &Request, progress: OnProgress<'_>) -> Result<Reply, ModelError> {
        match request.purpose {
            _ if size(request) > self.most => Err(ModelError::ContextOverflow("the prompt is too long".into())),
            Purpose::Summary => Ok(Reply::text("Much was read.")),
            _ => Model::reply(&self.inner, request, progress).await,
        }
    }
}

/// Twelve turns that each read a long page twice, after one that loads a skill. Gives the requests that were taken.
async fn long_chat(config: &str, most: usize) -> Vec<Request> {
    let project = solo("").skill("greet", "Greet.", "");
    project.write("org/resources/page.md", &"A line of the page.\n".repeat(60));
    project.write("workforce.toml", config);
    let inner = Scripted::with(|request| match this_turn(request) {
        ("Load", []) => calling(&[("discover", json!({})), ("loadSkill", json!({"name": "greet"}))]),
        (_, []) => calling(&[(); 2].map(|()| ("readResource", json!({"uri": "page"})))),
        (task, _) => Reply::text(format!("Did: {task}")),
    });
    let team = open(project.builder().model(Small { most, inner: inner.clone() })).await;
    for task in ["Load".to_owned()].into_iter().chain((0..12).map(|n| format!("Read {n}"))) {
        assert_eq!(say(&team, &task).await.to_string(), format!("Did: {task}"));
    }
    let requests = inner.requests();
    requests.iter().for_each(assert_calls_have_their_results);
    for request in &requests[1..] {
        assert_eq!(json!(request.messages).to_string().matches("Body of greet.").count(), 1, "a skill survives");
    }
    assert_says(json!(requests.last().unwrap().messages[0]), "Much was read.");
    requests
}

#[tokio::test]
async fn a_long_history_is_compacted_before_the_context_overflows() {
    let requests = long_chat("[context]\nsmall = 4000", usize::MAX).await;
    assert!(requests.iter().all(|request| size(request) < 4000 * 4));
}

#[tokio::test]
async fn the_providers_overflow_error_compacts_the_history_and_the_call_is_made_again() {
    assert_eq!(long_chat("", 16_000).await.len(), 26);
}

#[tokio::test]
async fn a_message_that_can_never_fit_fails_its_turn_and_the_conversation_goes_on() {
    let team = open(staged(&solo("")).model(Small { most: 4000, inner: puppet() })).await;
    assert_says(say(&team, &"word ".repeat(2000)).await, "use a model with a larger context");
    assert_eq!(say(&team, "Hello").await.to_string(), "solo answers");
}

#[tokio::test]
async fn a_conversation_survives_a_restart_and_belongs_to_one_worker() {
    let (project, model) = (solo("").worker("aide", "Helps.", ""), puppet());
    let reopened = async |project: &Project| open(project.builder().model(model.clone())).await;
    say(&reopened(&project).await, "I am Ada").await;
    let team = reopened(&project).await;
    say(&team, "Who am I?").await;
    team.run("solo", "Apart").await.unwrap();
    assert_eq!(model.requests().iter().map(|request| request.messages.len()).collect::<Vec<_>>(), [1, 3, 1]);
    assert_says(json!(model.requests()[1].messages[0]), "I am Ada");
    assert!(matches!(team.start(Task::new("aide", "Hi").conversation("chat")).await, Err(Error::Conflict(_))));
    assert!(matches!(team.start(Task::new("solo", "Hi").conversation(" ")).await, Err(Error::Invalid(_))));
}

#[tokio::test]
async fn in_process_a_turn_that_runs_holds_the_next_back_and_one_that_was_interrupted_gives_way() {
    let (hang, model) = (Probe::new("hang").gated(), puppet());
    let team = open(staged(&solo("tools: hang")).tool(hang.clone()).model(model.clone())).await;
    let run = team.start(Task::new("solo", script(&[&[("hang", json!({}))]])).conversation("chat")).await.unwrap();
    let id = run.id().to_owned();
    hang.entered(1).await;
    assert!(matches!(team.start(Task::new("solo", "Hi").conversation("chat")).await, Err(Error::Conflict(_))));
    run.interrupt().await;
    assert_eq!(say(&team, "Never mind").await.text(), "solo answers");
    assert_eq!(team.outcome(&id).await.unwrap().status, Status::Cancelled);
    assert_calls_have_their_results(&model.requests().pop().unwrap());
}

#[tokio::test]
async fn an_idempotency_key_never_gives_the_run_of_another_conversation() {
    let project = solo("");
    let team = open(staged(&project)).await;
    let task = || Task::new("solo", "Yes").key("message-1");
    let first = finish(team.start(task().conversation("ada")).await).await;
    assert_eq!(finish(team.start(task().conversation("ada")).await).await.run, first.run);
    for other in [task().conversation("bob"), task()] {
        let refusal = team.start(other).await.err().unwrap().to_string();
        assert!(refusal.contains("another conversation") && !refusal.contains(&first.run), "{refusal}");
    }
}
