//! Servers on loopback, and asking them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use axum::Router;
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;
use tokio::net::TcpListener;
use workforce::Server;

use crate::Binary;

/// The operator's token of every server that [`Site::serving`] or [`Process::start`] starts.
pub const OPERATOR_TOKEN: &str = "a-token-for-the-operator";
/// The variable that holds their callers' token. A test cannot set one in its own process, so it is one of Cargo's.
pub const CALLER_TOKEN_VARIABLE: &str = "CARGO_MANIFEST_DIR";

/// The callers' token of those servers.
pub fn caller_token() -> String {
    std::env::var(CALLER_TOKEN_VARIABLE).unwrap()
}

/// A whole response.
pub struct Answered {
    /// Its status code.
    pub status: u16,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub text: String,
    /// Null unless the body is JSON.
    pub json: Value,
}

impl Answered {
    /// Asserts the status, and gives the JSON.
    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json
    }

    /// The id and the data of each server-sent event.
    pub fn events(&self) -> Vec<(Option<u64>, Value)> {
        events_in(&self.text)
    }
}

/// The id and the data of each server-sent event in `text`.
pub fn events_in(text: &str) -> Vec<(Option<u64>, Value)> {
    let event = |block: &str| {
        let field = |name| block.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        Some((field("id:").and_then(|id| id.parse().ok()), serde_json::from_str(field("data:")?).ok()?))
    };
    text.split("\n\n").filter_map(event).collect()
}

/// Sends a request, and reads the whole response.
pub async fn send(request: RequestBuilder) -> Answered {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    let headers = response.headers().clone();
    let text = response.text().await.unwrap();
    Answered { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
}

/// Reads a stream until it has sent `wanted`, and gives all that it sent.
pub async fn read_until(stream: &mut reqwest::Response, wanted: &str) -> String {
    let mut text = String::new();
    while !text.contains(wanted) {
        text +=
            &String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap_or_else(|| panic!("no {wanted} in {text}")));
    }
    text
}

/// The values of `field` in each item of a list.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// A server, and a client of it.
#[derive(Clone)]
pub struct Site {
    /// Its address, with no `/` at the end.
    pub url: String,
    client: Client,
    token: Option<String>,
}

impl Site {
    /// The server at `url`, as its operator asks it.
    pub fn at(url: String) -> Self {
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { url, client, token: Some(OPERATOR_TOKEN.to_owned()) }
    }

    /// The same server, asked with this token, or with none.
    #[must_use]
    pub fn with_token(&self, token: Option<&str>) -> Self {
        Self { token: token.map(str::to_owned), ..self.clone() }
    }

    /// Serves `router` in this process.
    pub async fn of(router: Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = Self::at(format!("http://{}", listener.local_addr().unwrap()));
        tokio::spawn(async { axum::serve(listener, router).await });
        site
    }

    /// Runs `server` in this process.
    pub async fn serving(server: Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = Self::at(format!("http://{}", listener.local_addr().unwrap()));
        let server = server.token(OPERATOR_TOKEN).caller_token(&caller_token());
        tokio::spawn(async move { server.serve(listener, std::future::pending()).await.unwrap() });
        site
    }

    /// A request that has yet to be sent.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.url));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    /// Gets `path`.
    pub async fn get(&self, path: &str) -> Answered {
        send(self.request(Method::GET, path)).await
    }

    /// Posts JSON to `path`.
    pub async fn post(&self, path: &str, body: Value) -> Answered {
        send(self.request(Method::POST, path).json(&body)).await
    }
}

/// The real binary, listening. It is killed when this is dropped.
pub struct Process {
    /// Where it listens.
    pub site: Site,
    /// Its process.
    pub child: Child,
}

impl Process {
    /// Starts `serve` or `dev` on a free port, and waits until it listens.
    pub fn start(binary: &Binary, command: &str) -> Self {
        let binary =
            binary.clone().env("WORKFORCE_TOKEN", OPERATOR_TOKEN).env("WORKFORCE_CALLER_TOKEN", caller_token());
        Self::start_as_set(&binary, command)
    }

    /// The same, with only the tokens that `binary` has.
    pub fn start_as_set(binary: &Binary, command: &str) -> Self {
        Self::start_with(binary, &[command, "--trust"])
    }

    /// The same, with these arguments and no others.
    pub fn start_with(binary: &Binary, arguments: &[&str]) -> Self {
        let mut command = binary.command(&[arguments, &["--listen", "127.0.0.1:0", "--json"]].concat());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let first =
            BufReader::new(child.stdout.take().unwrap()).lines().next().expect("the server did not start").unwrap();
        Self {
            site: Site::at(serde_json::from_str::<Value>(&first).unwrap()["url"].as_str().unwrap().to_owned()),
            child,
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
