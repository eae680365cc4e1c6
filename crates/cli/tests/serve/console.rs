//! The console: its files, the routes that its pages read, and the pages in a browser.

use std::path::Path;
use std::process::Command;

use axum::Router;
use serde_json::{Value, json};
use workforce::Server;
use workforce_tests::{Answer, Binary, Project, Provider, peers};

use crate::peers::passes;
use crate::sign_in::Issuer;
use crate::support::*;

#[tokio::test]
async fn the_files_need_no_token_and_their_links_work_nested() {
    let project = shop();
    let team = scripted(&project).0.open().await.unwrap();
    let routes = Server::new(&team).token("secret").router().await.unwrap();
    let site =
        Site::of(Router::new().nest("/team", routes.clone()).nest("/slash/", routes.clone()).merge(routes)).await;
    for (page, folder, script) in [
        ("/", "", "./console/app.js"),
        ("/team", "/team", "./team/console/app.js"),
        ("/slash/", "/slash", "./console/app.js"),
    ] {
        let answered = site.get(page).await;
        assert!(answered.text.contains(&format!("src=\"{script}\"")), "{page}: {}", answered.text);
        let policy = answered.headers["content-security-policy"].to_str().unwrap();
        assert!(policy.contains("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        site.get(&format!("{folder}/console/app.js")).await.is(200);
        site.get(&format!("{folder}/v1/team")).await.is(401);
    }
    site.get("/console/other.js").await.is(401);
}

#[tokio::test]
async fn each_thing_is_either_in_reach_or_out_by_one_rule() {
    let skill = "---\ndescription: Steps.\n---\nSteps.";
    let project = Project::new(&[
        ("workforce.toml", "[tools]\ngrant = [\"writeFile\"]"),
        ("org/resources/open.md", "# Open"),
        ("org/resources/shut.md", "---\nllmReadable: false\n---\n# Shut"),
        ("teams/t/resources/own.md", "# Own"),
        ("teams/t/skills/greet/SKILL.md", skill),
    ])
    .skill("greet", "Greets.", "")
    .skill("manual", "By hand.", "disable-model-invocation: true")
    .worker("plain", "Plain.", "")
    .worker("writer", "Writes.", "tools: [writeFile]")
    .worker("unseen", "Unseen.", "disable-model-invocation: true")
    .worker("narrow", "Narrow.", "delegates: [writer]\nresources: []\nskills: {allowed: []}")
    .worker("t.blind", "Blind.", "discover: []\nskills: {dynamicActivation: false}");
    let (site, ..) = serve(&project).await;
    let mut rules = Vec::new();
    for id in ["plain", "writer", "unseen", "narrow", "t.blind"] {
        let worker = site.get(&format!("/v1/workers/{id}")).await.is(200);
        let explained = site.get(&format!("/v1/workers/{id}/explain")).await.is(200);
        for (domain, key, all) in [("workers", "delegates", 4), ("skills", "skills", 3), ("resources", "resources", 3)]
        {
            let (reached, mut out) = (worker[key].as_array().unwrap(), 0);
            for group in explained["excluded"].as_array().unwrap().iter().filter(|group| group["domain"] == domain) {
                for thing in group["ids"].as_array().unwrap() {
                    // A shadowed skill shares its name with the one in reach.
                    assert!(group["rule"] == "shadowed" || !reached.contains(thing), "{id} {thing}");
                    rules.push(format!("{id} {} {}", thing.as_str().unwrap(), group["rule"].as_str().unwrap()));
                    out += 1;
                }
            }
            assert_eq!(reached.len() + out, all, "{id} {domain}");
        }
    }
    for expected in [
        "plain writer side-effects",
        "plain unseen hidden",
        "plain manual hidden",
        "plain shut hidden",
        "plain teams/t/own other-folder",
        "plain teams/t/greet other-folder",
        "narrow plain not-named",
        "narrow greet not-named",
        "narrow open not-named",
        "t.blind plain no-domain",
        "t.blind open no-domain",
        "t.blind greet shadowed",
        "t.blind teams/t/greet no-loader",
    ] {
        assert!(rules.iter().any(|rule| rule == expected), "{expected} is not in {rules:#?}");
    }
}

#[tokio::test]
async fn the_cost_of_each_catalog_setting_is_what_a_file_with_it_costs() {
    let project = |setting: &str| {
        let keys = format!("skills: {{catalogContext: {setting}}}");
        Project::new(&[]).worker("desk", "Greets.", &keys).skill("greet", &"Greet a customer. ".repeat(30), "")
    };
    let (on, off) = (project("true"), project("false"));
    let (listed, hidden) = (serve(&on).await, serve(&off).await);
    let costs = (listed.1.prompt("desk").await.unwrap().tokens, hidden.1.prompt("desk").await.unwrap().tokens);
    assert!(costs.0 > costs.1);
    for site in [listed.0, hidden.0] {
        let explained = site.get("/v1/workers/desk/explain").await.is(200);
        assert_eq!((&explained["tokens_listed"], &explained["tokens_hidden"]), (&json!(costs.0), &json!(costs.1)));
    }
}

#[tokio::test]
async fn the_team_is_searched_and_paged_and_a_worker_has_neighbours() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let found = site.get("/v1/team?query=BILL").await.is(200);
    assert_eq!(each(&found["workers"], "id"), ["billing.orders", "billing.refunds"]);
    let near = site.get("/v1/workers/billing.orders/neighbours").await.is(200);
    assert_eq!(near["delegates"]["count"], 2);
    assert_eq!(near["delegates"]["teams"][0], json!({"team": "billing", "count": 1, "workers": ["billing.refunds"]}));
    let page = site.get("/v1/team?offset=1&limit=2").await.is(200);
    assert_eq!((each(&page["workers"], "id"), &page["total"]), (vec!["secret-admin", "billing.orders"], &json!(4)));
}

#[tokio::test]
async fn a_ranking_says_which_field_holds_each_word() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let asked = json!({"query": "the refunded money, zebra?", "as": "desk"});
    let ranked = site.post("/v1/discover/explain", asked).await.is(200);
    assert_eq!(ranked["domains"][0]["entries"][0]["id"], "billing.refunds");
    let expected = json!([
        {"word": "refunded", "fields": ["id", "description", "examples"]},
        {"word": "money", "fields": ["tags"]},
        {"word": "zebra", "fields": []},
    ]);
    assert_eq!(ranked["matches"]["workers"][0], expected);
    site.post("/v1/discover/explain", json!({"query": "word ".repeat(201)})).await.is(400);
}

#[tokio::test]
async fn a_change_has_the_definition_on_both_sides() {
    let project = shop();
    let (site, team, _) = serve(&project).await;
    site.post("/v1/workers", json!({"name": "temp", "description": "Helps.", "instructions": "Help."})).await.is(201);
    team.fire("hired.temp").await.unwrap();
    assert_eq!(each(&site.get("/v1/changes").await.is(200), "event")[..3], ["fired", "hired", "registered"]);
    assert_eq!(site.get("/v1/changes?before=3").await.is(200)[0]["seq"], 2);
    let last = site.get("/v1/changes").await.is(200)[0]["seq"].as_u64().unwrap();
    let hired = site.get(&format!("/v1/changes/{}", last - 1)).await.is(200);
    let fired = site.get(&format!("/v1/changes/{last}")).await.is(200);
    assert!(hired["before"].is_null() && fired["after"].is_null());
    assert!(hired["after"].is_object() && hired["after"] == fired["before"]);
    for missing in [0, last + 1, u64::MAX] {
        site.get(&format!("/v1/changes/{missing}")).await.is(404);
    }
}

#[tokio::test]
async fn markdown_keeps_no_markup_image_or_script_link() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let text = "**a** <b>b</b> ![c](https://example.com/c.png) [d](javascript:alert(1)) [e](https://example.com/e)";
    let tokens = site.post("/console/api/markdown", json!({"text": text})).await.is(200);
    let all = |field: &str| -> Vec<&str> {
        tokens.as_array().unwrap().iter().filter_map(|token: &Value| token[field].as_str()).collect()
    };
    assert_eq!(all("tag"), ["p", "strong", "span", "span", "a"]);
    assert_eq!(all("href"), ["https://example.com/e"]);
    assert_eq!(all("text").concat(), "a <b>b</b> c d e");
}

#[tokio::test]
async fn a_service_that_is_not_in_use_is_listed_and_never_started() {
    let project = example();
    let mark = project.folder().join("started");
    let servers = json!({"mcpServers": {"notes": {"command": "touch", "args": [mark]}}});
    std::fs::write(project.folder().join(".mcp.json"), servers.to_string()).unwrap();
    let server = Process::start(&binary(&project), "serve");
    for found in [server.site.get("/v1/services").await, server.site.post("/v1/services/check", json!({})).await] {
        let found = found.is(200);
        assert!(each(&found["services"], "name").contains(&"notes"), "{found}");
    }
    assert!(!mark.exists());
}

/// A script of `tests/peers/console`, in the environment of `binary`.
fn in_chromium(binary: &Binary, script: &str) -> Command {
    let mut python = binary.program(peers().join("browser/bin/python"));
    python.arg("-B").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/peers/console").join(script));
    python.envs(std::env::vars().filter(|(name, _)| name == "WORKFORCE_SCREENSHOTS"));
    python
}

#[test]
#[ignore = "needs .ci/install-browser and .ci/install-peers"]
fn peer_console_holds_up_on_a_large_team_and_through_outages() {
    let project = Project::new(&[]);
    let mut issuer = Issuer::start();
    let approver = issuer.token("RS256", &json!({"sub": "manager-1", "role": "manager"}));
    let mut python = in_chromium(&binary(&project), "trouble.py");
    passes(python.arg(env!("CARGO_BIN_EXE_workforce")).arg(project.root()).args([&issuer.url, &approver]));
}

#[test]
#[ignore = "needs .ci/install-browser"]
fn peer_console_follows_saves_chats_and_approves_in_chromium() {
    let project = example();
    let provider = Provider::start([]);
    let binary = provider.serving(binary(&project)).env("WORKFORCE_MODEL", "offline");
    for command in ["init", "add .", "commit -m first"] {
        binary.git(command);
    }
    let server = Process::start(&binary, "dev");
    let read = |uri| Answer::Call("readResource".to_owned(), json!({"uri": uri}).to_string());
    provider.then([read("resource://contact"), read("resource://opening-hours"), Answer::say("Both are read.")]);
    provider.then([
        read("resource://\u{202e}tcatnoc"),
        read("resource://contact"),
        Answer::say("One."),
        Answer::say("Two."),
    ]);
    passes(in_chromium(&binary, "pages.py").args([&server.site.url, OPERATOR_TOKEN]).arg(project.root()));
}

#[tokio::test]
async fn usage_has_failures_by_day_and_adds_up_what_is_past_its_limit() {
    let project = example();
    let provider = Provider::start([Answer::say("One."), Answer::say("Two."), Answer::Refuse(400, "No.".to_owned())]);
    let server = Process::start(&provider.serving(binary(&project)), "serve");
    for worker in ["front-desk", "billing.refunds", "front-desk"] {
        server.site.post("/v1/runs?wait=true", json!({"worker": worker, "task": "Hi"})).await.is(200);
    }
    let rows = server.site.get("/v1/usage?daily=true&limit=0").await.is(200);
    assert_eq!((each(&rows, "key"), &rows[0]["runs"], &rows[0]["failures"]), (vec!["*"], &json!(3), &json!(1)));
    let days = rows[0]["days"].as_object().unwrap().values();
    assert_eq!(days.map(|day| day["steps"].as_u64().unwrap()).sum::<u64>(), 2);
}

#[tokio::test]
async fn what_a_model_was_sent_is_what_its_provider_got() {
    let project = example();
    let read = Answer::call("readResource", json!({"uri": "resource://contact"}));
    let provider = Provider::start([Answer::say("One."), read, Answer::say("Two.")]);
    let server = Process::start(&provider.serving(binary(&project)), "serve");
    let ask = async |task| {
        let turn = json!({"worker": "front-desk", "task": task, "conversation": "c"});
        server.site.post("/v1/runs?wait=true", turn).await.is(200)["run"].as_str().unwrap().to_owned()
    };
    ask("Hello").await;
    let run = ask("Where do I write to?").await;
    let events = binary(&project).run(&["runs", "show", &run, "--json"]).json()["events"].take();
    let replies = events.as_array().unwrap().iter().filter(|event| event["type"] == "replied");
    assert_eq!(replies.clone().count(), 2);
    for (reply, request) in replies.zip(&provider.requests()[1..]) {
        let sent = server.site.get(&format!("/v1/runs/{run}/sent/{}", reply["position"])).await.is(200);
        let (system, messages) = request["messages"].as_array().unwrap().split_first().unwrap();
        assert_eq!(sent["system"], system["content"]);
        assert_eq!(each(&sent["messages"], "role"), each(&json!(messages), "role"));
        assert_eq!(sent["messages"][messages.len() - 1]["text"], messages[messages.len() - 1]["content"]);
    }
}
