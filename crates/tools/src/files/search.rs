//! `listFiles` and `searchFiles`. Both pass over what `.gitignore` does, and follow no link.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use regex::RegexBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use workforce_core::tool::ToolContext;

use super::access::{Access, Place, Purpose};
use super::bytes_of;
use super::walk::{PassedOver, Walk};

const MAX_FILES: usize = 500;
const MAX_MATCHES: usize = 200;
/// So that a lock file or a log cannot crowd out the other files of a folder.
const MAX_MATCHES_OF_FILE: usize = 20;
/// No further file is shown after this much.
const MAX_BYTES: usize = 32 * 1024;
const MAX_CONTEXT_LINES: usize = 20;
const MAX_LINE_BYTES: usize = 240;
/// How many of the files that could not be searched are named.
const MAX_UNSEARCHED_NAMED: usize = 5;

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
    /// Match in any case.
    #[serde(default, alias = "-i")]
    ignore_case: bool,
    /// How many lines to show before and after each match.
    #[serde(default, alias = "-C")]
    context: usize,
    /// Models know these two from other products.
    #[serde(default, rename = "-B")]
    #[schemars(skip)]
    before: usize,
    #[serde(default, rename = "-A")]
    #[schemars(skip)]
    after: usize,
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

/// The files under one place that match a glob, from that place's base, in order.
struct Files {
    place: Place,
    glob: GlobMatcher,
    walk: Walk,
}

impl Files {
    fn under(access: &Access, given: &str, glob: &str) -> Result<Self, String> {
        let place = access.locate(given, Purpose::Read)?;
        let glob = matcher(glob)?;
        place.dir.metadata(&place.path).map_err(|error| format!("{given}: {error}"))?;
        Ok(Self { walk: Walk::new(place.absolute(), access.clone())?, place, glob })
    }

    fn next(&mut self) -> Option<PathBuf> {
        let Self { place, glob, walk } = self;
        let is_match = |path: &PathBuf| {
            glob.is_match(path) || path.strip_prefix(&place.path).is_ok_and(|within| glob.is_match(within))
        };
        walk.filter_map(|path| path.strip_prefix(&place.base).map(Path::to_owned).ok()).find(is_match)
    }

    /// `lines`, or else `none`, and then what was passed over.
    fn answer(&self, mut lines: Vec<String>, none: &str, unsearched: &[String]) -> String {
        let PassedOver { protected, ignored, other } = self.walk.passed_over;
        let counts = [(protected, "protected"), (ignored, "ignored by git"), (other, "linked or unreadable")];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}"));
        let more = unsearched.len().saturating_sub(MAX_UNSEARCHED_NAMED);
        let named = unsearched.iter().take(MAX_UNSEARCHED_NAMED).cloned();
        let passed: Vec<String> =
            counts.chain(named).chain((more > 0).then(|| format!("{more} more such files"))).collect();
        lines.extend(lines.is_empty().then(|| none.to_owned()));
        lines.extend((!passed.is_empty()).then(|| format!("[Passed over: {}.]", passed.join(", "))));
        lines.join("\n")
    }
}

fn only_the_first(most: usize) -> String {
    format!("[Only the first {most} are shown. Narrow the path or the pattern to see the rest.]")
}

pub(super) fn list(access: &Access, List { path, pattern }: List, _: &ToolContext) -> Result<String, String> {
    let mut files = Files::under(access, &path, &pattern)?;
    let mut lines = Vec::new();
    while let Some(path) = files.next() {
        if lines.len() == MAX_FILES {
            lines.push(only_the_first(MAX_FILES));
            break;
        }
        lines.push(access.display(&files.place.base.join(path)));
    }
    Ok(files.answer(lines, "No files.", &[]))
}

pub(super) fn search(access: &Access, search: Search, _: &ToolContext) -> Result<String, String> {
    let regex = RegexBuilder::new(&search.pattern).case_insensitive(search.ignore_case).build();
    let regex = regex.map_err(|fault| format!("the pattern is not a regular expression: {fault}"))?;
    let mut files = Files::under(access, &search.path, &search.glob)?;
    let most_of_file = if files.place.absolute().is_dir() { MAX_MATCHES_OF_FILE } else { MAX_MATCHES };
    let mut shown: Vec<String> = Vec::new();
    let mut unsearched = Vec::new();
    let mut count = 0;
    while let Some(path) = files.next() {
        let name = access.display(&files.place.base.join(&path));
        let bytes = match bytes_of(&files.place.dir, &path) {
            Ok(bytes) if !bytes.contains(&0) => bytes,
            other => {
                let why = other.map_or_else(|error| error.to_string(), |_| "it is binary".to_owned());
                unsearched.push(format!("{name} ({why})"));
                continue;
            }
        };
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text.lines().collect();
        let matches: Vec<usize> = (0..lines.len()).filter(|&at| regex.is_match(lines[at])).collect();
        if !matches.is_empty() && (count >= MAX_MATCHES || shown.iter().map(String::len).sum::<usize>() > MAX_BYTES) {
            shown.push(only_the_first(count));
            break;
        }
        let kept = &matches[..matches.len().min(most_of_file)];
        count += kept.len();
        shown.extend(search.around(kept, lines.len()).into_iter().map(|at| {
            let found = regex.find(lines[at]);
            let mark = if found.is_some() { ':' } else { '-' };
            format!("{name}{mark}{}{mark} {}", at + 1, excerpt(lines[at], found.map_or(0, |found| found.start())))
        }));
        let more = matches.len() - kept.len();
        shown.extend(
            (more > 0).then(|| format!("[{more} more in {name}. Narrow the path or the pattern to see them.]")),
        );
    }
    Ok(files.answer(shown, "No matches.", &unsearched))
}

impl Search {
    /// The lines to show for `matches`, in a file of `length` lines.
    fn around(&self, matches: &[usize], length: usize) -> BTreeSet<usize> {
        let [before, after] = [self.before, self.after].map(|lines| lines.max(self.context).min(MAX_CONTEXT_LINES));
        matches.iter().flat_map(|at| at.saturating_sub(before)..length.min(at + after + 1)).collect()
    }
}

/// The part of `line` around the byte `at`.
fn excerpt(line: &str, at: usize) -> String {
    let start =
        if line.len() > MAX_LINE_BYTES { line.floor_char_boundary(at.saturating_sub(MAX_LINE_BYTES / 3)) } else { 0 };
    let end = line.floor_char_boundary(start + MAX_LINE_BYTES);
    let cut = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{}{}", cut(start > 0), line[start..end].trim_end(), cut(end < line.len()))
}
