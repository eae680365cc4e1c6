//! Resources are searched by their content.

use serde_json::json;
use workforce::Task;
use workforce::{Query, Workforce};
use workforce_tests::{Project, eventually};

use crate::support::*;

fn handbook() -> String {
    let filler: String =
        (0..40).map(|n| format!("## Rule {n}\n\nStaff keep the hall tidy and greet guests.\n\n")).collect();
    format!(
        "---\ndescription: The staff handbook.\n---\n# Handbook\n\n{filler}## Keys\n\nThe spare key hangs behind the café's boiler.\n"
    )
}

fn hotel() -> Project {
    let project = solo("").worker("vault.guard", "Guards.", "");
    project.write("org/resources/handbook.md", &handbook());
    project.write("teams/vault/resources/codes.md", "# Codes\n\nThe safe opens with the word marzipan.");
    project
}

async fn found(team: &Workforce, worker: &str, need: &str) -> Vec<workforce::Entry> {
    let found = team.discover_as(worker, &Query::search(need).domain("resources")).await.unwrap();
    found.entries().cloned().collect()
}

#[tokio::test]
async fn an_entry_has_its_best_passage_and_the_offset_to_read_on_from() {
    let project = hotel();
    let team = open(staged(&project)).await;
    let entry = found(&team, "solo", "Where is the spare key?").await.remove(0);
    let answer = "The spare key hangs behind the café's boiler.";
    assert_eq!(entry.excerpt.unwrap(), format!("# Handbook\n## Keys\n\n{answer}"));
    let read = call(&team, "solo", "readResource", json!({"uri": "resource://handbook", "offset": entry.offset})).await;
    assert_eq!(read.content.trim(), answer);

    let listed = discover(&team, "solo", json!({"domain": "resources"})).await;
    let short = json!([{"id": "handbook", "kind": "resource", "purpose": "The staff handbook."}]);
    assert_eq!(listed["domains"][0]["entries"], short);
}

#[tokio::test]
async fn only_the_first_three_entries_have_an_excerpt_of_limited_length() {
    let project = solo("");
    for number in 0..5 {
        project.write(
            &format!("org/resources/note{number}.md"),
            &format!("# Note\n\n{}", "Otters swim far. ".repeat(400)),
        );
    }
    let entries = found(&open(staged(&project)).await, "solo", "otters").await;
    let lengths: Vec<_> = entries.iter().map(|entry| entry.excerpt.as_ref().map(|text| text.chars().count())).collect();
    assert_eq!(lengths.iter().map(Option::is_some).collect::<Vec<_>>(), [true, true, true, false, false]);
    assert!(lengths.iter().flatten().all(|length| (500..=1500).contains(length)), "{lengths:?}");
}

#[tokio::test]
async fn content_out_of_reach_is_neither_found_nor_quoted() {
    let project = hotel();
    project.write("org/resources/private.md", "---\nllmReadable: false\n---\n# Private\n\nThe safe holds marzipan.");
    let team = open(staged(&project)).await;
    assert!(found(&team, "solo", "marzipan safe").await.is_empty());
    assert!(
        !team
            .prompt_for(&Task::new("solo", "What opens the safe?"))
            .await
            .unwrap()
            .message
            .unwrap()
            .contains("marzipan")
    );
    let for_guard = team.prompt_for(&Task::new("vault.guard", "What opens the safe?")).await.unwrap().message.unwrap();
    assert_says(&for_guard, "opens with the word marzipan");
    assert!(!for_guard.contains("holds marzipan"));
}

#[tokio::test]
async fn a_saved_resource_is_found_by_its_new_content_and_not_by_its_old() {
    let project = hotel();
    let team = open(staged(&project).watch()).await;
    assert_eq!(found(&team, "vault.guard", "marzipan").await.len(), 1);
    project.write("teams/vault/resources/codes.md", "# Codes\n\nThe safe now opens with the word nougat.");
    eventually("the save was taken up", async || found(&team, "vault.guard", "nougat").await.pop()).await;
    for (need, count) in [("marzipan", 0), ("boiler", 1)] {
        assert_eq!(found(&team, "vault.guard", need).await.len(), count, "{need}");
    }
}

#[tokio::test]
async fn a_tree_that_mixes_languages_is_stemmed_in_each() {
    let project = solo("").worker("buchhaltung", "Schreibt die Rechnungen und prüft sie für unsere Kunden.", "");
    project.write("org/resources/ru.md", "# Склад\n\nВсе посылки хранятся на складе не больше десяти дней.");
    project.write("org/resources/es.md", "# Tienda\n\nLas devoluciones se aceptan en la tienda durante un mes.");
    project.write("org/resources/en.md", "# Shop\n\nWe are repairing all the bicycles that you bring to us.");
    let team = open(staged(&project)).await;
    for (need, id) in [("Rechnung", "buchhaltung"), ("посылка", "ru"), ("devolución", "es"), ("repair bicycle", "en")]
    {
        assert_eq!(ids(&team.discover_as("solo", &Query::search(need)).await.unwrap()), [id], "{need}");
    }
}
