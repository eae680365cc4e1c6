//! Hiring and firing workers at run time.

use workforce_roster::digest;

use super::event::{InventoryChange, InventoryKind, PlannedEvent};
use super::hire_definition::{Hire, HireDefinition, UserHire};
use super::state::{InventoryState, Registration};
use crate::catalog::HIRED_ORIGIN;
use crate::text::{one_line, suggest};

/// The most hires that one worker may have at once.
pub const MAX_HIRES_PER_WORKER: usize = 100;
/// The most bytes of a hire's description and instructions, as for a declaration file.
pub const MAX_HIRE_BYTES: usize = 1024 * 1024;
const MAX_NAME_LENGTH: usize = 64;

/// Why a worker cannot be hired or fired.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// The request is wrong in itself.
    #[error("{0}")]
    Invalid(String),
    /// It goes against what stands.
    #[error("{0}")]
    Conflict(String),
    /// It names nobody.
    #[error("{0}")]
    Unknown(String),
}

impl HireDefinition {
    /// The id that it has in the inventory.
    pub fn id(&self) -> String {
        format!("{HIRED_ORIGIN}.{}", self.hire.name)
    }

    /// The event that hires it. A worker that repeats its own hire gets none, so that a retry after a crash succeeds.
    pub fn plan(&self, inventory_state: &InventoryState) -> Result<Vec<PlannedEvent>, Refusal> {
        self.validate().map_err(Refusal::Invalid)?;
        let worker = self.id();
        if let Some(holder) = inventory_state.workers.get(&worker) {
            return if self.hirer.is_some() && holder.hire.as_ref() == Some(self) {
                Ok(Vec::new())
            } else {
                Err(Refusal::Conflict(format!("the id `{worker}` is taken; choose another name")))
            };
        }
        if self.hirer.as_ref().is_some_and(|hirer| inventory_state.hires_of(hirer).count() >= MAX_HIRES_PER_WORKER) {
            let why = format!("a worker may have {MAX_HIRES_PER_WORKER} hires at most; fire one first");
            return Err(Refusal::Conflict(why));
        }
        let definition = serde_json::to_value(self).map_err(|error| Refusal::Invalid(error.to_string()))?;
        let event = PlannedEvent::new(
            InventoryChange::Hired,
            InventoryKind::Worker,
            &worker,
            HIRED_ORIGIN,
            &digest(&definition),
        );
        Ok(vec![PlannedEvent { definition: Some(definition), ..event }])
    }

    fn validate(&self) -> Result<(), String> {
        let Hire { name, description, instructions, .. } = &self.hire;
        let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
        if name.is_empty() || name.len() > MAX_NAME_LENGTH || !plain {
            return Err(format!("the name `{}` must be 1 to 64 letters, digits, `-` or `_`", one_line(name, 80)));
        }
        if description.trim().is_empty() || instructions.trim().is_empty() {
            return Err("a hire needs both a description and instructions".to_owned());
        }
        if description.len() + instructions.len() > MAX_HIRE_BYTES {
            return Err("a hire's description and instructions are limited to 1 MiB".to_owned());
        }
        Ok(())
    }
}

impl InventoryState {
    /// This state with a user's own `hires` in place of all that workers have hired.
    pub(crate) fn of_user(&self, hires: &[UserHire]) -> Self {
        let mut state = self.clone();
        state.workers.retain(|_, held| held.hire.as_ref().is_none_or(|hire| hire.hirer.is_none()));
        for own in hires {
            let mut hire = own.definition.clone();
            hire.hirer = hire.hirer.map(|hirer| self.id_since(&hirer, own.seq).to_owned());
            let registration = Registration { origin: HIRED_ORIGIN.to_owned(), digest: own.digest(), hire: Some(hire) };
            state.workers.entry(own.definition.id()).or_insert(registration);
        }
        state
    }

    fn hires_of(&self, hirer: &str) -> impl Iterator<Item = (&String, &Registration)> {
        self.hires().filter(move |(.., hire)| hire.hirer.as_deref() == Some(hirer)).map(|(id, held, _)| (id, held))
    }

    /// The hire `worker` is fired, and its own hires go with it.
    fn firings(&self, worker: &str, held: &Registration) -> Vec<PlannedEvent> {
        let hires = self.hires_of(worker).map(|(id, hire)| hire.departure(id, InventoryChange::Fired));
        std::iter::once(held.departure(worker, InventoryChange::Fired)).chain(hires).collect()
    }

    /// The events that fire `worker`. `by` is the worker that asks, which sees only its own hires, or else the operator.
    pub fn fire(&self, worker: &str, by: Option<&str>) -> Result<Vec<PlannedEvent>, Refusal> {
        let by = by.map(|hirer| self.present_id(hirer));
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
