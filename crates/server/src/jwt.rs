//! Sign-in by JWT: checking a token against its issuer's keys.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Header, Validation};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use url::Url;
use workforce_connect::net::{MAX_BODY_BYTES, configured_client, describe, read_body, redacted};
use workforce_roster::{AuthSettings, Claim};

use crate::problem::{ApiResult, Problem};
use crate::role::SignedIn;
use crate::shared::is_loopback;

/// How long keys are used before they are read again, and so how long one that was withdrawn still opens.
const KEYS_LAST: Duration = Duration::from_secs(300);
/// The least time between two reads, however many tokens name keys that do not exist.
const BETWEEN_READS: Duration = Duration::from_secs(1);
const READ_TIMEOUT: Duration = Duration::from_secs(5);
/// How far the issuer's clock may be from ours.
const LEEWAY_SECONDS: u64 = 5;

struct Key {
    id: Option<String>,
    key: DecodingKey,
    /// The one that the key names, or else all of its kind. A token only chooses among these.
    algorithms: Vec<Algorithm>,
}

/// One reading of an issuer's keys.
struct KeySet {
    settings: AuthSettings,
    /// When the reading began.
    at: Instant,
    keys: Result<Vec<Key>, String>,
}

/// The keys of the issuer in the settings.
#[derive(Default)]
pub(crate) struct Issuer {
    /// The last reading that succeeded.
    good: Mutex<Option<Arc<KeySet>>>,
    /// The last reading. It is locked while the next is made, so requests that wait together share one.
    latest: tokio::sync::Mutex<Option<Arc<KeySet>>>,
}

/// Whether `token` has the form of a JWT, and so is not one of our own tokens.
pub(crate) fn is_jwt(token: &str) -> bool {
    token.split('.').count() == 3
}

fn refused(why: &str) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, format!("the token is refused: {why}"))
}

impl Issuer {
    /// The person that `token` names. `project` is where a file of keys is.
    pub(crate) async fn sign_in(&self, token: &str, settings: &AuthSettings, project: &Path) -> ApiResult<SignedIn> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| refused("it is not a signed JWT"))?;
        let is_usable = |set: &Arc<KeySet>| {
            set.settings == *settings && set.at.elapsed() < KEYS_LAST && set.candidates(&header).next().is_some()
        };
        let known = self.good.lock().clone().filter(is_usable);
        let set = match known {
            Some(set) => set,
            None => self.read(settings, project).await,
        };
        if let Err(why) = &set.keys {
            tracing::error!("the keys of the issuer cannot be had: {why}");
            return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the issuer's keys cannot be had; try again"));
        }
        let mut validation = Validation::new(header.alg);
        validation.leeway = LEEWAY_SECONDS;
        validation.validate_nbf = true;
        validation.set_issuer(&[&settings.issuer]);
        validation.set_audience(&[&settings.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        let mut why = "no key of the issuer has signed it".to_owned();
        for key in set.candidates(&header) {
            match jsonwebtoken::decode::<Value>(token, &key.key, &validation) {
                Ok(checked) => return person_of(&checked.claims, settings),
                Err(error) => why = explain(error.kind()).unwrap_or(why),
            }
        }
        Err(refused(&why))
    }

    /// A reading that began after this call did.
    async fn read(&self, settings: &AuthSettings, project: &Path) -> Arc<KeySet> {
        let asked = Instant::now();
        let mut latest = self.latest.lock().await;
        if let Some(last) = latest.as_ref().filter(|last| last.settings == *settings) {
            if last.at >= asked {
                return last.clone();
            }
            tokio::time::sleep(BETWEEN_READS.saturating_sub(last.at.elapsed())).await;
        }
        let at = Instant::now();
        let set = Arc::new(KeySet { settings: settings.clone(), at, keys: read_keys(settings, project).await });
        if set.keys.is_ok() {
            *self.good.lock() = Some(set.clone());
        }
        latest.insert(set).clone()
    }
}

impl KeySet {
    fn candidates<'a>(&'a self, header: &'a Header) -> impl Iterator<Item = &'a Key> {
        let fits = |key: &&Key| key.algorithms.contains(&header.alg) && (header.kid.is_none() || key.id == header.kid);
        self.keys.iter().flatten().filter(fits)
    }
}

fn explain(error: &ErrorKind) -> Option<String> {
    Some(match error {
        ErrorKind::ExpiredSignature => "it has expired".to_owned(),
        ErrorKind::ImmatureSignature => "it is not valid yet".to_owned(),
        ErrorKind::InvalidIssuer => "it is from another issuer".to_owned(),
        ErrorKind::InvalidAudience => "it is for another audience".to_owned(),
        ErrorKind::MissingRequiredClaim(claim) => format!("it lacks `{claim}`"),
        _ => return None,
    })
}

fn person_of(claims: &Value, settings: &AuthSettings) -> ApiResult<SignedIn> {
    let subject = claims["sub"].as_str().ok_or_else(|| refused("it lacks `sub`"))?;
    let is_approver = settings.approvers.as_ref().is_some_and(|claim| holds(claims, claim));
    Ok(if is_approver { SignedIn::approver(subject) } else { SignedIn::user(subject) })
}

fn holds(claims: &Value, Claim { claim, value }: &Claim) -> bool {
    // A claim's own name may hold dots, as an address does.
    match claims.get(claim).unwrap_or_else(|| claim.split('.').fold(claims, |inner, name| &inner[name])) {
        Value::Array(items) => items.iter().any(|item| item == value.as_str()),
        // Only the scopes are a list in one string. In any other claim, `assistant manager` is not `manager`.
        Value::String(scopes) if matches!(claim.as_str(), "scope" | "scp") => scopes.split(' ').any(|it| it == value),
        Value::String(text) => text == value,
        Value::Bool(flag) => value.parse() == Ok(*flag),
        _ => false,
    }
}

async fn read_keys(settings: &AuthSettings, project: &Path) -> Result<Vec<Key>, String> {
    let set = match &settings.jwks {
        Some(address) if address.contains("://") => fetch(address).await?,
        Some(file) => {
            let bytes = tokio::fs::read(project.join(file)).await.map_err(|error| format!("{file}: {error}"))?;
            let text = workforce_roster::decode(&bytes).map_err(|error| format!("{file} {error}"))?;
            serde_json::from_str(&text).map_err(|error| format!("{file} is not JSON: {error}"))?
        }
        None => {
            let discovery =
                fetch(&format!("{}/.well-known/openid-configuration", settings.issuer.trim_end_matches('/'))).await?;
            fetch(discovery["jwks_uri"].as_str().ok_or("the issuer's discovery document has no `jwks_uri`")?).await?
        }
    };
    // A key of a kind that we cannot use must not keep the others out.
    Ok(set["keys"].as_array().ok_or("the key set has no list of `keys`")?.iter().filter_map(key_of).collect())
}

fn key_of(json: &Value) -> Option<Key> {
    let jwk = Jwk::deserialize(json).ok()?;
    let is_for_signing = jwk.common.public_key_use.as_ref().is_none_or(|purpose| *purpose == PublicKeyUse::Signature);
    // A shared secret in a set that anyone can read would let anyone sign.
    let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| is_for_signing && key.family() != AlgorithmFamily::Hmac)?;
    let algorithms = match jwk.common.key_algorithm {
        Some(named) => vec![Algorithm::try_from(named).ok()?],
        None => key.family().algorithms().to_vec(),
    };
    Some(Key { id: jwk.common.key_id, key, algorithms })
}

async fn fetch(address: &str) -> Result<Value, String> {
    let url = Url::parse(address).map_err(|error| format!("the address of the keys is not valid: {error}"))?;
    let shown = redacted(&url);
    if url.scheme() != "https" && !url.host_str().is_some_and(is_loopback) {
        return Err(format!("{shown} is not https, so its keys could be forged on the way"));
    }
    let sent = configured_client().get(url).timeout(READ_TIMEOUT).send().await;
    let response = sent.and_then(|response| response.error_for_status()).map_err(|error| describe(&error))?;
    serde_json::from_slice(&read_body(response, MAX_BODY_BYTES).await?)
        .map_err(|_| format!("{shown} did not answer in JSON"))
}
