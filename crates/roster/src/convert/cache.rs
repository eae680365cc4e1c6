//! What was extracted from a file, kept on disk so that the next command need not extract it again.

use std::io::{
    Write, {self},
};
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::paths::{file_name_for, resolve};

/// Our part of the user's cache folder. A relative one is not used, since a project could hold it.
pub fn cache_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(chosen.or_else(dirs::cache_dir).filter(|folder| folder.is_absolute())?.join("workforce"))
}

/// The place of one version of one file. A path has one entry, so a new version replaces the text of the old.
pub(super) struct CacheEntry {
    folder: PathBuf,
    name: String,
    /// The digest of the file and of this release, with which the entry starts.
    version: Vec<u8>,
}

impl CacheEntry {
    pub(super) fn new(cache: &Path, source: &Path, bytes: &[u8]) -> Self {
        let version = Sha256::new().chain_update(env!("CARGO_PKG_VERSION")).chain_update(bytes).finalize().to_vec();
        Self { folder: cache.join("extracted"), name: file_name_for(&resolve(source)), version }
    }

    /// An entry that is missing, damaged or of another version is `None`.
    pub(super) fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let stored = fs::read(self.folder.join(&self.name)).ok()?;
        serde_json::from_slice(stored.strip_prefix(self.version.as_slice())?).ok()
    }

    /// A cache that cannot be written only costs time, so a failure is not reported.
    pub(super) fn write(&self, value: &impl Serialize) {
        self.try_write(value).ok();
    }

    fn try_write(&self, value: &impl Serialize) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        // Only its owner can read a temporary file, and it keeps that mode.
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(&self.version)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        file.persist(self.folder.join(&self.name))?;
        Ok(())
    }
}
