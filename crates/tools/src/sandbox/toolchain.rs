//! The programs on `PATH`, with what they need beside them, even where that is under the home folder.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::project::real_or_same;

/// What a `bin` folder's programs expect beside it. `share` is left out, since `~/.local/share` is personal.
const BESIDE_BIN: [&str; 5] = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// The folders of version managers, which are needed whole when anything in them is on `PATH`.
const MANAGERS: [&str; 12] = [
    ".pyenv",
    ".rbenv",
    ".nodenv",
    ".goenv",
    ".asdf",
    ".nvm",
    ".volta",
    ".sdkman",
    ".ghcup",
    ".opam",
    ".local/share/mise",
    ".linuxbrew",
];
/// Folders on `PATH`, and what their programs need, from the same starting point.
const COMPANIONS: [(&str, &[&str]); 2] = [
    ("go/bin", &["go/pkg/mod"]),
    (
        ".local/bin",
        &[".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx/venvs", ".local/pipx/venvs"],
    ),
];
/// The parts of Cargo's home that hold no token.
const IN_CARGO_HOME: [&str; 3] = ["bin", "registry", "git"];

/// The paths that the programs on the `PATH` of `env` need. Some may not exist.
pub(super) fn paths(env: &BTreeMap<String, OsString>, home: Option<&Path>) -> Vec<PathBuf> {
    let variable = |name: &str| env.get(name).map(PathBuf::from);
    let mut paths = Vec::from_iter(variable("RUSTUP_HOME"));
    let mut cargo_homes = Vec::from_iter(variable("CARGO_HOME"));
    for folder in env.get("PATH").into_iter().flat_map(std::env::split_paths) {
        let is_manager = |above: &&Path| MANAGERS.iter().any(|manager| above.ends_with(manager));
        paths.extend(folder.ancestors().find(is_manager).map(Path::to_owned));
        for (on_path, needed) in COMPANIONS {
            if let Some(start) = before(&folder, on_path) {
                paths.extend(needed.iter().map(|path| start.join(path)));
            }
        }
        if let Some(start) = before(&folder, ".cargo/bin") {
            cargo_homes.push(start.join(".cargo"));
            paths.push(start.join(".rustup"));
        }
        if let Some(prefix) = before(&folder, "bin").filter(|prefix| Some(*prefix) != home) {
            paths.extend(BESIDE_BIN.map(|name| prefix.join(name)));
        }
        paths.push(folder);
    }
    for cargo_home in cargo_homes {
        paths.extend(IN_CARGO_HOME.map(|name| cargo_home.join(name)));
        // Its sources say which part of `registry` to use.
        let config = cargo_home.join("config.toml");
        if std::fs::read_to_string(&config).is_ok_and(|text| !text.contains("token") && !text.contains('@')) {
            paths.push(config);
        }
    }
    let shared = [Some(Path::new("/tmp")), home].map(|folder| folder.map(real_or_same));
    let holds_too_much = |path: &Path| shared.iter().flatten().any(|folder| folder.starts_with(real_or_same(path)));
    paths.retain(|path| path.is_absolute() && path.exists() && !holds_too_much(path));
    paths.sort();
    paths.dedup();
    paths
}

/// What is left of `path` without its ending `end`.
fn before<'a>(path: &'a Path, end: &str) -> Option<&'a Path> {
    path.ends_with(end).then(|| path.ancestors().nth(Path::new(end).components().count()))?
}
