//! What a worker could turn to for a request, best first. All of it is read from its reach, and none from a prompt.

use serde_json::json;
use workforce_core::catalog::RESOURCE_SCHEME;
use workforce_core::discovery::{Discovered, Entry, RESOURCES, SKILLS, WORKERS};
use workforce_core::model::ToolCall;
use workforce_core::reach::{Reach, with_arguments};
use workforce_search::{best_passage, passages};

/// How many leads of one kind are worth a try.
const LEADS_PER_KIND: usize = 2;
/// The door rounds a fit, so a colleague must beat the worker's own by more than this.
const FIT_ROUNDING: f32 = 0.001;

pub(super) struct Lead {
    /// The call that follows it.
    pub(super) call: ToolCall,
    /// The answer, should that call succeed. A colleague gives its own.
    pub(super) quote: Option<String>,
    /// How much of the request it covers.
    fit: f32,
}

impl Lead {
    fn is_colleague(&self) -> bool {
        self.quote.is_none()
    }
}

pub(super) fn quote(passage: &str, source: &str) -> String {
    format!("{passage}\n\nSource: {source}")
}

/// The leads among what was `found` for `task`, for a worker that itself has the fit `own_fit`.
pub(super) async fn leads(reach: &Reach, found: &Discovered, task: &str, own_fit: f32) -> Vec<Lead> {
    let chain = reach.caller().chain;
    let mut leads = Vec::new();
    // A skill that is declared for the request wins a tie with a resource that only mentions its words.
    let mut mentions = Vec::new();
    for (entry, fit) in best_entries(found, RESOURCES, &[]) {
        let is_declared_for_it = best_passage(&format!("{} {}", entry.id, entry.purpose), task).is_some();
        let list = if is_declared_for_it { &mut leads } else { &mut mentions };
        list.extend(resource_lead(reach, entry, fit, task, own_fit).await);
    }
    leads.extend(best_entries(found, SKILLS, &[]).filter_map(|(entry, fit)| skill_lead(reach, entry, fit, task)));
    leads.append(&mut mentions);
    let colleagues = best_entries(found, WORKERS, &chain).map(|(entry, fit)| {
        let call = ToolCall::new("", "delegate", json!({"worker": entry.id, "task": task}));
        Lead { call, quote: None, fit }
    });
    let (better, others): (Vec<_>, Vec<_>) = colleagues.partition(|lead| lead.fit > own_fit + FIT_ROUNDING);
    leads.extend(better);

    // A tie goes to a colleague at the top, and to its own material in a worker that was chosen for this task.
    let is_top = chain.is_empty();
    let loses_ties = |lead: &Lead| lead.is_colleague() != is_top;
    leads.sort_by(|a, b| b.fit.total_cmp(&a.fit).then(loses_ties(a).cmp(&loses_ties(b))));
    if is_top {
        leads.extend(others);
    }
    leads
}

/// The first entries of `domain` that are not `excluded`, each with its fit.
fn best_entries<'a>(
    found: &'a Discovered,
    domain: &str,
    excluded: &[String],
) -> impl Iterator<Item = (&'a Entry, f32)> + use<'a> {
    let listed = found.domains.iter().filter(|listing| listing.domain == domain).flat_map(|listing| &listing.entries);
    let best: Vec<&Entry> = listed
        .filter(|entry| !excluded.contains(&entry.id))
        .take_while(|entry| !entry.weak)
        .take(LEADS_PER_KIND)
        .collect();
    // Fit compares one kind with another. Within a kind the door's order holds, so none may be below a later one.
    (0..best.len()).map(move |rank| {
        let fit = best[rank..].iter().filter_map(|entry| entry.fit).fold(0.0, f64::max);
        (best[rank], fit as f32)
    })
}

async fn resource_lead(reach: &Reach, entry: &Entry, fit: f32, task: &str, own_fit: f32) -> Option<Lead> {
    // A word in common is enough only for a worker that the request suits.
    let passage = reach.passage_of(&entry.id, task).await.filter(|passage| passage.matches_well || own_fit > 0.0)?;
    let uri = format!("{RESOURCE_SCHEME}{}", entry.id);
    let call = ToolCall::new("", "readResource", json!({"uri": uri, "offset": passage.offset}));
    Some(Lead { call, quote: Some(quote(&passage.text, &uri)), fit })
}

fn skill_lead(reach: &Reach, entry: &Entry, fit: f32, task: &str) -> Option<Lead> {
    let skill = reach.skill(&entry.id)?;
    let body = &skill.body;
    let opening = || passages(body).first().map(|passage| passage.text(body));
    let passage = best_passage(body, task).map(|passage| passage.text).or_else(opening)?;
    let call = ToolCall::new("", "loadSkill", json!({"name": entry.id, "input": task}));
    Some(Lead {
        call,
        quote: Some(quote(
            &with_arguments(skill, &passage, task).unwrap_or_else(|| passage.to_string()),
            &format!("skill {}", entry.id),
        )),
        fit,
    })
}
