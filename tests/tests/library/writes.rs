//! A write loses nothing: not a person's change, and not a key that was hidden from the model.

use std::fs;

use serde_json::json;
use workforce::Builder;
use workforce::model::Scripted;
use workforce_tests::Project;

use crate::support::*;

const KEY: &str = "sk-0123456789abcdef";

fn writer(project: &Project) -> Builder {
    project.builder().model(puppet()).grant(["readFile", "writeFile", "editFile"])
}

fn read(path: &str) -> Call<'static> {
    ("readFile", json!({"path": path}))
}

fn write(path: &str, content: &str) -> Call<'static> {
    ("writeFile", json!({"path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> Call<'static> {
    ("editFile", json!({"path": path, "old": old, "new": new}))
}

fn text_of(project: &Project, path: &str) -> String {
    fs::read_to_string(project.folder().join(path)).unwrap()
}

#[tokio::test]
async fn an_approved_write_is_not_made_if_its_file_changed_while_it_waited() {
    for call in [write("a.txt", "model"), edit("a.txt", "one", "model"), write("new.txt", "model")] {
        let project = solo("tools: '*'");
        project.write("../a.txt", "one");
        let team = open(writer(&project)).await;
        let waiting = team.run("solo", &script(&[std::slice::from_ref(&call)])).await.unwrap();
        let path = call.1["path"].as_str().unwrap();
        project.write(&format!("../{path}"), "one, and a person's");

        let team = reopened(team, writer(&project)).await;
        let done = finish(team.approve(&waiting.approvals[0].id).await).await;
        assert_refused(&results(&done)[0], "has changed since this call was put to a person");
        assert_eq!(text_of(&project, path), "one, and a person's");
    }
}

#[tokio::test]
async fn edits_of_one_file_in_one_reply_are_all_made() {
    let project = solo("tools: '*'");
    project.write("../a.txt", "1 2");
    let team = open(writer(&project)).await;
    let edits = [edit("a.txt", "1", "one"), edit("a.txt", "2", "two")];
    let mut outcome = team.run("solo", &script(&[&[read("a.txt")], &edits])).await.unwrap();
    for _ in edits {
        outcome = finish(team.approve(&outcome.approvals[0].id).await).await;
    }
    assert_eq!(text_of(&project, "a.txt"), "one two");
}

#[tokio::test]
async fn a_write_is_refused_until_the_run_has_read_what_changed() {
    let project = solo("tools: '*'\napprove: pause");
    project.write("../a.txt", "one");
    let builder = || writer(&project).unattended(["writeFile", "editFile"]).tool(Probe::new("pause"));
    let team = open(builder()).await;
    let calls = [
        read("a.txt"),
        ("pause", json!({})),
        write("./a.txt", "model"),
        edit("a.txt", "one", "model"),
        read("a.txt"),
        edit("a.txt", "one", "1"),
        edit("a.txt", "two", "2"),
    ];
    let waiting = team.run("solo", &script(&calls.chunks(1).collect::<Vec<_>>())).await.unwrap();
    project.write("../a.txt", "one two");

    let team = reopened(team, builder()).await;
    let answers = results(&finish(team.approve(&waiting.approvals[0].id).await).await);
    answers[2..4].iter().for_each(|answer| assert_refused(answer, "has changed since you last read it"));
    assert_eq!(text_of(&project, "a.txt"), "1 2");
}

#[tokio::test]
async fn the_mark_of_a_hidden_key_never_replaces_the_key() {
    if !in_environment(&[("X_API_KEY", KEY)]) {
        return;
    }
    let project = solo("tools: '*'");
    project.write("../app.ini", &format!("key={KEY}\nport=1"));
    let team = open(writer(&project).unattended(["writeFile", "editFile"])).await;
    let whole = "key=[redacted]\nport=2";
    let calls =
        [read("app.ini"), write("app.ini", whole), write("copy.ini", whole), edit("app.ini", "port=1", "port=2")];
    let answers = results(&team.run("solo", &script(&calls.chunks(1).collect::<Vec<_>>())).await.unwrap());
    assert_eq!(answers[0].content, "key=[redacted]\nport=1");
    answers[1..3].iter().for_each(|answer| assert_refused(answer, "stands for a secret"));

    // In a run that has had nothing hidden from it, the mark is an ordinary word, except in place of a key.
    let answers = call_all(&team, "solo", &[write("app.ini", whole), write("names.txt", "Dear [redacted]")]).await;
    assert_refused(&answers[0], "stands for a secret");
    assert_eq!(text_of(&project, "names.txt"), "Dear [redacted]");
    assert_eq!(text_of(&project, "app.ini"), format!("key={KEY}\nport=2"));
}

#[tokio::test]
async fn on_sqlite_a_tool_gets_what_the_model_wrote_and_the_journal_does_not() {
    if !in_environment(&[("X_API_KEY", "lm-studio"), ("Y_API_KEY", "my-own-server")]) {
        return;
    }
    let project = solo("tools: '*'");
    let team = open(writer(&project).unattended(["writeFile"])).await;
    call_all(&team, "solo", &[write("lm-studio.md", "lm-studio")]).await;
    assert_eq!(text_of(&project, "lm-studio.md"), "lm-studio");

    let (name, arguments) = write("my-own-server.md", "Use my-own-server.");
    let team = reopened(team, writer(&project).model(Scripted::new().call(name, arguments))).await;
    let approval = team.run("solo", "Write a note.").await.unwrap().approvals.remove(0);
    assert_eq!(approval.arguments["path"], "[redacted].md");
    assert_says(approval.warning.unwrap(), "Y_API_KEY");
    let team = reopened(team, writer(&project).model(Scripted::new().say("Done."))).await;
    finish(team.approve(&approval.id).await).await;
    team.close().await;
    assert_eq!(text_of(&project, "my-own-server.md"), "Use my-own-server.");
    assert!(!String::from_utf8_lossy(&fs::read(project.state()).unwrap()).contains("my-own-server"));
}
