//! The README and `docs/`, read as they stand and held against the binary.

#[cfg(unix)]
mod guides;
mod links;
mod page;
#[cfg(unix)]
mod readme;
mod reference;
mod samples;
