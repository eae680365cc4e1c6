//! Where Temporal is, and how to reach it.

use std::time::Duration;

use temporalio_client::{ClientTlsOptions, ConnectionOptions, TlsOptions};
use url::Url;
use workforce_core::environment::variable;
use workforce_core::redact::redact;
use workforce_runtime::{Error, Result};

const DEFAULT_PORT: u16 = 7233;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_MAX_STEPS: usize = 256;

/// The settings of a Temporal cluster, for `Builder::cluster`.
#[derive(Clone)]
#[must_use]
pub struct Temporal {
    pub(crate) address: String,
    pub(crate) namespace: String,
    pub(crate) task_queue: String,
    pub(crate) max_steps: usize,
    pub(crate) stands_in: bool,
    /// `None` leaves it to the address and the other settings.
    tls: Option<bool>,
    api_key: Option<String>,
    server_ca: Option<Vec<u8>>,
    server_name: Option<String>,
    client_certificate: Option<(Vec<u8>, Vec<u8>)>,
}

/// The PEM that is in the variable `{stem}_DATA`, or in the file that `{stem}_PATH` names.
fn pem_in(stem: &str) -> Result<Option<Vec<u8>>> {
    match (variable(&format!("{stem}_PATH")), variable(&format!("{stem}_DATA"))) {
        (Some(_), Some(_)) => Err(Error::Invalid(format!("set only one of {stem}_PATH and {stem}_DATA"))),
        // The path is quoted below, and this could be a private key.
        (Some(path), None) if path.contains("-----BEGIN") => {
            Err(Error::Invalid(format!("{stem}_PATH holds PEM text; put that in {stem}_DATA")))
        }
        (Some(path), None) => std::fs::read(&path)
            .map(Some)
            .map_err(|error| Error::Invalid(format!("{stem}_PATH names {path}, which cannot be read: {error}"))),
        (None, data) => Ok(data.map(String::into_bytes)),
    }
}

/// As in Temporal's own clients, any value but these two turns TLS on.
fn is_on(value: &str) -> bool {
    !value.eq_ignore_ascii_case("false") && value != "0"
}

impl Temporal {
    /// The server at `HOST:PORT`, with the namespace `default` and the task queue `workforce`.
    ///
    /// TLS is on if the address starts with `https://`, and also with an API key or a certificate unless it starts
    /// with `http://`.
    pub fn new(address: impl Into<String>) -> Self {
        Self {
            address: address.into(),
            namespace: "default".to_owned(),
            task_queue: "workforce".to_owned(),
            max_steps: DEFAULT_MAX_STEPS,
            stands_in: false,
            tls: None,
            api_key: None,
            server_ca: None,
            server_name: None,
            client_certificate: None,
        }
    }

    /// As [`new`](Self::new), with the other settings from the variables that the `workforce` command reads.
    pub fn from_environment(address: impl Into<String>) -> Result<Self> {
        let [certificate, key] = ["TEMPORAL_TLS_CLIENT_CERT", "TEMPORAL_TLS_CLIENT_KEY"];
        let client_certificate = match (pem_in(certificate)?, pem_in(key)?) {
            (Some(_), None) | (None, Some(_)) => {
                return Err(Error::Invalid(format!(
                    "set both {certificate}_PATH and {key}_PATH, or their _DATA forms"
                )));
            }
            (certificate, key) => certificate.zip(key),
        };
        let not_a_count = |_| Error::Invalid("WORKFORCE_MAX_STEPS must be a number above 0".to_owned());
        let max_steps = variable("WORKFORCE_MAX_STEPS").map(|text| text.parse::<std::num::NonZero<usize>>());
        let plain = Self::new(address);
        Ok(Self {
            namespace: variable("TEMPORAL_NAMESPACE").unwrap_or(plain.namespace),
            task_queue: variable("TEMPORAL_TASK_QUEUE").unwrap_or(plain.task_queue),
            max_steps: max_steps.transpose().map_err(not_a_count)?.map_or(plain.max_steps, usize::from),
            // The host is verified all the same, as it is by Temporal's Rust client.
            tls: variable("TEMPORAL_TLS")
                .map(|value| is_on(&value))
                .or(variable("TEMPORAL_TLS_DISABLE_HOST_VERIFICATION").map(|_| true)),
            api_key: variable("TEMPORAL_API_KEY"),
            server_ca: pem_in("TEMPORAL_TLS_SERVER_CA_CERT")?,
            server_name: variable("TEMPORAL_TLS_SERVER_NAME"),
            client_certificate,
            ..plain
        })
    }

    /// Sets the namespace, which must exist.
    pub fn namespace(self, name: impl Into<String>) -> Self {
        Self { namespace: name.into(), ..self }
    }

    /// Sets the task queue. Each state needs one of its own.
    pub fn task_queue(self, name: impl Into<String>) -> Self {
        Self { task_queue: name.into(), ..self }
    }

    /// Sets the API key.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: Some(key.into()), ..self }
    }

    /// Trusts this authority, in PEM, in place of the system's.
    pub fn server_ca(self, pem: impl Into<Vec<u8>>) -> Self {
        Self { server_ca: Some(pem.into()), ..self }
    }

    /// Expects this name in the server's certificate, in place of the address's.
    pub fn server_name(self, name: impl Into<String>) -> Self {
        Self { server_name: Some(name.into()), ..self }
    }

    /// Shows the server this certificate. Both are in PEM.
    pub fn client_certificate(self, certificate: impl Into<Vec<u8>>, key: impl Into<Vec<u8>>) -> Self {
        Self { client_certificate: Some((certificate.into(), key.into())), ..self }
    }

    /// Sets how many model and tool calls this node makes at once. The default is 256.
    pub fn max_steps(self, count: usize) -> Self {
        Self { max_steps: count.max(1), ..self }
    }

    /// Takes steps only once this process has started or resumed a run, and only while no other node serves the task
    /// queue. That suits a program that soon ends.
    pub fn stand_in(self) -> Self {
        Self { stands_in: true, ..self }
    }

    fn target(&self) -> Result<Url> {
        let has_secrets = self.api_key.is_some() || self.server_ca.is_some() || self.client_certificate.is_some();
        let implied = if self.tls.unwrap_or(has_secrets || self.server_name.is_some()) { "https" } else { "http" };
        let (scheme, authority) = self.address.split_once("://").unwrap_or((implied, &self.address));
        if self.tls.is_some() && scheme != implied {
            return Err(Error::Invalid("TEMPORAL_TLS contradicts Temporal's address; give it as HOST:PORT".to_owned()));
        }
        let has_port = authority.trim_end_matches('/').rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
        let port = if has_port { String::new() } else { format!(":{DEFAULT_PORT}") };
        let url = Url::parse(&format!("{scheme}://{}{port}", authority.trim_end_matches('/'))).ok();
        // It is not quoted, since what is wrong with it may be a password.
        let wrong = || Error::Invalid("Temporal's address must be HOST:PORT, with or without `https://`".to_owned());
        url.filter(|url| {
            ["http", "https"].contains(&scheme) && url.path() == "/" && !authority.contains(['@', '?', '#'])
        })
        .ok_or_else(wrong)
    }

    pub(crate) fn connection(&self, identity: String) -> Result<ConnectionOptions> {
        let target = self.target()?;
        let client = self.client_certificate.clone().map(|(certificate, key)| {
            ClientTlsOptions::builder().client_cert(certificate).client_private_key(key).build()
        });
        let tls = TlsOptions::builder().maybe_server_root_ca_cert(self.server_ca.clone());
        let tls = tls.maybe_domain(self.server_name.clone()).maybe_client_tls_options(client).build();
        let tls = Some(tls).filter(|_| target.scheme() == "https");
        let options = ConnectionOptions::new(target).identity(identity).connect_timeout(CONNECT_TIMEOUT);
        Ok(options.maybe_tls_options(tls).maybe_api_key(self.api_key.clone()).build())
    }

    /// What went wrong with Temporal, with its causes and with no key.
    pub(crate) fn fault(&self, what: &str, error: &(dyn std::error::Error + 'static)) -> Error {
        let mut causes: Vec<String> = Vec::new();
        for cause in std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string) {
            if !causes.iter().any(|earlier| earlier.contains(&cause)) {
                causes.push(cause);
            }
        }
        let cause = redact(&causes.join(": "), &self.api_key);
        Error::System(format!("Temporal at {} {what}: {cause}", self.address))
    }
}
