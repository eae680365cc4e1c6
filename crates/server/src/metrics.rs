//! `/metrics`: what the workforce has done since the server started, for Prometheus.

use std::collections::HashSet;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};
use std::time::Instant;

use axum::Extension;
use axum::extract::{MatchedPath, Request};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};
use workforce_runtime::telemetry::{Measure, Observer, Work};
use workforce_runtime::world::LiveWorld;
use workforce_runtime::{Error, Host};

use crate::problem::ApiResult;
use crate::shared::State;

const PREFIX: &str = "workforce";
const FORMAT: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// From a tool that reads memory to a run of many minutes.
const SECONDS: [f64; 12] = [0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0, 1800.0];
/// The most values of one label. Reloads and MCP servers can bring new names without end.
const MOST_NAMES: usize = 500;
const OTHER: &str = "(other)";

type Labels = Vec<(&'static str, String)>;
type Counts = Family<Labels, Counter>;
type Times = Family<Labels, Histogram, fn() -> Histogram>;

/// The values that one label has had.
#[derive(Default)]
struct Names(Mutex<HashSet<String>>);

impl Names {
    fn admit(&self, name: &str) -> String {
        let mut seen = self.0.lock();
        let fits = seen.contains(name) || (seen.len() < MOST_NAMES && seen.insert(name.to_owned()));
        if fits { name } else { OTHER }.to_owned()
    }
}

fn registered<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// A count by subject and outcome, and a histogram by subject.
struct Timed {
    counts: Counts,
    times: Times,
}

impl Timed {
    fn new(registry: &mut Registry, one: &str, help: &str) -> Self {
        let times = Times::new_with_constructor(|| Histogram::new(SECONDS));
        Self {
            counts: registered(registry, &format!("{one}s"), help, Counts::default()),
            times: registered(registry, &format!("{one}_duration_seconds"), &format!("{help}, by duration"), times),
        }
    }

    fn add(&self, subject: (&'static str, String), outcome: (&'static str, &str), seconds: f64) {
        self.times.get_or_create(&vec![subject.clone()]).observe(seconds);
        self.counts.get_or_create(&vec![subject, (outcome.0, outcome.1.to_owned())]).inc();
    }
}

pub(crate) struct Metrics {
    world: Weak<LiveWorld>,
    registry: Registry,
    runs: Timed,
    model_calls: Timed,
    tool_calls: Timed,
    requests: Timed,
    tokens: Counts,
    cost: Family<Labels, Counter<f64, AtomicU64>>,
    unpriced_calls: Counts,
    workers: Names,
    models: Names,
    tools: Names,
}

impl Metrics {
    /// Counts the work of `host` from now on.
    pub(crate) fn of(host: &Host) -> Arc<Self> {
        let mut registry = Registry::with_prefix(PREFIX);
        let metrics = Arc::new(Self {
            world: Arc::downgrade(&host.world),
            runs: Timed::new(&mut registry, "run", "Runs that ended or stopped to wait"),
            model_calls: Timed::new(&mut registry, "model_call", "Model calls"),
            tool_calls: Timed::new(&mut registry, "tool_call", "Tool calls"),
            requests: Timed::new(&mut registry, "http_request", "HTTP requests"),
            tokens: registered(&mut registry, "tokens", "Tokens that model calls used", Family::default()),
            cost: registered(&mut registry, "cost", "Cost of the model calls whose price is known", Family::default()),
            unpriced_calls: registered(
                &mut registry,
                "unpriced_calls",
                "Model calls whose price is not known",
                Family::default(),
            ),
            registry,
            workers: Names::default(),
            models: Names::default(),
            tools: Names::default(),
        });
        host.telemetry.attach(Arc::<Self>::downgrade(&metrics));
        metrics
    }

    /// A worker with no file was named by a model or a caller, so its name is no label.
    fn worker(&self, id: &str) -> (&'static str, String) {
        let has_file = self.world.upgrade().is_some_and(|world| world.snapshot().catalog.profile(id).is_some());
        ("worker", if has_file { self.workers.admit(id) } else { OTHER.to_owned() })
    }
}

impl Observer for Metrics {
    fn observe(&self, Measure { work, worker, outcome, time }: Measure<'_>) {
        let seconds = time.as_secs_f64();
        match work {
            Work::Run => self.runs.add(self.worker(worker), ("status", outcome), seconds),
            Work::Tool { tool } => self.tool_calls.add(("tool", self.tools.admit(tool)), ("outcome", outcome), seconds),
            Work::Model { model, usage } => {
                let model = ("model", self.models.admit(model));
                self.model_calls.add(model.clone(), ("outcome", outcome), seconds);
                let spender = vec![self.worker(worker), model];
                if usage.unpriced_calls > 0 {
                    self.unpriced_calls.get_or_create(&spender).inc();
                } else if usage.steps > 0 {
                    self.cost.get_or_create(&spender).inc_by(usage.cost);
                }
                let tokens = [
                    ("input", usage.input_tokens),
                    ("cached", usage.cached_tokens),
                    ("cache_write", usage.cache_write_tokens),
                    ("output", usage.output_tokens),
                    ("reasoning", usage.reasoning_tokens),
                ];
                for (kind, count) in tokens {
                    let labels = spender.iter().cloned().chain([("type", kind.to_owned())]).collect();
                    self.tokens.get_or_create(&labels).inc_by(count);
                }
            }
        }
    }
}

/// Counts a request under its route's template, since a path is the caller's to make up.
pub(crate) async fn count(metrics: axum::extract::State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or(OTHER, MatchedPath::as_str).to_owned();
    let started = Instant::now();
    let response = next.run(request).await;
    let status = response.status();
    metrics.requests.add(("route", route), ("status", status.as_str()), started.elapsed().as_secs_f64());
    response
}

pub(crate) async fn scrape(shared: State, Extension(metrics): Extension<Arc<Metrics>>) -> ApiResult<Response> {
    let world = shared.host().world.current().await?;
    let mut gauges = Registry::with_prefix(PREFIX);
    for (name, help, count) in [
        ("runs_in_flight", "Runs that this process is driving", shared.host().telemetry.runs_in_flight()),
        ("catalog_workers", "Workers on the staff", world.staff().len()),
        ("catalog_skills", "Skills that are loaded", world.catalog.roster.skills.len()),
        ("catalog_resources", "Resources that are loaded", world.catalog.roster.resources.len()),
        ("catalog_problems", "Problems that loading found", shared.team.diagnostics().len()),
        ("catalog_generation", "Readings of the files", shared.team.generation() as usize),
    ] {
        gauges.register(name, help, ConstGauge::new(count as i64));
    }
    let mut page = String::new();
    text::encode_registry(&mut page, &metrics.registry)
        .and_then(|()| text::encode(&mut page, &gauges))
        .map_err(|error| Error::System(format!("the metrics cannot be written: {error}")))?;
    Ok(([(CONTENT_TYPE, FORMAT)], page).into_response())
}
