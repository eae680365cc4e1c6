//! What running a team's cases found.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

/// How one case went.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CaseResult {
    /// The worker that was asked.
    pub worker: String,
    /// The case's name.
    pub name: String,
    /// The file that holds the case.
    pub path: String,
    /// Whether it met every expectation.
    pub passed: bool,
    /// How often it was run.
    pub runs: u32,
    /// How many of those met every expectation.
    pub passes: u32,
    /// How it fell short.
    pub failures: Vec<String>,
    /// The models that answered.
    pub models: Vec<String>,
    /// Whether their replies came from a recording.
    pub replayed: bool,
    /// How long it took.
    pub seconds: f64,
}

impl CaseResult {
    pub(super) fn new(worker: &str, name: &str, path: &Path, failures: Vec<String>) -> Self {
        Self {
            worker: worker.to_owned(),
            name: name.to_owned(),
            path: path.to_string_lossy().into_owned(),
            passed: failures.is_empty(),
            runs: 1,
            passes: u32::from(failures.is_empty()),
            failures,
            models: Vec::new(),
            replayed: false,
            seconds: 0.0,
        }
    }
}

/// How all the cases went. Its text lists the failures, for an assertion's message.
#[derive(Clone, Debug, Default)]
#[must_use = "a case that fails is no error: look at `passed()`"]
#[non_exhaustive]
pub struct CaseReport {
    /// Each case, in the order in which they ran.
    pub cases: Vec<CaseResult>,
    /// The recordings that were made.
    pub recorded: Vec<PathBuf>,
    /// The recordings that were rewritten in the present format.
    pub migrated: Vec<PathBuf>,
    /// What went wrong beside the cases.
    pub warnings: Vec<String>,
}

impl CaseReport {
    /// Whether every case passed.
    pub fn passed(&self) -> bool {
        self.cases.iter().all(|case| case.passed)
    }
}

impl fmt::Display for CaseReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let failed: Vec<_> = self.cases.iter().filter(|case| !case.passed).collect();
        for case in &failed {
            writeln!(f, "FAIL {} {} ({})\n{}\n", case.worker, case.name, case.path, case.failures.join("\n"))?;
        }
        write!(f, "{} passed, {} failed", self.cases.len() - failed.len(), failed.len())
    }
}
