//! Real processes that are killed, interrupted, raced, and given a bad disk.

use std::fs;
use std::process::Command;

use serde_json::json;
use workforce_tests::{Answer, Binary, Project, Provider, Ran};

use crate::support::*;

const UNATTENDED: &str = "unattended = [\"shell\"]";

/// Starts `desk`, and returns once the provider has had `requests` requests.
fn started(binary: &Binary, provider: &Provider, requests: usize) -> Background {
    let process = Background::start(&mut binary.command(&["run", "desk", "Do it", "--json"]));
    wait_until("the model is called", || provider.requests().len() == requests);
    process
}

/// Stops a run with `signal` while its delegate's command sleeps, and waits until the sleeper is gone too.
fn stopped_in_the_shell(signal: &str) -> (Ran, Project, Provider, Binary) {
    let sleep = shell("echo ran >> log; sleep 300 & echo $! > pid; wait");
    let (project, provider, binary) = office(UNATTENDED, [delegate("clerk"), sleep]);
    let process = started(&binary, &provider, 2);
    let pid = || fs::read_to_string(project.folder().join("pid")).unwrap_or_default();
    wait_until("the command runs", || pid().ends_with('\n'));
    assert!(is_alive(pid().trim()));
    let ran = process.signal(signal);
    wait_until("the command's child is gone", || !is_alive(pid().trim()));
    (ran, project, provider, binary)
}

/// A zombie is dead: in a container, nothing may be there to reap it.
fn is_alive(pid: &str) -> bool {
    let state = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let probe = Command::new("sh").args(["-c", &format!("kill -0 {pid}")]).output().unwrap();
    probe.status.success() && !state.contains(") Z ")
}

#[test]
fn eight_processes_sync_one_new_state_and_append_each_event_once() {
    let (_project, binary) = example();
    let syncing: Vec<_> =
        (0..8).map(|_| Background::start(&mut binary.command(&["inventory", "sync", "--json"]))).collect();
    let appended: usize =
        syncing.into_iter().map(|process| process.end().exits(0).json().as_array().unwrap().len()).sum();
    let (log, listed) = (binary.run(&["inventory", "log", "--json"]).json(), binary.run(&["ls", "--json"]).json());
    assert_eq!(each(&log, "worker"), each(&listed["workers"], "id"));
    assert_eq!(appended, each(&log, "worker").len());
}

#[test]
fn after_kill_9_in_a_model_call_only_that_call_is_made_again() {
    let (project, provider, binary) = office(UNATTENDED, [delegate("clerk"), shell("echo ran >> log"), Answer::Hang]);
    assert_eq!(started(&binary, &provider, 3).signal("KILL").code, None);
    assert_eq!(latest(&binary)["status"], "interrupted");
    provider.then(["Logged.", "All done."].map(Answer::say));
    let run = binary.run(&["runs", "resume", &latest_id(&binary), "--json"]).exits(0).json();
    assert_eq!([&run["output"], &run["usage"]["steps"]], [&json!("All done."), &json!(4)]);
    let requests = provider.requests();
    assert!(requests.len() == 5 && requests[2] == requests[3]);
    assert_eq!(fs::read_to_string(project.folder().join("log")).unwrap(), "ran\n");
}

#[test]
fn a_signal_in_the_shell_leaves_no_child_and_the_command_is_not_repeated() {
    for (signal, code) in [("KILL", None), ("INT", Some(130)), ("TERM", Some(130))] {
        let (ran, project, provider, binary) = stopped_in_the_shell(signal);
        assert_eq!(ran.code, code, "{ran}");
        let id = latest_id(&binary);
        if code.is_some() {
            assert_eq!(ran.says(&format!("workforce runs resume {id}")).json()["status"], "interrupted");
        }
        provider.then(["Unsure.", "All done."].map(Answer::say));
        binary.run(&["runs", "resume", &id]).exits(0).prints("All done.");
        assert!(provider.requests()[2].to_string().contains("was interrupted"));
        assert_eq!(fs::read_to_string(project.folder().join("log")).unwrap(), "ran\n");
    }
}

#[test]
fn another_process_cannot_drive_a_run_but_can_cancel_it() {
    let (_project, provider, binary) = office("", [delegate("clerk"), Answer::Hang]);
    let process = started(&binary, &provider, 2);
    let id = latest_id(&binary);
    assert_eq!(latest(&binary)["status"], "running");
    binary.run(&["runs", "resume", &id]).exits(1).says("being driven already");
    binary.run(&["runs", "cancel", &id]).exits(0);
    assert_eq!(process.end().exits(1).json()["status"], "cancelled");
    assert_eq!(each(&binary.run(&["runs", "--json"]).json(), "status"), ["cancelled", "cancelled"]);
    assert_eq!(provider.requests().len(), 2);
}

#[test]
fn a_damaged_state_is_named_and_left_as_it_is() {
    let (project, binary) = example();
    binary.run(&["run", "front-desk", REFUND]).exits(0);
    let whole = fs::read(project.state()).unwrap();
    let scribbled = [&whole[..4096], &vec![0xAB; whole.len() - 4096]].concat();
    for damaged in [b"Not a database. ".repeat(100), whole[..whole.len() / 3].to_vec(), scribbled] {
        fs::write(project.state(), &damaged).unwrap();
        for line in [&["run", "front-desk", REFUND][..], &["runs"], &["inventory", "log"]] {
            binary.run(line).exits(1).says("state.db").says("damaged");
        }
        assert!(fs::read(project.state()).unwrap() == damaged);
        binary.run(&["check"]).exits(0);
    }
}

#[test]
fn a_full_disk_stops_a_run_that_then_resumes_with_nothing_lost() {
    let long = Answer::Say("word ".repeat(300_000));
    let (project, provider, binary) = office(UNATTENDED, [Answer::say("Hello."), shell("echo ran >> log"), long]);
    binary.run(&["run", "desk", "Hi"]).exits(0);
    let limited = "trap '' XFSZ; ulimit -f 1000; exec \"$0\" run clerk 'Log it'";
    let ran = Ran::from(binary.program("sh").args(["-c", limited, PATH]).output().unwrap());
    ran.exits(1).says("state.db").says("workforce runs resume");
    assert_eq!(each(&binary.run(&["runs", "--json"]).json(), "status"), ["interrupted", "completed"]);
    provider.then([Answer::say("Logged.")]);
    binary.run(&["runs", "resume", &latest_id(&binary)]).exits(0).prints("Logged.");
    assert_eq!(fs::read_to_string(project.folder().join("log")).unwrap(), "ran\n");
}

#[test]
fn pruning_gives_room_back() {
    let (project, _provider, binary) = office("", [Answer::Say("word ".repeat(300_000))]);
    binary.run(&["run", "desk", "Hi"]).exits(0);
    let size = || fs::metadata(project.state()).unwrap().len();
    assert!(size() > 3_000_000);
    binary.run(&["runs", "prune", "--older-than", "0s"]).exits(0).prints("1 run");
    assert!(size() < 300_000, "{}", size());
}
