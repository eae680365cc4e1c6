//! The system prompt.

use workforce_roster::{Resource, Routing};

use super::skill_text::unfold;
use super::{Instructions, Placement, Reach};
use crate::catalog::profile::catalog_line;
use crate::catalog::{Profile, RESOURCE_SCHEME};
use crate::discovery::MAX_PURPOSE_CHARS;
use crate::model::Request;
use crate::schema::Schema;
use crate::text::one_line;
use crate::wording;

/// `lines` under `heading`, or nothing if there are none.
pub(super) fn list(heading: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: Vec<String> = lines.collect();
    if lines.is_empty() { String::new() } else { format!("{heading}\n{}", lines.join("\n")) }
}

pub(crate) fn worker_line(worker: &Profile) -> String {
    let line = format!("- {}: {}", worker.id(), one_line(&worker.worker.description, MAX_PURPOSE_CHARS));
    match &worker.input {
        Some(schema) => wording::with_input_schema(&line, schema.json()),
        None => line,
    }
}

fn resource_line(resource: &Resource) -> String {
    format!("- {RESOURCE_SCHEME}{}: {}", resource.id, one_line(&resource.description, MAX_PURPOSE_CHARS))
}

pub(super) fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n")
}

impl Reach {
    /// The system prompt of a run with these instructions and this output schema. It changes only when reach does.
    pub fn system_prompt(&self, instructions: &Instructions, output: Option<&Schema>) -> String {
        let profile = &self.profile;
        let mut parts = vec![match (instructions.body.trim(), &profile.worker.plugin) {
            ("", _) => wording::role(profile.id(), &profile.worker.description),
            (_, Some(plugin)) => plugin.fill(&instructions.body),
            _ => instructions.body.to_string(),
        }];
        if profile.routing == Some(Routing::Judgment) && !self.delegate_set().is_empty() {
            parts.push(wording::coordinator(self.fallback().map(|fallback| fallback.id())));
        }
        parts.extend(self.sections());
        parts.extend(self.server_instructions());
        parts.extend(
            instructions
                .active_skills
                .iter()
                .map(|skill| wording::active_skill(&skill.name, &unfold(skill, None, profile))),
        );
        if self.skill_placement() == Some(Placement::Prompt) {
            parts.push(list(wording::SKILLS_HEADING, self.skills().map(|skill| catalog_line(skill))));
        }
        if self.worker_placement() == Some(Placement::Prompt) {
            parts.push(list(wording::WORKERS_HEADING, self.delegates().into_iter().map(|other| worker_line(other))));
        }
        if self.resource_placement() == Some(Placement::Prompt) {
            parts.push(list(wording::RESOURCES_HEADING, self.resources().map(|resource| resource_line(resource))));
        }
        parts.extend(output.map(|schema| wording::output_schema(schema.json())));
        paragraphs(parts)
    }

    /// What each MCP server says of its tools, if the worker holds any of those.
    fn server_instructions(&self) -> Vec<String> {
        let holds_one_of = |server: &str| {
            let prefix = crate::tool::names::server_prefix(server);
            self.held_tools().iter().any(|tool| tool.spec.name.starts_with(&prefix))
        };
        let said = self.world.remote_state.instructions.iter().filter(|(server, _)| holds_one_of(server));
        said.map(|(server, text)| wording::server_instructions(server, text)).collect()
    }

    /// What the capabilities of its flow add to its prompt.
    pub fn sections(&self) -> Vec<String> {
        if self.withdrawn { Vec::new() } else { self.profile.sections(&self.context.principal) }
    }

    /// What its model would be sent now, before any message.
    pub fn opening_request(&self) -> Request {
        let system = self.system_prompt(&self.instructions(&[]), self.profile.output.as_ref());
        Request { system, tools: self.tool_specs(), ..Request::default() }
    }
}
