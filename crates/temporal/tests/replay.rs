//! Histories that a release recorded must replay in every later one, or an upgrade would strand the runs that wait.
#![allow(clippy::unwrap_used)]

use temporalio_client::WorkflowHistory;
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};
use workforce_temporal::RunWorkflow;

const HISTORIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/histories");

async fn replay(history: &str) -> Result<(), String> {
    let options = WorkflowReplayerOptions::new().register_workflow::<RunWorkflow>().unwrap().build();
    let history = WorkflowHistory::from_json(history.as_bytes()).unwrap();
    WorkflowReplayer::new(options).unwrap().replay_workflow(history).await.map_err(|fault| format!("{fault:?}"))
}

#[tokio::test]
async fn every_recorded_history_replays() {
    let paths: Vec<_> = std::fs::read_dir(HISTORIES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 4);
    for path in paths {
        assert_eq!(replay(&std::fs::read_to_string(&path).unwrap()).await, Ok(()), "{}", path.display());
    }
}

#[tokio::test]
async fn a_history_of_other_commands_does_not() {
    let history = std::fs::read_to_string(format!("{HISTORIES}/approved.json")).unwrap();
    let fault = replay(&history.replace("tool_call", "model_call")).await.unwrap_err();
    assert!(fault.to_lowercase().contains("nondetermin"), "{fault}");
}
