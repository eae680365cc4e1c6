//! A provider's OpenAI-style `/embeddings` endpoint.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use reqwest::header::RETRY_AFTER;
use reqwest::redirect::Policy;
use reqwest::{Client, Response, StatusCode, Url};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{bar, with_causes};
use crate::{BoxError, Embedder};

const TIMEOUT: Duration = Duration::from_secs(60);
/// The pauses before a busy provider is asked again, unless it names its own.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// What Hugging Face's Text Embeddings Inference takes in one request.
const FIRST_BATCH_SIZE: usize = 32;
/// How servers refuse too many texts. The words differ from one to the next.
const TOO_MANY: [StatusCode; 3] =
    [StatusCode::BAD_REQUEST, StatusCode::PAYLOAD_TOO_LARGE, StatusCode::UNPROCESSABLE_ENTITY];
const MOST_QUOTED_CHARS: usize = 300;

/// A model that a provider runs. It holds the key, so it has no `Debug`.
pub struct Endpoint {
    model: String,
    url: Url,
    key: Option<String>,
    client: OnceCell<Client>,
    /// The most texts in one request. It shrinks for a server that takes fewer.
    batch_size: AtomicUsize,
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

/// The wait that `Retry-After` asks for, in seconds or as a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default()),
    }
}

impl Endpoint {
    /// The model that the endpoint at `url` calls `model`. This connects to nothing.
    pub fn new(model: &str, url: Url, key: Option<String>) -> Self {
        Self {
            model: model.to_owned(),
            url,
            key,
            client: OnceCell::new(),
            batch_size: FIRST_BATCH_SIZE.into(),
            bar: bar::Entries::default(),
        }
    }

    async fn post(&self, texts: &[String]) -> reqwest::Result<Response> {
        // A redirect would send the texts to a host that nobody named.
        let build = async || Client::builder().timeout(TIMEOUT).redirect(Policy::none()).build();
        let client = self.client.get_or_try_init(build).await?;
        let mut pauses = PAUSES.into_iter();
        loop {
            let mut request = client.post(self.url.clone()).json(&json!({"model": self.model, "input": texts}));
            if let Some(key) = &self.key {
                request = request.bearer_auth(key);
            }
            let response = request.send().await?;
            let is_busy = response.status() == StatusCode::TOO_MANY_REQUESTS || response.status().is_server_error();
            let pause = pauses.next().map(|own| retry_after(&response).unwrap_or(own));
            match pause.filter(|pause| is_busy && *pause <= LONGEST_PAUSE) {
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
        let said = match serde_json::from_slice::<Value>(body) {
            Ok(body) => {
                let places = [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]];
                places.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned()
            }
            Err(_) => String::from_utf8_lossy(body).into_owned(),
        };
        let said = if said.trim().is_empty() { "it gave no reason" } else { said.trim() };
        let said = self.key.iter().fold(said.to_owned(), |said, key| said.replace(key, "[redacted]"));
        let said: String = said.chars().filter(|c| !c.is_control()).take(MOST_QUOTED_CHARS).collect();
        format!("answered {status}: {said}")
    }

    async fn ask(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, String> {
        let silent = |error: reqwest::Error| format!("did not answer: {}", with_causes(&error.without_url()));
        let mut batch_size = self.batch_size.load(Ordering::Relaxed);
        let mut vectors = Vec::new();
        let mut rest = texts;
        while !rest.is_empty() {
            let (batch, later) = rest.split_at(batch_size.min(rest.len()));
            let response = self.post(batch).await.map_err(silent)?;
            let status = response.status();
            if TOO_MANY.contains(&status) && batch.len() > 1 {
                batch_size = batch.len() / 2;
                continue;
            }
            let wait = retry_after(&response).map(|wait| format!(" (Retry-After asks for {} s)", wait.as_secs()));
            let body = response.bytes().await.map_err(silent)?;
            if !status.is_success() {
                return Err(self.refusal(status, &body) + &wait.unwrap_or_default());
            }
            let Answer { mut data } =
                serde_json::from_slice(&body).map_err(|_| "answered with no `data[].embedding`")?;
            data.sort_by_key(|item| item.index);
            vectors.extend(data.into_iter().map(|item| item.embedding));
            rest = later;
        }
        // Only now is it known that the refusals were about the size.
        self.batch_size.fetch_min(batch_size, Ordering::Relaxed);
        Ok(vectors)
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
