//! Explanations for the operator: why something is out of reach, and why it matched a request. No model sees them.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use workforce_roster::{CatalogContext, Resource, Skill};
use workforce_search::terms;

use super::Reach;
use crate::catalog::Profile;
use crate::discovery::indexes::own_name;
use crate::discovery::{Entry, RESOURCES, SKILLS, WORKERS, skill_purpose};
use crate::reach::World;

/// What takes something out of a reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// The worker's file names others of its kind.
    NotNamed,
    /// The worker is another product's agent, whose tools leave out the one that delegates.
    NoAgentTool,
    /// The worker cannot discover its domain, and does not name it.
    NoDomain,
    /// It holds a tool with side effects that the worker lacks.
    SideEffects,
    /// Its own file hides it from models.
    Hidden,
    /// Its `callers`, or its team's, leave the worker out.
    NotACaller,
    /// The worker's flow is not granted it.
    NotGranted,
    /// Another worker hired it.
    OthersHire,
    /// It registered itself, and the flow has not opted in to it.
    NodeNotOptedIn,
    /// The limits leave no room for delegation.
    Limit,
    /// The worker has no `loadSkill`.
    NoLoader,
    /// A nearer skill has its name.
    Shadowed,
    /// It is in the folder of another team or worker.
    OtherFolder,
}

impl Rule {
    /// The rule as an author would put it, for a thing of `domain`.
    pub fn describe(self, domain: &str) -> String {
        let key = match domain {
            WORKERS => "delegates",
            SKILLS => "skills.allowed",
            other => other,
        };
        match self {
            Self::NotNamed => format!("Not named by `{key}`."),
            Self::NoAgentTool => "Its file gives it no `Agent` tool. Add that to `tools`, and deny it nowhere.".into(),
            Self::NoDomain => format!("It cannot discover `{domain}`, and has no `{key}` that names them."),
            Self::SideEffects => "They hold a tool with side effects that it lacks. Name them in `delegates`.".into(),
            Self::Hidden if domain == RESOURCES => "Their files set `llmReadable: false`.".into(),
            Self::Hidden => "Their files set `disable-model-invocation`.".into(),
            Self::NotACaller => "Their `callers`, or their team's, leave this worker out.".into(),
            Self::NotGranted => "The app does not grant them to its flow.".into(),
            Self::OthersHire => "Another worker hired them.".into(),
            Self::NodeNotOptedIn => "They are nodes that `delegates` under `[nodes]` does not name.".into(),
            Self::Limit => "The limits leave no room for delegation.".into(),
            Self::NoLoader => "`skills.dynamicActivation` is off, in its file or its flow.".into(),
            Self::Shadowed => "A nearer skill has the same name.".into(),
            Self::OtherFolder => "They are in the folder of another team or worker.".into(),
        }
    }
}

/// One thing that a worker cannot reach.
pub struct Exclusion<'a> {
    /// `workers`, `skills` or `resources`.
    pub domain: &'static str,
    /// Its id, as the operator sees it.
    pub id: &'a str,
    /// The first rule that removes it.
    pub rule: Rule,
}

impl Reach {
    /// Everything that is out of reach, but for the worker itself and the skills that its prompt already holds.
    ///
    /// What is out is read from the reach itself, so the two cannot differ. The rules only give the reason.
    pub fn exclusions(&self) -> impl Iterator<Item = Exclusion<'_>> {
        let roster = &self.world.catalog.roster;
        let is_out = |other: &&Arc<Profile>| other.id() != self.profile.id() && self.delegate(other.id()).is_none();
        let workers = self.world.staff.iter().filter(is_out);
        let workers = workers.map(|other| Exclusion { domain: WORKERS, id: other.id(), rule: self.worker_rule(other) });
        let skills = roster.skills.iter().filter(|skill| {
            !self.skill(&skill.name).into_iter().chain(self.active_skills()).any(|held| Arc::ptr_eq(held, skill))
        });
        let skills = skills.map(|skill| Exclusion { domain: SKILLS, id: &skill.id, rule: self.skill_rule(skill) });
        let resources = roster.resources.iter().filter(|resource| self.resource(&resource.id).is_none());
        let resources = resources.map(|it| Exclusion { domain: RESOURCES, id: &it.id, rule: self.resource_rule(it) });
        workers.chain(skills).chain(resources)
    }

    fn worker_rule(&self, other: &Profile) -> Rule {
        let profile = &self.profile;
        let grant = &self.profile.flow.flow.parts.delegation;
        let names_nobody = profile.policy.delegates.as_ref().is_some_and(|named| named.iter().next().is_none());
        match () {
            () if profile.may_delegate_to(other) => Rule::Limit,
            () if other.hirer().is_some() => Rule::OthersHire,
            () if other.worker.disable_model_invocation => Rule::Hidden,
            () if !other.admits(profile) => Rule::NotACaller,
            () if !grant.as_ref().is_some_and(|grant| grant.allows(other.id())) => Rule::NotGranted,
            () if profile.file_admits(other) && other.remote.is_some() => Rule::NodeNotOptedIn,
            () if profile.file_admits(other) => Rule::NotGranted,
            () if profile.worker.imported && names_nobody => Rule::NoAgentTool,
            () if profile.policy.delegates.is_some() => Rule::NotNamed,
            () if profile.policy.guards.denied_workers.matches(other.id()) => Rule::NotNamed,
            () if !profile.sees(WORKERS) => Rule::NoDomain,
            () => Rule::SideEffects,
        }
    }

    fn skill_rule(&self, skill: &Arc<Skill>) -> Rule {
        let profile = &self.profile;
        let skills = &self.library().skills;
        let nearest = skills.nearest(&skill.name, &profile.scopes).map(|number| &skills.items[number]);
        match () {
            () if !profile.scopes.contains(&skill.scope) => Rule::OtherFolder,
            () if !nearest.is_some_and(|nearest| Arc::ptr_eq(nearest, skill)) => Rule::Shadowed,
            () if skill.disable_model_invocation => Rule::Hidden,
            () if !profile.is_granted(skill) => Rule::NotGranted,
            () if !profile.is_allowed(skill) => Rule::NotNamed,
            () => Rule::NoLoader,
        }
    }

    fn resource_rule(&self, resource: &Resource) -> Rule {
        let profile = &self.profile;
        let grant = &self.profile.flow.flow.parts.resources;
        match () {
            () if !profile.scopes.contains(&resource.scope) => Rule::OtherFolder,
            () if !resource.llm_readable => Rule::Hidden,
            () if !grant.as_ref().is_some_and(|grant| grant.allows(&resource.id)) => Rule::NotGranted,
            () if profile.policy.resources.is_some() => Rule::NotNamed,
            () => Rule::NoDomain,
        }
    }

    /// This reach as it would be if the file set `skills.catalogContext` to `setting`.
    #[must_use]
    pub fn with_catalog_context(&self, setting: CatalogContext) -> Self {
        let mut reach = self.clone();
        Arc::make_mut(&mut Arc::make_mut(&mut reach.profile).policy).skills.catalog_context = Some(setting);
        reach
    }
}

/// One word of a request, and where an entry holds it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TermMatch {
    /// The word as it was typed.
    pub word: String,
    /// Of `id`, `description`, `tags` and `examples`, those that hold one of its terms.
    pub fields: Vec<&'static str>,
}

impl World {
    /// Where `entry` of `domain`, which was listed to `reach` or else to the operator, holds each word of `need`.
    /// Stop words are left out.
    pub fn term_matches(&self, reach: Option<&Reach>, domain: &str, entry: &Entry, need: &str) -> Vec<TermMatch> {
        let fields = |id: &str, description: &str, tags: &[String], examples: &[String]| {
            let tags = terms(&tags.join("\n"));
            let examples = terms(&examples.join("\n"));
            [("id", terms(id)), ("description", terms(description)), ("tags", tags), ("examples", examples)]
        };
        let roster = &self.catalog.roster;
        let declared = match domain {
            WORKERS => self.profile(&entry.id).map(|profile| {
                fields(profile.id(), &profile.worker.description, &profile.worker.tags, &profile.worker.examples)
            }),
            SKILLS => reach
                .map_or_else(|| roster.skills.iter().find(|it| *it.id == *entry.id), |reach| reach.skill(&entry.id))
                .map(|skill| fields(&skill.name, &skill_purpose(skill), &skill.tags, &skill.examples)),
            RESOURCES => self.catalog.library.resources.find(&entry.id).map(|number| {
                let resource = &roster.resources[number];
                fields(own_name(resource), &resource.description, &resource.tags, &[])
            }),
            _ => None,
        };
        let declared = declared.unwrap_or_else(|| fields(&entry.id, &entry.purpose, &entry.tags, &entry.examples));
        let content = entry.excerpt.as_deref().map(|excerpt| ("content", terms(excerpt)));
        let fields: Vec<_> = declared.into_iter().chain(content).collect();
        let matched = |word: &str| {
            let wanted = Some(terms(word)).filter(|wanted| !wanted.is_empty())?;
            let holding = fields.iter().filter(|(_, held)| wanted.iter().any(|term| held.contains(term)));
            let word = word.trim_matches(|character: char| character.is_ascii_punctuation()).to_owned();
            Some(TermMatch { word, fields: holding.map(|(field, _)| *field).collect() })
        };
        need.split_whitespace().filter_map(matched).collect()
    }
}
