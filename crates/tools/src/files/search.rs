//! `listFiles` and `searchFiles`. Both pass over what `.gitignore` does, and follow no link.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::Deserialize;
use workforce_core::text::one_line;
use workforce_core::tool::ToolContext;

use super::access::{Access, Place, Purpose};
use super::text_of;
use super::walk::Walk;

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
        .map_err(|error| error.to_string())
}

/// The place that `given` names, and the files under it that match `glob`, from that place's base, in order.
fn files(access: &Access, given: &str, glob: &str) -> Result<(Place, impl Iterator<Item = PathBuf> + use<>), String> {
    let place = access.locate(given, Purpose::Read)?;
    let glob = matcher(glob)?;
    place.dir.metadata(&place.path).map_err(|error| format!("{given}: {error}"))?;
    let found = Walk::new(place.absolute(), access.clone())?;
    let base = place.base.clone();
    let found = found.filter_map(move |path| path.strip_prefix(&base).map(Path::to_owned).ok());
    let start = place.path.clone();
    let is_match = move |path: &PathBuf| {
        glob.is_match(path) || path.strip_prefix(&start).is_ok_and(|within| glob.is_match(within))
    };
    Ok((place, found.filter(is_match)))
}

fn listed(lines: impl Iterator<Item = String>, most: usize, none: &str) -> String {
    let mut lines: Vec<String> = lines.take(most + 1).collect();
    if lines.len() > most {
        lines[most] = format!("[Only the first {most} are shown. Narrow the path or the pattern to see the rest.]");
    }
    if lines.is_empty() { none.to_owned() } else { lines.join("\n") }
}

pub(super) fn list(access: &Access, List { path, pattern }: List, _: &ToolContext) -> Result<String, String> {
    let (place, files) = files(access, &path, &pattern)?;
    Ok(listed(files.map(|path| access.display(&place.base.join(path))), MAX_FILES, "No files."))
}

pub(super) fn search(
    access: &Access,
    Search { pattern, path, glob }: Search,
    _: &ToolContext,
) -> Result<String, String> {
    let regex =
        regex::Regex::new(&pattern).map_err(|fault| format!("the pattern is not a regular expression: {fault}"))?;
    let (place, files) = files(access, &path, &glob)?;
    let matches = files.flat_map(|path| {
        let text = text_of(&place.dir, &path).unwrap_or_default();
        let name = access.display(&place.base.join(path));
        let lines = text.lines().zip(1..).filter(|(line, _)| regex.is_match(line)).take(MAX_MATCHES + 1);
        lines.map(|(line, number)| format!("{name}:{number}: {}", one_line(line, MAX_LINE_CHARS))).collect::<Vec<_>>()
    });
    Ok(listed(matches, MAX_MATCHES, "No matches."))
}
