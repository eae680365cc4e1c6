//! The publisher's side of trust: a key, its DID document, and signed trust manifests.

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use super::jws::{canonical, decode, digest, encode, signing_input};

/// An Ed25519 key that signs trust manifests.
pub struct Signer {
    pair: Ed25519KeyPair,
}

impl Signer {
    /// Reads a key: PKCS#8 PEM, a private JWK, or a 32-byte seed in hex or base64. An error never quotes it.
    pub fn from_key(text: &str) -> Result<Signer, String> {
        let text = text.trim();
        let (pair, wanted) = if text.starts_with("-----") {
            (from_pem(text), "an unencrypted Ed25519 key in PKCS#8 PEM")
        } else if text.starts_with('{') {
            (from_jwk(text), "a private Ed25519 JWK whose `d` and `x` match")
        } else {
            (from_seed(text), "PKCS#8 PEM, a private JWK, or a 32-byte Ed25519 seed in hex or base64")
        };
        pair.map(|pair| Signer { pair }).ok_or_else(|| format!("the signing key is not {wanted}"))
    }

    /// The document that `did` resolves to, which holds the public key.
    pub fn did_document(&self, did: &str) -> Value {
        json!({
            "@context": ["https://www.w3.org/ns/did/v1", "https://w3id.org/security/suites/jws-2020/v1"],
            "id": did,
            "verificationMethod": [{
                "id": key_id(did),
                "type": "JsonWebKey2020",
                "controller": did,
                "publicKeyJwk": {"kty": "OKP", "crv": "Ed25519", "x": encode(self.pair.public_key())},
            }],
            "assertionMethod": [key_id(did)],
        })
    }

    /// A signed trust manifest for one entry. A signature covers only the manifest, so a provenance link in it names
    /// the entry and its artifact: it is then worthless on any other.
    pub fn trust_manifest(&self, did: &str, identifier: &str, artifact: &[u8]) -> Value {
        let link = json!({"relation": "publishedFrom", "sourceId": identifier, "sourceDigest": digest(artifact)});
        let mut manifest = json!({"identity": did, "identityType": "did", "provenance": [link]});
        manifest["signature"] = self.sign(did, &manifest).into();
        manifest
    }

    /// The detached JWS of `manifest`, less any `signature` that it has, by the key in the document of `did`.
    pub fn sign(&self, did: &str, manifest: &Value) -> String {
        let header = encode(canonical(&json!({"alg": "EdDSA", "kid": key_id(did)})));
        format!("{header}..{}", encode(self.pair.sign(signing_input(&header, manifest).as_bytes())))
    }
}

fn key_id(did: &str) -> String {
    format!("{did}#k1")
}

/// Either alphabet, padded or not.
fn any_base64(text: &str) -> Option<Vec<u8>> {
    decode(&text.replace(|c: char| c.is_whitespace() || c == '=', "").replace('+', "-").replace('/', "_"))
}

fn from_pem(text: &str) -> Option<Ed25519KeyPair> {
    let body = text.strip_prefix("-----BEGIN PRIVATE KEY-----")?.strip_suffix("-----END PRIVATE KEY-----")?;
    // An environment file often holds a PEM on one line, with its breaks escaped.
    Ed25519KeyPair::from_pkcs8(&any_base64(&body.replace("\\n", ""))?).ok()
}

fn from_jwk(text: &str) -> Option<Ed25519KeyPair> {
    let jwk = serde_json::from_str::<Value>(text).ok().filter(|jwk| jwk["kty"] == "OKP" && jwk["crv"] == "Ed25519")?;
    Ed25519KeyPair::from_seed_and_public_key(&decode(jwk["d"].as_str()?)?, &decode(jwk["x"].as_str()?)?).ok()
}

fn from_seed(text: &str) -> Option<Ed25519KeyPair> {
    let seed = if text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        (0..64).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).ok()).collect()
    } else {
        any_base64(text)
    };
    Ed25519KeyPair::from_seed_unchecked(&seed.filter(|seed| seed.len() == 32)?).ok()
}
