//! The digests that name definitions and texts.

use serde_json::Value;
use sha2::{Digest, Sha256};

/// `sha256:<hex>` of the value's canonical JSON (RFC 8785), so the order of keys does not count.
pub fn digest(value: &Value) -> String {
    // Only a non-finite number has no canonical form, and a `Value` cannot hold one.
    let canonical = serde_json_canonicalizer::to_vec(value).unwrap_or_else(|_| value.to_string().into_bytes());
    digest_of_bytes(&canonical)
}

/// `sha256:<hex>` of the bytes.
pub fn digest_of_bytes(bytes: &[u8]) -> String {
    let nibbles = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    "sha256:".chars().chain(nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16))).collect()
}

/// A file's text from its parts. It is the same however the file's ends of lines and blank edges were saved.
pub(super) fn file_text(front_matter: &str, body: &str) -> String {
    format!("---\n{front_matter}---\n{body}\n")
}
