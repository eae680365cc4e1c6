//! Warnings that take a look at the whole catalog. Only `check` and its like pay for them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use workforce_roster::{CatalogContext, Code, Diagnostic, Places, Scope, Skill};
use workforce_search::Vocabulary;

use super::Catalog;
use super::profile::{CATALOG_BUDGET_CHARS, Profile};
use crate::discovery::{SKILLS, WORKERS, skill_purpose};
use crate::text::quoted;
use crate::tool::names::{OWN_TOOL_NAMES, SHELL};

/// With fewer words than this, one more word is a real difference.
const MIN_SHARED_TERMS: usize = 4;

impl Catalog {
    /// Workers that nobody can reach, catalogs over their budget, and entries that ranking cannot tell apart.
    pub fn lint(&self) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        for profile in self.profiles() {
            found.extend(self.unreachable(profile));
            found.extend(self.over_budget(profile));
            found.extend(self.without_delegates(profile));
        }
        found.extend(self.skills_that_lack_tools());
        let mut vocabulary = Vocabulary::default();
        let mut terms = |description: &str, more: [&Vec<String>; 2]| {
            let mut terms = Vec::new();
            for text in more.into_iter().flatten().map(String::as_str).chain([description]) {
                vocabulary.for_each_term(text, |term| terms.push(term));
            }
            terms
        };
        let workers = self.profiles().map(|profile| &profile.worker).filter(|worker| !worker.disable_model_invocation);
        let workers = workers
            .map(|w| Described::new(&w.id, &Scope::Org, &w.places, terms(&w.description, [&w.tags, &w.examples])));
        look_alikes(workers.collect(), &mut found);
        let skills = self.roster.skills.iter().filter(|skill| !skill.disable_model_invocation);
        let skills = skills
            .map(|s| Described::new(&s.name, &s.scope, &s.places, terms(&skill_purpose(s), [&s.tags, &s.examples])));
        look_alikes(skills.collect(), &mut found);
        found
    }

    /// A worker that nobody names is an entry point. One that its tools shut off from others is a surprise.
    fn unreachable(&self, profile: &Profile) -> Option<Diagnostic> {
        if profile.worker.disable_model_invocation
            || (profile.servers.is_empty() && profile.tools.iter().all(|tool| tool.spec.read_only))
        {
            return None;
        }
        let mut by_default = self
            .profiles()
            .filter(|other| other.policy.delegates.is_none() && other.sees(WORKERS) && profile.admits(other));
        let shut_out = by_default.find(|other| profile.powers_beyond(other).next().is_some())?;
        let id = profile.id();
        let caller = shut_out.id();
        let cause =
            format!("because it holds tools with side effects: {}", quoted(profile.powers_beyond(shut_out), ", "));
        let place = profile.worker.places.key("tools");
        if self.profiles().any(|other| other.may_delegate_to(profile)) {
            let message = format!("workers such as `{caller}` cannot reach `{id}`, {cause}");
            return Some(place.note(
                Code::UnreachableWorker,
                message,
                "name it in the `delegates` of each worker that may",
            ));
        }
        let help = format!(
            "name it in the `delegates` of a worker such as `{caller}`, or set `disable-model-invocation: true` if only people run it"
        );
        Some(place.warning(Code::UnreachableWorker, format!("no worker can reach `{id}`, {cause}"), help))
    }

    /// A note for each skill that some worker has, and that needs a tool which none of those holds.
    fn skills_that_lack_tools(&self) -> Vec<Diagnostic> {
        let has = |profile: &Profile, skill: &Skill| profile.scopes.contains(&skill.scope) && profile.is_allowed(skill);
        let mut holders: HashMap<&str, Vec<&Arc<Profile>>> = HashMap::new();
        let mut found = Vec::new();
        for skill in &self.roster.skills {
            let mut lacking: Vec<&str> = skill.needed_tools.clone();
            lacking.extend((!lacking.contains(&SHELL) && has_scripts(skill)).then_some(SHELL));
            lacking.retain(|tool| {
                let holders =
                    holders.entry(tool).or_insert_with(|| self.profiles().filter(|it| it.holds(tool)).collect());
                !OWN_TOOL_NAMES.contains(tool) && !holders.iter().any(|holder| has(holder, skill))
            });
            if !lacking.is_empty() && self.profiles().any(|profile| has(profile, skill)) {
                let message =
                    format!("`{}` needs {}, which none of its workers has", skill.name, quoted(lacking, ", "));
                let help = "a skill grants nothing: grant the tool, and name it in a worker's `tools`";
                found.push(skill.places.key("allowed-tools").note(Code::SkillLacksTool, message, help));
            }
        }
        found
    }

    fn over_budget(&self, profile: &Profile) -> Option<Diagnostic> {
        let forced = profile.skills_catalog_context() == CatalogContext::Listed || !profile.sees(SKILLS);
        (forced && !profile.catalog_fits(&self.library)).then(|| {
            let message = format!(
                "the skill catalog of `{}` is over {CATALOG_BUDGET_CHARS} characters, and is paid for at every step",
                profile.id()
            );
            let help = "narrow `skills.allowed`, or use `skills.catalogContext: auto` with `skills` in `discover`";
            let key = if profile.sees(SKILLS) { "skills.catalogContext" } else { "discover" };
            profile.worker.places.key(key).warning(Code::CatalogOverBudget, message, help)
        })
    }

    fn without_delegates(&self, profile: &Profile) -> Option<Diagnostic> {
        (profile.routing.is_some()
            && self.roster.config.remotes.is_empty()
            && profile.flow.flow.parts.nodes.is_empty()
            && !self.profiles().any(|other| profile.may_delegate_to(other)))
        .then(|| {
            let message = format!("the coordinator `{}` has nobody to hand work to", profile.id());
            profile.worker.places.key("delegates").warning(
                Code::NoDelegates,
                message,
                "name its workers in `delegates`",
            )
        })
    }
}

/// Whether its body names a script that it bundles.
fn has_scripts(skill: &Skill) -> bool {
    let is_script = |file: &&String| file.starts_with("scripts/") || file.ends_with(".sh");
    skill.files.iter().filter(is_script).any(|file| skill.body.contains(file.as_str()))
}

struct Described<'a> {
    name: &'a str,
    scope: &'a Scope,
    places: &'a Places,
    terms: Vec<usize>,
}

impl<'a> Described<'a> {
    fn new(name: &'a str, scope: &'a Scope, places: &'a Places, mut terms: Vec<usize>) -> Self {
        terms.sort_unstable();
        terms.dedup();
        Self { name, scope, places, terms }
    }

    /// Whether some worker would be offered both. Of two with one name, it is offered only the nearer.
    fn competes_with(&self, other: &Self) -> bool {
        let within = |inner: &Scope, outer: &Scope| match (inner, outer) {
            (_, Scope::Org) => true,
            (Scope::Worker(worker), Scope::Team(team)) => worker.split_once('.').is_some_and(|(own, _)| own == &**team),
            _ => inner == outer,
        };
        self.name != other.name && (within(self.scope, other.scope) || within(other.scope, self.scope))
    }
}

/// Reports each entry whose words are those of an earlier one, or those of any other and one more.
fn look_alikes(entries: Vec<Described<'_>>, found: &mut Vec<Diagnostic>) {
    // A sum of hashes stands for a set of words, and lets one word be taken out in constant time.
    let hasher = std::hash::RandomState::new();
    let hash = |term: &usize| std::hash::BuildHasher::hash_one(&hasher, term);
    let sum = |entry: &Described<'_>| entry.terms.iter().map(hash).fold(0, u64::wrapping_add);
    let mut by_words: HashMap<u64, Vec<usize>> = HashMap::new();
    for (number, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.terms.is_empty()) {
        match by_words.entry(sum(entry)) {
            Entry::Occupied(mut same) => same.get_mut().push(number),
            Entry::Vacant(slot) => drop(slot.insert(vec![number])),
        }
    }
    for (number, entry) in entries.iter().enumerate() {
        let words = sum(entry);
        let with = |words: u64| by_words.get(&words).into_iter().flatten().copied();
        let one_fewer = entry.terms.iter().filter(|_| entry.terms.len() > MIN_SHARED_TERMS);
        let mut twins = with(words)
            .take_while(|&other| other < number)
            .chain(one_fewer.flat_map(|term| with(words.wrapping_sub(hash(term)))));
        if let Some(twin) = twins.find(|&other| entry.competes_with(&entries[other])) {
            let message =
                format!("ranking cannot tell `{}` from `{}` by their descriptions", entry.name, entries[twin].name);
            let help = "say what only this one does, or give it `examples`";
            found.push(entry.places.key("description").warning(Code::LookAlike, message, help));
        }
    }
}
