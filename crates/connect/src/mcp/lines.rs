//! What a server's lines pass before rmcp reads them. It would drop an answer that it cannot parse, which leaves the call
//! waiting, and would keep an answer for each of a flood of requests.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::time::Instant;

use super::MAX_MESSAGE_BYTES;

/// A server that makes more requests than this within the window is cut off.
const MAX_REQUESTS: u32 = 1000;
const WINDOW: Duration = Duration::from_secs(10);
const PIPE_BYTES: usize = 64 * 1024;

pub(super) fn checked(from: impl AsyncRead + Send + Unpin + 'static) -> DuplexStream {
    let (checked, to) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(forward(BufReader::new(from), to));
    checked
}

async fn forward(mut from: BufReader<impl AsyncRead + Unpin>, mut to: DuplexStream) -> std::io::Result<()> {
    let mut window_began = Instant::now();
    let mut requests = 0;
    loop {
        let mut line = Vec::new();
        if (&mut from).take(MAX_MESSAGE_BYTES as u64 + 2).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        if window_began.elapsed() > WINDOW {
            window_began = Instant::now();
            requests = 0;
        }
        match serde_json::from_slice::<Value>(&line) {
            Ok(message) => requests += u32::from(message.get("method").is_some() && message.get("id").is_some()),
            Err(error) if line.len() <= MAX_MESSAGE_BYTES => line = as_failure(&line, &error).unwrap_or(line),
            Err(_) => {}
        }
        if requests > MAX_REQUESTS {
            return Ok(());
        }
        to.write_all(&line).await?;
    }
}

/// An error in place of an answer that is not JSON, if its id can be made out. Servers write that first or last.
fn as_failure(line: &[u8], error: &serde_json::Error) -> Option<Vec<u8>> {
    let text = String::from_utf8_lossy(line);
    let (before, after) = text.strip_prefix('{')?.split_once("\"result\"")?;
    let (_, id) = before.split_once("\"id\"").or_else(|| after.rsplit_once("\"id\""))?;
    let id: u64 = id.trim_start_matches([':', ' ']).split([',', '}', ' ']).next()?.parse().ok()?;
    let error = json!({"code": -32700, "message": format!("its answer is not valid JSON: {error}")});
    Some(format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "error": error})).into())
}
