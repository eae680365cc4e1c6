//! All that each worker of a world can use, by itself and through its delegates.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use schemars::JsonSchema;
use serde::Serialize;
use workforce_core::reach::{Reach, RunContext, World};

use crate::world::models::Models;

/// A kind of thing that a worker gains or loses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "PowerKind")]
pub enum Kind {
    /// The wait for a person before a tool's calls. To lose one is to gain power.
    Approval,
    /// A tool.
    Tool,
    /// A worker to hand work to.
    Delegate,
    /// A model.
    Model,
    /// A skill.
    Skill,
    /// A resource.
    Resource,
}

/// One thing that a worker can use.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Power {
    /// Its kind.
    pub kind: Kind,
    /// Its id.
    pub id: String,
    /// The shortest chain of delegates that leads to it. It is empty if the worker has it itself.
    pub via: Vec<String>,
}

/// Numbers for the things of both worlds, so that sets of them are bits.
#[derive(Default)]
pub(super) struct Things {
    numbers: [foldhash::HashMap<String, usize>; 6],
    pub(super) all: Vec<(Kind, String)>,
}

impl Things {
    pub(super) fn number(&mut self, kind: Kind, id: &str) -> usize {
        if let Some(number) = self.numbers[kind as usize].get(id) {
            return *number;
        }
        self.numbers[kind as usize].insert(id.to_owned(), self.all.len());
        self.all.push((kind, id.to_owned()));
        self.all.len() - 1
    }
}

/// What one worker has itself.
struct Own {
    id: String,
    reach: Reach,
    things: FixedBitSet,
    /// Its tools among those things, and the ones whose calls do not wait.
    tools: FixedBitSet,
    free_tools: FixedBitSet,
    /// By their places among the staff.
    delegates: FixedBitSet,
}

pub(super) struct Powers {
    staff: Vec<Own>,
    pub(super) places: BTreeMap<String, usize>,
    depth: usize,
}

/// What one worker can get at.
#[derive(Default)]
pub(super) struct Closure {
    pub(super) things: FixedBitSet,
    /// The workers in its reach, the nearest first, each with the place in this list of the one before it.
    workers: Vec<(usize, usize)>,
}

impl Powers {
    /// `renamed` gives the present ids of workers that go by others in `world`.
    pub(super) fn of(world: &Arc<World>, renamed: &HashMap<&str, &str>, things: &mut Things) -> Self {
        let config = &world.catalog.roster.config;
        let models = Models::default();
        let default = models.default_names(config);
        let present = |id: &str| renamed.get(id).copied().unwrap_or(id).to_owned();
        let by_id: foldhash::HashMap<&str, usize> =
            world.staff().iter().enumerate().map(|(at, it)| (it.id(), at)).collect();

        // Most workers share most of these, so each is numbered once, and then known by its address.
        let mut known = foldhash::HashMap::<*const u8, usize>::default();
        let mut staff = Vec::new();
        for profile in world.staff() {
            let reach = Reach::new(world.clone(), profile, RunContext::default());
            let (mut tools, mut free_tools) = (FixedBitSet::new(), FixedBitSet::new());
            for (tool, waits) in reach.tools_and_approvals() {
                let number = things.number(Kind::Tool, &tool);
                tools.grow_and_insert(number);
                free_tools.extend((!waits).then_some(number));
            }
            let mut own = tools.clone();
            for model in models.choose(profile, config, &[], &default, &default) {
                own.grow_and_insert(things.number(Kind::Model, &model));
            }
            for rule in &profile.policy.approve_when {
                own.grow_and_insert(
                    things.number(Kind::Approval, &format!("{} when {}", rule.tool, rule.when.as_str())),
                );
            }
            let mut add = |kind, id: &str| {
                own.grow_and_insert(*known.entry(id.as_ptr()).or_insert_with(|| things.number(kind, id)));
            };
            reach.skills().chain(reach.active_skills()).for_each(|skill| add(Kind::Skill, &skill.id));
            reach.resources().for_each(|resource| add(Kind::Resource, &resource.id));
            let mut delegates = FixedBitSet::with_capacity(by_id.len());
            for delegate in reach.delegates() {
                add(Kind::Delegate, renamed.get(delegate.id()).copied().unwrap_or(delegate.id()));
                delegates.insert(by_id[delegate.id()]);
            }
            staff.push(Own { id: present(profile.id()), reach, things: own, tools, free_tools, delegates });
        }
        let limits = &world.catalog.grants.limits;
        let depth = (0..staff.len()).find(|depth| limits.is_too_deep(*depth)).unwrap_or(staff.len());
        Self { places: staff.iter().enumerate().map(|(at, own)| (own.id.clone(), at)).collect(), staff, depth }
    }

    pub(super) fn digest(&self, id: &str) -> Option<&str> {
        self.places.get(id).map(|place| self.staff[*place].reach.profile().digest())
    }

    pub(super) fn closure(&self, id: &str, things: &mut Things) -> Closure {
        let Some(&start) = self.places.get(id) else { return Closure::default() };
        let mut closure = Closure { things: FixedBitSet::new(), workers: vec![(start, 0)] };
        let mut unseen = FixedBitSet::with_capacity(self.staff.len());
        unseen.insert_range(..);
        unseen.remove(start);
        let mut level = 0..1;
        for _ in 0..self.depth {
            for before in level.clone() {
                let delegates = &self.staff[closure.workers[before].0].delegates;
                if delegates.is_disjoint(&unseen) {
                    continue;
                }
                let next: Vec<usize> = delegates.intersection(&unseen).collect();
                next.iter().for_each(|place| unseen.remove(*place));
                closure.workers.extend(next.into_iter().map(|place| (place, before)));
            }
            level = level.end..closure.workers.len();
        }

        let (mut tools, mut free_tools) = (FixedBitSet::new(), FixedBitSet::new());
        for own in closure.workers.iter().map(|(place, _)| &self.staff[*place]) {
            closure.things.union_with(&own.things);
            tools.union_with(&own.tools);
            free_tools.union_with(&own.free_tools);
        }
        // A tool waits if it does wherever it is held, or if this worker's `approve` binds its holders.
        for number in tools.ones() {
            let tool = things.all[number].1.clone();
            if !free_tools.contains(number) || self.staff[start].reach.binds(&tool) {
                closure.things.grow_and_insert(things.number(Kind::Approval, &tool));
            }
        }
        let itself = things.number(Kind::Delegate, id);
        closure.things.grow(things.all.len());
        closure.things.remove(itself);
        closure
    }

    /// The chain from the worker of `closure` to the nearest that has the thing with this number.
    pub(super) fn via(&self, closure: &Closure, thing: usize) -> Vec<String> {
        let has_it = |(place, _): &(usize, usize)| self.staff[*place].things.contains(thing);
        let mut at = closure.workers.iter().position(has_it).unwrap_or_default();
        let mut chain = Vec::new();
        while at > 0 {
            chain.insert(0, self.staff[closure.workers[at].0].id.clone());
            at = closure.workers[at].1;
        }
        chain
    }
}
