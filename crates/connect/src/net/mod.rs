//! HTTP to other programs, behind the address guard.

mod address;
mod guard;
mod http;
pub(crate) mod values;

pub use address::is_loopback;
pub use guard::{Guard, Resolver};
pub use http::{MAX_BODY_BYTES, MAX_CATALOG_BYTES, configured_client, describe, read_body, redacted};
