//! Images and PDFs: in a task, from tools, to delegates, and in the store.

use std::time::Duration;

use serde_json::json;
use workforce::model::{Reply, Scripted};
use workforce::{Attachment, Status, Task};
use workforce_tests::png;

use crate::support::*;

fn photo(name: &str, bytes: usize) -> Attachment {
    Attachment::new(name, png(1500, 1000, bytes)).unwrap()
}

/// Acts as a [`puppet`] would on a script, and to anything else says which files it has been given.
fn viewer() -> Scripted {
    Scripted::with(|request| {
        let (task, since) = this_turn(request);
        match serde_json::from_str::<Vec<Vec<Call<'_>>>>(task) {
            Ok(replies) if since.is_empty() => calling(&replies[0]),
            Ok(_) if results_in(since)[0].name == "delegate" => Reply::text(last_message(request)),
            _ => {
                let files = request.messages.iter().flat_map(|message| message.attachments());
                let files: Vec<_> = files.map(|file| format!("{} {}", file.name, file.data().len())).collect();
                Reply::text(format!("sees [{}]", files.join(", ")))
            }
        }
    })
}

#[test]
fn a_file_is_judged_by_its_content_and_refused_before_it_is_decoded() {
    assert_eq!(Attachment::new("a.jpg", png(8, 8, 99)).unwrap().media_type, "image/png");
    assert_eq!(Attachment::new("../x/a\nb", b"%PDF-1.7").unwrap().name, "a b");
    for (data, why) in [
        (b"<svg/>".to_vec(), "is not a PNG"),
        (Vec::new(), "is not a PNG"),
        (png(100_000, 100_000, 99), "100000 by 100000 pixels"),
        (png(8, 8, (20 << 20) + 1), "20 MiB"),
    ] {
        assert_says(Attachment::new("a.png", data).unwrap_err(), why);
    }
}

#[tokio::test]
async fn a_conversation_keeps_its_files_across_a_restart_and_tools_add_more() {
    let project = solo("tools: [readFile]").skill("brand", "Knows the logo.", "");
    std::fs::write(project.folder().join("photo.png"), png(4, 4, 300)).unwrap();
    std::fs::write(project.root().join("org/skills/brand/guide.pdf"), "%PDF-1.7 words").unwrap();
    let team = open(project.builder().model(viewer())).await;
    let task = Task::new("solo", "").attach(photo("photo.png", 200)).conversation("c");
    assert_eq!(finish(team.start(task).await).await.text(), "sees [photo.png 200]");

    let team = reopened(team, project.builder().model(viewer())).await;
    let reads =
        [("readFile", json!({"path": "photo.png"})), ("readResource", json!({"uri": "skill://brand/guide.pdf"}))];
    let second = say(&team, "solo", "c", &script(&[&reads])).await;
    assert_eq!(second.text(), "sees [photo.png 200, 2-photo.png 300, guide.pdf 14]");
}

#[tokio::test]
async fn a_delegate_gets_the_files_that_are_named_and_a_coordinator_passes_on_all() {
    let project = solo("").worker("eyes", "Looks.", "");
    let project = project.worker("desk", "Routes.", "flow: coordinator\nrouting: round-robin\ndelegates: [eyes]");
    let team = open(project.fresh_builder().model(viewer())).await;
    let ask = async |worker: &str, text: &str| {
        let task = Task::new(worker, text).attach(photo("a.png", 100)).attach(photo("b.png", 200));
        finish(team.start(task).await).await.text().into_owned()
    };
    let passing = |name| script(&[&[("delegate", json!({"worker": "eyes", "task": "Look.", "attachments": [name]}))]]);
    assert_eq!(ask("solo", &passing("b.png")).await, "sees [b.png 200]");
    assert_says(ask("solo", &passing("c.png")).await, "There is no attachment `c.png`");
    assert_eq!(ask("desk", "Look.").await, "sees [a.png 100, b.png 200]");
}

#[tokio::test]
async fn offline_says_that_it_cannot_see_and_a_key_covers_the_files() {
    let project = solo("");
    let team = open(project.fresh_builder().model("offline")).await;
    let task = |bytes| Task::new("solo", "What is it?").attach(photo("a.png", bytes)).key("k");
    let failed = finish(team.start(task(100)).await).await;
    assert_eq!(failed.status, Status::Failed);
    assert_says(failed, "offline cannot read images or PDFs such as `a.png`");
    assert_says(team.start(task(101)).await.err().unwrap(), "another task");
}

#[tokio::test]
async fn on_sqlite_a_file_is_stored_once_outside_the_steps_and_goes_with_its_run() {
    let project = solo("");
    let team = open(project.builder().model(viewer())).await;
    for user in ["ada", "ada", "bo"] {
        let task = Task::new("solo", "Look.").attach(photo("a.png", 100_000)).conversation("c").user(user);
        finish(team.start(task).await).await;
    }
    let holds = async |condition: &str| {
        let check = format!("CREATE TEMP TABLE t (ok CHECK (ok)); INSERT INTO t SELECT {condition}");
        sql(&project, &check).await.unwrap_or_else(|_| panic!("{condition} does not hold"));
    };
    holds("(SELECT count(*) FROM attachments) = 2 AND (SELECT sum(length(step)) FROM steps) < 10000").await;
    team.forget_user("bo").await.unwrap();
    holds("(SELECT count(*) FROM attachments) = 1").await;
    tokio::time::sleep(Duration::from_millis(5)).await;
    team.prune(Duration::ZERO).await.unwrap();
    holds("(SELECT count(*) FROM attachments) = 0").await;
}
