//! `workforce call`, `run --attach` and `mcp login`, and other people's servers as tools.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use workforce_tests::{Answer, Binary, Project, Provider, peers, png};

use crate::support::*;

fn first_line(process: &mut Background) -> String {
    let mut line = String::new();
    BufReader::new(process.child().stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    line.trim().to_owned()
}

/// Starts a server of `tests/peers`, and gives its address.
fn start_peer(binary: &Binary, script: &str) -> (Background, String) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/peers").join(script);
    let mut command = binary.program(peers().join("python/bin/python"));
    let mut server = Background::start(command.arg(script).stderr(std::process::Stdio::inherit()));
    let url = format!("http://127.0.0.1:{}", first_line(&mut server));
    (server, url)
}

async fn get(url: &str) -> String {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    client.get(url).send().await.unwrap().text().await.unwrap()
}

#[test]
fn call_tries_a_tool_with_no_model_under_the_workers_reach() {
    let (_project, provider, binary) = office("", []);
    let held = binary.run(&["call", "shell", r#"{"command": "echo hi"}"#, "--as", "clerk", "--json"]).exits(3).json();
    binary.run(&["runs", "approve", held["run"].as_str().unwrap()]).exits(0).prints("hi");
    binary.run(&["call", "shell", "--as", "desk"]).exits(1).says("no tool `shell`");
    binary.run(&["call", "shell", "--as", "clerk"]).exits(1).says("Wrong arguments");
    binary.run(&["call", "shell", "[", "--as", "clerk"]).exits(1).says("not a JSON object");
    assert!(provider.requests().is_empty());
}

#[test]
fn run_attaches_a_file_and_a_provider_that_refuses_it_is_explained() {
    let (project, provider, binary) = office("", [Answer::say("A cat."), Answer::Refuse(400, "bad part".into())]);
    std::fs::write(project.folder().join("a.png"), png(4, 3, 50)).unwrap();
    let run = |file| binary.run(&["run", "desk", "What is it?", "--attach", file]);
    run("a.png").exits(0).prints("A cat.");
    assert!(last_message(&provider).contains("data:image/png;base64,iVBOR"));
    run("a.png").exits(1).says("which this model may not take");
    run("b.png").exits(1).says("`b.png` cannot be read");
}

#[test]
#[ignore = "needs bubblewrap"]
fn peer_sandbox_runs_the_support_examples_lookup_and_holds_its_large_refund() {
    let project = Project::example("support");
    let binary = binary(&project);
    binary.run(&["trust"]).exits(0).prints("python3 tools/shop.py refund");
    binary.run(&["check", "--strict"]).exits(0);
    let call =
        |tool, arguments: Value| binary.run(&["call", tool, &arguments.to_string(), "--as", "refunds", "--json"]);
    call("lookup_order", json!({"number": 881})).exits(0).prints("kettle");
    call("refund", json!({"number": 881, "amount": 39})).exits(0);
    let held = call("refund", json!({"number": 882, "amount": 349})).exits(3).prints("amount > 100").json();
    let paid = || std::fs::read_to_string(project.folder().join("refunds.log")).unwrap();
    assert_eq!(paid(), "881 39\n");
    binary.run(&["runs", "approve", held["run"].as_str().unwrap()]).exits(0);
    assert_eq!(paid(), "881 39\n882 349\n");
}

#[tokio::test]
#[ignore = "needs .ci/install-peers"]
async fn peer_fastapi_is_called_through_its_own_document() {
    let project = Project::new(&[]).worker("clerk", "Refunds.", "tools: ['shop__*']");
    let binary = binary(&project).env("SHOP_KEY", "the-key-of-the-shop");
    let (_server, url) = start_peer(&binary, "shop_api.py");
    project.write("../shop.json", &get(&format!("{url}/openapi.json")).await);
    let settings = format!("spec = 'shop.json'\nurl = '{url}'\ntoken_env = 'SHOP_KEY'\ninclude = ['get*', 'refund']");
    project.write("workforce.toml", &format!("[openapi.shop]\n{settings}"));
    binary.run(&["trust"]).exits(0);
    let call = |tool, arguments: Value| binary.run(&["call", tool, &arguments.to_string(), "--as", "clerk", "--json"]);
    call("shop__getOrder", json!({"number": 7, "language": "de"})).exits(0).prints("Kessel");
    call("shop__wipe", json!({})).exits(1).prints("no tool");
    let held = call("shop__refund", json!({"number": 7, "body": {"amount": 5}})).exits(3).json();
    binary.run(&["runs", "approve", held["run"].as_str().unwrap()]).exits(0).prints("refunded 5.0 for 7");
}

#[tokio::test]
#[ignore = "needs .ci/install-peers"]
async fn peer_mcp_server_takes_a_login_and_a_refresh_and_asks_a_question() {
    let project = Project::new(&[]).worker("host", "Books.", "tools: [mcp__tables]");
    let config = tempfile::tempdir().unwrap();
    let binary = binary(&project).env("XDG_CONFIG_HOME", config.path().to_str().unwrap());
    let (_server, url) = start_peer(&binary, "mcp_oauth_server.py");
    project.write("workforce.toml", &format!("[tools]\nunattended = ['mcp__*']\n[mcp.tables]\nurl = '{url}/mcp'"));
    binary.run(&["trust"]).exits(0);
    let call = |tool: &str| binary.run(&["call", &format!("mcp__tables__{tool}"), "--as", "host", "--json"]);
    binary.run(&["prompt", "host"]).says("workforce mcp login");

    let mut login = Background::start(&mut binary.command(&["mcp", "login", "tables", "--json"]));
    let page: Value = serde_json::from_str(&first_line(&mut login)).unwrap();
    assert!(get(page["url"].as_str().unwrap()).await.contains("close this page"));
    login.end().exits(0);
    let kept = files(&config.path().join("workforce/mcp"));
    assert!(kept.keys().map(|file| file.metadata().unwrap().permissions().mode() & 0o777).eq([0o600]));
    binary.run(&["prompt", "host"]).exits(0).prints("Book before noon.");
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert!(!call("refreshes").exits(0).prints("refreshed").stdout.contains("refreshed 0"));

    let asked = call("book").exits(3).prints("About your table. (Guests)").json();
    let answer = |text| binary.run(&["runs", "answer", asked["questions"][0]["id"].as_str().unwrap(), text, "--json"]);
    answer("many").exits(3).prints("give a number");
    assert_eq!(answer("4").exits(3).json()["questions"][0]["choices"], json!(["yes", "no", "decline"]));
    answer("yes").exits(0).prints("booked for 4, outside: True");

    binary.run(&["mcp", "logout", "tables"]).exits(0);
    call("refreshes").exits(1);
}

#[test]
#[ignore = "needs .ci/install-peers"]
fn peer_older_mcp_server_asks_while_its_call_stays_open() {
    let server = peers().join("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    let program = format!("command = {:?}\nargs = [{server:?}]", peers().join("node/bin/node"));
    let project =
        Project::new(&[("workforce.toml", &format!("[tools]\nunattended = ['mcp__*']\n[mcp.all]\n{program}"))]);
    let project = project.worker("host", "Asks.", "tools: [mcp__all]");
    let provider =
        Provider::start([Answer::call("mcp__all__trigger-elicitation-request", json!({})), Answer::say("Fine.")]);
    let server = workforce_tests::Process::start(&provider.serving(binary(&project)), "serve");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let asked = server.site.post("/v1/runs?wait=true", json!({"worker": "host", "task": "Go."})).await.is(200);
        let path = format!("/v1/runs/{}/answer?wait=true", asked["questions"][0]["id"].as_str().unwrap());
        assert_eq!(server.site.post(&path, json!({"answer": "decline"})).await.is(200)["output"], "Fine.");
    });
    assert!(last_message(&provider).contains("declined"), "{}", last_message(&provider));
}
