//! Workers that are hired at run time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workforce_roster::digest;

use super::{HIRED_ORIGIN, InventoryChange, InventoryState, PlannedEvent};
use crate::text::one_line;

/// The most hires that one worker may have at once.
pub const MAX_HIRES_PER_WORKER: usize = 100;
/// The most bytes of a hire's description and instructions, as for a declaration file.
pub const MAX_HIRE_BYTES: usize = 1024 * 1024;
const MAX_NAME_LENGTH: usize = 64;

/// A worker to hire. Its id will be `hired.<name>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Hire {
    /// 1 to 64 letters, digits, `-` or `_`.
    pub name: String,
    /// The line that others choose it on.
    pub description: String,
    /// Its system prompt.
    pub instructions: String,
    /// The granted tools that it uses, as `*` patterns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
}

impl Hire {
    /// A hire that names no tools.
    pub fn new(name: impl Into<String>, description: impl Into<String>, instructions: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), instructions: instructions.into(), tools: None }
    }

    /// Picks its tools from those that the app granted.
    pub fn tools(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tools: Some(patterns.into_iter().map(Into::into).collect()), ..self }
    }
}

/// A hire as the inventory keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HireDefinition {
    /// What was asked for.
    #[serde(flatten)]
    pub hire: Hire,
    /// The worker that hired it, unless the operator did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hirer: Option<String>,
}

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
        let event = InventoryChange::Hired;
        let origin = HIRED_ORIGIN.to_owned();
        let digest = digest(&definition);
        Ok(vec![PlannedEvent { event, worker, origin, digest, definition: Some(definition) }])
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
