//! What a worker could turn to for a request, best first. All of it is read from what any model would be sent.

use serde_json::json;
use workforce_core::{
    CATALOG_HEADING, Caller, Discovered, RESOURCE_SCHEME, RESOURCES_HEADING, Request, ToolCall, WORKERS_HEADING,
    noted_fit,
};
use workforce_search::{Document, Index, Subset};

/// How many leads of one kind are worth a try.
pub(super) const LEADS_PER_KIND: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Worker,
    Skill,
    Resource,
}

pub(super) struct Lead {
    pub(super) kind: Kind,
    pub(super) id: String,
    /// How much of the request its description covers. It is 0 for one that is tried on the off chance.
    pub(super) fit: f32,
}

impl Lead {
    pub(super) fn call(&self, task: &str) -> ToolCall {
        match self.kind {
            Kind::Worker => ToolCall::new("", "delegate", json!({"worker": self.id, "task": task})),
            Kind::Skill => ToolCall::new("", "loadSkill", json!({"name": self.id, "input": task})),
            Kind::Resource => ToolCall::new("", "readResource", json!({"uri": self.source()})),
        }
    }

    pub(super) fn source(&self) -> String {
        match self.kind {
            Kind::Worker => format!("worker {}", self.id),
            Kind::Skill => format!("skill {}", self.id),
            Kind::Resource => format!("{RESOURCE_SCHEME}{}", self.id),
        }
    }
}

/// How much of `task` the caller's own description, tags and examples cover.
pub(super) fn own_fit(request: &Request, task: &str) -> f32 {
    let Caller { worker, description, tags, examples, .. } = &request.caller;
    let index = Index::build([Document { id: worker, description, tags, examples }]);
    index.search(task, &Subset::all(1), 1).hits.first().map_or(0.0, |hit| hit.fit).max(noted_fit(request))
}

/// The names and purposes that the system prompt lists under `heading`.
pub(super) fn listed<'a>(system: &'a str, heading: &str) -> Vec<(&'a str, &'a str)> {
    let lines = system.rsplit_once(heading).map_or("", |(_, rest)| rest).lines().skip(1);
    let items = lines.map_while(|line| line.strip_prefix("- ")?.split_once(": "));
    items.map(|(name, purpose)| (name.strip_prefix(RESOURCE_SCHEME).unwrap_or(name), purpose)).collect()
}

fn ranked(request: &Request, found: &Discovered, task: &str, (domain, heading): (&str, &str)) -> Vec<(String, f32)> {
    if let Some(listing) = found.domains.iter().find(|listing| listing.domain == domain) {
        return listing.entries.iter().map(|entry| (entry.id.clone(), entry.fit.unwrap_or_default() as f32)).collect();
    }
    let items = listed(&request.system, heading);
    let index = Index::build(items.iter().map(|(id, description)| Document { id, description, ..Document::default() }));
    let hits = index.search(task, &Subset::all(items.len()), items.len()).hits;
    hits.iter().map(|hit| (items[hit.document].0.to_owned(), hit.fit)).collect()
}

pub(super) fn leads(request: &Request, found: &Discovered, task: &str) -> Vec<Lead> {
    let caller = &request.caller;
    let of = |kind, place| {
        let mut ranked = ranked(request, found, task, place);
        ranked.retain(|(id, _)| kind != Kind::Worker || !caller.chain.contains(id));
        ranked.truncate(LEADS_PER_KIND);
        // Fit compares one kind with another. Within a kind the door's order holds, so none may be below a later one.
        let best_from = |at: usize| ranked[at..].iter().map(|(_, fit)| *fit).fold(0.0, f32::max);
        (0..ranked.len()).map(|at| Lead { kind, id: ranked[at].0.clone(), fit: best_from(at) }).collect::<Vec<_>>()
    };
    // The door rounds a fit, so a colleague must beat the caller's own by more than that.
    let own = own_fit(request, task) + 0.001;
    let (better, others): (Vec<_>, Vec<_>) =
        of(Kind::Worker, ("workers", WORKERS_HEADING)).into_iter().partition(|lead| lead.fit > own);
    let material = [of(Kind::Resource, ("resources", RESOURCES_HEADING)), of(Kind::Skill, ("skills", CATALOG_HEADING))];
    let mut leads: Vec<Lead> = material.into_iter().flatten().chain(better).collect();

    // A tie goes to a colleague at the top, and to its own material in a worker that was chosen for this task.
    let is_top = caller.chain.is_empty();
    let loses_ties = |lead: &Lead| (lead.kind == Kind::Worker) != is_top;
    leads.sort_by(|a, b| b.fit.total_cmp(&a.fit).then(loses_ties(a).cmp(&loses_ties(b))));
    leads.extend(others.into_iter().filter(|_| is_top));
    leads
}
