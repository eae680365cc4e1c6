//! Hiring and firing, by the operator and by workers.

use serde_json::json;
use workforce::{Error, Hire, Query, Status, Workforce};
use workforce_tests::Project;

use crate::support::*;

fn firm() -> Project {
    let keys = "tools: [hire, fire, pay, send]\napprove: pay\ndelegates: []\nskills.allowed: greet\nlimits.steps: 6";
    solo(keys)
        .worker("rival", "Hires too.", "tools: [hire, fire]\ndelegates: all")
        .skill("greet", "Greet.", "")
        .skill("scold", "Scold.", "")
}

async fn opened(project: &Project) -> Workforce {
    let builder = project.builder().model(puppet()).grant(["hire", "fire"]);
    open(builder.tool(Probe::new("pay")).tool(Probe::new("send")).tool(Probe::new("wipe"))).await
}

#[tokio::test]
async fn a_worker_hired_a_moment_ago_is_listed_by_the_very_next_discover_of_the_same_turn() {
    let project = firm();
    let team = opened(&project).await;
    let fire = ("fire", json!({"worker": "hired.temp"}));
    let look = [("discover", json!({"domain": "workers"}))];
    let task = script(&[&[hire("temp")], &look, &[delegate("hired.temp", "Go")], &[fire], &look]);
    let answers = results(&team.run("solo", &task).await.unwrap());
    assert_says(&answers[1].content, "hired.temp");
    assert_eq!(answers[2].content, "hired.temp answers", "it is its hirer's delegate, whatever `delegates` says");
    assert!(!answers[4].content.contains("temp"));
    let events: Vec<_> = team.inventory(2, 10).await.unwrap().iter().map(|event| event.event.as_str()).collect();
    assert_eq!(events, ["hired", "fired"]);
}

#[tokio::test]
async fn the_operators_hire_is_seen_by_other_processes_and_survives_a_restart() {
    let project = firm();
    let (team, other) = (opened(&project).await, opened(&project).await);
    assert_eq!(team.hire(Hire::new("temp", "Helps out.", "Help.").tools(["send"])).await.unwrap(), "hired.temp");
    assert_eq!(listed(&other, "rival", "workers").await, ["hired.temp", "solo"]);
    team.close().await;
    let team = opened(&project).await;
    assert_eq!(call(&team, "hired.temp", "send", json!({})).await.content, "send done");
    assert_eq!(listed(&team, "hired.temp", "skills").await, ["greet", "scold"]);
    other.fire("hired.temp").await.unwrap();
    assert!(matches!(team.run("hired.temp", "Go").await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn a_hire_has_its_hirers_present_reach_approvals_and_limits_and_cannot_hire() {
    let project = firm();
    let team = opened(&project).await;
    call_all(&team, "solo", &[hire("temp")]).await;
    assert_eq!(tool_names(&team, "hired.temp").await, ["discover", "loadSkill", "pay", "send"]);
    assert_eq!(listed(&team, "hired.temp", "skills").await, ["greet"]);
    let paying = team.run("hired.temp", &script(&[&[("pay", json!({}))]])).await.unwrap();
    assert_eq!(paying.status, Status::Waiting);
    let sends: Vec<_> = (0..7).map(|number| [("send", json!({"number": number}))]).collect();
    let sends: Vec<_> = sends.iter().map(|reply| &reply[..]).collect();
    assert_says(team.run("hired.temp", &script(&sends)).await.unwrap_err(), "6 model calls");

    let project = project.worker("solo", "Lost its tools.", "tools: hire\ndelegates: []\nskills.allowed: []");
    assert_eq!(tool_names(&opened(&project).await, "hired.temp").await, ["discover"]);
}

#[tokio::test]
async fn a_hire_cannot_be_given_a_tool_that_its_hirer_lacks() {
    let project = firm();
    let team = opened(&project).await;
    let with = |name: &str, tool: &str| {
        let (hire, mut arguments) = hire(name);
        arguments["tools"] = json!([tool]);
        (hire, arguments)
    };
    let answers = call_all(&team, "solo", &[with("a", "wipe"), with("b", "hire"), with("c", "*e*")]).await;
    assert_refused(&answers[0], "cannot have the tool `wipe`");
    assert_refused(&answers[1], "cannot have the tool `hire`");
    assert_eq!(tool_names(&team, "hired.c").await, ["discover", "loadSkill", "send"]);
}

#[tokio::test]
async fn only_its_hirer_and_the_operator_see_or_fire_a_hire_and_it_outlasts_its_hirers_absence() {
    let project = firm();
    let team = opened(&project).await;
    call_all(&team, "solo", &[hire("temp")]).await;
    call_all(&team, "rival", &[hire("own")]).await;
    assert_eq!(listed(&team, "rival", "workers").await, ["hired.own", "solo"]);
    let fire = |worker: &str| ("fire", json!({"worker": worker}));
    let tries = [fire("hired.temp"), fire("solo"), delegate("hired.temp", "Go"), hire("temp")];
    assert!(call_all(&team, "rival", &tries).await.iter().all(|answer| answer.is_error));
    let everyone = Query::all().domain("workers");
    assert_eq!(ids(&team.discover(&everyone).await.unwrap()), ["hired.own", "hired.temp", "rival", "solo"]);

    let (folder, aside) = (project.root().join("org/workers/solo"), project.folder().join("solo"));
    std::fs::rename(&folder, &aside).unwrap();
    let team = opened(&project).await;
    assert_eq!(ids(&team.discover(&everyone).await.unwrap()), ["hired.own", "rival"]);
    let last = team.inventory(0, 10).await.unwrap().pop().unwrap();
    assert_eq!((last.event.as_str(), &*last.worker), ("retired", "solo"));
    let refusal = team.run("hired.temp", "Go").await.unwrap_err().to_string();
    assert!(refusal.contains("until `solo`, which hired it, is back"), "{refusal}");

    std::fs::rename(&aside, &folder).unwrap();
    let team = opened(&project).await;
    assert_eq!(listed(&team, "solo", "workers").await, ["hired.temp"]);
}

#[tokio::test]
async fn a_refused_hire_or_fire_says_why_and_stores_nothing() {
    let project = firm();
    let team = opened(&project).await;
    team.hire(Hire::new("temp", "Helps.", "Help.")).await.unwrap();
    for (hire, why) in [
        (Hire::new("temp", "Helps.", "Help."), "is taken"),
        (Hire::new("../solo", "Helps.", "Help."), "letters, digits"),
        (Hire::new("mute", "Helps.", " "), "needs both"),
        (Hire::new("vast", "Helps.", "x".repeat(1 << 20)), "1 MiB"),
        (Hire::new("armed", "Helps.", "Help.").tools(["shell"]), "cannot have the tool `shell`"),
    ] {
        assert_says(team.hire(hire).await.unwrap_err(), why);
    }
    assert_says(team.fire("solo").await.unwrap_err(), "declared by a file");
    assert_says(team.fire("hired.tmp").await.unwrap_err(), "did you mean `hired.temp`");
    assert_eq!(team.inventory(0, 10).await.unwrap().len(), 3);
    assert!(!tool_names(&open(staged(&project)).await, "solo").await.contains(&"hire".to_owned()), "not granted");
}
