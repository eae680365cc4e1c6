//! Flows and capabilities of the app's own.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use workforce::{Capability, Discovery, Flow, Parts};

use crate::support::*;

#[derive(Deserialize, JsonSchema)]
struct Rota {
    max_pages: u8,
}

struct OnCall;

impl Capability for OnCall {
    fn compose(self, parts: &mut Parts) {
        parts.tool(Probe::new("page")).source(runbooks());
        parts.prompt_with(|caller| format!("Page at most {} times.", caller.keys::<Rota>().unwrap().max_pages));
    }
}

fn on_call() -> Flow {
    Flow::standard().uses(OnCall).keys::<Rota>()
}

#[tokio::test]
async fn a_capability_adds_a_tool_a_prompt_section_and_a_domain_to_its_flow_alone() {
    let project = solo("flow: on-call\nmax-pages: 3").worker("plain", "Is off duty.", "tools: page");
    let team = open(staged(&project).flow("on-call", on_call())).await;
    assert!(team.prompt("solo").await.unwrap().system.contains("Page at most 3 times."));
    assert_eq!(listed(&team, "solo", "runbooks").await, ["restart"]);
    assert_eq!(call(&team, "solo", "page", json!({})).await.content, "page done");
    assert_eq!(tool_names(&team, "plain").await, ["discover"]);
    assert_eq!(codes(&team), ["unknown-tool"]);
}

#[test]
fn check_validates_a_flows_keys_and_points_at_the_wrong_one() {
    for (keys, code, line) in [
        ("flow: on-call\nmaxPages: many", "invalid-flow-keys", 4),
        ("flow: on-call\nmaxPages: 300", "invalid-flow-keys", 4),
        ("flow: on-call", "invalid-flow-keys", 3),
        ("flow: oncall", "unknown-flow", 3),
    ] {
        let project = solo(keys);
        let found = project.builder().flow("on-call", on_call()).check().unwrap();
        assert_eq!(found.iter().map(|fault| (fault.code(), fault.line())).collect::<Vec<_>>(), [(code, line)]);
        assert!(!project.state().exists());
    }
}

#[tokio::test]
async fn the_app_says_which_folders_may_choose_a_flow_and_which_tools_it_has() {
    let keys = "flow: admin\ntools: '*'\ndiscover: []";
    let project = solo(keys).worker("ops.lead", "Leads.", keys).worker("ops-fans.fan", "Cheers.", keys);
    let admin = Flow::standard().folders(["teams/ops"]).tools(["wipe"]);
    let team = open(staged(&project).tool(Probe::new("wipe")).tool(Probe::new("pay")).flow("admin", admin)).await;
    assert_eq!(tool_names(&team, "ops.lead").await, ["wipe"]);
    assert_eq!(codes(&team), ["flow-not-allowed"; 2]);
}

#[tokio::test]
async fn a_door_that_could_not_keep_its_promise_is_refused_on_opening() {
    for (door, why) in [
        (Discovery::new().source(Listed("skills", || Ok(Vec::new()))), "reserved-domain"),
        (Discovery::new().without("resource"), "did you mean `resources`"),
    ] {
        assert_says(staged(&solo("")).flow("agent", Flow::standard().uses(door)).open().await.err().unwrap(), why);
    }
}

#[tokio::test]
async fn a_tool_that_cannot_be_offered_is_refused_by_its_code() {
    let project = solo("");
    for (second, code) in [("pay twice", "invalid-tool"), ("pay", "duplicate-tool")] {
        match staged(&project).tool(Probe::new("pay")).tool(Probe::new(second)).open().await {
            Err(workforce::Error::Setup(fault)) => assert_eq!(fault.code(), code),
            other => panic!("{second}: {other:?}"),
        }
    }
}
