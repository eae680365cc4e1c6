//! `offline`: a model with no language model in it. It uses the same tools as any other, and chooses by ranking.

mod leads;
mod passage;

use async_trait::async_trait;
use serde_json::{Map, Value, json};
use workforce_core::text::one_line;
use workforce_core::{
    CATALOG_HEADING, DELEGATE_FAILED, Discovered, Message, Model, ModelError, OnProgress, Progress, Purpose,
    RESOURCES_HEADING, Reply, Request, Schema, ToolCall, ToolResult, UserMessage, WORKERS_HEADING, noted_fit,
};

use self::leads::{Kind, Lead, leads, listed, own_fit};
use self::passage::{best, passages};

/// The offline model's name.
pub const OFFLINE: &str = "offline";

const NOTHING_FITS: &str = "Nothing fits this request";
/// With no more resources than this, a worker that the request suits looks inside them all.
const MOST_BROWSED: usize = 5;
/// How much of the request a passage must cover when nothing but its own words speaks for it.
const UNAIDED_FIT: f32 = 0.5;
/// How well a delegate must fit its task by meaning to answer with the opening of its instructions.
const CHOSEN_FIT: f32 = 0.3;

/// The embedded default model. It is free, needs no key, and gives the same answer every time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Offline;

#[async_trait]
impl Model for Offline {
    fn name(&self) -> &str {
        OFFLINE
    }

    async fn reply(&self, request: &Request, progress: OnProgress<'_>) -> Result<Reply, ModelError> {
        let asked = request.messages.iter().enumerate().rev().find_map(|(at, message)| match message {
            Message::User(user) => Some((user, &request.messages[at + 1..])),
            _ => None,
        });
        let (asked, trail) = asked.ok_or_else(|| ModelError::Failed("offline was sent no request".to_owned()))?;
        let text = match &request.purpose {
            Purpose::Routing { best, .. } => best.clone().unwrap_or_else(|| "none".to_owned()),
            Purpose::Summary => summary(&asked.text),
            _ => match (Search { request, asked, trail }).answer() {
                Ok(text) => shaped(text, request.output.as_ref())?,
                Err(Pause::Call(call)) => return Ok(Reply::calls([*call])),
                Err(Pause::Fail(why)) => return Err(ModelError::Failed(why)),
            },
        };
        progress(Progress::Text(&text));
        Ok(Reply::text(text))
    }
}

/// Why there is no answer yet.
enum Pause {
    Call(Box<ToolCall>),
    Fail(String),
}

/// The search for an answer. It is run from the start for each reply, and stops at the first call not yet made.
struct Search<'a> {
    request: &'a Request,
    asked: &'a UserMessage,
    trail: &'a [Message],
}

impl Search<'_> {
    fn answer(&self) -> Result<String, Pause> {
        let (task, caller) = (&self.asked.text, &self.request.caller);
        if let Some((name, note)) = self.asked.skill.as_ref().zip(self.asked.note.as_ref()) {
            let body = note.split_once("\n\n").map_or("", |(_, body)| body);
            return Ok(format!("{body}\n\nSource: skill {name}"));
        }
        let found = self.discover(json!({"query": task, "detail": "full", "limit": 5}))?;
        let mut declined = None;
        for lead in leads(self.request, &found, task) {
            match self.follow(&lead)? {
                Some(answer) if answer.starts_with(NOTHING_FITS) => declined = declined.or(Some(answer)),
                Some(answer) => return Ok(answer),
                None => {}
            }
        }
        let suits = own_fit(self.request, task) > 0.0;
        if suits {
            for lead in self.browsable()? {
                if let Some(answer) = self.follow(&lead)? {
                    return Ok(answer);
                }
            }
        }
        let worker = &caller.worker;
        Ok(match self.in_instructions().filter(|(_, fit)| suits || *fit >= UNAIDED_FIT) {
            Some((passage, _)) => format!("{passage}\n\nSource: the instructions of {worker}"),
            None => declined
                .unwrap_or_else(|| format!("{NOTHING_FITS}: {worker} found no worker, skill or resource for it.")),
        })
    }

    /// The result of `call`, or a pause to make it.
    fn result(&self, call: ToolCall) -> Result<&ToolResult, Pause> {
        let made = self.trail.windows(2).find_map(|pair| match pair {
            [Message::Assistant(reply), Message::Tool(result)] => reply
                .calls
                .first()
                .filter(|made| made.name == call.name && made.arguments == call.arguments)
                .map(|_| result),
            _ => None,
        });
        made.ok_or_else(|| Pause::Call(Box::new(call)))
    }

    fn discover(&self, arguments: Value) -> Result<Discovered, Pause> {
        if !self.request.tools.iter().any(|tool| tool.name == "discover") {
            return Ok(Discovered::default());
        }
        Ok(serde_json::from_str(&self.result(ToolCall::new("", "discover", arguments))?.content).unwrap_or_default())
    }

    fn follow(&self, lead: &Lead) -> Result<Option<String>, Pause> {
        let task = &self.asked.text;
        let result = self.result(lead.call(task))?;
        if result.is_error {
            // Answering in its place would have offline stand in for a model that failed.
            return match result.content.strip_prefix(DELEGATE_FAILED) {
                Some(why) => Err(Pause::Fail(why.trim().to_owned())),
                None => Ok(None),
            };
        }
        if lead.kind == Kind::Worker {
            return Ok(Some(result.content.clone()));
        }
        let mut passages = passages(&result.content);
        passages.retain(|passage| {
            !passage.text.starts_with("Files of this skill") && passage.text.strip_prefix("Input: ") != Some(task)
        });
        // A skill may quote the request as its input. That would match best, so it comes last.
        let is_echo = |text: &str| lead.kind == Kind::Skill && text.contains(task) && text.len() < task.len() + 40;
        let (echoes, others): (Vec<_>, Vec<_>) = passages.into_iter().partition(|passage| is_echo(passage.text));
        let opening = || others.first().or(echoes.first()).filter(|_| lead.fit > 0.0).map(|passage| passage.text);
        let passage = best(&others, task).map(|(text, _)| text).or_else(opening);
        Ok(passage.map(|passage| format!("{passage}\n\nSource: {}", lead.source())))
    }

    fn browsable(&self) -> Result<Vec<Lead>, Pause> {
        let mut ids: Vec<String> =
            listed(&self.request.system, RESOURCES_HEADING).iter().map(|(id, _)| (*id).to_owned()).collect();
        if ids.is_empty() && self.request.tools.iter().any(|tool| tool.name == "readResource") {
            let found = self.discover(json!({"domain": "resources", "limit": MOST_BROWSED + 1}))?;
            ids.extend(found.entries().map(|entry| entry.id.clone()));
        }
        let few = ids.len() <= MOST_BROWSED;
        Ok(ids.into_iter().filter(|_| few).map(|id| Lead { kind: Kind::Resource, id, fit: 0.0 }).collect())
    }

    /// The best passage of the system prompt, which holds the active skills too. Its lists and its role are no answers.
    fn in_instructions(&self) -> Option<(&str, f32)> {
        let mut passages = passages(&self.request.system);
        let openings = [CATALOG_HEADING, WORKERS_HEADING, RESOURCES_HEADING, "You ", "Your "];
        passages.retain(|passage| !openings.iter().any(|opening| passage.text.starts_with(opening)));
        // A worker that was chosen by meaning may share no word with its task.
        let is_chosen = !self.request.caller.chain.is_empty() && noted_fit(self.request) >= CHOSEN_FIT;
        let opening = || passages.first().filter(|_| is_chosen).map(|passage| (passage.text, 0.0));
        best(&passages, &self.asked.text).or_else(opening)
    }
}

/// The latest requests, which is all of a history that offline could use.
fn summary(history: &str) -> String {
    let requests: Vec<_> = history.lines().filter(|line| line.starts_with("User: ")).collect();
    requests[requests.len().saturating_sub(10)..].iter().map(|line| one_line(line, 120)).collect::<Vec<_>>().join("\n")
}

/// `answer` in the shape of `schema`, if text alone can fill that. Offline makes up no number and no choice.
fn shaped(answer: String, schema: Option<&Value>) -> Result<String, ModelError> {
    let Some(schema) = schema else { return Ok(answer) };
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let fields: Map<String, Value> = required.map(|name| (name.to_owned(), answer.as_str().into())).collect();
    let accepts = |text: &String| Schema::new(schema.clone()).is_ok_and(|schema| schema.read(text).is_ok());
    let filled = (!fields.is_empty()).then(|| Value::Object(fields).to_string());
    [Some(answer), filled].into_iter().flatten().find(accepts).ok_or_else(|| {
        ModelError::Failed("offline can fill only text fields of an output schema; name a language model".to_owned())
    })
}
