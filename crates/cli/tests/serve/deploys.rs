//! What an owner does to a tree while it is served.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use workforce_tests::{Process, Project, Site, eventually};

use crate::support::*;

const SESSION: &str = "5f0c1d2e3a4b5c6d7e8f";

/// Asks for the worker that every version has, again and again, until `worker` has this description.
async fn served_until(site: &Site, worker: &str, description: &str) {
    eventually("the new version is served", async || {
        let run =
            site.post("/v1/runs?wait=true", json!({"worker": "desk", "task": "Hi", "conversation": "talk"})).await;
        assert_eq!(run.is(200)["status"], "completed");
        (site.get(&format!("/v1/workers/{worker}")).await.json["description"] == description).then_some(())
    })
    .await;
}

async fn conversations_of(site: &Site, worker: &str) -> Vec<Value> {
    let runs = site.get(&format!("/v1/runs?worker={worker}")).await.is(200);
    runs.as_array().unwrap().iter().map(|run| run["conversation"].clone()).collect()
}

#[tokio::test]
async fn a_checkout_and_a_merge_fail_no_request_and_lose_nothing() {
    let project = Project::new(&[]).worker("desk", "Greets.", "").worker("clerk", "Files.", "");
    let binary = binary(&project);
    for command in ["init", "add .", "commit -m first", "checkout -b topic"] {
        binary.git(command);
    }
    let project = project.without("clerk").worker("office.clerk", "Files anew.", "renamedFrom: clerk");
    let project = project.worker("desk", "Greets anew.", "");
    for command in ["add -A", "commit -m rename", "checkout main"] {
        binary.git(command);
    }
    let server = Process::start(&binary, "dev");
    let site = &server.site;
    site.post("/v1/workers", json!({"name": "temp", "description": "Helps.", "instructions": "Help."})).await.is(201);
    let ask = async |worker: &str| {
        site.post(&format!("/agents/{worker}/run"), json!({"input": "Hi", "sessionId": SESSION})).await.is(200);
    };
    ask("clerk").await;
    for (command, worker, description) in [
        ("checkout topic", "office.clerk", "Files anew."),
        ("checkout main", "clerk", "Files."),
        ("merge topic", "office.clerk", "Files anew."),
    ] {
        binary.git(command);
        served_until(site, worker, description).await;
        ask(worker).await;
    }
    assert_eq!(conversations_of(site, "office.clerk").await, vec![json!(format!("agentium:clerk:{SESSION}")); 4]);
    site.get("/v1/workers/hired.temp").await.is(200);
    let history = site.get("/v1/inventory?id=office.clerk").await.is(200);
    assert_eq!(each(&history, "event"), ["registered", "renamed", "renamed", "renamed"]);
    assert_eq!(site.get("/v1/inventory/workers/office.clerk?at=1").await.is(200)["id"], "clerk");

    let conflict = "---\ndescription: Greets.\n---\n<<<<<<< HEAD\nA\n=======\nB\n>>>>>>> topic\n";
    project.write("org/workers/desk/WORKER.md", conflict);
    let _project = project.worker("marker", "Comes last.", "");
    served_until(site, "marker", "Comes last.").await;
    assert_eq!(site.get("/v1/workers/desk").await.is(200)["description"], "Greets anew.");
}

#[tokio::test]
async fn a_deploy_that_swaps_a_link_above_the_root_is_taken_up_and_stays_trusted() {
    let project = Project::new(&[]);
    for release in 1..=3 {
        let root = format!("../releases/{release}/workforce");
        project.write(&format!("{root}/workforce.toml"), "[tools]\ngrant = ['hire']");
        let desk = format!("---\ndescription: Release {release}.\ntools: hire\n---\nGreet.");
        project.write(&format!("{root}/org/workers/desk/WORKER.md"), &desk);
    }
    let deploy = |release: u8| {
        symlink(format!("releases/{release}"), project.folder().join("next")).unwrap();
        fs::rename(project.folder().join("next"), project.folder().join("current")).unwrap();
    };
    deploy(1);
    let binary = binary(&project);
    binary.run(&["trust", "--root", "current/workforce"]).exits(0);
    let server = Process::start_with(
        &binary.clone().env("WORKFORCE_TOKEN", workforce_tests::OPERATOR_TOKEN),
        &["dev", "--root", "current/workforce", "--state", "state.db"],
    );
    for release in [2, 3, 1] {
        deploy(release);
        served_until(&server.site, "desk", &format!("Release {release}.")).await;
        assert_eq!(server.site.get("/v1/inventory/workers/desk").await.is(200)["tools"], json!(["hire"]));
    }
}

#[tokio::test]
async fn a_worker_with_callers_is_published_only_by_its_exact_id() {
    for (publish, status) in
        [("", 404), ("publish = ['*']", 404), ("publish = ['hr.*']", 404), ("publish = ['hr.pay']", 200)]
    {
        let project = Project::new(&[("workforce.toml", &format!("[serve]\n{publish}"))]);
        let project = project.worker("desk", "Greets.", "").worker("hr.pay", "Runs the payroll.", "callers: [desk]");
        let (site, ..) = serve(&project).await;
        site.post("/agents/hr.pay/run", json!({"input": "Hi"})).await.is(status);
        for listing in ["/agents", "/api/v1/discovery/capabilities", "/.well-known/ai-catalog.json"] {
            assert_eq!(site.get(listing).await.is(200).to_string().contains("payroll"), status == 200, "{listing}");
        }
        site.post("/v1/runs?wait=true", json!({"worker": "hr.pay", "task": "Hi"})).await.is(200);
    }
}
