//! The inventory: a log that is only appended to, its folds, and what to append next.

mod contents;
mod event;
mod hire;
mod hire_definition;
mod reconcile;
mod state;

pub use self::contents::{CONTENT_KINDS, Contents, KEPT_OUT, MODEL_OVERRIDE, SETTINGS};
pub use self::event::{Author, InventoryChange, InventoryEvent, InventoryKind, PlannedEvent, Standing};
pub use self::hire::{MAX_HIRE_BYTES, MAX_HIRES_PER_WORKER, Refusal};
pub use self::hire_definition::{Hire, HireDefinition, UserHire};
pub use self::reconcile::FormerIds;
pub use self::state::{InventoryState, Registration, Rename};
