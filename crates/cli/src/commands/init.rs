//! `workforce init`.

use std::fs::{
    OpenOptions, {self},
};
use std::io::{
    IsTerminal, Write, {self},
};
use std::path::{
    Path, PathBuf, {self},
};

use clap::Args;
use serde_json::json;
use workforce_roster::limits::MAX_FILE_BYTES;

use crate::args::{Global, shell_word};
use crate::failure::{Done, Exit, Failure};
use crate::output::{
    counted, safe, {self},
};

/// The example team: each file's path in the tree, and its text.
const TEMPLATE: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/template.rs"));
/// The settings of a project that has another product's files, and so wants no example.
const IMPORTING: &str = include_str!("importing.toml");
const SETTINGS_FILE: &str = "workforce.toml";
const INSTRUCTIONS: &str = "AGENTS.md";
const FOUND: &str = "This project has agents or skills of other products, which these settings would import:";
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
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        opened => opened.and_then(|mut file| file.write_all(text.as_bytes())).map(|()| true).map_err(Failure::at(path)),
    }
}

/// Adds the state's folder to a `.gitignore`, unless it is there.
fn ignore_state(path: &Path) -> io::Result<()> {
    let before = match fs::metadata(path) {
        Ok(file) if file.len() > MAX_FILE_BYTES as u64 => {
            return Err(io::Error::other("it is over the limit of 1 MiB"));
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        _ => fs::read(path)?,
    };
    let before = String::from_utf8_lossy(&before);
    if before.lines().any(|line| line.trim().trim_matches('/') == IGNORED.trim_matches('/')) {
        return Ok(());
    }
    let line_end = if before.contains("\r\n") { "\r\n" } else { "\n" };
    let start = if before.is_empty() || before.ends_with('\n') { "" } else { line_end };
    write!(OpenOptions::new().append(true).create(true).open(path)?, "{start}{IGNORED}{line_end}")
}

/// The `[import]` section for the folders of the flags, if there are any. Its paths start from `project`.
fn import_section(global: &Global, project: &Path) -> Result<Option<String>, Failure> {
    let whole = |path: &Path| path::absolute(Path::new(".").join(path)).map_err(Failure::at(path));
    let project = whole(project)?;
    let mut lines = String::new();
    for (key, folders) in global.imports() {
        let mut paths = Vec::new();
        for folder in folders {
            folder
                .read_dir()
                .map_err(|error| format!("it cannot be imported: {error}"))
                .map_err(Failure::at(folder))?;
            let folder = whole(folder)?;
            let path = folder.strip_prefix(&project).unwrap_or(&folder).to_string_lossy();
            // A JSON string is a TOML string.
            paths.push(json!(if path.is_empty() { "." } else { &path }).to_string());
        }
        if !paths.is_empty() {
            lines += &format!("\n{key} = [{}]", paths.join(", "));
        }
    }
    if !lines.is_empty() && project.join(INSTRUCTIONS).is_file() {
        lines += &format!("\ninstructions = [\"{INSTRUCTIONS}\"]");
    }
    Ok((!lines.is_empty()).then(|| format!("[import]{lines}")))
}

/// `global` with the usual folders of other products that `project` has, unless it has none, or flags name some.
fn with_found_folders(global: &Global, project: &Path) -> Option<Global> {
    let found = workforce_roster::foreign_folders(project);
    let of = |flag: &str| found.iter().filter(|(of, _)| *of == flag).map(|(_, folder)| project.join(folder)).collect();
    let is_offered = !found.is_empty() && global.imports().iter().all(|(_, folders)| folders.is_empty());
    is_offered.then(|| Global { agents: of("agents"), skills: of("skills"), plugins: of("plugins"), ..global.clone() })
}

/// Whether a person at the terminal wants this `[import]` section.
fn is_accepted(global: &Global, section: &str) -> bool {
    if global.json || !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return false;
    }
    output::progress(format_args!("{FOUND}\n\n{}\n\nImport them, in place of an example team? [Y/n]", safe(section)));
    let mut answer = String::new();
    matches!(io::stdin().read_line(&mut answer), Ok(1..)) && matches!(&*answer.trim().to_lowercase(), "" | "y" | "yes")
}

pub(super) fn run(global: &Global, options: Options) -> Done {
    let root = options.dir.clone().unwrap_or_default().join(&global.root);
    let project = workforce_roster::project_folder(&root);
    let found = with_found_folders(global, &project).filter(|_| !root.join(SETTINGS_FILE).exists());
    let mut offered = found.map(|found| import_section(&found, &project)).transpose()?.flatten();
    let imports = import_section(global, &project)?.or_else(|| offered.take_if(|section| is_accepted(global, section)));
    let settings = imports.as_ref().map(|section| IMPORTING.replace("[import]", section));
    let files = settings.as_deref().map_or(TEMPLATE.to_vec(), |text| vec![(SETTINGS_FILE, text)]);
    let mut written = Vec::new();
    let mut kept = Vec::new();
    for (file, text) in files {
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
        output::json(&json!({"written": written, "kept": kept, "offered": offered}));
        return Ok(Exit::Success);
    }
    let shown = |path: &Path| safe(&path.to_string_lossy());
    let next: &[&str] = match imports {
        Some(section) if written.is_empty() => {
            let file = shown(&root.join(SETTINGS_FILE));
            output::line(format_args!("Kept {file} unchanged. To import the folders, it needs:\n\n{}", safe(&section)));
            return Ok(Exit::Success);
        }
        Some(_) => {
            let file = shown(&root.join(SETTINGS_FILE));
            output::line(format_args!("Wrote {file}, which imports the folders. Name models and grant tools there."));
            &["ls", "check"]
        }
        None => {
            let count = counted(written.len(), "file");
            output::line(format_args!("Wrote {count} of an example team to {}.", shown(&root)));
            if !kept.is_empty() {
                output::line(format_args!("Kept {} that had the same name, unchanged.", counted(kept.len(), "file")));
            }
            &["run front-desk \"How long does a refund take?\"", "test", "new worker billing.invoices"]
        }
    };
    if let Some(section) = offered {
        output::line(format_args!("\n{FOUND}\n\n{}", safe(&section)));
    }
    output::line("\nNext:");
    options.dir.iter().for_each(|dir| output::line(format_args!("  cd {}", safe(&shell_word(&dir.to_string_lossy())))));
    let settled = Global { agents: Vec::new(), skills: Vec::new(), plugins: Vec::new(), ..global.clone() };
    next.iter().for_each(|words| output::line(format_args!("  {}", safe(&settled.command(words)))));
    Ok(Exit::Success)
}
