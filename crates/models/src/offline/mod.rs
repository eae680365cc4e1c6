//! `offline`: a model with no language model in it. It uses the same tools as any other, and chooses by ranking.

mod leads;

use async_trait::async_trait;
use serde_json::{Map, Value, json};
use workforce_core::discovery::Query;
use workforce_core::failure::Failure;
use workforce_core::model::{
    Message, Model, ModelError, OnProgress, Progress, Purpose, Reply, Request, ToolCall, ToolResult, UserMessage,
};
use workforce_core::reach::{Reach, with_arguments};
use workforce_core::schema::Schema;
use workforce_core::text::one_line;
use workforce_search::{best_passage, passages};

use self::leads::{Lead, leads, quote};

/// The offline model's name.
pub const OFFLINE: &str = "offline";

const NOTHING_FITS: &str = "Nothing fits this request";
/// How many entries of each domain it asks for.
const ENTRIES_ASKED: usize = 5;
/// How much of the request a passage must cover when nothing but its own words speaks for it.
const UNAIDED_FIT: f32 = 0.5;
/// How well a delegate must fit its task to answer with the opening of its instructions.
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
            Message::User(user) if !user.text.is_empty() => Some((user, &request.messages[at + 1..])),
            _ => None,
        });
        let (Some((asked, trail)), Some(reach)) = (asked, request.extensions.get::<Reach>()) else {
            return Err(ModelError::Failed("offline answers only the requests of a worker".to_owned()));
        };
        if let Some(file) = asked.attachments.first() {
            let why = format!("offline cannot read images or PDFs such as `{}`; name a model that can", file.name);
            return Err(ModelError::Failed(why));
        }
        let text = match &request.purpose {
            Purpose::Routing { best, .. } => best.clone().unwrap_or_else(|| "none".to_owned()),
            Purpose::Summary => summary(&asked.text),
            _ => match (Search { reach, asked, trail }).answer().await {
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
    reach: &'a Reach,
    asked: &'a UserMessage,
    trail: &'a [Message],
}

impl Search<'_> {
    async fn answer(&self) -> Result<String, Pause> {
        let task = &self.asked.text;
        let is_invoked = |name: &str| self.asked.skill.as_deref() == Some(name);
        if let Some(skill) = self.reach.invocable_skills().find(|skill| is_invoked(&skill.name)) {
            let body =
                with_arguments(skill, &skill.body, self.asked.skill_input()).unwrap_or_else(|| skill.body.to_string());
            return Ok(quote(&body, &format!("skill {}", skill.name)));
        }
        // The call is made as any model would make it, so that a dry run shows what the door answers.
        if self.reach.offers("discover") {
            let arguments = json!({"query": task, "detail": "full", "limit": ENTRIES_ASKED});
            self.result(ToolCall::new("", "discover", arguments))?;
        }
        let found = self.reach.search_all(&Query::search(task).full().page(0, ENTRIES_ASKED)).await;
        let own_fit = self.reach.own_fit(task).await;

        let mut declined = None;
        for lead in leads(self.reach, &found, task, own_fit).await {
            match self.follow(lead)? {
                Some(answer) if answer.starts_with(NOTHING_FITS) => declined = declined.or(Some(answer)),
                Some(answer) => return Ok(answer),
                None => {}
            }
        }
        let worker = self.reach.profile().id();
        let nothing = || format!("{NOTHING_FITS}: {worker} found no worker, skill or resource for it.");
        Ok(match self.in_instructions(own_fit) {
            Some(passage) => quote(&passage, &format!("the instructions of {worker}")),
            None => declined.unwrap_or_else(nothing),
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

    fn follow(&self, lead: Lead) -> Result<Option<String>, Pause> {
        let result = self.result(lead.call)?;
        match result.failure {
            // Answering in its place would have offline stand in for a model that failed.
            Some(failure) if failure != Failure::Denied => Err(Pause::Fail(result.content.clone())),
            _ if result.is_error => Ok(None),
            _ => Ok(Some(lead.quote.unwrap_or_else(|| result.content.clone()))),
        }
    }

    /// The best passage of its instructions, its flow's sections and its active skills.
    fn in_instructions(&self, own_fit: f32) -> Option<String> {
        let instructions = [&*self.reach.profile().worker.instructions];
        let sections = self.reach.sections();
        let sections = sections.iter().map(String::as_str);
        let skills = self.reach.active_skills().map(|skill| &*skill.body);
        let paragraphs = instructions.into_iter().chain(sections).chain(skills).flat_map(|text| text.split("\n\n"));
        // What tells the worker who it is answers nothing.
        let is_role = |paragraph: &&str| ["You ", "Your "].iter().any(|word| paragraph.trim_start().starts_with(word));
        let text = paragraphs.filter(|paragraph| !is_role(paragraph)).collect::<Vec<_>>().join("\n\n");

        let best = best_passage(&text, &self.asked.text).filter(|passage| own_fit > 0.0 || passage.fit >= UNAIDED_FIT);
        // A worker that was chosen by meaning may share no word with its task.
        let is_by_meaning = self.reach.world().catalog.grants.ranker.is_some();
        let is_chosen = is_by_meaning && !self.reach.caller().chain.is_empty() && own_fit >= CHOSEN_FIT;
        let opening = || passages(&text).first().filter(|_| is_chosen).map(|passage| passage.text(&text));
        best.map(|passage| passage.text).or_else(opening)
    }
}

/// The starts of the last lines of a history. Offline reads no earlier turn, so it has no use for more.
fn summary(history: &str) -> String {
    let lines: Vec<_> = history.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(5)..].iter().map(|line| one_line(line, 80)).collect::<Vec<_>>().join("\n")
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
