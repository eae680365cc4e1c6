//! What every request passes first: its `Host` and `Origin`, its token, and the limits on its body.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::{constant_time, digest};
use axum::body::{Body, to_bytes};
use axum::extract::{FromRequestParts, OriginalUri, Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use url::Url;
use workforce_connect::net::MAX_BODY_BYTES;
use workforce_roster::{Roster, ServeSettings};
use workforce_runtime::users::check_id;

use crate::connections::Slot;
use crate::hooks;
use crate::jwt::{Issuer, is_jwt};
use crate::problem::{ApiResult, Problem, Protocol};
use crate::role::{Role, SignedIn, Visitor};
use crate::shared::{Shared, is_loopback, public_host};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// How much of a body that is too large is read all the same, so that its sender gets to hear why it was refused.
const MOST_DISCARDED_BYTES: usize = 32 * MAX_BODY_BYTES;
const MAX_BODY_WITH_FILES_BYTES: usize = 80 * 1024 * 1024;

/// A token's digest, so that comparing takes the same time whatever was sent.
#[derive(Clone)]
pub(crate) struct Token(digest::Digest);

impl Token {
    pub(crate) fn new(token: &str) -> Self {
        Self(digest::digest(&digest::SHA256, token.trim().as_bytes()))
    }

    fn is(&self, other: &Self) -> bool {
        constant_time::verify_slices_are_equal(self.0.as_ref(), other.0.as_ref()).is_ok()
    }
}

pub(crate) struct Access {
    pub(crate) token: Token,
    pub(crate) caller_token: Option<Token>,
    pub(crate) issuer: Issuer,
    /// Whether only this machine is meant to connect to the server. A proxy here may still bring others.
    pub(crate) is_local: bool,
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn authority(parts: &Parts) -> Option<Authority> {
    let sent = text(&parts.headers, "host").map_or_else(|| parts.uri.authority().cloned(), |host| host.parse().ok());
    sent.filter(|authority| !authority.as_str().contains('@'))
}

/// Whether the route answers with no token.
fn is_public(parts: &Parts, protocol: Protocol, settings: &ServeSettings) -> bool {
    let path = parts.uri.path();
    let is_card = parts.method == Method::GET
        && (protocol == Protocol::Agentium || path.splitn(4, '/').nth(3) == Some(".well-known/agent-card.json"));
    let opens = |what: &String| match what.as_str() {
        "cards" => is_card && matches!(protocol, Protocol::Agentium | Protocol::A2a),
        "ard" => protocol == Protocol::Ard,
        "a2a" => protocol == Protocol::A2a,
        "mcp" => protocol == Protocol::Mcp,
        _ => false,
    };
    path.starts_with(hooks::PREFIX)
        || crate::health::ROUTES.contains(&path)
        || crate::console::is_file(path)
        || settings.public.iter().any(opens)
}

fn authorize(role: Role, parts: &Parts, protocol: Protocol, settings: &ServeSettings) -> ApiResult<()> {
    let path = parts.uri.path();
    let is_execution = path.starts_with("/api/v1/executions/");
    match role {
        Role::Approver if protocol != Protocol::Own => {
            Err(Problem::forbidden("an approver only decides the calls that wait"))
        }
        _ if is_public(parts, protocol, settings) => Ok(()),
        Role::Anonymous => Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "send a valid token, as `Authorization: Bearer` or as `X-API-Key`; `workforce token` prints the operator's",
        )),
        Role::Caller if protocol == Protocol::Own => {
            Err(Problem::forbidden("the caller's token opens only the protocol routes"))
        }
        // Each route of `/v1` says which of these it is open to.
        Role::User | Role::Approver if protocol == Protocol::Own && !path.starts_with("/v1/") => {
            Err(Problem::forbidden("this route is the operator's"))
        }
        Role::User if path.starts_with("/api/v1/nodes") || (is_execution && path.ends_with("/status")) => {
            Err(Problem::forbidden("a user cannot act as a node"))
        }
        Role::Caller | Role::User | Role::Approver | Role::Operator => Ok(()),
    }
}

impl Access {
    /// A page whose name has been pointed at this machine still sends its own name as `Host`.
    fn check_host(&self, parts: &Parts, settings: &ServeSettings) -> ApiResult<Authority> {
        let authority = authority(parts).ok_or_else(|| Problem::invalid("the request has no valid Host"))?;
        if self.is_local
            && !is_loopback(authority.host())
            && !public_host(settings).is_some_and(|own| own.eq_ignore_ascii_case(authority.host()))
        {
            return Err(Problem::forbidden("this Host is not the server's; behind a proxy, set `url` under [serve]"));
        }
        Ok(authority)
    }

    async fn visitor_of(&self, parts: &Parts, roster: &Roster) -> ApiResult<Visitor> {
        let bearer = text(&parts.headers, "authorization").and_then(|value| value.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        let sent: Vec<Token> = bearer.into_iter().chain(text(&parts.headers, "x-api-key")).map(Token::new).collect();
        let was_sent = |token: &Token| sent.iter().any(|sent| sent.is(token));
        let jwt = bearer.filter(|token| is_jwt(token)).zip(roster.config.serve.auth.as_ref());
        let SignedIn(visitor) = match (parts.extensions.get::<SignedIn>(), jwt) {
            (Some(person), _) => person.clone(),
            _ if was_sent(&self.token) => return Ok(Visitor::of(Role::Operator)),
            _ if self.caller_token.as_ref().is_some_and(was_sent) => return Ok(Visitor::of(Role::Caller)),
            (None, Some((token, settings))) => self.issuer.sign_in(token, settings, &roster.project).await?,
            (None, None) => return Ok(Visitor::default()),
        };
        // An empty name would be taken for the operator's.
        check_id("user", visitor.owner()).map_err(|error| Problem::new(StatusCode::UNAUTHORIZED, error.to_string()))?;
        Ok(visitor)
    }
}

/// The origin of a page from elsewhere that may call the server. A page of the server's own gives `None`.
fn check_origin(parts: &Parts, host: &Authority, settings: &ServeSettings) -> ApiResult<Option<HeaderValue>> {
    let Some(sent) = parts.headers.get(header::ORIGIN) else { return Ok(None) };
    let origin = sent.to_str().unwrap_or_default();
    if origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host.as_str())) {
        return Ok(None);
    }
    let mut allowed =
        settings.origins.iter().chain(&settings.url).filter_map(|url| Url::parse(url).ok()).map(|url| url.origin());
    if allowed.any(|allowed| allowed.is_tuple() && allowed.ascii_serialization() == origin) {
        Ok(Some(sent.clone()))
    } else {
        Err(Problem::forbidden("pages of this Origin may not call the server; `origins` under [serve] allows one"))
    }
}

/// For a request that may have attachments, and so a larger body, what such a body holds.
fn sign_of_files(parts: &Parts, protocol: Protocol, role: Role) -> Option<&'static [u8]> {
    match parts.uri.path() {
        _ if role == Role::Anonymous => None,
        "/v1/runs" => Some(b"\"attachments\""),
        "/openai/v1/chat/completions" => Some(b";base64,"),
        _ => (protocol == Protocol::A2a).then_some(b"\"raw\""),
    }
}

async fn read_body(body: Body, most: usize, sign_of_files: Option<&[u8]>) -> ApiResult<Body> {
    if axum::body::HttpBody::is_end_stream(&body) {
        return Ok(body);
    }
    let mut chunks = body.into_data_stream();
    let mut kept = Vec::new();
    let mut total = 0;
    let read = async {
        while let Some(chunk) = chunks.next().await.filter(|_| total <= MOST_DISCARDED_BYTES) {
            let chunk = chunk.map_err(|_| Problem::invalid("the body was cut short"))?;
            total += chunk.len();
            if total <= most {
                kept.extend_from_slice(&chunk);
            }
        }
        Ok(())
    };
    let late = |_| Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within 30 seconds"));
    let read = tokio::time::timeout(BODY_TIMEOUT, read).await.unwrap_or_else(late);
    let has_files = || sign_of_files.is_some_and(|sign| kept.windows(sign.len()).any(|window| window == sign));
    if total > most || (total > MAX_BODY_BYTES && !has_files()) { Err(too_large()) } else { read.map(|()| kept.into()) }
}

fn too_large() -> Problem {
    Problem::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        "the body is over the limit of 4 MiB, of 80 MiB with attachments, or of 1 MiB for a webhook",
    )
}

/// The problem behind an error that is not yet in the protocol's shape, such as axum's own.
async fn unshaped(mut response: Response) -> Result<Response, Problem> {
    if let Some(problem) = response.extensions_mut().remove::<Problem>() {
        return Err(problem);
    }
    let status = response.status();
    let is_json = text(response.headers(), "content-type").is_some_and(|kind| kind.contains("json"));
    if is_json || status.as_u16() < 400 || status == StatusCode::METHOD_NOT_ALLOWED {
        return Ok(response);
    }
    let said = to_bytes(response.into_body(), MAX_BODY_BYTES).await.unwrap_or_default();
    let said = if said.is_empty() {
        status.canonical_reason().unwrap_or_default().into()
    } else {
        String::from_utf8_lossy(&said)
    };
    Err(Problem::new(status, said))
}

pub(crate) async fn guard(
    State((shared, access)): State<(Arc<Shared>, Arc<Access>)>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let mut role = Role::Anonymous;
    let protocol = Protocol::of(parts.uri.path());
    let snapshot = shared.host().world.snapshot();
    let settings = &snapshot.catalog.roster.config.serve;
    let mut foreign_origin = None;
    let answered = async {
        foreign_origin = check_origin(&parts, &access.check_host(&parts, settings)?, settings)?;
        if foreign_origin.is_some() && parts.method == Method::OPTIONS {
            let asked = parts
                .headers
                .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
                .map(|asked| [(header::ACCESS_CONTROL_ALLOW_HEADERS, asked)]);
            return Ok((
                StatusCode::NO_CONTENT,
                [(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PATCH, DELETE")],
                asked,
                (),
            )
                .into_response());
        }
        let visitor = access.visitor_of(&parts, &snapshot.catalog.roster).await?;
        role = visitor.role;
        if let Some(connection) = parts.extensions.get::<Arc<Slot>>() {
            connection.identify(role);
        }
        authorize(role, &parts, protocol, settings)?;
        parts.extensions.insert(visitor);
        let declared =
            text(&parts.headers, "content-length").and_then(|length| length.parse::<usize>().ok()).unwrap_or_default();
        let sign_of_files = sign_of_files(&parts, protocol, role);
        let most = match sign_of_files {
            Some(_) => MAX_BODY_WITH_FILES_BYTES,
            None if parts.uri.path().starts_with(hooks::PREFIX) => hooks::MAX_BODY_BYTES,
            None => MAX_BODY_BYTES,
        };
        if declared > MOST_DISCARDED_BYTES || (declared > most && parts.headers.contains_key(header::EXPECT)) {
            return Err(too_large());
        }
        let body = read_body(body, most, sign_of_files).await?;
        unshaped(next.run(Request::from_parts(parts, body)).await).await
    };
    let mut response = answered.await.unwrap_or_else(|problem| problem.shaped(protocol, role == Role::Operator));
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    if let Some(origin) = foreign_origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.append(header::VARY, HeaderValue::from_static("origin"));
    }
    response
}

/// The address that the caller reaches the routes at, with no `/` at its end.
pub(crate) struct Base(pub(crate) String);

impl FromRequestParts<Arc<Shared>> for Base {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> ApiResult<Self> {
        if let Some(url) = &shared.host().world.snapshot().catalog.roster.config.serve.url {
            return Ok(Self(url.trim_end_matches('/').to_owned()));
        }
        let host = authority(parts).ok_or_else(|| Problem::invalid("the request has no valid Host"))?;
        // An app may have nested the routes under a path of its own.
        let whole = parts.extensions.get::<OriginalUri>().map(|uri| uri.path());
        let prefix = whole.and_then(|whole| whole.strip_suffix(parts.uri.path())).unwrap_or_default();
        Ok(Self(format!("http://{host}{prefix}")))
    }
}
