//! Agentic Resource Discovery: its documents, the registry client, and verification.
//!
//! A [`Finder`] searches (`federation`), verifies each hit (`verify`, `identity`, `jws`), and connects to what passed
//! (`resource`). [`Registries`] puts that behind the door. Entries stay JSON values, because they are open documents.

mod api;
mod archive;
mod capability;
mod error;
mod federation;
mod finder;
mod identity;
mod jws;
mod keys;
mod kind;
mod registry;
mod resource;
mod route;
mod signer;
mod skill;
mod verify;

pub use capability::Registries;
pub use error::RegistryError;
pub use finder::{Finder, Found, Hit, finder};
pub use jws::{canonical, digest};
pub use registry::{Page, Search, search};
pub use resource::Connected;
pub use signer::Signer;
pub use verify::{Check, Refused, Verified};

pub use crate::ard::kind::Kind;

/// The items of `value` if it is a list, and otherwise none.
pub(crate) fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of `value` if it is a string, and otherwise none.
pub(crate) fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Another party's words, short enough to quote in an error.
pub(crate) fn quote(words: &str) -> String {
    format!("`{}`", workforce_core::text::one_line(words, 160))
}
