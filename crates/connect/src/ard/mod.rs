//! Agentic Resource Discovery: its documents, the registry client, and verification.
//!
//! Entries stay JSON values, because they are open documents whose unknown keys must survive.

mod jws;
mod registry;
mod signer;

pub use jws::{canonical, digest};
pub use registry::{Page, Search, search};
pub use signer::Signer;
