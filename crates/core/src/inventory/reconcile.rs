//! The events that bring the inventory's workers in line with the files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::event::{InventoryChange, InventoryKind, PlannedEvent};
use super::state::{InventoryState, Registration};
use crate::catalog::{Catalog, Profile};

/// What only the log itself knows of ids that were in use before.
#[derive(Default)]
pub struct FormerIds {
    /// Those of [`InventoryState::absent_ids`] that have been in the log.
    pub retired: BTreeSet<String>,
    /// For each id in the `renamedFrom` of one of [`InventoryState::leavers`], that worker.
    pub of_leavers: BTreeMap<String, String>,
}

impl InventoryState {
    /// The ids that a worker of `catalog` may have had, and that were either retired or never there.
    pub fn absent_ids<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = &'a str> {
        let lives =
            |profile: &'a Arc<Profile>| profile.ids().map(|id| self.present_id(id)).filter(|id| *id != profile.id());
        catalog.profiles().flat_map(lives).filter(|id| !self.workers.contains_key(*id))
    }

    /// The workers whose files are gone.
    pub fn leavers<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = (&'a String, &'a Registration)> {
        self.workers.iter().filter(|(id, held)| catalog.roster.is_gone(&held.origin, id))
    }

    /// The workers' events that `catalog` calls for.
    pub fn reconcile(&self, catalog: &Catalog, former: &FormerIds) -> Vec<PlannedEvent> {
        let mut gone: BTreeSet<&str> = self.leavers(catalog).map(|(id, _)| id.as_str()).collect();
        let mut retired: BTreeSet<&str> = former.retired.iter().map(String::as_str).collect();
        let mut events = Vec::new();
        for profile in catalog.profiles() {
            // An id that was renamed comes back with an older branch, or with a rollback, and takes its life back.
            let is_new = !self.workers.contains_key(profile.id());
            let successor = former.of_leavers.get(profile.id()).filter(|_| is_new).map(String::as_str);
            let lives = profile.ids().map(|id| self.present_id(id)).chain(successor);
            let renamed_from: Vec<&str> = lives.filter(|id| gone.remove(id) || retired.remove(id)).collect();
            for from in &renamed_from {
                events.push(PlannedEvent {
                    from: Some((*from).to_owned()),
                    ..arrival(profile, InventoryChange::Renamed)
                });
            }
            match self.workers.get(profile.id()) {
                _ if !renamed_from.is_empty() => {}
                None => events.push(arrival(profile, InventoryChange::Registered)),
                Some(held) if held.digest != profile.digest() || held.origin != *profile.worker.origin => {
                    events.push(arrival(profile, InventoryChange::Changed));
                }
                Some(_) => {}
            }
        }
        // Their hires stay, out of reach, since their files may be back with the next branch.
        events.extend(gone.into_iter().map(|id| self.workers[id].departure(id, InventoryChange::Retired)));
        events
    }

    /// The workers that stand, but that a fault in their files keeps from running.
    pub(super) fn kept_out(&self, catalog: &Catalog) -> Vec<&str> {
        let was_read = |origin: &str| catalog.roster.doubts.contains_key(origin);
        let absent = self.workers.iter().filter(|(id, held)| was_read(&held.origin) && catalog.profile(id).is_none());
        absent.map(|(id, _)| id.as_str()).collect()
    }
}

fn arrival(profile: &Profile, event: InventoryChange) -> PlannedEvent {
    let worker = &profile.worker;
    let event = PlannedEvent::new(event, InventoryKind::Worker, &worker.id, &worker.origin, profile.digest());
    PlannedEvent { definition: Some(worker.definition()), ..event }
}
