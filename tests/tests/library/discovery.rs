//! What a worker's `discover` tool answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use workforce::{Discovery, Entry, Flow, Query, Resources, Skills};
use workforce_tests::Project;

use crate::support::*;

const REVIEWS: &str = "Reviews diffs for correctness and flags regressions before merge.";

fn project() -> Project {
    Project::new(&[
        ("org/resources/handbook.md", "# The staff handbook\n\nBe kind."),
        ("org/resources/salaries.md", "---\nllmReadable: false\n---\n# Salaries\n"),
        ("teams/engineering/resources/style.md", "# Code style\n"),
        ("org/skills/deep-research/notes.md", "Cite everything."),
    ])
    .worker("lead", "Leads.", "")
    .worker("engineering.reviewer", REVIEWS, "tags: [code-review]\ninput: {type: string}")
    .worker("engineering.dabbler", "Does engineering things.", "")
    .skill("deep-research", "Research a topic.", "argument-hint: a topic")
    .skill("competitor-scan", "Scan competitors.", "")
    .skill("wipe", "Wipe the database.", "disable-model-invocation: true")
    .skill("forked", "Work elsewhere.", "context: fork")
}

fn domains(answer: &Value) -> Vec<&str> {
    answer["domains"].as_array().unwrap().iter().map(|listing| listing["domain"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn one_call_lists_workers_skills_and_resources_in_that_order() {
    let team = open(staged(&project())).await;
    assert_eq!(domains(&discover(&team, "lead", json!({})).await), ["workers", "skills", "resources"]);
    assert_eq!(
        ids(&team.discover_as("lead", &Query::all()).await.unwrap()),
        ["engineering.dabbler", "engineering.reviewer", "competitor-scan", "deep-research", "handbook"]
    );
}

#[tokio::test]
async fn naming_a_domain_gives_that_kind_alone_and_an_entry_is_an_id_a_kind_and_a_purpose() {
    let answer = discover(&open(staged(&project())).await, "lead", json!({"domain": "workers"})).await;
    assert_eq!(domains(&answer), ["workers"]);
    let reviewer = json!({"id": "engineering.reviewer", "kind": "worker", "purpose": REVIEWS});
    assert_eq!(answer["domains"][0]["entries"][1], reviewer);
    assert!(answer["domains"][0].get("more").is_none());
}

#[tokio::test]
async fn a_worker_that_says_what_it_does_is_picked_over_a_vague_one() {
    let team = open(staged(&project())).await;
    let found = team.discover_as("lead", &Query::search("review this engineering diff")).await.unwrap();
    assert_eq!(ids(&found), ["engineering.reviewer", "engineering.dabbler"]);
}

#[tokio::test]
async fn the_contract_is_withheld_from_a_plain_call_and_returned_with_full_detail() {
    let team = open(staged(&project())).await;
    assert!(!discover(&team, "lead", json!({})).await.to_string().contains("contract"));
    let full = discover(&team, "lead", json!({"detail": "full"})).await;
    let contract = |domain: usize, entry: usize| &full["domains"][domain]["entries"][entry]["contract"];
    assert_eq!(*contract(0, 1), json!({"flow": "agent", "input": {"type": "string"}}));
    assert_eq!(*contract(1, 1), json!({"files": ["notes.md"], "argumentHint": "a topic"}));
    assert_eq!(*contract(2, 0), json!({"uri": "resource://handbook"}));
    assert_says(call(&team, "lead", "readResource", contract(2, 0).clone()).await.content, "Be kind.");
}

#[tokio::test]
async fn nothing_is_spent_until_the_agent_asks_and_a_source_is_read_at_that_moment() {
    let reads = Arc::new(AtomicUsize::new(0));
    let counter = reads.clone();
    let source = Listed("tickets", move || {
        Ok(vec![Entry::new(format!("ticket-{}", counter.fetch_add(1, Ordering::SeqCst)), "ticket", "Open.")])
    });
    let flow = Flow::standard().uses(Discovery::new().source(source)).catalog_context(false);
    let team = open(staged(&project()).flow("agent", flow)).await;
    team.run("lead", "Hello").await.unwrap();
    let system = team.prompt("lead").await.unwrap().system;
    assert!(!system.contains("reviewer") && !system.contains("handbook"), "{system}");
    assert_eq!(reads.load(Ordering::SeqCst), 0);

    let ask = [("discover", json!({"domain": "tickets"}))];
    let answers = results(&team.run("lead", &script(&[&ask, &ask])).await.unwrap());
    assert_says(&answers[0].content, "ticket-0");
    assert_says(&answers[1].content, "ticket-1");
}

#[tokio::test]
async fn every_worker_on_the_flow_has_discover_as_soon_as_the_capability_is_composed() {
    let with = open(staged(&project()).flow("agent", Flow::agent().uses(Discovery::new()))).await;
    let without = open(staged(&project()).flow("agent", Flow::agent())).await;
    for worker in ["lead", "engineering.reviewer", "engineering.dabbler"] {
        assert_eq!(tool_names(&with, worker).await, ["discover", "delegate"]);
        assert!(tool_names(&without, worker).await.is_empty());
    }
}

#[tokio::test]
async fn a_domain_that_is_left_out_is_not_there_and_asking_for_it_comes_back_empty() {
    let project = project();
    let builder = staged(&project)
        .flow("agent", Flow::agent().uses(Discovery::new().source(Resources::new())))
        .flow("ops", Flow::agent().uses(Discovery::new().source(runbooks())));
    let team = open(builder).await;
    assert_eq!(domains(&discover(&team, "lead", json!({})).await), ["workers", "resources"]);
    for domain in ["skills", "runbooks"] {
        let answer = discover(&team, "lead", json!({"domain": domain})).await;
        assert_eq!(answer, json!({"domains": [{"domain": domain, "entries": []}]}));
    }
}

#[tokio::test]
async fn what_is_out_of_reach_is_absent_and_answers_as_what_does_not_exist() {
    let hidden = project().worker("vault", "Keeps the vault.", "disable-model-invocation: true");
    let bare = project();
    for path in ["org/resources/salaries.md", "teams/engineering/resources/style.md"] {
        std::fs::remove_file(bare.root().join(path)).unwrap();
    }
    for path in ["org/skills/wipe", "org/skills/forked"] {
        std::fs::remove_dir_all(bare.root().join(path)).unwrap();
    }
    let probes = [
        ("discover", json!({"detail": "full"})),
        ("discover", json!({"limit": 1})),
        ("discover", json!({"query": "wipe vault salaries style research", "detail": "full"})),
        ("loadSkill", json!({"name": "wipe"})),
        ("loadSkill", json!({"name": "wip"})),
        ("loadSkill", json!({"name": "forked"})),
        ("readResource", json!({"uri": "resource://salaries"})),
        ("readResource", json!({"uri": "resource://teams/engineering/style"})),
        ("readResource", json!({"uri": "skill://wipe/SKILL.md"})),
        delegate("vault", "Open up"),
    ];
    let (hidden, bare) = (open(staged(&hidden)).await, open(staged(&bare)).await);
    let answers = call_all(&hidden, "lead", &probes).await;
    assert_eq!(answers, call_all(&bare, "lead", &probes).await);
    assert!(answers[3..].iter().all(|answer| answer.is_error));
    assert_eq!(hidden.prompt("lead").await.unwrap(), bare.prompt("lead").await.unwrap());
    assert_eq!(hidden.run("vault", "Open up").await.unwrap().text(), "vault answers");
}

#[tokio::test]
async fn the_skills_domain_lists_only_inline_skills_inside_the_allowed_set() {
    let flow = Flow::agent().uses(Skills::new().allowed(["deep-research", "forked", "wipe"])).uses(Discovery::new());
    let team = open(staged(&project()).flow("agent", flow)).await;
    assert_eq!(listed(&team, "lead", "skills").await, ["deep-research"]);
    assert_says(call(&team, "lead", "loadSkill", json!({"name": "deep-research"})).await.content, "Body of deep");
    assert_refused(&call(&team, "lead", "loadSkill", json!({"name": "competitor-scan"})).await, "no skill");
}

#[tokio::test]
async fn a_worker_file_narrows_its_domains_and_omitting_the_key_keeps_them_all() {
    let project = project().worker("narrow", "Sees less.", "discover: [workers, skills]");
    let team = open(staged(&project.worker("blind", "Sees nothing.", "discover: []"))).await;
    assert_eq!(domains(&discover(&team, "narrow", json!({})).await), ["workers", "skills"]);
    assert_eq!(domains(&discover(&team, "lead", json!({})).await).len(), 3);
    assert!(!tool_names(&team, "blind").await.contains(&"discover".to_owned()));
}

#[tokio::test]
async fn naming_a_domain_that_the_scope_does_not_carry_does_not_add_it() {
    let project = project().worker("greedy", "Asks for more.", "discover: [workers, resources]\nresources: '*'");
    let team = open(staged(&project).flow("agent", Flow::agent().uses(Discovery::new()))).await;
    assert_eq!(domains(&discover(&team, "greedy", json!({})).await), ["workers"]);
    assert_refused(&call(&team, "greedy", "readResource", json!({"uri": "handbook"})).await, "no tool");
    assert!(codes(&team).contains(&"unknown-domain"));
}

#[tokio::test]
async fn without_their_domains_a_worker_reaches_only_what_it_names_and_its_prompt_lists_that() {
    let keys = "discover: []\ndelegates: engineering.reviewer\nresources: handbook";
    let team = open(staged(&project().worker("named", "Names them.", keys))).await;
    let system = team.prompt("named").await.unwrap().system;
    assert_says(&system, REVIEWS);
    assert_says(&system, "resource://handbook");
    let calls = [delegate("engineering.reviewer", "Look"), delegate("lead", "Look")];
    let answers = call_all(&team, "named", &calls).await;
    assert_eq!(answers[0].content, "engineering.reviewer answers");
    assert_refused(&answers[1], "no worker `lead`");
}

#[tokio::test]
async fn a_domain_with_no_entries_is_an_ordinary_empty_list() {
    let team = open(staged(&solo(""))).await;
    let answer = call(&team, "solo", "discover", json!({"domain": "workers"})).await;
    assert_eq!((answer.is_error, &*answer.content), (false, r#"{"domains":[{"domain":"workers","entries":[]}]}"#));
    assert_eq!(tool_names(&team, "solo").await, ["discover"], "a tool with nothing to act on is not offered");
    let nobody = open(staged(&Project::new(&[]))).await.discover(&Query::all()).await.unwrap();
    assert!(nobody.problem.is_none() && ids(&nobody).is_empty());
}

#[tokio::test]
async fn a_domain_that_cannot_be_read_reports_its_problem_and_does_not_cost_the_turn() {
    let flow = Flow::standard().uses(Discovery::new().source(Listed("tickets", || Err("the tracker is down".into()))));
    let answer = discover(&open(staged(&project()).flow("agent", flow)).await, "lead", json!({})).await;
    assert_eq!(answer["domains"][3], json!({"domain": "tickets", "entries": [], "problem": "the tracker is down"}));
    assert_eq!(answer["domains"][2]["entries"][0]["id"], "handbook");
}

#[tokio::test]
async fn an_unknown_domain_comes_back_with_the_real_names_in_scope() {
    let project = project().worker("oncall", "Is on call.", "flow: ops");
    let team = open(staged(&project).flow("ops", Flow::agent().uses(Discovery::new().source(runbooks())))).await;
    let answer = discover(&team, "lead", json!({"domain": "agents"})).await;
    assert_eq!(answer["domains"], json!([]));
    assert_says(&answer["problem"], "`workers`, `skills`, `resources`.");
    assert_says(&discover(&team, "oncall", json!({"domain": "agents"})).await["problem"], "`resources`, `runbooks`");
}

#[tokio::test]
async fn a_worker_whose_file_is_gone_does_not_appear_though_its_inventory_row_remains() {
    let project = project();
    open(project.builder()).await.close().await;
    std::fs::remove_dir_all(project.root().join("teams/engineering/workers/dabbler")).unwrap();
    let team = open(project.builder()).await;
    assert_eq!(listed(&team, "lead", "workers").await, ["engineering.reviewer"]);
    assert_eq!(team.inventory(0, 1).await.unwrap()[0].worker, "engineering.dabbler");
}

#[tokio::test]
async fn an_entry_does_not_promise_that_the_thing_is_still_there() {
    let (project, pause) = (project().worker("lead", "Leads.", "tools: pause"), Probe::new("pause").gated());
    let team = open(staged(&project).tool(pause.clone())).await;
    team.hire(workforce::Hire::new("temp", "Helps out.", "Help.")).await.unwrap();
    let task = script(&[&[("discover", json!({}))], &[("pause", json!({}))], &[delegate("hired.temp", "Help")]]);
    let run = team.stream("lead", &task).await;
    pause.entered(1).await;
    team.fire("hired.temp").await.unwrap();
    pause.release();
    let answers = results(&finish(run).await);
    assert_says(&answers[0].content, "hired.temp");
    assert_refused(&answers[2], "no worker `hired.temp`");
}

#[tokio::test]
async fn the_operator_sees_every_worker_and_every_scope_but_nothing_hidden_from_models() {
    let project = project().worker("vault", "Keeps the vault.", "disable-model-invocation: true");
    project.write("teams/engineering/skills/bisect/SKILL.md", "---\ndescription: Find a bad commit.\n---\nHalve.");
    let found = open(staged(&project)).await.discover(&Query::all()).await.unwrap();
    let skills_and_resources =
        ["competitor-scan", "deep-research", "teams/engineering/bisect", "handbook", "teams/engineering/style"];
    assert_eq!(ids(&found)[3], "vault");
    assert_eq!(ids(&found)[4..], skills_and_resources);
}

#[tokio::test]
async fn tags_filter_and_a_wrong_name_gets_the_nearest_ones() {
    let team = open(staged(&project())).await;
    assert_eq!(ids(&team.discover_as("lead", &Query::all().tag("code-*")).await.unwrap()), ["engineering.reviewer"]);
    let calls = [delegate("engineering.reviwer", "Look"), ("loadSkill", json!({"name": "deep-reserch"}))];
    let answers = call_all(&team, "lead", &calls).await;
    assert_refused(&answers[0], "did you mean `engineering.reviewer`");
    assert_refused(&answers[1], "did you mean `deep-research`");
}
