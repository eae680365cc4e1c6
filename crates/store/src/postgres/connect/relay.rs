//! Does the TLS of sqlx's connections when `sslrootcert` names a file.
//!
//! sqlx trusts every public authority beside the one that it is given, and takes no verifier. Under `verify-ca`, anyone
//! with a public certificate could then get the password. So sqlx connects to a Unix socket in a private folder, and
//! the relay passes nothing on until it has verified the server.

use std::io;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::ServerName;
use workforce_core::store::{StoreResult, store_error};

/// The SQLSTATE with which the relay reports that TLS failed. Its class is that of a lost connection.
pub(crate) const TLS_FAILED: &str = "08T01";
const UNABLE_TO_CONNECT: &str = "08001";
/// The protocol's SSLRequest: its length, and the number 80877103.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];

/// It takes new connections until it is dropped.
pub(super) struct Relay {
    folder: TempDir,
    accepting: JoinHandle<()>,
}

impl Relay {
    pub(super) fn start(
        options: &PgConnectOptions,
        hostaddr: Option<IpAddr>,
        config: ClientConfig,
        timeout: Duration,
    ) -> StoreResult<Self> {
        let host = super::host(options).to_owned();
        let server = Server {
            address: hostaddr.map_or_else(|| host.clone(), |address| address.to_string()),
            port: options.get_port(),
            name: host.try_into().map_err(|_| store_error("the host is neither a name nor an address"))?,
            connector: Arc::new(config).into(),
            timeout,
        };
        Self::listen(Arc::new(server)).map_err(|error| {
            store_error(format!("`sslrootcert=FILE` needs a Unix socket in the temporary folder, TMPDIR: {error}"))
        })
    }

    #[cfg(unix)]
    fn listen(server: Arc<Server>) -> io::Result<Self> {
        use std::os::unix::fs::PermissionsExt;

        // Whoever can reach the socket logs in with the client's certificate.
        let folder = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
        let listener = tokio::net::UnixListener::bind(folder.path().join(format!(".s.PGSQL.{}", server.port)))?;
        let accepting = tokio::spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((client, _)) => drop(tokio::spawn(server.clone().serve(client))),
                    // The process may be out of file descriptors for a moment.
                    Err(_) => tokio::time::sleep(crate::postgres::RETRY_AFTER).await,
                }
            }
        });
        Ok(Self { folder, accepting })
    }

    #[cfg(not(unix))]
    fn listen(_: Arc<Server>) -> io::Result<Self> {
        Err(io::Error::other("this system has none; install the authority, and set `sslrootcert=system`"))
    }

    /// The folder of its socket.
    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

struct Server {
    address: String,
    port: u16,
    name: ServerName<'static>,
    connector: TlsConnector,
    timeout: Duration,
}

impl Server {
    async fn serve(self: Arc<Self>, client: impl AsyncRead + AsyncWrite) -> io::Result<u64> {
        let (mut from_client, mut to_client) = tokio::io::split(client);
        let server = match tokio::time::timeout(self.timeout, self.connect()).await? {
            Ok(server) => server,
            Err(error) => {
                to_client.write_all(&error_response(&error)).await?;
                // sqlx writes before it reads, so hanging up first would hide the error.
                return tokio::io::copy(&mut from_client, &mut tokio::io::sink()).await;
            }
        };
        let (mut from_server, mut to_server) = tokio::io::split(server);
        // Either end closing ends both, so that a server that died without a word holds nothing open.
        tokio::select! {
            copied = tokio::io::copy(&mut from_server, &mut to_client) => copied,
            copied = tokio::io::copy(&mut from_client, &mut to_server) => copied,
        }
    }

    async fn connect(&self) -> io::Result<TlsStream<TcpStream>> {
        let mut socket = TcpStream::connect((self.address.as_str(), self.port)).await?;
        socket.set_nodelay(true)?;
        socket.write_all(&SSL_REQUEST).await?;
        // Only one byte is read, so that nothing sent before the handshake can pass for encrypted data.
        if socket.read_u8().await? != b'S' {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "server does not support TLS"));
        }
        self.connector.connect(self.name.clone(), socket).await
    }
}

/// The protocol's ErrorResponse, which tells sqlx why there is no connection.
fn error_response(error: &io::Error) -> Vec<u8> {
    // rustls reports every refusal as invalid data.
    let code = if error.kind() == io::ErrorKind::InvalidData { TLS_FAILED } else { UNABLE_TO_CONNECT };
    let fields = format!("SFATAL\0VFATAL\0C{code}\0M{}\0\0", error.to_string().replace('\0', ""));
    // The length counts its own four bytes.
    let length = u32::try_from(fields.len() + 4).unwrap_or(u32::MAX);
    [b"E".as_slice(), &length.to_be_bytes(), fields.as_bytes()].concat()
}
