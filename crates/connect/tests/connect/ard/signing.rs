//! Keys and signatures.

use aws_lc_rs::signature::Ed25519KeyPair;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use workforce_connect::ard::Signer;

use super::site::{SEED, base64};

const PUBLIC: &str = "A6EHv_POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg";
const JWS: &str = "eyJhbGciOiJFZERTQSIsImtpZCI6ImRpZDp3ZWI6YWdlbnQudGVzdCNrMSJ9..sHpSAbFjGt_MSWRpIrwdDu_b7NuIhpLPoJSjmziig0fqTvs1qj-cFXW0o-nZpftU99NbD1wVKziqPRoBYg12Bg";

#[test]
fn every_form_of_a_key_gives_the_known_signature() {
    let seed: Vec<u8> = (0..32).collect();
    let der = Ed25519KeyPair::from_seed_unchecked(&seed).unwrap().to_pkcs8v1().unwrap();
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", STANDARD.encode(der.as_ref()));
    let jwk = json!({"kty": "OKP", "crv": "Ed25519", "d": base64(&seed), "x": PUBLIC}).to_string();
    for key in [SEED.to_owned(), STANDARD.encode(&seed), base64(&seed), pem, jwk] {
        let (signer, did) = (Signer::from_key(&key).unwrap(), "did:web:agent.test");
        assert_eq!(signer.sign(did, &json!({"identityType": "did", "identity": did})), JWS);
        assert_eq!(signer.did_document(did)["verificationMethod"][0]["publicKeyJwk"]["x"], PUBLIC);
    }
}

#[test]
fn a_wrong_key_is_not_quoted() {
    for key in
        ["secret", "{\"d\": secret}", "-----BEGIN PRIVATE KEY-----secret-----END PRIVATE KEY-----", &"é".repeat(32)]
    {
        let error = Signer::from_key(key).err().unwrap();
        assert!(error.starts_with("the signing key is not") && !error.contains("secret"), "{error}");
    }
}
