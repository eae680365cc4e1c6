//! The inventory: a log that is only appended to, its fold, and what to append next.

mod event;
mod hire;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

pub use self::event::{InventoryChange, InventoryEvent, PlannedEvent};
pub use self::hire::{Hire, HireDefinition, MAX_HIRE_BYTES, MAX_HIRES_PER_WORKER, Refusal};
use crate::catalog::{Catalog, HIRED_ORIGIN};
use crate::text::{one_line, suggest};

/// The fold of the inventory: who is registered or hired now.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InventoryState {
    /// The `seq` of the last event in it, or 0.
    pub head: u64,
    /// By id.
    pub workers: BTreeMap<String, Registration>,
}

/// A worker that stands in the inventory.
#[derive(Clone, Debug, PartialEq)]
pub struct Registration {
    /// Where it comes from.
    pub origin: String,
    /// The digest of its definition.
    pub digest: String,
    /// The whole definition, for a hire, which has no file.
    pub hire: Option<HireDefinition>,
}

impl Registration {
    /// `definition` is needed for a hire alone.
    pub fn new(origin: String, digest: String, definition: Option<&Value>) -> Self {
        let hire =
            definition.filter(|_| origin == HIRED_ORIGIN).and_then(|json| HireDefinition::deserialize(json).ok());
        Self { origin, digest, hire }
    }

    fn departure(&self, worker: &str, event: InventoryChange) -> PlannedEvent {
        let worker = worker.to_owned();
        let origin = self.origin.clone();
        let digest = self.digest.clone();
        PlannedEvent { event, worker, origin, digest, definition: None }
    }
}

impl InventoryState {
    /// Folds in the next event of the log.
    pub fn apply(&mut self, event: &PlannedEvent) {
        self.head += 1;
        if event.event.is_departure() {
            self.workers.remove(&event.worker);
        } else {
            let registration = Registration::new(event.origin.clone(), event.digest.clone(), event.definition.as_ref());
            self.workers.insert(event.worker.clone(), registration);
        }
    }

    pub(crate) fn hires(&self) -> impl Iterator<Item = (&String, &Registration, &HireDefinition)> {
        let hired = self.workers.range(format!("{HIRED_ORIGIN}.")..format!("{HIRED_ORIGIN}/"));
        hired.filter_map(|(id, registration)| Some((id, registration, registration.hire.as_ref()?)))
    }

    fn hires_of(&self, hirer: &str) -> impl Iterator<Item = (&String, &Registration)> {
        self.hires().filter(move |(.., hire)| hire.hirer.as_deref() == Some(hirer)).map(|(id, held, _)| (id, held))
    }

    /// The hire `worker` is fired, and its own hires go with it.
    fn firings(&self, worker: &str, held: &Registration) -> Vec<PlannedEvent> {
        let hires = self.hires_of(worker).map(|(id, hire)| hire.departure(id, InventoryChange::Fired));
        std::iter::once(held.departure(worker, InventoryChange::Fired)).chain(hires).collect()
    }

    /// The events that bring the inventory in line with `catalog`.
    pub fn reconcile(&self, catalog: &Catalog) -> Vec<PlannedEvent> {
        let mut events = Vec::new();
        for profile in catalog.profiles() {
            let worker = &profile.worker;
            let digest = profile.digest();
            let event = match self.workers.get(worker.id.as_str()) {
                None => InventoryChange::Registered,
                Some(held) if held.digest != digest || held.origin != *worker.origin => InventoryChange::Changed,
                Some(_) => continue,
            };
            let origin = worker.origin.to_string();
            let digest = digest.to_owned();
            let definition = Some(worker.definition());
            events.push(PlannedEvent { event, worker: worker.id.to_string(), origin, digest, definition });
        }
        let roster = &catalog.roster;
        for (id, held) in &self.workers {
            // A worker that is declared but kept out is broken, not gone.
            if !roster.workers.contains_key(id.as_str()) && roster.is_gone(&held.origin, id) {
                // Its hires stay, out of reach, since its file may be back with the next branch.
                events.push(held.departure(id, InventoryChange::Retired));
            }
        }
        events
    }

    /// The events that fire `worker`. `by` is the worker that asks, which sees only its own hires, or else the operator.
    pub fn fire(&self, worker: &str, by: Option<&str>) -> Result<Vec<PlannedEvent>, Refusal> {
        let theirs: Vec<_> = self.hires().filter(|(.., hire)| by.is_none() || hire.hirer.as_deref() == by).collect();
        let found = theirs.iter().find(|(id, _, hire)| *id == worker || hire.hire.name == worker);
        match (found, by) {
            (_, None) if self.workers.get(worker).is_some_and(|held| held.hire.is_none()) => Err(Refusal::Conflict(
                format!("`{worker}` is declared by a file, so it cannot be fired; remove its file to retire it"),
            )),
            (Some((id, held, _)), _) => Ok(self.firings(id, held)),
            (None, _) => {
                let others = suggest(worker, theirs.iter().map(|(id, ..)| id.as_str()));
                Err(Refusal::Unknown(format!("there is no hire `{}`: {others}", one_line(worker, 80))))
            }
        }
    }
}
