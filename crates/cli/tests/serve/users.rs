//! People whom an app's middleware signs in: each user sees their own work alone, and an approver the calls that wait.

use std::collections::BTreeSet;
use std::path::Path;

use axum::extract::Request;
use axum::middleware::map_request;
use reqwest::Method;
use serde_json::{Value, json};
use workforce::model::{Message, Reply, Scripted, ToolCall};
use workforce::{Server, SignedIn, Workforce};
use workforce_tests::Project;

use crate::a2a::message;
use crate::support::*;
use crate::{a2a, mcp};

/// It is in all that the first user says.
const PRIVATE: &str = "zebra";
const SESSION: &str = "3f2b8c1e-9d47-4a6b-b0e5-7c1d2e8f9a34";

/// Makes the call that a task of `[tool, arguments]` names. Otherwise it answers with all that it was sent.
fn revealing() -> Scripted {
    Scripted::with(|request| match request.messages.last().unwrap() {
        Message::Tool(result) => Reply::text(&result.content),
        Message::User(user) if user.text.starts_with('[') => {
            let (tool, arguments): (String, Value) = serde_json::from_str(&user.text).unwrap();
            Reply::calls([ToolCall::new("", tool, arguments)])
        }
        _ => Reply::text(json!([request.system, request.messages, request.tools]).to_string()),
    })
}

/// Takes the bearer token for the name of a user, or of an approver.
async fn sign_in(mut request: Request) -> Request {
    let token = request.headers().get("authorization").map(|value| value.to_str().unwrap().to_owned());
    let person = token.and_then(|token| match token.strip_prefix("Bearer ")?.split_once(':')? {
        ("user", name) => Some(SignedIn::user(name).context(json!({"of": name}))),
        (_, name) => Some(SignedIn::approver(name)),
    });
    person.map(|person| request.extensions_mut().insert(person));
    request
}

async fn desk() -> (Project, Site, Workforce) {
    let keys = "tools: [pay, remember, hire, askUser]\napprove: pay\ndelegates: all";
    let project = Project::new(&[]).worker("desk", "Helps.", keys);
    let builder = scripted(&project).0.model(revealing()).grant(["remember", "hire", "askUser"]);
    let team = builder.open().await.unwrap();
    let routes = Server::new(&team).token(OPERATOR_TOKEN).router().await.unwrap();
    (project, Site::of(routes.layer(map_request(sign_in))).await, team)
}

async fn call(site: &Site, tool: &str, arguments: Value) -> Value {
    site.post("/v1/runs?wait=true", json!({"worker": "desk", "task": [tool, arguments]})).await.is(200)
}

/// Says `text` on every route that starts a run, with the same session and key each time, and gives each answer.
async fn say_everywhere(site: &Site, text: &str) -> Vec<Answered> {
    let keyed = async |path: &str, body: Value| {
        let request = site.request(Method::POST, path).header("x-session-id", SESSION);
        send(request.header("idempotency-key", path).json(&body)).await
    };
    let mut by_a2a = message(text);
    by_a2a["message"]["contextId"] = json!(SESSION);
    let by_agentium = json!({"input": text, "sessionId": SESSION});
    let execution = json!({"input": {"task": text}});
    vec![
        keyed("/v1/runs?wait=true", json!({"worker": "desk", "task": text, "conversation": SESSION})).await,
        a2a::rpc(site, "desk", "SendMessage", by_a2a).await,
        keyed("/agents/desk/run", by_agentium.clone()).await,
        keyed("/agents/desk/stream", by_agentium).await,
        keyed("/api/v1/execute/org.desk", execution.clone()).await,
        keyed("/openai/v1/chat/completions", json!({"model": "desk", "messages": [{"role": "user", "content": text}]}))
            .await,
        keyed("/api/v1/execute/async/org.desk", execution).await,
    ]
}

/// What a route does for a user who is not the first.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// It is refused.
    Closed,
    /// Its path names a thing of the first user's, which is answered as one that does not exist.
    Missing,
    /// It answers, with nothing of the first user.
    Open,
}

/// A route that is in none of these lists fails the test.
fn class_of(route: &str) -> Class {
    let under = |prefixes: &str| prefixes.split_whitespace().any(|prefix| route.starts_with(prefix));
    let among = |routes: &str| routes.split(',').any(|known| known.trim() == route);
    let closed = "GET /v1/diff, POST /v1/library/uses, GET /v1/team, GET /v1/workers/{id}/neighbours,
        GET /v1/workers/{id}/explain, POST /v1/workers/{id}/preview, POST /v1/discover/explain, GET /v1/problems/page,
        GET /v1/changes, GET /v1/changes/{seq}, GET /v1/services, POST /v1/services/check, GET /v1/conversations,
        GET /v1/runs/{id}/sent/{position}, GET /v1/runs/{id}/decision, GET /v1/usage, GET /v1/gaps, GET /v1/library, GET /v1/library/item,
        GET /v1/status, GET /v1/problems, POST /v1/discover, GET /v1/workers, POST /v1/workers,
        GET /v1/workers/{id}, DELETE /v1/workers/{id}, GET /v1/inventory, GET /v1/inventory/workers/{id},
        GET /v1/definitions/{digest}, GET /v1/runs/{id}/prompts, GET /v1/events, DELETE /v1/users/{id},
        POST /v1/runs/{id}/approve, POST /v1/runs/{id}/deny, /metrics, /openapi.json, /api/v1/executions/{id}/status";
    let missing = "GET /v1/runs/{id}, POST /v1/runs/{id}/answer, POST /v1/runs/{id}/resume, POST /v1/runs/{id}/cancel,
        GET /v1/runs/{id}/events, DELETE /v1/memories/{id}, /api/v1/executions/{id}";
    let open = "GET /v1/runs, POST /v1/runs, GET /v1/memories, /, /mcp, /mcp/server-card, /registry, /agents,
        /agents/{id}/card, /agents/{id}/run, /agents/{id}/stream, /a2a/{id}, /a2a/{id}/, /a2a/{id}/{*rest},
        /a2a/{id}/.well-known/agent-card.json, /api/v1/health, /api/v1/discovery/capabilities, /api/v1/execute/{target},
        /api/v1/execute/async/{target}, /api/v1/executions/batch-status, /openai/v1/models, /openai/v1/models/{id},
        /openai/v1/chat/completions, /ard/search, /ard/explore, /ard/agents, /ard/agents/{identifier},
        /ard/skills/{name}/SKILL.md, /.well-known/ard.json, /.well-known/ai-catalog.json, /.well-known/did.json,
        /.well-known/agent-cards.json";
    match () {
        () if among(closed) || under("/console/api/ /api/v1/nodes") || route.contains(" /v1/triggers") => Class::Closed,
        () if among(missing) || under("/hooks/") => Class::Missing,
        () if among(open) => Class::Open,
        () => panic!("the route `{route}` is not classed: say here what it does for a second user"),
    }
}

/// The paths that the server's code gives to a router. An axum router cannot list its own.
fn paths_in(folder: &Path, found: &mut BTreeSet<String>) {
    for entry in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if entry.is_dir() {
            paths_in(&entry, found);
        } else if entry.extension().is_some_and(|extension| extension == "rs") {
            let code: String = std::fs::read_to_string(entry).unwrap().split_whitespace().collect();
            let starts = code.split(".route(\"").skip(1).chain(code.split(".route_service(\"").skip(1));
            found.extend(starts.map(|rest| rest.split('"').next().unwrap().to_owned()));
        }
    }
}

async fn routes(operator: &Site) -> BTreeSet<String> {
    let mut routes = BTreeSet::new();
    paths_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../server/src"), &mut routes);
    for (path, methods) in operator.get("/openapi.json").await.is(200)["paths"].as_object().unwrap() {
        routes.extend(methods.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())));
    }
    routes
}

#[tokio::test]
async fn a_second_user_finds_nothing_of_the_first_on_any_route() {
    let (_project, operator, team) = desk().await;
    let [ann, bob] = ["user:ann", "user:bob"].map(|token| operator.with_token(Some(token)));
    call(&ann, "remember", json!({"text": format!("Keeps a {PRIVATE}.")})).await;
    call(&ann, "hire", json!({"name": PRIVATE, "description": "Keeps it.", "instructions": "Help."})).await;
    call(&ann, "pay", json!({"for": PRIVATE})).await;
    call(&ann, "askUser", json!({"question": PRIVATE})).await;
    for answered in say_everywhere(&ann, PRIVATE).await {
        assert!(answered.status == 202 || answered.text.contains(PRIVATE), "{}", answered.text);
    }
    let runs = ann.get("/v1/runs").await.is(200);
    let memory = team.memories("ann").await.unwrap().remove(0).id;
    let ids = [each(&runs, "run"), vec![&memory]].concat();
    assert_eq!(ids.len(), 12);

    let routes = routes(&operator).await;
    assert!(routes.len() > 60, "{routes:?}");
    for route in &routes {
        let class = class_of(route);
        let (methods, path) =
            route.split_once(' ').map_or((vec!["GET", "POST"], &**route), |(it, path)| (vec![it], path));
        let fillers = if class == Class::Missing { &ids[..] } else { &["desk", ids[0]] };
        for (method, id) in methods.iter().flat_map(|method| fillers.iter().map(move |id| (method, *id))) {
            let filled: Vec<_> = path.split('/').map(|part| if part.starts_with('{') { id } else { part }).collect();
            let request = bob.request(method.parse().unwrap(), &filled.join("/"));
            let answered = send(request.json(&json!({"answer": "Yes"}))).await;
            let expected: &[u16] = match class {
                Class::Closed => &[403],
                Class::Missing => &[404, 405],
                Class::Open => &[answered.status],
            };
            assert!(expected.contains(&answered.status), "{method} {route}: {} {}", answered.status, answered.text);
            assert!(!answered.text.contains(PRIVATE), "{method} {route}: {}", answered.text);
        }
    }

    assert_eq!(bob.get("/v1/runs").await.is(200), json!([]));
    bob.get("/v1/runs?user=ann").await.is(403);
    bob.get("/v1/memories?user=ann").await.is(403);
    let mut answers = vec![
        a2a::rpc(&bob, "desk", "ListTasks", json!({})).await.text,
        a2a::rpc(&bob, "desk", "ListTasks", json!({"contextId": SESSION})).await.text,
        bob.post("/api/v1/executions/batch-status", json!({"execution_ids": ids})).await.text,
        call(&bob, "discover", json!({})).await.to_string(),
    ];
    for (id, method) in ids.iter().flat_map(|id| ["GetTask", "CancelTask", "SubscribeToTask"].map(|it| (id, it))) {
        let answered = a2a::rpc(&bob, "desk", method, json!({"id": id})).await;
        assert!(answered.text.contains("-32001"), "{method}: {}", answered.text);
    }
    for (tool, arguments) in [("discover", json!({})), ("delegate", json!({"worker": "desk", "task": "Keeps a what?"}))]
    {
        let params = json!({"name": tool, "arguments": arguments});
        answers.push(mcp::rpc(&bob, "2025-06-18", "tools/call", params).await.to_string());
    }
    for answered in say_everywhere(&bob, "Keeps a what?").await {
        assert!(answered.status < 300, "{}", answered.text);
        answers.push(answered.text);
    }
    assert!(answers.iter().all(|answer| !answer.contains(PRIVATE)), "{answers:#?}");
    assert_eq!(ann.get("/v1/runs?status=waiting").await.is(200).as_array().unwrap().len(), 2);
    assert_eq!(each(&ann.get("/v1/memories").await.is(200), "id"), [&memory]);
}

#[tokio::test]
async fn an_approver_decides_what_waits_and_sees_nothing_else() {
    let (_project, operator, _team) = desk().await;
    let [ann, manager, herself] =
        ["user:ann", "approver:maria", "approver:ann"].map(|it| operator.with_token(Some(it)));
    let finished = ann.post("/v1/runs?wait=true", json!({"worker": "desk", "task": PRIVATE})).await.is(200);
    let asking = call(&ann, "askUser", json!({"question": PRIVATE})).await;
    let waiting = call(&ann, "pay", json!({"amount": 5})).await;
    let path = |run: &Value, action: &str| format!("/v1/runs/{}{action}", run["run"].as_str().unwrap());

    let seen = manager.get("/v1/runs").await.is(200);
    assert_eq!(each(&seen, "run"), [&waiting["run"]]);
    assert_eq!([&seen[0]["user"], &seen[0]["task"]], ["ann", ""]);
    assert_eq!(seen[0]["approvals"][0]["arguments"], json!({"amount": 5}));
    for run in [&finished, &asking] {
        manager.get(&path(run, "")).await.is(404);
    }
    manager.post(&path(&asking, "/answer"), json!({"answer": "Yes"})).await.is(403);
    manager.get(&path(&waiting, "/events")).await.is(403);
    manager.get("/openai/v1/models").await.is(403);
    for refused in [&ann, &herself] {
        refused.post(&path(&waiting, "/approve"), json!({})).await.is(403);
    }

    let decided = manager.post(&path(&waiting, "/approve?wait=true"), json!({})).await.is(200);
    assert_eq!((&decided["status"], &decided["output"]), (&json!("completed"), &Value::Null));
    assert!(ann.get(&path(&waiting, "/events")).await.text.contains(r#""by":"maria""#));
    assert_eq!(ann.post(&path(&asking, "/answer?wait=true"), json!({"answer": "Yes"})).await.is(200)["output"], "Yes");
}

#[tokio::test]
async fn only_the_operator_names_a_user_or_a_context_and_erases_a_user() {
    let (project, operator, _team) = desk().await;
    let ann = operator.with_token(Some("user:ann"));
    for (field, value) in [("user", json!("bob")), ("context", json!({"plan": "gold"}))] {
        let task = json!({"worker": "desk", "task": "Hi", field: value});
        ann.post("/v1/runs", task.clone()).await.is(403);
        assert_eq!(operator.post("/v1/runs?wait=true", task).await.is(200)[field], value);
    }
    for text in ["Likes tea.", "Has a cat."] {
        call(&ann, "remember", json!({"text": text})).await;
    }
    let binary = binary(&project);
    let memories = binary.run(&["users", "memories", "ann", "--json"]).json();
    let left = send(ann.request(Method::DELETE, &format!("/v1/memories/{}", each(&memories, "id")[0]))).await.is(200);
    assert_eq!(each(&left, "text"), each(&memories, "text")[1..]);
    assert_eq!(binary.run(&["runs", "--user", "ann", "--json"]).json().as_array().unwrap().len(), 2);

    binary.run(&["users", "forget", "ann"]).exits(0).prints("2 runs");
    assert_eq!(send(operator.request(Method::DELETE, "/v1/users/bob")).await.is(200)["runs"], 1);
    assert_eq!(operator.get("/v1/runs").await.is(200).as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_question_is_a_chat_completion_and_the_next_request_answers_it() {
    let (_project, operator, _team) = desk().await;
    let [ann, bob] = ["user:ann", "user:bob"].map(|token| operator.with_token(Some(token)));
    let chat = async |site: &Site, lines: &[&str], stream: bool| {
        let roles = ["user", "assistant"].into_iter().cycle();
        let messages: Vec<_> = roles.zip(lines).map(|(role, line)| json!({"role": role, "content": line})).collect();
        let request = json!({"model": "desk", "messages": messages, "stream": stream});
        let answered = site.post("/openai/v1/chat/completions", request).await;
        let chunks = answered.events();
        let pieces = chunks.iter().filter_map(|(_, chunk)| chunk["choices"][0]["delta"]["content"].as_str());
        pieces.chain(answered.json["choices"][0]["message"]["content"].as_str()).collect::<String>()
    };
    for stream in [false, true] {
        let task = json!(["askUser", {"question": format!("Which order, {stream}?")}]).to_string();
        let question = chat(&ann, &[&task], stream).await;
        assert_eq!(question, format!("Which order, {stream}?"));
        assert_ne!(chat(&bob, &[&task, &question, "882"], stream).await, "882");
        assert_eq!(chat(&ann, &[&task, &question, "881"], stream).await, "881");
    }
    assert_eq!(each(&ann.get("/v1/runs").await.is(200), "status"), ["completed"; 2]);
}

#[tokio::test]
async fn the_text_that_a_write_would_replace_is_shown_to_an_approver_and_not_to_the_user() {
    let project = Project::new(&[("../list.txt", "milk")]).worker("desk", "Helps.", "tools: writeFile");
    let team = scripted(&project).0.model(revealing()).grant(["writeFile"]).open().await.unwrap();
    let routes = Server::new(&team).token(OPERATOR_TOKEN).router().await.unwrap();
    let site = Site::of(routes.layer(map_request(sign_in))).await;
    for (path, replaced) in [("list.txt", "milk"), ("new.txt", "")] {
        let run = call(&site.with_token(Some("user:ann")), "writeFile", json!({"path": path, "content": "tea"})).await;
        assert!(run["approvals"][0].is_object() && run["approvals"][0].get("replaces").is_none(), "{run}");
        let listed = site.with_token(Some("approver:max")).get("/v1/runs").await.is(200);
        assert_eq!(listed[0]["approvals"][0]["replaces"], replaced);
    }
}
