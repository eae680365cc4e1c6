//! Settings, cases, tables, PDFs and other products' files load or have a diagnostic, which can be shown.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use workforce_fuzz::Project;
use workforce_roster::{read_cases, render};

const CASES: &str = "workforce/org/workers/desk/cases.yaml";
const FILES: [&str; 8] = [
    "workforce/workforce.toml",
    CASES,
    "workforce/org/workers/other/WORKER.md",
    "workforce/org/resources/table.csv",
    "workforce/org/resources/paper.pdf",
    "agents/sage.toml",
    ".claude/settings.json",
    "plugins/kit/.claude-plugin/plugin.json",
];

static PROJECT: LazyLock<Project> = LazyLock::new(|| {
    let project = Project::default();
    project.write("workforce/org/workers/desk/WORKER.md", "---\ndescription: Greets.\n---\nGreet.");
    project.write("agents/scout.md", "---\ndescription: Scouts.\n---\nScout.");
    project
});

fuzz_target!(|input: &[u8]| {
    let Some((choice, bytes)) = input.split_first() else { return };
    let file = FILES[usize::from(*choice) % FILES.len()];
    PROJECT.write(file, bytes);
    let (diagnostics, is_there) = match (file, PROJECT.loader().load()) {
        (CASES, _) => read_cases(&PROJECT.path(CASES)).map_or_else(|found| (found, false), |_| (Vec::new(), true)),
        (_, Ok(loaded)) => (loaded.diagnostics, loaded.roster.workers.contains_key("desk")),
        (_, Err(error)) => (error.diagnostics, false),
    };
    assert!(is_there || !diagnostics.is_empty());
    assert!(diagnostics.iter().all(|diagnostic| !render(diagnostic, false).is_empty()));
    fs::remove_file(PROJECT.path(file)).unwrap();
});
