//! The user's consent to what a project's settings may do.

mod legacy;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde_json::{Value, json};

use crate::config::request::{LINK, Request, STATE};
use crate::diagnostic::printable;
use crate::paths::file_name_for;
use crate::{Config, Place, digest};

/// What in a project needs trust, and whether it has it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    /// One readable line for each thing that needs trust.
    pub settings: Vec<String>,
    /// Whether those things are in effect. It is true when there are none.
    pub trusted: bool,
    /// One record for each path that the root goes by. Any of them counts, so trust outlasts a deploy that swaps a link.
    records: Vec<Record>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Record {
    file: PathBuf,
    /// The digest of the settings, and the root.
    content: String,
}

impl Trust {
    /// `requests` come from `config`, and from the links in the tree, which goes by the paths `roots`.
    pub(crate) fn decide(roots: &[&Path], config: &Config, requests: &[Request], folder: Option<&Path>) -> Self {
        let mut settings: Vec<Value> = requests.iter().map(|request| json!([request.key, request.value])).collect();
        settings.sort_by_cached_key(digest);
        let records_of = |digest: String| {
            let record = |root: &&Path| {
                let file = folder?.join("trust").join(file_name_for(root));
                Some(Record { file, content: format!("{digest}\n{}\n", root.display()) })
            };
            let mut records: Vec<Record> = roots.iter().filter_map(record).collect();
            records.dedup();
            records
        };
        let is_stored = |record: &Record| fs::read_to_string(&record.file).is_ok_and(|text| text == record.content);
        let records = records_of(digest(&json!({"settings": settings})));
        let mut trust = Self {
            settings: requests.iter().map(|request| printable(&request.summary)).collect(),
            trusted: requests.is_empty() || records.iter().any(is_stored),
            records,
        };
        if !trust.trusted
            && legacy::digest_of(requests, config).into_iter().flat_map(records_of).any(|old| is_stored(&old))
        {
            trust.trusted = true;
            // Where the folder cannot be written, the old record goes on counting.
            trust.record().ok();
        }
        trust
    }

    /// The trust that the state in `folder` needs. Each of `reasons` is a fact that trust covers, and how it is shown.
    pub fn of_state(folder: &Path, reasons: Vec<(String, String)>) -> Self {
        let [location, _] = crate::paths::spellings(folder);
        let request = |(fact, shown): (String, String)| Request {
            place: Place::file(folder),
            key: STATE.to_owned(),
            value: json!(fact),
            summary: format!("use the hires and runs in {} ({shown})", folder.display()),
        };
        let requests: Vec<Request> = reasons.into_iter().map(request).collect();
        Self::decide(&[&location], &Config::default(), &requests, user_folder().as_deref())
    }

    /// Trusts exactly these settings from now on, and returns the file that says so.
    ///
    /// # Errors
    ///
    /// If the user has no config folder, or it cannot be written.
    pub fn record(&self) -> io::Result<PathBuf> {
        let first = self.files().next();
        let first = first.ok_or_else(|| io::Error::other("there is no config folder: set XDG_CONFIG_HOME"))?;
        for Record { file, content } in &self.records {
            let named = |error| crate::fix::naming(file, &error);
            file.parent().map_or(Ok(()), fs::create_dir_all).map_err(named)?;
            crate::fix::write_atomically(file, content.as_bytes()).map_err(named)?;
        }
        Ok(first.to_owned())
    }

    /// Withdraws trust in this root, and returns whether there was any.
    ///
    /// # Errors
    ///
    /// If the record cannot be removed.
    pub fn revoke(&self) -> io::Result<bool> {
        let mut had_record = false;
        for file in self.files() {
            match fs::remove_file(file) {
                Ok(()) => had_record = true,
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(crate::fix::naming(file, &error)),
            }
        }
        Ok(had_record)
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.records.iter().map(|record| record.file.as_path())
    }
}

/// Our part of the user's config folder. A relative one is not used, since a project could hold it.
pub fn user_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(chosen.or_else(dirs::config_dir).filter(|folder| folder.is_absolute())?.join("workforce"))
}
