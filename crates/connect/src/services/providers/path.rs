//! Programs on `PATH`, judged by name alone: running one to ask what it is would be running it.

use std::collections::BTreeMap;

use workforce_roster::pattern_matches;

use super::{Findings, Places, Record};

/// Names, and the arguments that make each speak on stdio. The first match counts.
const KNOWN: [(&str, &[&str]); 5] = [
    ("codegraph", &["serve", "--mcp"]),
    ("github-mcp-server", &["stdio"]),
    ("mcp-server-*", &[]),
    ("*-mcp-server", &[]),
    ("*-mcp", &[]),
];

pub(super) fn probe(places: &Places) -> Findings {
    let mut found = BTreeMap::new();
    for entry in places.path().iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten() {
        let path = entry.path();
        let name = if cfg!(windows) { path.file_stem() } else { path.file_name() }.and_then(|name| name.to_str());
        if let (Some(name), Some(command)) = (name, path.to_str())
            && let Some((_, args)) = KNOWN.iter().find(|(pattern, _)| pattern_matches(pattern, name))
            && which::which(&path).is_ok()
        {
            found
                .entry(name.to_owned())
                .or_insert_with(|| Record::program(name, command, args.iter().copied()).with_origin(command));
        }
    }
    found.into_values().collect()
}
