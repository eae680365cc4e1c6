//! The user's consent to what a project's settings may do.

/// What in a project needs trust, and whether it has it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    /// One readable line for each thing that needs trust.
    pub settings: Vec<String>,
    /// Whether those things are in effect.
    pub trusted: bool,
}
