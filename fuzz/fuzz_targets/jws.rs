//! A signed trust manifest verifies, and no change to it or to its signature does.
#![no_main]

#[allow(dead_code)]
#[path = "../../crates/connect/src/ard/jws.rs"]
mod jws;
#[path = "../../crates/connect/src/ard/signer.rs"]
mod signer;

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use workforce_fuzz::{quote, text};

use crate::jws::{Signature, encode};
use crate::signer::Signer;

const DID: &str = "did:web:a.example";

static SIGNER: LazyLock<Signer> = LazyLock::new(|| Signer::from_key(&"07".repeat(32)).unwrap());
static SIGNED: LazyLock<Value> = LazyLock::new(|| SIGNER.trust_manifest(DID, "urn:air:a.example:x", b"x"));

fn verifies(manifest: &Value) -> bool {
    let mut key = SIGNER.did_document(DID)["verificationMethod"][0]["publicKeyJwk"].take();
    key["kid"] = "k1".into();
    let other = json!({"kty": "EC", "crv": "P-256", "x": key["x"], "y": key["x"]});
    Signature::of(manifest).and_then(|signature| signature.verify(DID, &[other, key])).is_ok()
}

fuzz_target!(|input: (u16, u8, &str)| {
    let (at, length, text) = input;
    assert!(!Signer::from_key(text).is_err_and(|refusal| text.contains('§') && refusal.contains(text)));

    let mut spliced = SIGNED.to_string();
    let start = usize::from(at) % spliced.len();
    spliced.replace_range(start..spliced.len().min(start + usize::from(length)), text);
    if let Ok(manifest) = serde_json::from_str::<Value>(&spliced) {
        assert_eq!(verifies(&manifest), manifest == *SIGNED, "{spliced}");
    }

    // Mutation cannot find its way through base64 to a header.
    let mut reheaded = SIGNED.clone();
    let (_, signature) = SIGNED["signature"].as_str().unwrap().split_once("..").unwrap();
    reheaded["signature"] = format!("{}..{}", encode(text), if length == 0 { "" } else { signature }).into();
    assert_eq!(verifies(&reheaded), reheaded == *SIGNED, "{reheaded}");

    if let Ok(claim) = serde_json::from_str::<Value>(text) {
        let mut manifest = json!({"claim": claim});
        manifest["signature"] = SIGNER.sign(DID, &manifest).into();
        assert!(verifies(&serde_json::from_str(&format!("{manifest:#}")).unwrap()), "{manifest}");
    }
});
