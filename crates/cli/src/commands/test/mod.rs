//! `workforce test`.

mod judge;
mod junit;
mod recording;

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde::Serialize;
use serde_json::json;
use workforce::{Severity, Workforce};
use workforce_core::text::suggest;
use workforce_roster::{Case, read_cases};
use workforce_runtime::world::CASES_FILE;

use self::recording::{Recorder, Recording};
use crate::args::Global;
use crate::failure::{Done, Exit, Failure};
use crate::output::{
    BOLD, DIM, ERROR, GOOD, brief, safe, {self},
};

#[derive(Args)]
pub(crate) struct Options {
    /// Only these workers' cases
    workers: Vec<String>,
    /// Keep the model's replies beside the cases, so that later runs replay them with no key
    #[arg(long)]
    record: bool,
    /// Call the model even where there is a recording
    #[arg(long, conflicts_with = "record")]
    live: bool,
    /// Write a JUnit XML report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Serialize)]
struct Verdict {
    worker: String,
    name: String,
    path: String,
    passed: bool,
    failures: Vec<String>,
    /// The models that answered.
    models: Vec<String>,
    replayed: bool,
    seconds: f64,
}

impl Verdict {
    fn new(worker: &str, name: &str, path: &Path, failures: Vec<String>) -> Self {
        let worker = worker.to_owned();
        let name = name.to_owned();
        let path = path.to_string_lossy().into_owned();
        Self {
            worker,
            name,
            path,
            passed: failures.is_empty(),
            failures,
            models: Vec::new(),
            replayed: false,
            seconds: 0.0,
        }
    }

    fn print(&self) {
        let (style, mark) = if self.passed { (GOOD, "pass") } else { (ERROR, "FAIL") };
        let on = format!("{}{}", self.models.join(", "), if self.replayed { ", replayed" } else { "" });
        let on = if on.is_empty() { on } else { format!(" ({on})") };
        output::line(format_args!(
            "{style}{mark}{style:#} {BOLD}{}{BOLD:#} {}{DIM}{}{DIM:#}",
            safe(&self.worker),
            brief(&self.name, 100),
            safe(&on)
        ));
        self.failures
            .iter()
            .for_each(|failure| output::line(format_args!("     {}", safe(failure).replace('\n', "\n       "))));
    }
}

pub(super) async fn run(global: &Global, options: Options) -> Done {
    let snapshot = global.builder().read()?;
    global.mention(&snapshot.diagnostics);
    let mut files: Vec<(&str, PathBuf)> = snapshot.case_files().collect();
    if let Some(worker) = options.workers.iter().find(|worker| files.iter().all(|(tested, _)| tested != worker)) {
        let why = if snapshot.catalog.roster.workers.values().any(|declared| declared.id.as_str() == worker) {
            format!("`{worker}` has no {CASES_FILE}")
        } else {
            format!("no worker `{worker}` is loaded")
        };
        return Err(Failure::said(format!("{why}: {}", suggest(worker, files.iter().map(|(id, _)| *id)))));
    }
    files.retain(|(worker, _)| options.workers.is_empty() || options.workers.iter().any(|wanted| wanted == worker));

    let mut verdicts = Vec::new();
    let mut add = |verdict: Verdict| {
        if !global.json {
            verdict.print();
        }
        verdicts.push(verdict);
    };
    // A broken file may keep out a worker, or a whole team, whose cases would otherwise go unnoticed.
    let errors = snapshot
        .diagnostics
        .iter()
        .filter(|error| error.severity() == Severity::Error || error.code() == "owner-kept-out");
    for error in errors.filter(|error| options.workers.is_empty() && error.path().with_file_name(CASES_FILE).exists()) {
        add(Verdict::new("files", "the worker loads", error.path(), vec![error.to_string()]));
    }
    for (worker, path) in files {
        match read_cases(&path) {
            Ok(cases) => test_worker(global, &options, worker, &path, &cases, &mut add).await?,
            Err(faults) => {
                add(Verdict::new(worker, CASES_FILE, &path, faults.iter().map(ToString::to_string).collect()))
            }
        }
    }
    if verdicts.is_empty() {
        return Err(Failure::said(format!(
            "there are no cases; list some in a {CASES_FILE} beside a WORKER.md, as `workforce init` does"
        )));
    }

    if let Some(path) = &options.junit {
        junit::write(path, &verdicts).map_err(Failure::at(path))?;
    }
    let failed = verdicts.iter().filter(|verdict| !verdict.passed).count();
    let passed = verdicts.len() - failed;
    if global.json {
        output::json(&json!({"passed": passed, "failed": failed, "cases": verdicts}))
    } else {
        output::line(format_args!("\n{passed} passed, {failed} failed"))
    }
    Ok(Exit::unless(failed > 0))
}

async fn test_worker(
    global: &Global,
    options: &Options,
    worker: &str,
    path: &Path,
    cases: &[Case],
    add: &mut impl FnMut(Verdict),
) -> Result<(), Failure> {
    let recorder = match options {
        Options { record: true, .. } => Some(Recorder::recording(global.model.clone())),
        Options { live: true, .. } => None,
        Options { .. } => {
            let is_of_this_model = |recording: &Recording| global.model.is_none() || global.model == recording.model;
            Recording::read(path)?.filter(is_of_this_model).map(Recorder::replaying)
        }
    };
    let mut builder = global.builder().state("memory");
    if let Some(recorder) = &recorder {
        builder = recorder.attach(builder);
    }
    let team = builder.wait_for_vectors().open().await?;
    Global::warm(&team).await?;
    if let Some(recorder) = &recorder {
        let requests: Vec<&str> = cases.iter().map(|case| case.request.as_str()).collect();
        recorder.prepare(&team, worker, &requests).await;
    }
    let mut has_failed_run = false;
    for case in cases {
        let (verdict, has_failed) = test_case(&team, worker, path, case, recorder.as_deref()).await;
        has_failed_run |= has_failed;
        add(verdict);
    }
    recorder.map_or(Ok(()), |recorder| recorder.save(&team, worker, path, has_failed_run))
}

/// The verdict on one case, and whether its run failed for another reason than a stale recording.
async fn test_case(
    team: &Workforce,
    worker: &str,
    path: &Path,
    case: &Case,
    recorder: Option<&Recorder>,
) -> (Verdict, bool) {
    let started = Instant::now();
    if let Some(recorder) = recorder {
        recorder.start_case(&case.request);
    }
    let seen = judge::observe(team, worker, &case.request).await;
    let has_failed = !seen.as_ref().is_ok_and(|seen| seen.outcome.error.is_none());
    let staleness = recorder.and_then(|recorder| recorder.finish_case(has_failed));
    let failures = match (&staleness, &seen) {
        (Some(stale), _) => vec![stale.clone()],
        (None, Ok(seen)) => judge::failures(team, case, seen).await,
        (None, Err(error)) => vec![error.to_string()],
    };
    // A replay answers under the name of today's default model, which need not be the one that was recorded.
    let replaying = recorder.filter(|recorder| recorder.replays());
    let recorded = replaying.map(Recorder::models).filter(|models| !models.is_empty());
    let verdict = Verdict {
        models: recorded.unwrap_or_else(|| seen.as_ref().map(judge::Seen::models).unwrap_or_default()),
        replayed: replaying.is_some(),
        seconds: started.elapsed().as_secs_f64(),
        ..Verdict::new(worker, &case.name, path, failures)
    };
    (verdict, has_failed && staleness.is_none())
}
