//! Other programs: MCP servers, remote workers and nodes. Without the `connect` feature there are none.

#[cfg(feature = "connect")]
mod connected;
#[cfg(not(feature = "connect"))]
mod isolated;

#[cfg(feature = "connect")]
pub use self::connected::Clients;
#[cfg(feature = "connect")]
pub(crate) use self::connected::{declared_calls, operations, standard_flow, web_fetch};
#[cfg(not(feature = "connect"))]
pub use self::isolated::Clients;
#[cfg(not(feature = "connect"))]
pub(crate) use self::isolated::{declared_calls, operations, standard_flow, web_fetch};
