//! The operator's token, where nobody has chosen one: made once, and kept in the user's config folder.
//!
//! It is not kept in the state, which may have come with a clone, or in the project, which workers read.

use std::fs;
use std::io::{
    Write, {self},
};
use std::path::Path;

use serde_json::json;
use uuid::Uuid;
use workforce_roster::{digest, user_folder};
use workforce_runtime::{Error, Result};
use workforce_store::Location;

pub(crate) const OPERATOR_VARIABLE: &str = "WORKFORCE_TOKEN";
pub(crate) const CALLER_VARIABLE: &str = "WORKFORCE_CALLER_TOKEN";

/// `token`, unless it is blank.
pub(crate) fn given(token: &str) -> Option<String> {
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

/// The token of a server of the tree at `root`: `WORKFORCE_TOKEN`, or else the one that is kept for it.
pub fn operator_token(root: &Path, state: &Location) -> Result<String> {
    workforce_core::environment::variable(OPERATOR_VARIABLE).map_or_else(|| kept_token(root, state), Ok)
}

/// The token that is kept for the tree at `root`. Nodes that share a PostgreSQL state share one, whatever their roots.
pub(crate) fn kept_token(root: &Path, state: &Location) -> Result<String> {
    let unusable = |why: String| Error::System(format!("{why}; set {OPERATOR_VARIABLE} to a token of your own"));
    let served = match state {
        Location::Postgres(_) => state.to_string(),
        _ => {
            // A team that is declared in code or by imports has no folder at its root.
            let whole = root.canonicalize().or_else(|_| std::path::absolute(root));
            whole.map_err(|error| unusable(format!("the root has no path: {error}")))?.display().to_string()
        }
    };
    let folder = user_folder().ok_or_else(|| unusable("there is no config folder to keep a token in".to_owned()))?;
    let folder = folder.join("tokens");
    let file = folder.join(digest(&json!(served)).replace(':', "-"));
    let token = if file.exists() { read(&file) } else { create(&folder, &file).and_then(|()| read(&file)) };
    token.map_err(|error| unusable(format!("the operator's token cannot be kept in {}: {error}", file.display())))
}

/// A temporary file is its owner's alone. Of two processes that make one at once, the first one's stays.
fn create(folder: &Path, file: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(file) {
        Err(refused) if refused.error.kind() != io::ErrorKind::AlreadyExists => Err(refused.error),
        _ => Ok(()),
    }
}

fn read(file: &Path) -> io::Result<String> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&fs::metadata(file)?) & 0o077 != 0 {
        return Err(io::Error::other("other accounts can use that file, so delete it to get a new token"));
    }
    given(&fs::read_to_string(file)?).ok_or_else(|| io::Error::other("it is empty, so delete it to get a new token"))
}
