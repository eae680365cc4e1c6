//! One configured server: started when it is first needed, and again after it dies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use workforce_core::text::{one_line, suggest};
use workforce_core::tool::NeedsAnswer;
use workforce_core::tool::names::server_prefix;
use workforce_core::tool::{BoxError, GrantedTool, Review, Tool, ToolContext, ToolSpec, Wait};
use workforce_roster::Plugin;
use workforce_roster::{McpServer, pattern_matches};

use super::Standing;
use crate::mcp::connection::Called;
use crate::mcp::connection::{Connection, Manner};
use crate::mcp::elicitation::Inquiry;
use crate::mcp::launch::{Launch, Variables};
use crate::mcp::tools::{
    Toolset, {self},
};
use crate::mcp_servers::server::tools::{MAX_NAME_LENGTH, public_name};
use crate::services::{Places, resolve};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// A failed start holds up every worker that waits for it, so the pause after one is at least this many times as long.
const PAUSE_PER_WAIT: u32 = 2;
/// A server that dies this soon, with no call answered, this often in a row, is treated as one that cannot start.
const SHORT_LIFE: Duration = Duration::from_secs(10);
const MAX_SHORT_LIVES: u32 = 3;

pub(super) struct Server {
    pub(super) name: String,
    pub(super) settings: McpServer,
    pub(super) project: PathBuf,
    /// Those whose servers `service` may name.
    pub(super) plugins: Vec<Arc<Plugin>>,
    variables: Arc<Variables>,
    /// Held while starting or listing, so that callers share one attempt.
    turn: tokio::sync::Mutex<()>,
    stopped: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    live: Option<Live>,
    manner: Option<Manner>,
    instructions: Option<Arc<str>>,
    /// The list as the server gave it, and as workers get it.
    tools: Option<(Vec<ToolSpec>, Toolset)>,
    failure: Option<Failure>,
    checked_at: Option<Timestamp>,
    short_lives: u32,
    warned: BTreeSet<String>,
    untold: Vec<String>,
}

struct Live {
    connection: Arc<Connection>,
    since: Instant,
    /// The connection's count of changes when its tools were last listed.
    listed: u64,
}

struct Failure {
    sentence: String,
    backoff: Duration,
    until: Instant,
}

impl Server {
    pub(super) fn new(
        name: String,
        settings: McpServer,
        project: PathBuf,
        plugins: Vec<Arc<Plugin>>,
        variables: Arc<Variables>,
    ) -> Self {
        let (turn, stopped, state) = Default::default();
        Self { name, settings, project, plugins, variables, turn, stopped, state }
    }

    /// Its tools, unless it has not started or is failing to.
    pub(super) fn tools(&self) -> Option<Toolset> {
        let state = self.state.lock();
        state.tools.as_ref().filter(|_| state.failure.is_none()).map(|(_, granted)| granted.clone())
    }

    /// Brings it up if it can be, and gives the problems that have not been told yet.
    pub(super) async fn ensure(self: &Arc<Self>) -> Vec<String> {
        // A failure is among the untold problems, the first time.
        let _ = self.ready().await;
        std::mem::take(&mut self.state.lock().untold)
    }

    pub(super) fn standing(&self) -> Standing {
        let tools = self.tools().map(|tools| tools.len());
        let state = self.state.lock();
        let failure = state.failure.as_ref().map(|failure| failure.sentence.clone());
        Standing { name: self.name.clone(), tools, failure, checked_at: state.checked_at }
    }

    pub(super) fn instructions(&self) -> Option<Arc<str>> {
        self.state.lock().instructions.clone()
    }

    async fn call(self: &Arc<Self>, tool: &str, arguments: &Value, answered: Inquiry) -> Result<Called, String> {
        let called = self.ready().await?.exchange(tool, arguments, answered).await?;
        self.state.lock().short_lives = 0;
        Ok(called)
    }

    /// Refuses every later call at once. The future ends the process politely; dropping it does so by force.
    pub(super) fn stop(&self) -> impl Future<Output = ()> + use<> {
        self.stopped.cancel();
        let live = self.state.lock().live.take();
        async move {
            if let Some(live) = live {
                live.connection.shut().await;
            }
        }
    }

    async fn ready(self: &Arc<Self>) -> Result<Arc<Connection>, String> {
        if let Some(settled) = self.settled() {
            return settled;
        }
        let mending = async {
            let _turn = self.turn.lock().await;
            match self.settled() {
                Some(settled) => settled,
                None => self.mend().await,
            }
        };
        self.stopped.run_until_cancelled(Box::pin(mending)).await.unwrap_or_else(|| Err(self.sentence("was stopped")))
    }

    /// The outcome, if there is no work to do for it.
    fn settled(&self) -> Option<Result<Arc<Connection>, String>> {
        let state = self.state.lock();
        match (&state.live, &state.failure) {
            (Some(Live { connection, listed, .. }), _) if connection.is_open() && connection.changes() == *listed => {
                Some(Ok(connection.clone()))
            }
            (None, Some(failure)) if Instant::now() < failure.until => Some(Err(failure.sentence.clone())),
            _ => None,
        }
    }

    async fn mend(self: &Arc<Self>) -> Result<Arc<Connection>, String> {
        let began = Instant::now();
        self.state.lock().checked_at = Some(Timestamp::now());
        let previous = self.state.lock().live.as_ref().map(|live| (live.connection.clone(), live.since));
        if let Some((connection, since)) = previous {
            if connection.is_open() {
                self.list_again(&connection).await;
            }
            if connection.is_open() {
                return Ok(connection);
            }
            if self.bury(since) {
                let why = connection.explain_loss("the connection closed".to_owned()).await;
                return Err(self.fail(&format!("keeps stopping: {why}"), began));
            }
        }
        self.start().await.map_err(|why| self.fail(&format!("cannot be started: {why}"), began))
    }

    /// Forgets a dead connection, and says whether too many have died young.
    fn bury(&self, since: Instant) -> bool {
        let mut state = self.state.lock();
        state.live = None;
        state.short_lives = if since.elapsed() < SHORT_LIFE { state.short_lives + 1 } else { 0 };
        state.short_lives >= MAX_SHORT_LIVES
    }

    async fn start(self: &Arc<Self>) -> Result<Arc<Connection>, String> {
        let settings = match &self.settings.service {
            Some(id) => {
                let places = Places::with_variables(&self.project, Variables::clone(&self.variables))
                    .with_plugins(&self.plugins);
                &resolve(&self.name, id, &self.settings, &places).await?
            }
            None => &self.settings,
        };
        let launch = Launch::of(settings, &self.project, &self.variables)?;
        let known = self.state.lock().manner;
        let connection = Arc::new(Connection::open(&launch, known).await?);
        let listed = connection.changes();
        self.adopt(connection.tools().await?);
        let mut state = self.state.lock();
        state.failure = None;
        state.manner = Some(connection.manner());
        state.instructions = connection.instructions();
        if !self.stopped.is_cancelled() {
            state.live = Some(Live { connection: connection.clone(), since: Instant::now(), listed });
        }
        Ok(connection)
    }

    async fn list_again(self: &Arc<Self>, connection: &Connection) {
        let listed = connection.changes();
        match connection.tools().await {
            Ok(tools) => self.adopt(tools),
            Err(why) if connection.is_open() => {
                self.state.lock().warn_once(self.sentence(&format!("did not list its changed tools: {why}")));
            }
            Err(_) => {}
        }
        if let Some(live) = &mut self.state.lock().live {
            live.listed = listed;
        }
    }

    fn adopt(self: &Arc<Self>, listed: Vec<ToolSpec>) {
        if self.state.lock().tools.as_ref().is_some_and(|(known, _)| *known == listed) {
            return;
        }
        let (granted, problems) = grant(self, &listed);
        let mut state = self.state.lock();
        state.tools = Some((listed, granted));
        problems.iter().for_each(|problem| state.warn_once(self.sentence(problem)));
    }

    fn fail(&self, problem: &str, began: Instant) -> String {
        let sentence = self.sentence(problem);
        let mut state = self.state.lock();
        let doubled = |times: u32| FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(times));
        let backoff = match &state.failure {
            Some(failure) => failure.backoff * 2,
            None => doubled(state.short_lives.saturating_sub(MAX_SHORT_LIVES)),
        };
        let backoff = backoff.max(began.elapsed() * PAUSE_PER_WAIT).min(LONGEST_BACKOFF);
        // One outage is told once, though its stderr may differ each time.
        let earlier =
            state.failure.replace(Failure { sentence: sentence.clone(), backoff, until: Instant::now() + backoff });
        if earlier.is_none() && state.short_lives <= MAX_SHORT_LIVES {
            state.untold.push(sentence.clone());
        }
        sentence
    }

    fn sentence(&self, problem: &str) -> String {
        format!("the MCP server `{}` {problem}", self.name)
    }
}

impl State {
    fn warn_once(&mut self, sentence: String) {
        if self.warned.insert(sentence.clone()) {
            self.untold.push(sentence);
        }
    }
}

/// The tools of `server` in order of name, and what is wrong with any of them.
fn grant(server: &Arc<Server>, listed: &[ToolSpec]) -> (Toolset, Vec<String>) {
    let mut granted = BTreeMap::new();
    let mut problems = Vec::new();
    let mut idle: Vec<&String> = server.settings.approve.iter().collect();
    for own in listed {
        let mut spec = own.clone();
        spec.name = public_name(&server.name, &own.name);
        spec.original_name = Some(server_prefix(&server.name) + &own.name);
        let is_named = |pattern: &&String| {
            pattern_matches(pattern, &own.name) || pattern_matches(&(server_prefix(&server.name) + pattern), &spec.name)
        };
        let approving: Vec<&String> = server.settings.approve.iter().filter(is_named).collect();
        idle.retain(|pattern| !approving.contains(pattern));
        spec.needs_approval = !approving.is_empty();
        let wait = if own.has_effects() { Wait::UnlessUnattended } else { Wait::IfNamed };
        let compile = |spec| {
            GrantedTool::of(Arc::new(McpTool {
                spec,
                wait,
                own_name: own.name.clone(),
                server: Arc::downgrade(server),
            }))
        };
        let tool = compile(spec.clone()).or_else(|error| {
            problems.push(format!("leaves arguments unchecked, because {}", one_line(&error.to_string(), 300)));
            spec.description += &format!("\n\nIts arguments: {}", spec.parameters);
            spec.parameters = json!({"type": "object", "properties": {}, "additionalProperties": true});
            compile(spec)
        });
        match tool {
            Ok(tool) if !granted.contains_key(&tool.spec.name) => {
                drop(granted.insert(tool.spec.name.clone(), Arc::new(tool)))
            }
            _ => problems.push(format!("has a tool `{}` that cannot be named", one_line(&own.name, MAX_NAME_LENGTH))),
        }
    }
    for pattern in idle {
        let hint = suggest(pattern, listed.iter().map(|tool| tool.name.as_str()));
        problems
            .push(format!("has no tool that `{pattern}` in its `approve` matches, so that restricts nothing; {hint}"));
    }
    (granted.into_values().collect(), problems)
}

struct McpTool {
    spec: ToolSpec,
    wait: Wait,
    own_name: String,
    server: Weak<Server>,
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn review(&self, _: &Value) -> Review {
        Review { wait: self.wait, ..Review::default() }
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        let server = self.server.upgrade().ok_or("its MCP server was stopped, or its settings have changed")?;
        let mut inquiry: Inquiry = serde_json::from_value(context.state.clone()).unwrap_or_default();
        let mut fault = context.answer.as_deref().and_then(|answer| inquiry.answer(answer).err());
        loop {
            if let Some(question) = inquiry.question(&server.name, fault.take().as_deref()) {
                return Err(NeedsAnswer(question).into());
            }
            inquiry = match server.call(&self.own_name, &arguments, inquiry).await? {
                Called::Asks(inquiry) => *inquiry,
                Called::Result(text, attachments) => {
                    attachments.into_iter().for_each(|attachment| context.attach(attachment));
                    return Ok(text);
                }
            };
        }
    }
}
