//! A registry that is also a publisher, and that tells what it was sent.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use workforce_connect::ard::{
    Finder, Found, Signer, Verified, canonical, {self},
};
use workforce_roster::{Config, Registry};

pub(super) const SEED: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
pub(super) const SKILL: &str = "application/ai-skill+md";
/// Cargo sets this for every test, so it serves as a token.
pub(super) const TOKEN_VARIABLE: &str = "CARGO_PKG_DESCRIPTION";
const PAGE: usize = 2;

#[derive(Default)]
pub(super) struct Content {
    pub(super) entries: Vec<Value>,
    pub(super) referrals: Vec<String>,
    pub(super) files: HashMap<String, Vec<u8>>,
    pub(super) redirects: HashMap<String, String>,
    pub(super) requests: Vec<Value>,
    pub(super) hangs: bool,
}

pub(super) struct Site {
    pub(super) origin: String,
    pub(super) did: String,
    content: Arc<Mutex<Content>>,
}

pub(super) fn signer() -> Signer {
    Signer::from_key(SEED).unwrap()
}

pub(super) fn base64(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

impl Site {
    pub(super) async fn start() -> Site {
        let content = Arc::<Mutex<Content>>::default();
        let origin = crate::net::serve(Router::new().fallback(answer).with_state(content.clone())).await;
        let site = Site { did: origin.replace("http://127.0.0.1:", "did:web:localhost%3A"), origin, content };
        site.put("/.well-known/did.json", signer().did_document(&site.did).to_string());
        site
    }

    pub(super) fn content(&self) -> std::sync::MutexGuard<'_, Content> {
        self.content.lock().unwrap()
    }

    pub(super) fn put(&self, path: &str, bytes: impl Into<Vec<u8>>) -> String {
        self.content().files.insert(path.to_owned(), bytes.into());
        format!("{}{path}", self.origin)
    }

    /// A signed entry whose artifact is inline.
    pub(super) fn inline(&self, name: &str, media_type: &str, data: Value) -> Value {
        let mut entry = self.entry(name, media_type, &canonical(&data));
        entry["data"] = data;
        entry
    }

    /// A signed entry whose artifact this site serves.
    pub(super) fn hosted(&self, name: &str, media_type: &str, artifact: impl AsRef<[u8]>) -> Value {
        let mut entry = self.entry(name, media_type, artifact.as_ref());
        entry["url"] = self.put(&format!("/files/{name}"), artifact.as_ref()).into();
        entry
    }

    fn entry(&self, name: &str, media_type: &str, artifact: &[u8]) -> Value {
        let trust = signer().trust_manifest(&self.did, &id(name), artifact);
        json!({"identifier": id(name), "displayName": name, "type": media_type, "score": 50, "trustManifest": trust})
    }

    pub(super) fn list(&self, entries: impl IntoIterator<Item = Value>) {
        self.content().entries = entries.into_iter().collect();
    }

    pub(super) fn requests(&self, prefix: &str) -> Vec<Value> {
        let is_wanted = |request: &&Value| request["uri"].as_str().unwrap().starts_with(prefix);
        self.content().requests.iter().filter(is_wanted).cloned().collect()
    }

    /// Lists `entry` alone, and gets it verified.
    pub(super) async fn verified(&self, entry: Value) -> Verified {
        self.list([entry]);
        find(&config(&[self]), 1).await.hits.remove(0).verdict.unwrap()
    }
}

async fn answer(
    State(content): State<Arc<Mutex<Content>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    if content.lock().unwrap().hangs {
        std::future::pending::<()>().await;
    }
    let headers: BTreeMap<_, _> =
        headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect();
    let body: Value = serde_json::from_str(&body).unwrap_or(json!(body));
    let request = json!({"method": method.as_str(), "uri": uri.to_string(), "headers": headers, "body": body});
    let mut content = content.lock().unwrap();
    content.requests.push(request.clone());
    let result = |result: Value| Json(json!({"jsonrpc": "2.0", "id": body["id"], "result": result})).into_response();
    match (uri.path(), body["method"].as_str().unwrap_or_default()) {
        ("/ard/search", _) => {
            let start: usize = body["pageToken"].as_str().map_or(0, |token| token.parse().unwrap());
            let results: Vec<_> = content.entries.iter().skip(start).take(PAGE).collect();
            let next = (start + PAGE < content.entries.len()).then(|| (start + PAGE).to_string());
            let referrals: Vec<_> = content.referrals.iter().map(|url| json!({"url": url})).collect();
            Json(json!({"results": results, "referrals": referrals, "pageToken": next})).into_response()
        }
        ("/a2a", _) => {
            let parts =
                json!([{"text": format!("did: {}", body["params"]["message"]["parts"][0]["text"].as_str().unwrap())}]);
            result(json!({"message": {"messageId": "1", "role": "ROLE_AGENT", "parts": parts}}))
        }
        ("/mcp", "initialize") => result(
            json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}),
        ),
        ("/mcp", "notifications/initialized") => StatusCode::ACCEPTED.into_response(),
        ("/mcp", "tools/list") => result(json!({"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]})),
        ("/mcp", "tools/call") => {
            result(json!({"content": [{"type": "text", "text": body["params"]["arguments"]["say"]}]}))
        }
        ("/mcp", _) => StatusCode::BAD_REQUEST.into_response(),
        (path, _) if path.starts_with("/api/") => Json(request).into_response(),
        (path, _) => match (content.redirects.get(path), content.files.get(path)) {
            (Some(target), _) => Redirect::to(target).into_response(),
            (_, Some(bytes)) => bytes.clone().into_response(),
            _ => StatusCode::NOT_FOUND.into_response(),
        },
    }
}

pub(super) fn id(name: &str) -> String {
    format!("urn:air:localhost:{name}")
}

/// Settings that name `sites` as the registries `r0`, `r1` and so on.
pub(super) fn config(sites: &[&Site]) -> Config {
    let registry = |site: &Site| Registry { url: format!("{}/ard", site.origin), token_env: None };
    let registries = sites.iter().enumerate().map(|(index, site)| (format!("r{index}"), registry(site))).collect();
    Config { registries, ..Config::default() }
}

pub(super) fn finder(config: &Config) -> Finder {
    ard::finder(config, Path::new(""), Path::new("")).unwrap()
}

pub(super) async fn find(config: &Config, limit: usize) -> Found {
    finder(config).find("anything", &BTreeMap::new(), limit).await
}
