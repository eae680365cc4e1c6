//! Unpacks a zip or tar.gz archive into memory. Nothing is written until all of it has been accepted.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{Cursor, Read};

use flate2::read::GzDecoder;
use workforce_roster::limits::MAX_FILE_BYTES;

use super::quote;

const MAX_ENTRIES: usize = 1000;
const MAX_UNPACKED_BYTES: usize = 16 * 1024 * 1024;
const MAX_DEPTH: usize = 8;
/// Room for a tar's headers and padding, beside its files.
const MAX_TAR_BYTES: u64 = 2 * MAX_UNPACKED_BYTES as u64;

/// Contents by relative path, with `/` between its parts.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

/// The files in `bytes`, or `None` if they are no archive.
pub(super) fn unpack(bytes: &[u8]) -> Result<Option<Files>, String> {
    let mut unpacked = Unpacked::default();
    match bytes {
        [b'P', b'K', 3, 4, ..] => unzip(bytes, &mut unpacked)?,
        [0x1f, 0x8b, ..] => untar(bytes, &mut unpacked)?,
        _ => return Ok(None),
    }
    Ok(Some(unpacked.files))
}

fn unreadable(error: impl Display) -> String {
    format!("the archive cannot be read: {error}")
}

fn unzip(bytes: &[u8], unpacked: &mut Unpacked) -> Result<(), String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    for index in 0..archive.len() {
        let file = archive.by_index(index).map_err(unreadable)?;
        let name = file.name().map_err(unreadable)?.into_owned();
        let shape = match (file.is_symlink(), file.is_dir()) {
            (true, _) => Shape::Other,
            (_, true) => Shape::Passed,
            _ => Shape::File,
        };
        unpacked.add(&name, shape, file)?;
    }
    Ok(())
}

fn untar(bytes: &[u8], unpacked: &mut Unpacked) -> Result<(), String> {
    let mut archive = tar::Archive::new(GzDecoder::new(bytes).take(MAX_TAR_BYTES));
    for entry in archive.entries().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = String::from_utf8(entry.path_bytes().into_owned()).map_err(unreadable)?;
        let shape = match entry.header().entry_type() {
            tar::EntryType::Regular => Shape::File,
            tar::EntryType::Directory | tar::EntryType::XGlobalHeader => Shape::Passed,
            _ => Shape::Other,
        };
        unpacked.add(&name, shape, entry)?;
    }
    match archive.into_inner().limit() {
        0 => Err(too_large()),
        _ => Ok(()),
    }
}

fn too_large() -> String {
    format!("the archive unpacks to more than the limit of {MAX_UNPACKED_BYTES} bytes")
}

#[derive(PartialEq)]
enum Shape {
    File,
    /// A folder or a comment, which holds nothing to keep.
    Passed,
    Other,
}

#[derive(Default)]
struct Unpacked {
    files: Files,
    entries: usize,
    bytes: usize,
}

impl Unpacked {
    fn add(&mut self, name: &str, shape: Shape, content: impl Read) -> Result<(), String> {
        let refuse = |why: &str| Err(format!("{} in the archive {why}", quote(name)));
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            return Err(format!("the archive has more than the limit of {MAX_ENTRIES} entries"));
        }
        let parts: Vec<&str> = name.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        // Windows reads `\` and `:` as structure, and drops a name's last dots and spaces.
        let escapes =
            |part: &&str| part.ends_with(['.', ' ']) || part.contains(|c: char| c.is_control() || "\\:".contains(c));
        if name.starts_with('/') || parts.iter().any(escapes) {
            return refuse("could lead out of its folder");
        }
        if shape == Shape::Other {
            return refuse("is a link or a special file");
        }
        if parts.len() > MAX_DEPTH {
            return refuse(&format!("is deeper than the limit of {MAX_DEPTH} folders"));
        }
        // The loader reads no dotfile, and other programs take some, such as `.git/config`, as orders.
        if shape == Shape::Passed
            || parts.is_empty()
            || parts.iter().any(|part| part.starts_with('.') || *part == "__MACOSX")
        {
            return Ok(());
        }
        let mut bytes = Vec::new();
        content.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        self.bytes += bytes.len();
        if bytes.len() > MAX_FILE_BYTES {
            refuse(&format!("is larger than the limit of {MAX_FILE_BYTES} bytes"))
        } else if self.bytes > MAX_UNPACKED_BYTES {
            Err(too_large())
        } else if self.files.insert(parts.join("/"), bytes).is_some() {
            refuse("is there twice")
        } else {
            Ok(())
        }
    }
}
