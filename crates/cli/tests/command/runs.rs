//! Approvals, limits, typed answers and hires, each across processes.

use serde_json::json;
use workforce_tests::{Answer, Project, Provider};

use crate::support::{binary, delegate, each, example, last_message, latest_id, office, shell};

#[cfg(unix)]
#[test]
fn a_delegates_call_waits_with_exit_3_and_runs_once_when_approved() {
    let answers = [delegate("clerk"), shell("echo ran >> log"), Answer::say("Logged."), Answer::say("All done.")];
    let (project, _provider, binary) = office("", answers);
    let waiting = binary.run(&["run", "desk", "Log it", "--json"]).exits(3).says("command: echo ran >> log");
    let (run, log) = (waiting.json(), project.folder().join("log"));
    let id = run["run"].as_str().unwrap();
    waiting.says(&format!("workforce runs approve {id}"));
    assert_eq!([&run["status"], &run["approvals"][0]["worker"]], ["waiting", "clerk"]);
    binary.run(&["runs", "resume", id]).exits(3);
    assert!(!log.exists());
    binary.run(&["runs", "approve", id]).exits(0).prints("All done.").says("completed · 4 steps");
    binary.run(&["runs", "approve", id]).exits(1).says("nothing waits");
    assert_eq!(std::fs::read_to_string(log).unwrap(), "ran\n");
}

#[test]
fn a_denied_call_does_not_run_and_the_model_reads_why() {
    let (project, provider, binary) = office("", [shell("echo ran > log"), Answer::say("Very well.")]);
    binary.run(&["run", "clerk", "Log it"]).exits(3);
    binary.run(&["runs", "deny", &latest_id(&binary), "--reason", "not today"]).exits(0).prints("Very well.");
    assert!(last_message(&provider).contains("not today") && !project.folder().join("log").exists());
}

#[test]
fn a_waiting_run_can_be_cancelled_for_good() {
    let (_project, _provider, binary) = office("", [delegate("clerk"), shell("true")]);
    binary.run(&["run", "desk", "Do it"]).exits(3);
    let id = latest_id(&binary);
    assert_eq!(binary.run(&["runs", "cancel", &id, "--json"]).exits(0).json()["status"], "cancelled");
    assert_eq!(each(&binary.run(&["runs", "--json"]).json(), "status"), ["cancelled", "cancelled"]);
    binary.run(&["runs", "approve", &id]).exits(1);
}

#[test]
fn a_limit_ends_a_run_and_says_how_to_raise_it() {
    let config = "[prices.\"openai/test\"]\ninput = 1000\noutput = 1000\n";
    let project = Project::new(&[("workforce.toml", config)]).worker("w", "Works.", "limits: {cost: 0.2}");
    let provider = Provider::start(vec![Answer::call("discover", json!({})); 5]);
    let binary = provider.serving(binary(&project));
    let run = binary.run(&["run", "w", "Go", "--json"]).exits(1).says("raise `limits.cost`").json();
    assert!(run["status"] == "failed" && run["usage"]["steps"] == 2 && run["usage"]["input_tokens"] == 200, "{run}");
    binary.run(&["runs", "show", &latest_id(&binary)]).exits(0).prints("100 tokens in, 10 out · cost 0.1100");
}

#[test]
fn input_is_checked_first_and_output_is_corrected() {
    let schema = "{type: object, required: [n], properties: {n: {type: integer}}}";
    let project = Project::new(&[]).worker("w", "Doubles.", &format!("input: {schema}\noutput: {schema}"));
    let provider = Provider::start([Answer::say("Four."), Answer::say("{\"n\": 4}")]);
    let binary = provider.serving(binary(&project));
    binary.run(&["run", "w", "two"]).exits(1).says("`input` schema");
    assert_eq!(binary.run(&["run", "w", "{\"n\": 2}", "--json"]).exits(0).json()["output"], json!({"n": 4}));
    assert!(last_message(&provider).contains("output schema"));
}

#[test]
fn a_hire_is_seen_by_later_processes_until_it_is_fired() {
    let (_project, binary) = example();
    let hire = ["hire", "poet", "--description", "Writes limericks.", "--instructions", "- Rhyme.", "--json"];
    assert_eq!(binary.run(&hire).exits(0).json(), json!({"worker": "hired.poet"}));
    binary.run(&["prompt", "hired.poet"]).exits(0).prints("- Rhyme.");
    binary.run(&["run", "front-desk", "Write limericks"]).exits(0).says("delegate → hired.poet");
    binary.run(&["hire", "poet", "--description", "Other.", "--instructions", "Other."]).exits(1).says("hired.poet");
    binary.run(&["fire", "front-desk"]).exits(1).says("declared by a file");
    assert_eq!(binary.run(&["fire", "hired.poet", "--json"]).exits(0).json(), json!({"fired": ["hired.poet"]}));
    binary.run(&["run", "hired.poet", "Hi"]).exits(1).says("no worker");
    let log = binary.run(&["inventory", "log", "--worker", "hired.poet", "--json"]).json();
    assert_eq!(each(&log, "event"), ["hired", "fired"]);
}
