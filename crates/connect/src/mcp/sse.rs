//! The older HTTP and SSE transport, made to look like stdio: a pipe with one message on each line.

use std::io;

use futures::{Stream, StreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::{Value, json};
use sse_stream::{Sse, SseStream};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::mpsc;

use super::launch::Address;
use super::{MAX_MESSAGE_BYTES, root_cause};

const PIPE_BYTES: usize = 64 * 1024;
const INTERNAL_ERROR: i32 = -32603;

/// Opens the event stream. It is closed when the pipe is dropped, and the pipe ends when the stream does.
pub(crate) async fn open(address: &Address) -> Result<DuplexStream, String> {
    let request = address.client.get(address.url.clone()).headers(address.headers.clone());
    let mut events = Box::pin(events(send(request.header(ACCEPT, "text/event-stream")).await?));
    let endpoint = loop {
        let event = events.next().await.ok_or("its event stream ended with no `endpoint` event")?;
        if event.event.as_deref() == Some("endpoint") {
            break address.url.join(event.data.unwrap_or_default().trim()).ok();
        }
    };
    let endpoint = endpoint.filter(|endpoint| endpoint.origin() == address.url.origin());
    let endpoint = endpoint.ok_or("its `endpoint` event names another origin, where nothing is sent")?;

    let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
    let (outgoing, mut incoming) = tokio::io::split(ours);
    let client = address.client.clone();
    let headers = address.headers.clone();
    let (refuse, mut refusals) = mpsc::unbounded_channel();
    let posting = async move {
        let mut lines = BufReader::new(outgoing).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            let request =
                client.post(endpoint.clone()).headers(headers.clone()).header(CONTENT_TYPE, "application/json");
            if let Err(why) = send(request.body(line.clone())).await
                && let Ok(message) = serde_json::from_str::<Value>(&line)
                && let (Some(id), Some(_)) = (message.get("id"), message.get("method"))
            {
                let error = json!({"code": INTERNAL_ERROR, "message": why});
                let _ = refuse.send(json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string());
            }
        }
    };
    let receiving = async move {
        loop {
            let message = tokio::select! {
                Some(refusal) = refusals.recv() => refusal,
                event = events.next() => match event {
                    Some(Sse { event, data: Some(data), .. }) if event.as_deref().is_none_or(|name| name == "message") => data,
                    Some(_) => continue,
                    None => break,
                },
            };
            if incoming.write_all((message.replace(['\r', '\n'], " ") + "\n").as_bytes()).await.is_err() {
                break;
            }
        }
    };
    tokio::spawn(async move {
        tokio::select! {
            () = posting => {}
            () = receiving => {}
        }
    });
    Ok(theirs)
}

async fn send(request: reqwest::RequestBuilder) -> Result<reqwest::Response, String> {
    let response = request.send().await.map_err(|error| root_cause(&error))?;
    if response.status().is_success() { Ok(response) } else { Err(format!("HTTP {}", response.status())) }
}

/// The events of `response`, up to the first that is broken or too large.
fn events(response: reqwest::Response) -> impl Stream<Item = Sse> + Send {
    let mut event_bytes = 0;
    let mut at_line_start = true;
    let bounded = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        for byte in chunk.iter().filter(|byte| **byte != b'\r') {
            event_bytes = if *byte == b'\n' && at_line_start { 0 } else { event_bytes + 1 };
            at_line_start = *byte == b'\n';
        }
        if event_bytes > MAX_MESSAGE_BYTES { Err(io::Error::other("an event is too large")) } else { Ok(chunk) }
    });
    SseStream::from_bytes_stream(bounded).scan((), |(), event| std::future::ready(event.ok()))
}
