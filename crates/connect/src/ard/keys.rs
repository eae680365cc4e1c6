//! Fetches and reads a publisher's keys.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::identity::Identity;
use super::route::Route;
use super::{items, quote, text};
use crate::net::{describe, read_body, redacted};

const MAX_KEY_DOCUMENT_BYTES: usize = 256 * 1024;
const MAX_KEYS: usize = 64;
const KEY_TIMEOUT: Duration = Duration::from_secs(10);

impl Identity<'_> {
    /// The JWKs in its document at `url`. No redirect to another origin is followed: that origin would then sign.
    pub(super) async fn fetch_keys(&self, url: &Url, route: &Route) -> Result<Vec<Value>, String> {
        let url = route.guard.check(url.as_str())?;
        let mut request = route.guard.client().get(url.clone()).timeout(KEY_TIMEOUT);
        if let Some(token) = route.token(&url) {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(|error| describe(&error))?;
        if !response.status().is_success() {
            return Err(format!("{} answered {}", redacted(&url), response.status()));
        }
        let document: Value = serde_json::from_slice(&read_body(response, MAX_KEY_DOCUMENT_BYTES).await?)
            .map_err(|error| format!("{} is not JSON: {error}", redacted(&url)))?;
        match self.name.starts_with("did:") {
            true if document["id"] == self.name => Ok(did_keys(self.name, &document)),
            true => Err(format!("{} is not the document of {}", redacted(&url), quote(self.name))),
            false => Ok(key_set(&document)),
        }
    }
}

/// The keys that may make assertions. A document that does not say which those are means all of them.
fn did_keys(did: &str, document: &Value) -> Vec<Value> {
    let asserting = document.get("assertionMethod").map(items);
    let same = |a: &Value, b: &Value| text(a).trim_start_matches(did) == text(b).trim_start_matches(did);
    let may_assert =
        |method: &&Value| asserting.is_none_or(|ids| ids.iter().any(|id| id.is_string() && same(id, &method["id"])));
    let methods = items(&document["verificationMethod"]).iter().filter(may_assert).chain(asserting.unwrap_or_default());
    let key = |method: &Value| {
        let mut jwk = method["publicKeyJwk"].as_object()?.clone();
        jwk.insert("kid".to_owned(), method["id"].clone());
        Some(Value::Object(jwk))
    };
    methods.filter_map(key).take(MAX_KEYS).collect()
}

/// The signing keys of a JWK Set, which is the form of a SPIFFE bundle too.
pub(super) fn key_set(document: &Value) -> Vec<Value> {
    let signs = |key: &&Value| matches!(text(&key["use"]), "" | "sig" | "jwt-svid");
    items(&document["keys"]).iter().filter(signs).take(MAX_KEYS).cloned().collect()
}
