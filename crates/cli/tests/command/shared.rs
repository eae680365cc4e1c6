//! Other people's files, where they are at hand: in `$WORKFORCE_SHARED`, or in `shared` beside the repository.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::support::{each, empty, files};

fn shared(part: &str) -> Option<String> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    let found = std::env::var_os("WORKFORCE_SHARED").map_or_else(beside, PathBuf::from).join(part).canonicalize();
    found.inspect_err(|_| eprintln!("skipped: there is no shared/{part}")).ok()?.to_str().map(str::to_owned)
}

#[test]
fn every_file_of_the_corpus_is_loaded_or_named_and_99_in_100_have_no_error() {
    let Some((agents, skills)) = shared("corpus/agents").zip(shared("corpus/skills")) else { return };
    let (_project, binary) = empty();
    let json = |command| binary.run(&[command, "--json", "--agents", &agents, "--skills", &skills]).json();
    let (listed, report) = (json("ls"), json("check"));
    let lists = [&listed["workers"], &listed["skills"], &report["problems"]];
    let accounted: BTreeSet<&Path> = lists.into_iter().flat_map(|list| each(list, "path")).map(Path::new).collect();
    let skills = files(skills.as_ref()).into_keys().filter(|path| path.ends_with("SKILL.md"));
    let declarations: Vec<PathBuf> = files(agents.as_ref()).into_keys().chain(skills).collect();
    assert!(declarations.len() > 500);
    declarations.iter().for_each(|path| assert!(accounted.contains(path.as_path()), "{path:?}"));
    let errors = each(&report["problems"], "severity").into_iter().filter(|severity| *severity == "error").count();
    assert!(errors * 100 <= declarations.len());
}

#[test]
fn devteam_is_told_exactly_which_flows_and_tools_it_lacks() {
    let Some(root) = shared("trees/devteam") else { return };
    let ran =
        empty().1.run(&["check", "--format", "short", "--root", &root]).exits(1).prints("6 workers").prints("4 errors");
    [
        "error-reporter/WORKER.md:2:1: error[unknown-flow]: there is no flow `error-reporter`",
        "coder/WORKER.md:3:1: error[unknown-flow]: there is no flow `coder`",
        "em/WORKER.md:3:1: error[unknown-flow]: there is no flow `em`",
        "reviewer/WORKER.md:3:1: error[unknown-flow]: there is no flow `coder`",
        "general-lead/WORKER.md:7:9: warning[unknown-tool]: the tool `updateWorkstream` is not granted, and is dropped",
        "triage/WORKER.md:5:13: warning[unknown-delegate]: `delegates` names `eng.em`, which is out of reach",
    ]
    .into_iter()
    .fold(ran, |ran, message| ran.prints(message));
}

#[test]
fn kitchen_sink_runs_unchanged() {
    let Some(root) = shared("trees/kitchen-sink") else { return };
    let (_project, binary) = empty();
    binary.run(&["check", "--strict", "--root", &root]).exits(0);
    for (task, worker) in [("My phone will not charge", "support.devices"), ("Zebras", "support.general")] {
        let ran = binary.run(&["run", "support.help", task, "--root", &root, "--state", "memory"]);
        ran.exits(0).says(&format!("delegate → {worker}"));
    }
}
