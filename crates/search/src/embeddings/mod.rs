//! Turns text into vectors, in process or through a provider.

mod bar;
mod bert;
mod endpoint;
mod hub;
mod local;
mod weights;

pub use endpoint::Endpoint;
pub use local::{DEFAULT_MODEL, Local};

/// An error with its causes, since a client's own message seldom says what went wrong.
fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
