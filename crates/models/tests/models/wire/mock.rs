//! A server that gives prepared answers in order, and records what it was sent.

use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::ConnectInfo;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use futures::{Stream, StreamExt, stream};
use serde_json::Value;
use workforce_core::model::Model;
use workforce_models::Providers;
use workforce_roster::Provider;

pub(super) const KEY: &str = "sk-test/0123456789";

#[derive(Clone)]
pub(super) struct Sent {
    pub(super) peer: SocketAddr,
    pub(super) uri: String,
    pub(super) headers: HeaderMap,
    pub(super) body: Value,
}

pub(super) struct Mock {
    pub(super) url: String,
    sent: Arc<Mutex<Vec<Sent>>>,
}

impl Mock {
    pub(super) async fn start(answers: impl IntoIterator<Item = Response>) -> Self {
        let answers = Mutex::new(VecDeque::from_iter(answers));
        Self::answering(move || {
            answers.lock().unwrap().pop_front().unwrap_or_else(|| status(418, &[], "no answer left"))
        })
        .await
    }

    /// Answers each request by `rule`.
    pub(super) async fn answering(rule: impl Fn() -> Response + Send + Sync + 'static) -> Self {
        let rule = Arc::new(rule);
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), sent: Arc::default() };
        let sent = mock.sent.clone();
        let answer = move |ConnectInfo(peer), uri: Uri, headers, body: Bytes| async move {
            let body = serde_json::from_slice(&body).unwrap();
            sent.lock().unwrap().push(Sent { peer, uri: uri.to_string(), headers, body });
            rule()
        };
        let app = axum::Router::new().fallback(answer).into_make_service_with_connect_info::<SocketAddr>();
        tokio::spawn(async { axum::serve(listener, app).await });
        mock
    }

    pub(super) fn sent(&self) -> Vec<Sent> {
        self.sent.lock().unwrap().clone()
    }

    /// Providers whose every address is this server's, with `path` after it.
    pub(super) fn providers(&self, path: &str) -> Providers {
        let address = format!("{}{path}", self.url);
        Providers::with_env(move |name| match name {
            _ if name.ends_with("_BASE_URL") => Some(address.clone()),
            _ if name.ends_with("_KEY") => Some(KEY.into()),
            _ => None,
        })
    }

    pub(super) fn model(&self, name: &str) -> Arc<dyn Model> {
        self.providers("").model(name, &BTreeMap::new()).unwrap()
    }

    /// The model `m` of a custom provider called `openai`, whose `base_url` is taken as a path on this server.
    pub(super) fn custom(&self, provider: Provider) -> Arc<dyn Model> {
        let provider = Provider { base_url: format!("{}{}", self.url, provider.base_url), ..provider };
        self.providers("").model("openai/m", &BTreeMap::from([("openai".into(), provider)])).unwrap()
    }
}

pub(super) fn status(code: u16, headers: &[(&str, &str)], body: impl ToString) -> Response {
    let response = headers.iter().fold(Response::builder().status(code), |r, (name, value)| r.header(*name, *value));
    response.body(body.to_string().into()).unwrap()
}

pub(super) fn ok(body: impl ToString) -> Response {
    status(200, &[], body)
}

pub(super) fn streamed(pieces: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    Response::new(Body::from_stream(pieces.map(Ok::<_, Infallible>)))
}

/// Sends each piece after a pause.
pub(super) fn paced(pieces: Vec<Bytes>, pause: Duration) -> Response {
    streamed(stream::iter(pieces).then(move |piece| async move {
        tokio::time::sleep(pause).await;
        piece
    }))
}

/// Server-sent events, each named by its `type` if it has one.
pub(super) fn events(frames: impl IntoIterator<Item = Value>) -> String {
    let event = |frame: Value| match frame["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {frame}\n\n"),
        None => format!("data: {frame}\n\n"),
    };
    frames.into_iter().map(event).collect()
}
