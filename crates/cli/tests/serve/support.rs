//! A shop, its model and its tools.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::Semaphore;
use workforce::model::{Message, Reply, Request, Scripted, ToolCall};
use workforce::{Builder, Server, Workforce, tool};
pub(crate) use workforce_tests::{
    Answered, OPERATOR_TOKEN, Process, Site, caller_token, each, events_in, read_until, send,
};
use workforce_tests::{Binary, Project};

pub(crate) fn binary(project: &Project) -> Binary {
    Binary::new(env!("CARGO_BIN_EXE_workforce"), project)
}

/// A project with the example team in it.
pub(crate) fn example() -> Project {
    let project = Project::new(&[]);
    binary(&project).run(&["init"]).exits(0);
    project
}

/// Two teams, and one of each thing that an outside caller must not see.
pub(crate) fn shop() -> Project {
    let typed = "input: {type: object, properties: {order: {type: integer}}, required: [order]}\n\
                 output: {type: object, properties: {said: {type: string}}, required: [said]}\ntags: [ml_vision]";
    Project::new(&[
        ("org/resources/hours.md", "# Opening hours\n\nWe open at nine."),
        ("teams/billing/skills/secret-team-skill/SKILL.md", "---\ndescription: Secret steps.\n---\nSecret."),
    ])
    .worker("desk", "Greets <b>people</b> & \"routes\" them.", "tags: [front]")
    .worker(
        "billing.refunds",
        "Handles refunds.",
        "tags: [money, mlops]\nexamples: [Where is my refund, Refund me]\ntools: [pay, pause]\napprove: [pay]",
    )
    .worker("billing.orders", "Looks orders up.", typed)
    .worker("secret-admin", "Secret administration.", "disable-model-invocation: true")
    .skill("greet", "Greet a customer.", "tags: [front]")
    .skill("secret-skill", "Secret greeting.", "disable-model-invocation: true")
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

/// Calls the tool that a task of `call <tool>` names. Otherwise it says how many requests it has seen, and the last.
fn echo(request: &Request) -> Reply {
    let asked: Vec<_> = request
        .messages
        .iter()
        .filter_map(|message| if let Message::User(user) = message { Some(&user.text) } else { None })
        .collect();
    let text = match (request.messages.last().unwrap(), asked.last().unwrap().strip_prefix("call ")) {
        (Message::Tool(result), _) => result.content.clone(),
        (_, Some(name)) => return Reply::calls([ToolCall::new("", name, json!({}))]),
        _ => format!("{} heard {}: {}", request.caller.worker, asked.len(), asked.last().unwrap()),
    };
    Reply::text(if request.output.is_some() { json!({"said": text}).to_string() } else { text })
}

/// The builder of `project` on the echoing model. Its tool `pause` takes a permit of the semaphore.
pub(crate) fn scripted(project: &Project) -> (Builder, Arc<Semaphore>) {
    let gate = Arc::new(Semaphore::new(0));
    let own = gate.clone();
    let pause = move |_: Nothing| {
        let gate = own.clone();
        async move { gate.acquire().await.map(|permit| permit.forget()).map(|()| "went on") }
    };
    let pay = tool(async |_: Nothing| Ok::<_, String>("paid")).name("pay").read_only();
    (project.builder().trust().model(Scripted::with(echo)).tool(pay).tool(tool(pause).name("pause").read_only()), gate)
}

/// `project`, served in this process on the echoing model.
pub(crate) async fn serve(project: &Project) -> (Site, Workforce, Arc<Semaphore>) {
    let (builder, gate) = scripted(project);
    let team = builder.open().await.unwrap();
    (Site::serving(Server::new(&team)).await, team, gate)
}
