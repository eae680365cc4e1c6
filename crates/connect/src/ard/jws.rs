//! Canonical JSON, digests, and detached JSON Web Signatures.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// `value` in the canonical form of RFC 8785. An inline `data` artifact is digested in this form.
pub fn canonical(value: &Value) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(value).expect("a JSON value has text keys and finite numbers")
}

/// `sha256:<lowercase hex>` of `bytes`.
pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex(&Sha256::digest(bytes)))
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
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
