//! The README and `docs/`, read as they stand and held against the binary.

mod links;
mod page;
#[cfg(unix)]
mod readme;
mod samples;
