//! The inventory and run journal of a Workforce, on SQLite or in memory.
//!
//! This crate is internal. Apps use the `workforce` crate.

mod held;
mod memory;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use workforce_core::{Store, Stored, store_error};

pub use crate::memory::MemoryStore;

/// Where the state is kept.
#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    /// In this process alone.
    Memory,
    /// In a SQLite file.
    File(PathBuf),
}

impl Location {
    /// Reads what `--state` takes: `memory`, or the path of a file.
    pub fn parse(state: &Path) -> Stored<Self> {
        match state.to_str().map(|text| (text, text.split_once("://"))) {
            Some(("memory" | ":memory:", _)) => Ok(Self::Memory),
            Some(("", _)) => Err(store_error("the state is an empty path; name a SQLite file, or `memory`")),
            // The rest of a URL may hold a password, so only its scheme is shown.
            Some((_, Some((scheme, _)))) => {
                Err(store_error(format!("a `{scheme}://` state is not supported; name a SQLite file, or `memory`")))
            }
            _ => Ok(Self::File(state.to_owned())),
        }
    }

    /// Opens the state, and creates it if it is not there.
    pub async fn open(&self) -> Stored<Arc<dyn Store>> {
        match self {
            Self::Memory => Ok(Arc::new(MemoryStore::default())),
            #[cfg(feature = "sqlite")]
            Self::File(path) => Ok(Arc::new(sqlite::SqliteStore::open(path).await?)),
            #[cfg(not(feature = "sqlite"))]
            Self::File(path) => Err(store_error(format!(
                "cannot keep the state in {}: turn on the `sqlite` feature, or use `memory`",
                path.display()
            ))),
        }
    }

    /// Opens the state for reading. One that is not there reads as empty, and is not created.
    pub async fn open_existing(&self) -> Stored<Arc<dyn Store>> {
        match self {
            Self::File(path) if path.try_exists().is_ok_and(|exists| !exists) => Self::Memory.open().await,
            _ => self.open().await,
        }
    }
}
