//! `chat`, from a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::Value;
use workforce_tests::{Answer, Binary, Project, Provider, Ran};

use crate::support::{Background, binary, last_message};

fn team(answers: impl IntoIterator<Item = Answer>) -> (Project, Provider, Binary) {
    let project =
        Project::new(&[]).worker("w", "Works.", "").skill("secret", "Hidden.", "disable-model-invocation: true");
    let provider = Provider::start(answers);
    // The line editor treats a dumb terminal differently, even when it reads from a pipe.
    let binary = provider.serving(binary(&project)).env("TERM", "dumb");
    (project, provider, binary)
}

fn fed(binary: &Binary, words: &[&str], input: &str) -> Ran {
    let mut process = Background::start(binary.command(words).stdin(Stdio::piped()));
    process.child().stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    process.end()
}

#[test]
fn each_line_is_a_turn_and_stdout_holds_only_the_answers() {
    let (_project, provider, binary) = team(["One.", "Two.", "Three."].map(Answer::say));
    let ran = fed(&binary, &["chat"], "first\\\nline\n\n/secret now\n/new\nagain\n/exit\nunread\n").exits(0);
    assert_eq!(ran.says("To come back").stdout, "One.\nTwo.\nThree.\n");
    let sent: Vec<String> = provider.requests().iter().map(|request| request["messages"].to_string()).collect();
    assert!(["first\\nline", "One.", "Body of secret."].iter().all(|part| sent[1].contains(part)), "{}", sent[1]);
    assert!(!sent[0].contains("secret") && !sent[2].contains("One."));
}

#[test]
fn json_is_one_line_a_turn_and_run_continues_the_conversation() {
    let (_project, provider, binary) = team(["One.", "Two.", "Three."].map(Answer::say));
    let ran = fed(&binary, &["chat", "w", "--json", "--conversation", "c"], "a\nb").exits(0);
    let outputs: Vec<Value> =
        ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["output"].take()).collect();
    assert_eq!(outputs, ["One.", "Two."]);
    fed(&binary, &["run", "w", "-", "--conversation", "c"], "from stdin").exits(0).prints("Three.");
    assert!(last_message(&provider).contains("from stdin") && provider.requests()[2].to_string().contains("Two."));
}

#[test]
fn a_script_stops_at_its_first_failure() {
    let (_project, provider, binary) = team([Answer::Refuse(400, "no".to_owned()), Answer::say("Fine.")]);
    fed(&binary, &["chat"], "a\nb\n").exits(1);
    fed(&binary, &["chat"], "/secrt\nb\n").exits(1).says("did you mean `secret`?");
    assert_eq!(provider.requests().len(), 1);
}

#[cfg(unix)]
#[test]
fn a_save_reaches_a_later_turn_and_a_signal_ends_an_idle_chat() {
    for signal in ["INT", "TERM"] {
        let (project, provider, binary) = team([]);
        let mut chat = Background::start(binary.command(&["chat"]).stdin(Stdio::piped()).stderr(Stdio::null()));
        let mut input = chat.child().stdin.take().unwrap();
        let mut answers = BufReader::new(chat.child().stdout.take().unwrap()).lines();
        let mut turn = || {
            provider.then([Answer::say("Hi.")]);
            writeln!(input, "Hello").unwrap();
            assert_eq!(answers.next().unwrap().unwrap(), "Hi.");
            provider.requests().last().unwrap()["messages"][0].to_string()
        };
        assert!(turn().contains("You are w."));
        project.write("org/workers/w/WORKER.md", "---\ndescription: Works.\n---\nBe curt.");
        crate::support::wait_until("the save is in the prompt", || turn().contains("Be curt."));
        chat.signal(signal).exits(130);
    }
}
