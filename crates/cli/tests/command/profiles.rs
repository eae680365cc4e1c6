//! One tree in several environments.

use serde_json::json;
use workforce_tests::Project;

use crate::support::*;

const SETTINGS: &str = "model = 'openai/big'\n[limits]\nsteps = 9\ndepth = 0\n\
    [profile.staging]\nmodel = 'offline'\nlimits.steps = 3\ntools.grant = ['shell']";

fn project() -> Project {
    Project::new(&[("workforce.toml", SETTINGS)]).worker("solo", "Works.", "tools: '*'").worker("aide", "Helps.", "")
}

#[test]
fn a_profile_lies_over_the_rest_and_has_its_own_state_and_one_trust_covers_all() {
    let project = project();
    let binary = binary(&project);
    let staging = binary.clone().env("WORKFORCE_PROFILE", "staging");
    binary.run(&["trust"]).exits(0).prints("profile.staging.tools.grant");
    for (binary, model, tools) in [
        (&binary, "openai/big", json!(["listFiles", "readFile", "searchFiles"])),
        (&staging, "offline", json!(["shell"])),
    ] {
        binary.run(&["inventory", "sync"]).exits(0).prints("registered");
        let solo = binary.run(&["inventory", "show", "solo", "--json"]).exits(0).json();
        assert_eq!([&solo["model"], &solo["tools"], &solo["delegates"]], [&json!(model), &tools, &json!([])]);
    }
    assert!(project.folder().join(".workforce/state@staging.db").exists());

    project.write("workforce.toml", &SETTINGS.replace("'shell'", "'shell', 'writeFile'"));
    binary.run(&["check"]).prints("needs-trust");
}

#[test]
fn an_unknown_profile_is_an_error_and_so_is_a_fault_in_any() {
    let project = project();
    for command in [&["ls"][..], &["runs"], &["run", "solo", "Go"], &["inventory", "log"]] {
        binary(&project).run(&[command, &["--profile", "stagin"]].concat()).exits(1).says("did you mean `staging`");
    }
    assert!(!project.folder().join(".workforce").exists());
    project.write("workforce.toml", &SETTINGS.replace("steps = 3", "steps = 'few'"));
    binary(&project).run(&["check", "--format", "short"]).exits(1).prints("workforce.toml:7:16: error[invalid-value]");
}
