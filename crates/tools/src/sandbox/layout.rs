//! What a command sees: the system, its toolchains, the project and what the settings add, less what is protected.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::listings::{Entry, Listings, is_markdown};
use super::mounts::{Mount, Mounts};
use super::scratch::{
    Scratch, {self},
};
use super::sentinel::Sentinel;
use super::toolchain;
use crate::names::{Protection, SETTINGS_NAMES, protection_of_name};
use crate::project::{Project, leaves_by_link, real_or_same};
use crate::sandbox::mounts::at;

/// What programs need to run. `/run` and `/var` are left out, since services keep their sockets and data there.
const SYSTEM: [&str; 14] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/snap",
    "/nix/store",
    "/gnu/store",
    "/run/current-system",
    "/sys/devices/system/cpu",
    "/etc/resolv.conf",
];
/// What only root can read, which may be who runs the command.
const SYSTEM_SECRETS: [&str; 6] =
    ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"];
/// Folders of packages and build output. They are large, and programs need the certificates in them.
const UNSEARCHED: [&str; 3] = ["node_modules", "site-packages", "__pycache__"];

pub(super) struct Layout<'a> {
    pub(super) project: &'a Project,
    listings: &'a Listings,
    pub(super) mounts: Mounts,
    pub(super) sentinel: Sentinel,
    /// Each `.git` in what the command can see.
    pub(super) repositories: Vec<PathBuf>,
    /// The paths inside the project that the settings name, in which credentials are not hidden.
    opened: Vec<PathBuf>,
    hides_markdown: bool,
}

/// The system alone.
pub(super) fn system() -> Mounts {
    let mut mounts = Mounts::default();
    mounts.set("/proc", Mount::Processes);
    mounts.set("/dev", Mount::Devices);
    for path in SYSTEM {
        mounts.show(Path::new(path));
    }
    mounts
}

/// The project, and what `[tools.sandbox] write` adds.
pub(super) fn writable_paths(project: &Project) -> Vec<PathBuf> {
    let added = project.roster.config.tools.sandbox.write.iter().map(|path| real_or_same(&project.expand(path)));
    added.chain([project.folder().to_owned()]).collect()
}

/// Whether an import takes in the whole project, so that any Markdown file in it is a declaration.
fn is_imported_whole(project: &Project) -> bool {
    let roster = &project.roster;
    let folder = project.folder();
    let root = real_or_same(&roster.root);
    let mut imports = roster.config.imports();
    roster.declaration_paths.iter().any(|path| *path != root && folder.starts_with(path))
        || imports.any(|(_, import)| real_or_same(&folder.join(&import.path)) == folder)
}

impl<'a> Layout<'a> {
    pub(super) fn new(
        project: &'a Project,
        listings: &'a Listings,
        scratch: &Scratch,
        env: &BTreeMap<String, OsString>,
    ) -> io::Result<Self> {
        let mut layout = Self {
            project,
            listings,
            mounts: system(),
            sentinel: Sentinel::default(),
            repositories: Vec::new(),
            opened: Vec::new(),
            hides_markdown: is_imported_whole(project),
        };
        layout.mounts.set(scratch::MOUNT_POINT, Mount::WriteFrom(scratch.files()));
        let home = dirs::home_dir().filter(|home| home.parent().is_some() && home.is_dir());
        if let Some(home) = &home {
            // Programs expect a home folder that they can keep caches in.
            let real = real_or_same(home);
            layout.mounts.set(&real, Mount::Temporary);
            layout.mounts.alias(home, &real);
        }
        // Where any new file could be a declaration, none may be made.
        layout.mounts.set(project.folder(), if layout.hides_markdown { Mount::Read } else { Mount::Write });

        let writable = writable_paths(project);
        let is_vouched_for = |path: &PathBuf| !writable.iter().any(|folder| leaves_by_link(path, folder));
        let mut shown = Vec::new();
        for path in toolchain::paths(env, home.as_deref()).into_iter().filter(is_vouched_for) {
            let is_new = !layout.mounts.is_visible(&real_or_same(&path));
            shown.extend(layout.mounts.show(&path).filter(|_| is_new));
        }
        let settings = &project.roster.config.tools.sandbox;
        let named = |paths: &[String]| -> Vec<PathBuf> {
            paths.iter().map(|path| project.expand(path)).filter(is_vouched_for).collect()
        };
        let read = named(&settings.read);
        shown.extend(read.iter().filter_map(|path| layout.mounts.show(path)));
        for path in named(&settings.write) {
            shown.extend(layout.allow_writing(&path)?);
        }

        layout.protect_settings()?;
        SYSTEM_SECRETS.iter().for_each(|path| layout.mounts.hide(Path::new(path)));
        let (inside, outside): (Vec<_>, Vec<_>) =
            shown.into_iter().partition(|path| path.starts_with(project.folder()));
        layout.opened = inside.into_iter().filter(|path| path != project.folder()).collect();
        layout.hide_by_name(project.folder(), usize::MAX);
        // These can be as large as a whole toolchain, and credentials are kept at their top.
        for folder in outside.into_iter().chain(env.get("CARGO_HOME").map(|path| real_or_same(path.as_ref()))) {
            layout.hide_by_name(&folder, 1);
        }
        // What the settings name exactly is readable even if it is protected.
        for path in &read {
            layout.mounts.show(path);
        }
        Ok(layout)
    }

    /// Makes `path` writable, and gives its real name, unless it is one of the paths that nothing may write.
    fn allow_writing(&mut self, path: &Path) -> io::Result<Option<PathBuf>> {
        let real = real_or_same(path);
        let mut settings =
            self.project.own_folders.iter().chain(&self.project.other_settings).map(|path| real_or_same(path));
        if settings.any(|settings| real.starts_with(&settings) && !self.project.folder().starts_with(&settings)) {
            return Ok(None);
        }
        if !self.mounts.is_writable(&real) {
            // A cache's folder does not exist before its first use.
            if !real.exists() {
                fs::create_dir_all(&real).map_err(at(&real))?;
            }
            self.mounts.set(&real, Mount::Write);
            self.mounts.alias(path, &real);
        }
        Ok(Some(real))
    }

    /// Hides the tree, the imports, the state and editors' settings, and keeps those that are missing from being made.
    fn protect_settings(&mut self) -> io::Result<()> {
        let project = self.project;
        for path in &project.own_folders {
            let real = real_or_same(path);
            // Whatever appeared here would be loaded at once, so there must be a folder to mount on.
            let is_missing = self.mounts.is_writable(&real) && real.symlink_metadata().is_err();
            let is_made = is_missing && fs::create_dir_all(&real).is_ok();
            if is_made && real.ends_with(".workforce") {
                fs::write(real.join(".gitignore"), "*\n").map_err(at(&real))?;
            }
            self.protect(path);
        }
        let at_the_top = SETTINGS_NAMES.iter().map(|name| project.folder().join(name));
        for path in at_the_top.chain(project.other_settings.iter().cloned()) {
            if path.ends_with(".git") {
                self.watch(&path);
            } else {
                self.protect(&path);
            }
        }
        Ok(())
    }

    fn protect(&mut self, path: &Path) {
        self.watch(path);
        let real = real_or_same(path);
        if !self.project.folder().starts_with(&real) {
            self.mounts.hide(&real);
        }
    }

    /// Has the sentinel watch `path` if nothing can be mounted on it: it is missing, or a link leads to it.
    pub(super) fn watch(&mut self, path: &Path) {
        let missing = path.symlink_metadata().is_err().then_some(path);
        for step in path.ancestors().filter(|step| step.is_symlink()).chain(missing) {
            let Some((parent, name)) = step.parent().zip(step.file_name()) else { continue };
            let step = real_or_same(parent).join(name);
            if self.mounts.is_writable(&step) {
                self.sentinel.watch(step);
            }
        }
    }

    /// Hides the protected names and the sockets in `folder`, down to `depth` levels.
    pub(super) fn hide_by_name(&mut self, folder: &Path, depth: usize) {
        let mut pending = vec![(folder.to_owned(), depth)];
        while let Some((folder, depth)) = pending.pop() {
            if !self.mounts.is_visible(&folder) {
                continue;
            }
            let Ok(entries) = self.listings.of(&folder) else {
                // What cannot be searched cannot be vouched for, and a command could make it readable again.
                if folder.is_dir() {
                    self.mounts.hide(&folder);
                }
                continue;
            };
            for Entry { path, kind } in entries.iter() {
                let is_special = !(kind.is_file() || kind.is_dir() || kind.is_symlink());
                if path.ends_with(".git") {
                    self.repositories.push(path.clone());
                } else if self.is_protected(path, is_special) {
                    self.protect(path);
                } else if kind.is_dir() && depth > 1 && !is_unsearched(path) {
                    pending.push((path.clone(), depth - 1));
                }
            }
        }
    }

    fn is_protected(&self, path: &Path, is_special: bool) -> bool {
        let is_opened = || self.opened.iter().any(|opened| path.starts_with(opened));
        match protection_of_name(path) {
            Some(Protection::Settings) => true,
            Some(Protection::Credentials) => !is_opened(),
            None if is_special => !is_opened(),
            None => self.hides_markdown && is_markdown(path),
        }
    }
}

fn is_unsearched(folder: &Path) -> bool {
    UNSEARCHED.iter().any(|name| folder.ends_with(name))
        || (folder.ends_with("target") && folder.with_file_name("Cargo.toml").exists())
}
