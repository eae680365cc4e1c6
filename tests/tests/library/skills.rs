//! Where skills are listed, and how they load.

use serde_json::json;
use workforce::model::Message;
use workforce::{CatalogContext, Discovery, Error, Flow, Skills, Workforce};
use workforce_tests::Project;

use crate::support::*;

fn project(keys: &str) -> Project {
    solo(keys).skill("deep-research", "Research a topic.", "").skill("competitor-scan", "Scan competitors.", "")
}

fn over_budget(keys: &str) -> Project {
    let filler = "Fills the catalog with many words. ".repeat(10);
    (0..30).fold(project(keys), |project, n| project.skill(&format!("filler-{n}"), &filler, ""))
}

/// The system prompt, and the description of `loadSkill`.
async fn prompt(team: &Workforce) -> (String, String) {
    let prompt = team.prompt("solo").await.unwrap();
    (prompt.system, prompt.tools.into_iter().find(|tool| tool.name == "loadSkill").unwrap().description)
}

async fn assert_in_the_prompt(team: &Workforce) {
    let (system, loader) = prompt(team).await;
    assert_says(system, "deep-research: Research a topic.");
    assert!(loader.contains("system context") && !loader.contains("discover"), "{loader}");
}

async fn assert_behind_the_door(team: &Workforce) {
    let (system, loader) = prompt(team).await;
    assert_eq!(system.trim(), "You are solo.");
    assert!(loader.contains("Call discover first") && !loader.contains("system context"), "{loader}");
}

#[tokio::test]
async fn by_default_names_and_descriptions_are_in_the_prompt_and_the_door_lists_them_too() {
    let team = open(staged(&project(""))).await;
    assert_in_the_prompt(&team).await;
    assert_eq!(listed(&team, "solo", "skills").await, ["competitor-scan", "deep-research"]);
}

#[tokio::test]
async fn catalog_context_true_lists_every_skill_however_many() {
    assert_in_the_prompt(&open(staged(&over_budget("skills: {catalogContext: true}"))).await).await;
}

#[tokio::test]
async fn catalog_context_false_lists_none_and_the_loader_says_to_discover_first() {
    let team = open(staged(&project("skills: {catalogContext: false}"))).await;
    assert_behind_the_door(&team).await;
    assert_eq!(listed(&team, "solo", "skills").await, ["competitor-scan", "deep-research"]);
    assert_says(call(&team, "solo", "loadSkill", json!({"name": "deep-research"})).await.content, "Body of deep");
}

#[tokio::test]
async fn auto_lists_a_large_catalog_when_there_is_no_skills_domain() {
    assert_in_the_prompt(&open(staged(&over_budget("discover: [workers]"))).await).await;
}

#[tokio::test]
async fn auto_moves_a_large_catalog_out_and_appends_the_five_best_matches_to_the_message() {
    let model = puppet();
    let team = open(staged(&over_budget("")).model(model.clone())).await;
    let (system, loader) = prompt(&team).await;
    assert_eq!(system.trim(), "You are solo.");
    assert!(loader.contains("suggested") && loader.contains("discover"), "{loader}");
    team.run("solo", "Research this topic in many words").await.unwrap();
    let Message::User(asked) = &model.requests()[0].messages[0] else { panic!("the first message is the user's") };
    let content = asked.content();
    let shortlist: Vec<_> = content.lines().filter(|line| line.starts_with("- ")).collect();
    assert_eq!((shortlist.len(), shortlist[0]), (5, "- deep-research: Research a topic."));
}

#[tokio::test]
async fn settings_given_in_separate_calls_merge_in_any_order() {
    let settings: [fn(Flow) -> Flow; 3] = [
        |flow| flow.uses(Skills::new().catalog_context(false)),
        |flow| flow.uses(Skills::new().dynamic_activation(true).allowed(["deep-research"])),
        |flow| flow.uses(Discovery::new()),
    ];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let flow = order.into_iter().fold(Flow::agent(), |flow, setting| settings[setting](flow));
        let team = open(staged(&project("")).flow("agent", flow)).await;
        assert_behind_the_door(&team).await;
        assert_eq!(listed(&team, "solo", "skills").await, ["deep-research"]);
    }
}

#[tokio::test]
async fn the_source_and_the_loader_cannot_disagree_about_allowed() {
    for (loader, source) in [("deep-*", "*"), ("*", "deep-*")] {
        let flow = Flow::agent()
            .uses(Skills::new().allowed([loader]))
            .uses(Discovery::new().source(Skills::new().allowed([source])));
        let team = open(staged(&project("")).flow("agent", flow)).await;
        assert_eq!(listed(&team, "solo", "skills").await, ["deep-research"]);
        assert!(!call(&team, "solo", "loadSkill", json!({"name": "deep-research"})).await.is_error);
        assert!(call(&team, "solo", "loadSkill", json!({"name": "competitor-scan"})).await.is_error);
    }
}

#[tokio::test]
async fn a_flow_that_leaves_skills_in_neither_place_does_not_open() {
    let hidden = || Flow::agent().uses(Skills::new().catalog_context(false));
    for (flow, code) in [
        (hidden(), "skills-unreachable"),
        (hidden().uses(Discovery::new().door(false)), "skills-unreachable"),
        (hidden().uses(Discovery::new().without("skills")), "skills-unreachable"),
        (
            hidden().uses(Discovery::new()).uses(Skills::new().catalog_context(CatalogContext::Auto)),
            "settings-conflict",
        ),
    ] {
        let Err(Error::Setup(fault)) = staged(&project("")).flow("agent", flow).open().await else {
            panic!("it opened without {code}")
        };
        assert_eq!(fault.code(), code);
    }
}

#[tokio::test]
async fn a_file_that_leaves_skills_in_neither_place_keeps_that_one_worker_out() {
    let project = project("").worker("lost", "Finds none.", "discover: [workers]\nskills: {catalogContext: false}");
    let team = open(staged(&project)).await;
    assert_eq!(codes(&team), ["skills-unreachable"]);
    assert_says(team.run("lost", "Hello").await.unwrap_err(), "neither in its prompt nor behind the door");
    assert_eq!(team.run("solo", "Hello").await.unwrap().text(), "solo answers");
}

#[tokio::test]
async fn a_shut_door_removes_the_tool_and_the_skills_stay_in_the_prompt() {
    let team = open(staged(&project("")).flow("agent", Flow::standard().uses(Discovery::new().door(false)))).await;
    assert_eq!(tool_names(&team, "solo").await, ["loadSkill"]);
    assert_in_the_prompt(&team).await;
}

#[tokio::test]
async fn a_file_cannot_activate_or_load_what_the_app_withheld() {
    let project = project("skills: {active: [deep-research, competitor-scan], dynamicActivation: true}");
    let flow = Flow::agent().uses(Skills::new().allowed(["deep-research", "other"]).dynamic_activation(false));
    let team = open(staged(&project.skill("other", "Another.", "")).flow("agent", flow)).await;
    let prompt = team.prompt("solo").await.unwrap();
    assert!(prompt.system.contains("Body of deep-research") && !prompt.system.contains("competitor"));
    assert!(prompt.tools.is_empty());
}

#[tokio::test]
async fn a_loaded_skill_is_whole_takes_its_input_and_its_files_can_be_read() {
    let project = solo("");
    let body = format!("Greet $ARGUMENTS.\n{}The end.", "Smile.\n".repeat(12_000));
    project.write("org/skills/greet/SKILL.md", "---\ndescription: Greet.\n---\nThe farther one.");
    project.write("org/workers/solo/skills/greet/SKILL.md", &format!("---\ndescription: Greet.\n---\n{body}"));
    project.write("org/workers/solo/skills/greet/forms/short.md", "Hi!");
    let read = |uri: &str| ("readResource", json!({"uri": uri}));
    let calls = [
        ("loadSkill", json!({"name": "greet", "input": "Ada"})),
        read("skill://greet/forms/short.md"),
        read("skill://greet/../../WORKER.md"),
    ];
    let answers = call_all(&open(staged(&project)).await, "solo", &calls).await;
    assert!(answers[0].content.starts_with(&body.replace("$ARGUMENTS", "Ada")));
    assert_says(&answers[0].content, "skill://greet/forms/short.md");
    assert_eq!(answers[1].content, "Hi!");
    assert_refused(&answers[2], "no file");
}

#[tokio::test]
async fn a_person_can_invoke_a_hidden_skill_and_a_delegating_model_cannot() {
    let project = solo("").worker("boss", "Leads.", "").skill("wipe", "Wipe.", "disable-model-invocation: true");
    let model = puppet();
    let team = open(staged(&project).model(model.clone())).await;
    call_all(&team, "boss", &[delegate("solo", "/wipe now")]).await;
    assert!(!format!("{:?}", model.requests()).contains("Body of wipe"));
    team.run("solo", "/wipe now").await.unwrap();
    assert_says(format!("{:?}", model.requests().last()), "Body of wipe");
}

#[tokio::test]
async fn a_long_resource_is_read_in_pages_that_join_up() {
    let project = solo("");
    let text = "äöü ".repeat(15_000).trim().to_owned();
    project.write("org/resources/long.txt", &text);
    let team = open(staged(&project)).await;
    let first = call(&team, "solo", "readResource", json!({"uri": "resource://long"})).await.content;
    assert!(first.len() <= 64 * 1024);
    let (head, note) = first.split_once("\n\n[").unwrap();
    assert_says(note, &format!("offset {}", head.len()));
    let rest = call(&team, "solo", "readResource", json!({"uri": "resource://long", "offset": head.len()})).await;
    assert!(format!("{head}{}", rest.content) == text);
}
