//! The types that the `workforce` crate exports.

pub(crate) mod builder;
mod default_state;
mod inspect;
pub(crate) mod workforce;
