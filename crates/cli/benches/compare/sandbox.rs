//! What the sandbox adds to a command.

use std::time::{Duration, Instant};

use serde_json::json;
use workforce::model::{Message, Reply, Scripted, ToolCall};
use workforce_tests::Project;

use crate::Row;
use crate::measure::{block_on, median, millis_since};

const RUNS: usize = 100;

/// The median milliseconds of a run whose one command is `true`, in a repository of `files` files.
fn command_millis(files: usize, is_sandboxed: bool) -> f64 {
    let settings = format!("[tools]\ngrant = ['shell']\nunattended = ['shell']\nsandbox.enabled = {is_sandboxed}");
    let project = Project::new(&[("workforce.toml", &settings), ("../.env", ""), ("../.git/config", "")]);
    let project = project.worker("clerk", "Runs commands.", "tools: [shell]").skill("total", "Adds up.", "");
    (0..files).for_each(|number| project.write(&format!("../src/{}/{number}.rs", number / 20), ""));
    // A folder that has only just changed is read again for each command.
    std::thread::sleep(Duration::from_secs(3));
    let model = Scripted::with(|request| match request.messages.last() {
        Some(Message::Tool(result)) => Reply::text(&result.content),
        _ => Reply::calls([ToolCall::new("", "shell", json!({"command": "true"}))]),
    });
    block_on(async {
        let team = project.fresh_builder().trust().model(model).open().await.unwrap();
        let mut samples = Vec::new();
        for _ in 0..RUNS {
            let start = Instant::now();
            let outcome = team.run("clerk", "Run it.").await.unwrap();
            samples.push(millis_since(start));
            assert_eq!(outcome.text(), "[no output]", "{outcome:?}");
        }
        median(samples)
    })
}

pub(crate) fn overhead() -> Vec<Row> {
    let row = |files: usize| {
        let unconfined = command_millis(files, false);
        let added = command_millis(files, true) - unconfined;
        Row(
            format!("what the sandbox adds to a command, in a project of {files} files"),
            format!("{added:.1} ms"),
            format!("the whole run with no sandbox, {unconfined:.1} ms"),
            "under 20 ms",
            added < 20.0,
        )
    };
    vec![row(1000), row(10_000)]
}
