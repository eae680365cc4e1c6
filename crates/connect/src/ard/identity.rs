//! Who publishes an entry, and where that publisher's keys are.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::{Host, Url};

use super::route::Route;
use super::{items, quote, text};
use crate::net::{describe, is_loopback, read_body, redacted};

const MAX_IDENTIFIER_BYTES: usize = 512;
const MAX_KEY_DOCUMENT_BYTES: usize = 256 * 1024;
const MAX_KEYS: usize = 64;
const KEY_TIMEOUT: Duration = Duration::from_secs(10);

/// The publisher's domain in `urn:air:<domain>:<name>`, or in the older `urn:ai:` form.
pub(super) fn publisher(identifier: &str) -> Result<String, String> {
    let rest = identifier.strip_prefix("urn:air:").or_else(|| identifier.strip_prefix("urn:ai:"));
    let is_name = |name: &str| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/".contains(c);
        name.split(':').all(|segment| !segment.is_empty() && segment.chars().all(is_plain))
    };
    match rest.and_then(|rest| rest.split_once(':')) {
        Some((domain, name)) if is_domain(domain) && is_name(name) && identifier.len() <= MAX_IDENTIFIER_BYTES => {
            Ok(domain.to_ascii_lowercase())
        }
        _ => Err(format!("{} is not of the form urn:air:<domain>:<name>", quote(identifier))),
    }
}

fn is_domain(name: &str) -> bool {
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    name.split('.').all(is_label) && matches!(Host::parse(name), Ok(Host::Domain(_)))
}

/// The identity in a trust manifest.
pub(super) struct Identity<'a> {
    pub(super) name: &'a str,
    pub(super) domain: String,
    /// The DID document or key set. A SPIFFE identity has none: its keys are configured.
    pub(super) document: Option<Url>,
}

impl<'a> Identity<'a> {
    pub(super) fn parse(name: &'a str) -> Result<Self, String> {
        let url = match name.strip_prefix("did:web:") {
            Some(rest) => did_url(rest),
            None => Url::parse(name).ok().filter(|url| matches!(url.scheme(), "https" | "spiffe")),
        };
        let url = url.filter(|url| url.query().is_none() && url.host_str().is_some_and(is_domain));
        let url = url.ok_or_else(|| format!("{} is not a did:web, https or SPIFFE identity", quote(name)))?;
        let domain = url.host_str().unwrap_or_default().to_ascii_lowercase();
        Ok(Self { name, domain, document: Some(url).filter(|url| url.scheme() != "spiffe") })
    }

    /// A subdomain speaks for its parent only when one party owns both, which is not so under `github.io`.
    pub(super) fn is_bound_to(&self, publisher: &str) -> bool {
        let is_below = self.domain.strip_suffix(publisher).is_some_and(|head| head.ends_with('.'));
        self.domain == publisher || is_below && psl::domain_str(&self.domain) == psl::domain_str(publisher)
    }

    /// The JWKs in its document at `url`. No redirect to another origin is followed: that origin would then sign.
    pub(super) async fn fetch_keys(&self, url: &Url, route: &Route) -> Result<Vec<Value>, String> {
        let url = route.guard.check(url.as_str())?;
        let request = route.guard.client().get(url.clone()).timeout(KEY_TIMEOUT);
        let request = route.token(&url).into_iter().fold(request, |request, token| request.bearer_auth(token));
        let response = request.send().await.map_err(|fault| describe(&fault))?;
        if !response.status().is_success() {
            return Err(format!("{} answered {}", redacted(&url), response.status()));
        }
        let document: Value = serde_json::from_slice(&read_body(response, MAX_KEY_DOCUMENT_BYTES).await?)
            .map_err(|fault| format!("{} is not JSON: {fault}", redacted(&url)))?;
        match self.name.starts_with("did:") {
            true if document["id"] == self.name => Ok(did_keys(self.name, &document)),
            true => Err(format!("{} is not the document of {}", redacted(&url), quote(self.name))),
            false => Ok(key_set(&document)),
        }
    }
}

fn did_url(rest: &str) -> Option<Url> {
    let (host, path) = rest.split_once(':').unwrap_or((rest, ".well-known"));
    let host = percent_decode_str(host).decode_utf8().ok()?;
    if !is_domain(host.split(':').next()?) || host.contains(['/', '\\', '@', '?', '#']) || path.contains('#') {
        return None;
    }
    let at = |scheme: &str| Url::parse(&format!("{scheme}://{host}/{}/did.json", path.replace(':', "/"))).ok();
    // No certificate is issued for loopback. Whether it may be reached at all is for the guard to say.
    at("http").filter(is_loopback).or_else(|| at("https"))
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
