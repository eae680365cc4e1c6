//! The checks of `workforce doctor`. They open no engine, so they write nothing to the state.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::join_all;
use serde::Serialize;
use serde_json::json;
use tokio::time::timeout;
use workforce_connect::mcp_servers::Servers;
use workforce_core::model::{Message, Model, Request, UserMessage};
use workforce_core::reply::interpret;
use workforce_core::tool::ToolSpec;
use workforce_models::{OFFLINE, Providers};
use workforce_roster::{Embeddings, Roster, Severity};
use workforce_store::{Condition, Location};

use crate::world::AppWithFiles;
use crate::{Builder, Error};

/// Long enough for a local server to load its model.
const LIVE_TIMEOUT: Duration = Duration::from_secs(120);
const PROBE_TOOL: &str = "ping";

/// How a check came out.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Nothing is wrong.
    Ok,
    /// Runs work, though perhaps not as was meant.
    Warning,
    /// Runs, or a part that the settings ask for, cannot work.
    Error,
}

/// What one check found. It holds no secret.
#[derive(Serialize)]
pub struct Finding {
    /// The kind of thing that was checked.
    pub check: &'static str,
    /// Which one, where there is a name.
    pub subject: Option<String>,
    /// How it came out.
    pub status: Status,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl Finding {
    fn new(check: &'static str, status: Status, message: impl ToString) -> Self {
        Self { check, subject: None, status, message: message.to_string(), help: None }
    }

    fn about(self, subject: impl ToString) -> Self {
        Self { subject: Some(subject.to_string()), ..self }
    }

    fn help(self, help: impl ToString) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }
}

/// How to examine a set-up.
pub struct Doctor<'a> {
    /// Whether to call the models.
    pub live: bool,
    /// Spells out a command to suggest, such as `trust`, with the flags that lead it to the same tree.
    pub command: &'a (dyn Fn(&str) -> String + Sync),
}

impl Doctor<'_> {
    /// Makes every check that can be made of `builder`.
    pub async fn examine(&self, builder: Builder) -> Vec<Finding> {
        let location = match builder.check_state().await.and_then(|()| builder.location()) {
            Ok(location) => location,
            Err(error) => return vec![unusable_state(error)],
        };
        let loaded = match builder.load() {
            Ok(loaded) => loaded,
            Err(error) => return vec![self.unloadable(&error), state(&location).await],
        };
        let roster = &loaded.snapshot.catalog.roster;
        let (models, servers, embeddings, state) =
            tokio::join!(self.models(&loaded), mcp_servers(roster), self.embeddings(&loaded), state(&location));
        let mut findings = vec![self.files(&loaded), self.trust(roster)];
        findings.extend(models.into_iter().chain(servers).chain([embeddings, state]));
        for finding in &mut findings {
            let texts = finding.subject.iter_mut().chain([&mut finding.message]).chain(&mut finding.help);
            texts.for_each(|text| loaded.snapshot.secrets.redact(text));
        }
        findings
    }

    fn unloadable(&self, error: &Error) -> Finding {
        let finding = |message: &str| Finding::new("files", Status::Error, message);
        match error {
            Error::Load(problems) if let Some(first) = problems.iter().find(|it| it.severity() == Severity::Error) => {
                let place = format!("`{}` shows the place", (self.command)("check"));
                finding(first.message()).help(first.help().map_or(place.clone(), |help| format!("{help}; {place}")))
            }
            other => finding(&other.to_string()).help("mend that, and the other checks can be made"),
        }
    }

    fn files(&self, loaded: &AppWithFiles) -> Finding {
        // Trust has a check of its own.
        let problems: Vec<_> = loaded.snapshot.lint().into_iter().filter(|it| it.code() != "needs-trust").collect();
        let count = |severity| problems.iter().filter(|problem| problem.severity() == severity).count();
        let errors = count(Severity::Error);
        let warnings = count(Severity::Warning);
        if errors + warnings == 0 {
            return Finding::new("files", Status::Ok, "no problems");
        }
        let status = if errors > 0 { Status::Error } else { Status::Warning };
        Finding::new("files", status, format!("errors: {errors}, warnings: {warnings}"))
            .help(format!("run `{}`", (self.command)("check")))
    }

    fn trust(&self, roster: &Roster) -> Finding {
        let trust = &roster.trust;
        if trust.settings.is_empty() {
            return Finding::new("trust", Status::Ok, "nothing needs it");
        }
        if trust.trusted {
            return Finding::new("trust", Status::Ok, "the settings are trusted");
        }
        let show = (self.command)("trust --show");
        let grant = (self.command)("trust");
        Finding::new("trust", Status::Warning, "the settings that need trust are off, and were not checked")
            .help(format!("read them with `{show}`, and then run `{grant}`"))
    }

    async fn models(&self, loaded: &AppWithFiles) -> Vec<Finding> {
        let models = &loaded.app.models;
        let catalog = &loaded.snapshot.catalog;
        let config = &catalog.roster.config;
        let default = models.default_names(config);
        let list_of = |profile: &std::sync::Arc<_>| models.choose(profile, config, &models.forced, &default, &default);
        let lists: BTreeSet<Vec<String>> = catalog.profiles().map(list_of).collect();

        let examine = async |name: &String| {
            let finding = match models.line_up(std::slice::from_ref(name), config) {
                Err(error) => Finding::new("model", Status::Error, error).help(key_help(&catalog.roster)),
                Ok(_) if name == OFFLINE => Finding::new("model", Status::Warning, "a stand-in, not a language model")
                    .help("set WORKFORCE_MODEL, or `model` in workforce.toml, to a `provider/model`, and set its key"),
                Ok(lineup) if self.live => call(&*lineup.models[0]).await,
                Ok(_) => Finding::new("model", Status::Ok, "is set up; --live calls it"),
            };
            (name.clone(), finding.about(name))
        };
        let names: BTreeSet<&String> = lists.iter().flatten().collect();
        let mut findings: BTreeMap<String, Finding> =
            join_all(names.into_iter().map(examine)).await.into_iter().collect();

        let fails = |name: &String| findings[name].status == Status::Error;
        let with_no_fallback: BTreeSet<_> = lists.iter().filter(|list| list.iter().all(fails)).flatten().collect();
        for (name, finding) in &mut findings {
            if finding.status == Status::Error && !with_no_fallback.contains(name) {
                finding.status = Status::Warning;
                finding.message.push_str("; runs use another model of the list");
            }
        }
        findings.into_values().collect()
    }

    async fn embeddings(&self, loaded: &AppWithFiles) -> Finding {
        let roster = &loaded.snapshot.catalog.roster;
        let setting = loaded.app.search.setting(roster).unwrap_or(Embeddings::Off);
        let Some(embedder) = crate::world::search::make(&setting, roster) else {
            return Finding::new("embeddings", Status::Ok, "off, so ranking is by words");
        };
        let texts = ["A short text.".to_owned()];
        let embed = async || match timeout(LIVE_TIMEOUT, embedder.embed(&texts)).await {
            Ok(Ok(vectors)) if vectors.len() == 1 => Ok(format!("gives {} dimensions", vectors[0].len())),
            Ok(Ok(vectors)) => Err(format!("it gave {} vectors for one text", vectors.len())),
            Ok(Err(error)) => Err(error.to_string()),
            Err(_) => Err(too_slow()),
        };
        let outcome = match &setting {
            _ if self.live => embed().await,
            Embeddings::Folder(_) => embed().await,
            Embeddings::Provider(name) => {
                let endpoint = Providers::default().embeddings(name, &roster.config.providers);
                endpoint.map(|_| "is set up; --live calls it".to_owned())
            }
            _ => Ok("is downloaded when it is first used; --live tries it".to_owned()),
        };
        let finding = match outcome {
            Ok(message) => Finding::new("embeddings", Status::Ok, message),
            Err(why) => Finding::new("embeddings", Status::Error, why)
                .help("mend that, or set WORKFORCE_EMBEDDINGS=off; ranking is by words meanwhile"),
        };
        finding.about(if let Embeddings::Provider(name) = &setting { name } else { embedder.name() })
    }
}

fn too_slow() -> String {
    format!("it did not answer within {} s", LIVE_TIMEOUT.as_secs())
}

fn key_help(roster: &Roster) -> &'static str {
    if roster.project.join(".env").exists() {
        "a key must be exported in the shell; the project's .env is not read"
    } else {
        "a key must be exported in the shell; --model chooses another model"
    }
}

/// Asks `model` to call a tool, which every worker needs of it.
async fn call(model: &dyn Model) -> Finding {
    let parameters = json!({"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]});
    let mut request = Request::default();
    request.system = "You test a connection.".to_owned();
    request.messages = vec![Message::User(UserMessage::new(format!("Call `{PROBE_TOOL}` with the word \"hello\".")))];
    request.tools = vec![ToolSpec::new(PROBE_TOOL, "Tests the connection.", parameters)];
    let failed = |why: String| {
        Finding::new("model", Status::Error, why).help("check the model's name, and its provider's key and address")
    };
    let reply = match timeout(LIVE_TIMEOUT, model.reply(&request, &|_| {})).await {
        Ok(Ok(reply)) => interpret(reply, model.name(), &request, None),
        Ok(Err(error)) => return failed(error.to_string()),
        Err(_) => return failed(too_slow()),
    };
    if reply.message.calls.iter().any(|call| call.name == PROBE_TOOL && call.malformed.is_none()) {
        return Finding::new("model", Status::Ok, "answered, and called a tool");
    }
    Finding::new("model", Status::Warning, "answered, but did not call the tool that it was asked to")
        .help("choose a model that can call tools, and turn tool calls on in its server")
}

/// Loading leaves the servers of an untrusted project out, so none of those is started.
async fn mcp_servers(roster: &Roster) -> Vec<Finding> {
    let servers = Servers::default();
    servers.configure(&roster.config.mcp, &roster.project, &roster.plugins);
    let examine = async |name: &String| {
        let problems = servers.ensure(std::slice::from_ref(name)).await.join("; ");
        let finding = match servers.toolsets().get(name) {
            Some(tools) if problems.is_empty() => Finding::new("mcp", Status::Ok, format!("tools: {}", tools.len())),
            Some(_) => Finding::new("mcp", Status::Warning, problems).help("its other tools work; update the server"),
            None => Finding::new("mcp", Status::Error, problems)
                .help(format!("mend or remove [mcp.{name}] in workforce.toml, and trust the change")),
        };
        finding.about(name)
    };
    let findings = join_all(roster.config.mcp.keys().map(examine)).await;
    servers.close().await;
    findings
}

fn unusable_state(error: impl ToString) -> Finding {
    Finding::new("state", Status::Error, error).help("--state, or WORKFORCE_STATE, chooses another")
}

async fn state(location: &Location) -> Finding {
    let finding = match location.inspect().await {
        Err(error) => unusable_state(error),
        Ok(_) if *location == Location::Memory => Finding::new("state", Status::Ok, "runs end with the process"),
        Ok(Condition::Absent) => Finding::new("state", Status::Ok, "the first run creates it"),
        Ok(Condition::Current) => Finding::new("state", Status::Ok, "can be opened"),
        Ok(Condition::Older) => Finding::new("state", Status::Warning, "was written by an earlier version")
            .help("stop that version's processes and make a backup; the next command that opens it migrates it"),
    };
    finding.about(location)
}
