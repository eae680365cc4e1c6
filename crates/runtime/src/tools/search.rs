//! `listFiles` and `searchFiles`. Both pass over what `.gitignore` does, and follow no link.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use workforce_core::text::one_line;

use super::files::text_of;
use super::project::Opened;

const MAX_FILES: usize = 500;
const MAX_MATCHES: usize = 200;
const MAX_LINE_CHARS: usize = 240;

/// List the project's files.
#[derive(Deserialize, JsonSchema)]
pub(super) struct List {
    /// A folder to list; the whole project by default.
    #[serde(default)]
    path: String,
    /// A glob such as `*.rs` or `src/**/*.md`.
    #[serde(default)]
    pattern: String,
}

/// Find the lines of the project's files that match a regular expression.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Search {
    /// The regular expression.
    pattern: String,
    /// A folder or file to search; the whole project by default.
    #[serde(default)]
    path: String,
    /// Search only the files that match this glob.
    #[serde(default)]
    glob: String,
}

/// A glob with no `/` matches a name at any depth, as in `.gitignore`.
fn matcher(glob: &str) -> Result<GlobMatcher, String> {
    let glob = match glob.trim_start_matches("./") {
        "" => "**".to_owned(),
        glob if glob.contains('/') => glob.to_owned(),
        name => format!("**/{name}"),
    };
    GlobBuilder::new(&glob)
        .literal_separator(true)
        .build()
        .map(|glob| glob.compile_matcher())
        .map_err(|fault| fault.to_string())
}

/// The files under `given` that match `glob`, from the project, in order.
fn files(project: &Opened, given: &str, glob: &str) -> Result<impl Iterator<Item = PathBuf>, String> {
    let (start, glob) = (project.resolve(given)?, matcher(glob)?);
    project.dir.metadata(&start).map_err(|fault| format!("{given}: {fault}"))?;
    let (guard, folder) = (project.clone(), project.folder.clone());
    let mut walk = WalkBuilder::new(folder.join(&start));
    walk.hidden(false).require_git(false).git_global(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(move |entry| entry.path().strip_prefix(&guard.folder).is_ok_and(|path| !guard.protects(path)));
    let found = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let found = found.filter_map(move |entry| entry.path().strip_prefix(&folder).map(Path::to_owned).ok());
    Ok(found
        .filter(move |path| glob.is_match(path) || path.strip_prefix(&start).is_ok_and(|within| glob.is_match(within))))
}

fn listed(lines: impl Iterator<Item = String>, most: usize, none: &str) -> String {
    let mut lines: Vec<String> = lines.take(most + 1).collect();
    if lines.len() > most {
        lines[most] = format!("[Only the first {most} are shown. Narrow the path or the pattern to see the rest.]");
    }
    if lines.is_empty() { none.to_owned() } else { lines.join("\n") }
}

pub(super) fn list(project: &Opened, List { path, pattern }: List) -> Result<String, String> {
    Ok(listed(files(project, &path, &pattern)?.map(|path| path.display().to_string()), MAX_FILES, "No files."))
}

pub(super) fn search(project: &Opened, Search { pattern, path, glob }: Search) -> Result<String, String> {
    let regex =
        regex::Regex::new(&pattern).map_err(|fault| format!("the pattern is not a regular expression: {fault}"))?;
    let matches = files(project, &path, &glob)?.flat_map(|path| {
        let text = text_of(project, &path).unwrap_or_default();
        let lines = text.lines().zip(1..).filter(|(line, _)| regex.is_match(line)).take(MAX_MATCHES + 1);
        lines
            .map(|(line, number)| format!("{}:{number}: {}", path.display(), one_line(line, MAX_LINE_CHARS)))
            .collect::<Vec<_>>()
    });
    Ok(listed(matches, MAX_MATCHES, "No matches."))
}
