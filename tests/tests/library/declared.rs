//! Tools that the settings declare, and approval by argument.

use std::collections::BTreeMap;

use axum::extract::{Path, Query};
use axum::http::{HeaderMap, Method};
use axum::routing::any;
use axum::{Json, Router};
use serde_json::{Value, json};
use workforce::{Server, Status, Task, Workforce};
use workforce_tests::{OPERATOR_TOKEN, Project, Site};

use crate::support::*;

async fn echo(
    method: Method,
    Path(id): Path<String>,
    Query(query): Query<BTreeMap<String, String>>,
    headers: HeaderMap,
    body: String,
) -> Json<Value> {
    let header = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let body: Value = serde_json::from_str(&body).unwrap_or_default();
    let headers = json!({"note": header("x-note"), "user": header("x-user"), "key": header("x-key")});
    Json(json!({"method": method.as_str(), "id": id, "query": query, "headers": headers, "body": body}))
}

async fn api() -> Site {
    Site::of(Router::new().route("/things/{id}", any(echo))).await
}

async fn team_with(settings: &str, keys: &str) -> (Project, Workforce) {
    let project = solo(keys);
    project.write("workforce.toml", settings);
    let team = open(staged(&project).trust()).await;
    (project, team)
}

const TEXT: &str = "description = 'Echoes.'\nread_only = true\ninput.properties.text.type = 'string'";

#[tokio::test]
async fn any_text_arrives_as_it_was_given_or_is_refused() {
    let url = api().await.url;
    let settings = format!(
        "[tools.sandbox]\nenabled = false\n\
         [tools.custom.path]\n{TEXT}\nurl = '{url}/things/{{text}}'\n\
         [tools.custom.query]\n{TEXT}\nurl = '{url}/things/1?q={{text}}'\n\
         [tools.custom.header]\n{TEXT}\nurl = '{url}/things/1'\nheaders.x-note = '{{text}}'\n\
         [tools.custom.body]\n{TEXT}\nurl = '{url}/things/1'\nmethod = 'POST'\n\
         [tools.custom.argument]\n{TEXT}\ncommand = ['printf', '<%s>', '{{text}}']\n"
    );
    let (_project, team) = team_with(&settings, "tools: '*'").await;
    let pieces = "a|-|--x|/|\\|.|..|?|&|=|#|%2F|%| |\n|\r\n|\0|'|\"|$(id)|${HOME}|{text}|{user}|ü|😀|;|*|+|@h";
    let pieces: Vec<_> = pieces.split('|').collect();
    let mut random = fastrand::Rng::with_seed(20);
    let mut arrived = [0; 5];
    for _ in 0..60 {
        let text: String = (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let calls = ["path", "query", "header", "body", "argument"].map(|tool| (tool, json!({"text": text})));
        for (place, result) in call_all(&team, "solo", &calls).await.into_iter().enumerate() {
            if result.is_error {
                assert!(result.content.starts_with('`'), "{text:?} was sent, and failed: {result:?}");
                continue;
            }
            arrived[place] += 1;
            let seen: Value = serde_json::from_str(&result.content).unwrap_or_default();
            match place {
                0 => assert_eq!((&seen["id"], &seen["query"]), (&json!(text), &json!({}))),
                1 => assert_eq!(seen["query"], json!({"q": text})),
                2 => assert_eq!(seen["headers"]["note"], text),
                3 => assert_eq!(seen["body"], json!({"text": text})),
                _ => assert!(result.content == format!("<{text}>") && !text.starts_with('-'), "{result:?}"),
            }
        }
    }
    assert!(arrived.iter().all(|count| *count >= 20), "{arrived:?}");
}

#[tokio::test]
async fn a_secret_reaches_its_tool_and_neither_the_model_nor_the_journal() {
    const KEY: &str = "a-key-of-the-shop";
    if !in_environment(&[("SHOP_KEY", KEY)]) {
        return;
    }
    let url = api().await.url;
    let settings = format!(
        "[tools.sandbox]\nenabled = false\n\
         [tools.custom.get]\n{TEXT}\nurl = '{url}/things/1'\nheaders = {{x-key = '${{SHOP_KEY}}', x-user = '{{user}}'}}\n\
         [tools.custom.run]\n{TEXT}\nenv = ['SHOP_KEY']\ncommand = ['sh', '-c', 'echo $SHOP_KEY $WORKFORCE_USER; cat']\n\
         [tools.custom.flood]\n{TEXT}\ncommand = ['yes']\ntimeout = 0.3\nmax_output = 4\n"
    );
    let (_project, team) = team_with(&settings, "tools: '*'").await;
    let calls = script(&[&[("get", json!({"user": "bo"})), ("run", json!({"text": "hi"})), ("flood", json!({}))]]);
    let outcome = finish(team.start(Task::new("solo", calls).user("ada")).await).await;
    let answers = results(&outcome);
    let seen: Value = serde_json::from_str(&answers[0].content).unwrap();
    assert_eq!(
        (&seen["headers"], &seen["query"]),
        (&json!({"note": null, "user": "ada", "key": "[redacted]"}), &json!({}))
    );
    assert_eq!(answers[1].content, "[redacted] ada\n{\"text\":\"hi\"}\n");
    assert_refused(&answers[2], "y\ny\n\n[Cut at the limit of 4 bytes.]\n[stopped after 300ms");
    assert!(!json!(team.events(&outcome.run).await.unwrap()).to_string().contains(KEY));
}

#[tokio::test]
async fn a_declaration_needs_trust_and_an_unsafe_one_is_an_error() {
    let project = solo("tools: [t]");
    project.write("workforce.toml", &format!("[tools]\ngrant = ['t']\n[tools.custom.t]\n{TEXT}\ncommand = ['true']"));
    assert!(!tool_names(&open(staged(&project)).await, "solo").await.contains(&"t".to_owned()));
    let trusted = open(staged(&project).trust()).await;
    assert!(tool_names(&trusted, "solo").await.contains(&"t".to_owned()) && codes(&trusted).is_empty());
    for (line, why) in [
        ("command = ['bash', '-lc', 'echo {text}']", "run as code"),
        ("command = ['{text}']", "choose the program"),
        ("command = ['echo', '{txet}']", "names no argument"),
        ("url = 'https://{text}.example.com/'", "choose the host"),
        ("url = 'https://example.com{text}'", "choose the host"),
        ("", "exactly one of"),
    ] {
        project.write("workforce.toml", &format!("[tools.custom.t]\n{TEXT}\n{line}"));
        assert_says(staged(&project).trust().open().await.unwrap_err(), why);
    }
}

#[tokio::test]
async fn a_rule_holds_only_the_calls_that_it_matches_also_in_a_delegate() {
    let url = api().await.url;
    let settings = format!(
        "[tools]\nunattended = ['refund']\n[tools.custom.refund]\ndescription = 'Pays.'\nmethod = 'POST'\n\
         url = '{url}/things/1'\ninput.properties.amount.type = 'number'"
    );
    let rule = |when| format!("tools: refund\ndelegates: all\napprove: [{{tool: refund, when: '{when}'}}]");
    let project = solo(&rule("amount > 100")).worker("clerk", "Pays.", "tools: refund");
    let project = project.worker("slip", "Slips.", &rule("amuont > 1")).worker("broken", "Breaks.", &rule("amount >"));
    project.write("workforce.toml", &settings);
    let team = open(staged(&project).trust()).await;
    let problems: Vec<_> = team.diagnostics().iter().map(ToString::to_string).collect();
    assert_says(problems.join("\n"), "`when` is not an expression");
    assert_says(problems.join("\n"), "`amuont`, which is no argument of `refund`");

    let refund = |arguments| script(&[&[("refund", arguments)]]);
    assert_eq!(team.run("solo", &refund(json!({"amount": 100}))).await.unwrap().status, Status::Completed);
    for (task, why) in [
        (refund(json!({"amount": "150"})), "because of the rule `amount > 100`"),
        (refund(json!({})), "cannot be worked out"),
        (script(&[&[delegate("clerk", &refund(json!({"amount": 101})))]]), "`amount > 100`"),
    ] {
        let held = team.run("solo", &task).await.unwrap();
        assert_says(held.approvals[0].warning.as_ref().unwrap(), why);
        assert_says(finish(team.approve(&held.run).await).await, "POST");
    }
}

#[tokio::test]
async fn our_own_server_is_called_through_its_openapi_document() {
    if !in_environment(&[("OTHER_TEAM", OPERATOR_TOKEN)]) {
        return;
    }
    let other = Project::new(&[]).worker("far", "Is far away.", "");
    let site = Site::serving(Server::new(&open(staged(&other)).await)).await;
    let project = solo("tools: ['other__*']");
    project.write("other.json", &site.get("/openapi.json").await.text);
    let settings = format!("[openapi.other]\nspec = 'other.json'\nurl = '{}'\ntoken_env = 'OTHER_TEAM'", site.url);
    project.write("workforce.toml", &settings);
    let team = open(staged(&project).trust()).await;
    assert_says(call(&team, "solo", "other__get_workers_by_id", json!({"id": "far"})).await.content, "Is far away.");
    let start = ("other__post_runs", json!({"wait": true, "body": {"worker": "far", "task": "Hello"}}));
    let held = team.run("solo", &script(&[&[start]])).await.unwrap();
    assert_says(finish(team.approve(&held.approvals[0].id).await).await, "far answers");
}

#[tokio::test]
async fn a_large_api_goes_behind_the_door_and_what_is_left_out_is_named() {
    let url = api().await.url;
    let document = |count: usize| {
        let id = json!([{"name": "id", "in": "path", "schema": {"type": "integer", "minimum": 0, "exclusiveMinimum": true}}]);
        let get = |number| json!({"get": {"operationId": format!("get{number}"), "parameters": id}});
        let mut paths: Value = (0..count).map(|number| (format!("/other{number}/{{id}}"), get(number))).collect();
        paths["/things/{id}"] = get(9999);
        let upload = json!({"required": true, "content": {"multipart/form-data": {}}});
        paths["/upload"] = json!({"post": {"operationId": "upload", "requestBody": upload}});
        json!({"openapi": "3.0.3", "servers": [{"url": url}], "paths": paths}).to_string()
    };
    let project = solo("tools: ['api__*']");
    project.write("workforce.toml", "[openapi.api]\nspec = 'api.json'");
    project.write("../api.json", &document(50));
    let team = open(staged(&project).trust().watch()).await;
    assert_says(&team.diagnostics()[0], "the operation `upload` is not offered");
    let prompt = team.prompt("solo").await.unwrap();
    let wrapped = |id| json!({"name": "api__get9999", "arguments": {"id": id}});
    assert_says(call(&team, "solo", "callTool", wrapped(3)).await.content, r#""id":"3""#);
    assert_refused(&call(&team, "solo", "callTool", wrapped(0)).await, "Wrong arguments");

    project.write("../api.json", &document(150));
    workforce_tests::eventually("the edit is taken up", async || {
        (listed(&team, "solo", "tools").await.len() == 151).then_some(())
    })
    .await;
    assert_eq!(team.prompt("solo").await.unwrap(), prompt);
}
