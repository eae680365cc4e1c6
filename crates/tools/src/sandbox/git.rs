//! Git in the sandbox: it can read and commit, but cannot change what git would later run outside.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::layout::Layout;
use super::mounts::Mount;
use crate::project::real_or_same;
use crate::sandbox::mounts::at;

/// Where the sandbox has the wrapper of git, and the files that it reads.
const WRAPPER_FOLDER: &str = "/run/workforce";
const WRAPPER: &str = include_str!("git.sh");
/// The parts of a repository that name programs to run, or hold other repositories' hooks and config.
const FIXED_PARTS: [&str; 6] = ["hooks", "config", "config.worktree", "commondir", "modules", "worktrees"];

pub(super) fn prepare(layout: &mut Layout<'_>, support: &Path, env: &mut BTreeMap<String, OsString>) -> io::Result<()> {
    let project = layout.project.folder();
    let own = project.ancestors().map(|folder| folder.join(".git")).find(|repository| repository.exists());
    let mut repositories = std::mem::take(&mut layout.repositories);
    repositories.extend(own.clone());
    if let Some(shared) = shared_repository(&project.join(".git")) {
        layout.mounts.show(&shared);
        repositories.push(shared);
    }
    repositories.sort();
    repositories.dedup();
    for (number, repository) in repositories.iter().enumerate() {
        protect(layout, repository, &support.join(format!("config-{number}")))?;
    }
    match own.as_deref().filter(|own| layout.mounts.is_visible(own)).and_then(Path::parent) {
        Some(work_tree) => add_wrapper(layout, work_tree, support, env),
        None => Ok(()),
    }
}

/// The repository of a linked work tree, whose `.git` is a file. It counts only if it names that file in turn.
fn shared_repository(dot_git: &Path) -> Option<PathBuf> {
    let path_in = |file: &Path, prefix: &str| {
        let text = file.is_file().then(|| fs::read_to_string(file).ok())??;
        file.parent()?.join(text.strip_prefix(prefix)?.trim()).canonicalize().ok()
    };
    let own_part = path_in(dot_git, "gitdir:")?;
    let shared = path_in(&own_part.join("commondir"), "")?;
    let is_mutual = path_in(&own_part.join("gitdir"), "")? == dot_git;
    (is_mutual && own_part.parent()? == shared.join("worktrees")).then_some(shared)
}

fn protect(layout: &mut Layout<'_>, dot_git: &Path, config_copy: &Path) -> io::Result<()> {
    layout.watch(dot_git);
    let repository = real_or_same(dot_git);
    if !repository.is_dir() {
        layout.mounts.forbid_writing(&repository);
        return Ok(());
    }
    let mut fixed = Vec::from(FIXED_PARTS.map(|part| repository.join(part)));
    let config = real_or_same(&repository.join("config"));
    let is_readable = layout.mounts.is_visible(&config) && config.is_file();
    let text = if is_readable {
        String::from_utf8_lossy(&fs::read(&config).map_err(at(&config))?).into_owned()
    } else {
        String::new()
    };
    let hooks_paths = text.lines().filter_map(setting).filter(|(key, _)| key.eq_ignore_ascii_case("hookspath"));
    fixed.extend(hooks_paths.map(|(_, path)| dot_git.with_file_name(path.trim_matches('"'))));

    if layout.mounts.is_writable(&repository) {
        let _ = fs::create_dir(repository.join("hooks"));
    }
    for path in fixed {
        layout.watch(&path);
        layout.mounts.forbid_writing(&real_or_same(&path));
    }
    let harmless: String = text.split_inclusive('\n').map(without_credentials).collect();
    if harmless != text {
        fs::write(config_copy, harmless).map_err(at(config_copy))?;
        layout.mounts.set(config, Mount::ReadFrom(config_copy.to_owned()));
    }
    Ok(())
}

fn setting(line: &str) -> Option<(&str, &str)> {
    line.split_once('=').map(|(key, value)| (key.trim(), value.trim()))
}

/// A line of git's config, less a token in a header or in an address. Checkouts in CI leave both.
fn without_credentials(line: &str) -> String {
    if setting(line).is_some_and(|(key, _)| key.eq_ignore_ascii_case("extraheader")) {
        return String::new();
    }
    let Some((scheme, rest)) = line.split_once("://").filter(|(scheme, _)| !scheme.ends_with("ssh")) else {
        return line.to_owned();
    };
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

/// Puts a wrapper of git first on `PATH`. Without it, git would take each hidden file for one that was deleted.
fn add_wrapper(
    layout: &mut Layout<'_>,
    work_tree: &Path,
    support: &Path,
    env: &mut BTreeMap<String, OsString>,
) -> io::Result<()> {
    let Some(path) = env.get_mut("PATH") else { return Ok(()) };
    let Ok(git) = which::which_in("git", Some(&*path), work_tree) else { return Ok(()) };
    let hidden = layout.mounts.iter().filter(|(_, mount)| **mount == Mount::Hidden);
    let hidden: Vec<_> = hidden.filter_map(|(path, _)| path.strip_prefix(work_tree).ok()?.to_str()).collect();
    if hidden.is_empty() {
        return Ok(());
    }
    let escaped = |path: &str| path.replace('\\', r"\\").replace('*', r"\*").replace('?', r"\?").replace('[', r"\[");
    let ignored: Vec<String> = hidden.iter().map(|path| format!("/{}\n", escaped(path))).collect();

    let folder = support.join("wrapper");
    fs::create_dir_all(folder.join("bin"))?;
    fs::write(folder.join("hidden"), hidden.join("\0"))?;
    fs::write(folder.join("ignored"), ignored.concat())?;
    fs::write(folder.join("bin/git"), WRAPPER)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{PermissionsExt, symlink};

        fs::set_permissions(folder.join("bin/git"), fs::Permissions::from_mode(0o755))?;
        symlink(git, folder.join("git"))?;
        symlink(work_tree, folder.join("work-tree"))?;
    }
    layout.mounts.set(WRAPPER_FOLDER, Mount::ReadFrom(folder));
    let mut with_wrapper = OsString::from(format!("{WRAPPER_FOLDER}/bin:"));
    with_wrapper.push(&*path);
    *path = with_wrapper;
    Ok(())
}
