//! `check` as a linter.

use std::fs;
use std::io::{BufRead, BufReader};

use serde_json::Value;
use workforce_tests::Project;

use crate::support::{Background, assert_has, binary, each, files};

const FILE: &str = "org/workers/w/WORKER.md";

#[test]
fn each_kind_of_slip_is_named_at_its_line_with_what_was_meant() {
    let slips = [
        ("exmaples: [a]", "unknown-key", "examples"),
        ("tools: [readFil]", "unknown-tool", "readFile"),
        ("skills: [refnd]", "unknown-skill", "refund"),
        ("delegates: [biling]", "unknown-delegate", "billing"),
        ("discover: [wrokers]", "unknown-domain", "workers"),
        ("model: opneai/gpt", "unknown-model", "openai"),
        ("delegates: [sales.*]", "empty-pattern", ""),
    ];
    let project = Project::new(&[]).worker("billing", "Sends invoices.", "").skill("refund", "Pays back.", "");
    let project = (0..)
        .zip(slips)
        .fold(project, |project, (n, (keys, ..))| project.worker(&format!("w{n}"), &format!("Job{n}."), keys));
    let (binary, before) = (binary(&project), files(project.folder()));
    let report = binary.run(&["check", "--json"]).exits(0).json();
    for (n, (_, code, meant)) in (0..).zip(slips) {
        let path = format!("workforce/org/workers/w{n}/WORKER.md");
        let found =
            report["problems"].as_array().unwrap().iter().find(|found| found["path"] == path && found["code"] == code);
        let found = found.unwrap_or_else(|| panic!("no {code} in {report:#}"));
        assert_has(found, &["column", "message"]);
        assert!(found["severity"] == "warning" && found["line"] == 3, "{found}");
        assert!(found["help"].as_str().unwrap().contains(meant), "{found}");
    }
    binary.run(&["check", "--strict"]).exits(1).prints("3 | tools: [readFil]");
    assert_eq!(files(project.folder()), before);
}

#[test]
fn links_look_alikes_and_budgets_are_checked() {
    let project =
        Project::new(&[("org/skills/linked/SKILL.md", "---\ndescription: Links.\n---\n[a](gone.md) `[b](code.md)`")])
            .worker("a", "Answers billing questions.", "skills:\n  catalogContext: true")
            .worker("b", "Answers a billing question.", "");
    let project =
        (0..40).fold(project, |project, n| project.skill(&format!("s{n}"), &format!("word{n} ").repeat(40), ""));
    let report = binary(&project).run(&["check", "--json"]).exits(0).json();
    let mut codes = each(&report["problems"], "code");
    codes.sort();
    assert_eq!(codes, ["broken-link", "catalog-over-budget", "look-alike"]);
}

#[test]
fn an_error_keeps_one_file_out_and_can_be_an_annotation() {
    let project = Project::new(&[]).worker("w", "Works.", "aprove: [shell]").worker("other", "Helps.", "");
    let binary = binary(&project);
    let start = "::error file=workforce/org/workers/w/WORKER.md,line=3,col=1,title=unknown-key::";
    binary.run(&["check", "--format", "github"]).exits(1).prints(start).prints("%0Ahelp: ").prints("1 worker,");
    binary.run(&["ls"]).exits(0).prints("other").says("the files have 1 error;");
}

#[test]
fn fix_changes_the_faulty_line_and_no_other_byte() {
    let file = |line: &str| format!("\u{feff}---\r\n# Mine.\r\n{line}\r\ntags:   [a]\r\n---\r\nBody  \r\n");
    let project = Project::new(&[(FILE, &file("description: Use when: it fails"))]);
    let binary = binary(&project);
    binary.run(&["check", "--strict"]).exits(1).prints("`workforce check --fix` mends 1");
    binary.run(&["check", "--strict", "--fix"]).exits(0).says("mended");
    assert_eq!(fs::read_to_string(project.root().join(FILE)).unwrap(), file("description: \"Use when: it fails\""));
}

#[test]
fn a_long_source_line_is_cut_to_the_screen() {
    let project = Project::new(&[]).worker("w", &format!("Use when: {}", "it fails ".repeat(25).trim()), "");
    let ran = binary(&project).run(&["check"]).exits(0);
    assert!(ran.stdout.lines().filter(|line| line.contains(" | ")).all(|line| line.len() <= 110), "{ran}");
}

#[test]
fn what_pasting_leaves_in_a_config_or_in_cases_is_named() {
    let cases = "org/workers/w/cases.yaml";
    for (path, text, cause) in [
        ("workforce.toml", "```toml\nmodel = \"offline\"\n```\n", "line 1 is a Markdown code fence"),
        ("workforce.toml", "model =\u{a0}\"offline\"\n", "line 1 holds a no-break space"),
        ("workforce.toml", "model = \u{201c}offline\u{201d}\n", "line 1 holds curly quotes"),
        (cases, "- request:\u{a0}Hi\n  answer-contains: Hi\n", "line 1 holds a no-break space"),
        (cases, "- request: Hi\n\tanswer-contains: Hi\n", "line 2 is indented with a tab"),
    ] {
        binary(&Project::new(&[(path, text)]).worker("w", "Works.", "")).run(&["check"]).exits(1).prints(cause);
    }
}

#[cfg(unix)]
#[test]
fn watch_reports_after_each_save_with_events_or_by_polling() {
    for flags in [&[][..], &["--poll", "20"]] {
        let project = Project::new(&[]).worker("w", "Works.", "");
        let binary = binary(&project);
        let mut watching = Background::start(binary.command(&["check", "--watch", "--json"]).args(flags));
        let lines = BufReader::new(watching.child().stdout.take().unwrap()).lines();
        let mut reports = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        assert_eq!(reports.next().unwrap()["workers"], 1);
        let project = project.worker("second", "Helps.", "tools: [readFil]");
        assert!(reports.any(|report| report["workers"] == 2 && each(&report["problems"], "code") == ["unknown-tool"]));
        watching.signal("INT").exits(0);
        assert!(!project.state().exists());
    }
}
