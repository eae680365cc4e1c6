//! Workers, skills and resources that an app declares in code.

use serde_json::json;
use workforce::{Declarations, InventoryChange, Workforce};

use crate::support::*;

fn file(description: &str) -> String {
    format!("---\ndescription: {description}\n---\nBody of {description}")
}

#[tokio::test]
async fn with_no_folder_they_are_loaded_checked_recorded_and_replaced() {
    let first = Declarations::new()
        .worker("support.desk", file("Greets."))
        .worker("broken", "---\ndescription: Fails.\ntools: {\n---")
        .skill("teams/support/sorry", file("Apologises."))
        .skill("teams/sales/pitch", file("Sells."))
        .resource("hours", "# Hours\n\nWe open at nine.");
    let team = open(Workforce::from_code(first).state("memory").model(puppet())).await;
    let skill = call(&team, "support.desk", "loadSkill", json!({"name": "sorry"})).await;
    assert_says(skill.content, "Body of Apologises.");
    assert_eq!(listed(&team, "support.desk", "skills").await.len(), 1);
    assert_says(call(&team, "support.desk", "readResource", json!({"uri": "resource://hours"})).await.content, "nine");
    assert_says(
        team.diagnostics().iter().find(|fault| fault.severity() == workforce::Severity::Error).unwrap(),
        "broken",
    );

    team.declare(Declarations::new().worker("support.desk", file("Greets anew."))).await.unwrap();
    assert_says(team.prompt("support.desk").await.unwrap().system, "Greets anew.");
    assert_eq!(codes(&team), [""; 0]);
    let events = team.inventory(0, 10).await.unwrap();
    let changes: Vec<_> = events.iter().map(|event| (event.event, &*event.origin)).collect();
    assert_eq!(changes, [(InventoryChange::Registered, "code"), (InventoryChange::Changed, "code")]);
}

#[tokio::test]
async fn beside_files_they_are_colleagues_and_an_id_is_taken_once() {
    let project = solo("delegates: all");
    let declared = Declarations::new().worker("aide", file("Helps.")).worker("../up", file("Escapes."));
    let team = open(staged(&project).declare(declared)).await;
    assert_eq!(call_all(&team, "solo", &[delegate("aide", "Go")]).await[0].content, "aide answers");
    assert_eq!(listed(&team, "solo", "workers").await, ["aide"]);
    assert_says(&team.diagnostics()[0], "../up");

    team.declare(Declarations::new().worker("solo", file("Usurps."))).await.unwrap();
    assert!(codes(&team).iter().any(|code| code.starts_with("duplicate")), "{:?}", codes(&team));
}
