//! A provider's OpenAI-style `/embeddings` endpoint.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::redirect::Policy;
use reqwest::{Client, Response, StatusCode, Url};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use workforce_search::{BoxError, Embedder};

use crate::{bar, with_causes};

const TIMEOUT: Duration = Duration::from_secs(60);
/// The pauses before a busy provider is asked again.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];
const MOST_QUOTED_CHARS: usize = 300;

/// A model that a provider runs. It holds the key, so it has no `Debug`.
pub struct Endpoint {
    model: String,
    url: Url,
    key: Option<String>,
    client: OnceCell<Client>,
    bar: bar::Entries,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Endpoint {
    /// The model that the endpoint at `url` calls `model`. This connects to nothing.
    pub fn new(model: &str, url: Url, key: Option<String>) -> Self {
        Self { model: model.to_owned(), url, key, client: OnceCell::new(), bar: bar::Entries::default() }
    }

    async fn post(&self, texts: &[String]) -> reqwest::Result<Response> {
        // A redirect would send the texts to a host that nobody named.
        let build = async || Client::builder().timeout(TIMEOUT).redirect(Policy::none()).build();
        let client = self.client.get_or_try_init(build).await?;
        let mut pauses = PAUSES.into_iter();
        loop {
            let request = client.post(self.url.clone()).json(&json!({"model": self.model, "input": texts}));
            let response = self.key.iter().fold(request, |request, key| request.bearer_auth(key)).send().await?;
            let is_busy = response.status() == StatusCode::TOO_MANY_REQUESTS || response.status().is_server_error();
            match pauses.next().filter(|_| is_busy) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Ok(response),
            }
        }
    }

    /// The provider's own words, unless they are about the key: those often quote a part of it.
    fn refusal(&self, status: StatusCode, body: &[u8]) -> String {
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return format!("answered {status}: check its key");
        }
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let said = body["error"]["message"].as_str().or(body["error"].as_str()).unwrap_or("it gave no reason");
        let said = self.key.iter().fold(said.to_owned(), |said, key| said.replace(key, "[redacted]"));
        let said: String = said.chars().filter(|c| !c.is_control()).take(MOST_QUOTED_CHARS).collect();
        format!("answered {status}: {said}")
    }

    async fn ask(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, String> {
        let silent = |fault: reqwest::Error| format!("did not answer: {}", with_causes(&fault.without_url()));
        let response = self.post(texts).await.map_err(silent)?;
        let (status, body) = (response.status(), response.bytes().await.map_err(silent)?);
        if !status.is_success() {
            return Err(self.refusal(status, &body));
        }
        let Answer { mut data } = serde_json::from_slice(&body).map_err(|_| "answered with no `data[].embedding`")?;
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}

#[async_trait]
impl Embedder for Endpoint {
    fn name(&self) -> &str {
        &self.model
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, BoxError> {
        self.ask(texts).await.map_err(|why| format!("{} {why}", self.url.origin().ascii_serialization()).into())
    }

    fn progress(&self, done: usize, total: usize) {
        self.bar.show(done, total);
    }
}
