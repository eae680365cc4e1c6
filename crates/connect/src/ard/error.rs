//! What goes wrong with an entry, outside its verification.

/// Why an entry could not be found, installed or used. The text names the cause, and never holds a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RegistryError(pub(super) String);
