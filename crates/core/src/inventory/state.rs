//! The fold of the workers' events: who stands, and who has been renamed.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::event::{InventoryChange, InventoryKind, PlannedEvent, Standing};
use super::hire_definition::HireDefinition;
use crate::catalog::HIRED_ORIGIN;

/// Who is registered or hired at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InventoryState {
    /// The `seq` of the last event in it, or 0.
    pub head: u64,
    /// By id.
    pub workers: BTreeMap<String, Registration>,
    /// The earliest first.
    pub renames: Vec<Rename>,
}

/// A worker that stands in the inventory.
#[derive(Clone, Debug, PartialEq)]
pub struct Registration {
    /// Where it comes from.
    pub origin: String,
    /// The digest of its definition.
    pub digest: String,
    /// The whole definition, for a hire, which has no file. It names its hirer by that one's present id.
    pub hire: Option<HireDefinition>,
}

/// A worker's change of id.
#[derive(Clone, Debug, PartialEq)]
pub struct Rename {
    /// The id that it had.
    pub from: String,
    /// The id that it got.
    pub to: String,
    /// The `seq` of the event.
    pub seq: u64,
    /// The `seq` of the event with which a worker took the old id again.
    pub until: Option<u64>,
}

impl Registration {
    /// `definition` is needed for a hire alone.
    fn new(origin: String, digest: String, definition: Option<&Value>) -> Self {
        let hire =
            definition.filter(|_| origin == HIRED_ORIGIN).and_then(|json| HireDefinition::deserialize(json).ok());
        Self { origin, digest, hire }
    }

    pub(super) fn departure(&self, worker: &str, event: InventoryChange) -> PlannedEvent {
        PlannedEvent::new(event, InventoryKind::Worker, worker, &self.origin, &self.digest)
    }
}

impl InventoryState {
    /// The state at `head`, from each worker's last event and the renames until then.
    pub fn new(head: u64, workers: &[Standing], renames: Vec<Rename>) -> Self {
        let mut state = Self { head, workers: BTreeMap::new(), renames };
        for Standing { id, seq, origin, digest, definition, .. } in workers {
            if state.renames.iter().any(|rename| rename.from == *id && rename.seq > *seq) {
                continue;
            }
            let mut registration = Registration::new(origin.clone(), digest.clone(), definition.as_ref());
            if let Some(hirer) = registration.hire.as_mut().and_then(|hire| hire.hirer.as_mut()) {
                *hirer = state.id_since(hirer, *seq).to_owned();
            }
            state.workers.insert(id.clone(), registration);
        }
        state
    }

    /// Folds in the next event of the log.
    pub fn apply(&mut self, event: &PlannedEvent) {
        self.head += 1;
        if event.kind != InventoryKind::Worker {
            return;
        }
        for rename in self.renames.iter_mut().filter(|rename| rename.from == event.id) {
            rename.until.get_or_insert(self.head);
        }
        if let Some(from) = &event.from {
            self.rename(from, &event.id);
        }
        if event.event.is_departure() {
            self.workers.remove(&event.id);
        } else {
            let registration = Registration::new(event.origin.clone(), event.digest.clone(), event.definition.as_ref());
            self.workers.insert(event.id.clone(), registration);
        }
    }

    fn rename(&mut self, from: &str, to: &str) {
        self.workers.remove(from);
        self.renames.push(Rename { from: from.to_owned(), to: to.to_owned(), seq: self.head, until: None });
        let hirers = self.workers.values_mut().filter_map(|held| held.hire.as_mut()?.hirer.as_mut());
        hirers.filter(|hirer| *hirer == from).for_each(|hirer| to.clone_into(hirer));
    }

    /// The present id of the worker that `id` meant when the log's head was `seq`.
    pub fn id_since<'a>(&'a self, id: &'a str, seq: u64) -> &'a str {
        let took_it_away = |rename: &Rename| rename.from == id && rename.until.is_none_or(|until| seq < until);
        let Some(first) = self.renames.iter().position(took_it_away) else { return id };
        self.renames[first..].iter().fold(id, |id, rename| if rename.from == id { &rename.to } else { id })
    }

    /// The id of the worker that `id` means now, which differs for the old id of a renamed worker.
    pub fn present_id<'a>(&'a self, id: &'a str) -> &'a str {
        self.id_since(id, self.head)
    }

    /// The renames of the worker that has the id `id` now.
    pub fn renames_of<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Rename> {
        self.renames.iter().filter(move |rename| self.id_since(&rename.from, rename.seq - 1) == id)
    }

    pub(crate) fn hires(&self) -> impl Iterator<Item = (&String, &Registration, &HireDefinition)> {
        let hired = self.workers.range(format!("{HIRED_ORIGIN}.")..format!("{HIRED_ORIGIN}/"));
        hired.filter_map(|(id, registration)| Some((id, registration, registration.hire.as_ref()?)))
    }
}
