//! Each check, and what it refuses.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};
use workforce_connect::ard::{Check, Signer, canonical, digest};
use workforce_roster::Config;

use super::site::{SKILL, Site, base64, config, finder, signer};

fn loopback() -> Config {
    let mut config = config(&[]);
    config.network.allow = vec!["loopback".to_owned()];
    config
}

async fn failed(config: &Config, entry: &Value) -> Option<Check> {
    finder(config).verify(entry).await.err().map(|refused| refused.check)
}

fn with(entry: &Value, pointer: &str, value: impl Into<Value>) -> Value {
    let mut entry = entry.clone();
    *entry.pointer_mut(pointer).unwrap() = value.into();
    entry
}

fn published(identifier: &str, identity: &str) -> Value {
    json!({"identifier": identifier, "data": {}, "trustManifest": signer().trust_manifest(identity, identifier, b"{}")})
}

#[tokio::test]
async fn each_change_to_a_signed_entry_fails_its_own_check() {
    let site = Site::start().await;
    let (good, other) =
        (site.inline("a", SKILL, json!({"b": 1, "a": 2})), site.inline("b", SKILL, json!({"b": 1, "a": 2})));
    assert_eq!(finder(&loopback()).verify(&good).await.unwrap().artifact(), br#"{"a":2,"b":1}"#);

    let signature = "/trustManifest/signature";
    let jws =
        |algorithm: &str, bytes: &[u8]| format!("{}..{}", base64(json!({"alg": algorithm}).to_string()), base64(bytes));
    let stranger = Signer::from_key(&"07".repeat(32)).unwrap().sign(&site.did, &good["trustManifest"]);
    let mut both = good.clone();
    both["url"] = site.put("/both", "{}").into();
    let cases = [
        (with(&good, "/identifier", "a"), Check::Publisher),
        (with(&good, "/identifier", "urn:air:127.0.0.1:a"), Check::Publisher),
        (with(&good, "/identifier", "urn:air:acme.test:a"), Check::Identity),
        (with(&good, "/trustManifest", Value::Null), Check::Identity),
        (with(&good, "/trustManifest/identityType", "other"), Check::Signature),
        (with(&good, signature, Value::Null), Check::Signature),
        (with(&good, signature, jws("none", b"")), Check::Signature),
        (with(&good, signature, jws("HS256", &[0; 32])), Check::Signature),
        (with(&good, signature, jws("ES256", &[0; 64])), Check::Signature),
        (with(&good, signature, stranger), Check::Signature),
        (with(&good, signature, other["trustManifest"]["signature"].clone()), Check::Signature),
        (with(&good, "/trustManifest", other["trustManifest"].clone()), Check::Provenance),
        (with(&good, "/data/a", 3), Check::Digest),
        (both, Check::Digest),
    ];
    for (entry, check) in cases {
        assert_eq!(failed(&loopback(), &with(&entry, "/score", 100)).await, Some(check), "{entry}");
    }
}

#[tokio::test]
async fn the_bytes_that_were_verified_are_the_ones_used() {
    let site = Site::start().await;
    let entry = site.hosted("a", SKILL, "Signed.");
    let verified = site.verified(entry.clone()).await;
    site.put("/files/a", "Changed.");
    assert_eq!(verified.connect().await.unwrap().instructions(), Some("Signed."));
    assert_eq!(failed(&loopback(), &entry).await, Some(Check::Digest));
}

#[tokio::test]
async fn loopback_is_not_contacted_unless_it_is_allowed() {
    let site = Site::start().await;
    assert_eq!(failed(&config(&[]), &site.hosted("a", SKILL, "A.")).await, Some(Check::Identity));
    assert!(site.requests("/").is_empty());
}

#[tokio::test]
async fn an_identity_must_belong_to_the_publisher() {
    let site = Site::start().await;
    let cases = [
        ("acme.test", "acme.test", None),
        ("acme.test", "keys.acme.test", None),
        ("acme.test", "notacme.test", Some(Check::Identity)),
        ("shop.acme.test", "acme.test", Some(Check::Identity)),
        ("test", "acme.test", Some(Check::Identity)),
    ];
    for (publisher, domain, expected) in cases {
        let (mut config, did) = (config(&[]), format!("did:web:{domain}"));
        config.network.resolve.insert(domain.to_owned(), site.origin.clone());
        site.put("/.well-known/did.json", signer().did_document(&did).to_string());
        assert_eq!(
            failed(&config, &published(&format!("urn:ai:{publisher}:a"), &did)).await,
            expected,
            "{publisher} {domain}"
        );
    }
}

#[tokio::test]
async fn keys_come_only_from_the_identitys_own_document() {
    let (site, other) = (Site::start().await, Site::start().await);
    let (entry, path) = (site.inline("a", SKILL, json!({})), "/.well-known/did.json");
    let document = signer().did_document(&site.did);
    site.put(path, with(&document, "/assertionMethod", json!([])).to_string());
    assert_eq!(failed(&loopback(), &entry).await, Some(Check::Signature));
    site.put(path, signer().did_document(&other.did).to_string());
    assert_eq!(failed(&loopback(), &entry).await, Some(Check::Identity));
    site.content().redirects.insert(path.to_owned(), other.put(path, document.to_string()));
    assert_eq!(failed(&loopback(), &entry).await, Some(Check::Identity));
}

#[tokio::test]
async fn es256_verifies_against_a_key_set_and_a_spiffe_bundle() {
    let (site, folder) = (Site::start().await, tempfile::tempdir().unwrap());
    let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
    let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
    let keys =
        json!({"keys": [{"kty": "EC", "crv": "P-256", "kid": "one", "x": base64(x), "y": base64(y)}]}).to_string();
    let signed = |identity: &str| {
        let mut entry = published("urn:air:acme.test:a", identity);
        entry["trustManifest"].as_object_mut().unwrap().remove("signature");
        let header = base64(r#"{"alg":"ES256","kid":"one"}"#);
        let input = format!("{header}.{}", base64(canonical(&entry["trustManifest"])));
        let signature = pair.sign(&SystemRandom::new(), input.as_bytes()).unwrap();
        entry["trustManifest"]["signature"] = format!("{header}..{}", base64(signature)).into();
        entry
    };
    let mut config = config(&[]);
    config.network.resolve.insert("acme.test".to_owned(), site.origin.clone());
    site.put("/keys.json", keys.clone());
    assert_eq!(failed(&config, &signed("https://acme.test/keys.json")).await, None);

    assert_eq!(failed(&config, &signed("spiffe://acme.test/agent")).await, Some(Check::Identity));
    std::fs::write(folder.path().join("bundle.json"), keys).unwrap();
    config.ard.spiffe_bundles.insert("acme.test".to_owned(), folder.path().join("bundle.json"));
    assert_eq!(failed(&config, &signed("spiffe://acme.test/agent")).await, None);
    assert_eq!(
        failed(&config, &published("urn:air:acme.test:a", "spiffe://acme.test/agent")).await,
        Some(Check::Signature)
    );
}

#[tokio::test]
async fn the_operator_requires_publishers_and_attestations() {
    let site = Site::start().await;
    let (mut config, mut entry) = (loopback(), site.inline("a", SKILL, json!({})));
    config.ard.attestations = vec!["SOC2".to_owned()];
    assert_eq!(failed(&config, &entry).await, Some(Check::Attestations));

    entry["trustManifest"]["attestations"] =
        json!([{"type": "SOC2", "uri": site.put("/report", "ok"), "digest": digest(b"ok")}]);
    assert_eq!(failed(&config, &entry).await, Some(Check::Signature));
    entry["trustManifest"]["signature"] = signer().sign(&site.did, &entry["trustManifest"]).into();
    assert_eq!(failed(&config, &entry).await, None);
    site.put("/report", "changed");
    assert_eq!(failed(&config, &entry).await, Some(Check::Attestations));

    config.ard.publishers = Some(vec!["*.acme.test".to_owned()]);
    assert_eq!(failed(&config, &entry).await, Some(Check::Publisher));
}
