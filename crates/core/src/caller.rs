//! Who is asking.

/// The worker on whose behalf a model, tool or source is called.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Caller {
    /// Its id. Empty for the operator, and for a door that stands alone.
    pub worker: String,
    /// Its description.
    pub description: String,
    /// The workers that delegated to it, from the top down.
    pub chain: Vec<String>,
}
