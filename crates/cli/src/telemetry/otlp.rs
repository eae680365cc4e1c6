//! Exporting spans over OTLP, as the standard `OTEL_*` variables ask.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider;
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::{Protocol, RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use prost::Message;
use reqwest::{Client, Url};
use tokio::runtime::Handle;
use workforce_core::text::one_line;

use super::{OURS, variable};
use crate::output;

/// The longest that a process waits, at its exit, for the collector.
const FLUSH_TIME: Duration = Duration::from_secs(2);
const DEFAULT_TIMEOUT_MS: u64 = 10_000;

/// The name and value of an exporter's setting. The one for traces wins over the general one.
fn setting(suffix: &str) -> Option<(String, String)> {
    let names = [format!("OTEL_EXPORTER_OTLP_TRACES_{suffix}"), format!("OTEL_EXPORTER_OTLP_{suffix}")];
    names.into_iter().find_map(|name| variable(&name).map(|value| (name, value)))
}

/// Whether the environment asks for an export, or why it cannot have the one that it asks for.
fn is_asked_for() -> Result<bool, String> {
    let is_disabled = variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let is_asked = match variable("OTEL_TRACES_EXPORTER").map(|list| list.to_ascii_lowercase()) {
        _ if is_disabled => false,
        None => setting("ENDPOINT").is_some(),
        Some(list) if list == "none" => false,
        Some(list) if list.split(',').any(|name| name.trim() == "otlp") => true,
        Some(list) => return Err(format!("OTEL_TRACES_EXPORTER is `{list}`, and only `otlp` is built in")),
    };
    if !is_asked {
        return Ok(false);
    }
    if let Some((name, protocol)) = setting("PROTOCOL").filter(|(_, sent)| !sent.eq_ignore_ascii_case("http/protobuf"))
    {
        return Err(format!("{name} is `{protocol}`, and only `http/protobuf` is built in (its usual port is 4318)"));
    }
    // An address may hold a password, so it is never repeated.
    let is_http = |url: &str| Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    match setting("ENDPOINT").filter(|(_, url)| !is_http(url)) {
        Some((name, _)) => Err(format!("{name} is not an http or https address")),
        None => Ok(true),
    }
}

fn resource() -> Resource {
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|all| {
            all.split(',').any(|pair| pair.split('=').next().map(str::trim) == Some("service.name"))
        });
    let ours = [KeyValue::new("service.name", OURS), KeyValue::new("service.version", env!("CARGO_PKG_VERSION"))];
    Resource::builder().with_attributes(ours.into_iter().filter(|_| !is_named)).build()
}

/// A running export. Spans queue for a thread of its own, and are dropped when the queue is full.
pub(crate) struct Export(SdkTracerProvider);

impl Export {
    /// Only a process that `lasts` tries a batch again: any other would spend its exit on that.
    pub(super) fn from_environment(runtime: &Handle, lasts: bool) -> Result<Option<Self>, String> {
        if !is_asked_for()? {
            return Ok(None);
        }
        let timeout = setting("TIMEOUT").and_then(|(_, millis)| millis.parse().ok()).unwrap_or(DEFAULT_TIMEOUT_MS);
        let courier = Courier {
            runtime: runtime.clone(),
            timeout: Duration::from_millis(timeout),
            client: OnceLock::new(),
            is_failing: AtomicBool::new(false),
        };
        let mut builder = SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary);
        if !lasts {
            builder = builder.with_retry_policy(RetryPolicy::disabled());
        }
        let exporter = builder.with_http_client(courier).build().map_err(|error| match setting("ENDPOINT") {
            Some((name, url)) => error.to_string().replace(url.trim_end_matches('/'), &name),
            None => error.to_string(),
        })?;
        Ok(Some(Self(SdkTracerProvider::builder().with_resource(resource()).with_batch_exporter(exporter).build())))
    }

    pub(super) fn tracer(&self) -> SdkTracer {
        self.0.tracer(OURS)
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        // The courier has told of any other failure.
        let started = Instant::now();
        if self.0.shutdown_with_timeout(FLUSH_TIME).is_err() && started.elapsed() >= FLUSH_TIME {
            output::warn("the last traces may be lost: the collector did not take them in time");
        }
    }
}

/// Carries batches from the exporter's thread over the process's own runtime, and tells of each outage once.
#[derive(Debug)]
struct Courier {
    runtime: Handle,
    timeout: Duration,
    /// Made on first use, because reading the system's certificates would delay the start.
    client: OnceLock<reqwest::Result<Client>>,
    is_failing: AtomicBool,
}

impl Courier {
    async fn deliver(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let client = self.client.get_or_init(|| {
            // A redirect would take the collector's key elsewhere.
            let builder = Client::builder().timeout(self.timeout).redirect(reqwest::redirect::Policy::none());
            if request.uri().scheme_str() == Some("https") { builder } else { builder.tls_certs_only([]) }.build()
        });
        let client = client.as_ref().map_err(ToString::to_string)?.clone();
        let sent = self.runtime.spawn(async move { client.execute(request.try_into()?).await });
        let mut answer = sent.await?.map_err(reqwest::Error::without_url)?;
        let mut response = Response::new(Bytes::new());
        *response.status_mut() = answer.status();
        *response.headers_mut() = answer.headers().clone();
        // The first piece is all of any real answer, and a body that never ends is not waited for.
        let body = self.runtime.spawn(async move { answer.chunk().await }).await?;
        *response.body_mut() = body.ok().flatten().unwrap_or_default();
        Ok(response)
    }
}

#[async_trait::async_trait]
impl HttpClient for Courier {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let delivered = self.deliver(request).await;
        let error = match &delivered {
            Ok(response) if response.status().is_success() => rejection(response.body()),
            Ok(response) => Some(format!("it answered {}", response.status())),
            Err(error) => {
                let outermost: &(dyn std::error::Error + 'static) = &**error;
                std::iter::successors(Some(outermost), |error| error.source()).last().map(ToString::to_string)
            }
        };
        let was_failing = self.is_failing.swap(error.is_some(), Ordering::Relaxed);
        if let Some(error) = error.filter(|_| !was_failing) {
            output::warn(format_args!("the collector is not taking traces: {error}"));
        }
        delivered
    }
}

/// What a collector says of the spans that it rejected, in an answer that is otherwise a success.
fn rejection(body: &[u8]) -> Option<String> {
    let partial = ExportTraceServiceResponse::decode(body).ok()?.partial_success?;
    let why = one_line(&partial.error_message, 300);
    (partial.rejected_spans > 0).then(|| format!("it rejected {} spans: {why}", partial.rejected_spans))
}
