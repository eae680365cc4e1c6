//! The snapshots of the public surface, in `tests/surface`.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

/// Asserts that the snapshot `name` holds just these lines, in sorted order. `UPDATE_DOCS` writes it first.
#[track_caller]
pub fn assert_snapshot(name: &str, lines: impl IntoIterator<Item = String>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("surface").join(name);
    let now: BTreeSet<String> = lines.into_iter().collect();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, now.iter().flat_map(|line| [line, "\n"]).collect::<String>()).unwrap();
    }
    let pinned: BTreeSet<String> = fs::read_to_string(&path).unwrap().lines().map(str::to_owned).collect();
    let gone = pinned.difference(&now).map(|line| format!("- {line}\n"));
    let changes: String = gone.chain(now.difference(&pinned).map(|line| format!("+ {line}\n"))).collect();
    assert!(changes.is_empty(), "{name} differs:\n{changes}If that is meant, run `UPDATE_DOCS=1 .ci/check-surface`.");
}
