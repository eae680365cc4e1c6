//! Where a model learns of its workers, skills and resources. The system prompt, the note after a request and the
//! descriptions of the tools all follow from this, so they cannot disagree.

use workforce_roster::CatalogContext;

use super::Reach;
use super::prompt::worker_line;
use crate::discovery::{RESOURCES, SKILLS, WORKERS};
use crate::wording::Placement;

/// The most characters of a list of workers that `catalogContext: auto` puts in a prompt.
const WORKERS_BUDGET_CHARS: usize = 4000;

impl Reach {
    /// Where its skills are, if it has any to load.
    pub fn skill_placement(&self) -> Option<Placement> {
        self.loadable_set().filter(|loadable| !loadable.is_empty())?;
        let skills = self.skill_set()?;
        Some(self.place(SKILLS, self.profile.skills_catalog_context(), || skills.within_budget))
    }

    /// Where its delegates are, if it has any.
    pub fn worker_placement(&self) -> Option<Placement> {
        let delegates = self.delegate_set();
        let is_within_budget = || {
            let mut size = 0;
            delegates.iter().all(|number| {
                size += worker_line(&self.world.staff[number]).chars().count() + 1;
                size <= WORKERS_BUDGET_CHARS
            })
        };
        (!delegates.is_empty()).then(|| self.place(WORKERS, self.profile.catalog_context(), is_within_budget))
    }

    /// Where its resources are, if it has any. Their shortlist is of passages.
    pub fn resource_placement(&self) -> Option<Placement> {
        self.resources().next()?;
        Some(self.place(RESOURCES, self.profile.catalog_context(), || false))
    }

    /// Whether the passages that match a request follow it.
    pub(super) fn quotes_passages(&self) -> bool {
        self.profile.catalog_context() == CatalogContext::Auto
    }

    fn place(&self, domain: &str, setting: CatalogContext, is_within_budget: impl FnOnce() -> bool) -> Placement {
        match setting {
            // With no door to it, the prompt is the only place left.
            _ if !self.sees(domain) => Placement::Prompt,
            CatalogContext::Hidden => Placement::Door,
            CatalogContext::Auto if !is_within_budget() => Placement::Shortlist,
            _ => Placement::Prompt,
        }
    }
}
