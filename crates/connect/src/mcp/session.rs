//! The protocol, through rmcp. Results leave this module as JSON, and faults as sentences.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest, Implementation, ListToolsRequest,
    PaginatedRequestParams, ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport, Transport};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use serde_json::{Map, Value};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{RwLock, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::launch::Address;
use super::{MAX_MESSAGE_BYTES, root_cause};

/// How long a subscription to list changes may take to be accepted, before the tools are listed without it.
const SUBSCRIBE_TIME: Duration = Duration::from_secs(2);
const RESUBSCRIBE_PAUSE: Duration = Duration::from_secs(2);
const CLOSE_TIME: Duration = Duration::from_secs(2);
const CLOSED: &str = "the connection closed";

/// Why a session did not open.
pub(crate) struct Refusal {
    pub(crate) why: String,
    /// Whether another era or transport would fare no better.
    pub(crate) is_final: bool,
}

impl Refusal {
    pub(crate) fn for_good(why: String) -> Self {
        Self { why, is_final: true }
    }
}

/// Why a request has no result.
pub(crate) enum Fault {
    /// The server is there, and said no.
    Refused(String),
    /// The server is gone, and may or may not have acted.
    Lost(String),
}

pub(crate) struct Session {
    service: RwLock<RunningService<RoleClient, Client>>,
    peer: Peer<RoleClient>,
    changes: Arc<AtomicU64>,
    lost: AtomicBool,
    ended: CancellationToken,
}

struct Client {
    changes: Arc<AtomicU64>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let name = Implementation::new("workforce", env!("CARGO_PKG_VERSION"));
        let mut info = ClientConfig::new(ClientCapabilities::default(), name);
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.fetch_add(1, Ordering::Relaxed);
    }
}

impl Session {
    /// With `legacy`, this goes straight to `initialize`. Without, it asks `server/discover` first.
    pub(crate) async fn over_lines(
        read: impl AsyncRead + Send + Unpin + 'static,
        write: impl AsyncWrite + Send + Unpin + 'static,
        legacy: bool,
    ) -> Result<Self, Refusal> {
        Self::open(AsyncRwTransport::new_client(read, write).with_max_line_length(MAX_MESSAGE_BYTES), legacy).await
    }

    pub(crate) async fn over_http(address: &Address, legacy: bool) -> Result<Self, Refusal> {
        let config = StreamableHttpClientTransportConfig::with_uri(address.url.as_str())
            .custom_headers(address.headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect())
            .max_sse_event_size(MAX_MESSAGE_BYTES)
            .max_json_response_size(MAX_MESSAGE_BYTES);
        Self::open(StreamableHttpClientTransport::with_client(address.client.clone(), config), legacy).await
    }

    async fn open(transport: impl Transport<RoleClient> + 'static, legacy: bool) -> Result<Self, Refusal> {
        let lifecycle = if legacy {
            ClientLifecycleMode::Initialize
        } else {
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::V_2026_07_28], legacy_version: None }
        };
        let changes = Arc::<AtomicU64>::default();
        let opening = serve_client_with_lifecycle(Client { changes: changes.clone() }, transport, lifecycle);
        let service = Box::pin(opening).await.map_err(refusal)?;
        let peer = service.peer().clone();
        let ended = CancellationToken::new();
        let session = Self { service: RwLock::new(service), peer, changes, lost: AtomicBool::new(false), ended };
        let announces = session.peer.peer_info().and_then(|info| info.capabilities.tools.as_ref()?.list_changed);
        if !session.is_legacy() && announces == Some(true) {
            let (subscribed, accepted) = oneshot::channel();
            let following = follow_changes(session.peer.clone(), session.changes.clone(), subscribed);
            tokio::spawn(session.ended.clone().run_until_cancelled_owned(following));
            let _ = timeout(SUBSCRIBE_TIME, accepted).await;
        }
        Ok(session)
    }

    pub(crate) fn is_legacy(&self) -> bool {
        self.peer.peer_info().is_none_or(|info| info.protocol_version.has_initialize())
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.lost.load(Ordering::Relaxed) && !self.peer.is_transport_closed()
    }

    /// A count that grows whenever the list of tools may have changed.
    pub(crate) fn changes(&self) -> u64 {
        self.changes.load(Ordering::Relaxed)
    }

    /// One page of `tools/list`, undecoded, so that one malformed tool does not cost the rest.
    pub(crate) async fn list(&self, cursor: Option<String>) -> Result<Value, Fault> {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        match self.peer.send_request(ClientRequest::ListToolsRequest(request)).await {
            Err(ServiceError::McpError(_))
                if self.peer.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) =>
            {
                Ok(serde_json::json!({"tools": []}))
            }
            outcome => self.json(outcome),
        }
    }

    /// Dropping the future tells the server to cancel.
    pub(crate) async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value, Fault> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let calling = async { self.service.read().await.call_tool(request).await };
        self.json(self.ended.run_until_cancelled(Box::pin(calling)).await.unwrap_or(Err(ServiceError::TransportClosed)))
    }

    fn json(&self, outcome: Result<impl serde::Serialize, ServiceError>) -> Result<Value, Fault> {
        let why = match outcome {
            Ok(result) => return serde_json::to_value(result).map_err(|fault| Fault::Refused(fault.to_string())),
            Err(ServiceError::TransportClosed) => CLOSED.to_owned(),
            Err(ServiceError::TransportSend(fault)) => transport_refusal(&fault).why,
            Err(ServiceError::McpError(error)) => {
                return Err(Fault::Refused(format!("{} (error {})", error.message, error.code.0)));
            }
            Err(ServiceError::ResponseTooLarge { .. }) => {
                return Err(Fault::Refused(format!("its answer is larger than {} MiB", MAX_MESSAGE_BYTES >> 20)));
            }
            Err(other) => return Err(Fault::Refused(format!("its answer cannot be used: {other}"))),
        };
        self.lost.store(true, Ordering::Relaxed);
        Err(Fault::Lost(why))
    }

    pub(crate) async fn close(&self) {
        self.ended.cancel();
        let _ = timeout(CLOSE_TIME, async { self.service.write().await.close().await }).await;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.ended.cancel();
    }
}

/// A stateless server announces changes only to a subscription, which is renewed whenever it ends.
async fn follow_changes(peer: Peer<RoleClient>, changes: Arc<AtomicU64>, subscribed: oneshot::Sender<()>) {
    let mut subscribed = Some(subscribed);
    while !peer.is_transport_closed() {
        let first = subscribed.take();
        match peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await {
            Ok(mut subscription) => {
                // Unless the first listing still waits for this, a change may have been missed.
                if first.is_none_or(|first| first.send(()).is_err()) {
                    changes.fetch_add(1, Ordering::Relaxed);
                }
                while let Ok(Some(_)) = subscription.next().await {
                    changes.fetch_add(1, Ordering::Relaxed);
                }
            }
            Err(ServiceError::McpError(_)) => return,
            Err(_) => drop(first),
        }
        sleep(RESUBSCRIBE_PAUSE).await;
    }
}

fn refusal(fault: ClientInitializeError) -> Refusal {
    let why = match fault {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => return refusal(*fallback),
        ClientInitializeError::TransportError { error, .. } => return transport_refusal(&error),
        ClientInitializeError::ConnectionClosed(_) => CLOSED.to_owned(),
        other => other.to_string(),
    };
    Refusal { why, is_final: false }
}

fn transport_refusal(error: &DynamicTransportError) -> Refusal {
    let (why, is_final) = match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => (root_cause(error), error.is_connect()),
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            ("it wants credentials that `headers` does not give".to_owned(), true)
        }
        Some(StreamableHttpError::UnexpectedServerResponse(said)) => {
            (said.to_string(), said.starts_with("HTTP 401") || said.starts_with("HTTP 403"))
        }
        Some(other) => (root_cause(other), false),
        None => (CLOSED.to_owned(), false),
    };
    Refusal { why, is_final }
}
