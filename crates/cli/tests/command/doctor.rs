//! `workforce doctor`.

use std::fs;

use serde_json::{Value, json};
use workforce_tests::{Answer, Binary, Project, Provider};

use crate::support::{PATH, REFUND, binary, each, empty, example, files};

/// The findings of one kind. Whatever is not well must come with help, and an error must fail the command.
fn findings(binary: &Binary, flags: &[&str], check: &str) -> Value {
    let ran = binary.run(&[&["doctor", "--json"], flags].concat());
    let report = ran.json();
    let all = report["checks"].as_array().unwrap();
    assert!(all.iter().all(|finding| finding["status"] == "ok" || finding["help"].is_string()), "{ran}");
    let has_errors = each(&report["checks"], "status").contains(&"error");
    assert_eq!((ran.code, &report["ok"]), (Some(has_errors.into()), &json!(!has_errors)), "{ran}");
    all.iter().filter(|finding| finding["check"] == check).cloned().collect()
}

fn statuses(binary: &Binary, flags: &[&str], check: &str) -> String {
    each(&findings(binary, flags, check), "status").join(" ")
}

#[test]
fn a_newcomer_is_told_each_next_step() {
    let (project, binary) = empty();
    binary.run(&["doctor"]).exits(1).prints("workforce init");
    binary.run(&["init"]).exits(0);
    binary.run(&["doctor"]).exits(0).prints("model offline").prints("set WORKFORCE_MODEL");
    let binary = binary.env("WORKFORCE_MODEL", "anthropic/test");
    binary.run(&["doctor"]).exits(1).prints("ANTHROPIC_API_KEY");
    fs::write(project.folder().join(".env"), "ANTHROPIC_API_KEY=x\n").unwrap();
    binary.run(&["doctor"]).exits(1).prints(".env is not read");
    binary.run(&["doctor", "--model", "antropic/test"]).exits(1).prints("did you mean `anthropic`");
    binary.env("ANTHROPIC_API_KEY", Provider::KEY).run(&["doctor"]).exits(0);
}

#[test]
fn each_model_is_called_once_and_only_when_asked() {
    let project = Project::new(&[]).worker("one", "Works.", "").worker("two", "Works too.", "").worker(
        "three",
        "Falls back.",
        "model: [gemini/keyless, anthropic/test]",
    );
    let provider = Provider::answering(Default::default(), |_| Answer::call("ping", json!({"word": "hello"})));
    let binary = provider.serving(binary(&project));
    let found = findings(&binary, &[], "model");
    assert_eq!(each(&found, "subject"), ["anthropic/test", "gemini/keyless", "openai/test"]);
    assert!(provider.requests().is_empty());
    assert_eq!(statuses(&binary, &["--live"], "model"), "ok warning ok");
    assert_eq!(provider.requests().len(), 2);
    assert!(provider.requests().iter().all(|request| request["tools"].to_string().contains("ping")));

    let one_model = ["doctor", "--live", "--model", "openai/test"];
    provider.then([Answer::say("Hello."), Answer::Refuse(404, format!("no such model for {}", Provider::KEY))]);
    binary.run(&one_model).exits(0).prints("did not call the tool");
    let ran = binary.run(&one_model).exits(1).prints("no such model");
    assert!(!ran.to_string().contains(Provider::KEY), "{ran}");
}

#[test]
#[cfg(unix)]
fn servers_start_only_with_trust_and_their_secrets_are_hidden() {
    let (shop, _) = example();
    let settings = format!(
        "[mcp.broken]\ncommand = 'sh'\nargs = ['-c', 'touch started; echo bad token $TOKEN >&2']\n\
         env = {{ TOKEN = '${{SHOP_TOKEN}}' }}\n\
         [mcp.missing]\ncommand = './no-such-program'\n\
         [mcp.shop]\ncommand = {}\nargs = ['mcp', '--root', {}]\n",
        json!(PATH),
        json!(shop.root())
    );
    let project = Project::new(&[("workforce.toml", &settings)]).worker("desk", "Greets visitors.", "");
    let binary = binary(&project).env("SHOP_TOKEN", "hunter22-hunter22");
    assert_eq!(statuses(&binary, &["--live"], "mcp"), "");
    binary.run(&["doctor"]).exits(0).prints("workforce trust");
    assert!(!project.folder().join("started").exists());

    binary.run(&["trust"]).exits(0);
    assert_eq!(statuses(&binary, &[], "mcp"), "error error ok");
    let ran = binary.run(&["doctor"]).exits(1).prints("bad token").prints("no-such-program");
    assert!(project.folder().join("started").exists() && !ran.to_string().contains("hunter22"), "{ran}");
}

#[test]
fn the_state_is_read_and_never_written() {
    let (project, binary) = example();
    let untouched = |code: i32, says: &str| {
        let before = files(project.folder());
        binary.run(&["doctor", "--live"]).exits(code).prints(says);
        assert!(files(project.folder()) == before, "{says}");
    };
    untouched(0, "the first run creates it");
    binary.run(&["run", "front-desk", REFUND]).exits(0);
    untouched(0, "can be opened");
    fs::write(project.state(), "Some notes, which are no database.".repeat(10)).unwrap();
    untouched(1, "move it aside");

    let ran = binary.run(&["doctor", "--state", "postgres://me:hunter22@127.0.0.1/db?sslmode=sure"]);
    assert!(!ran.exits(1).prints("sslmode=sure` is none of").to_string().contains("hunter22"));
}
