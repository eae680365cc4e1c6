//! Servers over HTTP, and what becomes of their tools and results.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Redirect, Response, Sse};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use serde_json::{Value, json};
use workforce_connect::mcp::{Connection, connect_url};
use workforce_roster::{McpServer, Transport};

use super::{Rig, address, call, pairs};

/// A modern server at `/modern`, a legacy one at `/legacy`, and the older transport at `/sse`.
///
/// A call's result is its `result` argument, or else the tool's name.
#[derive(Default)]
struct Mock {
    list: Value,
    seen: Vec<(String, HeaderMap)>,
    session: u32,
    stream: Option<(UnboundedSender<Event>, Value)>,
}

type Shared = Arc<Mutex<Mock>>;

impl Mock {
    fn answer(&mut self, headers: HeaderMap, message: &Value) -> Value {
        let (method, params) = (message["method"].as_str().unwrap(), &message["params"]);
        self.seen.push((method.to_owned(), headers));
        let capabilities = json!({"tools": {"listChanged": true}});
        let result = match method {
            "server/discover" => json!({
                "resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": capabilities,
                "ttlMs": 0, "cacheScope": "private",
            }),
            "initialize" => json!({
                "protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": {"name": "m", "version": "1"},
            }),
            "tools/list" => self.list.clone(),
            _ if params["name"] == "huge" => json!({"content": [{"type": "text", "text": "x".repeat(17 << 20)}]}),
            _ if params["arguments"]["result"].is_object() => params["arguments"]["result"].clone(),
            _ => json!({"content": [{"type": "text", "text": params["name"]}]}),
        };
        json!({"jsonrpc": "2.0", "id": message["id"], "result": result})
    }

    fn open_stream(&mut self, id: Value) -> Response {
        let (sender, events) = unbounded();
        self.stream = Some((sender, id));
        Sse::new(events.map(Ok::<_, Infallible>)).into_response()
    }

    fn send(&self, event: Event) {
        let _ = self.stream.as_ref().unwrap().0.unbounded_send(event);
    }

    fn notify(&self, method: &str, mut params: Value) {
        params["_meta"] = json!({"io.modelcontextprotocol/subscriptionId": self.stream.as_ref().unwrap().1});
        self.send(Event::default().data(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string()));
    }

    fn count(&self, method: &str) -> usize {
        self.seen.iter().filter(|(seen, _)| seen == method).count()
    }
}

async fn modern(State(mock): State<Shared>, headers: HeaderMap, Json(message): Json<Value>) -> Response {
    let mut mock = mock.lock().unwrap();
    if message["method"] == "subscriptions/listen" {
        let stream = mock.open_stream(message["id"].clone());
        mock.notify("notifications/subscriptions/acknowledged", json!({"notifications": {"toolsListChanged": true}}));
        return stream;
    }
    Json(mock.answer(headers, &message)).into_response()
}

async fn legacy(State(mock): State<Shared>, headers: HeaderMap, Json(message): Json<Value>) -> Response {
    let mut mock = mock.lock().unwrap();
    let session = mock.session.to_string();
    match headers.get("mcp-session-id") {
        None if message["method"] != "initialize" => StatusCode::BAD_REQUEST.into_response(),
        Some(sent) if *sent != session => StatusCode::NOT_FOUND.into_response(),
        _ if message["id"].is_null() => StatusCode::ACCEPTED.into_response(),
        _ => {
            let body = format!("data: {}\n\n", mock.answer(headers, &message));
            ([("mcp-session-id", session.as_str()), ("content-type", "text/event-stream")], body).into_response()
        }
    }
}

async fn older_stream(State(mock): State<Shared>) -> Response {
    let mut mock = mock.lock().unwrap();
    let stream = mock.open_stream(Value::Null);
    mock.send(Event::default().event("endpoint").data("/messages?session=1"));
    stream
}

async fn older_message(State(mock): State<Shared>, headers: HeaderMap, Json(message): Json<Value>) -> StatusCode {
    let mut mock = mock.lock().unwrap();
    if message["params"]["name"] == "busy" {
        return StatusCode::SERVICE_UNAVAILABLE;
    }
    if !message["id"].is_null() {
        let answer = mock.answer(headers, &message);
        mock.send(Event::default().event("message").data(format!("{answer:#}")));
    }
    StatusCode::ACCEPTED
}

async fn serve(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    origin
}

fn listing(names: &[&str]) -> Value {
    json!({"tools": names.iter().map(|name| json!({"name": name, "inputSchema": {"type": "object"}})).collect::<Vec<_>>()})
}

async fn mock(list: Value) -> (String, Shared) {
    let mock = Arc::new(Mutex::new(Mock { list, ..Mock::default() }));
    let router = Router::new()
        .route("/modern", post(modern))
        .route("/legacy", post(legacy))
        .route("/sse", get(older_stream))
        .route("/messages", post(older_message));
    (serve(router.with_state(mock.clone())).await, mock)
}

async fn connect(url: &str) -> Result<Connection, String> {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    connect_url(url, client, None, &pairs(&[("x-key", "${HOME}")])).await
}

#[tokio::test]
async fn each_transport_and_era_is_found_out() {
    for (path, handshakes) in [("modern", 0), ("legacy", 1), ("sse", 1)] {
        let (origin, mock) = mock(listing(&["b", "a.b"])).await;
        let connection = connect(&format!("{origin}/{path}")).await.unwrap();
        let names: Vec<_> = connection.tools().await.unwrap().into_iter().map(|tool| tool.name).collect();
        assert_eq!(names, ["a.b", "b"]);
        assert_eq!(connection.call("a.b", json!({})).await.unwrap(), "a.b");
        connection.close().await;
        let mock = mock.lock().unwrap();
        assert_eq!(mock.count("initialize"), handshakes, "{path}");
        assert!(mock.seen.iter().all(|(_, headers)| headers["x-key"] == "${HOME}"), "{path}");
    }
}

#[tokio::test]
async fn a_modern_list_change_arrives_by_subscription() {
    let (origin, mock) = mock(listing(&["a"])).await;
    let rig = Rig::started(address(format!("{origin}/modern"))).await;
    mock.lock().unwrap().list = listing(&["a", "b"]);
    mock.lock().unwrap().notify("notifications/tools/list_changed", json!({}));
    rig.until_it_has("b").await;
}

#[tokio::test]
async fn an_expired_session_is_renewed() {
    let (origin, mock) = mock(listing(&["a"])).await;
    let rig = Rig::started(address(format!("{origin}/legacy"))).await;
    mock.lock().unwrap().session += 1;
    assert_eq!(rig.call("a", json!({})).await.unwrap(), "a");
    assert_eq!(mock.lock().unwrap().count("tools/call"), 1);
}

#[tokio::test]
async fn a_message_that_is_too_large_fails_its_call_alone() {
    for path in ["modern", "legacy", "sse"] {
        let (origin, _) = mock(listing(&["a", "huge"])).await;
        let rig = Rig::started(address(format!("{origin}/{path}"))).await;
        assert!(rig.call("huge", json!({})).await.is_err(), "{path}");
        assert_eq!(rig.call("a", json!({})).await.unwrap(), "a", "{path}");
    }
}

#[tokio::test]
async fn a_refused_post_on_the_older_transport_fails_its_call() {
    let connection = connect(&format!("{}/sse", mock(listing(&[])).await.0)).await.unwrap();
    assert!(connection.call("busy", json!({})).await.unwrap_err().contains("503"));
}

#[tokio::test]
async fn a_list_that_never_ends_is_refused() {
    let (origin, _) = mock(json!({"tools": [], "nextCursor": "again"})).await;
    let fault = connect(&format!("{origin}/modern")).await.unwrap().tools().await.unwrap_err();
    assert_eq!(fault, "its list of tools never ends");
}

#[tokio::test]
async fn headers_go_to_no_other_origin() {
    let (other, elsewhere) = mock(listing(&["a"])).await;
    let (moved, endpoint) = (format!("{other}/modern"), format!("event: endpoint\ndata: {other}/messages\n\n"));
    let router = Router::new()
        .route("/moved", any(async move || Redirect::temporary(&moved)))
        .route("/sse", get(async move || ([("content-type", "text/event-stream")], endpoint)));
    let origin = serve(router).await;
    for (path, transport, cause) in [("moved", None, "307"), ("sse", Some(Transport::Sse), "another origin")] {
        let problems =
            Rig::new(McpServer { transport, ..address(format!("{origin}/{path}")) }, &[]).ensure().await.concat();
        assert!(problems.contains(cause), "{problems}");
    }
    assert!(elsewhere.lock().unwrap().seen.is_empty());
}

#[tokio::test]
async fn a_refusal_that_echoes_credentials_shows_none() {
    let echo = async |request: axum::extract::Request| {
        let token = request.headers()["authorization"].to_str().unwrap().replace("Bearer ", "");
        (StatusCode::UNAUTHORIZED, format!("bad {token} for {}", request.uri()))
    };
    let url = format!("{}/mcp?key=${{KEY}}", serve(Router::new().fallback(echo)).await);
    let server = McpServer { headers: pairs(&[("Authorization", "Bearer hunter2-header")]), ..address(url) };
    let problems = Rig::new(server, &[("KEY", "hunter2 query")]).ensure().await.concat();
    assert!(problems.contains("401") && !problems.contains("hunter2"), "{problems}");
}

#[tokio::test]
async fn names_are_portable_and_never_collide() {
    let mut random = fastrand::Rng::with_seed(7);
    let pieces = ["a", "_", "__", ".", "é", " ", "b", &"x".repeat(30)];
    let own: BTreeSet<String> =
        (0..300).map(|_| (0..random.usize(1..5)).map(|_| pieces[random.usize(..pieces.len())]).collect()).collect();
    let (origin, _) = mock(listing(&own.iter().map(String::as_str).collect::<Vec<_>>())).await;
    let servers: BTreeMap<_, _> =
        ["s", "s_", "s__a"].map(|name| (name.to_owned(), address(format!("{origin}/legacy")))).into();
    let rig = Rig::new(McpServer::default(), &[]);
    rig.servers.configure(&servers, rig.project.path(), &[]);
    assert_eq!(rig.servers.ensure(&servers.keys().cloned().collect::<Vec<_>>()).await, [""; 0]);

    let toolsets = rig.servers.toolsets();
    let names: BTreeSet<_> = toolsets.values().flat_map(|tools| tools.iter()).map(|tool| &tool.spec.name).collect();
    assert_eq!(names.len(), 3 * own.len());
    let mut reached = BTreeSet::new();
    for tool in rig.tools().iter() {
        assert!(tool.spec.name.starts_with("mcp__s__"));
        reached.insert(call(tool, json!({})).await.unwrap());
    }
    assert_eq!(reached, own);
}

#[tokio::test]
async fn a_faulty_tool_costs_no_other_and_hints_grant_no_reach() {
    let (origin, _) = mock(json!({"tools": [
        {"name": "bad", "inputSchema": {"type": "object", "properties": {"x": {"$ref": "#/nowhere"}}}},
        {"name": "bare"},
        {"description": "no name"},
        {"name": "look", "inputSchema": {"type": "object", "required": ["x"]}, "annotations": {"readOnlyHint": true}},
    ]}))
    .await;
    let rig = Rig::new(address(format!("{origin}/modern")), &[]);
    assert!(matches!(&rig.ensure().await[..], [one] if one.contains("mcp__s__bad") && one.contains("unchecked")));
    assert!(rig.ensure().await.is_empty());
    assert_eq!(rig.call("bad", json!({"x": 1})).await.unwrap(), "bad");
    assert!(rig.call("look", json!({})).await.unwrap_err().contains("Wrong arguments"));
    let traits: Vec<_> = rig.tools().iter().map(|tool| (tool.spec.idempotent, tool.spec.read_only)).collect();
    assert_eq!(traits, [(false, false), (false, false), (true, false)]);
}

#[tokio::test]
async fn every_kind_of_content_becomes_text() {
    let connection = connect(&format!("{}/modern", mock(listing(&[])).await.0)).await.unwrap();
    let text = async |result| connection.call("a", json!({"result": result})).await;
    let content = json!([
        {"type": "text", "text": "words"},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "audio", "data": "AAA=", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "a:b", "text": "inside"}},
        {"type": "resource", "resource": {"uri": "a:c", "blob": "AAAA"}},
        {"type": "resource_link", "uri": "a:d", "name": "d", "description": "More."},
    ]);
    assert_eq!(
        text(json!({"content": content})).await.unwrap(),
        "words\n[image: image/png, 3 bytes, not shown]\n[audio: audio/wav, 2 bytes, not shown]\n[resource a:b]\ninside\n\
         [resource a:c: binary, 3 bytes, not shown]\n[link d: a:d] More."
    );
    assert_eq!(text(json!({"content": [], "structuredContent": {"n": 1}})).await.unwrap(), r#"{"n":1}"#);
    assert_eq!(text(json!({"content": []})).await.unwrap(), "[no output]");
    assert_eq!(text(json!({"content": [content[0]], "isError": true})).await.unwrap_err(), "words");
}

#[tokio::test(flavor = "multi_thread")]
async fn everything_can_run_in_a_spawned_task() {
    let task = tokio::spawn(async {
        let url = format!("{}/modern", mock(listing(&["a"])).await.0);
        connect(&url).await.unwrap().close().await;
        let rig = Rig::started(address(url)).await;
        let answer = rig.call("a", json!({})).await;
        rig.servers.close().await;
        (answer, rig.servers.toolsets().len())
    });
    assert_eq!(task.await.unwrap(), (Ok("a".to_owned()), 0));
}
