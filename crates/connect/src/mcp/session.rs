//! The protocol, through rmcp. Results leave this module as JSON, and faults as sentences.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{
    ClientConfig, ClientRequest, ElicitRequestParams, ElicitResult, Implementation, ListToolsRequest,
    PaginatedRequestParams, ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, RequestContext, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::{AuthClient, AuthError};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport, Transport};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use serde_json::json;
use serde_json::{Map, Value};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{RwLock, oneshot};
use tokio::time::Instant;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::calls::{Calls, Exchange};
use super::elicitation::{Inquiry, declined};
use super::launch::Address;
use super::lines;
use super::{MAX_MESSAGE_BYTES, root_cause};

/// How long a subscription to list changes may take to be accepted, before the tools are listed without it.
const SUBSCRIBE_TIME: Duration = Duration::from_secs(2);
const RESUBSCRIBE_PAUSE: Duration = Duration::from_secs(2);
const CLOSE_TIME: Duration = Duration::from_secs(2);
/// A server that gives no time at all would otherwise be listed before each step and each call.
const SHORTEST_TTL: Duration = Duration::from_secs(1);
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
    calls: Arc<Calls>,
    /// When the list of tools goes stale, by the server's `ttlMs`.
    stale_at: Mutex<Option<Instant>>,
    lost: AtomicBool,
    ended: CancellationToken,
}

struct Client {
    changes: Arc<AtomicU64>,
    calls: Arc<Calls>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let name = Implementation::new("workforce", env!("CARGO_PKG_VERSION"));
        let capabilities = serde_json::from_value(json!({"elicitation": {"form": {}}})).unwrap_or_default();
        let mut info = ClientConfig::new(capabilities, name);
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let form = json!(request);
        let response = if form["requestedSchema"].is_null() { declined() } else { self.calls.ask(form).await };
        serde_json::from_value(response).map_err(|error| ErrorData::internal_error(error.to_string(), None))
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
        let transport = AsyncRwTransport::new_client(lines::checked(read), write);
        Self::open(transport.with_max_line_length(MAX_MESSAGE_BYTES), legacy).await
    }

    pub(crate) async fn over_http(address: &Address, legacy: bool) -> Result<Self, Refusal> {
        let config = StreamableHttpClientTransportConfig::with_uri(address.url.as_str())
            .custom_headers(address.headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect())
            .max_sse_event_size(MAX_MESSAGE_BYTES)
            .max_json_response_size(MAX_MESSAGE_BYTES);
        let client = address.client.clone();
        let Some(tokens) = &address.tokens else {
            return Self::open(StreamableHttpClientTransport::with_client(client, config), legacy).await;
        };
        let refusal = |error: AuthError| Refusal::for_good(root_cause(&error));
        let mut manager = tokens.manager(&address.url).await.map_err(refusal)?;
        manager.initialize_from_store().await.map_err(refusal)?;
        Self::open(StreamableHttpClientTransport::with_client(AuthClient::new(client, manager), config), legacy).await
    }

    async fn open(transport: impl Transport<RoleClient> + 'static, legacy: bool) -> Result<Self, Refusal> {
        let lifecycle = if legacy {
            ClientLifecycleMode::Initialize
        } else {
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::V_2026_07_28], legacy_version: None }
        };
        let changes = Arc::<AtomicU64>::default();
        let calls = Arc::<Calls>::default();
        let client = Client { changes: changes.clone(), calls: calls.clone() };
        let opening = serve_client_with_lifecycle(client, transport, lifecycle);
        let service = Box::pin(opening).await.map_err(refusal)?;
        let peer = service.peer().clone();
        let ended = CancellationToken::new();
        let session = Self {
            service: RwLock::new(service),
            peer,
            changes,
            calls,
            stale_at: Mutex::default(),
            lost: AtomicBool::new(false),
            ended,
        };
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
        if self.stale_at.lock().take_if(|time| *time <= Instant::now()).is_some() {
            self.changes.fetch_add(1, Ordering::Relaxed);
        }
        self.changes.load(Ordering::Relaxed)
    }

    /// Notes that the list which was just read is good for `millis`.
    pub(crate) fn list_lasts(&self, millis: u64) {
        *self.stale_at.lock() = Instant::now().checked_add(Duration::from_millis(millis).max(SHORTEST_TTL));
    }

    /// What the server says of its tools.
    pub(crate) fn instructions(&self) -> Option<String> {
        self.peer.peer_info()?.instructions.clone()
    }

    /// One page of `tools/list`, undecoded, so that one malformed tool does not cost the rest.
    pub(crate) async fn list(&self, cursor: Option<String>) -> Result<Value, Fault> {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        match self.peer.send_request(ClientRequest::ListToolsRequest(request)).await {
            Err(ServiceError::McpError(_))
                if self.peer.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) =>
            {
                Ok(json!({"tools": []}))
            }
            outcome => outcome.map(|page| json!(page)).map_err(|error| self.fault(error)),
        }
    }

    /// Dropping the future tells the server to cancel.
    pub(crate) async fn call(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
        answered: Inquiry,
    ) -> Result<Exchange, Fault> {
        let calling = Box::pin(self.calls.call(&self.peer, tool, arguments, answered));
        let outcome = self.ended.run_until_cancelled(calling).await.unwrap_or(Err(ServiceError::TransportClosed));
        let gone = "the process that held its question open has ended, so the answer was not delivered";
        outcome.map_err(|error| self.fault(error))?.ok_or_else(|| Fault::Refused(gone.to_owned()))
    }

    fn fault(&self, error: ServiceError) -> Fault {
        let why = match error {
            ServiceError::TransportClosed => CLOSED.to_owned(),
            ServiceError::TransportSend(fault) => transport_refusal(&fault).why,
            ServiceError::McpError(error) => {
                return Fault::Refused(format!("{} (error {})", error.message, error.code.0));
            }
            ServiceError::ResponseTooLarge { .. } => {
                return Fault::Refused(format!("its answer is larger than {} MiB", MAX_MESSAGE_BYTES >> 20));
            }
            other => return Fault::Refused(format!("its answer cannot be used: {other}")),
        };
        self.lost.store(true, Ordering::Relaxed);
        Fault::Lost(why)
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
        Some(
            StreamableHttpError::AuthRequired(_)
            | StreamableHttpError::InsufficientScope(_)
            | StreamableHttpError::Auth(AuthError::AuthorizationRequired),
        ) => {
            ("it wants credentials that `headers` does not give; `workforce mcp login NAME` signs in".to_owned(), true)
        }
        Some(StreamableHttpError::UnexpectedServerResponse(said)) => {
            (said.to_string(), said.starts_with("HTTP 401") || said.starts_with("HTTP 403"))
        }
        Some(other) => (root_cause(other), false),
        None => (CLOSED.to_owned(), false),
    };
    Refusal { why, is_final }
}
