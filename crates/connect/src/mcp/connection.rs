//! One live server: finding out how it speaks, listing its tools, and calling them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::time::{Instant, timeout, timeout_at};
use workforce_core::model::Attachment;
use workforce_core::redact::redact;
use workforce_core::text::{clip, one_line};
use workforce_core::tool::ToolSpec;
use workforce_roster::{McpServer, Transport};

use super::calls::Exchange;
use super::elicitation::Inquiry;
use super::launch::{Launch, Target, Variables};
use super::process::Process;
use super::secrets::Secrets;
use super::session::{Fault, Refusal, Session};
use super::tokens::TokenFile;
use super::{content, sse, tools};

/// How often one call's questions are declined, where there is nobody to ask.
const MAX_DECLINES: usize = 10;
const MAX_INSTRUCTIONS_BYTES: usize = 4096;
const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 10_000;
/// The most characters that are kept of each end of an explanation.
const KEPT_CHARACTERS: usize = 400;

/// How a server speaks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Manner {
    transport: Transport,
    legacy: bool,
}

/// An open connection to an MCP server. It is not reopened when it is lost.
pub struct Connection {
    session: Session,
    process: Option<Process>,
    transport: Transport,
    secrets: Secrets,
    tokens: Option<TokenFile>,
    timeout: Duration,
    start_time: Duration,
}

/// What a call has led to.
pub(crate) enum Called {
    Result(String, Vec<Attachment>),
    Asks(Box<Inquiry>),
}

/// Connects to the server at `url` through `client`. With no `transport`, that is found out.
///
/// `${NAME}` is not expanded, and nothing is sent to an origin other than `url`'s unless `client` follows a redirect.
pub async fn connect_url(
    url: &str,
    client: reqwest::Client,
    transport: Option<Transport>,
    headers: &BTreeMap<String, String>,
) -> Result<Connection, String> {
    Connection::open(&Launch::at(url, client, transport, headers)?, None).await
}

/// Connects to `server`, lists its tools, and closes.
pub(crate) async fn count_tools(server: &McpServer, project: &Path, variables: &Variables) -> Result<usize, String> {
    let connection = Connection::open(&Launch::of(server, project, variables)?, None).await?;
    let tools = connection.tools().await;
    connection.close().await;
    Ok(tools?.len())
}

impl Connection {
    /// Tries each manner in turn, beginning with the one that is `known` to have worked.
    pub(crate) async fn open(launch: &Launch, known: Option<Manner>) -> Result<Self, String> {
        // Some legacy servers crash on `server/discover`, so `initialize` gets a fresh start of its own.
        let eras = |transport| vec![Manner { transport, legacy: false }, Manner { transport, legacy: true }];
        let older = Manner { transport: Transport::Sse, legacy: true };
        let mut manners = match &launch.target {
            Target::Program(_) => eras(Transport::Stdio),
            Target::Address(address) => match address.transport {
                Some(Transport::Sse) => vec![older],
                Some(transport) => eras(transport),
                None => [eras(Transport::Http), vec![older]].concat(),
            },
        };
        manners.sort_by_key(|manner| Some(*manner) != known);
        let deadline = Instant::now() + launch.start_time;
        let mut reasons = Vec::new();
        for manner in manners {
            match Self::attempt(launch, manner, deadline).await {
                Ok(connection) => return Ok(connection),
                Err(Refusal { why, is_final }) => {
                    // The second try on one transport explains no more than the first.
                    if reasons.is_empty() || manner.transport == Transport::Sse {
                        reasons.push(why);
                    }
                    if is_final {
                        break;
                    }
                }
            }
        }
        Err(explain(&launch.secrets, &reasons.join("; over SSE: ")))
    }

    async fn attempt(
        launch: &Launch,
        Manner { transport, legacy }: Manner,
        deadline: Instant,
    ) -> Result<Self, Refusal> {
        let mut process = None;
        let opening = async {
            match &launch.target {
                Target::Program(program) => {
                    let (started, stdout, stdin) =
                        Process::start(program).map_err(|fault| Refusal::for_good(fault.to_string()))?;
                    process = Some(started);
                    Session::over_lines(stdout, stdin, legacy).await
                }
                Target::Address(address) if transport == Transport::Sse => {
                    let pipe = sse::open(address).await.map_err(|why| Refusal { why, is_final: false })?;
                    let (read, write) = tokio::io::split(pipe);
                    Session::over_lines(read, write, legacy).await
                }
                Target::Address(address) => Session::over_http(address, legacy).await,
            }
        };
        match timeout_at(deadline, opening).await.unwrap_or_else(|_| Err(Refusal::for_good(silent(launch.start_time))))
        {
            Ok(session) => {
                let tokens = if let Target::Address(address) = &launch.target { address.tokens.clone() } else { None };
                let Launch { timeout, start_time, .. } = *launch;
                Ok(Self { session, process, transport, secrets: launch.secrets.clone(), tokens, timeout, start_time })
            }
            Err(refusal) => Err(Refusal { why: refusal.why + &last_words(process.as_ref()).await, ..refusal }),
        }
    }

    /// Its tools, from every page, under their own names and in order of them.
    pub async fn tools(&self) -> Result<Vec<ToolSpec>, String> {
        match timeout(self.start_time, self.list()).await {
            Ok(Ok(tools)) => Ok(tools),
            Ok(Err(Fault::Refused(why))) => Err(explain(&self.secrets, &why)),
            Ok(Err(Fault::Lost(why))) => Err(self.explain_loss(why).await),
            Err(_) => Err(silent(self.start_time)),
        }
    }

    async fn list(&self) -> Result<Vec<ToolSpec>, Fault> {
        let mut found = BTreeMap::new();
        let mut cursors = BTreeSet::new();
        let mut cursor = None;
        loop {
            let page = self.session.list(cursor).await?;
            let listed = page["tools"].as_array().ok_or(Fault::Refused("its answer has no `tools` list".to_owned()))?;
            for mut spec in listed.iter().filter_map(tools::spec) {
                spec.description = self.secrets.hide_in_result(&spec.description);
                found.entry(spec.name.clone()).or_insert(spec);
            }
            if found.len() > MAX_TOOLS {
                return Err(Fault::Refused(format!("it lists more than {MAX_TOOLS} tools")));
            }
            if let Some(millis) = page["ttlMs"].as_u64() {
                self.session.list_lasts(millis);
            }
            cursor = match page["nextCursor"].as_str() {
                None => return Ok(found.into_values().collect()),
                // An empty cursor is a cursor, but some servers end with one, and then start over.
                Some("") if cursors.contains("") => return Ok(found.into_values().collect()),
                Some(next) if cursors.len() < MAX_PAGES && cursors.insert(next.to_owned()) => Some(next.to_owned()),
                Some(_) => return Err(Fault::Refused("its list of tools never ends".to_owned())),
            };
        }
    }

    /// Calls `tool` by its own name, once, and gives the result as text. Any question of the server's is declined.
    /// Dropping the future cancels the call.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<String, String> {
        let mut answered = Inquiry::default();
        for _ in 0..MAX_DECLINES {
            answered = match self.exchange(tool, &arguments, answered).await? {
                Called::Result(text, _) => return Ok(text),
                Called::Asks(inquiry) => *inquiry,
            };
            answered.decline();
        }
        Err("it keeps asking for input, and there is nobody to ask".to_owned())
    }

    /// Makes a call, or goes on with the one whose questions are `answered`.
    pub(crate) async fn exchange(&self, tool: &str, arguments: &Value, answered: Inquiry) -> Result<Called, String> {
        let arguments = match arguments {
            Value::Object(fields) => fields,
            Value::Null => &Map::new(),
            _ => return Err("the arguments must be a JSON object".to_owned()),
        };
        match timeout(self.timeout, self.session.call(tool, arguments, answered)).await {
            Ok(Ok(Exchange::Asks(inquiry))) => Ok(Called::Asks(inquiry)),
            Ok(Ok(Exchange::Done(result))) => {
                let (text, attachments) = content::read(&result);
                let text = redact(&text, self.tokens.iter().flat_map(TokenFile::tokens));
                if result["isError"] == true {
                    return Err(clip(self.secrets.hide(&text)));
                }
                Ok(Called::Result(self.secrets.hide_in_result(&text), attachments))
            }
            Ok(Err(Fault::Refused(why))) => Err(explain(&self.secrets, &why)),
            Ok(Err(Fault::Lost(why))) => Err(format!(
                "the server was lost during the call, which may have taken effect and was not sent again: {}",
                self.explain_loss(why).await
            )),
            Err(_) => Err(format!("{}, so the call was cancelled", silent(self.timeout))),
        }
    }

    /// What the server says of its tools, within the limit.
    pub(crate) fn instructions(&self) -> Option<Arc<str>> {
        let text = self.secrets.hide_in_result(self.session.instructions()?.trim());
        (!text.is_empty()).then(|| text[..text.floor_char_boundary(MAX_INSTRUCTIONS_BYTES)].into())
    }

    /// Ends the session, and the process if there is one.
    pub async fn close(self) {
        self.shut().await;
    }

    pub(crate) async fn shut(&self) {
        self.session.close().await;
        if let Some(process) = &self.process {
            process.finish().await;
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.session.is_open() && !self.process.as_ref().is_some_and(Process::has_ended)
    }

    pub(crate) fn changes(&self) -> u64 {
        self.session.changes()
    }

    pub(crate) fn manner(&self) -> Manner {
        Manner { transport: self.transport, legacy: self.session.is_legacy() }
    }

    pub(crate) async fn explain_loss(&self, why: String) -> String {
        explain(&self.secrets, &(why + &last_words(self.process.as_ref()).await))
    }
}

async fn last_words(process: Option<&Process>) -> String {
    match process {
        Some(process) => process.last_words().await,
        None => String::new(),
    }
}

fn silent(time: Duration) -> String {
    format!("it did not answer within {time:?}")
}

/// `text` with no secret, on one line. The middle of a long one is left out, since a stack trace ends with its cause.
fn explain(secrets: &Secrets, text: &str) -> String {
    let text = secrets.hide(text);
    let line = one_line(&text, text.len());
    if line.len() <= 2 * KEPT_CHARACTERS {
        return line;
    }
    let head = line.floor_char_boundary(KEPT_CHARACTERS);
    let tail = line.floor_char_boundary(line.len() - KEPT_CHARACTERS);
    format!("{} … {}", &line[..head], &line[tail..])
}
