//! Replies as real models write them: calls in the text, reasoning before the answer, and loose arguments.

use serde_json::{Value, json};
use workforce::model::{Message, Scripted};
use workforce::{EventKind, Task, ToolSpec};

use crate::support::*;

fn lookup() -> Probe {
    Probe::new("lookup").marked(|mut spec: ToolSpec| {
        let properties = json!({
            "number": {"type": "integer"},
            "name": {"type": "string"},
            "urgent": {"type": "boolean"},
            "tags": {"type": "array", "items": {"type": "string"}},
        });
        spec.parameters = json!({"type": "object", "properties": properties, "required": ["number"]});
        spec
    })
}

/// The arguments that `lookup` was called with, the text that was streamed, and the answer.
async fn after(reply: &str) -> (Vec<Value>, String, String) {
    let (project, tool) = (solo("tools: lookup"), lookup());
    let team = open(staged(&project).tool(tool.clone()).model(Scripted::new().say(reply).say("Done."))).await;
    let mut run = team.stream("solo", "Go").await.unwrap();
    let mut streamed = String::new();
    while let Some(event) = run.next_event().await {
        if let EventKind::Text { text, .. } = event.kind {
            streamed += &text;
        }
    }
    let answer = run.outcome().await.unwrap().text().into_owned();
    (tool.calls().into_iter().map(|(_, arguments)| arguments).collect(), streamed, answer)
}

#[tokio::test]
async fn a_whole_call_that_is_written_as_text_is_made_and_is_never_shown() {
    for reply in [
        r#"{"name": "lookup", "arguments": {"number": 7}}"#,
        r#"{"name": "lookup", "parameters": {"number": 7}}"#,
        "{\"name\": \"lookup\", \"arguments\": {\"number\": 7}} \n\nThe order has shipped.",
        "```json\n{\"name\": \"lookup\", \"arguments\": {\"number\": 7}}\n```",
        "<tool_call>\n{\"name\": \"lookup\", \"arguments\": {\"number\": 7}}\n</tool_call>",
        "<tools>\n{\"name\": \"lookup\", \"arguments\": {\"number\": 7}}\n</tools>\n\n</think>\n{\"name",
        "<think>I need it.</think>\n<tool_call>{\"name\": \"lookup\", \"arguments\": \"{\\\"number\\\": 7}\"}</tool_call>",
        r#"<|python_tag|>{"name": "lookup", "parameters": {"number": 7}}"#,
        r#"[TOOL_CALLS][{"name": "lookup", "arguments": {"number": 7}}]"#,
        r#"[TOOL_CALLS]lookup[ARGS]{"number": 7}"#,
        r#"<function=lookup>{"number": 7}</function>"#,
        "<tool_call>\n<function=lookup>\n<parameter=number>\n7\n</parameter>\n</function>\n</tool_call>",
        r#"<function_calls><invoke name="lookup"><parameter name="number">7</parameter></invoke></function_calls>"#,
        "<tool_call>lookup\n<arg_key>number</arg_key>\n<arg_value>7</arg_value>\n</tool_call>",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>lookup<｜tool▁sep｜>{\"number\": 7}<｜tool▁call▁end｜>",
        "```tool_code\nlookup(number=7)\n```",
    ] {
        assert_eq!(after(reply).await, (vec![json!({"number": 7})], "Done.".into(), "Done.".into()), "{reply}");
    }
    for reply in ["One moment. {\"name\": \"lookup\", \"arguments\": {\"number\": 7}}", "[lookup(number=7)]"] {
        let (calls, _, answer) = after(reply).await;
        assert_eq!((calls, &*answer), (vec![json!({"number": 7})], "Done."), "{reply}");
    }
}

#[tokio::test]
async fn text_that_only_speaks_of_a_call_is_an_answer() {
    for reply in [
        r#"Send {"name": "lookup", "arguments": {"number": 7}} to the server, and wait."#,
        "Hermes wraps a call in `<tool_call>` tags.",
        r#"{"name": "Ada", "born": 1815}"#,
        "Use lookup(number=7) for that.",
        "A model may start with <think>, and 1 < 2.",
    ] {
        assert_eq!(after(reply).await, (Vec::new(), reply.into(), reply.into()));
    }
}

#[tokio::test]
async fn reasoning_is_no_part_of_the_answer_and_goes_back_to_its_provider_alone() {
    assert_eq!(after("<think>Two and two.</think>\n\nFour.").await, (Vec::new(), "Four.".into(), "Four.".into()));
    let typed = solo("output: {type: object, required: [sum]}");
    let team = open(staged(&typed).model(Scripted::new().say("<think>{sum}?</think>{\"sum\": 4}"))).await;
    assert_eq!(team.run("solo", "Add").await.unwrap().output, Some(json!({"sum": 4})));

    let project = solo("");
    for (name, sent_back) in [("one/a", None), ("one/b", Some("<think>Hm.</think>Yes.")), ("two/a", Some("Yes."))] {
        let model = Scripted::new().named(name).say("<think>Hm.</think>Yes.");
        let team = open(project.builder().model(model.clone())).await;
        finish(team.start(Task::new("solo", "Well?").conversation("chat")).await).await;
        let first_reply = model.requests()[0].messages.iter().find_map(|message| match message {
            Message::Assistant(reply) => Some(reply.text.clone()),
            _ => None,
        });
        assert_eq!(first_reply.as_deref(), sent_back);
        team.close().await;
    }
}

#[tokio::test]
async fn arguments_are_read_by_the_schema_where_that_is_plain() {
    let (project, tool) = (solo("tools: lookup"), lookup());
    let team = open(staged(&project).tool(tool.clone())).await;
    for (sent, read) in [
        (json!({"number": "7"}), json!({"number": 7})),
        (json!({"number": 7.0, "urgent": "True"}), json!({"number": 7, "urgent": true})),
        (json!({"number": [7], "name": 990}), json!({"number": 7, "name": "990"})),
        (json!({"number": 7, "tags": "a"}), json!({"number": 7, "tags": ["a"]})),
        (json!({"number": 7, "tags": "[\"a\", \"b\"]"}), json!({"number": 7, "tags": ["a", "b"]})),
        (json!({"arguments": {"number": 7}}), json!({"number": 7})),
        (json!([{"number": 7}]), json!({"number": 7})),
        (json!(json!(json!({"number": 7}).to_string()).to_string()), json!({"number": 7})),
    ] {
        assert!(!call(&team, "solo", "lookup", sent.clone()).await.is_error, "{sent}");
        assert_eq!(tool.calls().pop().unwrap().1, read);
    }
    for doubtful in [json!({"number": "seven"}), json!({"number": 7.5}), json!({"number": [7, 8]})] {
        assert_refused(&call(&team, "solo", "lookup", doubtful).await, "at /number");
    }
}

#[tokio::test]
async fn a_delegate_is_accepted_by_any_name_that_means_one_worker_in_reach() {
    let project = solo("delegates: [lab.scout, red.clerk, blue.clerk]")
        .worker("lab.scout", "Finds.", "name: Market Researcher")
        .worker("red.clerk", "Files.", "")
        .worker("blue.clerk", "Files.", "")
        .worker("far.scout", "Is out of reach.", "name: Spy");
    let team = open(staged(&project)).await;
    let answer = async |name: &str| call_all(&team, "solo", &[delegate(name, "Go")]).await.remove(0);
    for name in ["lab.scout", "Market Researcher", "market-researcher", "scout", "Lab.Scout"] {
        assert_eq!(answer(name).await.content, "lab.scout answers", "{name}");
    }
    for name in ["clerk", "Spy", "far.scout"] {
        assert_refused(&answer(name).await, "no worker");
    }
}

#[tokio::test]
async fn a_skill_that_is_loaded_again_costs_one_line() {
    let project = solo("").skill("greet", "Greet.", "");
    let load = async || {
        let team = open(project.builder().model(puppet())).await;
        let task = Task::new("solo", script(&[&[("loadSkill", json!({"name": "greet"}))]])).conversation("chat");
        let loaded = results(&finish(team.start(task).await).await).remove(0).content;
        team.close().await;
        loaded
    };
    assert_eq!(load().await, "Body of greet.");
    assert_says(load().await, "loaded already");
}
