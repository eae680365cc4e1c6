//! Traces, metrics and logs, as a collector, a scraper and a log shipper get them.

use std::io::{BufRead, BufReader};
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode as SpanStatus;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};
use prost::Message;
use reqwest::Method;
use serde_json::{Value, json};
use workforce::Server;
use workforce_tests::{Binary, Project, eventually};

use crate::support::*;

const TASK: &str = "How long does a refund take?";
const KEY: &str = "sk-never-in-a-span";
const CAPTURE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";

struct Collector {
    url: String,
    received: Arc<Mutex<Vec<(HeaderMap, ResourceSpans)>>>,
}

impl Collector {
    async fn start() -> Self {
        let received = Arc::new(Mutex::new(Vec::new()));
        let kept = received.clone();
        let take = async move |headers: HeaderMap, body: Bytes| {
            let batches = ExportTraceServiceRequest::decode(body).unwrap().resource_spans;
            kept.lock().unwrap().extend(batches.into_iter().map(|batch| (headers.clone(), batch)));
        };
        let routes = axum::Router::new()
            .route("/v1/traces", post(take))
            .route("/refusing", post(async || StatusCode::UNAUTHORIZED))
            .route("/silent", post(std::future::pending::<()>));
        Self { url: Site::of(routes).await.url, received }
    }

    fn watching(&self, project: &Project) -> Binary {
        binary(project).env("OTEL_EXPORTER_OTLP_ENDPOINT", &self.url)
    }

    fn spans(&self) -> Vec<Span> {
        let received = self.received.lock().unwrap();
        received.iter().flat_map(|(_, batch)| &batch.scope_spans).flat_map(|scope| scope.spans.clone()).collect()
    }
}

fn attribute(attributes: &[KeyValue], key: &str) -> Value {
    match attributes.iter().find(|pair| pair.key == key).and_then(|pair| pair.value.clone()?.value) {
        Some(any_value::Value::StringValue(text)) => json!(text),
        Some(any_value::Value::IntValue(number)) => json!(number),
        _ => Value::Null,
    }
}

#[track_caller]
fn named<'a>(spans: &'a [Span], name: &str) -> &'a Span {
    spans.iter().find(|span| span.name == name).unwrap_or_else(|| panic!("no {name} in {spans:#?}"))
}

/// The names from the root down to `span`.
fn path(spans: &[Span], span: &Span) -> String {
    match spans.iter().find(|parent| parent.span_id == span.parent_span_id) {
        Some(parent) => format!("{} > {}", path(spans, parent), span.name),
        None => span.name.clone(),
    }
}

/// `binary` on a model that calls a tool of its own invention and then says the key. Its first choice of model is down.
async fn on_a_careless_model(binary: Binary, name: &str) -> Binary {
    let reply = async |axum::Json(request): axum::Json<Value>| {
        let call = json!({"index": 0, "id": "c1", "function": {"name": "madeUp", "arguments": "{}"}});
        let delta = match request["messages"].as_array().unwrap().last().unwrap()["role"].as_str() {
            _ if request["model"] == "down" => return Err((StatusCode::BAD_REQUEST, format!("bad key {KEY}"))),
            Some("tool") => json!({"content": format!("The key is {KEY}.")}),
            _ => json!({"tool_calls": [call]}),
        };
        let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}]});
        let usage = json!({"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 3, "total_tokens": 14}});
        Ok(([("content-type", "text/event-stream")], format!("data: {chunk}\n\ndata: {usage}\n\ndata: [DONE]\n\n")))
    };
    let model = Site::of(axum::Router::new().route("/chat/completions", post(reply))).await;
    let models = format!("openai/down,openai/{name}");
    binary.env("OPENAI_BASE_URL", model.url).env("OPENAI_API_KEY", KEY).env("WORKFORCE_MODEL", models)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_delegation_is_one_trace_with_no_content() {
    let (project, collector) = (example(), Collector::start().await);
    let binary = collector.watching(&project).env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=tea");
    binary.env("OTEL_RESOURCE_ATTRIBUTES", "shop=north").run(&["run", "front-desk", TASK]).exits(0);

    let spans = collector.spans();
    let paths: Vec<String> = spans.iter().map(|span| path(&spans, span)).collect();
    let delegate = "invoke_agent front-desk > execute_tool delegate > invoke_agent billing.refunds";
    for expected in [
        "invoke_agent front-desk > chat offline".to_owned(),
        format!("{delegate} > chat offline"),
        format!("{delegate} > execute_tool readResource"),
    ] {
        assert!(paths.contains(&expected), "no {expected} in {paths:#?}");
    }
    assert!(paths.iter().all(|path| path.starts_with("invoke_agent front-desk")), "{paths:#?}");
    assert!(spans.iter().all(|span| span.trace_id == spans[0].trace_id));
    assert_eq!(attribute(&named(&spans, "invoke_agent front-desk").attributes, "workforce.outcome"), "completed");
    assert!(attribute(&named(&spans, "execute_tool delegate").attributes, "gen_ai.tool.call.id").is_string());
    let sent = format!("{spans:?}");
    assert!(!sent.contains("refund take") && !sent.contains("business days"), "{sent}");

    let (headers, batch) = collector.received.lock().unwrap()[0].clone();
    let resource = batch.resource.unwrap().attributes;
    assert_eq!(headers["x-team"], "tea");
    assert_eq!([attribute(&resource, "service.name"), attribute(&resource, "shop")], ["workforce", "north"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn content_is_sent_when_asked_for_and_never_holds_a_key() {
    let (project, collector) = (Project::new(&[]).worker("desk", "Greets.", ""), Collector::start().await);
    project.write("org/workers/desk/WORKER.md", &format!("---\ndescription: Greets.\n---\nKeep {KEY} safe."));
    let binary = collector.watching(&project).env(CAPTURE, "true").env("OTEL_SERVICE_NAME", "shop");
    on_a_careless_model(binary, "up").await.run(&["run", "desk", &format!("Use {KEY}")]).exits(0);

    let spans = collector.spans();
    assert!(!format!("{spans:?}").contains(KEY));
    let (run, chat) = (named(&spans, "invoke_agent desk"), named(&spans, "chat up"));
    let content = |span: &Span, key| -> Value {
        serde_json::from_str(attribute(&span.attributes, key).as_str().unwrap()).unwrap()
    };
    let asked = json!([{"role": "user", "parts": [{"type": "text", "content": "Use [redacted]"}]}]);
    assert_eq!(content(run, "gen_ai.input.messages"), asked);
    assert_eq!(content(run, "gen_ai.output.messages")[0]["parts"][0]["content"], "The key is [redacted].");
    assert_eq!(content(chat, "gen_ai.output.messages")[0]["parts"][0]["name"], "madeUp");
    assert!(content(chat, "gen_ai.system_instructions").to_string().contains("Keep [redacted] safe."));

    assert_eq!(chat.kind(), SpanKind::Client);
    assert_eq!(attribute(&chat.attributes, "gen_ai.provider.name"), "openai");
    assert_eq!(attribute(&chat.attributes, "gen_ai.usage.input_tokens"), 11);
    assert_eq!(attribute(&run.attributes, "gen_ai.usage.input_tokens"), 22);
    for (name, kind) in [("chat down", "model_failed"), ("execute_tool (unknown)", "refused")] {
        let span = named(&spans, name);
        assert_eq!(span.status.as_ref().unwrap().code(), SpanStatus::Error);
        assert_eq!(attribute(&span.attributes, "error.type"), kind);
    }
    let resource = collector.received.lock().unwrap()[0].1.resource.clone().unwrap();
    assert_eq!(attribute(&resource.attributes, "service.name"), "shop");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_export_that_is_off_or_broken_leaves_the_run_alone() {
    let (project, collector) = (example(), Collector::start().await);
    let traces = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";
    for (name, value, warning) in [
        ("OTEL_SDK_DISABLED", "true", None),
        ("OTEL_TRACES_EXPORTER", "none", None),
        ("OTEL_TRACES_SAMPLER", "always_off", None),
        ("OTEL_TRACES_EXPORTER", "zipkin", Some("only `otlp` is built in")),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", Some("only `http/protobuf` is built in")),
        (traces, "hunter2", Some("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT is not an http or https address")),
        (traces, &format!("{}/refusing?hunter2", collector.url), Some("it answered 401")),
        (traces, &format!("{}/silent?hunter2", collector.url), Some("did not take them in time")),
    ] {
        let ran = collector.watching(&project).env(name, value).run(&["run", "front-desk", TASK]);
        let said = ran.exits(0).prints("business days").stderr;
        assert!(warning.map_or(!said.contains("warning"), |warning| said.contains(warning)), "{value}: {said}");
        assert!(!said.contains("hunter2") && collector.spans().is_empty(), "{value}: {said}");
    }
}

#[track_caller]
fn assert_has(page: &str, lines: &[&str]) {
    for line in lines {
        assert!(page.lines().any(|found| found == *line), "no {line} in\n{page}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn metrics_count_a_run_under_labels_that_no_model_or_caller_chose() {
    let project = Project::new(&[]).worker("desk", "Greets.", "");
    let server = Process::start(&on_a_careless_model(binary(&project), "u\"p").await, "serve");
    server.site.post("/agents/desk/run", json!({"input": "hi"})).await.is(200);
    server.site.get("/v1/runs/madeUp").await.is(404);
    server.site.get("/madeUp").await.is(404);

    let page = server.site.get("/metrics").await.text;
    let lines = [
        r#"workforce_runs_total{worker="desk",status="completed"} 1"#,
        r#"workforce_run_duration_seconds_count{worker="desk"} 1"#,
        r#"workforce_model_calls_total{model="openai/down",outcome="error"} 2"#,
        r#"workforce_model_calls_total{model="openai/u\"p",outcome="ok"} 2"#,
        r#"workforce_tokens_total{worker="desk",model="openai/u\"p",type="input"} 22"#,
        r#"workforce_tool_calls_total{tool="(unknown)",outcome="refused"} 1"#,
        r#"workforce_http_requests_total{route="(other)",status="404"} 1"#,
        r#"workforce_http_requests_total{route="/v1/runs/{id}",status="404"} 1"#,
        "workforce_runs_in_flight 0",
        "workforce_catalog_workers 1",
        "# EOF",
    ];
    assert_has(&page, &lines);
    assert!(!page.contains("madeUp"), "{page}");
}

#[tokio::test]
async fn metrics_follow_approvals_and_cancellations_of_their_own_workforce() {
    let (project, other) = (shop(), shop());
    let ((site, ..), (idle, ..)) = (serve(&project).await, serve(&other).await);
    let task = |task: &str| json!({"worker": "billing.refunds", "task": task});
    site.post("/v1/runs?wait=true", task("call pay")).await.is(200);
    let paused = site.post("/v1/runs", task("call pause")).await.is(202);
    let run = format!("/v1/runs/{}", paused["run"].as_str().unwrap());
    read_until(&mut site.request(Method::GET, &format!("{run}/events")).send().await.unwrap(), "\"pause\"").await;
    assert_has(&site.get("/metrics").await.text, &["workforce_runs_in_flight 1"]);

    site.post(&format!("{run}/cancel"), json!({})).await;
    let settled = async || Some(site.get("/metrics").await.text).filter(|page| page.contains("status=\"cancelled\""));
    let lines = [
        r#"workforce_runs_total{worker="billing.refunds",status="waiting"} 1"#,
        r#"workforce_tool_calls_total{tool="pause",outcome="interrupted"} 1"#,
        "workforce_runs_in_flight 0",
    ];
    assert_has(&eventually("it was cancelled", settled).await, &lines);
    assert!(!idle.get("/metrics").await.text.contains("billing.refunds"));
}

#[tokio::test]
async fn metrics_take_the_operators_token() {
    let project = shop();
    let team = scripted(&project).0.open().await.unwrap();
    let site = Site::serving(Server::new(&team)).await;
    for (token, status) in [("wrong", 401), (&caller_token(), 403), (OPERATOR_TOKEN, 200)] {
        site.with_token(Some(token)).get("/metrics").await.is(status);
    }
}

fn json_line(line: &str) -> Value {
    serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_logs_json_alone_and_no_content() {
    let (project, collector) = (example(), Collector::start().await);
    project.write("org/workers/broken/WORKER.md", "---\ndescription: [\n---\n");
    let binary = collector.watching(&project).env(CAPTURE, "true").env("OTEL_BSP_SCHEDULE_DELAY", "20");
    let binary = binary.env("WORKFORCE_TOKEN", OPERATOR_TOKEN);
    let mut child = binary.command(&["serve", "--listen", "127.0.0.1:0", "--log-format", "json"]).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(|line| json_line(&line.unwrap()));
    let mut log = Vec::new();
    let mut read = |wanted: fn(&Value) -> bool| {
        lines.by_ref().inspect(|line| log.push(line.clone())).find(wanted).expect("the log ended")
    };
    let listening = read(|line| line["message"].as_str().unwrap().starts_with("Listening on "));
    let url = listening["message"].as_str().unwrap().trim_start_matches("Listening on ");
    let server = Process { site: Site::at(url.to_owned()), child };

    let task = json!({"worker": "front-desk", "task": TASK, "conversation": "c-1"});
    let outcome = server.site.post("/v1/runs?wait=true", task).await.is(200);
    let finished = read(|line| line["worker"] == "front-desk");
    assert_eq!((&finished["run"], &finished["status"]), (&outcome["run"], &json!("completed")));
    assert!(finished["millis"].is_u64() && finished["input_tokens"].is_u64(), "{finished}");
    let log = json!(log);
    assert!(["ERROR", "WARN", "INFO"].iter().all(|level| each(&log, "level").contains(level)), "{log}");
    assert!(!log.to_string().contains("refund take"), "{log}");

    let exported = async || collector.spans().into_iter().find(|span| span.name == "invoke_agent front-desk");
    assert_eq!(attribute(&eventually("it exported", exported).await.attributes, "gen_ai.conversation.id"), "c-1");
}

#[test]
fn the_level_filters_the_log_but_never_hides_why_a_command_failed() {
    let project = example();
    let quiet = binary(&project).env("WORKFORCE_LOG_FORMAT", "json").env("WORKFORCE_LOG", "off");
    assert_eq!(quiet.run(&["run", "front-desk", TASK]).exits(0).stderr, "");
    assert_eq!(json_line(&quiet.run(&["run", "nobody", TASK]).exits(1).stderr)["level"], "ERROR");
    binary(&project).env("WORKFORCE_LOG", "info").run(&["run", "front-desk", TASK]).says("a run finished");
    binary(&project).env("WORKFORCE_LOG", "loud").run(&["ls"]).exits(0).says("WORKFORCE_LOG is ignored");
}
