//! Servers on loopback, and asking them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::Arc;

use axum::Router;
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use workforce::model::{Message, Reply, Request, Scripted, ToolCall};
use workforce::{Builder, Server, Workforce, tool};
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

pub(crate) struct Answered {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
    /// Null unless the body is JSON.
    pub(crate) json: Value,
}

impl Answered {
    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json
    }

    /// The id and the data of each server-sent event.
    pub(crate) fn events(&self) -> Vec<(Option<u64>, Value)> {
        events_in(&self.text)
    }
}

pub(crate) fn events_in(text: &str) -> Vec<(Option<u64>, Value)> {
    let event = |block: &str| {
        let field = |name| block.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        Some((field("id:").and_then(|id| id.parse().ok()), serde_json::from_str(field("data:")?).ok()?))
    };
    text.split("\n\n").filter_map(event).collect()
}

pub(crate) async fn send(request: RequestBuilder) -> Answered {
    let response = request.send().await.unwrap();
    let (status, headers, text) =
        (response.status().as_u16(), response.headers().clone(), response.text().await.unwrap());
    Answered { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
}

/// Reads a stream until it has sent `wanted`, and gives all that it sent.
pub(crate) async fn read_until(stream: &mut reqwest::Response, wanted: &str) -> String {
    let mut text = String::new();
    while !text.contains(wanted) {
        text +=
            &String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap_or_else(|| panic!("no {wanted} in {text}")));
    }
    text
}

/// The values of `field` in each item of a list.
pub(crate) fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) url: String,
    client: Client,
}

impl Site {
    pub(crate) fn at(url: String) -> Self {
        Self { url, client: Client::builder().no_proxy().tls_certs_only([]).build().unwrap() }
    }

    pub(crate) async fn of(router: Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = Self::at(format!("http://{}", listener.local_addr().unwrap()));
        tokio::spawn(async { axum::serve(listener, router).await });
        site
    }

    pub(crate) async fn serving(server: Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = Self::at(format!("http://{}", listener.local_addr().unwrap()));
        tokio::spawn(async move { server.serve(listener, std::future::pending()).await.unwrap() });
        site
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub(crate) async fn get(&self, path: &str) -> Answered {
        send(self.request(Method::GET, path)).await
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Answered {
        send(self.request(Method::POST, path).json(&body)).await
    }
}

/// `project`, served in this process on the echoing model.
pub(crate) async fn serve(project: &Project) -> (Site, Workforce, Arc<Semaphore>) {
    let (builder, gate) = scripted(project);
    let team = builder.open().await.unwrap();
    (Site::serving(Server::new(&team)).await, team, gate)
}

/// The real binary, listening. It is killed when this is dropped.
pub(crate) struct Process {
    pub(crate) site: Site,
    pub(crate) child: Child,
}

impl Process {
    pub(crate) fn start(binary: &Binary, command: &str) -> Self {
        let mut command = binary.command(&[command, "--listen", "127.0.0.1:0", "--json", "--trust"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let first =
            BufReader::new(child.stdout.take().unwrap()).lines().next().expect("the server did not start").unwrap();
        Self {
            site: Site::at(serde_json::from_str::<Value>(&first).unwrap()["url"].as_str().unwrap().to_owned()),
            child,
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
