//! The one version of its instructions that a run keeps from start to end. All else in its reach is read live.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use workforce_roster::Skill;

use super::Reach;
use super::calls::text;
use super::skill_text::unfold;
use super::version::TextVersion;
use crate::catalog::Profile;
use crate::model::{Message, ToolCall};
use crate::tool::names::LOAD_SKILL;
use crate::wording;

/// What a run is told to do, beside its task.
#[derive(Clone, Default)]
pub struct Instructions {
    /// Its team's body and its worker's.
    pub body: Arc<str>,
    /// The skills in its system prompt.
    pub active_skills: Vec<Arc<Skill>>,
    /// The skills that earlier turns of its conversation loaded, and that are still in reach.
    pub earlier_skills: Vec<Arc<Skill>>,
}

/// The skills of [`Instructions`], as a run's row names them. The inventory has their texts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PinnedSkills {
    /// Those in its system prompt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub active: Vec<TextVersion>,
    /// Those of earlier turns.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<TextVersion>,
}

impl Reach {
    /// The instructions of a run that starts now, after the messages `history`.
    pub fn instructions(&self, history: &[Message]) -> Instructions {
        let mut earlier_skills: Vec<Arc<Skill>> = Vec::new();
        let mut add = |skill: Option<&Arc<Skill>>| {
            earlier_skills.extend(skill.filter(|new| earlier_skills.iter().all(|old| old.id != new.id)).cloned());
        };
        for message in history {
            match message {
                Message::User(user) if user.skill.is_some() => {
                    add(self.invocable_skills().find(|skill| user.skill.as_deref() == Some(&*skill.name)));
                }
                Message::Assistant(reply) => {
                    for name in loads(&reply.calls).map(|call| text(&call.arguments, "name")) {
                        add(self.skill(name).or_else(|| self.active_skills().find(|skill| skill.is_called(name))));
                    }
                }
                _ => {}
            }
        }
        let body = self.profile.worker.instructions.clone();
        Instructions { body, active_skills: self.active_skills().cloned().collect(), earlier_skills }
    }
}

fn loads(calls: &[ToolCall]) -> impl Iterator<Item = &ToolCall> {
    calls.iter().filter(|call| call.name == LOAD_SKILL)
}

impl Instructions {
    /// How a run's row names these skills.
    pub fn pinned_skills(&self) -> PinnedSkills {
        let versions = |skills: &[Arc<Skill>]| skills.iter().map(|it| TextVersion::new(&it.id, it.digest())).collect();
        PinnedSkills { active: versions(&self.active_skills), earlier: versions(&self.earlier_skills) }
    }

    /// Gives each skill in `history` the text that it has here, so that an edit or a rollback reaches a conversation
    /// at its next turn. `redact` hides secrets.
    pub fn refresh(&self, history: &mut [Message], reader: &Profile, redact: impl Fn(&mut String)) {
        let text_of = |name: &str, input: &str| {
            let skill = self.earlier_skills.iter().find(|skill| skill.is_called(name));
            let mut text =
                skill.map_or_else(|| wording::skill_withdrawn(name), |skill| unfold(skill, Some(input), reader));
            redact(&mut text);
            text
        };
        let mut calls: Vec<ToolCall> = Vec::new();
        for message in history {
            match message {
                Message::User(user) => {
                    let Some(name) = &user.skill else { continue };
                    let invoked = wording::invoked_skill(name, &text_of(name, user.skill_input()));
                    if !user.note.as_ref().is_some_and(|note| note.ends_with(&invoked)) {
                        user.note = Some(invoked);
                    }
                }
                Message::Assistant(reply) => calls = loads(&reply.calls).cloned().collect(),
                Message::Tool(result) if !result.is_error => {
                    let Some(call) = calls.iter().find(|call| call.id == result.call_id) else { continue };
                    let name = text(&call.arguments, "name");
                    let input = text(&call.arguments, "input");
                    if !result.content.starts_with(&wording::skill_already_loaded(name, "")) {
                        result.content = text_of(name, input);
                    }
                }
                Message::Tool(_) => {}
            }
        }
    }
}
