//! A run, as the store lists it.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use workforce_roster::ModelSettings;

use super::{Ending, Failure, Record, Step};
use crate::Usage;

/// Where a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// A process or a cluster is driving it.
    Running,
    /// Its process stopped. It can be resumed.
    Interrupted,
    /// It waits for a person's approval.
    Waiting,
    /// It answered.
    Completed,
    /// It ended in an error, or at a limit.
    Failed,
    /// It was cancelled.
    Cancelled,
}

impl Status {
    /// Whether the run is over for good.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }

    /// The name that is stored and printed.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Interrupted => "interrupted",
            Self::Waiting => "waiting",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A new id for a top run. A child's is its parent's, a dot, and the number of the call that started it.
pub fn new_run_id() -> String {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    format!("{:016x}", high ^ low.rotate_left(32))
}

/// The id of the run that the call `call` of `parent` starts.
pub fn child_run_id(parent: &str, call: u32) -> String {
    format!("{parent}.{call}")
}

/// The id of the top run that `run` is, or is under.
pub fn top_run_id(run: &str) -> &str {
    run.split_once('.').map_or(run, |(top, _)| top)
}

/// Whether `run` is `ancestor` or is under it.
pub fn is_within(run: &str, ancestor: &str) -> bool {
    run.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// What is fixed when a run starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSetup {
    /// What it was asked.
    pub task: String,
    /// The workers that delegated to it, from the top down.
    pub chain: Vec<String>,
    /// The models that it runs on, in fallback order. A resume keeps to them, so that no other stands in.
    pub models: Vec<String>,
    /// The model that overrides every worker's own, if one was named.
    pub forced_model: Vec<String>,
    /// The model of delegates that name none.
    pub default_model: Vec<String>,
    /// The schema that the caller wants the answer in, where the worker has none.
    pub output: Option<Value>,
    /// The model settings that the task asked for, which win over the worker's.
    #[serde(skip_serializing_if = "ModelSettings::is_empty")]
    pub settings: ModelSettings,
    /// The settings of the aliases that `models` were named by, by model.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub alias_settings: BTreeMap<String, ModelSettings>,
    /// The patterns of `approve` in the files of the workers above it, which bind it too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approve: Vec<String>,
}

/// A run's row in the store.
#[derive(Clone, Debug, PartialEq)]
pub struct RunRecord {
    /// Its id.
    pub id: String,
    /// Who runs it.
    pub worker: String,
    /// The digest of the definition that it runs on.
    pub digest: String,
    /// The conversation that it is a turn of, and which turn, from 0.
    pub conversation: Option<(String, u32)>,
    /// The route that a server accepted it on, if one did, or else `cluster` if it was started for one.
    pub channel: Option<String>,
    /// The caller's idempotency key. No two runs share one.
    pub key: Option<String>,
    /// What is fixed at its start.
    pub setup: RunSetup,
    /// Where it stands. The store reports `Interrupted` for a running one whose process is gone.
    pub status: Status,
    /// Whether a cluster, and no one process, is driving its top run.
    pub in_cluster: bool,
    /// Its answer, once it has completed.
    pub output: Option<Value>,
    /// Why it failed.
    pub error: Option<String>,
    /// The kind of its failure.
    pub failure: Option<Failure>,
    /// Whether a limit cut its answer short.
    pub truncated: bool,
    /// What its own model calls used.
    pub usage: Usage,
    /// How long it has worked, in milliseconds.
    pub worked_ms: u64,
    /// When it started.
    pub started_at: Timestamp,
    /// When its last step was stored.
    pub updated_at: Timestamp,
}

impl RunRecord {
    /// A run that has yet to take a step.
    pub fn new(id: String, worker: &str, digest: &str, setup: RunSetup) -> Self {
        let now = super::now();
        Self {
            id,
            worker: worker.to_owned(),
            digest: digest.to_owned(),
            conversation: None,
            channel: None,
            key: None,
            setup,
            status: Status::Running,
            in_cluster: false,
            output: None,
            error: None,
            failure: None,
            truncated: false,
            usage: Usage::default(),
            worked_ms: 0,
            started_at: now,
            updated_at: now,
        }
    }

    /// The id of the run that delegated to it.
    pub fn parent(&self) -> Option<&str> {
        self.id.rsplit_once('.').map(|(parent, _)| parent)
    }

    /// How it ended, if it has.
    pub fn ending(&self) -> Option<Ending> {
        match self.status {
            Status::Completed => {
                Some(Ending::Completed { output: self.output.clone().unwrap_or_default(), truncated: self.truncated })
            }
            Status::Failed => Some(Ending::Failed {
                error: self.error.clone().unwrap_or_default(),
                failure: self.failure.unwrap_or_default(),
            }),
            Status::Cancelled => Some(Ending::Cancelled),
            Status::Running | Status::Interrupted | Status::Waiting => None,
        }
    }

    /// Brings the row up to date with one more step.
    pub fn apply(&mut self, record: &Record) {
        self.usage += record.step.usage();
        self.worked_ms = self.worked_ms.max(record.worked_ms);
        self.updated_at = record.at;
        self.status = record.step.status();
        match &record.step {
            Step::Ended(Ending::Completed { output, truncated }) => {
                self.output = Some(output.clone());
                self.truncated = *truncated;
            }
            Step::Ended(Ending::Failed { error, failure }) => {
                self.error = Some(error.clone());
                self.failure = Some(*failure);
            }
            _ => {}
        }
    }
}
