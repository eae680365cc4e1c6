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

pub(crate) use crate::foreign::{items, quote, text};
