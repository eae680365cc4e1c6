//! What `discover`, `loadSkill`, `readResource` and `delegate` answer.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use workforce_roster::{SKILL_SCHEME, Skill};

use super::Reach;
use super::skill_text::unfold;
use crate::catalog::{Profile, RESOURCE_SCHEME};
use crate::discovery::{Discovered, MEMORIES, Query, RESOURCES, SKILLS, TOOLS, WORKERS};
use crate::model::Message;
use crate::text::{MAX_TOOL_RESULT_BYTES, one_line, page, suggest};
use crate::tool::names::LOAD_SKILL;
use crate::wording;

/// What `readResource` was asked for.
pub enum Reading {
    /// A page of a resource.
    Text(String),
    /// A skill's bundled file, which the driver reads: the skill, the path in it, and the offset.
    File(Arc<Skill>, String, usize),
}

pub(super) fn text<'a>(arguments: &'a Value, field: &str) -> &'a str {
    arguments[field].as_str().unwrap_or_default()
}

fn unknown<'a>(noun: &str, name: &str, real: impl IntoIterator<Item = &'a str>) -> String {
    wording::unknown(noun, &one_line(name, 200), &suggest(name, real))
}

/// Whether `messages` hold the present text of `skill`, loaded or invoked with whatever input.
fn is_among(skill: &Skill, messages: &[Message], reader: &Profile) -> bool {
    let mut loads = Vec::new();
    messages.iter().any(|message| match message {
        Message::User(user) if user.skill.as_deref() == Some(&*skill.name) => {
            let invoked = wording::invoked_skill(&skill.name, &unfold(skill, Some(user.skill_input()), reader));
            user.note.as_ref().is_some_and(|note| note.ends_with(&invoked))
        }
        Message::Assistant(reply) => {
            loads = reply.calls.iter().filter(|call| skill.is_called(text(&call.arguments, "name"))).collect();
            false
        }
        Message::Tool(result) if result.name == LOAD_SKILL => loads.iter().any(|call| {
            call.id == result.call_id && result.content == unfold(skill, Some(text(&call.arguments, "input")), reader)
        }),
        _ => false,
    })
}

impl Reach {
    /// What `discover` finds, with a hint on the next step.
    pub async fn discover(&self, query: &Query) -> Discovered {
        let mut found = self.door().answer(query, &self.caller()).await;
        let next_steps = [
            (WORKERS, wording::USE_WORKER),
            (SKILLS, wording::USE_SKILL),
            (RESOURCES, wording::USE_RESOURCE),
            (TOOLS, wording::USE_TOOL),
            (MEMORIES, wording::USE_MEMORY),
        ];
        let listed =
            |name: &str| found.domains.iter().any(|listing| listing.domain == name && !listing.entries.is_empty());
        let next_steps: Vec<&str> =
            next_steps.into_iter().filter(|(domain, _)| listed(domain)).map(|(_, step)| step).collect();
        let narrowed = query.need().is_some() || !query.tags.is_empty();
        if !next_steps.is_empty() && found.entries().all(|entry| entry.weak) {
            found.hint = Some(wording::ONLY_WEAK_MATCHES.to_owned());
        } else if !next_steps.is_empty() {
            found.hint = Some(wording::next_steps(&next_steps));
        } else if narrowed && !found.domains.is_empty() && found.entries().next().is_none() {
            found.hint = Some(wording::NOTHING_MATCHED.to_owned());
        }
        found
    }

    /// What matches `query` among all its workers, skills and resources, even those that are not behind its door.
    pub async fn search_all(&self, query: &Query) -> Discovered {
        self.whole_door().answer(query, &self.caller()).await
    }

    /// The result of `discover`: one JSON object that a model may be sent.
    pub async fn call_discover(&self, arguments: &Value) -> Result<String, String> {
        let query = Query::deserialize(arguments).map_err(|error| wording::wrong_arguments("discover", error))?;
        Ok(self.discover(&query).await.into_json_within(MAX_TOOL_RESULT_BYTES))
    }

    /// The result of `loadSkill`, after the messages `earlier`.
    pub fn call_load_skill(&self, arguments: &Value, earlier: &[Message]) -> Result<String, String> {
        let name = text(arguments, "name");
        let input = text(arguments, "input");
        match self.skill(name) {
            Some(skill) if is_among(skill, earlier, &self.profile) => Ok(wording::skill_already_loaded(name, input)),
            Some(skill) => Ok(unfold(skill, Some(input), &self.profile)),
            None if self.active_skills().any(|skill| skill.is_called(name)) => Err(wording::skill_in_prompt(name)),
            None => Err(unknown("skill", name, self.skills().map(|skill| &*skill.name))),
        }
    }

    /// The skills that a person has invoked in its conversation.
    pub fn invoked_skills(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.context.invoked.iter().filter_map(|name| self.invocable_skills().find(|skill| *skill.name == **name))
    }

    /// The result of `readResource`, or the file that holds it.
    pub fn call_read_resource(&self, arguments: &Value) -> Result<Reading, String> {
        let uri = text(arguments, "uri").trim();
        let offset = arguments["offset"].as_f64().unwrap_or_default() as usize;
        if let Some(rest) = uri.strip_prefix(SKILL_SCHEME) {
            let (name, path) = rest.split_once('/').unwrap_or((rest, ""));
            let in_context = || self.active_skills().chain(self.invoked_skills()).find(|skill| skill.is_called(name));
            let Some(skill) = self.skill(name).or_else(in_context) else {
                return Err(unknown(
                    "skill",
                    name,
                    self.skills().chain(self.active_skills()).map(|skill| &*skill.name),
                ));
            };
            let path = path.trim_start_matches("./");
            return if skill.files.iter().any(|file| file == path) {
                Ok(Reading::File(skill.clone(), path.to_owned(), offset))
            } else {
                Err(unknown("file of that skill named", path, skill.files.iter().map(String::as_str)))
            };
        }
        let id = uri.strip_prefix(RESOURCE_SCHEME).unwrap_or(uri);
        match self.resource(id) {
            Some(resource) => page(&resource.body, offset, "readResource").map(Reading::Text),
            None => Err(unknown("resource", id, self.resources().map(|resource| &*resource.id))),
        }
    }

    /// The worker and the task that a call of `delegate` names, if that worker would take it.
    pub fn call_delegate<'a>(&self, arguments: &'a Value) -> Result<(&Arc<Profile>, &'a str), String> {
        let id = text(arguments, "worker");
        let task = text(arguments, "task");
        let ids = || self.delegates().into_iter().map(|worker| worker.id());
        let worker = self.delegate_named(id).ok_or_else(|| unknown("worker", id, ids()))?;
        worker.check_task(task).map(|()| (worker, task))
    }

    /// The one delegate that `name` means: by its id, the `name` in its file or its id without the team, in any case
    /// and with any punctuation. Workers out of reach play no part, so the answer tells nothing of them.
    pub(super) fn delegate_named(&self, name: &str) -> Option<&Arc<Profile>> {
        if let Some(worker) = self.delegate(name) {
            return Some(worker);
        }
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let wanted = Some(plain(name)).filter(|wanted| !wanted.is_empty())?;
        let is_meant = |worker: &&Arc<Profile>| {
            let without_team = worker.id().rsplit_once('.').map(|(_, own)| own);
            let names = [Some(worker.id()), worker.worker.name.as_deref(), without_team];
            names.into_iter().flatten().any(|known| plain(known) == wanted)
        };
        let mut meant = self.delegates().into_iter().filter(is_meant);
        meant.next().filter(|_| meant.next().is_none())
    }
}

impl Profile {
    /// Says why `task` is no task for it.
    pub fn check_task(&self, task: &str) -> Result<(), String> {
        match &self.input {
            Some(schema) => schema.read(task).map(drop).map_err(|error| {
                format!(
                    "the task for `{}` must be JSON that satisfies its `input` schema, but {error}. The schema: {}",
                    self.id(),
                    schema.json()
                )
            }),
            None if task.trim().is_empty() => Err(format!("the task for `{}` is empty", self.id())),
            None => Ok(()),
        }
    }
}
