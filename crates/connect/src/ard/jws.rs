//! Canonical JSON, digests, and detached JSON Web Signatures.

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED, ED25519, UnparsedPublicKey, VerificationAlgorithm};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::{quote, text};

/// `value` in the canonical form of RFC 8785. An inline `data` artifact is digested in this form.
pub fn canonical(value: &Value) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(value).expect("a JSON value has text keys and finite numbers")
}

/// `sha256:<lowercase hex>` of `bytes`.
pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex(&Sha256::digest(bytes)))
}

/// Whether `bytes` have the digest `claimed`. A weak or unknown hash never matches.
pub(super) fn has_digest(bytes: &[u8], claimed: &str) -> bool {
    match claimed.split_once(':') {
        Some(("sha256", value)) => value == hex(&Sha256::digest(bytes)),
        Some(("sha384", value)) => value == hex(&Sha384::digest(bytes)),
        Some(("sha512", value)) => value == hex(&Sha512::digest(bytes)),
        _ => false,
    }
}

fn hex(bytes: &[u8]) -> String {
    hex::encode(bytes)
}

pub(super) fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

pub(super) fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).ok()
}

/// The bytes that the signature of `manifest` covers, under the encoded `header`.
pub(super) fn signing_input(header: &str, manifest: &Value) -> String {
    let mut unsigned = manifest.clone();
    if let Some(fields) = unsigned.as_object_mut() {
        fields.remove("signature");
    }
    format!("{header}.{}", encode(canonical(&unsigned)))
}

/// A manifest's signature, read but not yet checked.
pub(super) struct Signature {
    header: Value,
    input: String,
    bytes: Vec<u8>,
}

impl Signature {
    pub(super) fn of(manifest: &Value) -> Result<Signature, String> {
        let jws = manifest["signature"].as_str().ok_or("the trust manifest is not signed")?;
        let malformed = "the signature is not a detached JWS";
        let (encoded, bytes) = jws.split_once("..").ok_or(malformed)?;
        let header: Value = decode(encoded).and_then(|json| serde_json::from_slice(&json).ok()).ok_or(malformed)?;
        if !matches!(text(&header["alg"]), "EdDSA" | "Ed25519" | "ES256") {
            return Err(format!("its algorithm is {}, and only EdDSA and ES256 count", quote(text(&header["alg"]))));
        }
        if header.get("crit").is_some() {
            return Err("the signature depends on a JWS extension, and none is supported".to_owned());
        }
        Ok(Signature { header, input: signing_input(encoded, manifest), bytes: decode(bytes).ok_or(malformed)? })
    }

    /// Checks it against the JWKs of `identity`. A key that the header itself carries is never looked at.
    pub(super) fn verify(&self, identity: &str, keys: &[Value]) -> Result<(), String> {
        let relative = |id: &str| id.strip_prefix(identity).unwrap_or(id).trim_start_matches('#').to_owned();
        let wanted = self.header["kid"].as_str().map(relative);
        let named: Vec<&Value> =
            keys.iter().filter(|key| wanted.as_ref().is_none_or(|id| *id == relative(text(&key["kid"])))).collect();
        if named.iter().any(|key| self.is_by(key).is_some()) {
            Ok(())
        } else if named.is_empty() {
            Err(format!("{} has no key {}", quote(identity), quote(text(&self.header["kid"]))))
        } else {
            Err(format!("no key of {} signed this trust manifest as it stands", quote(identity)))
        }
    }

    fn is_by(&self, jwk: &Value) -> Option<()> {
        let part = |name: &str| decode(text(&jwk[name])).filter(|bytes| bytes.len() == 32);
        let (algorithm, key): (&dyn VerificationAlgorithm, _) =
            match (text(&self.header["alg"]), text(&jwk["kty"]), text(&jwk["crv"])) {
                ("EdDSA" | "Ed25519", "OKP", "Ed25519") => (&ED25519, part("x")?),
                ("ES256", "EC", "P-256") => (&ECDSA_P256_SHA256_FIXED, [vec![4], part("x")?, part("y")?].concat()),
                _ => return None,
            };
        UnparsedPublicKey::new(algorithm, key).verify(self.input.as_bytes(), &self.bytes).ok()
    }
}
