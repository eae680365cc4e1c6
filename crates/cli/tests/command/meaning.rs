//! Ranking by meaning, against an endpoint on loopback that knows two topics.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use workforce_tests::{Binary, Project};

use crate::support::{binary, each};

const KEY: &str = "sk-test-0123456789";
const TOPICS: [[&str; 2]; 2] = [["refund", "money"], ["parcel", "package"]];
const MONEY_BACK: &str = "I want my money back";

struct Endpoint {
    url: String,
    seen: Arc<Mutex<Vec<String>>>,
    _runtime: Runtime,
}

impl Endpoint {
    fn start() -> Self {
        Self::refusing(|_| None)
    }

    /// `refuse` is given the number of texts in each request.
    fn refusing(refuse: impl Fn(usize) -> Option<Response> + Clone + Send + Sync + 'static) -> Self {
        let (runtime, seen) = (Runtime::new().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let log = seen.clone();
        let answer = move |headers: HeaderMap, Json(body): Json<Value>| async move {
            let key = headers["authorization"].to_str().unwrap();
            if key != format!("Bearer {KEY}") {
                return (StatusCode::BAD_REQUEST, Json(json!({"error": {"message": format!("bad key {key}")}})))
                    .into_response();
            }
            let texts: Vec<String> = serde_json::from_value(body["input"].clone()).unwrap();
            if let Some(refusal) = refuse(texts.len()) {
                return refusal;
            }
            let vector = |text: &str| TOPICS.map(|words| words.iter().filter(|word| text.contains(**word)).count());
            let item = |(index, text): (usize, &String)| json!({"index": index, "embedding": vector(text)});
            let data: Vec<Value> = texts.iter().enumerate().rev().map(item).collect();
            log.lock().unwrap().extend(texts);
            Json(json!({"data": data})).into_response()
        };
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, Router::new().route("/v1/embeddings", post(answer))).into_future());
        Self { url, seen, _runtime: runtime }
    }

    fn serving(&self, project: &Project) -> Binary {
        binary(project).env("OPENAI_BASE_URL", &self.url).env("OPENAI_API_KEY", KEY)
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

fn shop(config: &str) -> Project {
    let till = "---\ndescription: Gives a refund for a purchase.\ndelegates: []\n---\nAllow five days.\n";
    Project::new(&[("workforce.toml", config), ("org/workers/till/WORKER.md", till)])
        .worker("desk", "Greets visitors.", "")
        .worker("router", "Passes work on.", "flow: coordinator\nrouting: best-fit\ndelegates: [till, post]")
        .worker("post", "Tracks a parcel.", "delegates: []")
}

fn found(binary: &Binary, query: &str) -> Vec<String> {
    let answer = binary.run(&["--json", "discover", query, "--domain", "workers"]).exits(0).json();
    each(&answer["domains"][0]["entries"], "id").into_iter().map(str::to_owned).collect()
}

#[test]
fn discover_offline_and_best_fit_go_by_meaning_and_entries_are_embedded_once() {
    let (project, endpoint) = (shop(""), Endpoint::start());
    assert!(found(&endpoint.serving(&project), MONEY_BACK).is_empty());
    let binary = endpoint.serving(&project).env("WORKFORCE_EMBEDDINGS", "openai/topics");
    for command in [&["check"][..], &["ls"], &["discover"]] {
        binary.run(command).exits(0);
    }
    assert!(endpoint.take().is_empty());
    assert_eq!(found(&binary, MONEY_BACK), ["till"]);
    assert!(endpoint.take().contains(&"Tracks a parcel.".to_owned()));
    assert!(found(&binary, "volcanoes").is_empty());
    for worker in ["desk", "router"] {
        binary.run(&["run", worker, MONEY_BACK]).exits(0).prints("Allow five days.");
    }
    assert!(!endpoint.take().contains(&"Tracks a parcel.".to_owned()));
}

/// A refusal in the shape of Text Embeddings Inference's `OpenAICompatErrorResponse`.
fn refusal(status: u16, message: &str) -> (StatusCode, Json<Value>) {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"message": message, "code": status, "type": "Validation"})))
}

#[test]
fn a_server_that_takes_few_texts_at_once_embeds_them_all() {
    let project = (0..70).fold(shop(""), |shop, n| shop.worker(&format!("w{n}"), &format!("Sweeps aisle {n}."), ""));
    for (most, status, expected_refusals) in [(32, 413, 0), (10, 400, 2), (5, 422, 1)] {
        let refusals = Arc::new(Mutex::new(0));
        let counted = refusals.clone();
        let endpoint = Endpoint::refusing(move |count| {
            *counted.lock().unwrap() += usize::from(count > most);
            (count > most).then(|| refusal(status, "batch size is too large").into_response())
        });
        let binary = endpoint.serving(&project).env("WORKFORCE_EMBEDDINGS", "openai/topics");
        assert_eq!(found(&binary, MONEY_BACK), ["till"]);
        assert!(endpoint.take().contains(&"Sweeps aisle 69.".to_owned()));
        assert_eq!(*refusals.lock().unwrap(), expected_refusals, "at most {most}");
    }
}

#[test]
fn a_busy_server_is_left_alone_for_as_long_as_it_asks() {
    let project = shop("");
    let busy = |wait: &str| ([("retry-after", wait)], refusal(429, "Model is overloaded")).into_response();
    let discover = |endpoint: Endpoint| {
        let binary = endpoint.serving(&project).env("WORKFORCE_EMBEDDINGS", "openai/topics");
        binary.run(&["discover", MONEY_BACK]).exits(0)
    };
    // This is longer than our own pauses together.
    let first_request = Arc::new(OnceLock::new());
    let is_early = move || first_request.get_or_init(Instant::now).elapsed() < Duration::from_secs(3);
    discover(Endpoint::refusing(move |_| is_early().then(|| busy("3")))).prints("till");
    discover(Endpoint::refusing(move |_| Some(busy("3600")))).says("Model is overloaded (Retry-After asks for 3600 s)");
}

#[test]
fn doctor_calls_the_endpoint_only_when_asked() {
    let (project, endpoint) = (shop(""), Endpoint::start());
    let binary = endpoint.serving(&project).env("WORKFORCE_EMBEDDINGS", "openai/topics");
    binary.run(&["doctor"]).exits(0).prints("openai/topics");
    assert!(endpoint.take().is_empty());
    binary.run(&["doctor", "--live"]).exits(0).prints("2 dimensions");
    binary.clone().env("OPENAI_API_KEY", "").run(&["doctor"]).exits(1).prints("set OPENAI_API_KEY");
    binary.env("OPENAI_API_KEY", "sk-wrong-key").run(&["doctor", "--live"]).exits(1).prints("Bearer [redacted]");
}

#[test]
fn a_provider_in_the_file_needs_trust() {
    let (project, endpoint) = (shop("[search]\nembeddings = \"openai/topics\"\n"), Endpoint::start());
    let binary = endpoint.serving(&project);
    assert!(found(&binary, MONEY_BACK).is_empty() && endpoint.take().is_empty());
    binary.run(&["trust"]).exits(0);
    assert_eq!(found(&binary, MONEY_BACK), ["till"]);
    assert!(found(&binary.env("WORKFORCE_EMBEDDINGS", "off"), MONEY_BACK).is_empty());
}

#[test]
fn a_model_that_cannot_be_had_gives_one_warning_and_words_answer() {
    let (project, endpoint) = (shop(""), Endpoint::start());
    let binary = endpoint.serving(&project).env("OPENAI_API_KEY", "sk-wrong-key").env("HF_HUB_OFFLINE", "1");
    for (setting, why) in [
        ("openai/topics", "bad key Bearer [redacted]"),
        ("opnai/topics", "did you mean `openai`"),
        ("local", "HF_HUB_OFFLINE is set"),
        ("./missing", "config.json"),
    ] {
        let ran = binary.clone().env("WORKFORCE_EMBEDDINGS", setting).run(&["discover", "refund"]);
        let ran = ran.exits(0).prints("till").says(why);
        assert_eq!(ran.stderr.matches("by words alone").count(), 1, "{ran}");
    }
    binary.env("WORKFORCE_EMBEDDINGS", "lokal").run(&["discover", "refund"]).says("WORKFORCE_EMBEDDINGS must be");
}

#[test]
#[ignore = "downloads a model"]
fn peer_model_ranks_by_meaning() {
    let project = shop("[search]\nembeddings = \"local\"\n");
    let is_needed = |name: &str| name == "HOME" || name.starts_with("HF_") || name.starts_with("SSL_CERT_");
    let outer = std::env::vars().filter(|(name, _)| is_needed(name));
    let binary = outer.fold(binary(&project), |binary, (name, value)| binary.env(&name, value));
    assert_eq!(found(&binary, MONEY_BACK)[0], "till");
    assert_eq!(found(&binary, "where has my delivery got to")[0], "post");
    assert!(found(&binary, "why is the sky blue").is_empty());
    binary.run(&["run", "desk", MONEY_BACK]).exits(0).prints("Allow five days.");
}

#[test]
#[ignore = "needs .ci/check-upgrade"]
fn a_vector_cache_of_the_released_binary_is_used() {
    let (project, endpoint) = (shop(""), Endpoint::start());
    let released = Binary::new(std::env::var_os("WORKFORCE_RELEASED").unwrap(), &project);
    let released = released.env("OPENAI_BASE_URL", &endpoint.url).env("OPENAI_API_KEY", KEY);
    let cache = project.folder().join("cache").display().to_string();
    let embedded = [released, endpoint.serving(&project)].map(|binary| {
        let binary = binary.env("WORKFORCE_EMBEDDINGS", "openai/small").env("XDG_CACHE_HOME", &cache);
        assert_eq!(found(&binary, MONEY_BACK), ["till"]);
        endpoint.take().iter().any(|text| text.contains("Gives a refund"))
    });
    assert_eq!(embedded, [true, false]);
}
