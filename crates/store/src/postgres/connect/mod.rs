//! How to reach the server. The URL and the `PG*` variables mean what they do to libpq, PostgreSQL's own client.
//!
//! One default differs: with no `sslmode`, a server on another machine has its certificate verified.

mod certificates;
mod parameters;
mod relay;

use std::net::IpAddr;
use std::time::Duration;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use workforce_core::store::{StoreResult, store_error};

use self::certificates::{Authority, Identity};
use self::parameters::{Parameter, refuse_unsupported};
use self::relay::Relay;
pub(super) use self::relay::TLS_FAILED;
use crate::DatabaseUrl;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// The ways to a server that the settings allow.
pub(super) struct Route {
    pub(super) first: PgConnectOptions,
    /// What `allow` and `prefer` try when the first way is turned down.
    pub(super) fallback: Option<PgConnectOptions>,
    pub(super) timeout: Duration,
    /// It serves connections for as long as it is kept.
    _relay: Option<Relay>,
}

impl Route {
    /// Reads the settings and the files that they name. This connects to nothing.
    pub(super) fn new(url: &DatabaseUrl) -> StoreResult<Self> {
        refuse_unsupported()?;
        let given_mode = Parameter::find(url, "sslmode").map(|mode| mode.ssl_mode()).transpose()?;
        let hostaddr: Option<IpAddr> = Parameter::parse(url, "hostaddr", "an IP address")?;
        // sqlx would take a misspelt PGPORT for 5432.
        Parameter::parse::<u16>(url, "port", "a port's number")?;
        let timeout = match Parameter::parse::<i32>(url, "connect_timeout", "a whole number of seconds")? {
            None => DEFAULT_TIMEOUT,
            Some(..=0) => Duration::from_secs(u32::MAX.into()),
            Some(seconds) => Duration::from_secs(seconds.unsigned_abs().into()),
        };

        let mut options = session_options(url)?;
        let has_host = url.url.has_host() || Parameter::find(url, "host").is_some();
        if let Some(address) = hostaddr.filter(|_| !has_host) {
            options = options.host(&address.to_string());
        }
        let clear = options.clone().ssl_mode(PgSslMode::Disable);
        // libpq never uses TLS on a Unix socket, whatever the mode.
        let is_socket = options.get_socket().is_some() || options.get_host().starts_with('/');
        let authority = Parameter::find(url, "sslrootcert");
        let names_system = authority.is_some_and(|authority| authority.value == "system");
        let mode = match given_mode {
            Some(mode) => mode,
            None if (is_socket || is_loopback(&options, hostaddr)) && !names_system => PgSslMode::Prefer,
            None => PgSslMode::VerifyFull,
        };
        let checks_name = matches!(mode, PgSslMode::VerifyFull);
        // Anyone can get a certificate from a public authority, so only the name in it proves anything.
        if names_system && !checks_name {
            return Err(store_error("`sslrootcert=system` needs `sslmode=verify-full`"));
        }
        if is_socket || matches!(mode, PgSslMode::Disable) {
            return Ok(Self { first: clear, fallback: None, timeout, _relay: None });
        }
        if checks_name && hostaddr.is_some() && !has_host {
            return Err(store_error("`hostaddr` gives no name to verify the certificate by; add `host=NAME`"));
        }

        let identity = Identity::load(url)?;
        let must_verify = matches!(given_mode, Some(PgSslMode::VerifyCa | PgSslMode::VerifyFull));
        let authority = if names_system { None } else { Authority::load(url, must_verify)? };
        let (encrypted, relay) = match authority {
            Some(authority) => {
                let config = authority.client_config(checks_name, identity)?;
                let relay = Relay::start(&options, hostaddr, config, timeout)?;
                (clear.clone().socket(relay.folder()), Some(relay))
            }
            None => (with_own_tls(options, checks_name, identity), None),
        };
        let (first, fallback) = match mode {
            PgSslMode::Allow => (clear, Some(encrypted)),
            PgSslMode::Prefer => (encrypted, Some(clear)),
            _ => (encrypted, None),
        };
        Ok(Self { first, fallback, timeout, _relay: relay })
    }
}

/// All but TLS. sqlx fills in what the URL leaves out, from the variables and the password file.
fn session_options(url: &DatabaseUrl) -> StoreResult<PgConnectOptions> {
    let mut options = PgConnectOptions::from_url(&url.url).map_err(|error| store_error(error.to_string()))?;
    if let Some(password) = url.password() {
        options = options.password(password);
    }
    if options.get_application_name().is_none() {
        options = options.application_name("workforce");
    }
    // PgBouncer refuses this startup parameter, and numbers are read in binary anyway.
    Ok(options.extra_float_digits(None).disable_statement_logging())
}

/// sqlx's own TLS, which verifies against the system's authorities or not at all.
fn with_own_tls(options: PgConnectOptions, verifies: bool, identity: Option<Identity>) -> PgConnectOptions {
    let mode = if verifies { PgSslMode::VerifyFull } else { PgSslMode::Require };
    // sqlx would take `system` for the name of a file.
    let options = options.ssl_mode(mode).ssl_root_cert_from_pem(Vec::new());
    match identity {
        Some(identity) => options.ssl_client_cert_from_pem(identity.certificate).ssl_client_key_from_pem(identity.key),
        None => options,
    }
}

/// The host's name, or its address with no brackets.
fn host(options: &PgConnectOptions) -> &str {
    options.get_host().trim_matches(['[', ']'])
}

/// No name is looked up for this, since whoever can answer for a name could then turn verification off.
fn is_loopback(options: &PgConnectOptions, hostaddr: Option<IpAddr>) -> bool {
    let is_own = |address: IpAddr| address.to_canonical().is_loopback();
    let host = host(options);
    (host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(is_own)) && hostaddr.is_none_or(is_own)
}
