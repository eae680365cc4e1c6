//! A run's scratch folder, which its commands see as `/tmp`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::mounts::Mounts;
use crate::sandbox::mounts::at;

pub(super) const MOUNT_POINT: &str = "/tmp";

/// It is named after its run, so it outlasts a wait for approval and a crash.
pub(super) struct Scratch(PathBuf);

fn folder_of(run: &str) -> PathBuf {
    std::env::temp_dir().join(format!("workforce-scratch-{run}"))
}

/// Removes the scratch folder of `run`, if it has one on this machine.
pub async fn remove_scratch(run: &str) {
    let folder = folder_of(run);
    if folder.exists() {
        let _ = tokio::task::spawn_blocking(|| fs::remove_dir_all(folder)).await;
    }
}

impl Scratch {
    pub(super) fn of_run(run: &str) -> io::Result<Self> {
        let scratch = Self(std::path::absolute(folder_of(run))?);
        make_private(&scratch.0).map_err(at(&scratch.0))?;
        fs::create_dir_all(scratch.files()).map_err(at(&scratch.0))?;
        Ok(scratch)
    }

    pub(super) fn files(&self) -> PathBuf {
        self.0.join("tmp")
    }

    /// A folder for the files that one command is given and cannot write.
    pub(super) fn support_folder(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(&self.0).map_err(at(&self.0))
    }

    /// Removes whatever is no folder from the way to each mount under `/tmp`. Bubblewrap would follow a link there.
    pub(super) fn clear_mount_points(&self, mounts: &Mounts) -> io::Result<()> {
        for inner in mounts.iter().filter_map(|(path, _)| path.strip_prefix(MOUNT_POINT).ok()) {
            let mut steps: Vec<&Path> = inner.ancestors().collect();
            steps.reverse();
            for step in steps.into_iter().map(|step| self.files().join(step)) {
                match step.symlink_metadata() {
                    Ok(found) if found.is_dir() => continue,
                    Ok(_) => fs::remove_file(&step).map_err(at(&step))?,
                    Err(_) => {}
                }
                break;
            }
        }
        Ok(())
    }
}

#[cfg(unix)]
fn make_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = folder.symlink_metadata()?;
    if found.is_dir() && found.uid() == rustix::process::geteuid().as_raw() {
        Ok(())
    } else {
        Err(io::Error::other("it belongs to another user"))
    }
}

#[cfg(not(unix))]
fn make_private(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}
