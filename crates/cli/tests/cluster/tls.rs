//! Reaching Temporal through a gateway of ours, which asks for TLS and a client's certificate as a hosted one does.

use std::sync::{Arc, Mutex};

use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};
use workforce_tests::Servers;

use crate::nodes::{Deployment, office};

type Authorizations = Arc<Mutex<Vec<Option<String>>>>;

fn acceptor(servers: &Servers) -> TlsAcceptor {
    let certificate = |name| CertificateDer::from_pem_file(servers.file(name)).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(certificate("ca.pem")).unwrap();
    let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap();
    let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = config.with_client_cert_verifier(verifier);
    let key = PrivateKeyDer::from_pem_file(servers.file("server.key")).unwrap();
    let mut config = config.with_single_cert(vec![certificate("server.pem")], key).unwrap();
    config.alpn_protocols = vec![b"h2".to_vec()];
    Arc::new(config).into()
}

async fn forward(client: TcpStream, acceptor: TlsAcceptor, temporal: String, seen: Authorizations) -> Option<()> {
    let client = TokioIo::new(acceptor.accept(client).await.ok()?);
    let server = TokioIo::new(TcpStream::connect(temporal).await.ok()?);
    let (sender, connection) = hyper::client::conn::http2::handshake(TokioExecutor::new(), server).await.ok()?;
    tokio::spawn(connection);
    let pass_on = hyper::service::service_fn(move |request: hyper::Request<Incoming>| {
        seen.lock().unwrap().push(request.headers().get("authorization").map(|sent| sent.to_str().unwrap().to_owned()));
        sender.clone().send_request(request)
    });
    hyper::server::conn::http2::Builder::new(TokioExecutor::new()).serve_connection(client, pass_on).await.ok()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn a_run_goes_over_tls_with_a_certificate_and_a_key() {
    let (servers, listener) = (Servers::shared(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (address, seen) = (listener.local_addr().unwrap().to_string(), Authorizations::default());
    let (acceptor, temporal, noted) = (acceptor(&servers), servers.temporal(), seen.clone());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(forward(client, acceptor.clone(), temporal.clone(), noted.clone()));
        }
    });
    let (deployment, project) = (Deployment::on_temporal(servers.clone()), office().worker("scribe", "Writes.", ""));
    let file = |name| servers.file(name).display().to_string();
    let run = ["run", "scribe", "a note", "--temporal", &address];

    let keyed = deployment.binary(&project).env("TEMPORAL_API_KEY", "key-4f9a1c77");
    let shown = keyed.env("TEMPORAL_TLS_CLIENT_CERT_PATH", file("client.pem"));
    let shown = shown.env("TEMPORAL_TLS_CLIENT_KEY_PATH", file("client.key"));
    shown.run(&run).exits(1).says("UnknownIssuer");
    assert!(seen.lock().unwrap().is_empty());
    shown.env("TEMPORAL_TLS_SERVER_CA_CERT_PATH", file("ca.pem")).run(&run).exits(0).prints("scribe did a note");
    let sent = seen.lock().unwrap().clone();
    assert!(sent.len() > 3 && sent.iter().all(|sent| sent.as_deref() == Some("Bearer key-4f9a1c77")), "{sent:?}");

    let pem = |name| std::fs::read_to_string(servers.file(name)).unwrap();
    let inline = deployment.binary(&project).env("TEMPORAL_TLS_SERVER_CA_CERT_DATA", pem("ca.pem"));
    let inline = inline.env("TEMPORAL_TLS_CLIENT_CERT_DATA", pem("client.pem"));
    let inline = inline.env("TEMPORAL_TLS_CLIENT_KEY_DATA", pem("client.key"));
    inline.run(&run).exits(0).prints("scribe did a note");
    inline.env("TEMPORAL_TLS_CLIENT_KEY_PATH", file("client.key")).run(&run).exits(1).says("set only one of");
    deployment.binary(&project).env("TEMPORAL_TLS", "true").run(&run).exits(1).says("UnknownIssuer");

    // Temporal itself listens in the clear.
    let in_the_clear = deployment.binary(&project).env("TEMPORAL_API_KEY", "key-4f9a1c77").env("TEMPORAL_TLS", "false");
    in_the_clear.run(&run[..3]).exits(0).prints("scribe did a note");
    deployment.binary(&project).env("TEMPORAL_TLS", "1").run(&run[..3]).exits(1).says("cannot be reached");
}
