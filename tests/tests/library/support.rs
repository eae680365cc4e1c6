//! Models, tools and sources that the tests steer.

use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection};
use tokio::sync::Semaphore;
use workforce::model::{Message, Reply, Request, Scripted, ToolCall, ToolResult};
use workforce::{
    BoxError, Builder, Caller, Discovered, Entry, Outcome, Query, Run, Source, Tool, ToolContext, ToolSpec, Workforce,
    async_trait,
};
use workforce_tests::{Project, eventually};

/// A tool's name and its arguments.
pub(crate) type Call<'a> = (&'a str, Value);

/// A task for [`puppet`]: the calls of each of its replies.
pub(crate) fn script(replies: &[&[Call<'_>]]) -> String {
    json!(replies).to_string()
}

pub(crate) fn delegate(worker: &str, task: &str) -> Call<'static> {
    ("delegate", json!({"worker": worker, "task": task}))
}

pub(crate) fn calling(calls: &[Call<'_>]) -> Reply {
    Reply::calls(calls.iter().map(|(name, arguments)| ToolCall::new("", *name, arguments.clone())))
}

/// The last thing that the user said, and the messages after it.
pub(crate) fn this_turn(request: &Request) -> (&str, &[Message]) {
    let asked = request.messages.iter().enumerate().rev().find_map(|(at, message)| match message {
        Message::User(user) if !user.text.is_empty() => Some((user.text.as_str(), &request.messages[at + 1..])),
        _ => None,
    });
    asked.unwrap_or_default()
}

/// The last message of a request, as its model reads it.
pub(crate) fn last_message(request: &Request) -> String {
    match request.messages.last().unwrap() {
        Message::User(user) => user.content(),
        Message::Tool(result) => result.content.clone(),
        other => panic!("a request ends in {other:?}"),
    }
}

pub(crate) fn results_in(messages: &[Message]) -> Vec<&ToolResult> {
    messages
        .iter()
        .filter_map(|message| if let Message::Tool(result) = message { Some(result) } else { None })
        .collect()
}

/// Makes the calls that its task [`script`]s, and answers with their results. To any other task it says who it is.
pub(crate) fn puppet() -> Scripted {
    Scripted::with(|request| {
        let (task, since) = this_turn(request);
        let Ok(replies) = serde_json::from_str::<Vec<Vec<Call<'_>>>>(task) else {
            return Reply::text(format!("{} answers", request.caller.worker));
        };
        match replies.get(since.iter().filter(|message| matches!(message, Message::Assistant(_))).count()) {
            Some(calls) => calling(calls),
            None => Reply::text(json!(results_in(since)).to_string()),
        }
    })
}

/// What the tools of a [`puppet`]'s finished run answered.
pub(crate) fn results(outcome: &Outcome) -> Vec<ToolResult> {
    serde_json::from_str(&outcome.text()).unwrap_or_else(|_| panic!("no results in {outcome:?}"))
}

/// Has `worker`, on a [`puppet`], make `calls` in one reply.
pub(crate) async fn call_all(team: &Workforce, worker: &str, calls: &[Call<'_>]) -> Vec<ToolResult> {
    results(&team.run(worker, &script(&[calls])).await.unwrap())
}

pub(crate) async fn call(team: &Workforce, worker: &str, tool: &str, arguments: Value) -> ToolResult {
    call_all(team, worker, &[(tool, arguments)]).await.remove(0)
}

/// What the model of `worker` reads when it calls `discover`.
pub(crate) async fn discover(team: &Workforce, worker: &str, arguments: Value) -> Value {
    serde_json::from_str(&call(team, worker, "discover", arguments).await.content).unwrap()
}

pub(crate) fn ids(found: &Discovered) -> Vec<&str> {
    found.entries().map(|entry| entry.id.as_str()).collect()
}

/// The ids that `worker` finds in `domain`.
pub(crate) async fn listed(team: &Workforce, worker: &str, domain: &str) -> Vec<String> {
    let found = team.discover_as(worker, &Query::all().domain(domain).page(0, 200)).await.unwrap();
    found.entries().map(|entry| entry.id.clone()).collect()
}

pub(crate) async fn tool_names(team: &Workforce, worker: &str) -> Vec<String> {
    team.prompt(worker).await.unwrap().tools.into_iter().map(|tool| tool.name).collect()
}

pub(crate) fn codes(team: &Workforce) -> Vec<&'static str> {
    team.diagnostics().iter().map(|fault| fault.code()).collect()
}

/// A project with one worker, `solo`, which has these keys.
pub(crate) fn solo(keys: &str) -> Project {
    Project::new(&[]).worker("solo", "Works alone.", keys)
}

/// A builder with an empty state, on a [`puppet`].
pub(crate) fn staged(project: &Project) -> Builder {
    project.fresh_builder().model(puppet())
}

pub(crate) async fn open(builder: Builder) -> Workforce {
    builder.open().await.unwrap()
}

/// Opens the state anew, as another process would.
pub(crate) async fn reopened(team: Workforce, builder: Builder) -> Workforce {
    team.close().await;
    open(builder).await
}

pub(crate) async fn finish(run: workforce::Result<Run>) -> Outcome {
    run.unwrap().outcome().await.unwrap()
}

#[track_caller]
pub(crate) fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[track_caller]
pub(crate) fn assert_refused(result: &ToolResult, part: &str) {
    assert!(result.is_error, "not refused: {result:?}");
    assert_says(&result.content, part);
}

/// A tool that keeps a note of each call, and can be made to wait inside it.
#[derive(Clone)]
pub(crate) struct Probe {
    spec: ToolSpec,
    calls: Arc<Mutex<Vec<(String, Value)>>>,
    gate: Option<Arc<Semaphore>>,
}

impl Probe {
    pub(crate) fn new(name: &str) -> Self {
        let spec = ToolSpec::new(name, format!("Does {name}."), json!({"type": "object"}));
        Self { spec, calls: Arc::default(), gate: None }
    }

    pub(crate) fn marked(self, mark: fn(ToolSpec) -> ToolSpec) -> Self {
        Self { spec: mark(self.spec), ..self }
    }

    /// Its calls return only after [`release`](Self::release).
    pub(crate) fn gated(self) -> Self {
        Self { gate: Some(Arc::new(Semaphore::new(0))), ..self }
    }

    pub(crate) fn release(&self) {
        self.gate.as_ref().unwrap().close();
    }

    /// The id and the arguments of each call.
    pub(crate) fn calls(&self) -> Vec<(String, Value)> {
        self.calls.lock().unwrap().clone()
    }

    pub(crate) async fn entered(&self, times: usize) {
        eventually("the tool was called", async || (self.calls().len() >= times).then_some(())).await;
    }
}

#[async_trait]
impl Tool for Probe {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        self.calls.lock().unwrap().push((context.call_id.clone(), arguments));
        if let Some(gate) = &self.gate {
            drop(gate.acquire().await);
        }
        Ok(format!("{} done", self.spec.name))
    }
}

/// A domain whose entries come from a function.
pub(crate) struct Listed<F>(pub(crate) &'static str, pub(crate) F);

#[async_trait]
impl<F: Fn() -> Result<Vec<Entry>, BoxError> + Send + Sync + 'static> Source for Listed<F> {
    fn domain(&self) -> &str {
        self.0
    }

    async fn entries(&self, _: &Caller) -> Result<Vec<Entry>, BoxError> {
        self.1()
    }
}

pub(crate) fn runbooks() -> impl Source {
    Listed("runbooks", || Ok(vec![Entry::new("restart", "runbook", "Restart the service.")]))
}

/// Runs `statement` on the project's state file, as another program would.
pub(crate) async fn sql(project: &Project, statement: &str) -> sqlx::Result<()> {
    let mut connection = SqliteConnectOptions::new().filename(project.state()).connect().await?;
    let outcome = sqlx::raw_sql(AssertSqlSafe(statement.to_owned())).execute(&mut connection).await;
    connection.close().await?;
    outcome.map(drop)
}

/// Whether `variables` are set. If they are not, this runs the calling test again in a process where they are.
pub(crate) fn in_environment(variables: &[(&str, &str)]) -> bool {
    if variables.iter().all(|(name, value)| std::env::var(name).as_deref() == Ok(value)) {
        return true;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut again = Command::new(std::env::current_exe().unwrap());
    let output = again.args([&test, "--exact"]).envs(variables.iter().copied()).output().unwrap();
    assert_says(String::from_utf8_lossy(&output.stdout), "ok. 1 passed");
    false
}

/// Asks `worker` `text` as the next turn of `conversation`.
pub(crate) async fn say(team: &Workforce, worker: &str, conversation: &str, text: &str) -> Outcome {
    finish(team.start(workforce::Task::new(worker, text).conversation(conversation)).await).await
}

pub(crate) fn hire(name: &str) -> Call<'static> {
    ("hire", json!({"name": name, "description": "Helps.", "instructions": "Help."}))
}

/// What a search or a listing found, without its count of what it passed over.
pub(crate) fn found_in(result: &ToolResult) -> &str {
    result.content.split("\n[Passed over:").next().unwrap()
}
