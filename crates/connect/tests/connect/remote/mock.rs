//! A scripted server on loopback, and ways to use a remote.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use workforce_connect::remote::Remotes;
use workforce_core::remote::{Health, RemoteWorker};
use workforce_core::tool::ToolContext;
use workforce_roster::{Protocol, Remote};

/// Cargo sets it for each test, which cannot set one of its own.
pub(super) const TOKEN_ENV: &str = "CARGO_PKG_NAME";
pub(super) const TOKEN: &str = env!("CARGO_PKG_NAME");
pub(super) const CARD: &str = "/.well-known/agent-card.json";

#[derive(Clone)]
pub(super) struct Seen {
    /// The path, or for JSON-RPC the method.
    pub key: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Value,
}

#[derive(Clone)]
pub(super) enum Reply {
    Json(u16, Value),
    After(Arc<tokio::sync::Notify>, Value),
    Cut,
}

#[derive(Default)]
struct Script {
    replies: BTreeMap<String, Vec<Reply>>,
    seen: Vec<Seen>,
}

pub(super) struct Mock {
    pub url: String,
    script: Arc<Mutex<Script>>,
    /// Holds the port while nothing listens, so that connections are refused and no other program gets them.
    port: TcpSocket,
    server: Option<tokio::task::JoinHandle<()>>,
}

fn socket(address: std::net::SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(address).unwrap();
    socket
}

impl Mock {
    pub(super) fn new() -> Self {
        let port = socket(([127, 0, 0, 1], 0).into());
        let url = format!("http://{}", port.local_addr().unwrap());
        let mut mock = Self { url, script: Arc::default(), port, server: None };
        mock.start();
        mock
    }

    /// An A2A 1.0 agent that gives `answer` at once.
    pub(super) fn agent(answer: &str) -> Self {
        let mock = Self::new();
        mock.on(CARD, card(&mock.url, "JSONRPC"));
        mock.rpc("SendMessage", [json!({"message": {"messageId": "m", "parts": [{"text": answer}]}})]);
        mock
    }

    pub(super) fn start(&mut self) {
        let listener = socket(self.port.local_addr().unwrap()).listen(64).unwrap();
        let script = self.script.clone();
        let app = axum::Router::new().fallback(move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let script = script.clone();
            async move { ([("connection", "close")], answer(&script, uri, headers, &body).await) }
        });
        self.server = Some(tokio::spawn(async { axum::serve(listener, app).await.unwrap() }));
    }

    pub(super) async fn stop(&mut self) {
        let server = self.server.take().unwrap();
        server.abort();
        server.await.unwrap_err();
    }

    /// The replies come in turn, and the last one stays.
    pub(super) fn script(&self, key: &str, replies: impl IntoIterator<Item = Reply>) {
        self.script.lock().unwrap().replies.insert(key.to_owned(), replies.into_iter().collect());
    }

    pub(super) fn on(&self, path: &str, body: Value) {
        self.script(path, [Reply::Json(200, body)]);
    }

    pub(super) fn rpc(&self, method: &str, results: impl IntoIterator<Item = Value>) {
        self.script(method, results.into_iter().map(|result| Reply::Json(200, json!({"result": result}))));
    }

    pub(super) fn seen(&self, key: &str) -> Vec<Seen> {
        self.script.lock().unwrap().seen.iter().filter(|seen| seen.key == key).cloned().collect()
    }

    pub(super) async fn wait_for(&self, key: &str) -> Seen {
        until(async || self.seen(key).pop()).await
    }
}

async fn answer(script: &Mutex<Script>, uri: Uri, headers: HeaderMap, body: &[u8]) -> Response {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let key = body["method"].as_str().unwrap_or(uri.path()).to_owned();
    let reply = {
        let mut script = script.lock().unwrap();
        script.seen.push(Seen { key: key.clone(), query: uri.query().unwrap_or_default().to_owned(), headers, body });
        script
            .replies
            .get_mut(&key)
            .map(|replies| if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() })
    };
    match reply {
        None => StatusCode::NOT_FOUND.into_response(),
        Some(Reply::Json(status, body)) => (StatusCode::from_u16(status).unwrap(), body.to_string()).into_response(),
        Some(Reply::After(signal, body)) => {
            signal.notified().await;
            body.to_string().into_response()
        }
        Some(Reply::Cut) => {
            Body::from_stream(futures::stream::iter([Ok("{"), Err(std::io::Error::other("cut"))])).into_response()
        }
    }
}

pub(super) async fn until<T>(look: impl AsyncFn() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(found) = look().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never happened");
}

pub(super) fn card(url: &str, binding: &str) -> Value {
    json!({
        "name": "Legal", "description": "Reads\ncontracts.",
        "supportedInterfaces": [{"url": url, "protocolBinding": binding, "protocolVersion": "1.0"}],
        "skills": [{"tags": ["law"], "examples": ["Check this NDA"]}, {"tags": ["law", "tax"]}],
    })
}

pub(super) fn remote(protocol: Protocol, urls: &[&str]) -> Remote {
    let url = urls.iter().map(|url| (*url).to_owned()).collect();
    Remote { protocol, url, token_env: Some(TOKEN_ENV.to_owned()), ..Remote::default() }
}

/// `remote`, under the name `far`.
pub(super) fn configured(remote: Remote) -> Remotes {
    let remotes = Remotes::default();
    remotes.configure(&[("far".to_owned(), remote)].into());
    remotes
}

pub(super) async fn first(remotes: &Remotes) -> Arc<RemoteWorker> {
    remotes.workers().await[0][0].clone()
}

pub(super) async fn once_it_is(health: Health, remotes: &Remotes) -> Arc<RemoteWorker> {
    until(async || Some(first(remotes).await).filter(|worker| worker.health == health)).await
}

pub(super) async fn agent_at(url: &str) -> Arc<RemoteWorker> {
    once_it_is(Health::Active, &configured(remote(Protocol::A2a, &[url]))).await
}

pub(super) async fn ask(worker: &RemoteWorker, task: &str) -> Result<String, String> {
    let mut context = ToolContext::default();
    context.run = "run-1".to_owned();
    worker.client.perform(task, &context).await.map_err(|fault| fault.to_string())
}
