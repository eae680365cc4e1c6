//! A skill's folder, and the files that it bundles.

use std::path::{Path, PathBuf};

use super::disk::{Entry, FolderEntries, Kind};
use super::names::{
    SKILL_FILE, main_file, {self},
};
use super::{Folder, Walk, join};
use crate::declare::Role;
use crate::{Code, Scope};

#[derive(Default)]
struct Bundle {
    imported: bool,
    files: Vec<String>,
    /// Each link's name in the bundle, and its path.
    links: Vec<(String, PathBuf)>,
}

impl Walk<'_> {
    pub(super) fn skill(
        &mut self,
        folder: &Folder,
        listing: &FolderEntries,
        file: &Entry,
        name: &str,
        scope: &Scope,
        imported: bool,
    ) {
        let role = Role::Skill {
            name: name.into(),
            scope: scope.clone(),
            folder: folder.real.clone(),
            imported,
            plugin: None,
        };
        if !self.accepts_name(folder, "skill", names::flaw(name))
            || !self.take_main(folder, listing, file, SKILL_FILE, role)
        {
            return;
        }
        let mut bundle = Bundle { imported, ..Bundle::default() };
        self.bundle(folder, listing, "", &mut bundle);
        // A link may only be another name for a bundled file, so it cannot reach a dotfile or a hidden skill either.
        let mut aliases = Vec::new();
        for (name, path) in bundle.links {
            let real = folder.real.join(&name).canonicalize().unwrap_or_default();
            if real
                .strip_prefix(&folder.real)
                .is_ok_and(|inner| bundle.files.iter().any(|file| Path::new(file) == inner))
            {
                aliases.push(name);
            } else {
                let message = "this link does not lead to one of the skill's own files, and is refused";
                self.warn(&path, Code::LinkEscapes, message, "copy the file into the skill's folder");
            }
        }
        bundle.files.append(&mut aliases);
        bundle.files.sort_unstable();
        if let Some(found) = self.survey.files.last_mut() {
            found.bundle = bundle.files;
        }
    }

    fn bundle(&mut self, folder: &Folder, listing: &FolderEntries, prefix: &str, bundle: &mut Bundle) {
        let is_bundled = |entry: &&Entry| !entry.name.starts_with('.') && !entry.name.eq_ignore_ascii_case(SKILL_FILE);
        for entry in listing.entries.iter().filter(is_bundled) {
            let name = format!("{prefix}{}", entry.name);
            match entry.kind {
                Kind::File => bundle.files.push(name),
                // An import follows a link to a folder in its search for skills, and reports it there.
                Kind::Link if bundle.imported && folder.real.join(&*entry.name).join(SKILL_FILE).exists() => {}
                Kind::Link => bundle.links.push((name, join(&folder.path, &entry.name))),
                Kind::Folder => {
                    let inner = folder.child(&entry.name);
                    self.inside(&inner, |walk, listing| match main_file(listing, SKILL_FILE) {
                        // Another skill's files are not this one's to give out.
                        Some(_) if bundle.imported => {}
                        Some(file) => walk.stray_file(&join(&inner.path, &file.name), &file.name, ""),
                        None => walk.bundle(&inner, listing, &format!("{name}/"), bundle),
                    });
                }
            }
        }
    }
}
