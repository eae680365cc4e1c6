//! Tools, events and cancellation within one turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use workforce::model::{Reply, Scripted, ToolCall};
use workforce::{Error, EventKind, Status, Task, ToolContext, ToolSpec, tool};

use crate::support::*;

/// Look up an order.
#[derive(Deserialize, JsonSchema)]
struct Order {
    /// Its number.
    number: u32,
    #[serde(default)]
    verbose: bool,
}

#[derive(Serialize)]
struct Parcel {
    order: u32,
    asked_by: String,
}

async fn lookup_order(order: Order, context: ToolContext) -> Result<Parcel, String> {
    match (order.number, order.verbose) {
        (0, _) => Err("there is no order 0".into()),
        (_, true) => panic!("too much to say"),
        (order, _) => Ok(Parcel { order, asked_by: context.caller.worker }),
    }
}

#[tokio::test]
async fn an_async_function_is_a_tool_with_the_name_description_and_schema_of_its_code() {
    let project = solo("tools: lookup_*").worker("other", "Picks none.", "");
    let team = open(staged(&project).tool(lookup_order)).await;
    let spec = team.prompt("solo").await.unwrap().tools.pop().unwrap();
    assert_eq!((&*spec.name, &*spec.description), ("lookup_order", "Look up an order."));
    assert_eq!(spec.parameters["required"], json!(["number"]));
    assert_eq!(spec.parameters["properties"]["number"]["description"], "Its number.");
    let answer = call(&team, "solo", "lookup_order", json!({"number": 881, "verbose": null})).await;
    assert_eq!(answer.content, r#"{"order":881,"asked_by":"solo"}"#);
    assert_refused(&call(&team, "other", "lookup_order", json!({"number": 881})).await, "no tool `lookup_order`");
}

#[tokio::test]
async fn wrong_arguments_errors_and_panics_are_results_that_the_model_reads() {
    let team = open(staged(&solo("tools: lookup_order")).tool(lookup_order)).await;
    let cases = [
        (json!({}), "\"number\" is a required property"),
        (json!({"number": "one"}), "at /number"),
        (json!({"number": -1}), "at /number"),
        (json!("{\"number\": 8"), "not a whole, valid JSON object"),
        (json!({"number": 0}), "there is no order 0"),
        (json!({"number": 1, "verbose": true}), "too much to say"),
    ];
    let calls: Vec<_> = cases.iter().map(|(arguments, _)| ("lookup_order", arguments.clone())).collect();
    for (result, (_, why)) in call_all(&team, "solo", &calls).await.iter().zip(&cases) {
        assert_refused(result, why);
    }
}

#[tokio::test]
async fn a_tool_that_cannot_be_offered_is_refused_on_opening() {
    let project = solo("");
    for (builder, why) in [
        (staged(&project).tool(async |order: Order| Ok::<_, String>(order.number)), "name a closure"),
        (staged(&project).tool(tool(async |n: u32| Ok::<_, String>(n)).name("bare")), "must take an object"),
        (staged(&project).tool(lookup_order).tool(lookup_order), "two tools named `lookup_order`"),
        (staged(&project).tool(Probe::new("delegate")), "two tools named `delegate`"),
        (staged(&project).grant(["shel"]), "did you mean `shell`"),
    ] {
        assert_says(builder.open().await.err().unwrap(), why);
    }
}

#[tokio::test]
async fn reads_run_in_parallel_and_their_results_stand_in_call_order() {
    let slow = Probe::new("slow").marked(workforce::ToolSpec::read_only).gated();
    let quick = Probe::new("quick").marked(workforce::ToolSpec::read_only);
    let team = open(staged(&solo("tools: '*'")).tool(slow.clone()).tool(quick)).await;
    let mut run = team.stream("solo", &script(&[&[("slow", json!({})), ("quick", json!({}))]])).await.unwrap();
    while !matches!(run.next_event().await.unwrap().kind, EventKind::ToolReturned { call: 2, .. }) {}
    slow.release();
    let answers = results(&run.outcome().await.unwrap());
    assert_eq!([&answers[0].content, &answers[1].content], ["slow done", "quick done"]);
}

#[tokio::test]
async fn repeated_call_ids_are_replaced_and_a_huge_result_is_cut_with_a_note() {
    let twin = || ToolCall::new("same", "flood", json!({"number": 1}));
    let model = Scripted::new().reply(Reply::calls([twin(), twin()])).say("Done.");
    let flood = tool(async |_: Order| Ok::<_, String>("é".repeat(50_000))).name("flood");
    open(staged(&solo("tools: flood")).tool(flood).model(model.clone())).await.run("solo", "Go").await.unwrap();
    let request = model.requests().pop().unwrap();
    let results = results_in(&request.messages);
    assert_ne!(results[0].call_id, results[1].call_id);
    assert!(results[0].content.len() <= 64 * 1024 && results[0].content.contains("64 KiB"));
}

#[tokio::test]
async fn the_prompt_only_grows_at_its_end() {
    let (project, model) = (solo("").worker("aide", "Helps.", "").skill("greet", "Greet.", ""), puppet());
    let team = open(staged(&project).model(model.clone())).await;
    let task =
        script(&[&[("discover", json!({}))], &[("loadSkill", json!({"name": "greet"})), delegate("aide", "Go")]]);
    for text in [&*task, "And now?"] {
        finish(team.start(Task::new("solo", text).conversation("chat")).await).await;
    }
    let requests: Vec<_> = model.requests().into_iter().filter(|request| request.caller.worker == "solo").collect();
    assert_eq!(requests.len(), 4);
    for pair in requests.windows(2) {
        assert_eq!((&pair[0].system, &pair[0].tools), (&pair[1].system, &pair[1].tools));
        assert!(pair[1].messages.starts_with(&pair[0].messages));
    }
}

#[tokio::test]
async fn events_stream_from_every_depth_and_the_stored_ones_read_back_the_same() {
    let (name, arguments) = delegate("aide", "Count");
    let model = Scripted::new().call(name, arguments).say("It is three.").for_worker("aide").say("One two three");
    let project = solo("").worker("aide", "Helps.", "");
    let team = open(project.builder().model(model)).await;
    let run = team.stream("solo", "Go").await.unwrap();
    let id = run.id().to_owned();
    let mut events: Vec<_> = futures::StreamExt::collect(run).await;
    let pieces = events.iter().filter(|event| event.depth() == 1).filter_map(|event| match &event.kind {
        EventKind::Text { text, .. } => Some(text.as_str()),
        _ => None,
    });
    assert_eq!(pieces.collect::<Vec<_>>(), ["One ", "two ", "three"]);
    events.retain(|event| event.position.is_some());
    assert_eq!(events, team.events(&id).await.unwrap());
    let kinds: Vec<Value> = events.iter().map(|event| json!(event)["type"].clone()).collect();
    let aide = ["started", "replied", "ended"];
    assert_eq!(kinds, [["started", "replied", "tool_called"], aide, ["tool_returned", "replied", "ended"]].concat());
    assert_eq!(team.outcome(&id).await.unwrap().usage.steps, 3);
}

#[tokio::test]
async fn cancelling_a_run_from_another_handle_on_the_state_cancels_its_children() {
    let (project, hang) = (solo("delegates: all").worker("aide", "Helps.", "tools: hang"), Probe::new("hang").gated());
    let team = open(project.builder().model(puppet()).tool(hang.clone())).await;
    let run = team.stream("solo", &script(&[&[delegate("aide", &script(&[&[("hang", json!({}))]]))]])).await.unwrap();
    hang.entered(1).await;
    let other = open(project.builder()).await;
    other.cancel(run.id()).await.unwrap();
    assert_eq!(run.outcome().await.unwrap().status, Status::Cancelled);
    let statuses: Vec<_> = team.runs(10).await.unwrap().iter().map(|run| run.status).collect();
    assert_eq!(statuses, [Status::Cancelled; 2]);
}

#[tokio::test]
async fn cancelling_a_child_alone_is_a_result_for_its_parent() {
    let (project, hang) = (solo("delegates: all").worker("aide", "Helps.", "tools: hang"), Probe::new("hang").gated());
    let team = open(staged(&project).tool(hang.clone())).await;
    let run = team.stream("solo", &script(&[&[delegate("aide", &script(&[&[("hang", json!({}))]]))]])).await.unwrap();
    hang.entered(1).await;
    team.cancel(&format!("{}.1", run.id())).await.unwrap();
    let outcome = run.outcome().await.unwrap();
    assert_refused(&results(&outcome)[0], "cancelled");
    assert!(matches!(team.cancel(&outcome.run).await, Err(Error::Conflict(_))));
    assert!(matches!(team.cancel("nothing").await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn more_than_forty_tools_go_behind_the_door_and_keep_their_checks() {
    let project = solo("tools: '*'").worker("few", "Holds forty.", "tools: task*").skill("greet", "Greet.", "");
    let pay = Probe::new("pay").marked(ToolSpec::needs_approval);
    let builder = (0..40).fold(staged(&project), |builder, n| builder.tool(Probe::new(&format!("task{n}"))));
    let team = open(builder.grant([""; 0]).tool(lookup_order).tool(pay.clone())).await;
    assert_eq!(tool_names(&team, "solo").await, ["discover", "loadSkill", "delegate", "callTool"]);
    assert_eq!(tool_names(&team, "few").await.len(), 42);
    assert_eq!(listed(&team, "solo", "tools").await.len(), 42);
    assert!(discover(&team, "few", json!({"domain": "tools"})).await["problem"].is_string());
    let found = discover(&team, "solo", json!({"domain": "tools", "query": "order", "detail": "full"})).await;
    assert_eq!(found["domains"][0]["entries"][0]["contract"]["parameters"]["required"], json!(["number"]));

    let through = |name: &str, arguments: Value| ("callTool", json!({"name": name, "arguments": arguments}));
    let calls = [
        through("lookup_order", json!({"number": 7})),
        through("lookup_order", json!({})),
        through("lookup_ordr", json!({})),
        through("loadSkill", json!({"name": "greet"})),
    ];
    let answers = call_all(&team, "solo", &calls).await;
    assert_says(&answers[0].content, "\"order\":7");
    assert_refused(&answers[1], "Its parameters");
    assert_refused(&answers[2], "did you mean `lookup_order`");
    assert_refused(&answers[3], "directly");
    let waiting = team.run("solo", &script(&[&[through("pay", json!({"sum": 5}))]])).await.unwrap();
    assert_eq!((&*waiting.approvals[0].tool, &waiting.approvals[0].arguments), ("pay", &json!({"sum": 5})));
    assert!(pay.calls().is_empty());
}
