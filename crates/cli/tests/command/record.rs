//! The inventory's commands, on a tree in git.

use serde_json::{Value, json};
use workforce_tests::{Binary, Project};

use crate::support::*;

fn json_of(binary: &Binary, arguments: &[&str]) -> Value {
    binary.run(&[arguments, &["--json"]].concat()).exits(0).json()
}

#[test]
fn events_say_who_and_at_which_commit_and_the_past_needs_no_files() {
    let project = Project::new(&[]).worker("solo", "Works.", "skills: [greet]").skill("greet", "Greet.", "");
    let binary = binary(&project);
    let outside_git = json_of(&binary, &["inventory", "sync", "--state", "other.db"]);
    assert!(outside_git[0]["actor"].is_string() && outside_git[0].get("commit").is_none(), "{outside_git}");
    binary.git("init");
    binary.git("add workforce");
    binary.git("commit -m first");
    let commit = binary.git("rev-parse HEAD");

    let ann = binary.clone().env("WORKFORCE_ACTOR", "ann");
    let run = json_of(&ann, &["run", "solo", "Go"])["run"].as_str().unwrap().to_owned();
    let prompt = json_of(&binary, &["prompt", "solo"])["system"].clone();
    let project = project.skill("greet", "Greet warmly.", "");
    assert_eq!(json_of(&binary, &["inventory", "plan"]), json!([]));
    binary.clone().env("WORKFORCE_ACTOR", "bob").run(&["inventory", "sync"]).exits(0).prints("1 event of other kinds");
    std::fs::remove_dir_all(project.root()).unwrap();

    assert_eq!(each(&json_of(&binary, &["inventory", "log"]), "worker"), ["solo"]);
    assert_eq!(
        each(&json_of(&binary, &["inventory", "log", "--all"]), "kind"),
        ["worker", "settings", "skill", "skill"]
    );
    let edits = json_of(&binary, &["inventory", "log", "--kind", "skill"]);
    assert_eq!((each(&edits, "actor"), each(&edits, "commit")), (vec!["ann", "bob"], vec![&*commit; 2]));
    assert_eq!([&edits[0]["dirty"], &edits[1]["dirty"]], [&Value::Null, &json!(true)]);

    for (at, text) in [("1", "Greet."), (edits[0]["at"].as_str().unwrap(), "Greet."), ("2999-01-01", "Greet warmly.")] {
        let solo = json_of(&binary, &["inventory", "show", "solo", "--at", at]);
        assert_has(
            &solo,
            &["id", "seq", "at", "actor", "commit", "model", "instructions", "tools", "approve", "resources"],
        );
        binary.run(&["inventory", "cat", solo["skills"][0]["digest"].as_str().unwrap()]).exits(0).prints(text);
    }
    assert_eq!(json_of(&binary, &["runs", "show", &run, "--prompt"])["prompt"], prompt);
    binary.run(&["inventory", "show", "solo"]).exits(0).prints("by bob").prints("You are solo.");
    binary.run(&["inventory", "show", "sole"]).exits(1).says("solo");
    binary.run(&["inventory", "show", "solo", "--at", "Tuesday"]).exits(2).says("2026-03-01");
    binary.run(&["inventory", "cat", "sha256:abcdef"]).exits(1).says("no text is kept");
}

#[test]
fn no_program_that_a_repository_names_is_run() {
    let project = Project::new(&[("../.gitattributes", "* filter=own")]).worker("solo", "Works.", "");
    let binary = binary(&project);
    for command in ["init", "add .", "commit -m first"] {
        binary.git(command);
    }
    binary.git("config filter.own.clean 'touch ran; cat'");
    binary.git("config filter.own.required true");
    binary.git("config core.fsmonitor 'touch ran'");
    // Git must read a file whose size is the same to tell whether it changed.
    let project = project.worker("solo", "Walks.", "");
    assert_eq!(json_of(&binary, &["inventory", "sync"])[0]["dirty"], true);
    assert!(!project.folder().join("ran").exists());
}
