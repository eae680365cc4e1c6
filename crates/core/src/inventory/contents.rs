//! The inventory's skills, resources and settings, and the events that bring them in line with a catalog.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;
use serde_json::{Value, json};
use workforce_roster::{Scope, digest};

use super::event::{InventoryChange, InventoryEvent, InventoryKind, PlannedEvent, Standing};
use super::state::InventoryState;
use crate::catalog::Catalog;

/// The kinds that are not workers.
pub const CONTENT_KINDS: [InventoryKind; 3] = [InventoryKind::Settings, InventoryKind::Skill, InventoryKind::Resource];
/// The id of the grants, approvals, limits and models.
pub const SETTINGS: &str = "settings";
/// The id of the list of workers that stand, but that a fault in their files keeps from running.
pub const KEPT_OUT: &str = "kept-out";
/// The id of the models that a server or an app was given in place of those in the files.
pub const MODEL_OVERRIDE: &str = "model-override";

/// The fold of the events that are not workers'.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// The `seq` of the last event in it.
    pub head: u64,
    by_kind: BTreeMap<InventoryKind, HashMap<String, Version>>,
}

#[derive(Clone, Debug)]
struct Version {
    origin: String,
    digest: String,
}

/// Something that the catalog holds.
struct Present<'a> {
    id: &'a str,
    scope: &'a Scope,
    digest: &'a str,
    is_hidden: bool,
}

impl Contents {
    /// Sets what stands of one kind.
    pub fn fill(&mut self, kind: InventoryKind, standing: Vec<Standing>) {
        let versions = standing.into_iter().map(|it| (it.id, Version { origin: it.origin, digest: it.digest }));
        self.by_kind.insert(kind, versions.collect());
    }

    /// Folds in the next event of the log.
    pub fn apply(&mut self, event: &InventoryEvent) {
        self.head = event.seq;
        if event.kind == InventoryKind::Worker {
            return;
        }
        let versions = self.by_kind.entry(event.kind).or_default();
        if event.event.is_departure() {
            versions.remove(&event.id);
        } else {
            versions.insert(event.id.clone(), Version { origin: event.origin.clone(), digest: event.digest.clone() });
        }
    }

    /// The events that `catalog` calls for, once the workers stand as in `workers`.
    ///
    /// `model_override` is `None` for a command that soon ends, which leaves a server's as it is, and null for none.
    pub fn reconcile(
        &self,
        catalog: &Catalog,
        workers: &InventoryState,
        model_override: Option<&Value>,
    ) -> Vec<PlannedEvent> {
        let kept_out = workers.kept_out(catalog);
        let kept_out = if kept_out.is_empty() { Value::Null } else { json!({"workers": kept_out}) };
        let mut events = Vec::new();
        events.extend(self.setting(SETTINGS, &json!(catalog.settings())));
        events.extend(self.setting(KEPT_OUT, &kept_out));
        events.extend(model_override.and_then(|models| self.setting(MODEL_OVERRIDE, models)));

        let roster = &catalog.roster;
        let skills = roster.skills.par_iter().with_min_len(64).map(|skill| Present {
            id: &skill.id,
            scope: &skill.scope,
            digest: skill.digest(),
            is_hidden: skill.disable_model_invocation,
        });
        let define =
            |number: usize| json!({"text": roster.skills[number].text(), "guards": roster.skills[number].guards});
        events.extend(self.changes(InventoryKind::Skill, &skills.collect::<Vec<_>>(), |number| Some(define(number))));

        let resources = roster.resources.par_iter().with_min_len(64).map(|resource| Present {
            id: &resource.id,
            scope: &resource.scope,
            digest: resource.digest(),
            is_hidden: !resource.llm_readable,
        });
        // What no model may read decides nothing, and may be private, so its text is not copied.
        let define = |number: usize| {
            let resource = &roster.resources[number];
            resource.llm_readable.then(|| json!({"text": resource.text()}))
        };
        events.extend(self.changes(InventoryKind::Resource, &resources.collect::<Vec<_>>(), define));
        events
    }

    /// The event that makes the setting `id` be `value`. Null means that there is none.
    fn setting(&self, id: &str, value: &Value) -> Option<PlannedEvent> {
        let kind = InventoryKind::Settings;
        let held = self.by_kind.get(&kind).and_then(|versions| versions.get(id));
        if value.is_null() {
            return held.map(|held| held.retirement(kind, id));
        }
        let present = Present { id, scope: &Scope::Org, digest: &digest(value), is_hidden: false };
        present.change(kind, held).map(|event| PlannedEvent { definition: Some(value.clone()), ..event })
    }

    /// `define` gives what is kept of the thing with a number in `present`.
    fn changes(
        &self,
        kind: InventoryKind,
        present: &[Present<'_>],
        define: impl Fn(usize) -> Option<Value>,
    ) -> Vec<PlannedEvent> {
        let none = HashMap::new();
        let held = self.by_kind.get(&kind).unwrap_or(&none);
        let mut events = Vec::new();
        for (number, thing) in present.iter().enumerate() {
            let event = thing.change(kind, held.get(thing.id));
            events.extend(event.map(|event| PlannedEvent { definition: define(number), ..event }));
        }
        let ids: HashSet<&str> = present.iter().map(|thing| thing.id).collect();
        let gone: BTreeMap<_, _> = held.iter().filter(|(id, _)| !ids.contains(id.as_str())).collect();
        events.extend(gone.into_iter().map(|(id, version)| version.retirement(kind, id)));
        events
    }
}

impl Version {
    fn retirement(&self, kind: InventoryKind, id: &str) -> PlannedEvent {
        PlannedEvent::new(InventoryChange::Retired, kind, id, &self.origin, &self.digest)
    }
}

impl Present<'_> {
    fn change(&self, kind: InventoryKind, held: Option<&Version>) -> Option<PlannedEvent> {
        let origin = self.scope.origin();
        let change = match held {
            None => InventoryChange::Registered,
            Some(held) if held.digest != self.digest || held.origin != origin => InventoryChange::Changed,
            Some(_) => return None,
        };
        Some(PlannedEvent {
            is_hidden: self.is_hidden,
            ..PlannedEvent::new(change, kind, self.id, &origin, self.digest)
        })
    }
}
