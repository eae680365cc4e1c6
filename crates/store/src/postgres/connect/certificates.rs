//! The authority and the client's certificate, found where libpq finds them, and the check of a server against them.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use tokio_rustls::rustls::crypto::{
    WebPkiSupportedAlgorithms, {self},
};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use workforce_core::store::{StoreError, StoreResult, store_error};

use super::parameters::Parameter;
use crate::DatabaseUrl;

/// The file that a parameter names, or else its default in `~/.postgresql`.
struct PemFile {
    parameter: String,
    path: PathBuf,
    /// A file that was named must be there, though libpq would go on without it.
    is_expected: bool,
}

fn default_path(name: &str) -> PathBuf {
    std::env::home_dir().unwrap_or_else(|| "~".into()).join(".postgresql").join(name)
}

impl PemFile {
    fn find(url: &DatabaseUrl, keyword: &str, default_name: &str) -> StoreResult<Self> {
        let Some(Parameter { name, value }) = Parameter::find(url, keyword) else {
            let path = default_path(default_name);
            return Ok(Self { parameter: keyword.to_owned(), is_expected: path.exists(), path });
        };
        // Errors quote the path, and this could be a private key.
        if value.contains("-----BEGIN") {
            return Err(store_error(format!("`{name}` holds PEM text; set it to a file's path")));
        }
        Ok(Self { parameter: name, path: value.into(), is_expected: true })
    }

    fn error(&self, problem: impl Display) -> StoreError {
        store_error(format!("the file {} for `{}` {problem}", self.path.display(), self.parameter))
    }

    fn read(&self) -> StoreResult<Vec<u8>> {
        std::fs::read(&self.path).map_err(|error| self.error(format_args!("cannot be read: {error}")))
    }

    fn certificates(&self, pem: &[u8]) -> StoreResult<Vec<CertificateDer<'static>>> {
        let certificates = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
        certificates.ok().filter(|all| !all.is_empty()).ok_or_else(|| self.error("holds no certificate in PEM"))
    }
}

/// The client's certificate and key: in PEM for sqlx, and parsed for rustls.
pub(super) struct Identity {
    pub(super) certificate: Vec<u8>,
    pub(super) key: Vec<u8>,
    parsed_chain: Vec<CertificateDer<'static>>,
    parsed_key: PrivateKeyDer<'static>,
}

impl Identity {
    pub(super) fn load(url: &DatabaseUrl) -> StoreResult<Option<Self>> {
        let certificate_file = PemFile::find(url, "sslcert", "postgresql.crt")?;
        if !certificate_file.is_expected {
            return Ok(None);
        }
        let certificate = certificate_file.read()?;
        let parsed_chain = certificate_file.certificates(&certificate)?;
        let key_file = PemFile::find(url, "sslkey", "postgresql.key")?;
        let key = key_file.read()?;
        // libpq's rule: only the owner has any access to a key, except that a group may read one that root owns.
        #[cfg(unix)]
        if let Ok(file) = std::fs::metadata(&key_file.path) {
            use std::os::unix::fs::MetadataExt;

            let forbidden = if file.uid() == 0 { 0o037 } else { 0o077 };
            if file.mode() & forbidden != 0 {
                return Err(key_file.error("is open to other users; run `chmod 600` on it"));
            }
        }
        let parsed_key = PrivateKeyDer::from_pem_slice(&key);
        let parsed_key = parsed_key.map_err(|_| key_file.error("holds no unencrypted private key in PEM"))?;
        Ok(Some(Self { certificate, key, parsed_chain, parsed_key }))
    }
}

/// The certificates in the file of `sslrootcert`.
pub(super) struct Authority(Vec<CertificateDer<'static>>);

impl Authority {
    pub(super) fn load(url: &DatabaseUrl, is_required: bool) -> StoreResult<Option<Self>> {
        let file = PemFile::find(url, "sslrootcert", "root.crt")?;
        if !file.is_expected {
            let advice = "name the server's authority with `sslrootcert=FILE`, or `sslrootcert=system`";
            return if is_required { Err(file.error(format_args!("is not there; {advice}"))) } else { Ok(None) };
        }
        let revoked = default_path("root.crl");
        if revoked.exists() {
            let advice = "move it away to connect without checking for revoked certificates";
            return Err(store_error(format!("the list {} is not supported; {advice}", revoked.display())));
        }
        Ok(Some(Self(file.certificates(&file.read()?)?)))
    }

    /// TLS that trusts this authority and no other.
    pub(super) fn client_config(self, checks_name: bool, identity: Option<Identity>) -> StoreResult<ClientConfig> {
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Arc::new(Verifier { trusted: self.0, checks_name, algorithms });
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| store_error(error.to_string()))?;
        let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
        let Some(identity) = identity else { return Ok(builder.with_no_client_auth()) };
        let config = builder.with_client_auth_cert(identity.parsed_chain, identity.parsed_key);
        config.map_err(|error| store_error(format!("`sslcert` and `sslkey` do not work together: {error}")))
    }
}

/// Checks a server's certificate as libpq has OpenSSL do it.
#[derive(Debug)]
struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

/// Old roots that cannot be parsed in full count as self-signed.
fn is_self_signed(certificate: &CertificateDer<'_>) -> bool {
    webpki::EndEntityCert::try_from(certificate).map_or(true, |parsed| parsed.issuer() == parsed.subject())
}

impl Verifier {
    /// rustls does not expose a certificate's dates, but they are the first thing that it checks.
    fn is_in_date(&self, certificate: &CertificateDer<'_>, now: UnixTime) -> bool {
        let Ok(parsed) = ParsedCertificate::try_from(certificate) else { return true };
        !matches!(
            verify_server_cert_signed_by_trust_anchor(&parsed, &RootCertStore::empty(), &[], now, self.algorithms.all),
            Err(Error::InvalidCertificate(
                CertificateError::ExpiredContext { .. } | CertificateError::NotValidYetContext { .. }
            ))
        )
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(server)?;
        // Unlike rustls, OpenSSL ends a chain only at a self-signed certificate that is in date.
        let in_date = self.trusted.iter().filter(|certificate| self.is_in_date(certificate, now)).cloned();
        let (roots, mut intermediates): (Vec<_>, Vec<_>) = in_date.partition(is_self_signed);
        // A self-signed certificate may be its own authority, as PostgreSQL's manual sets one up.
        if !roots.contains(server) {
            let mut anchors = RootCertStore::empty();
            anchors.add_parsable_certificates(roots);
            intermediates.extend(sent.iter().map(|certificate| certificate.clone().into_owned()));
            verify_server_cert_signed_by_trust_anchor(&parsed, &anchors, &intermediates, now, self.algorithms.all)?;
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
