//! An app runs its team's cases with its own flows and tools.

use serde_json::json;
use workforce::model::Scripted;
use workforce::{Cases, Flow, Workforce};

use crate::support::*;

#[tokio::test]
async fn cases_run_on_the_apps_flow_and_replay_with_no_model_and_no_effect() {
    let project = solo("flow: support\ntools: pay");
    project.write("org/workers/solo/cases.yaml", "- request: Pay\n  tool-called: pay\n  answer-contains: paid");
    let pay = Probe::new("pay");
    let app = |model: Scripted| {
        Workforce::builder(project.root()).flow("support", Flow::standard()).tool(pay.clone()).model(model)
    };

    let report =
        Cases::new(|| app(Scripted::new().call("pay", json!({})).say("It is paid."))).record().run().await.unwrap();
    assert!(report.passed() && report.recorded.len() == 1, "{report}");
    let report = Cases::new(|| app(Scripted::new())).run().await.unwrap();
    assert!(report.passed() && report.cases[0].replayed && pay.calls().len() == 1, "{report}");

    let report = Cases::new(|| app(Scripted::new().say("No."))).live().run().await.unwrap();
    assert!(!report.passed());
    assert_says(report, "`pay` was expected");
    assert_says(Cases::new(|| app(Scripted::new())).workers(["sole"]).run().await.unwrap_err(), "solo");
}
