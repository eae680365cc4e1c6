//! Recording, replaying, and the recordings that releases made, which are never made again.
//!
//! Those in `0.1/` are of `0.1/tree`, by the released binary. Its server gave scripted replies with a real tokenizer's
//! counts, and ids that were `random` or `numbered`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use workforce_tests::{Answer, Binary, Project, Provider};

use crate::support::{binary, delegate, files};

const RECORDING: &str = "org/workers/desk/cases.recorded.json";

fn released(ids: &str) -> (Project, Binary) {
    laid(&["0.1/tree", &format!("0.1/{ids}")])
}

fn laid(folders: &[&str]) -> (Project, Binary) {
    let project = Project::new(&[]);
    for folder in folders {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/command/recordings").join(folder);
        for (path, bytes) in files(&folder) {
            project.write(path.strip_prefix(&folder).unwrap().to_str().unwrap(), str::from_utf8(&bytes).unwrap());
        }
    }
    let binary = binary(&project);
    (project, binary)
}

/// The first failure of each of the worker's cases, or `pass`.
fn verdicts(binary: &Binary, worker: &str) -> Vec<String> {
    let report = binary.run(&["test", worker, "--json", "--trust"]).json();
    let verdict = |case: &Value| case["failures"][0].as_str().unwrap_or("pass").to_owned();
    report["cases"].as_array().unwrap().iter().map(verdict).collect()
}

#[test]
fn a_released_recording_gives_the_verdicts_that_it_gave_and_then_follows_edits() {
    for ids in ["random", "numbered"] {
        let (project, binary) = released(ids);
        // The first migrates it, and the second replays what that wrote.
        for _ in 0..2 {
            let verdicts = verdicts(&binary, "desk");
            assert_eq!(verdicts[..3], ["pass"; 3], "{ids}");
            assert!(verdicts[3].starts_with("the answer lacks \"tandem\""), "{ids}: {}", verdicts[3]);
        }
        let migrated: Value = serde_json::from_slice(&fs::read(project.root().join(RECORDING)).unwrap()).unwrap();
        assert_eq!((&migrated["version"], &migrated["replies"]), (&json!(2), &Value::Null));

        project.write("org/resources/prices.md", "# Prices of repairs\n\nA puncture costs $15.");
        let verdicts = verdicts(&binary, "desk");
        assert!(verdicts[0].contains("stale: `prices` has changed"), "{}", verdicts[0]);
        assert_eq!(verdicts[1..3], ["pass"; 2]);
    }
}

#[test]
fn a_recording_of_the_second_release_replays_its_turns_and_its_effects() {
    let (_project, binary) = laid(&["0.2/tree"]);
    assert_eq!(verdicts(&binary, "desk"), ["pass"; 2]);
}

#[test]
fn what_the_structure_cannot_settle_is_stale_and_keeps_its_replies() {
    let (project, binary) = released("random");
    for _ in 0..2 {
        for verdict in verdicts(&binary, "rentals") {
            assert!(verdict.contains("stale") && verdict.contains("in no order"), "{verdict}");
        }
        assert!(verdicts(&binary, "scribe")[0].contains("does not repeat a call with effects"));
    }
    assert!(!project.folder().join("notes.txt").exists());
    let kept = fs::read_to_string(project.root().join("org/workers/rentals/cases.recorded.json")).unwrap();
    assert!(kept.contains("Yes, in three sizes.") && kept.contains("No, we have none."), "{kept}");
}

/// A desk that has been recorded on `answers`, and the binary with no key.
fn recorded(keys: &str, answers: impl IntoIterator<Item = Answer>) -> (Project, Binary) {
    let project = Project::new(&[
        ("workforce.toml", "[tools]\ngrant = ['readFile', 'writeFile']\nunattended = ['writeFile']"),
        ("org/workers/desk/cases.yaml", "- request: When do you open?\n  answer-contains: nine\n"),
        ("org/resources/hours.md", "# When we open\n\nWe open at nine."),
        ("org/resources/bikes.md", "# Bicycles\n\nRed ones."),
        ("../notes.txt", "old"),
    ])
    .worker("desk", "Greets visitors.", keys)
    .worker("parcels", "Traces parcels.", "")
    .skill("greet", "Greet a customer.", "");
    let provider = Provider::start(answers.into_iter().chain([Answer::say("At nine.")]));
    provider.serving(binary(&project)).run(&["test", "--record", "--trust"]).exits(0);
    let binary = binary(&project);
    (project, binary)
}

#[test]
fn a_case_is_stale_when_what_its_author_showed_the_model_changes_and_only_then() {
    let edits = [
        ("org/resources/bikes.md", "# Bicycles\n\nBlue ones.", "pass"),
        ("org/skills/greet/SKILL.md", "---\ndescription: Greet a customer.\n---\nWave.", "pass"),
        ("org/workers/desk/cases.yaml", "- name: renamed\n  request: When do you open?\n  answer-contains: At", "pass"),
        ("org/workers/desk/cases.yaml", "- request: And close?\n  answer-contains: nine", "no case with this request"),
        (
            "org/workers/desk/WORKER.md",
            "---\ndescription: Greets visitors.\ntools: [readFile]\n---\nBe curt.",
            "`desk` has changed",
        ),
        ("org/workers/parcels/WORKER.md", "---\ndescription: Traces parcels.\n---\nBe curt.", "`parcels` has changed"),
        ("org/workers/returns/WORKER.md", "---\ndescription: Takes returns.\n---\nHelp.", "`returns` is new"),
        ("org/skills/greet/SKILL.md", "---\ndescription: Wave.\n---\nBody of greet.", "`greet` has changed"),
        ("org/resources/hours.md", "# When we open\n\nWe open at ten.", "`hours` has changed"),
        ("workforce.toml", "tools.grant = []", "`readFile` is gone"),
        ("../notes.txt", "new", "`readFile` returns something else"),
    ];
    for (path, text, expected) in edits {
        let read = Answer::call("readFile", json!({"path": "notes.txt"}));
        let (project, binary) = recorded("tools: [readFile]", [read, delegate("parcels"), Answer::say("Done.")]);
        project.write(path, text);
        let verdict = verdicts(&binary, "desk").remove(0);
        assert!(verdict.contains(expected), "{path}: {verdict}");
    }
}

#[test]
fn a_replay_repeats_no_effect_and_a_recording_holds_no_key() {
    let read = || Answer::call("readFile", json!({"path": "notes.txt"}));
    let write = Answer::call("writeFile", json!({"path": "notes.txt", "content": format!("new {}", Provider::KEY)}));
    let (project, binary) = recorded("tools: [readFile, writeFile]", [read(), write, read()]);
    assert!(!fs::read_to_string(project.root().join(RECORDING)).unwrap().contains(Provider::KEY));

    project.write("../notes.txt", "a person's");
    assert_eq!(verdicts(&binary, "desk"), ["pass"]);
    assert_eq!(fs::read_to_string(project.folder().join("notes.txt")).unwrap(), "a person's");

    project.write("workforce.toml", "[tools]\ngrant = ['readFile', 'writeFile']");
    assert!(verdicts(&binary, "desk")[0].contains("needs approval"));
}
