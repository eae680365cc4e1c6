//! The `offline` model, on trees that it knows nothing of.

use workforce::{Budget, Builder, Discovery, Flow, Task};
use workforce_tests::Project;

use crate::support::*;

const FEEDING: &str =
    "# Feeding times\n\n## Penguins\n\nPenguins are fed herring at noon.\n\n## Lions\n\nLions eat at dusk.";

fn zoo(gate_keys: &str) -> Project {
    let project = Project::new(&[
        ("teams/animals/resources/feeding.md", FEEDING),
        ("org/resources/tickets.md", "# Ticket prices\n\nA ticket costs 12 crowns.\n\nParking is free."),
        (
            "teams/grounds/skills/mend-fence/SKILL.md",
            "---\ndescription: Mend a broken fence.\n---\nClose the path, then replace the broken fence post.",
        ),
    ]);
    project
        .worker("gate", "Welcomes visitors.", gate_keys)
        .worker("animals.keeper", "Knows feeding times of penguins and lions.", "")
        .worker("grounds.carpenter", "Mends fences and benches.", "")
}

fn offline(project: &Project) -> Builder {
    project.fresh_builder().model("offline")
}

#[tokio::test]
async fn it_answers_with_the_best_passage_and_its_source_however_the_tree_lists_things() {
    let no_door = "discover: []\ndelegates: all\nresources: '*'";
    for keys in ["", no_door, "skills.catalogContext: false", "discover: [workers]\nresources: tickets"] {
        let team = open(offline(&zoo(keys))).await;
        for (task, answer) in [
            (
                "When are the penguins fed?",
                "Penguins are fed herring at noon.\n\nSource: resource://teams/animals/feeding",
            ),
            ("The fence is broken", "Close the path, then replace the broken fence post.\n\nSource: skill mend-fence"),
            ("What does a ticket cost?", "A ticket costs 12 crowns.\n\nParking is free.\n\nSource: resource://tickets"),
        ] {
            assert_eq!(team.run("gate", task).await.unwrap().text(), answer, "with {keys:?}");
        }
    }
}

#[tokio::test]
async fn when_nothing_fits_it_says_so() {
    let shut = Flow::standard().uses(Discovery::new().door(false));
    let (zoo, alone) = (zoo(""), Project::new(&[]).worker("gate", "Waits.", ""));
    for builder in [offline(&zoo), offline(&zoo).flow("agent", shut), offline(&alone).flow("agent", Flow::agent())] {
        let team = open(builder).await;
        for task in ["Explain quantum chromodynamics", "???", "the of and", "你好", &"lorem ".repeat(3000)] {
            assert_says(team.run("gate", task).await.unwrap(), "Nothing fits");
        }
    }
}

#[tokio::test]
async fn it_serves_coordinators_conversations_and_invoked_skills() {
    for routing in ["judgment", "best-fit", "everyone"] {
        let team = open(offline(&zoo(&format!("flow: coordinator\nrouting: {routing}")))).await;
        for (task, answer) in [("When do lions eat?", "at dusk"), ("Mend the fence", "Close the path")] {
            assert_says(finish(team.start(Task::new("gate", task).conversation("chat")).await).await, answer);
        }
        assert_says(team.run("grounds.carpenter", "/mend-fence").await.unwrap(), "Source: skill mend-fence");
    }
}

#[tokio::test]
async fn it_goes_on_answering_when_a_small_context_forces_compaction() {
    let project = zoo("");
    project.write("workforce.toml", "[context]\noffline = 1500");
    let team = open(offline(&project)).await;
    for _ in 0..10 {
        let outcome =
            finish(team.start(Task::new("gate", "What does a ticket cost?").conversation("chat")).await).await;
        assert_says(outcome, "12 crowns");
    }
}

#[tokio::test]
async fn for_any_tree_it_ends_though_all_workers_look_alike() {
    const WORDS: [&str; 6] = ["parcel", "refund", "invoice", "garden", "engine", "violin"];
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut words = |count| (0..count).map(|_| WORDS[rng.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ");
        let project = (0..8).fold(Project::new(&[]), |project, n| project.worker(&format!("w{n}"), &words(3), ""));
        if seed % 2 == 0 {
            project.write("org/workers/w5/resources/notes.md", &format!("# {}\n\n{}", words(2), words(5)));
        }
        let team = open(offline(&project).budget(Budget::new().steps(15)).max_runs(1 + seed as u32 % 4)).await;
        let task = words(3);
        let answer = team.run("w0", &task).await.unwrap_or_else(|fault| panic!("seed {seed}: {fault}")).to_string();
        assert!(answer.starts_with("Nothing fits") || answer.contains("\n\nSource: "), "seed {seed}: {answer}");
        assert_eq!(team.run("w0", &task).await.unwrap().to_string(), answer, "it gives the same answer every time");
    }
}

#[tokio::test]
async fn it_fills_text_fields_and_makes_up_no_number() {
    let schema = |kind: &str| format!("output: {{type: object, required: [a], properties: {{a: {{type: {kind}}}}}}}");
    let outcome = open(offline(&zoo(&schema("string")))).await.run("gate", "What does a ticket cost?").await.unwrap();
    assert_says(&outcome.output.unwrap()["a"], "12 crowns");
    let refused = open(offline(&zoo(&schema("integer")))).await.run("gate", "What does a ticket cost?").await;
    assert_says(refused.unwrap_err(), "name a language model");
}

#[tokio::test]
async fn a_passage_that_holds_the_request_word_for_word_is_still_an_answer() {
    let project = Project::new(&[
        ("org/skills/lint/SKILL.md", "---\ndescription: Lint the code.\n---\nLint the code with clippy."),
        ("org/resources/hours.md", "# Opening hours\n\nClosed on Sundays.\n\nThe weekday hours are nine to five."),
    ]);
    let team = open(offline(&project.worker("desk", "Helps.", ""))).await;
    assert_eq!(
        team.run("desk", "Lint the code").await.unwrap().text(),
        "Lint the code with clippy.\n\nSource: skill lint"
    );
    assert!(team.run("desk", "weekday hours").await.unwrap().text().contains("nine to five"));
}
