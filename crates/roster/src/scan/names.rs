//! What the names of files mean.

use super::disk::{Entry, FolderEntries};

pub(super) const WORKER_FILE: &str = "WORKER.md";
pub(super) const TEAM_FILE: &str = "TEAM.md";
pub(super) const SKILL_FILE: &str = "SKILL.md";

/// Whether a file is a folder's own paperwork, which declares nothing. A skill still bundles it.
pub(super) fn is_paperwork(name: &str) -> bool {
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    let is_text = ["", "md", "txt"].iter().any(|text| extension.eq_ignore_ascii_case(text));
    stem == "README" || (is_text && (stem.eq_ignore_ascii_case("readme") || matches!(stem, "LICENSE" | "LICENCE")))
}

/// The entries that the tree's layout is about.
pub(super) fn visible(listing: &FolderEntries) -> impl Iterator<Item = &Entry> {
    let is_ignored = |entry: &Entry| entry.kind != super::Kind::Folder && is_paperwork(&entry.name);
    listing.entries.iter().filter(move |entry| !entry.name.starts_with('.') && !is_ignored(entry))
}

/// The entry called `name`: in that case if there is one, or else in any.
pub(super) fn main_file<'a>(listing: &'a FolderEntries, name: &str) -> Option<&'a Entry> {
    let any_case = listing.entries.iter().filter(|entry| entry.name.eq_ignore_ascii_case(name));
    any_case.min_by_key(|entry| &*entry.name != name)
}

/// The name without its extension, if that is one of `extensions`.
pub(super) fn stem<'a>(name: &'a str, extensions: &[&str]) -> Option<&'a str> {
    let (stem, extension) = name.rsplit_once('.')?;
    extensions.iter().any(|known| known.eq_ignore_ascii_case(extension)).then_some(stem)
}

/// Why a name cannot be a part of an id: patterns and lists could not name it.
pub(super) fn flaw(name: &str) -> Option<&'static str> {
    let is_special = |character: char| character.is_control() || matches!(character, '*' | ',' | '\\');
    name.contains(is_special).then_some("it holds `*`, `,`, `\\` or a control character")
}
