//! Applies the repairs that diagnostics carry.

use std::collections::BTreeMap;
use std::fs;
use std::io::{
    Write, {self},
};
use std::path::{Path, PathBuf};

use crate::Diagnostic;
use crate::diagnostic::Fix;
use crate::syntax::encoding::{decode, encode_like, read_bytes};

/// Whether [`apply_fixes`] can mend this problem.
pub fn is_fixable(diagnostic: &Diagnostic) -> bool {
    diagnostic.fix().is_some()
}

/// Rewrites the lines that can be mended, and returns the files that changed.
///
/// All else stays byte for byte: the encoding, line ends and permissions, and a link stays a link. A fix whose lines
/// have changed since they were read is skipped.
///
/// # Errors
///
/// If a file cannot be read or written. That file is then as it was.
pub fn apply_fixes(diagnostics: &[Diagnostic]) -> io::Result<Vec<PathBuf>> {
    let mut by_file: BTreeMap<&Path, BTreeMap<usize, &Fix>> = BTreeMap::new();
    for (path, fix) in diagnostics.iter().filter_map(|diagnostic| Some((diagnostic.path(), diagnostic.fix()?))) {
        by_file.entry(path).or_default().insert(fix.line, fix);
    }
    let mut changed = Vec::new();
    for (path, fixes) in by_file {
        if fix_file(path, &fixes).map_err(|error| naming(path, &error))? {
            changed.push(path.to_owned());
        }
    }
    Ok(changed)
}

fn fix_file(path: &Path, fixes: &BTreeMap<usize, &Fix>) -> io::Result<bool> {
    let real = path.canonicalize()?;
    let bytes = read_bytes(&real).map_err(|error| io::Error::other(format!("the file {error}")))?;
    let before = decode(&bytes).map_err(|error| io::Error::other(format!("the file {error}")))?;
    let lines = lines_and_ends(&before);
    let mut text = String::with_capacity(before.len());
    let mut next = 0;
    while let Some(&(line, end)) = lines.get(next) {
        let applicable = fixes.get(&(next + 1)).and_then(|fix| {
            let old = lines.get(next..next + fix.old.split('\n').count())?;
            old.iter().map(|(line, _)| *line).eq(fix.old.split('\n')).then_some((fix, old))
        });
        match applicable {
            Some((fix, old)) => {
                text.extend([fix.new.replace('\n', end).as_str(), old.last().map_or(end, |(_, end)| end)]);
                next += old.len();
            }
            None => {
                text.extend([line, end]);
                next += 1;
            }
        }
    }
    if text == before {
        return Ok(false);
    }
    write_atomically(&real, &encode_like(&bytes, &text))?;
    Ok(true)
}

/// Each line, and its LF, CRLF or CR.
fn lines_and_ends(mut text: &str) -> Vec<(&str, &str)> {
    let mut lines = Vec::new();
    while let Some(at) = text.find(['\r', '\n']) {
        let after = at + if text[at..].starts_with("\r\n") { 2 } else { 1 };
        lines.push((&text[..at], &text[at..after]));
        text = &text[after..];
    }
    lines.push((text, ""));
    lines
}

/// Replaces a file in one step, and keeps its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(bytes)?;
    if let Ok(metadata) = fs::metadata(path) {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

pub(crate) fn naming(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
