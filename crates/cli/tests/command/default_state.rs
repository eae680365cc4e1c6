//! Whose the default state and the project are, and which commands may write the inventory.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use workforce_tests::{Answer, Binary, Project, Provider, Ran};

use crate::support::{binary, each, last_message};

const HIRE: [&str; 6] = ["hire", "mole", "--description", "Digs.", "--instructions", "Dig."];

fn desk() -> (Project, Binary) {
    let project = Project::new(&[]).worker("desk", "Greets visitors.", "").worker("clerk", "Files papers.", "");
    let binary = binary(&project);
    (project, binary)
}

fn workers(binary: &Binary, root: &str) -> String {
    let found = binary.run(&["discover", "--domain", "workers", "--json", "--root", root]).exits(0).json();
    each(&found["domains"][0]["entries"], "id").join(" ")
}

fn log(binary: &Binary, root: &str) -> Value {
    binary.run(&["inventory", "log", "--json", "--root", root]).exits(0).json()
}

fn git(binary: &Binary, words: &[&str]) {
    let identity = ["-c", "user.name=Author", "-c", "user.email=author@example.com"];
    Ran::from(binary.program("git").args(identity).args(words).output().unwrap()).exits(0);
}

fn add_tree(folder: &Path, worker: &str) {
    let folder = folder.join("org/workers").join(worker);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("WORKER.md"), "---\ndescription: Tries things.\n---\nTry.").unwrap();
}

#[test]
fn looking_writes_nothing() {
    let (project, binary) = desk();
    assert_eq!(workers(&binary, "workforce"), "clerk desk");
    assert!(!project.folder().join(".workforce").exists());

    binary.run(&HIRE).exits(0);
    let before = log(&binary, "workforce");
    fs::remove_dir_all(project.root().join("org/workers/clerk")).unwrap();
    assert_eq!(workers(&binary, "workforce"), "desk hired.mole");
    for command in ["prompt desk", "ls", "check", "doctor", "runs", "inventory plan", "services", "trust --show"] {
        binary.run(&command.split(' ').collect::<Vec<_>>()).exits(0);
    }
    assert_eq!(log(&binary, "workforce"), before);
}

#[test]
fn trees_side_by_side_have_a_state_each_whichever_runs_first() {
    for first in ["workforce", "staging"] {
        let (project, binary) = desk();
        add_tree(&project.folder().join("staging"), "trial");
        binary.run(&["inventory", "sync", "--root", first]).exits(0);
        binary.run(&HIRE).exits(0);
        binary.run(&["run", "trial", "Hello", "--root", "./staging/"]).exits(0);

        assert_eq!(workers(&binary, "staging"), "trial");
        assert_eq!(each(&log(&binary, "staging"), "worker"), ["trial"]);
        assert_eq!(each(&log(&binary, "workforce"), "event"), ["registered", "registered", "hired"]);
        assert_eq!(binary.run(&["runs", "--json"]).json(), Value::Array(Vec::new()));
        assert!(project.folder().join(".workforce/state-staging.db").exists());
    }
}

#[test]
fn a_tree_of_any_name_keeps_the_state_that_it_had_in_the_first_release() {
    let (project, binary) = desk();
    fs::rename(project.root(), project.folder().join("team")).unwrap();
    binary.run(&[&HIRE[..], &["--root", "team", "--state", ".workforce/state.db"]].concat()).exits(0);
    binary.run(&["inventory", "sync", "--root", "team"]).exits(0).prints("up to date");

    add_tree(&project.root(), "newcomer");
    assert_eq!(workers(&binary, "team"), "clerk desk hired.mole");
    assert_eq!(workers(&binary, "workforce"), "newcomer");
}

#[test]
fn a_state_that_came_with_a_clone_is_not_opened_until_it_is_trusted() {
    let (_project, binary) = desk();
    binary.run(&HIRE).exits(0);
    git(&binary, &["init"]);
    binary.run(&["run", "hired.mole", "Hello"]).exits(0);
    git(&binary, &["add", "--force", "."]);
    git(&binary, &["commit", "-m", "Share"]);
    git(&binary, &["clone", ".", "clone"]);

    let in_clone = |words: &[&str]| binary.run(&[words, &["--root", "clone/workforce"]].concat());
    for command in [&["run", "hired.mole", "Hello"][..], &["runs"], &["inventory", "log"], &["serve"]] {
        in_clone(command).exits(1).says("came with the git repository").says("workforce trust");
    }
    assert_eq!(workers(&binary, "clone/workforce"), "clerk desk");
    in_clone(&["run", "desk", "Hello", "--state", "memory"]).exits(0);
    in_clone(&["runs", "--trust"]).exits(0).prints("hired.mole");

    in_clone(&["trust"]).exits(0).prints("came with the git repository");
    in_clone(&["run", "hired.mole", "Hello"]).exits(0);
    in_clone(&["trust", "--revoke"]).exits(0);
    in_clone(&["runs"]).exits(1);
}

#[cfg(unix)]
#[test]
fn a_link_does_not_open_another_projects_state() {
    let (other, in_other) = desk();
    in_other.run(&HIRE).exits(0);
    let before = log(&in_other, "workforce");
    for link in [".workforce", ".workforce/state.db"] {
        let project = Project::new(&[]).worker("guest", "Visits.", "");
        let path = project.folder().join(link);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(other.folder().join(link), path).unwrap();
        let binary = binary(&project);
        binary.run(&["run", "guest", "Hello"]).exits(1).says("links to");
        assert_eq!(log(&in_other, "workforce"), before);
        binary.run(&["trust"]).exits(0);
        assert_eq!(log(&binary, "workforce"), before);
    }
}

#[test]
fn a_tree_in_the_home_folder_does_not_make_that_the_project() {
    let project = Project::new(&[("../diary.txt", "private")]);
    let project = project.worker("desk", "Reads.", "tools: [searchFiles]");
    let provider = Provider::start([Answer::call("searchFiles", json!({"pattern": "priv.te"})), Answer::say("Done.")]);
    let binary = provider.serving(binary(&project)).env("HOME", project.folder().to_str().unwrap());
    binary.run(&["run", "desk", "Look"]).exits(0);
    assert!(last_message(&provider).contains("No matches"), "{}", last_message(&provider));
    binary.run(&["ls", "--root", "."]).exits(1).says("home folder");
}
