//! Reads the files that changed, and remembers what each one declared.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{
    Metadata, {self},
};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rayon::prelude::*;

use crate::convert::{Conversion, Converted};
use crate::declare::{Declaration, FlowKeys, Refusal, Role, declare};
use crate::limits::{MAX_FILE_BYTES, MAX_TREE_BYTES};
use crate::scan::Found;
use crate::syntax::conflict;
use crate::syntax::encoding::{ReadError, read_known, text_of};
use crate::{Diagnostic, Places, Resource, Scope, Skill};

/// A file can change again within one tick of its file system's clock, and the coarsest clocks tick this slowly.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// What one file came to.
#[derive(Clone)]
pub(super) struct File {
    role: Role,
    size: u64,
    listing: Option<u64>,
    /// A hash of its size, times and identity. A file that was too young to rely on those has none.
    stamp: Option<u64>,
    content: Option<u64>,
    /// The present version, or the last good one.
    pub declaration: Option<Declaration>,
    pub diagnostics: Box<[Diagnostic]>,
}

pub(super) struct TreeTooLarge {
    pub bytes: u64,
}

pub(super) struct Files {
    /// By path. Bytes hash faster than a path's components.
    known: HashMap<Box<OsStr>, Arc<File>>,
    hasher: RandomState,
    /// Where the text of PDFs is kept between processes.
    cache: Option<PathBuf>,
}

impl Files {
    pub(super) fn new(cache: Option<PathBuf>) -> Self {
        Self { known: HashMap::new(), hasher: RandomState::new(), cache }
    }

    /// The state of each found file, in the same order. If they are over the limit together, none is read.
    pub(super) fn read(&mut self, found: &[Found], flows: &FlowKeys) -> Result<Vec<Arc<File>>, TreeTooLarge> {
        let known = |found: &Found| self.known.get(found.path.as_os_str()).filter(|file| file.role == found.role);
        let untouched = |found: &Found| {
            known(found).filter(|file| {
                found.listing.is_some() && file.listing == found.listing && file.rebundled(found).is_none()
            })
        };
        let mut files: Vec<Option<Arc<File>>> = found.iter().map(|found| untouched(found).cloned()).collect();
        let touched: Vec<usize> = (0..found.len()).filter(|&index| files[index].is_none()).collect();
        let metadata_of = |found: &Found| found.text.is_none().then(|| fs::metadata(&found.real));
        let metadata: Vec<_> = touched.par_iter().with_min_len(8).map(|&index| metadata_of(&found[index])).collect();
        let of_touched = touched.iter().zip(&metadata).map(|(&index, metadata)| size_to_read(&found[index], metadata));
        let bytes = of_touched.chain(files.iter().flatten().map(|file| file.size)).sum();
        if bytes > MAX_TREE_BYTES {
            return Err(TreeTooLarge { bytes });
        }
        let fresh: Vec<Arc<File>> = (touched.par_iter().zip(metadata).with_min_len(8))
            .map(|(&index, metadata)| {
                let found = &found[index];
                let mut file = self.reread(found, metadata, known(found).map(Arc::as_ref), flows);
                file.declaration = file.rebundled(found).or(file.declaration);
                Arc::new(file)
            })
            .collect();
        self.known.reserve(found.len().saturating_sub(self.known.len()));
        for (index, file) in touched.into_iter().zip(fresh) {
            self.known.insert(found[index].path.as_os_str().into(), file.clone());
            files[index] = Some(file);
        }
        // A file that was not found this time is held by the map alone.
        self.known.retain(|_, file| Arc::strong_count(file) > 1);
        Ok(files.into_iter().flatten().collect())
    }

    fn reread(
        &self,
        found: &Found,
        metadata: Option<io::Result<Metadata>>,
        old: Option<&File>,
        flows: &FlowKeys,
    ) -> File {
        let mut file = File {
            role: found.role.clone(),
            size: size_to_read(found, &metadata),
            listing: found.listing,
            stamp: None,
            content: None,
            declaration: None,
            diagnostics: Box::default(),
        };
        let unchanged = |old: &File, stamp| File { listing: found.listing, stamp, ..old.clone() };
        let conversion = found.role.conversion();
        let read = || {
            let metadata = metadata.transpose()?;
            let stamp = metadata.as_ref().and_then(|metadata| self.stamp(&found.real, metadata));
            if let Some(old) = old.filter(|old| stamp.is_some() && old.stamp == stamp) {
                return Ok(unchanged(old, stamp));
            }
            let bytes = match (&metadata, found.text.as_deref().unwrap_or_default()) {
                (Some(metadata), _) => read_known(&found.real, metadata, max_bytes(found))?,
                (None, text) if text.len() > MAX_FILE_BYTES => {
                    return Err(ReadError::TooLarge { limit: MAX_FILE_BYTES });
                }
                (None, text) => text.as_bytes().to_vec(),
            };
            let content = Some(self.hasher.hash_one(&bytes));
            if let Some(old) = old.filter(|old| old.content == content) {
                return Ok(unchanged(old, stamp));
            }
            let last_good = old.and_then(|old| old.declaration.as_ref());
            let (declaration, diagnostics) = match &found.role {
                Role::Resource { id, scope, conversion: Some(conversion) } => {
                    let is_table = *conversion != Conversion::Pdf;
                    let text = is_table.then(|| text_of(&bytes).ok()).flatten();
                    match text.map_or(Ok(()), |text| conflict::check(&found.path, &text)) {
                        Err(conflict) => (last_good.cloned(), vec![conflict]),
                        Ok(()) => match conversion.convert(&found.path, bytes, self.cache.as_deref()) {
                            Ok(converted) => converted_resource(&found.path, id, scope, converted),
                            Err(problem) => (None, vec![problem]),
                        },
                    }
                }
                _ => parse(found, bytes, last_good, flows)?,
            };
            Ok::<_, ReadError>(File { stamp, content, declaration, diagnostics: diagnostics.into(), ..file.clone() })
        };
        read().unwrap_or_else(|error| {
            // It went after it was listed, as in a save by rename. The next load knows whether it is back.
            if matches!(&error, ReadError::Io(error) if error.kind() == std::io::ErrorKind::NotFound) {
                file.declaration = old.and_then(|old| old.declaration.clone());
            }
            let problem = error.at(&found.path);
            let problem = if conversion.is_some() { problem.into_warning() } else { problem };
            File { listing: None, diagnostics: [problem].into(), ..file }
        })
    }

    fn stamp(&self, real: &Path, metadata: &Metadata) -> Option<u64> {
        let modified = metadata.modified().ok()?;
        let (changed, identity) = change_time_and_identity(metadata);
        let is_settled = modified.max(changed).elapsed().is_ok_and(|age| age > CLOCK_TICK);
        is_settled.then(|| self.hasher.hash_one((real.as_os_str(), metadata.len(), modified, changed, identity)))
    }
}

fn max_bytes(found: &Found) -> usize {
    found.role.conversion().map_or(MAX_FILE_BYTES, Conversion::max_bytes)
}

/// A file that is over its own limit is not read, and so adds nothing to the size of the tree.
fn size_to_read(found: &Found, metadata: &Option<io::Result<Metadata>>) -> u64 {
    let of_file = metadata.iter().flatten().next().map(Metadata::len);
    let size = of_file.or(found.text.as_ref().map(|text| text.len() as u64));
    size.filter(|size| *size <= max_bytes(found) as u64).unwrap_or(0)
}

/// A program can set a file's modification time back, but not its change time.
#[cfg(unix)]
fn change_time_and_identity(metadata: &Metadata) -> (SystemTime, u64) {
    use std::os::unix::fs::MetadataExt;
    let since_epoch =
        Duration::new(metadata.ctime().try_into().unwrap_or(0), metadata.ctime_nsec().try_into().unwrap_or(0));
    (SystemTime::UNIX_EPOCH.checked_add(since_epoch).unwrap_or(SystemTime::UNIX_EPOCH), metadata.ino())
}

#[cfg(not(unix))]
fn change_time_and_identity(metadata: &Metadata) -> (SystemTime, u64) {
    (metadata.created().unwrap_or(SystemTime::UNIX_EPOCH), 0)
}

impl File {
    /// Whether a fault keeps it out. A file that only has a note declares nothing.
    pub(super) fn is_broken(&self) -> bool {
        self.declaration.is_none() && self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Its skill with the files that are in its folder now, if those differ.
    fn rebundled(&self, found: &Found) -> Option<Declaration> {
        let Some(Declaration::Skill(skill)) = &self.declaration else { return None };
        let rebundle = || Declaration::Skill(Arc::new(Skill { files: found.bundle.clone(), ..Skill::clone(skill) }));
        (skill.files != found.bundle).then(rebundle)
    }
}

fn converted_resource(
    path: &Arc<Path>,
    id: &Arc<str>,
    scope: &Scope,
    converted: Converted,
) -> (Option<Declaration>, Vec<Diagnostic>) {
    let resource = Resource {
        path: path.clone(),
        description: converted.description,
        body: converted.markdown.into(),
        places: Places::yaml(path, "", 1),
        ..Resource::named(id, scope.clone())
    };
    (Some(Declaration::Resource(Arc::new(resource))), converted.note.into_iter().collect())
}

fn parse(
    found: &Found,
    bytes: Vec<u8>,
    last_good: Option<&Declaration>,
    flows: &FlowKeys,
) -> Result<(Option<Declaration>, Vec<Diagnostic>), ReadError> {
    let text = text_of(&bytes)?;
    let (outcome, mut diagnostics) = declare(&found.path, &text, &found.role, flows);
    let is_refused = outcome.is_err();
    let declaration = match outcome {
        Ok(declaration) => Some(declaration),
        Err(Refusal::Syntax) => last_good.filter(|last_good| last_good.may_stand_in_for(&text)).cloned(),
        Err(Refusal::Meaning) => None,
    };
    if is_refused && declaration.is_some() {
        diagnostics.iter_mut().filter(|it| it.is_error()).for_each(Diagnostic::note_stand_in);
    }
    Ok((declaration, diagnostics))
}
