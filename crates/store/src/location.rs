//! Where the state is kept, and opening it there.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use workforce_core::store::{Store, StoreResult, store_error};

use crate::{Condition, DatabaseUrl, MemoryStore};

const CHOICES: &str = "name a SQLite file, a `postgres://` URL, or `memory`";

/// Where the state is kept. It displays with no password.
#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    /// In this process alone.
    Memory,
    /// In a SQLite file.
    File(PathBuf),
    /// In a schema of a PostgreSQL database.
    Postgres(DatabaseUrl),
}

impl Location {
    /// Reads what `--state` takes. No error quotes it, since it may hold a password.
    pub fn parse(state: &Path) -> StoreResult<Self> {
        let text = state.to_string_lossy();
        let refuse = |why: &str| Err(store_error(format!("{why}; {CHOICES}")));
        match (&*text, text.split_once("://").map(|(scheme, _)| scheme)) {
            ("memory" | ":memory:", _) => Ok(Self::Memory),
            ("", _) => refuse("the state is an empty path"),
            (_, Some("postgres" | "postgresql")) => DatabaseUrl::parse(&text).map(Self::Postgres),
            (_, Some(scheme)) if scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+') => {
                refuse(&format!("a `{scheme}://` state is not supported"))
            }
            _ if ["://", "password=", "dbname="].iter().any(|sign| text.contains(sign)) => {
                refuse("the state looks like a database's address, in a form that is not read")
            }
            _ => Ok(Self::File(state.to_owned())),
        }
    }

    /// Its file, if it is one.
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    /// The password in its URL.
    pub fn password(&self) -> Option<&str> {
        if let Self::Postgres(url) = self { url.password() } else { None }
    }

    /// Opens the state, and creates it if it is not there.
    pub async fn open(&self) -> StoreResult<Arc<dyn Store>> {
        #[allow(unused_variables, reason = "only a build that lacks a feature needs it")]
        let lacking = |feature: &str| {
            store_error(format!("cannot keep the state in {self}: turn on the `{feature}` feature, or use `memory`"))
        };
        match self {
            Self::Memory => Ok(Arc::new(MemoryStore::default())),
            #[cfg(feature = "sqlite")]
            Self::File(path) => Ok(Arc::new(crate::sqlite::SqliteStore::open(path).await?)),
            #[cfg(not(feature = "sqlite"))]
            Self::File(_) => Err(lacking("sqlite")),
            #[cfg(feature = "postgres")]
            Self::Postgres(url) => Ok(Arc::new(crate::postgres::PostgresStore::open(url).await?)),
            #[cfg(not(feature = "postgres"))]
            Self::Postgres(_) => Err(lacking("postgres")),
        }
    }

    /// Finds out whether the state can be opened, and writes nothing to it.
    pub async fn inspect(&self) -> StoreResult<Condition> {
        match self {
            #[cfg(feature = "sqlite")]
            Self::File(path) => crate::sqlite::inspect(path).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(url) => crate::postgres::inspect(url).await,
            _ => self.open().await.map(|_| Condition::Absent),
        }
    }

    /// Opens the state for reading. One that is not there reads as empty, and is not created.
    pub async fn open_existing(&self) -> StoreResult<Arc<dyn Store>> {
        match self {
            Self::File(path) if path.try_exists().is_ok_and(|exists| !exists) => Self::Memory.open().await,
            #[cfg(feature = "postgres")]
            Self::Postgres(url) if !crate::postgres::exists(url).await? => Self::Memory.open().await,
            _ => self.open().await,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory => f.write_str("memory"),
            Self::File(path) => path.display().fmt(f),
            Self::Postgres(url) => url.fmt(f),
        }
    }
}
