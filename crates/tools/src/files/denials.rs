//! The files that an imported project or agent denies to the file tools.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use workforce_roster::pattern_matches;

use crate::project::Project;

/// A list of denied paths.
#[derive(Clone)]
pub(super) struct DeniedPaths {
    project: PathBuf,
    /// From the project's folder, and from the top of the file system.
    relative: Gitignore,
    absolute: Gitignore,
    /// In OpenCode a `*` also spans folders, so each line is tried that way too.
    lines: Vec<String>,
}

impl DeniedPaths {
    pub(super) fn new<'a>(project: &Project, lines: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        let mut relative = GitignoreBuilder::new(project.folder());
        let mut absolute = GitignoreBuilder::new("/");
        let lines: Vec<String> = lines.map(|line| line.trim_start_matches("./").to_owned()).collect();
        let unreadable = |error: ignore::Error| format!("a rule that denies files cannot be read: {error}");
        for line in &lines {
            let added = if line.starts_with("//") {
                absolute.add_line(None, &line[1..])
            } else if line.starts_with("~/") {
                absolute.add_line(None, &project.expand(line).to_string_lossy())
            } else {
                relative.add_line(None, line)
            };
            added.map_err(unreadable)?;
        }
        let relative = relative.build().map_err(unreadable)?;
        let absolute = absolute.build().map_err(unreadable)?;
        Ok(Self { project: project.folder().to_owned(), relative, absolute, lines })
    }

    /// Whether they cover `path`, which is absolute.
    pub(super) fn cover(&self, path: &Path) -> bool {
        if self.lines.is_empty() {
            return false;
        }
        let is_ignored = |list: &Gitignore| list.matched_path_or_any_parents(path, path.is_dir()).is_ignore();
        let in_project = path.strip_prefix(&self.project).is_ok_and(|inner| {
            let matches = |line: &String| pattern_matches(line, &inner.to_string_lossy());
            is_ignored(&self.relative) || self.lines.iter().any(matches)
        });
        in_project || (path.starts_with("/") && is_ignored(&self.absolute))
    }
}
