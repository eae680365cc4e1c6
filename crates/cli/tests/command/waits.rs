//! Commands whose run asks a question, or whose provider is down.

use serde_json::json;
use workforce_tests::{Answer, Project, Provider};

use crate::support::*;

#[test]
fn a_question_needs_no_trust_exits_3_and_is_answered_by_a_command_or_the_next_message() {
    let project = Project::new(&[("workforce.toml", "[tools]\ngrant = ['askUser']")]);
    let project = project.worker("desk", "Takes orders.", "tools: askUser");
    let ask = || Answer::call("askUser", json!({"question": "Which size?", "choices": ["S", "L"]}));
    let provider = Provider::start([ask(), Answer::say("A large one."), ask(), Answer::say("A small one.")]);
    let binary = provider.serving(binary(&project));

    let run = binary.run(&["run", "desk", "A coffee", "--json"]).exits(3).says("workforce runs answer").json();
    let id = run["run"].as_str().unwrap();
    let question = json!({"id": format!("{id}.1"), "worker": "desk", "question": "Which size?", "choices": ["S", "L"]});
    assert_eq!(run["questions"], json!([question]));
    assert_eq!(binary.run(&["runs", "--status", "waiting", "--json"]).json()[0]["run"], id);
    binary.run(&["runs", "answer", id, "L"]).exits(0).prints("A large one.");
    assert_eq!(provider.requests()[1]["messages"][3]["content"], "L");
    assert_eq!(binary.run(&["runs", "--status", "waiting", "--json"]).json(), json!([]));

    binary.run(&["run", "desk", "Another", "--conversation", "c"]).exits(3).says("Which size?");
    binary.run(&["run", "desk", "S", "--conversation", "c"]).exits(0).prints("A small one.");
}

#[test]
fn an_outage_after_an_approved_effect_exits_1_and_the_run_resumes_without_repeating_it() {
    let down = vec![Answer::Refuse(503, "Overloaded".to_owned()); 4];
    let (project, provider, binary) = office("", [shell("echo ran >> log")]);
    provider.then(down.into_iter().chain([Answer::say("Logged.")]));
    binary.run(&["run", "clerk", "Log it"]).exits(3);
    let id = latest_id(&binary);
    let ran = binary.run(&["runs", "approve", &id, "--json"]).exits(1).says("Overloaded");
    assert_eq!(ran.says(&format!("workforce runs resume {id}")).json()["status"], "interrupted");
    binary.run(&["runs", "resume", &id]).exits(0).prints("Logged.");
    assert_eq!(std::fs::read_to_string(project.folder().join("log")).unwrap(), "ran\n");
}
