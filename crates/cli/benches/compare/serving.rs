//! Requests a second, from a load that is lighter than the server.

use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use workforce_tests::OPERATOR_TOKEN;

use crate::Row;
use crate::measure::{Running, binary, median};
use crate::trees::tree;

const CONNECTIONS: usize = 64;
const TIME: Duration = Duration::from_secs(2);

/// Asks for `path` over one connection until the time is up, and counts the answers. Each must hold `wanted`.
async fn ask(address: &str, path: &str, wanted: &str) -> usize {
    let mut stream = TcpStream::connect(address).await.unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nhost: {address}\r\nx-api-key: {OPERATOR_TOKEN}\r\n\r\n");
    let start = Instant::now();
    let mut count = 0;
    let mut answer = Vec::with_capacity(8192);
    while start.elapsed() < TIME {
        stream.write_all(request.as_bytes()).await.unwrap();
        answer.clear();
        // Both bodies are JSON objects, and small enough to arrive in one piece.
        while answer.last() != Some(&b'}') {
            assert!(stream.read_buf(&mut answer).await.unwrap() > 0);
        }
        assert!(answer.starts_with(b"HTTP/1.1 200") && str::from_utf8(&answer).unwrap().contains(wanted));
        count += 1;
    }
    count
}

pub(crate) fn capabilities() -> Vec<Row> {
    let project = tree(5000, 5000, 0).0;
    let binary = binary(&project).env("WORKFORCE_TOKEN", OPERATOR_TOKEN);
    let server = Running::start(&mut binary.command(&["serve", "--listen", "127.0.0.1:0", "--json"]));
    let said: Value = serde_json::from_str(&server.1).unwrap();
    let address = said["url"].as_str().unwrap().trim_start_matches("http://");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let rate = |path, wanted| {
        let all = || runtime.block_on(futures::future::join_all((0..CONNECTIONS).map(|_| ask(address, path, wanted))));
        median((0..3).map(|_| all().into_iter().sum::<usize>() as f64 / TIME.as_secs_f64()))
    };
    let (health, ours) =
        (rate("/health", "ok"), rate("/api/v1/discovery/capabilities?tags=tag7", "\"total_reasoners\":10"));
    let work = "AgentField discovery of a tag's 10 entries among 10,000, on 64 connections".into();
    vec![Row(
        work,
        format!("{ours:.0} a second, {:.2} of it", ours / health),
        format!("`/health`, {health:.0} a second"),
        "a quarter",
        ours >= health / 4.0,
    )]
}
