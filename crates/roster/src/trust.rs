//! The user's consent to what a project's settings may do.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde_json::{Value, json};

use crate::diagnostic::printable;
use crate::{Place, digest};

/// One thing that is off until the project is trusted.
#[derive(Clone)]
pub(crate) struct Request {
    pub place: Place,
    /// What it would do, with no secret in it.
    pub summary: String,
    /// Its exact value, where the summary leaves something out.
    pub exact: Value,
}

impl Request {
    pub(crate) fn new(place: Place, summary: String) -> Self {
        Self { place, summary, exact: Value::Null }
    }
}

/// What in a project needs trust, and whether it has it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    /// One readable line for each thing that needs trust.
    pub settings: Vec<String>,
    /// Whether those things are in effect. It is true when there are none.
    pub trusted: bool,
    /// What a record of this trust holds: the digest of the settings, and the root.
    content: String,
    file: Option<PathBuf>,
}

impl Trust {
    pub(crate) fn decide(root: &Path, requests: &[Request], folder: Option<&Path>, granted: bool) -> Self {
        let mut exact: Vec<_> = requests.iter().map(|request| json!([request.summary, request.exact])).collect();
        exact.sort_by_cached_key(Value::to_string);
        let content = format!("{}\n{}\n", digest(&exact.into()), root.display());
        let file = folder.map(|folder| folder.join("trust").join(file_name_for(root)));
        let recorded = || file.as_ref().is_some_and(|file| fs::read_to_string(file).is_ok_and(|held| held == content));
        let trusted = granted || requests.is_empty() || recorded();
        Self { settings: requests.iter().map(|request| printable(&request.summary)).collect(), trusted, content, file }
    }

    /// Trusts exactly these settings from now on, and returns the file that says so.
    ///
    /// # Errors
    ///
    /// If the user has no config folder, or it cannot be written.
    pub fn record(&self) -> io::Result<PathBuf> {
        let file = self.file().ok_or_else(|| io::Error::other("there is no config folder: set XDG_CONFIG_HOME"))?;
        let named = |error| crate::fix::naming(file, &error);
        file.parent().map_or(Ok(()), fs::create_dir_all).map_err(named)?;
        crate::fix::write_atomically(file, self.content.as_bytes()).map_err(named)?;
        Ok(file.to_owned())
    }

    /// Withdraws trust in this root, and returns whether there was any.
    ///
    /// # Errors
    ///
    /// If the record cannot be removed.
    pub fn revoke(&self) -> io::Result<bool> {
        let Some(file) = self.file() else { return Ok(false) };
        match fs::remove_file(file) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(crate::fix::naming(file, &error)),
        }
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }
}

/// The name of the file in which something about `path` is kept.
pub(crate) fn file_name_for(path: &Path) -> String {
    digest(&json!(path.as_os_str().as_encoded_bytes())).replace(':', "-")
}

/// Our part of the user's config folder. A relative one is not used, since a project could hold it.
pub fn user_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(chosen.or_else(dirs::config_dir).filter(|folder| folder.is_absolute())?.join("workforce"))
}
