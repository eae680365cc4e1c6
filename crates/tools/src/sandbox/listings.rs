//! The entries of each folder that the sandbox must look at, kept between commands while the folder is unchanged.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::names::protection_of_name;

/// File times are coarse, so a second change within this time of the first could leave the same one.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);

/// Anything in a folder but an ordinary file of an ordinary name.
pub(super) struct Entry {
    pub(super) path: PathBuf,
    pub(super) kind: FileType,
}

/// Which folder this is, and when its entries or its permissions last changed. No program can set that time.
#[derive(Clone, Copy, PartialEq)]
struct Version {
    device: u64,
    inode: u64,
    changed: SystemTime,
}

struct Listing {
    version: Version,
    entries: Arc<[Entry]>,
}

#[derive(Default)]
pub(super) struct Listings(Mutex<HashMap<OsString, Listing>>);

impl Listings {
    pub(super) fn of(&self, folder: &Path) -> io::Result<Arc<[Entry]>> {
        let version = version_of(folder);
        if let Some(known) = self.0.lock().get(folder.as_os_str())
            && Some(known.version) == version
        {
            return Ok(known.entries.clone());
        }
        let is_settled = |version: &Version| version.changed.elapsed().is_ok_and(|age| age > TIME_RESOLUTION);
        let version = version.filter(is_settled);
        let entries = read(folder)?;
        if let Some(version) = version {
            self.0.lock().insert(folder.into(), Listing { version, entries: entries.clone() });
        }
        Ok(entries)
    }
}

fn read(folder: &Path) -> io::Result<Arc<[Entry]>> {
    let entries = folder.read_dir()?.flatten().filter_map(|entry| {
        let kind = entry.file_type().ok()?;
        let path = entry.path();
        let is_ordinary = kind.is_file() && protection_of_name(&path).is_none() && !is_markdown(&path);
        (!is_ordinary).then_some(Entry { path, kind })
    });
    Ok(entries.collect())
}

pub(super) fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

#[cfg(unix)]
fn version_of(folder: &Path) -> Option<Version> {
    use std::os::unix::fs::MetadataExt;

    let metadata = folder.metadata().ok()?;
    let changed = Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    Some(Version { device: metadata.dev(), inode: metadata.ino(), changed: SystemTime::UNIX_EPOCH + changed })
}

#[cfg(not(unix))]
fn version_of(_folder: &Path) -> Option<Version> {
    None
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::{
        File, {self},
    };

    use super::*;

    #[test]
    fn a_key_that_appears_later_is_listed_even_if_the_folders_time_is_set_back() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        fs::write(folder.join("main.rs"), "").unwrap();
        std::thread::sleep(TIME_RESOLUTION + Duration::from_millis(100));
        let listings = Listings::default();
        let first = listings.of(folder).unwrap();
        assert!(first.is_empty());
        assert!(Arc::ptr_eq(&first, &listings.of(folder).unwrap()));

        let modified = folder.metadata().unwrap().modified().unwrap();
        fs::rename(folder.join("main.rs"), folder.join("id_rsa")).unwrap();
        File::open(folder).unwrap().set_modified(modified).unwrap();
        assert_eq!(listings.of(folder).unwrap()[0].path, folder.join("id_rsa"));
    }
}
