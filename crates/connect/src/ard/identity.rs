//! Who publishes an entry, and where that publisher's keys are.

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::quote;
use crate::net::is_loopback;

const MAX_IDENTIFIER_BYTES: usize = 512;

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
