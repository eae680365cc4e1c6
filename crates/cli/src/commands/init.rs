//! `workforce init`.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use crate::args::{Global, shell_word};
use crate::failure::{Done, Exit, Failure};
use crate::output::{self, counted, safe};

/// The example team: each file's path in the tree, and its text.
const TEMPLATE: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/template.rs"));
const IGNORED: &str = ".workforce/";

#[derive(Args)]
pub(crate) struct Options {
    /// The project's folder, in which the tree is made [default: the current folder]
    dir: Option<PathBuf>,
}

/// Writes a new file, and says whether it did. One that is there already is left as it is.
pub(super) fn create(path: &Path, text: &str) -> Result<bool, Failure> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(Failure::at(path))?;
    match OpenOptions::new().write(true).create_new(true).open(path) {
        Err(fault) if fault.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        opened => opened.and_then(|mut file| file.write_all(text.as_bytes())).map(|()| true).map_err(Failure::at(path)),
    }
}

/// Adds the state's folder to a `.gitignore`, unless it is there.
fn ignore_state(path: &Path) -> io::Result<()> {
    let before = fs::read(path)
        .or_else(|fault| if fault.kind() == io::ErrorKind::NotFound { Ok(Vec::new()) } else { Err(fault) })?;
    let before = String::from_utf8_lossy(&before);
    if before.lines().any(|line| line.trim().trim_matches('/') == IGNORED.trim_matches('/')) {
        return Ok(());
    }
    let line_end = if before.contains("\r\n") { "\r\n" } else { "\n" };
    let start = if before.is_empty() || before.ends_with('\n') { "" } else { line_end };
    write!(OpenOptions::new().append(true).create(true).open(path)?, "{start}{IGNORED}{line_end}")
}

pub(super) fn run(global: &Global, options: Options) -> Done {
    let root = options.dir.clone().unwrap_or_default().join(&global.root);
    let (mut written, mut kept) = (Vec::new(), Vec::new());
    for (file, text) in TEMPLATE {
        let path = root.join(file);
        if create(&path, text)? { &mut written } else { &mut kept }.push(path.to_string_lossy().into_owned());
    }
    let gitignore = root
        .parent()
        .filter(|_| root.file_name().is_some())
        .map_or_else(|| root.clone(), Path::to_owned)
        .join(".gitignore");
    ignore_state(&gitignore).map_err(Failure::at(&gitignore))?;

    if global.json {
        output::json(&json!({"written": written, "kept": kept}));
        return Ok(Exit::Success);
    }
    output::line(format_args!(
        "Wrote {} of an example team to {}.",
        counted(written.len(), "file"),
        safe(&root.to_string_lossy())
    ));
    if !kept.is_empty() {
        output::line(format_args!("Kept {} that had the same name, unchanged.", counted(kept.len(), "file")));
    }
    output::line("\nNext:");
    options.dir.iter().for_each(|dir| output::line(format_args!("  cd {}", safe(&shell_word(&dir.to_string_lossy())))));
    for next in ["run front-desk \"How long does a refund take?\"", "test", "new worker billing.invoices"] {
        output::line(format_args!("  {}", safe(&global.command(next))));
    }
    Ok(Exit::Success)
}
