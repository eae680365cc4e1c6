//! The shell tool, with no sandbox. The binary's tests cover that.

use serde_json::json;
use workforce::Workforce;
use workforce::model::ToolResult;
use workforce_tests::{Project, eventually};

use crate::support::*;

/// Leaves a process in the background, and its id in the file `pid`.
const LINGER: &str = "sleep 60 & echo $! > draft; mv draft pid; echo started; wait";

async fn with_shell(settings: &str) -> (Project, Workforce) {
    let project = solo("tools: shell");
    project.write(
        "workforce.toml",
        &format!("[tools]\ngrant = ['shell']\nunattended = ['shell']\nsandbox.enabled = false\n{settings}"),
    );
    let team = open(staged(&project).trust()).await;
    (project, team)
}

async fn shell(team: &Workforce, command: &str) -> ToolResult {
    call(team, "solo", "shell", json!({"command": command})).await
}

async fn lingerer(project: &Project) -> String {
    eventually("the command started", async || std::fs::read_to_string(project.folder().join("pid")).ok()).await
}

async fn until_gone(pid: &str) {
    let state = || std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    for _ in 0..1500 {
        if matches!(state().trim_ascii().first(), None | Some(b'Z')) {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    panic!("the process {pid} was left behind");
}

#[tokio::test]
async fn a_command_runs_in_the_project_and_gives_both_streams_and_its_exit_code() {
    let (_project, team) = with_shell("").await;
    assert_eq!(shell(&team, "ls; cat; echo warning >&2").await.content, "workforce\nwarning\n");
    assert_refused(&shell(&team, "echo bad; exit 3").await, "bad\n\n[exit status: 3]");
}

#[tokio::test]
async fn a_long_output_keeps_both_ends_within_the_cap() {
    let (_project, team) = with_shell("").await;
    let output = shell(&team, "seq 1 100000").await.content;
    assert!(output.len() < 64 * 1024 && output.starts_with("1\n2\n") && output.ends_with("100000\n"));
    assert_says(output, "bytes left out");
}

#[tokio::test]
async fn the_timeout_stops_a_command_and_what_it_started() {
    let (project, team) = with_shell("shell_timeout = 2").await;
    assert_refused(&shell(&team, LINGER).await, "started\n\n[stopped after 2s, which `shell_timeout`");
    until_gone(&lingerer(&project).await).await;
}

#[tokio::test]
async fn in_process_interrupting_a_run_leaves_no_process_behind() {
    let (project, team) = with_shell("").await;
    let run = team.stream("solo", &script(&[&[("shell", json!({"command": LINGER}))]])).await.unwrap();
    let pid = lingerer(&project).await;
    run.interrupt().await;
    until_gone(&pid).await;
}

#[tokio::test]
async fn a_command_gets_only_the_allowed_variables() {
    if in_environment(&[("SHARED_SETTING", "shared"), ("PRIVATE_SETTING", "private")]) {
        let (_project, team) = with_shell("shell_env = ['SHARED_SETTING']").await;
        let said = shell(&team, "echo $SHARED_SETTING ${PRIVATE_SETTING-unset} ${PATH:+path}").await;
        assert_eq!(said.content, "shared unset path\n");
    }
}
