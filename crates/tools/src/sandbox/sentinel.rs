//! Protected paths that no mount can cover: those that are missing, and links. They are put back after a command.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use workforce_core::run::RunId;

use crate::project::real_or_same;

/// Each path, with where it must link to, or `None` if it must not exist.
#[derive(Default)]
pub(super) struct Sentinel(BTreeMap<PathBuf, Option<PathBuf>>);

impl Sentinel {
    /// `path` is missing or is a link, and has no link above it.
    pub(super) fn watch(&mut self, path: PathBuf) {
        let target = path.read_link().ok();
        self.0.insert(path, target);
    }

    /// Puts back what has changed, and says what that was. Nothing is deleted, since a person may have made it.
    pub(super) fn restore(&mut self) -> Option<String> {
        let mut undone = Vec::new();
        for (path, target) in std::mem::take(&mut self.0) {
            let has_changed = match &target {
                Some(target) => path.read_link().ok().as_ref() != Some(target),
                None => path.symlink_metadata().is_ok(),
            };
            if has_changed {
                undone.push(put_back(&path, target.as_deref()));
            }
        }
        (!undone.is_empty()).then(|| undone.join("; "))
    }
}

/// A cancelled command is covered too.
impl Drop for Sentinel {
    fn drop(&mut self) {
        self.restore();
    }
}

fn put_back(path: &Path, target: Option<&Path>) -> String {
    // If a folder on the way has become a link, that link is the change, and nothing is touched behind it.
    let new_link = path.ancestors().skip(1).filter(|step| step.is_symlink()).last();
    let changed = new_link.unwrap_or(path);
    let mut aside = changed.as_os_str().to_owned();
    aside.push(format!(".refused-{}", RunId::random()));
    let is_moved = fs::rename(changed, &aside).is_ok();
    #[cfg(unix)]
    if let Some((target, parent)) = target.zip(path.parent()).filter(|(_, parent)| real_or_same(parent) == *parent) {
        let _ = fs::create_dir_all(parent).and_then(|()| std::os::unix::fs::symlink(target, path));
    }
    let refusal = format!("a command may not change {}", path.display());
    if is_moved { format!("{refusal}, so what it made is now {}", aside.display()) } else { refusal }
}
