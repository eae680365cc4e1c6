//! A developer's imported team, left alone with rules for its commands.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;
use workforce_tests::{Answer, Project, Provider};

use crate::support::*;

const SETTINGS: &str = "[import]\nagents = ['.claude/agents']\nplugins = ['vendor']\n[tools]\n\
    grant = ['readFile', 'writeFile', 'editFile', 'shell']\nunattended = ['editFile', 'writeFile', 'shell(sh *)', 'shell(git diff*)']";

fn repository() -> Project {
    Project::new(&[
        ("workforce.toml", SETTINGS),
        ("../.claude/agents/planner.md", "---\ndescription: Plans.\ntools: Read, Agent(coder, reviewer)\n---\nPlan."),
        ("../.claude/agents/coder.md", "---\ndescription: Codes.\ntools: Read, Edit, Bash\n---\nCode."),
        ("../.claude/agents/reviewer.md", "---\ndescription: Reviews.\npermissionMode: plan\n---\nReview."),
        (
            "../vendor/kit/skills/total/SKILL.md",
            "---\ndescription: Adds.\n---\nRun scripts/total.sh, with ${CLAUDE_PLUGIN_ROOT}.",
        ),
        ("../vendor/kit/skills/total/scripts/total.sh", ". \"$(dirname \"$0\")/../../../lib.sh\"\n"),
        ("../vendor/kit/lib.sh", "echo the total is 7\n"),
        ("../vendor/kit/.mcp.json", r#"{"db": {"command": "${CLAUDE_PLUGIN_ROOT}/server"}}"#),
        ("../sum.sh", "echo $((3 - 4))\n"),
        ("../test.sh", "[ \"$(sh sum.sh)\" = 7 ] && echo passed\n"),
    ])
}

#[test]
#[ignore = "needs bubblewrap"]
fn peer_sandbox_lets_an_imported_team_mend_a_failing_test_with_no_approval() {
    let project = repository();
    let skill = project.folder().canonicalize().unwrap().join("vendor/kit/skills/total");
    let script = skill.join("scripts/total.sh").display().to_string();
    let provider = Provider::start([
        delegate("coder"),
        shell("sh test.sh"),
        Answer::call("loadSkill", json!({"name": "total"})),
        Answer::call("Read", json!({"file_path": script})),
        shell(&format!("sh {script}")),
        Answer::call("Edit", json!({"file_path": "sum.sh", "old_string": "-", "new_string": "+"})),
        shell("sh test.sh 2>&1 && git diff --stat"),
        Answer::say("Mended."),
        delegate("reviewer"),
        Answer::call("Write", json!({"file_path": "sum.sh", "content": "echo 0"})),
        Answer::say("Fine."),
        Answer::say("Done."),
    ]);
    let binary = provider.serving(binary(&project));
    for command in ["init", "add .", "commit -m first"] {
        binary.git(command);
    }
    binary.run(&["run", "planner", "Mend the test", "--trust"]).exits(0).prints("Done.");

    let requests = provider.requests();
    let read = |call: usize| requests[call]["messages"].as_array().unwrap().last().unwrap().to_string();
    let folder = format!("folder is {}", skill.display());
    for (call, part) in [
        (2, "exit status: 1"),
        (3, &folder),
        (4, "lib.sh"),
        (5, "total is 7"),
        (7, "passed\\n sum.sh"),
        (10, "no tool"),
    ] {
        assert!(read(call).contains(part), "{part}: {}", read(call));
    }
    assert_eq!(binary.git("status --short"), "M sum.sh");
}

#[test]
fn a_line_waits_unless_the_rules_cover_all_of_it_and_a_bad_rule_is_an_error() {
    let (project, provider, binary) = office("unattended = ['shell(echo *)', 'shell(sleep *)']", []);
    provider.then([shell("echo a | echo b"), Answer::say("Done."), shell("echo a > b"), shell("sleep 100 &")]);
    binary.run(&["run", "clerk", "Go"]).exits(0);
    binary.run(&["run", "clerk", "Go"]).exits(3);
    binary.run(&["run", "clerk", "Go"]).exits(3);
    provider.then([Answer::say("Done.")]);
    binary.run(&["runs", "approve", &latest_id(&binary)]).exits(0);
    assert!(last_message(&provider).contains("background has been stopped"));

    project.write("workforce.toml", "[tools]\nunattended = ['shell(git diff | less)']");
    binary.run(&["check"]).exits(1).prints("one simple command");
}

#[cfg(target_os = "linux")]
#[test]
fn a_person_at_the_terminal_allows_a_rule_once_for_the_calls_that_it_covers() {
    let answers = ["echo one a", "echo one b", "echo two"].map(shell).into_iter().chain([Answer::say("Done.")]);
    let (_project, provider, binary) = office("", answers);
    let terminal = binary.env("TERM", "dumb").env("BINARY", PATH);
    let mut command = terminal.program("script");
    let mut process =
        Background::start(command.args(["-qec", "$BINARY run clerk Go", "/dev/null"]).stdin(Stdio::piped()));
    process.child().stdin.as_ref().unwrap().write_all(b"a\nn, too many\n").unwrap();
    let ran = process.end().exits(0).prints("[a]lways shell(echo one *)");
    assert_eq!(ran.stdout.matches("Allow it?").count(), 2, "{ran}");
    assert!(last_message(&provider).contains("too many"));
}

#[test]
fn check_notes_a_script_that_nobody_can_run_and_services_lists_a_plugins_server() {
    let project = repository();
    let binary = binary(&project);
    binary.run(&["check"]).exits(0).prints("`kit:total` needs `shell`");
    assert!(!binary.run(&["check", "--trust"]).exits(0).stdout.contains("skill-lacks-tool"));
    let services = binary.run(&["services", "--json"]).json();
    assert_eq!(each(&services, "name"), ["db"]);
    binary.run(&["services", "use", each(&services, "id")[0]]).exits(0).prints("vendor/kit/.mcp.json");
    assert!(std::fs::read_to_string(project.root().join("workforce.toml")).unwrap().contains("[mcp.db]"));
}

#[test]
fn init_offers_the_usual_folders_and_a_folder_imported_twice_warns_once() {
    let (project, binary) = empty();
    project.write("../.codex/agents/a.toml", "description = 'A.'\ndeveloper_instructions = 'B.'");
    project.write("../.codex/agents/stray.txt", "");
    project.write("../AGENTS.md", "Use tabs.");
    binary.run(&["init"]).exits(0).prints("agents = [\".codex/agents\"]\ninstructions = [\"AGENTS.md\"]");
    let problems = binary.run(&["check", "--json", "--agents", ".codex", "--skills", ".codex"]).json();
    assert_eq!(each(&problems["problems"], "code").iter().filter(|code| **code == "stray-file").count(), 1);
}
