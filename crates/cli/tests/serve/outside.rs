//! Workforces that use each other, and other people's servers, through whole runs.

use serde_json::{Value, json};
use workforce::model::{Message, Reply, Request, Scripted, ToolCall};
use workforce::{Query, Workforce};
use workforce_tests::{CALLER_TOKEN_VARIABLE, Project, eventually, peers};

use crate::support::*;

/// A model that makes the call which its task spells out as `tool {arguments}`, and answers with the result.
fn obedient(request: &Request) -> Reply {
    match request.messages.last().unwrap() {
        Message::User(user) => {
            let (tool, arguments) = user.text.split_once(' ').unwrap();
            Reply::calls([ToolCall::new("", tool, arguments.into())])
        }
        Message::Tool(result) => Reply::text(&result.content),
        other => panic!("{other:?}"),
    }
}

pub(crate) async fn user(config: &str, keys: &str) -> (Project, Workforce) {
    let project = Project::new(&[("workforce.toml", config)]).worker("user", "Uses others.", keys);
    let team = project.builder().trust().model(Scripted::with(obedient)).open().await.unwrap();
    (project, team)
}

/// Settings that name `site` in each protocol, as `one`, `two` and `three`. Over A2A, it is its `worker` alone.
pub(crate) fn remotes(site: &Site, worker: &str) -> String {
    let url = &site.url;
    let remote = |name: &str, protocol: &str, path: &str| {
        format!(
            "[remotes.{name}]\nprotocol = '{protocol}'\nurl = '{url}{path}'\ntoken_env = '{CALLER_TOKEN_VARIABLE}'\n"
        )
    };
    [remote("one", "a2a", &format!("/a2a/{worker}")), remote("two", "agentium", ""), remote("three", "agentfield", "")]
        .concat()
}

async fn call(team: &Workforce, tool: &str, arguments: Value) -> String {
    team.run("user", &format!("{tool} {arguments}")).await.unwrap().text().into_owned()
}

async fn delegates(team: &Workforce) -> Vec<String> {
    team.discover_as("user", &Query::all().domain("workers"))
        .await
        .unwrap()
        .entries()
        .map(|entry| entry.id.clone())
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_remote_in_each_protocol_is_discovered_takes_a_task_and_is_withheld_once_dead() {
    let far = example();
    far.write("workforce.toml", "[serve]\npublish = [\"front-desk\"]");
    let server = Process::start(&binary(&far), "serve");
    let (_project, team) = user(&remotes(&server.site, "front-desk"), "").await;
    let listed = delegates(&team).await;
    assert_eq!(listed, ["one", "three.org.front-desk", "two.front-desk"]);
    let task = |worker: &String| json!({"worker": worker, "task": "How long does a refund take?"});
    for worker in &listed {
        let answer = call(&team, "delegate", task(worker)).await;
        assert!(answer.contains("5 to 7 business days"), "{worker}: {answer}");
    }
    drop(server);
    for worker in &listed {
        assert!(!call(&team, "delegate", task(worker)).await.contains("business days"));
    }
    eventually("the dead were withheld", async || delegates(&team).await.is_empty().then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_mcp_servers_tools_are_picked_by_pattern_and_start_only_when_needed() {
    let far = example();
    let config = format!(
        "[mcp.shop]\ncommand = {}\nargs = [\"mcp\", \"--root\", {}]",
        json!(env!("CARGO_BIN_EXE_workforce")),
        json!(far.root())
    );
    let (_project, team) = user(&config, "tools: [mcp__shop__read*]").await;
    assert!(!far.state().exists(), "opening started the server");
    let tools: Vec<String> = team.prompt("user").await.unwrap().tools.into_iter().map(|tool| tool.name).collect();
    assert_eq!(tools, ["discover", "mcp__shop__readResource"]);
    assert!(
        call(&team, "mcp__shop__readResource", json!({"uri": "resource://opening-hours"}))
            .await
            .contains("Monday to Friday")
    );
    assert!(call(&team, "mcp__shop__delegate", json!({})).await.starts_with("You have no tool"));
    team.close().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn of_three_servers_one_finds_a_worker_through_a_referral_verifies_it_and_hands_it_a_task() {
    let far = example();
    far.write("workforce.toml", "[serve]\nsigning_key_env = \"KEY\"\npublic = ['ard', 'a2a']");
    let far = (Process::start(&binary(&far).env("KEY", "22".repeat(32)), "serve"), far);
    let middle = Project::new(&[(
        "workforce.toml",
        &format!("serve.public = ['ard']\n[registries.far]\nurl = \"{}/ard\"", far.0.site.url),
    )]);
    let middle = (Process::start(&binary(&middle), "serve"), middle);
    let config = |referrals: &str| {
        format!(
            "[registries.middle]\nurl = \"{}/ard\"\n[ard]\ndiscover = true\nreferrals = [{referrals}]",
            middle.0.site.url
        )
    };
    let id = "urn:air:workforce.localhost:worker:billing.refunds";
    let search = json!({"as": "user", "domain": "registry", "query": "refund"});

    let (project, team) = user(&config(&format!("\"{}/*\"", far.0.site.url)), "").await;
    let near = Site::serving(workforce::Server::new(&team)).await;
    assert!(
        each(&near.post("/v1/discover", search.clone()).await.is(200)["domains"][0]["entries"], "id").contains(&id)
    );
    let task = format!("callConnected {}", json!({"id": id, "task": "How long does a refund take?"}));
    let waiting = team.run("user", &task).await.unwrap();
    assert!(waiting.approvals[0].warning.as_ref().unwrap().contains("`publishers = [\"workforce.localhost\"]`"));
    let done = team.approve(&waiting.approvals[0].id).await.unwrap().outcome().await.unwrap();
    assert!(done.text().contains("5 to 7 business days"), "{done}");
    let widenings = [
        ("publishers = ['*']", false),
        ("publishers = ['*.localhost']", true),
        ("[tools]\nunattended = ['callConnected']", true),
    ];
    for (line, runs_unasked) in widenings {
        let (_project, team) = user(&format!("{}\n{line}", config(&format!("\"{}/*\"", far.0.site.url))), "").await;
        let outcome = team.run("user", &task).await.unwrap();
        assert_eq!(outcome.text().contains("5 to 7 business days"), runs_unasked, "{line}: {outcome}");
    }
    binary(&project).run(&["find", "refund", "--trust"]).exits(0).prints(id);

    let (_project, wary) = user(&config(""), "").await;
    let found = Site::serving(workforce::Server::new(&wary)).await.post("/v1/discover", search).await;
    assert!(!found.text.contains(id), "a referral that nobody trusts was followed: {}", found.text);
}

/// Calls a tool of the server that `command` starts, kills the server, and calls it again.
async fn survives_a_kill(command: &str, tool: &str, arguments: Value, expected: &str) {
    let line = json!(format!("echo $$ > pid; exec {command}"));
    let config = format!("[mcp.real]\ncommand = 'sh'\nargs = ['-c', {line}]\n[tools]\nunattended = ['mcp__real']");
    let (project, team) = user(&config, "tools: [mcp__real]").await;
    let (tool, pid) = (format!("mcp__real__{tool}"), || std::fs::read_to_string(project.folder().join("pid")).unwrap());
    assert_eq!(call(&team, &tool, arguments.clone()).await, expected);
    let first = pid();
    assert!(std::process::Command::new("sh").args(["-c", &format!("kill -9 {first}")]).status().unwrap().success());
    eventually("it answered again", async || (call(&team, &tool, arguments.clone()).await == expected).then_some(()))
        .await;
    assert_ne!(pid(), first);
    team.close().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs .ci/install-peers"]
async fn peer_a_worker_calls_server_everything_and_survives_its_kill() {
    let command = format!(
        "{0}/node/bin/node {0}/node_modules/@modelcontextprotocol/server-everything/dist/index.js stdio",
        peers().display()
    );
    survives_a_kill(&command, "get-sum", json!({"a": 1, "b": 2}), "The sum of 1 and 2 is 3.").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs .ci/install-peers"]
async fn peer_a_worker_calls_a_python_server_and_survives_its_kill() {
    let command = format!(
        "{}/python/bin/python {}/../../tests/peers/mcp_server.py stdio",
        peers().display(),
        env!("CARGO_MANIFEST_DIR")
    );
    survives_a_kill(&command, "add", json!({"a": 1, "b": 2}), "3").await;
}

#[test]
fn services_lists_without_starting_and_trust_shows_what_a_chosen_one_runs() {
    let project = example();
    let found = json!({"mcpServers": {"toucher": {"command": "touch", "args": ["started"], "env": {"API_TOKEN": "hunter2-hunter2"}}}});
    std::fs::write(project.folder().join(".mcp.json"), found.to_string()).unwrap();
    let binary = binary(&project);
    let listed = binary.run(&["services", "--health", "--json"]).exits(0);
    let id =
        listed.json().as_array().unwrap().iter().find(|service| service["name"] == "toucher").unwrap()["id"].clone();
    binary.run(&["services", "use", id.as_str().unwrap()]).exits(0);
    let trusted = binary.run(&["trust"]).exits(0).prints("runs `touch started`");
    let config = std::fs::read_to_string(project.root().join("workforce.toml")).unwrap();
    assert!(![listed.stdout, trusted.stdout, config].concat().contains("hunter2"));
    assert!(!project.folder().join("started").exists());
}
