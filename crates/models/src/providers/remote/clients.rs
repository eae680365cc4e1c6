//! The shared HTTP clients, each made at its first use.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::Url;
use reqwest::redirect::Policy;

use super::failure::root_cause;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEP_ALIVE: Duration = Duration::from_secs(30);

type Slot = OnceLock<Result<reqwest::Client, String>>;

/// One client for each way of connecting, so that only `https` pays for loading the root certificates.
#[derive(Default)]
pub(crate) struct Clients {
    loopback: Slot,
    plain: Slot,
    tls: Slot,
}

impl Clients {
    pub(super) fn get(&self, url: &Url) -> Result<&reqwest::Client, &String> {
        let builder = reqwest::Client::builder;
        let client = if url.scheme() == "https" {
            self.tls.get_or_init(|| build(builder()))
        } else if is_loopback(url) {
            self.loopback.get_or_init(|| build(builder().tls_certs_only([]).no_proxy()))
        } else {
            self.plain.get_or_init(|| build(builder().tls_certs_only([])))
        };
        client.as_ref()
    }
}

fn build(builder: reqwest::ClientBuilder) -> Result<reqwest::Client, String> {
    builder
        .user_agent(concat!("workforce/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .tcp_keepalive(KEEP_ALIVE)
        // reqwest would carry `x-api-key` and the prompt to whichever host a redirect names.
        .redirect(Policy::none())
        .retry(reqwest::retry::never())
        .no_gzip()
        .build()
        .map_err(|error| format!("cannot set up HTTP: {}", root_cause(&error)))
}

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback() || address.is_unspecified())
}
