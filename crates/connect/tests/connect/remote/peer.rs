//! Delegation to a server of the official Python SDK.

use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::mock::*;

#[tokio::test]
#[ignore = "needs .ci/install-peers"]
async fn a_peer_on_the_a2a_sdk_takes_tasks_in_each_version_and_binding() {
    let mut server =
        tokio::process::Command::new(Path::new(&std::env::var("WORKFORCE_PEERS").unwrap()).join("python/bin/python"))
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/peers/a2a_agent.py"))
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let url = lines.next_line().await.unwrap().unwrap();
    for agent in ["rpc-1.0", "rest-1.0", "rpc-0.3", "rest-0.3"] {
        let worker = agent_at(&format!("{url}/{agent}")).await;
        assert_eq!((&*worker.description, &*ask(&worker, "hello").await.unwrap()), ("Shouts.", "HELLO"), "{agent}");
        let fault = ask(&worker, "ask").await.unwrap_err();
        assert!(fault.contains("needs more input") && fault.contains("Which one?"), "{agent}: {fault}");
        assert!(ask(&worker, "fail").await.unwrap_err().contains("failed the task"), "{agent}");
        let mut said = async |expected: &str| while lines.next_line().await.unwrap().unwrap() != expected {};
        tokio::select! {
            ended = ask(&worker, "hang") => panic!("{agent}: {ended:?}"),
            () = said("hanging") => {}
        }
        tokio::time::timeout(std::time::Duration::from_secs(30), said("cancelled")).await.expect(agent);
    }
}
