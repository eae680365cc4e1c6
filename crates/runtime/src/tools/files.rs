//! `readFile`, `writeFile` and `editFile`.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use schemars::JsonSchema;
use serde::Deserialize;
use workforce_core::new_run_id;
use workforce_core::text::page;

use super::project::Opened;

/// The largest file that the tools read.
const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;

/// Calls in parallel often edit one file, and each must see the other's change.
static WRITING: Mutex<()> = Mutex::new(());

/// Read a text file of the project.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Read {
    /// From the project's folder.
    path: String,
    /// The byte to start at.
    #[serde(default)]
    offset: usize,
}

/// Create a file of the project, or replace all that it holds.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Replace {
    /// From the project's folder.
    path: String,
    content: String,
}

/// Replace text in a file of the project.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Edit {
    /// From the project's folder.
    path: String,
    /// The exact text to replace. It must stand once in the file, unless `all` is set.
    old: String,
    new: String,
    /// Replace it wherever it stands.
    #[serde(default)]
    all: bool,
}

pub(super) fn text_of(project: &Opened, path: &Path) -> io::Result<String> {
    // Opening a pipe or a device could block for ever.
    let file = project.dir.metadata(path)?;
    if !file.is_file() {
        return Err(io::Error::other("it is not a file; listFiles lists a folder"));
    }
    if file.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over the limit of 16 MiB"));
    }
    let text = String::from_utf8(project.dir.read(path)?).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| io::Error::other("it is not UTF-8 text"))
}

/// Writes beside the file and renames, so that a crash or a full disk never leaves half of it.
fn store(project: &Opened, path: &Path, content: &str) -> io::Result<()> {
    let existing = project.dir.metadata(path).ok();
    if existing.as_ref().is_some_and(|file| !file.is_file() || file.permissions().readonly()) {
        return Err(io::Error::other("it is read-only, or not a file"));
    }
    path.parent().map_or(Ok(()), |folder| project.dir.create_dir_all(folder))?;
    let draft = path.with_file_name(format!(".{}.tmp", new_run_id()));
    let mut file = project.dir.create(&draft)?;
    let written = existing.map_or(Ok(()), |existing| file.set_permissions(existing.permissions()));
    let written = written.and_then(|()| file.write_all(content.as_bytes())).and_then(|()| file.sync_all());
    written
        .and_then(|()| project.dir.rename(&draft, &project.dir, path))
        .inspect_err(|_| drop(project.dir.remove_file(&draft)))
}

pub(super) fn read(project: &Opened, Read { path, offset }: Read) -> Result<String, String> {
    let text = text_of(project, &project.resolve(&path)?).map_err(|fault| format!("{path}: {fault}"))?;
    page(&text, offset, "readFile")
}

pub(super) fn write(project: &Opened, Replace { path, content }: Replace) -> Result<String, String> {
    let _alone = WRITING.lock();
    store(project, &project.resolve(&path)?, &content).map_err(|fault| format!("{path}: {fault}"))?;
    Ok(format!("Wrote {} bytes to {path}.", content.len()))
}

pub(super) fn edit(project: &Opened, Edit { path, mut old, mut new, all }: Edit) -> Result<String, String> {
    let _alone = WRITING.lock();
    let real = project.resolve(&path)?;
    let text = text_of(project, &real).map_err(|fault| format!("{path}: {fault}"))?;
    // Models write LF, whatever the file has.
    if text.contains("\r\n") && !old.contains('\r') && !new.contains('\r') {
        (old, new) = (old.replace('\n', "\r\n"), new.replace('\n', "\r\n"));
    }
    match text.matches(&old).count() {
        _ if old.is_empty() => Err("`old` is empty; writeFile replaces a whole file".to_owned()),
        0 => Err(format!("{path} does not hold that text; read it, and copy the text exactly")),
        count if count > 1 && !all => {
            Err(format!("{path} holds that text {count} times; give more of it, or set `all`"))
        }
        count => {
            store(project, &real, &text.replace(&old, &new)).map_err(|fault| format!("{path}: {fault}"))?;
            Ok(format!("Replaced {count} in {path}."))
        }
    }
}
