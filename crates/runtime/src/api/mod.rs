//! The types that the `workforce` crate exports.

pub(crate) mod builder;
pub(crate) mod event;
pub(crate) mod outcome;
pub(crate) mod run;
pub(crate) mod workforce;
