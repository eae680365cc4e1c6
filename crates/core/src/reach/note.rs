//! The note that follows a request: the date, and whatever in reach matches the request.

use jiff::ZonedDateTime;
use serde_json::json;
use workforce_roster::CatalogContext;

use super::prompt::{list, paragraphs, worker_line};
use super::skill_text::unfold;
use super::{Placement, Reach};
use crate::catalog::RESOURCE_SCHEME;
use crate::catalog::profile::catalog_line;
use crate::discovery::{BUILT_IN_DOMAINS, Door, MEMORIES, Query};
use crate::model::UserMessage;
use crate::wording;

/// How many skills, or workers, are suggested when their list is too long for the prompt.
pub const SHORTLIST_LENGTH: usize = 5;
/// How many passages may follow a request.
const MAX_PASSAGES: usize = 3;

impl Reach {
    /// The message that asks it `text`. If a person wrote it, a leading `/name` invokes that skill.
    pub async fn user_message(&self, text: &str, from_person: bool) -> UserMessage {
        let mut message = UserMessage::new(text);
        let mut note = vec![wording::note_opening(ZonedDateTime::now().date())];
        if let Some(command) = text.trim_start().strip_prefix('/').filter(|_| from_person) {
            let (name, input) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
            if let Some(skill) = self.invocable_skill(name) {
                note.push(wording::invoked_skill(&skill.name, &unfold(skill, Some(input.trim()), &self.profile)));
                message.skill = Some(skill.name.to_string());
            }
        }
        // A worker whose replies are made by rule would never read the matches.
        if message.skill.is_none() && self.profile.thinks() {
            note.push(self.matching_memories(text).await);
            note.push(self.matching_skills(text).await);
            note.push(self.matching_workers(text).await);
            note.push(self.matching_passages(text, &mut message.passages).await);
            note.push(self.advice(text, !message.passages.is_empty()).await);
        }
        message.note = Some(paragraphs(note));
        message
    }

    /// Each is quoted as JSON, so that none can pass for the framework's own words.
    async fn matching_memories(&self, request: &str) -> String {
        let is_shown = self.profile.catalog_context() != CatalogContext::Hidden;
        let Some(source) = self.memories().filter(|_| is_shown) else { return String::new() };
        let sources = [(MEMORIES.to_owned(), vec![source.clone()])].into();
        let door = Door { sources, ranker: self.world.catalog.grants.ranker.clone(), ..Door::default() };
        let found = door.answer(&Query::search(request).page(0, SHORTLIST_LENGTH), &self.caller()).await;
        list(
            wording::MEMORIES_HEADING,
            found.entries().map(|memory| format!("- {}: {}", memory.id, json!(memory.purpose))),
        )
    }

    async fn matching_skills(&self, request: &str) -> String {
        let Some(loadable) = self.loadable_set().filter(|_| self.skill_placement() == Some(Placement::Shortlist))
        else {
            return String::new();
        };
        let skills = &self.library().skills;
        let ranking = self.library().skill_index.get().find(request, loadable, SHORTLIST_LENGTH).await;
        let hits = ranking.fitting();
        list(wording::MATCHING_SKILLS_HEADING, hits.iter().map(|hit| catalog_line(&skills.items[hit.document])))
    }

    async fn matching_workers(&self, request: &str) -> String {
        if self.worker_placement() != Some(Placement::Shortlist) {
            return String::new();
        }
        let ranked = self.rank_delegates(request, SHORTLIST_LENGTH).await;
        list(wording::MATCHING_WORKERS_HEADING, ranked.into_iter().map(|worker| worker_line(worker)))
    }

    /// The passages that match `request` well. The ids of their resources are added to `quoted`.
    async fn matching_passages(&self, request: &str, quoted: &mut Vec<String>) -> String {
        if !self.quotes_passages() {
            return String::new();
        }
        let mut passages = Vec::new();
        for (resource, hit) in self.passages(request, MAX_PASSAGES).await {
            // Its caller chose it for this task, so its best passage needs less to go on.
            let is_delegates_best = passages.is_empty() && !self.context.chain.is_empty();
            if !hit.matches_well && !is_delegates_best {
                continue;
            }
            passages.push(wording::passage(&format!("{RESOURCE_SCHEME}{}", resource.id), hit.offset, &hit.excerpt));
            if !quoted.iter().any(|id| **id == *resource.id) {
                quoted.push(resource.id.to_string());
            }
        }
        if passages.is_empty() {
            String::new()
        } else {
            paragraphs([wording::PASSAGES_HEADING.to_owned(), paragraphs(passages)])
        }
    }

    /// Small models answer from nothing, unless the last thing that they read says what else they can do.
    async fn advice(&self, request: &str, has_passages: bool) -> String {
        let placements = [self.worker_placement(), self.skill_placement(), self.resource_placement()];
        let knows_colleagues = matches!(placements[0], Some(Placement::Prompt | Placement::Shortlist));
        if knows_colleagues && !has_passages && self.is_for_a_colleague(request).await {
            return wording::SHOULD_DELEGATE.to_owned();
        }
        let has_more_behind_door = placements.iter().flatten().any(|placement| *placement != Placement::Prompt)
            || self.searchable_memories().is_some()
            || self.are_behind_the_door(&self.held_tools())
            || self.domains().iter().any(|domain| !BUILT_IN_DOMAINS.contains(&domain.as_str()));
        let mut advice = Vec::new();
        if has_passages {
            advice.push(wording::USE_PASSAGES);
        }
        if knows_colleagues {
            advice.push(wording::MAY_DELEGATE);
        }
        if has_more_behind_door {
            advice.push(wording::MAY_DISCOVER);
        }
        if !advice.is_empty() {
            advice.push(wording::NO_GUESSING);
        }
        advice.join(" ")
    }

    /// Whether it has no tool to do `request` with, and no better claim to it than a colleague.
    async fn is_for_a_colleague(&self, request: &str) -> bool {
        if !self.held_tools().is_empty() {
            return false;
        }
        let own_fit = self.own_fit(request).await;
        let best = self.world.index().find(request, &self.delegate_set(), 1).await.hits.first().map(|hit| hit.fit);
        // A delegate that passed on whatever it did not recognise would send tasks round in circles.
        let is_top = self.context.chain.is_empty();
        best.is_some_and(|fit| fit > own_fit) || (is_top && own_fit == 0.0)
    }
}
