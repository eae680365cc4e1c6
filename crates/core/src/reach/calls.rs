//! What `discover`, `loadSkill`, `readResource` and `delegate` answer.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use workforce_roster::Skill;

use super::Reach;
use crate::catalog::RESOURCE_SCHEME;
use crate::door::{RESOURCES, SKILLS, TOOLS, WORKERS};
use crate::text::{MAX_TOOL_RESULT_BYTES, one_line, page, suggest};
use crate::{Discovered, Profile, Query};

/// What a skill's name and a bundled file's path follow in a uri.
pub const SKILL_SCHEME: &str = "skill://";
/// How the result of `delegate` starts when the child run failed.
pub const DELEGATE_FAILED: &str = "The delegate failed:";
const MAX_FILES_LISTED: usize = 100;

/// What `readResource` was asked for.
pub enum Reading {
    /// A page of a resource.
    Text(String),
    /// A skill's bundled file, which the driver reads: the skill, the path in it, and the offset.
    File(Arc<Skill>, String, usize),
}

fn text<'a>(arguments: &'a Value, field: &str) -> &'a str {
    arguments[field].as_str().unwrap_or_default()
}

/// One answer for what does not exist and for what is out of reach.
fn unknown<'a>(noun: &str, name: &str, real: impl IntoIterator<Item = &'a str>) -> String {
    format!("There is no {noun} `{}`: {}", one_line(name, 200), suggest(name, real))
}

/// A skill as a model is given it: its body, then its files.
pub(super) fn unfold(skill: &Skill, input: Option<&str>) -> String {
    let mut body = match input {
        Some(input) if skill.body.contains("$ARGUMENTS") => skill.body.replace("$ARGUMENTS", input),
        Some(input) if !input.is_empty() => format!("{}\n\nInput: {input}", skill.body),
        _ => skill.body.to_string(),
    };
    if !skill.files.is_empty() {
        body += "\n\nFiles of this skill, for readResource:";
        for path in skill.files.iter().take(MAX_FILES_LISTED) {
            body += &format!("\n- {SKILL_SCHEME}{}/{path}", skill.name);
        }
        if skill.files.len() > MAX_FILES_LISTED {
            body += &format!("\n- and {} more, by their paths", skill.files.len() - MAX_FILES_LISTED);
        }
    }
    body
}

impl Reach {
    /// What `discover` finds, with a hint on the next step.
    pub async fn discover(&self, query: &Query) -> Discovered {
        let mut found = self.door().answer(query, &self.caller()).await;
        let next_steps = [
            (WORKERS, "delegate, with the best worker's id and the request as its task"),
            (SKILLS, "loadSkill, with the best skill's id"),
            (RESOURCES, "readResource, with resource://<id>"),
            (TOOLS, "callTool, with the best tool's id"),
        ];
        let listed =
            |name: &str| found.domains.iter().any(|listing| listing.domain == name && !listing.entries.is_empty());
        let next_steps: Vec<&str> =
            next_steps.into_iter().filter(|(domain, _)| listed(domain)).map(|(_, step)| step).collect();
        let narrowed = query.need().is_some() || !query.tags.is_empty();
        if !next_steps.is_empty() {
            found.hint =
                Some(format!("Do not answer from this list. Make a tool call now: {}.", next_steps.join("; or ")));
        } else if narrowed && !found.domains.is_empty() && found.entries().next().is_none() {
            found.hint = Some("Nothing matched. Try other words, or call discover with no arguments.".to_owned());
        }
        found
    }

    /// The result of `discover`: one JSON object that a model may be sent.
    pub async fn call_discover(&self, arguments: &Value) -> Result<String, String> {
        let query = Query::deserialize(arguments).map_err(|fault| format!("Wrong arguments for discover: {fault}."))?;
        Ok(self.discover(&query).await.into_json_within(MAX_TOOL_RESULT_BYTES))
    }

    /// The result of `loadSkill`.
    pub fn call_load_skill(&self, arguments: &Value) -> Result<String, String> {
        let name = text(arguments, "name");
        match self.skill(name) {
            Some(skill) => Ok(unfold(skill, Some(text(arguments, "input")))),
            None if self.active_skills().any(|skill| *skill.name == *name) => {
                Err(format!("The skill `{name}` is already in your system context: follow it there."))
            }
            None => Err(unknown("skill", name, self.skills().map(|skill| &*skill.name))),
        }
    }

    pub(super) fn invoked_skills(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.situation.invoked.iter().filter_map(|name| self.invocable_skills().find(|skill| *skill.name == **name))
    }

    /// The result of `readResource`, or the file that holds it.
    pub fn call_read_resource(&self, arguments: &Value) -> Result<Reading, String> {
        let uri = text(arguments, "uri").trim();
        let offset = arguments["offset"].as_f64().unwrap_or_default() as usize;
        if let Some(rest) = uri.strip_prefix(SKILL_SCHEME) {
            let (name, path) = rest.split_once('/').unwrap_or((rest, ""));
            let in_context = || self.active_skills().chain(self.invoked_skills()).find(|skill| *skill.name == *name);
            let Some(skill) = self.skill(name).or_else(in_context) else {
                return Err(unknown(
                    "skill",
                    name,
                    self.skills().chain(self.active_skills()).map(|skill| &*skill.name),
                ));
            };
            let path = path.trim_start_matches("./");
            return match skill.files.iter().any(|file| file == path) {
                true => Ok(Reading::File(skill.clone(), path.to_owned(), offset)),
                false => Err(unknown("file of that skill named", path, skill.files.iter().map(String::as_str))),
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
        let (id, task) = (text(arguments, "worker"), text(arguments, "task"));
        let worker =
            self.delegate(id).ok_or_else(|| unknown("worker", id, self.delegates().into_iter().map(|p| p.id())))?;
        worker.check_task(task).map(|()| (worker, task))
    }
}

impl Profile {
    /// Says why `task` is no task for it.
    pub fn check_task(&self, task: &str) -> Result<(), String> {
        match &self.input {
            Some(schema) => schema.read(task).map(drop).map_err(|fault| {
                format!(
                    "the task for `{}` must be JSON that satisfies its `input` schema, but {fault}. The schema: {}",
                    self.id(),
                    schema.json()
                )
            }),
            None if task.trim().is_empty() => Err(format!("the task for `{}` is empty", self.id())),
            None => Ok(()),
        }
    }
}
