//! An app's hooks around model calls and tool calls.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use workforce::model::{AssistantMessage, Message, Request, Scripted, ToolResult};
use workforce::{BoxError, Caller, Failure, Hook, Status, ToolContext, ToolSpec, Verdict, async_trait};

use crate::support::*;

type Said = Result<Verdict, BoxError>;

const POINTS: [&str; 4] = ["before_model", "after_model", "before_tool", "after_tool"];

/// Says one thing the first time that it is asked at one point, and keeps a note of each question.
#[derive(Clone)]
struct Once {
    point: &'static str,
    say: fn() -> Said,
    asked: Arc<Mutex<Vec<&'static str>>>,
}

impl Once {
    fn at(point: &'static str, say: fn() -> Said) -> Self {
        Self { point, say, asked: Arc::default() }
    }

    fn ask(&self, point: &'static str) -> Said {
        let is_first = !self.asked.lock().unwrap().contains(&point);
        self.asked.lock().unwrap().push(point);
        if is_first && point == self.point { (self.say)() } else { Ok(Verdict::Pass) }
    }
}

#[async_trait]
impl Hook for Once {
    async fn before_model(&self, _: &mut Request) -> Said {
        self.ask("before_model")
    }

    async fn after_model(&self, _: &mut AssistantMessage, _: &Caller) -> Said {
        self.ask("after_model")
    }

    async fn before_tool(&self, _: &str, _: &mut Value, _: &ToolContext) -> Said {
        self.ask("before_tool")
    }

    async fn after_tool(&self, _: &str, _: &mut ToolResult, _: &ToolContext) -> Said {
        self.ask("after_tool")
    }
}

fn paying() -> String {
    script(&[&[("pay", json!({"amount": 5}))]])
}

#[tokio::test]
async fn a_hold_at_any_point_outlasts_a_restart_and_nothing_is_asked_or_done_twice() {
    for point in POINTS {
        let project = solo("tools: pay");
        let (hook, pay, model) = (Once::at(point, || Ok(Verdict::Hold("Look.".into()))), Probe::new("pay"), puppet());
        let builder = || project.builder().model(model.clone()).tool(pay.clone()).hook(hook.clone());
        let team = open(builder()).await;
        let waiting = team.run("solo", &paying()).await.unwrap();
        assert_eq!(waiting.approvals[0].warning.as_deref(), Some("Look."), "{point}");
        assert_eq!(pay.calls().len(), usize::from(point == "after_tool"), "{point}");

        let team = reopened(team, builder()).await;
        let done = finish(team.approve(&waiting.approvals[0].id).await).await;
        assert_eq!(results(&done)[0].content, "pay done", "{point}");
        assert_eq!((pay.calls().len(), model.requests().len()), (1, 2), "{point}");
        assert_eq!(*hook.asked.lock().unwrap(), [&POINTS[..], &POINTS[..2]].concat(), "{point}");
    }
}

#[tokio::test]
async fn a_refusal_an_error_a_panic_and_a_denial_each_stop_the_call() {
    let sayings: [fn() -> Said; 4] = [
        || Ok(Verdict::Refuse("No way.".into())),
        || Err("No way.".into()),
        || panic!("No way."),
        || Ok(Verdict::Hold("Look.".into())),
    ];
    for (point, say) in POINTS.into_iter().flat_map(|point| sayings.map(|say| (point, say))) {
        let project = solo("tools: pay");
        let pay = Probe::new("pay");
        let team = open(staged(&project).tool(pay.clone()).hook(Once::at(point, say))).await;
        let mut outcome = finish(team.stream("solo", &paying()).await).await;
        if outcome.status == Status::Waiting {
            outcome = finish(team.deny(&outcome.run, "No way.").await).await;
        }
        if point.ends_with("model") {
            assert_eq!(outcome.failure, Some(Failure::Denied), "{point}");
            assert_says(outcome.error.unwrap(), "No way.");
        } else {
            assert_refused(&results(&outcome)[0], "No way.");
            assert!(!outcome.text().contains("pay done"));
        }
        assert_eq!(pay.calls().len(), usize::from(point == "after_tool"), "{point}");
        team.close().await;
    }
}

/// Changes `4111` in each thing that it is shown, and caps a payment.
struct Masks;

#[async_trait]
impl Hook for Masks {
    async fn before_model(&self, request: &mut Request) -> Said {
        for message in &mut request.messages {
            if let Message::User(user) = message {
                user.text = user.text.replace("4111", "[asked]");
            }
        }
        request.tools.retain(|tool| tool.name != "wipe");
        request.tools.push(ToolSpec::new("extra", "Was never granted.", json!({"type": "object"})));
        Ok(Verdict::Pass)
    }

    async fn after_model(&self, reply: &mut AssistantMessage, _: &Caller) -> Said {
        reply.text = reply.text.replace("4111", "[replied]");
        Ok(Verdict::Pass)
    }

    async fn before_tool(&self, _: &str, arguments: &mut Value, _: &ToolContext) -> Said {
        arguments["amount"] = json!(1);
        Ok(Verdict::Pass)
    }

    async fn after_tool(&self, _: &str, result: &mut ToolResult, _: &ToolContext) -> Said {
        result.content = result.content.replace("done", "[returned]");
        Ok(Verdict::Pass)
    }
}

#[tokio::test]
async fn a_rewrite_is_what_the_model_the_tool_and_the_stream_get() {
    let project = solo("tools: pay");
    let pay = Probe::new("pay");
    let model = Scripted::new().call("pay", json!({"amount": 5})).say("Card 4111 is charged.");
    let team = open(project.fresh_builder().model(model.clone()).tool(pay.clone()).hook(Masks)).await;
    let mut run = team.stream("solo", "Charge 4111").await.unwrap();
    let events: Vec<_> = futures::StreamExt::collect(&mut run).await;
    let replies: Vec<_> = events.iter().map(|event| json!(event)).filter(|event| event["type"] != "started").collect();
    assert!(!json!(replies).to_string().contains("Card 4111"), "{replies:?}");
    assert_eq!(run.outcome().await.unwrap().text(), "Card [replied] is charged.");
    assert_eq!(pay.calls()[0].1, json!({"amount": 1}));
    let last = model.requests().pop().unwrap();
    assert_eq!((this_turn(&last).0, &*last_message(&last)), ("Charge [asked]", "pay [returned]"));
}

#[tokio::test]
async fn a_hook_takes_a_tool_away_and_cannot_add_one() {
    let project = solo("tools: [pay, wipe]");
    let (wipe, model) = (Probe::new("wipe"), puppet());
    let builder = project.fresh_builder().model(model.clone()).tool(Probe::new("pay")).tool(wipe.clone());
    let team = open(builder.hook(Masks)).await;
    let answers = call_all(&team, "solo", &[("wipe", json!({})), ("extra", json!({}))]).await;
    assert!(answers.iter().all(|answer| answer.is_error) && wipe.calls().is_empty(), "{answers:?}");
    let offered: Vec<_> = model.requests().remove(0).tools.into_iter().map(|tool| tool.name).collect();
    assert_eq!(offered, ["discover", "pay"]);
}

#[tokio::test]
async fn in_process_one_without_the_hooks_leaves_their_run_alone() {
    let project = solo("tools: pay\napprove: pay");
    let pay = Probe::new("pay");
    let builder = || project.builder().model(puppet()).tool(pay.clone());
    let team = open(builder().hook(Masks)).await;
    let waiting = team.run("solo", &paying()).await.unwrap();
    let team = reopened(team, builder()).await;
    assert_says(team.approve(&waiting.run).await.err().unwrap(), "hooks");
    assert!(pay.calls().is_empty());
}
