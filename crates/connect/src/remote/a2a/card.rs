//! An agent's card: where it is, and what it says.

use serde_json::Value;
use url::Url;
use workforce_core::remote::Health;

use crate::remote::http::{Cause, Endpoint, Fault};
use crate::remote::offer::{
    WorkerListing, items, {self},
};

/// One way to call an agent.
#[derive(Clone)]
pub(super) struct Interface {
    pub url: Url,
    /// HTTP+JSON, and not JSON-RPC.
    pub is_rest: bool,
    /// Version 0.3, and not 1.0.
    pub is_legacy: bool,
    pub tenant: Option<String>,
}

/// The address may be the card's own, or the agent's.
pub(super) async fn fetch(at: &Endpoint) -> Result<Value, Fault> {
    if at.url.path().ends_with(".json") {
        return at.json(at.get(&[], &[])).await;
    }
    match at.json(at.get(&[".well-known", "agent-card.json"], &[])).await {
        Err(error) if error.cause == Cause::Missing => {
            at.json(at.get(&[".well-known", "agent.json"], &[])).await.map_err(|error| match error.cause {
                Cause::Missing => at.fault(Cause::Missing, "has no card at `.well-known/agent-card.json`", ""),
                _ => error,
            })
        }
        card => card,
    }
}

/// The card's first interface that is spoken here, taking one that `is_preferred` over the rest.
pub(super) fn interface(card: &Value, is_preferred: impl Fn(&Url) -> bool) -> Result<Interface, String> {
    let listed = items(&card["supportedInterfaces"]).iter().map(|entry| {
        (entry, entry["protocolBinding"].as_str(), entry["protocolVersion"].as_str().unwrap_or(a2a::VERSION))
    });
    let version = card["protocolVersion"].as_str().unwrap_or("0.3");
    let main = (card, card["preferredTransport"].as_str(), version);
    let additional =
        items(&card["additionalInterfaces"]).iter().map(|entry| (entry, entry["transport"].as_str(), version));
    let spoken = listed.chain([main]).chain(additional).filter_map(|(entry, binding, version)| {
        Some(Interface {
            url: Url::parse(entry["url"].as_str()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?,
            is_rest: match binding.unwrap_or("JSONRPC").to_ascii_uppercase().as_str() {
                "JSONRPC" => false,
                "HTTP+JSON" => true,
                _ => return None,
            },
            is_legacy: match version.split('.').next()? {
                "0" => true,
                "1" => false,
                _ => return None,
            },
            tenant: entry["tenant"].as_str().filter(|tenant| !tenant.is_empty()).map(str::to_owned),
        })
    });
    spoken
        .min_by_key(|interface| !is_preferred(&interface.url))
        .ok_or_else(|| "the card offers no JSON-RPC or HTTP+JSON address for A2A 1.0 or 0.3".to_owned())
}

pub(super) fn listing(id: &str, card: &Value) -> WorkerListing {
    let skills = items(&card["skills"]);
    let of_skills = |key: &'static str| skills.iter().flat_map(move |skill| items(&skill[key]));
    let texts = [&card["description"], &card["skills"][0]["description"], &card["name"]];
    let mut texts = texts.into_iter().filter_map(Value::as_str).map(offer::description);
    WorkerListing {
        id: id.to_owned(),
        description: texts.find(|text| !text.is_empty()).unwrap_or_default(),
        tags: offer::tags(of_skills("tags")),
        examples: offer::examples(of_skills("examples")),
        input: None,
        health: Health::Active,
    }
}
