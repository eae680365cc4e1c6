//! A run, as the store lists it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_roster::ApprovalRule;
use workforce_roster::ModelSettings;

use super::{Ending, Record, RunId, Status, Step, StoredPrompt};
use crate::caller::Principal;
use crate::failure::Failure;
use crate::model::Attachment;
use crate::model::Usage;
use crate::reach::PinnedSkills;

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
    /// And their rules.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approve_when: Vec<ApprovalRule>,
    /// The images and PDFs of its task.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The one tool that it calls, with no model. The task is the arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The finished delegate whose next turn it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<RunId>,
    /// The name of the worker's trigger that started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    /// The inventory's head when it started, which says who its worker and its chain are after a rename.
    pub seq: u64,
    /// The versions of its skills. A run of release 0.1 has none, and gets the present ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skills: Option<PinnedSkills>,
    /// The system prompt that it started with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<StoredPrompt>,
    /// Whom it is for.
    #[serde(skip_serializing_if = "Principal::is_empty")]
    pub principal: Principal,
    /// What a process must have to take its steps, such as `hooks`. One that lacks or does not know any leaves it alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
}

/// A run's row in the store.
#[derive(Clone, Debug, PartialEq)]
pub struct RunRecord {
    /// Its id.
    pub id: RunId,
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
    /// Whether it waits for a person, and not only for a time.
    pub needs_person: bool,
    /// When it is to be woken, if it waits for a time of its own.
    pub wake_at: Option<Timestamp>,
    /// When its status last changed.
    pub changed_at: Timestamp,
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
    pub fn new(id: RunId, worker: &str, digest: &str, setup: RunSetup) -> Self {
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
            needs_person: false,
            wake_at: None,
            changed_at: now,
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

    /// Whether it goes on with nobody's help: it is being driven, or waits only for a time.
    pub fn is_under_way(&self) -> bool {
        self.status == Status::Running || (self.status == Status::Waiting && !self.needs_person)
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
        if self.status != record.step.status() {
            self.changed_at = record.at;
        }
        self.status = record.step.status();
        (self.needs_person, self.wake_at) = record.step.waits();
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
