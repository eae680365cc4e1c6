//! Reach: the one value that the prompt, the door and every tool are views of.

mod calls;
pub(crate) mod collections;
mod explain;
mod guards;
mod instructions;
mod note;
mod offer;
mod placement;
pub(crate) mod prompt;
pub mod routing;
mod skill_text;
mod toolbox;
mod version;
mod world;

use std::fmt;
use std::sync::Arc;

pub use workforce_roster::SKILL_SCHEME;
use workforce_roster::{ApprovalRule, Patterns, Resource, Skill};
use workforce_search::{PassageHit, Subset};

pub use self::calls::Reading;
pub use self::explain::{Exclusion, Rule, TermMatch};
pub use self::instructions::{Instructions, PinnedSkills};
pub use self::note::SHORTLIST_LENGTH;
pub use self::offer::{AcceptedCall, staffing_tools};
pub use self::skill_text::with_arguments;
pub use self::toolbox::{MAX_TOOL_BYTES_IN_PROMPT, MAX_TOOLS_IN_PROMPT};
pub use self::version::{TextVersion, WorkerVersion};
pub use self::world::World;
use crate::caller::{Caller, Principal};
use crate::catalog::Profile;
use crate::catalog::library::Library;
use crate::catalog::profile::SkillSet;
use crate::discovery::{MEMORIES, Source};
use crate::reach::world::position;
use crate::tool::Handler;
use crate::wording::Placement;

/// Where a run stands, as far as that bears on its reach.
#[derive(Clone, Default)]
pub struct RunContext {
    /// Whom it is for.
    pub principal: Principal,
    /// What lists a user's memories.
    pub memories: Option<Arc<dyn Source>>,
    /// The workers that delegated to it, from the top down.
    pub chain: Vec<String>,
    /// Whether the limit on depth or on runs has been reached.
    pub at_delegation_limit: bool,
    /// The skills that a person invoked with `/name`, whose bundled files it may then read.
    pub invoked: Vec<String>,
    /// The skills that this turn has loaded, or was started with.
    pub loaded: Vec<String>,
    /// The patterns of `approve` in the files of the workers above it.
    pub approve: Vec<String>,
    /// And their rules.
    pub approve_when: Vec<ApprovalRule>,
    /// Whether its conversation has images or PDFs.
    pub has_attachments: bool,
}

/// All that one worker can use at one moment.
#[derive(Clone)]
pub struct Reach {
    world: Arc<World>,
    profile: Arc<Profile>,
    context: RunContext,
    /// The worker left while it was running. It may finish its answer, with nothing in reach.
    withdrawn: bool,
}

impl fmt::Debug for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reach").field("worker", &self.profile.id()).finish_non_exhaustive()
    }
}

impl Reach {
    /// The reach in `world` of the worker that `profile` is, or once was.
    pub fn new(world: Arc<World>, profile: &Arc<Profile>, context: RunContext) -> Self {
        let present = world
            .profile(profile.id())
            .filter(|present| {
                let hirer = profile.hirer().map(|id| world.profile(id).map_or(id, |hirer| hirer.id()));
                (present.hirer(), present.remote.is_some()) == (hirer, profile.remote.is_some())
            })
            .cloned();
        Self { withdrawn: present.is_none(), profile: present.unwrap_or_else(|| profile.clone()), world, context }
    }

    /// The reach of a caller from outside: the published workers, and the skills and resources of the org.
    pub fn outside(world: Arc<World>) -> Self {
        Self { profile: world.catalog.outsider.clone(), world, context: RunContext::default(), withdrawn: false }
    }

    /// The world that it was read from.
    pub fn world(&self) -> &Arc<World> {
        &self.world
    }

    /// The worker as it is now.
    pub fn profile(&self) -> &Arc<Profile> {
        &self.profile
    }

    /// The worker, as models, tools and sources are told of it.
    pub fn caller(&self) -> Caller {
        self.profile.caller(self.context.chain.clone(), self.context.principal.clone())
    }

    fn library(&self) -> &Library {
        &self.world.catalog.library
    }

    fn domains(&self) -> &[String] {
        if self.withdrawn { &[] } else { &self.profile.domains }
    }

    fn sees(&self, domain: &str) -> bool {
        !self.withdrawn && self.profile.sees(domain)
    }

    /// The memories of its user, if it holds `remember`.
    fn memories(&self) -> Option<&Arc<dyn Source>> {
        let remembers = || self.held_tools().iter().any(|tool| matches!(tool.handler, Handler::Remember));
        self.context.memories.as_ref().filter(|_| self.context.principal.user.is_some() && remembers())
    }

    /// The same, if they are behind its door.
    fn searchable_memories(&self) -> Option<&Arc<dyn Source>> {
        self.memories().filter(|_| self.profile.may_see(MEMORIES) && !self.sees(MEMORIES))
    }

    fn delegate_set(&self) -> Arc<Subset> {
        if self.withdrawn || self.context.at_delegation_limit || self.skill_denies("delegate") {
            return Arc::default();
        }
        self.world.delegates_of(&self.profile)
    }

    fn skill_set(&self) -> Option<&SkillSet> {
        (!self.withdrawn).then(|| self.profile.skills(self.library()))
    }

    fn loadable_set(&self) -> Option<&Arc<Subset>> {
        self.skill_set().filter(|_| !self.skill_denies("loadSkill")).map(|skills| &skills.loadable)
    }

    fn resource_set(&self) -> Option<&Arc<Subset>> {
        (!self.withdrawn).then(|| self.profile.resources(self.library()))
    }

    /// The workers that `delegate` accepts, in order of id.
    pub fn delegates(&self) -> Vec<&Arc<Profile>> {
        self.delegate_set().iter().map(|number| &self.world.staff[number]).collect()
    }

    /// The worker `id`, if `delegate` accepts it.
    pub fn delegate(&self, id: &str) -> Option<&Arc<Profile>> {
        let number = self.world.number_of(id)?;
        self.delegate_set().contains(number).then(|| &self.world.staff[number])
    }

    /// The delegates that fit `need`, best first. There are none if even the best is a weak match.
    pub async fn rank_delegates(&self, need: &str, most: usize) -> Vec<&Arc<Profile>> {
        let ranking = self.world.index().find(need, &self.delegate_set(), most).await;
        ranking.fitting().iter().map(|hit| &self.world.staff[hit.document]).collect()
    }

    /// The `fit` that others would find in this worker for `need`.
    pub async fn own_fit(&self, need: &str) -> f32 {
        let own = Subset::of(self.world.staff.len(), position(&self.world.staff, self.profile.id()));
        self.world.index().find(need, &own, 1).await.hits.first().map_or(0.0, |hit| hit.fit)
    }

    /// The skills that `loadSkill` accepts, in order of name.
    pub fn skills(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.loadable_set().into_iter().flat_map(|set| set.iter()).map(|number| &self.library().skills.items[number])
    }

    /// The skill `name`, if `loadSkill` accepts it.
    pub fn skill(&self, name: &str) -> Option<&Arc<Skill>> {
        let skills = &self.library().skills;
        let number = skills.nearest(name, &self.profile.scopes)?;
        self.loadable_set()?.contains(number).then(|| &skills.items[number])
    }

    /// The skills that are always in its prompt.
    pub fn active_skills(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.skill_set().into_iter().flat_map(|set| &set.active).map(|&number| &self.library().skills.items[number])
    }

    /// The skills that a person may invoke with `/name`, those hidden from models included.
    pub fn invocable_skills(&self) -> impl Iterator<Item = &Arc<Skill>> {
        let skills = &self.library().skills;
        let near = skills.unshadowed(&self.profile.scopes).map(|number| &skills.items[number]);
        near.filter(|skill| !self.withdrawn && skill.user_invocable && self.profile.is_allowed(skill))
    }

    /// The skill that `/name` invokes. One of a plugin's goes by its bare name too, if no other has that.
    pub fn invocable_skill(&self, name: &str) -> Option<&Arc<Skill>> {
        let called: Vec<_> = self.invocable_skills().filter(|skill| skill.is_called(name)).collect();
        called.iter().find(|skill| *skill.name == *name || called.len() == 1).copied()
    }

    /// The skills whose files it may read.
    pub fn skills_in_reach(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.skills().chain(self.active_skills()).chain(self.invoked_skills())
    }

    /// The resources that `readResource` accepts, in order of id.
    pub fn resources(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.resource_set().into_iter().flat_map(|set| set.iter()).map(|number| &self.library().resources.items[number])
    }

    /// The resource `id`, if `readResource` accepts it.
    pub fn resource(&self, id: &str) -> Option<&Arc<Resource>> {
        let resources = &self.library().resources;
        let number = resources.find(id)?;
        self.resource_set()?.contains(number).then(|| &resources.items[number])
    }

    /// The `most` passages of its resources that match `need` best, each with its resource.
    pub async fn passages(&self, need: &str, most: usize) -> Vec<(&Arc<Resource>, PassageHit)> {
        let Some(readable) = self.resource_set().filter(|readable| !readable.is_empty()) else { return Vec::new() };
        let library = self.library();
        let hits = library.resource_index.get().await.best_passages(need, readable, most).await;
        hits.into_iter().map(|hit| (&library.resources.items[hit.document], hit)).collect()
    }

    /// The passage of the resource `id` that matches `need` best, scored among all its resources.
    pub async fn passage_of(&self, id: &str, need: &str) -> Option<PassageHit> {
        let library = self.library();
        let number = library.resources.find(id)?;
        library.resource_index.get().await.search(need, self.resource_set()?).await.best_passage_of(number)
    }

    /// The patterns of `approve` that bind the runs which it starts: its own, and those that bind it.
    pub fn approve_for_delegates(&self) -> Vec<String> {
        let mut patterns: Vec<String> = self.approve_patterns().iter().map(str::to_owned).collect();
        // A delegate does not have the skill, but must not be a way around it.
        for guards in self.skill_guards() {
            patterns.extend(guards.denied_tools.iter().map(str::to_owned));
            let of_files = [&guards.denied_reads, &guards.denied_writes].iter().any(|paths| !paths.is_empty());
            if of_files {
                patterns.extend(["readFile", "searchFiles", "writeFile", "editFile"].map(str::to_owned));
            }
            if of_files || !guards.denied_commands.is_empty() {
                patterns.push("shell".to_owned());
            }
        }
        patterns.sort();
        patterns.dedup();
        patterns
    }

    /// The rules of `approve` in its own file, and in the files of the workers above it, then or now.
    pub fn approval_rules(&self) -> Vec<ApprovalRule> {
        let above = self.context.chain.iter().filter_map(|id| self.world.profile(id));
        let mut rules = self.context.approve_when.clone();
        for rule in above.chain([&self.profile]).flat_map(|profile| &profile.policy.approve_when) {
            if !rules.contains(rule) {
                rules.push(rule.clone());
            }
        }
        rules
    }

    /// The patterns of `approve` in its own file, and in the files of the workers above it, then or now.
    fn approve_patterns(&self) -> Patterns {
        let above = self.context.chain.iter().filter_map(|id| self.world.profile(id));
        let in_files = above.chain([&self.profile]).flat_map(|profile| profile.policy.approve.iter());
        let in_skills = self.skill_guards().flat_map(|guards| guards.approve.iter());
        in_files.chain(in_skills).chain(self.context.approve.iter().map(String::as_str)).collect()
    }
}
