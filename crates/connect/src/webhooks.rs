//! Signatures of webhooks, as Standard Webhooks and GitHub make them, and posting one.

use std::time::Duration;

use aws_lc_rs::{digest, hmac};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use reqwest::header::{CONTENT_TYPE, HeaderMap};

use crate::net::configured_client;

/// How far a delivery's time may be from ours, as in the official libraries.
const TOLERANCE_SECONDS: u64 = 300;
const TIMEOUT: Duration = Duration::from_secs(10);

/// A secret of Standard Webhooks is base64, after an optional prefix. Any other text is taken as it is.
fn standard_key(secret: &str) -> hmac::Key {
    let decoded = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret));
    let decoded = decoded.ok().filter(|key| !key.is_empty());
    hmac::Key::new(hmac::HMAC_SHA256, decoded.as_deref().unwrap_or(secret.as_bytes()))
}

fn signed_content(id: &str, timestamp: &str, body: &[u8]) -> Vec<u8> {
    [id.as_bytes(), timestamp.as_bytes(), body].join(&b'.')
}

/// Checks a delivery's signature in constant time, and gives its id.
pub fn verify(secret: &str, headers: &HeaderMap, body: &[u8], now: Timestamp) -> Result<String, &'static str> {
    const WRONG: &str = "the signature does not match the body and the secret";
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());

    if let Some(signature) = header("x-hub-signature-256") {
        let tag = signature.strip_prefix("sha256=").and_then(|tag| hex::decode(tag).ok()).ok_or(WRONG)?;
        hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body, &tag).map_err(|_| WRONG)?;
        let of_body = || hex::encode(digest::digest(&digest::SHA256, body));
        return Ok(header("x-github-delivery").map_or_else(of_body, str::to_owned));
    }

    let [Some(id), Some(timestamp), Some(signatures)] =
        ["webhook-id", "webhook-timestamp", "webhook-signature"].map(header)
    else {
        return Err(
            "sign it with `X-Hub-Signature-256`, or with `webhook-id`, `webhook-timestamp` and `webhook-signature`",
        );
    };
    if !timestamp.parse::<i64>().is_ok_and(|sent| sent.abs_diff(now.as_second()) <= TOLERANCE_SECONDS) {
        return Err("`webhook-timestamp` is more than five minutes from the server's time");
    }
    let expected = hmac::sign(&standard_key(secret), &signed_content(id, timestamp, body));
    let mut tags = signatures.split(' ').filter_map(|it| BASE64_STANDARD.decode(it.strip_prefix("v1,")?).ok());
    let matches = tags.any(|tag| aws_lc_rs::constant_time::verify_slices_are_equal(&tag, expected.as_ref()).is_ok());
    matches.then(|| id.to_owned()).ok_or(WRONG)
}

/// Posts the JSON `body`, signed if there is a `secret`. The error never holds the address, which is a secret too.
pub async fn post(url: &str, secret: Option<&str>, id: &str, body: String) -> Result<(), String> {
    let timestamp = Timestamp::now().as_second().to_string();
    let mut request = configured_client().post(url).timeout(TIMEOUT).header(CONTENT_TYPE, "application/json");
    request = request.header("webhook-id", id).header("webhook-timestamp", &timestamp);
    if let Some(secret) = secret {
        let tag = hmac::sign(&standard_key(secret), &signed_content(id, &timestamp, body.as_bytes()));
        request = request.header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(tag)));
    }
    match request.body(body).send().await {
        Ok(response) if response.status().is_success() => Ok(()),
        Ok(response) => Err(format!("the receiver answered {}", response.status())),
        Err(error) => Err(crate::net::describe(&error.without_url())),
    }
}
