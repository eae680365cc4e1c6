//! `test`: verdicts, recordings and reports.

use std::fs;

use workforce_tests::{Answer, Project, Provider};

use crate::support::{binary, delegate, example};

const CASES: &str = "org/workers/desk/cases.yaml";
const RECORDING: &str = "org/workers/desk/cases.recorded.json";

fn team(cases: &str) -> Project {
    Project::new(&[(CASES, cases)])
        .worker("desk", "Greets visitors.", "")
        .worker("refunds", "Handles late refunds.", "")
        .worker("parcels", "Traces late parcels.", "")
}

#[test]
fn a_failure_shows_what_ranked_above_and_goes_into_junit() {
    let project = team(
        "- name: a <late> & lost one\n  request: My refund is late\n  delegated-to: nobody\n\
        - request: Trace my parcel\n  delegated-to: parcels\n",
    );
    project.write("org/workers/refunds/resources/late.md", "# Late refunds\n\nA refund is late after a week.");
    let binary = binary(&project);
    binary.run(&["test"]).exits(1).prints("`nobody` is not in the reach of `desk`").prints("1 passed, 1 failed");
    project.write(CASES, "- name: a <late> & lost one\n  request: My refund is late\n  delegated-to: parcels\n");
    let report = binary.run(&["test", "--json", "--junit", "out/report.xml"]).exits(1).json();
    let failure = report["cases"][0]["failures"][0].as_str().unwrap();
    let above =
        failure.split_once("for `desk`, ranked above worker `parcels`").unwrap_or_else(|| panic!("{failure}")).1;
    assert!(above.contains("worker `refunds`"), "{failure}");
    let xml = fs::read_to_string(project.folder().join("out/report.xml")).unwrap();
    for part in ["tests=\"1\" failures=\"1\"", "name=\"a &lt;late&gt; &amp; lost one\"", "<failure message="] {
        assert!(xml.contains(part), "{xml}");
    }
}

#[test]
fn a_misspelt_name_fails_its_case_even_where_it_is_forbidden() {
    let case =
        |expectation: &str| binary(&team(&format!("- request: Trace my parcel\n  {expectation}\n"))).run(&["test"]);
    case("not-delegated-to: parcel").exits(1).prints("there is no worker `parcel`: did you mean `parcels`?");
    case("delegated-to: parcel").exits(1).prints("did you mean `parcels`?");
    case("tool-not-called: delegat").exits(1).prints("there is no tool `delegat`: did you mean `delegate`?");
    case("tool-not-called: Bash").exits(1).prints("did you mean `shell`?");
    case("not-delegated-to: [refunds, hired.parcels, \"parcel*x\"]").exits(0);
    case("tool-not-called: [shell, mcp__files__write]").exits(0);
}

#[test]
fn a_recording_replays_with_no_key_until_it_is_stale() {
    for named_by_flag in [true, false] {
        let project = team("- request: Hello\n  delegated-to: parcels\n  answer-contains: on its way\n");
        let provider =
            Provider::start([delegate("parcels"), Answer::say("Shipped."), Answer::say("It is on its way.")]);
        let flag: &[&str] = if named_by_flag { &["--model", "openai/test"] } else { &[] };
        provider.serving(binary(&project)).run(&[&["test", "--record"], flag].concat()).exits(0).says("Recorded");
        let recording = || fs::read_to_string(project.root().join(RECORDING)).unwrap();
        let recorded = recording();
        assert!(!recorded.contains(Provider::KEY));

        let keyless = binary(&project);
        keyless.run(&["check", "--strict"]).exits(0);
        keyless.run(&["test"]).exits(0).prints("(openai/test, replayed)");
        keyless.run(&["test", "--live"]).exits(1).prints("(offline)");
        keyless.run(&["test", "--record"]).exits(1).says("pass --model openai/test");
        project.write("org/workers/parcels/WORKER.md", "---\ndescription: Traces.\n---\nBe curt.");
        keyless.run(&["test"]).exits(1).prints("the recording is stale: `parcels`");
        provider.serving(binary(&project)).run(&["test", "--record"]).exits(1).says("left as it was");
        assert_eq!(recording(), recorded);

        project.write(RECORDING, "{");
        keyless.run(&["test"]).exits(1).says("cases.recorded.json: it is damaged");
    }
}

#[test]
fn cases_that_cannot_run_never_pass_in_silence() {
    for broken in ["teams/billing/TEAM.md", "teams/billing/workers/refunds/WORKER.md"] {
        let (project, binary) = example();
        project.write(broken, "---\nnever closed");
        binary.run(&["test"]).exits(1).prints("FAIL files the worker loads");
        binary.run(&["test", "billing.refunds"]).exits(1).says("no worker `billing.refunds` is loaded");
    }
    let project = team("- request: Hello\n  delegate-to: parcels\n");
    binary(&project).run(&["test"]).exits(1).prints("delegate-to");
    binary(&project).run(&["test", "parcels"]).exits(1).says("`parcels` has no cases.yaml");
    binary(&Project::new(&[])).run(&["test"]).exits(1).says("there are no cases");
}
