//! Clients, bounded reads and errors that are safe to show.

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Response};
use url::Url;

/// The most bytes of an HTTP body.
pub const MAX_BODY_BYTES: usize = 4 * 1024 * 1024;

/// The most bytes of a fetched catalog.
pub const MAX_CATALOG_BYTES: usize = 32 * 1024 * 1024;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The shared client for addresses that the operator wrote. It has no guard, so it follows no redirect.
pub fn configured_client() -> Client {
    static CLIENT: LazyLock<Client> = LazyLock::new(|| build(|builder| builder.redirect(Policy::none())));
    CLIENT.clone()
}

pub(super) fn build(configure: impl Fn(ClientBuilder) -> ClientBuilder) -> Client {
    let builder = || {
        let agent = concat!("workforce/", env!("CARGO_PKG_VERSION"));
        configure(Client::builder().connect_timeout(CONNECT_TIMEOUT).referer(false).user_agent(agent))
    };
    // A machine with no root certificates can still speak http; https then fails with its own reason.
    (builder().build())
        .or_else(|_| builder().tls_certs_only([]).build())
        .expect("a client with no root certificates reads nothing from the machine")
}

/// The body of `response`, or an error as soon as it passes `most` bytes.
pub async fn read_body(mut response: Response, most: usize) -> Result<Vec<u8>, String> {
    let too_large = |url: &Url| format!("the answer of {} is larger than the limit of {most} bytes", redacted(url));
    if response.content_length().is_some_and(|length| length > most as u64) {
        return Err(too_large(response.url()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| describe(&error))? {
        if body.len() + chunk.len() > most {
            return Err(too_large(response.url()));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// `url` without its credentials, query and fragment, any of which may hold a secret.
pub fn redacted(url: &Url) -> String {
    match url.host() {
        Some(_) if url.origin().is_tuple() => format!("{}{}", url.origin().ascii_serialization(), url.path()),
        Some(host) => format!("{}://{host}", url.scheme()),
        None => format!("{}:", url.scheme()),
    }
}

/// What went wrong, with its chain of causes, and with no credentials or query of the address.
pub fn describe(error: &reqwest::Error) -> String {
    let place = error.url().map(|url| format!(" to {}", redacted(url))).unwrap_or_default();
    if error.is_timeout() {
        return format!("the request{place} timed out");
    }
    let mut text = format!("the request{place} failed");
    if let Some(status) = error.status() {
        text += &format!(": {status}");
    }
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        // A nested error of the client prints its whole address.
        let said = cause.to_string();
        if !cause.is::<reqwest::Error>() && !said.starts_with("client error") && !text.contains(&said) {
            text += &format!(": {said}");
        }
    }
    text
}
