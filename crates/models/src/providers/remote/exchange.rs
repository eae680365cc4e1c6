//! One try: sends a request, and reads the stream that answers it.

use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, Response};
use sse_stream::SseStream;
use tokio::time::timeout;
use workforce_core::model::{OnProgress, Progress, Reply};
use workforce_roster::Format;

use super::Endpoint;
use super::failure::{Failure, root_cause};
use super::formats::{Call, Draft};

/// An event carries about 300 bytes for each token, so this is far more than any model writes at once.
const MAX_REPLY_BYTES: usize = 128 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// How long to wait for the end of a body after its last event. Without that end, the connection cannot be used again.
const LINGER: Duration = Duration::from_millis(50);

/// Makes `call` once. `on_accepted` is given the response's headers as soon as the provider has taken the request.
pub(super) async fn attempt(
    client: &Client,
    call: &Call<'_>,
    on_accepted: impl FnOnce(&HeaderMap),
    progress: OnProgress<'_>,
) -> Result<Reply, Failure> {
    let endpoint = call.endpoint;
    let mut encoded =
        call.encode().map_err(|error| Failure::permanent(format!("cannot write the request: {error}")))?;
    let mut request = reqwest::Request::new(Method::POST, endpoint.url.clone());
    *request.headers_mut() = endpoint.headers.clone();
    *request.body_mut() = Some(std::mem::take(&mut encoded.body).into());
    let response = within_timeout(endpoint, client.execute(request)).await?;
    if !response.status().is_success() {
        return Err(read_error(response, endpoint).await);
    }
    on_accepted(response.headers());

    let chunks = chunks(response, endpoint);
    let events = if endpoint.format == Format::Ollama { lines(chunks).boxed() } else { event_data(chunks).boxed() };
    let draft = read_events(events, call, progress).await?;
    Ok(call.finish(draft, &encoded))
}

async fn read_events(
    mut events: impl Stream<Item = Result<String, Failure>> + Unpin,
    call: &Call<'_>,
    progress: OnProgress<'_>,
) -> Result<Draft, Failure> {
    let mut draft = Draft::default();
    while let Some(event) = events.next().await {
        let event = match event {
            Ok(event) if event.trim().is_empty() => continue,
            Ok(event) => event,
            // Only the count of tokens can be missing, and that is not worth paying for the reply twice.
            Err(_) if draft.is_complete => break,
            Err(failure) => return Err(failure),
        };
        let shown = draft.text.len();
        call.decode(&event, &mut draft)?;
        if draft.text.len() > shown {
            progress(Progress::Text(&draft.text[shown..]));
        }
        if draft.is_closed {
            let _ = timeout(LINGER, async { while let Some(Ok(_)) = events.next().await {} }).await;
            break;
        }
    }
    if !draft.is_complete {
        return Err(Failure::transient("the reply was cut off: its stream ended with no finish marker"));
    }
    Ok(draft)
}

async fn within_timeout<T>(endpoint: &Endpoint, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Failure> {
    match timeout(endpoint.timeout, step).await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => {
            let cause = root_cause(&error.without_url());
            Err(Failure::transient(format!("the connection to {} failed: {cause}", endpoint.origin())))
        }
        Err(_) => Err(Failure::transient(format!(
            "timed out: {} sent nothing for {} s; WORKFORCE_MODEL_TIMEOUT or the provider's `timeout` sets the limit",
            endpoint.origin(),
            endpoint.timeout.as_secs_f64()
        ))),
    }
}

/// Judges a refusal by its status, and by as much of its body as comes within the limits.
async fn read_error(mut response: Response, endpoint: &Endpoint) -> Failure {
    let mut body = Vec::new();
    let read = async {
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    let _ = timeout(endpoint.timeout, read).await;
    Failure::from_response(response.status(), response.headers(), &String::from_utf8_lossy(&body))
}

/// The body, within the limits on silence and on size. An empty line follows it, which ends a last event that has none.
fn chunks(response: Response, endpoint: &Endpoint) -> impl Stream<Item = Result<Bytes, Failure>> + Send {
    let body = stream::try_unfold((response, 0), move |(mut response, received)| async move {
        let Some(chunk) = within_timeout(endpoint, response.chunk()).await? else { return Ok(None) };
        if received == 0 && endpoint.format != Format::Ollama && chunk.starts_with(b"{") {
            return Err(not_a_stream(&chunk));
        }
        let received = received + chunk.len();
        if received > MAX_REPLY_BYTES {
            return Err(Failure::permanent(format!("the reply is over {} MiB", MAX_REPLY_BYTES >> 20)));
        }
        Ok(Some((chunk, (response, received))))
    });
    body.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]))
}

/// Some gateways send an error as plain JSON, with the status 200.
fn not_a_stream(start: &[u8]) -> Failure {
    match serde_json::from_slice::<serde_json::Value>(start) {
        Ok(body) if !body["error"].is_null() => Failure::in_stream(&body["error"]),
        _ => {
            Failure::permanent("the reply is JSON, and not a stream of events; the server must support `stream: true`")
        }
    }
}

/// The data of each server-sent event.
fn event_data(chunks: impl Stream<Item = Result<Bytes, Failure>>) -> impl Stream<Item = Result<String, Failure>> {
    SseStream::from_bytes_stream(chunks).map_ok(|event| event.data.unwrap_or_default()).map_err(|error| match error {
        sse_stream::Error::Body(error) => match error.downcast() {
            Ok(failure) => *failure,
            Err(error) => Failure::transient(error.to_string()),
        },
        error => Failure::transient(format!("the reply was cut off, or is not a stream of events: {error}")),
    })
}

fn lines(chunks: impl Stream<Item = Result<Bytes, Failure>>) -> impl Stream<Item = Result<String, Failure>> {
    let mut unfinished = Vec::new();
    let split = move |chunk: Bytes| {
        let mut lines = Vec::new();
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                lines.push(Ok(String::from_utf8_lossy(&unfinished).into_owned()));
                unfinished.clear();
            }
        }
        stream::iter(lines)
    };
    chunks.map_ok(split).try_flatten()
}
