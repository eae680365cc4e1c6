//! The MCP client.
//!
//! [`mcp_servers`](crate::mcp_servers) keeps the configured servers running, and a [`Connection`] speaks to one.

pub(crate) mod calls;
pub(crate) mod connection;
mod content;
pub(crate) mod elicitation;
pub(crate) mod launch;
mod lines;
pub mod oauth;
mod process;
mod secrets;
mod session;
mod sse;
mod tokens;
pub(crate) mod tools;

pub(crate) use self::connection::count_tools;
pub use self::connection::{Connection, connect_url};
pub(crate) use self::launch::{Variables, own_variables};

/// The most bytes of one message from a server, on every transport.
const MAX_MESSAGE_BYTES: usize = 16 * 1024 * 1024;

/// The deepest cause of `fault`. An HTTP client's outer layers only repeat the address, which may hold a secret.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
    root.split(" for url (").next().unwrap_or_default().to_owned()
}
