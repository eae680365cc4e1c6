//! The names that a path goes by.

use std::path::{
    Component, Path, PathBuf, {self},
};

use serde_json::json;

use crate::digest;

/// A path made absolute twice: with its last link left as it is, and with that followed too.
pub(crate) fn spellings(path: &Path) -> [PathBuf; 2] {
    let location = path.parent().zip(path.file_name()).map(|(parent, name)| resolve(parent).join(name));
    let real = resolve(path);
    [location.unwrap_or_else(|| real.clone()), real]
}

/// The canonical form of a path, as far as it exists.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let absolute = path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned());
    let existing =
        absolute.ancestors().find_map(|above| Some((above.canonicalize().ok()?, absolute.strip_prefix(above).ok()?)));
    let Some((mut real, rest)) = existing else { return absolute };
    for component in rest.components() {
        match component {
            Component::ParentDir => drop(real.pop()),
            _ => real.push(component),
        }
    }
    real
}

/// The name of the file in which something about `path` is kept.
pub(crate) fn file_name_for(path: &Path) -> String {
    digest(&json!(path.as_os_str().as_encoded_bytes())).replace(':', "-")
}
