//! Servers that are child processes.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::Arc;

use serde_json::json;
use workforce_roster::McpServer;

use super::{Rig, call, eventually, kill, pairs, program, until_gone, until_restarted};

fn script() -> McpServer {
    program("sh", &["server.sh"])
}

fn seen(rig: &Rig, text: &str) -> usize {
    rig.lines("seen").iter().filter(|line| line.contains(text)).count()
}

#[tokio::test]
async fn a_server_starts_once_when_it_is_needed_and_every_page_is_read() {
    let rig = Rig::new(McpServer { approve: vec!["d*".to_owned()], ..script() }, &[]);
    assert!(rig.servers.ensure(&["other".to_owned()]).await.is_empty());
    assert!(rig.servers.toolsets().is_empty() && rig.lines("starts").is_empty());

    assert_eq!(tokio::join!(rig.ensure(), rig.ensure()), (vec![], vec![]));
    let names: Vec<_> =
        rig.tools().iter().map(|tool| (tool.spec.name[8..].to_owned(), tool.spec.needs_approval)).collect();
    assert_eq!(json!(names), json!([["die", true], ["env", false], ["grow", false], ["hang", false], ["pid", false]]));
    rig.ensure().await;
    assert_eq!((rig.lines("starts").len(), seen(&rig, "tools/list")), (1, 2));
}

#[tokio::test]
async fn a_killed_server_keeps_its_tools_and_its_era_is_remembered() {
    let rig = Rig::started(script()).await;
    let (tools, first) = (rig.tools(), rig.call("pid", json!({})).await.unwrap());
    kill(&first);
    until_gone(&rig.lines("helpers")[0]).await;
    until_restarted(&rig, 2).await;
    assert!(Arc::ptr_eq(&tools, &rig.tools()));
    assert_ne!(rig.call("pid", json!({})).await.unwrap(), first);
    assert_eq!(seen(&rig, "server/discover"), 1);
}

#[tokio::test]
async fn a_call_in_flight_at_a_death_is_not_sent_again() {
    let rig = Rig::started(script()).await;
    let fault = rig.call("die", json!({})).await.unwrap_err();
    assert!(fault.contains("not sent again") && fault.contains("out of memory"), "{fault}");
    assert_eq!(rig.call("pid", json!({})).await.unwrap(), rig.lines("starts")[1]);
    assert_eq!(seen(&rig, r#""name":"die""#), 1);
}

#[tokio::test]
async fn a_server_that_cannot_restart_is_withheld_and_told_of_once_until_it_recovers() {
    let rig = Rig::started(script()).await;
    let tools = rig.tools();
    std::fs::write(rig.path("broken"), "").unwrap();
    rig.call("die", json!({})).await.unwrap_err();
    let problems = rig.ensure().await;
    assert!(
        matches!(&problems[..], [one] if one.contains("`s`") && one.contains("cannot open the database")),
        "{problems:?}"
    );
    assert!(rig.servers.toolsets().is_empty());
    assert!(call(&tools[0], json!({})).await.unwrap_err().contains("cannot be started"));

    let starts = rig.lines("starts").len();
    for _ in 0..50 {
        assert!(rig.ensure().await.is_empty());
    }
    assert!(rig.lines("starts").len() < starts + 10, "it did not back off");
    std::fs::remove_file(rig.path("broken")).unwrap();
    rig.until_it_has("pid").await;
    assert!(Arc::ptr_eq(&tools, &rig.tools()));
}

#[tokio::test]
async fn a_server_that_keeps_dying_young_is_reported() {
    let rig = Rig::new(script(), &[]);
    std::fs::write(rig.path("brief"), "").unwrap();
    eventually(async || rig.ensure().await.iter().any(|problem| problem.contains("keeps stopping"))).await;
    assert_eq!(rig.lines("starts").len(), 3);
}

#[tokio::test]
async fn a_server_that_crashes_on_the_probe_is_spoken_to_as_a_legacy_one() {
    let rig = Rig::new(script(), &[]);
    std::fs::write(rig.path("fragile"), "").unwrap();
    assert_eq!(rig.ensure().await, [""; 0]);
    assert_eq!(rig.call("pid", json!({})).await.unwrap(), rig.lines("starts")[1]);
}

#[tokio::test]
async fn a_timeout_and_a_dropped_call_are_both_cancelled_at_the_server() {
    let rig = Rig::started(McpServer { timeout: Some(0.05), ..script() }).await;
    assert!(rig.call("hang", json!({})).await.unwrap_err().contains("did not answer within 50ms"));
    eventually(async || seen(&rig, "notifications/cancelled") == 1).await;

    let rig = Rig::started(script()).await;
    tokio::select! {
        _ = rig.call("hang", json!({})) => panic!("it has no answer"),
        () = eventually(async || seen(&rig, r#""name":"hang""#) == 1) => {}
    }
    eventually(async || seen(&rig, "notifications/cancelled") == 1).await;
    assert_eq!(rig.call("pid", json!({})).await.unwrap(), rig.lines("starts")[0]);
}

#[tokio::test]
async fn a_changed_list_is_followed() {
    let rig = Rig::started(script()).await;
    rig.call("grow", json!({})).await.unwrap();
    rig.until_it_has("grown").await;
    assert_eq!(rig.lines("starts").len(), 1);
}

#[tokio::test]
async fn a_child_gets_only_what_it_is_given() {
    let server =
        McpServer { env: pairs(&[("GIVEN", "<${TOKEN}>")]), ..program("sh", &["server.sh", "${NONE:-default}$1"]) };
    let rig = Rig::new(server, &[("TOKEN", "abc")]);
    rig.ensure().await;
    assert_eq!(rig.call("env", json!({})).await.unwrap(), "<abc> unset default$1");
}

#[tokio::test]
async fn a_failed_start_names_its_cause_and_no_secret() {
    let loud = r#"yes "$KEY" | head -n 900 >&2; echo "refused $0 $1 $KEY" >&2; exit 7"#;
    let leaky = McpServer {
        env: pairs(&[("KEY", "hunter2-literal")]),
        ..program("sh", &["-c", loud, "${TOKEN}", "--key=hunter2-argument"])
    };
    for (server, cause) in [
        (leaky, "refused ${TOKEN} [hidden] [hidden]"),
        (program("sh", &["${MISSING}"]), "the variable `MISSING`, which `args` uses, is not set"),
        (program("no-such-${TOKEN}", &[]), "the program `no-such-${TOKEN}` was not found"),
        (program("sh --key hunter2", &[]), "arguments belong in `args`"),
        (McpServer { cwd: Some("gone".into()), ..script() }, "its folder `gone` does not exist"),
    ] {
        let problems = Rig::new(server, &[("TOKEN", "hunter2-variable")]).ensure().await.concat();
        assert!(
            problems.contains(cause) && !problems.contains("hunter2") && !problems.contains("literal"),
            "{problems}"
        );
    }
}

#[tokio::test]
async fn a_reload_keeps_unchanged_servers_and_stops_the_others() {
    let rig = Rig::started(script()).await;
    let (tool, first) = (rig.tool("pid").unwrap(), rig.lines("starts").remove(0));
    rig.configure(script());
    assert_eq!(call(&tool, json!({})).await.unwrap(), first);

    rig.configure(program("sh", &["server.sh", "changed"]));
    until_gone(&first).await;
    assert!(call(&tool, json!({})).await.unwrap_err().contains("was stopped"));
    rig.ensure().await;
    rig.servers.configure(&BTreeMap::new(), rig.project.path(), &[]);
    until_gone(&rig.lines("helpers")[1]).await;
}

#[tokio::test]
async fn closing_or_dropping_ends_the_whole_family() {
    let Rig { servers, project } = Rig::started(script()).await;
    drop(servers);
    until_gone(std::fs::read_to_string(project.path().join("helpers")).unwrap().trim()).await;

    let rig = Rig::started(script()).await;
    let closing = async {
        eventually(async || seen(&rig, r#""name":"hang""#) == 1).await;
        rig.servers.close().await;
    };
    assert!(tokio::join!(rig.call("hang", json!({})), closing).0.is_err());
    until_gone(&rig.lines("starts")[0]).await;
    until_gone(&rig.lines("helpers")[0]).await;
}

/// This runs itself again as the owner of a server, and kills that copy.
#[tokio::test]
async fn nothing_outlives_an_owner_that_is_killed() {
    const FOLDER: &str = "WORKFORCE_TEST_OWNER_FOLDER";
    if let Some(folder) = std::env::var_os(FOLDER) {
        let _rig = Rig::started(McpServer { cwd: Some(folder.into()), ..script() }).await;
        return eventually(async || false).await;
    }
    let rig = Rig::new(script(), &[]);
    let mut owner = tokio::process::Command::new(std::env::current_exe().unwrap());
    owner
        .arg("nothing_outlives_an_owner_that_is_killed")
        .env(FOLDER, rig.project.path())
        .env("TMPDIR", rig.project.path());
    let mut owner = owner.stdout(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    eventually(async || seen(&rig, "tools/list") == 2).await;
    owner.kill().await.unwrap();
    until_gone(&rig.lines("starts")[0]).await;
    until_gone(&rig.lines("helpers")[0]).await;
}
