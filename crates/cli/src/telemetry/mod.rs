//! The process's log on stderr, and the export of its traces.

mod otlp;

use std::sync::atomic::Ordering;

use clap::ValueEnum;
use tokio::runtime::Handle;
use tracing_subscriber::filter::{FilterExt, LevelFilter, Targets, filter_fn};
use tracing_subscriber::prelude::*;
use workforce_core::environment::variable;

use self::otlp::Export;
use crate::output::{
    LOGS_JSON, SAID, {self},
};

/// The start of every target that passes. Other crates log URLs, headers and bodies, which may hold keys.
const OURS: &str = "workforce";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

/// What a command does, which decides what is logged and traced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activity {
    Looks,
    RunsWorkers,
    Serves,
}

/// Sets up what the command and the environment ask for, which may be nothing. Dropping the result flushes the traces.
pub(crate) fn start(activity: Activity, format: LogFormat, runtime: &Handle) -> Option<Export> {
    let serves = activity == Activity::Serves;
    let runs_workers = activity != Activity::Looks;
    let is_json = format == LogFormat::Json;

    let usual = if serves || is_json { LevelFilter::INFO } else { LevelFilter::OFF };
    let asked = variable("WORKFORCE_LOG").map_or(Ok(usual), |level| level.parse());
    let level = *asked.as_ref().unwrap_or(&usual);
    let export = if runs_workers { Export::from_environment(runtime, serves) } else { Ok(None) };
    subscribe(level, is_json, export.as_ref().ok().and_then(Option::as_ref));

    if asked.is_err() {
        output::warn("WORKFORCE_LOG is ignored: it takes off, error, warn, info, debug or trace");
    }
    export.inspect_err(|why| output::warn(format_args!("traces are not exported: {why}"))).ok().flatten()
}

fn subscribe(level: LevelFilter, is_json: bool, export: Option<&Export>) {
    if level == LevelFilter::OFF && !is_json && export.is_none() {
        return;
    }
    // Temporal's SDK compiles colours in, and they would then be written to files and pipes too.
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).with_ansi(false);
    let lines = if is_json {
        lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed()
    } else {
        lines.boxed()
    };
    // Spans may hold message content, so the log gets none. Why a command failed is told at any level.
    let events = Targets::new().with_target(OURS, level).with_target(SAID, level.max(LevelFilter::ERROR));
    let mut layers = vec![lines.with_filter(events.and(filter_fn(|site| site.is_event()))).boxed()];
    layers.extend(export.map(|export| {
        let layer = tracing_opentelemetry::layer().with_tracer(export.tracer());
        let layer = layer.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false);
        layer.with_filter(filter_fn(|site| site.is_span() && site.target().starts_with(OURS))).boxed()
    }));
    if tracing_subscriber::registry().with(layers).try_init().is_ok() && is_json {
        LOGS_JSON.store(true, Ordering::Relaxed);
        std::panic::set_hook(Box::new(|panic| tracing::error!(target: SAID, "{panic}")));
    }
}
