//! Warnings that take a look at the whole catalog. Only `check` and its like pay for them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use workforce_roster::{CatalogContext, Code, Diagnostic, Places, Scope};
use workforce_search::Vocabulary;

use super::Catalog;
use super::profile::{CATALOG_BUDGET_CHARS, Profile};
use crate::discovery::{SKILLS, WORKERS, skill_purpose};
use crate::text::quoted;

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
