//! The system prompt, and the note that follows a user's message.

use workforce_roster::Routing;

use super::calls::unfold;
use super::{Reach, SkillListing};
use crate::catalog::RESOURCE_SCHEME;
use crate::catalog::profile::catalog_line;
use crate::door::{BUILT_IN_DOMAINS, MAX_PURPOSE_CHARS, RESOURCES, WORKERS};
use crate::schema::Schema;
use crate::text::one_line;
use crate::{Request, UserMessage};

/// How many skills are suggested after a user's message when the catalog is too large for the prompt.
pub const SHORTLIST_LENGTH: usize = 5;
/// What stands above a list of skills, in the prompt or after a message.
pub const CATALOG_HEADING: &str = "Skills that you can load with loadSkill:";
/// What stands above the prompt's list of workers.
pub const WORKERS_HEADING: &str = "Workers that you can delegate to:";
/// What stands above the prompt's list of resources.
pub const RESOURCES_HEADING: &str = "Resources that you can read with readResource:";

fn list(heading: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: Vec<String> = lines.collect();
    if lines.is_empty() { String::new() } else { format!("{heading}\n{}", lines.join("\n")) }
}

fn line(name: &str, purpose: &str) -> String {
    format!("- {name}: {}", one_line(purpose, MAX_PURPOSE_CHARS))
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n")
}

impl Reach {
    /// The system prompt of a run with these instructions and this output schema. It changes only when reach does.
    pub fn system_prompt(&self, instructions: &str, output: Option<&Schema>) -> String {
        let profile = &self.profile;
        let mut parts = vec![match instructions.trim() {
            "" => format!("You are {}. {}", profile.id(), profile.worker.description),
            _ => instructions.to_owned(),
        }];
        if profile.routing == Some(Routing::Judgment) && !self.delegate_set().is_empty() {
            let fallback = profile.seat.fallback.as_deref().filter(|id| self.delegate(id).is_some());
            let fallback = fallback.map(|id| format!(" When none fits, use {id}.")).unwrap_or_default();
            parts.push(format!("You coordinate: delegate each request to the worker that fits it best, and pass on the answer.{fallback}"));
        }
        parts.extend(profile.sections().iter().filter(|_| !self.withdrawn).cloned());
        parts.extend(self.active_skills().map(|skill| format!("Skill {}:\n{}", skill.name, unfold(skill, None))));
        if self.skill_listing() == Some(SkillListing::Prompt) {
            parts.push(list(CATALOG_HEADING, self.skills().map(|skill| catalog_line(skill))));
        }
        if !self.sees(WORKERS) {
            let workers = self.delegates().into_iter().map(|other| line(other.id(), &other.worker.description));
            parts.push(list(WORKERS_HEADING, workers));
        }
        if !self.sees(RESOURCES) {
            let resources = self.resources().map(|r| line(&format!("{RESOURCE_SCHEME}{}", r.id), &r.description));
            parts.push(list(RESOURCES_HEADING, resources));
        }
        parts.extend(
            output.map(|schema| {
                format!("Your final answer must be JSON alone, and satisfy this schema: {}", schema.json())
            }),
        );
        paragraphs(parts)
    }

    /// What its model would be sent now, before any message.
    pub fn opening_request(&self) -> Request {
        let system = self.system_prompt(&self.profile.worker.instructions, self.profile.output.as_ref());
        Request { system, tools: self.tool_specs(), ..Request::default() }
    }

    /// The message that asks it `text`. If a person wrote it, a leading `/name` invokes that skill.
    pub async fn user_message(&self, text: &str, from_person: bool) -> UserMessage {
        let mut message = UserMessage::new(text);
        if let Some(command) = text.trim_start().strip_prefix('/').filter(|_| from_person) {
            let (name, input) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
            if let Some(skill) = self.invocable_skills().find(|skill| *skill.name == *name) {
                message.note = Some(format!("Follow the skill {name}:\n\n{}", unfold(skill, Some(input.trim()))));
                message.skill = Some(name.to_owned());
                return message;
            }
        }
        message.note = Some(paragraphs([self.shortlist(text).await, self.reminder()])).filter(|note| !note.is_empty());
        message
    }

    async fn shortlist(&self, text: &str) -> String {
        let Some(loadable) = self.loadable_set().filter(|_| self.skill_listing() == Some(SkillListing::Shortlist))
        else {
            return String::new();
        };
        let skills = &self.library().skills;
        let hits = skills.index().find(text, loadable, SHORTLIST_LENGTH).await.hits;
        list(CATALOG_HEADING, hits.iter().map(|hit| catalog_line(&skills.items[hit.document])))
    }

    /// Small models do not look for what they cannot see, unless the last thing that they read says to.
    fn reminder(&self) -> String {
        let behind_the_door = (self.sees(WORKERS) && !self.delegate_set().is_empty())
            || (self.sees(RESOURCES) && self.resources().next().is_some())
            || self.skill_listing() == Some(SkillListing::Door)
            || self.are_behind_the_door(&self.held_tools())
            || self.domains().iter().any(|domain| !BUILT_IN_DOMAINS.contains(&domain.as_str()));
        match behind_the_door {
            true => {
                "If this needs facts or work, make a tool call now: discover, with the request as its query.".to_owned()
            }
            false => String::new(),
        }
    }
}
