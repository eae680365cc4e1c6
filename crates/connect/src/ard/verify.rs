//! The checks that an entry passes before it is used. None of them reads its `score`.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::OnceCell;
use workforce_roster::pattern_matches;

use super::identity::{Identity, publisher};
use super::jws::{Signature, canonical, digest, has_digest};
use super::route::Route;
use super::{Kind, items, quote, text};

/// One step of verification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Check {
    /// The identifier names a domain whose entries may be used.
    Publisher,
    /// The trust manifest's identity belongs to that domain, and its keys can be had.
    Identity,
    /// The manifest has every attestation that is required.
    Attestations,
    /// One of those keys signed the manifest.
    Signature,
    /// The manifest was signed for this identifier.
    Provenance,
    /// The artifact is the one that the manifest was signed for.
    Digest,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Why an entry may not be used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("the {check} check failed: {why}")]
#[non_exhaustive]
pub struct Refused {
    /// The first check that failed, or that could not be made.
    pub check: Check,
    /// The reason.
    pub why: String,
}

/// An entry that passed every check. It holds the very bytes that were checked, and nothing is fetched again.
#[derive(Clone)]
pub struct Verified {
    pub(super) id: String,
    pub(super) identity: String,
    pub(super) media_type: String,
    pub(super) url: Option<String>,
    pub(super) artifact: Arc<[u8]>,
    pub(super) route: Route,
}

impl Verified {
    /// The entry's identifier.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Who signed it.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// What it is, if that is something which can be connected to.
    pub fn kind(&self) -> Option<Kind> {
        Kind::of(&self.media_type)
    }

    /// The card, skill or description. An inline one is in canonical JSON.
    pub fn artifact(&self) -> &[u8] {
        &self.artifact
    }

    /// The artifact's digest, as `sha256:<hex>`.
    pub fn digest(&self) -> String {
        digest(&self.artifact)
    }
}

impl fmt::Debug for Verified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verified").field("id", &self.id).field("identity", &self.identity).finish_non_exhaustive()
    }
}

/// What the operator asks of an entry.
pub(super) struct Policy {
    pub(super) publishers: Option<Vec<String>>,
    pub(super) attestations: Vec<String>,
    pub(super) bundles: BTreeMap<String, Vec<Value>>,
}

type Keys = Result<Vec<Value>, String>;

/// Verifies the hits of one search. It fetches each publisher's keys once, and no key outlives it.
pub(super) struct Verifier<'a> {
    policy: &'a Policy,
    keys: Mutex<HashMap<KeysOf, Arc<OnceCell<Keys>>>>,
}

/// An identity with the route to it: what one route cannot reach, another may.
type KeysOf = (String, bool, Option<url::Origin>);

impl<'a> Verifier<'a> {
    pub(super) fn new(policy: &'a Policy) -> Self {
        Self { policy, keys: Mutex::default() }
    }

    /// Verifies `entry` by `deadline`. A check that is cut short has failed.
    pub(super) async fn verify(
        &self,
        entry: &Value,
        route: &Route,
        deadline: tokio::time::Instant,
    ) -> Result<Verified, Refused> {
        let mut check = Check::Publisher;
        let outcome = tokio::time::timeout_at(deadline, self.run(entry, route, &mut check)).await;
        let outcome = outcome.unwrap_or_else(|_| Err("the publisher did not answer in time".to_owned()));
        outcome.map_err(|why| Refused { check, why })
    }

    async fn run(&self, entry: &Value, route: &Route, check: &mut Check) -> Result<Verified, String> {
        let id = text(&entry["identifier"]);
        let manifest = &entry["trustManifest"];
        let publisher = publisher(id)?;
        let admits = |pattern: &String| pattern_matches(&pattern.to_ascii_lowercase(), &publisher);
        if self.policy.publishers.as_ref().is_some_and(|patterns| !patterns.iter().any(admits)) {
            return Err(format!("`ard.publishers` does not list {publisher}"));
        }

        *check = Check::Identity;
        let identity =
            Identity::parse(manifest["identity"].as_str().ok_or("it has no trust manifest with an identity")?)?;
        if !identity.is_bound_to(&publisher) {
            return Err(format!("{} does not belong to the publisher's domain, {publisher}", quote(identity.name)));
        }

        *check = Check::Signature;
        let signature = Signature::of(manifest)?;
        *check = Check::Identity;
        let keys = self.keys(&identity, route).await?;
        *check = Check::Signature;
        signature.verify(identity.name, &keys)?;

        *check = Check::Provenance;
        let link = items(&manifest["provenance"])
            .iter()
            .find(|link| link["relation"] == "publishedFrom" && link["sourceId"] == id);
        let link = link
            .ok_or("the trust manifest has no `publishedFrom` link to this identifier, so it may be another entry's")?;

        *check = Check::Attestations;
        for required in &self.policy.attestations {
            attested(manifest, required, route).await?;
        }

        *check = Check::Digest;
        let claimed = link["sourceDigest"].as_str().ok_or("the provenance link has no `sourceDigest`")?;
        let artifact = match (&entry["url"], &entry["data"]) {
            (Value::String(url), Value::Null) => route.fetch(url).await?,
            (Value::Null, data @ Value::Object(_)) => canonical(data),
            _ => return Err("an entry must have exactly one of `url` and `data`".to_owned()),
        };
        if !has_digest(&artifact, claimed) {
            return Err(format!("the artifact is {}, but {} was signed", digest(&artifact), quote(claimed)));
        }
        Ok(Verified {
            id: id.to_owned(),
            identity: identity.name.to_owned(),
            media_type: text(&entry["type"]).to_owned(),
            url: entry["url"].as_str().map(str::to_owned),
            artifact: artifact.into(),
            route: route.clone(),
        })
    }

    async fn keys(&self, identity: &Identity<'_>, route: &Route) -> Keys {
        let Some(url) = &identity.document else {
            let missing = || format!("`ard.spiffe_bundles` has no bundle for {}", identity.domain);
            return self.policy.bundles.get(&identity.domain).cloned().ok_or_else(missing);
        };
        let key = (identity.name.to_owned(), route.is_local, route.credential.as_ref().map(|(at, _)| at.clone()));
        let cell = self.keys.lock().entry(key).or_default().clone();
        cell.get_or_init(|| identity.fetch_keys(url, route)).await.clone()
    }
}

async fn attested(manifest: &Value, required: &str, route: &Route) -> Result<(), String> {
    let attestation = items(&manifest["attestations"]).iter().find(|attestation| attestation["type"] == required);
    let attestation = attestation.ok_or_else(|| format!("it has no attestation of the type `{required}`"))?;
    match attestation.get("digest") {
        Some(claimed) if !has_digest(&route.fetch(text(&attestation["uri"])).await?, text(claimed)) => {
            Err(format!("the document of the `{required}` attestation does not have its digest"))
        }
        _ => Ok(()),
    }
}
