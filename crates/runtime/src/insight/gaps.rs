//! What people ask for in vain, what nobody uses, and which examples would help.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use workforce_core::reach::{Reach, RunContext, World};
use workforce_core::run::{RunId, Step};
use workforce_core::store::{Scan, Scanned, Store};
use workforce_core::text::one_line;
use workforce_core::tool::names::ASK_USER;
use workforce_search::{Document, Index, Subset, terms};

use super::uses::{resources_of, skill_of};
use crate::Result;

const MAX_REQUEST_CHARS: usize = 300;
/// How many of the latest distinct requests are ranked, of those that nobody took and of those that someone did.
const MAX_UNANSWERED: usize = 2000;
const MAX_TAKEN: usize = 500;
const MAX_SUGGESTIONS: usize = 10;
const EXAMPLES_SUGGESTED: usize = 3;

/// Where a team falls short of what it is asked.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Gaps {
    /// The requests that found nobody, the largest group first.
    pub unanswered: Vec<Unanswered>,
    /// The workers, skills, resources and tools that no run used.
    pub unused: Vec<String>,
    /// Examples to add.
    pub suggestions: Vec<Suggestion>,
}

/// Requests that are alike, and that nothing fits.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Unanswered {
    /// Each once, the latest first.
    pub requests: Vec<String>,
    /// The worker that comes closest.
    pub nearest: Option<String>,
}

/// Requests that a worker took, and that ranking would give to another.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Suggestion {
    /// The worker.
    pub worker: String,
    /// What to add to its `examples`.
    pub examples: Vec<String>,
    /// By how much that changes the share of the team's other requests and examples that rank the right worker first.
    pub effect: f64,
}

/// A top run, and what became of it.
struct Request {
    text: String,
    worker: String,
    /// The delegates that took it, and did not fail.
    takers: Vec<(RunId, String)>,
    /// Whether its worker used a tool, a skill or a resource on it.
    was_worked_on: bool,
}

#[derive(Default)]
struct Activity {
    requests: Vec<Request>,
    places: HashMap<RunId, usize>,
    /// The ids of workers, skills, resources and tools, in that order.
    used: [HashSet<String>; 4],
}

impl Activity {
    fn add(&mut self, Scanned { run, worker, step, .. }: Scanned) {
        let [workers, skills, resources, tools] = &mut self.used;
        skills.extend(skill_of(&step).map(str::to_owned));
        resources.extend(resources_of(&step));
        let place = self.places.get(&run.top()).copied();
        let request = place.map(|place| &mut self.requests[place]);
        match (step, request) {
            (Step::Asked(task), request) => {
                let was_worked_on = task.skill.is_some() || !task.passages.is_empty();
                workers.insert(worker.clone());
                if run.is_top() {
                    let text = one_line(&task.text, MAX_REQUEST_CHARS);
                    self.places.insert(run, self.requests.len());
                    self.requests.push(Request { text, worker, takers: Vec::new(), was_worked_on });
                } else if let Some(request) = request.filter(|_| run.path().len() == 1) {
                    request.takers.push((run, worker));
                }
            }
            (Step::Called(call), request) => {
                if let Some(request) = request.filter(|_| run.is_top()) {
                    request.was_worked_on |= call.tool != ASK_USER;
                }
                tools.insert(call.tool);
            }
            (_, Some(request)) => request.takers.retain(|(taker, _)| *taker != run),
            _ => {}
        }
    }
}

/// The gaps of `world`, by the runs since `time`. Ranking is by words.
pub async fn gaps(store: &dyn Store, world: &Arc<World>, time: Timestamp) -> Result<Gaps> {
    let mut activity = Activity::default();
    store.scan(Scan::ToolCalls, time, &mut |step| activity.add(step)).await?;

    let mut seen = HashSet::new();
    let mut untaken = Vec::new();
    let mut taken = Vec::new();
    for request in activity.requests.iter().rev().filter(|it| seen.insert((&it.worker, &it.text))) {
        let Some(asked) = world.profile(&request.worker) else { continue };
        let is_chosen = |(_, taker): &&(RunId, String)| asked.policy.fallback.as_ref() != Some(taker);
        match request.takers.iter().filter(is_chosen).collect::<Vec<_>>()[..] {
            [] if !request.was_worked_on => untaken.push((&*request.text, asked)),
            [(_, taker)] => taken.extend(world.profile(taker).map(|taker| (&*request.text, taker.id()))),
            _ => {}
        }
    }

    // A worker that answers by itself what it is meant for leaves no gap.
    let fits = |text, asked| world.first_for(text, asked).is_some_and(|(_, is_weak)| !is_weak);
    let is_own = |text, id| world.first_for(text, None) == Some((id, false));
    untaken.truncate(MAX_UNANSWERED);
    untaken.retain(|(text, asked)| !fits(text, Some(asked)) && !is_own(text, asked.id()));
    taken.truncate(MAX_TAKEN);
    let nearest = |requests: Vec<String>| {
        let nearest = world.first_for(&requests.join(" "), None).map(|(id, _)| id.to_owned());
        Unanswered { requests, nearest }
    };
    Ok(Gaps {
        unanswered: group(untaken.into_iter().map(|(text, _)| text)).into_iter().map(nearest).collect(),
        unused: unused(world, &activity.used),
        suggestions: suggestions(world, &taken),
    })
}

/// Puts each request with the group whose first one shares the most terms with it, if that is a third of them.
fn group<'a>(requests: impl Iterator<Item = &'a str>) -> Vec<Vec<String>> {
    let mut groups: Vec<Vec<String>> = Vec::new();
    let mut groups_with: HashMap<String, Vec<usize>> = HashMap::new();
    for request in requests {
        let own: BTreeSet<String> = terms(request).into_iter().collect();
        let mut shared: BTreeMap<usize, usize> = BTreeMap::new();
        for group in own.iter().filter_map(|term| groups_with.get(term)).flatten() {
            *shared.entry(*group).or_default() += 1;
        }
        match shared.into_iter().rev().max_by_key(|(_, count)| *count).filter(|(_, count)| count * 3 >= own.len()) {
            Some((group, _)) => groups[group].push(request.to_owned()),
            None => {
                own.into_iter().for_each(|term| groups_with.entry(term).or_default().push(groups.len()));
                groups.push(vec![request.to_owned()]);
            }
        }
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups
}

fn unused(world: &Arc<World>, [workers, skills, resources, tools]: &[HashSet<String>; 4]) -> Vec<String> {
    let roster = &world.catalog.roster;
    let mut unused = Vec::new();
    let mut held = BTreeSet::new();
    let mut active = HashSet::new();
    for profile in world.staff() {
        let reach = Reach::new(world.clone(), profile, RunContext::default());
        held.extend(reach.held_tools().iter().map(|tool| tool.spec.name.clone()));
        if profile.ids().any(|id| workers.contains(id)) {
            active.extend(reach.active_skills().map(|skill| skill.id.to_string()));
        } else {
            unused.push(profile.id().to_owned());
        }
    }
    let idle_skills = roster.skills.iter().filter(|it| !skills.contains(&*it.name) && !active.contains(&*it.id));
    unused.extend(idle_skills.map(|skill| skill.id.to_string()));
    let unread = roster.resources.iter().filter(|it| it.llm_readable && !resources.contains(&*it.id));
    unused.extend(unread.map(|resource| resource.id.to_string()));
    unused.extend(held.into_iter().filter(|tool| !tools.contains(tool)));
    unused
}

fn suggestions(world: &World, taken: &[(&str, &str)]) -> Vec<Suggestion> {
    let mut misrouted: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (text, taker) in taken.iter().filter(|(text, taker)| world.first_for(text, None) != Some((taker, false))) {
        misrouted.entry(taker).or_default().push((*text).to_owned());
    }
    let mut misrouted: Vec<_> = misrouted.into_iter().collect();
    misrouted.sort_by_key(|(_, texts)| std::cmp::Reverse(texts.len()));

    let staff = world.staff();
    let declared = staff.iter().flat_map(|it| it.worker.examples.iter().map(|example| (example.as_str(), it.id())));
    let labelled: Vec<(&str, &str)> = taken.iter().copied().chain(declared.take(MAX_TAKEN)).collect();
    let suggestion = |(worker, mut examples): (&str, Vec<String>)| {
        examples.truncate(EXAMPLES_SUGGESTED);
        let extended = [&world.profile(worker)?.worker.examples[..], &examples].concat();
        let index = Index::build(staff.iter().map(|it| Document {
            id: it.id(),
            description: &it.worker.description,
            tags: &it.worker.tags,
            examples: if it.id() == worker { &extended } else { &it.worker.examples },
        }));
        let all = Subset::all(staff.len());
        let gain = |(text, right): &(&str, &str)| {
            let before = world.first_for(text, None).is_some_and(|(id, _)| id == *right);
            let after = index.search(text, &all, 1).hits.first().is_some_and(|hit| staff[hit.document].id() == *right);
            f64::from(i8::from(after) - i8::from(before))
        };
        let gains: Vec<f64> =
            labelled.iter().filter(|(text, _)| examples.iter().all(|it| it != text)).map(gain).collect();
        let effect = gains.iter().fold(0.0, |sum, gain| sum + gain) / gains.len().max(1) as f64;
        Some(Suggestion { worker: worker.to_owned(), examples, effect })
    };
    let mut suggestions: Vec<_> = misrouted.into_iter().take(MAX_SUGGESTIONS).filter_map(suggestion).collect();
    suggestions.sort_by(|a, b| b.effect.total_cmp(&a.effect));
    suggestions
}
