//! Running the `cases.yaml` beside each WORKER.md.

mod canned;
mod judge;
mod play;
mod recording;
mod report;

use std::path::{Path, PathBuf};

use workforce_core::text::suggest;
use workforce_roster::{Case, Severity, read_cases};

use self::canned::Canned;
use self::play::Stage;
use self::recording::{Recorder, Recording, Saved};
pub use self::report::{CaseReport, CaseResult};
use crate::world::models::names;
use crate::world::{CASES_FILE, Snapshot};
use crate::{Builder, Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum Replies {
    /// From a recording where there is one.
    Replayed,
    Recorded,
    Live,
}

/// Runs a team's cases with the app's own flows and tools, as `workforce test` does with none.
///
/// ```no_run
/// # use workforce_runtime::{Cases, Result, Workforce};
/// # async fn the_cases_pass() -> Result<()> {
/// let report = Cases::new(|| Workforce::builder("workforce")).run().await?;
/// assert!(report.passed(), "{report}");
/// # Ok(()) }
/// ```
#[must_use]
pub struct Cases<'a> {
    builder: Box<dyn Fn() -> Builder + Send + Sync + 'a>,
    workers: Vec<String>,
    replies: Replies,
    repeats: u32,
    pass_rate: f64,
    on_case: Box<dyn FnMut(&CaseResult) + Send + Sync + 'a>,
    report: CaseReport,
}

impl<'a> Cases<'a> {
    /// `builder` sets the app up. It is called for each worker, whose cases run on a new state in memory.
    pub fn new(builder: impl Fn() -> Builder + Send + Sync + 'a) -> Self {
        Self {
            builder: Box::new(builder),
            workers: Vec::new(),
            replies: Replies::Replayed,
            repeats: 1,
            pass_rate: 1.0,
            on_case: Box::new(|_| ()),
            report: CaseReport::default(),
        }
    }

    /// Runs only these workers' cases.
    pub fn workers(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.workers.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Keeps the models' replies and the tools' results beside the cases, so that later runs replay them with no key.
    pub fn record(self) -> Self {
        Self { replies: Replies::Recorded, ..self }
    }

    /// Calls the models even where there is a recording.
    pub fn live(self) -> Self {
        Self { replies: Replies::Live, ..self }
    }

    /// Runs each case this often on the live models. It passes if the share `pass_rate` of its runs do.
    pub fn repeat(self, times: u32, pass_rate: f64) -> Self {
        Self { repeats: times.max(1), pass_rate, ..self.live() }
    }

    /// Has `on_case` called as each case ends.
    pub fn on_case(self, on_case: impl FnMut(&CaseResult) + Send + Sync + 'a) -> Self {
        Self { on_case: Box::new(on_case), ..self }
    }

    /// Runs the cases. It is an error if there are none, or if the team cannot be opened.
    pub async fn run(mut self) -> Result<CaseReport> {
        let snapshot = (self.builder)().read()?;
        let files = self.files(&snapshot)?;
        // A broken file may keep out a worker, or a whole team, whose cases would otherwise go unnoticed.
        for problem in &snapshot.diagnostics {
            let keeps_out = problem.severity() == Severity::Error || problem.code() == "owner-kept-out";
            if keeps_out && self.workers.is_empty() && problem.path().with_file_name(CASES_FILE).exists() {
                self.add(CaseResult::new("files", "the worker loads", problem.path(), vec![problem.to_string()]));
            }
        }
        for (worker, path) in files {
            match read_cases(&path) {
                Ok(cases) => self.test_worker(worker, &path, &cases).await?,
                Err(errors) => {
                    self.add(CaseResult::new(
                        worker,
                        CASES_FILE,
                        &path,
                        errors.iter().map(ToString::to_string).collect(),
                    ));
                }
            }
        }
        if self.report.cases.is_empty() {
            let help = format!("list some in a {CASES_FILE} beside a WORKER.md, as `workforce init` does");
            return Err(Error::NotFound(format!("there are no cases; {help}")));
        }
        Ok(self.report)
    }

    fn add(&mut self, result: CaseResult) {
        (self.on_case)(&result);
        self.report.cases.push(result);
    }

    /// The workers to test, each with its file of cases.
    fn files<'s>(&self, snapshot: &'s Snapshot) -> Result<Vec<(&'s str, PathBuf)>> {
        let mut files: Vec<_> = snapshot.case_files().collect();
        if let Some(worker) = self.workers.iter().find(|worker| files.iter().all(|(tested, _)| tested != worker)) {
            let why = if snapshot.catalog.roster.workers.contains_key(worker.as_str()) {
                format!("`{worker}` has no {CASES_FILE}")
            } else {
                format!("no worker `{worker}` is loaded")
            };
            return Err(Error::NotFound(format!("{why}: {}", suggest(worker, files.iter().map(|(id, _)| *id)))));
        }
        files.retain(|(worker, _)| self.workers.is_empty() || self.workers.iter().any(|wanted| wanted == worker));
        Ok(files)
    }

    async fn test_worker(&mut self, worker: &str, path: &Path, cases: &[Case]) -> Result<()> {
        let mut builder = (self.builder)().state("memory");
        let forced = builder.models.forced.clone();
        let recorder = match self.replies {
            Replies::Recorded => Some(Recorder::recording((!forced.is_empty()).then(|| forced.join(",")))),
            Replies::Live => None,
            Replies::Replayed => {
                let is_of_this_model = |recording: &Recording| {
                    forced.is_empty() || recording.model.as_deref().map(names).as_ref() == Some(&forced)
                };
                Recording::read(path)?.filter(is_of_this_model).map(Recorder::replaying)
            }
        };
        if let Some(recorder) = &recorder {
            builder = recorder.attach(builder);
        }
        let canned = Canned::default();
        let team = canned.attach(builder).wait_for_vectors().open().await?;
        team.warm().await?;
        self.report.warnings.extend(team.host().world.take_notices());
        if let Some(recorder) = &recorder {
            let requests: Vec<&str> = cases.iter().map(|case| case.request.as_str()).collect();
            recorder.prepare(&team, worker, &requests).await;
        }
        let mut has_failed_run = false;
        for case in cases {
            let stage = Stage { team: &team, worker, path, recorder: recorder.as_deref(), canned: &canned };
            let (mut result, has_failed) = stage.play(case).await;
            for _ in 1..self.repeats {
                let (again, _) = stage.play(case).await;
                result.runs += 1;
                result.passes += again.passes;
                result.seconds += again.seconds;
                if result.failures.is_empty() {
                    result.failures = again.failures;
                }
                result.passed = f64::from(result.passes) / f64::from(result.runs) >= self.pass_rate;
            }
            has_failed_run |= has_failed;
            self.add(result);
        }
        let saved = recorder.map_or(Ok(None), |recorder| recorder.save(&team, worker, path, has_failed_run));
        team.close().await;
        match saved? {
            Some(Saved::Recorded(path)) => self.report.recorded.push(path),
            Some(Saved::Migrated(path)) => self.report.migrated.push(path),
            Some(Saved::Not(why)) => self.report.warnings.push(why),
            None => {}
        }
        Ok(())
    }
}
